"""The API reference, from signatures and docstrings."""

import ast
import dataclasses
import enum
import inspect
import itertools
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from typing import Any

from docstring_parser import DocstringParam, DocstringStyle, parse

from .markdown import anchor, table

# Each public package, and what its names' headings begin with: both models have a `keygen`.
PACKAGES = {
    **dict.fromkeys(("kem", "kem.hqc", "kem.mceliece", "gates", "bus", "boards"), ""),
    **dict.fromkeys(("host", "flow", "soc", "formal", "timing_tests", "faults", "spec"), ""),
    **{
        f"spec.{name}": f"{name}."
        for name in ("hqc", "mceliece", "keccak", "randomness", "trivium")
    },
}

_HEADING = """\
# API reference

<!-- Written by `make docs`, from signatures and docstrings. -->

A component's ports are in the `sync` domain, and its streams are those of `amaranth.lib.stream`.
A *secret* port may carry secrets: no `valid` or `ready` depends on its data, but for the bits that
the component says it declassifies. `keep` and `last` are always public. Latencies are without
stalls. `mc-hw prove PATTERN` runs the [proofs](proof-table.md) that a component names.
"""
_FACT = re.compile(r"^(Model|Proofs|Latency|Throughput)(?=[:,] )", re.M)
_ROLE = re.compile(r":(?:class|func|meth):`([\w.]+)`")
_PAGE = re.compile(r"``docs/([\w-]+\.md)``")


def _link(text: str, heading: str) -> str:
    return f"[`{text}`](#{anchor(heading)})"


def _table(titles: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    body = [[" ".join(cell.split()) for cell in row] for row in rows]
    return table(list(titles), body) if body else ""


def _syntax(value: Any) -> Any:
    """Source is the same in every Python, unlike ``inspect``'s signatures and docstrings."""
    return ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]


def _call(name: str, function: ast.FunctionDef) -> str:
    arguments = re.sub(r"^(self|cls)\b(, )?", "", ast.unparse(function.args))
    arguments = re.sub(r"(: [^=]*?)=", r"\1 = ", arguments)
    returns = function.returns and function.name != "__init__" and ast.unparse(function.returns)
    return f"{name}({arguments})" + (f" -> {returns}" if returns else "")


def _members(kind: type) -> dict[str, tuple[ast.stmt, str]]:
    """The methods and fields that a class and our bases of it declare, with their docstrings."""
    members: dict[str, tuple[ast.stmt, str]] = {}
    for base in reversed(kind.__mro__):
        if not base.__module__.startswith("mc_hw."):
            continue
        for node, after in itertools.pairwise([*_syntax(base).body, None]):
            if isinstance(node, ast.FunctionDef):
                members[node.name] = node, ast.get_docstring(node) or ""
            elif isinstance(node, ast.AnnAssign):
                text = ast.literal_eval(after.value) if isinstance(after, ast.Expr) else ""
                members[ast.unparse(node.target)] = node, inspect.cleandoc(text)
    return members


def _member(name: str, node: ast.stmt) -> str:
    if isinstance(node, ast.FunctionDef):
        if not {"property", "cached_property"} & set(map(ast.unparse, node.decorator_list)):
            return _call(name, node)
        return f"{name}: {ast.unparse(node.returns)}" if node.returns else name
    assert isinstance(node, ast.AnnAssign)
    default = node.value
    if isinstance(default, ast.Call) and ast.unparse(default.func) == "field":
        default = next((each.value for each in default.keywords if each.arg == "default"), None)
    declared = f"{name}: {ast.unparse(node.annotation)}"
    return f"{declared} = {ast.unparse(default)}" if default else declared


def _entries(title: str, entries: Iterable[DocstringParam]) -> str:
    rows = ((f"``{e.arg_name}``", e.type_name or "", e.description or "") for e in entries)
    return _table((title, "type", "meaning"), rows)


def _prose(docstring: str) -> Iterator[str]:
    parsed = parse(docstring, DocstringStyle.NUMPYDOC)
    yield _FACT.sub(r"- **\1**", parsed.description or "")
    yield _entries("argument", (entry for entry in parsed.params if entry.args[0] == "param"))
    yield _entries("attribute", (entry for entry in parsed.params if entry.args[0] != "param"))
    yield from (section.description or "" for section in parsed.meta if section.args == ["notes"])


def _record_call(name: str, kind: Any, fields: Iterable[str]) -> str:
    """A dataclass or a named tuple takes its fields as arguments."""
    keywords = dataclasses.is_dataclass(kind) and all(f.kw_only for f in dataclasses.fields(kind))
    return f"{name}({', '.join(['*'] * keywords + list(fields))})"


def _class(name: str, kind: type) -> Iterator[str]:
    members = _members(kind)
    constructor, _ = members.pop("__init__", (None, ""))
    public = {key: members[key] for key in members if key[0] != "_" and key != "elaborate"}
    shown = {key: _member(key, node) for key, (node, _) in public.items()}
    fields = {}
    if dataclasses.is_dataclass(kind) or issubclass(kind, tuple):
        fields = {key: shown[key] for key in public if isinstance(public[key][0], ast.AnnAssign)}
        yield f"``{_record_call(name, kind, fields.values())}``"
    elif isinstance(constructor, ast.FunctionDef) and not inspect.isabstract(kind):
        yield f"``{_call(name, constructor)}``"
    yield from _prose(ast.get_docstring(_syntax(kind)) or "")
    if issubclass(kind, enum.Enum):
        yield _table(("member", "value"), ((f"``{m.name}``", str(m.value)) for m in kind))
    rows = ((f"``{shown[key]}``", text) for key, (_, text) in public.items() if text)
    yield _table(("member", "meaning"), rows)
    if bare := [key for key, (_, text) in public.items() if not text and key not in fields]:
        yield f"It also has {', '.join(f'``{shown[key]}``' for key in bare)}."


def _constant(value: Any) -> str:
    if not isinstance(value, Mapping | tuple):
        return f"The parameter set ``{value.name}``, of the type :class:`{type(value).__name__}`."
    elements = value.values() if isinstance(value, Mapping) else value
    types = " or ".join(dict.fromkeys(f":class:`{type(each).__name__}`" for each in elements))
    kind = "mapping from names to" if isinstance(value, Mapping) else "tuple of"
    return f"A {kind} {len(value)} values of the type {types}."


def _describe(name: str, value: Any) -> Iterator[str]:
    if inspect.isclass(value):
        yield from _class(name, value)
    elif callable(value):
        function = _syntax(value)
        yield f"``{_call(name, function)}``"
        yield from _prose(ast.get_docstring(function) or "")
    else:
        yield _constant(value)


def _markdown(text: str, headings: Mapping[str, str]) -> str:
    """Code spans for literals, with links where they name something public or a page."""

    def code(match: re.Match[str]) -> str:
        name = match[1]
        return _link(name, headings[name]) if name in headings else f"`{name}`"

    def literal(match: re.Match[str]) -> str:
        return code(match) if match[1].startswith("spec.") else f"`{match[1]}`"

    text = _PAGE.sub(r"[docs/\1](\1)", text)
    return _ROLE.sub(code, re.sub(r"``(.+?)``", literal, text, flags=re.S))


def _reference() -> str:
    headings: dict[str, str] = {}  # by bare name, and by path from `mc_hw`
    described: dict[int, str] = {}  # a name that two packages export has one heading
    contents, sections = [], []
    for package, prefix in PACKAGES.items():
        module = import_module(f"mc_hw.{package}")
        sections += [f"## {module.__name__}", inspect.cleandoc(module.__doc__ or "")]
        links, elsewhere, entries = [], [], []
        for name in module.__all__:
            value = getattr(module, name)
            heading = value.__name__ if inspect.ismodule(value) else described.get(id(value))
            if heading:
                elsewhere.append(_link(name, heading))
            else:
                heading = described[id(value)] = prefix + name
                entries += [f"### {heading}", *_describe(name, value)]
            headings[f"{package}.{name}"] = headings[prefix + name] = heading
            links.append(_link(name, heading))
        sections += [f"Also here: {', '.join(elsewhere)}." if elsewhere else "", *entries]
        contents.append((_link(module.__name__, module.__name__), ", ".join(links)))
    blocks = [_HEADING, _table(("package", "names"), contents), *sections]
    return "\n\n".join(_markdown(block.strip(), headings) for block in blocks if block) + "\n"


def pages() -> dict[str, str]:
    return {"docs/api.md": _reference()}
