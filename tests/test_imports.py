"""The layers of the source: who may import whom, read from the syntax trees."""

import ast
import inspect
from collections import defaultdict
from functools import cache
from graphlib import CycleError, TopologicalSorter
from importlib import import_module
from importlib.util import resolve_name
from typing import NamedTuple

import pytest

import public_interface
from support import ROOT, source_files

SPEC, UTILITIES = "spec spec.hqc spec.mceliece", "checks extras garbage text workers"
WHOLE_CORE_PROOF = "formal.logic formal.kem formal.kem.contracts gates* kem* mutants tools"
BELOW_REPORT = "boards bus* flow* formal* gates* host kem* mutants sim* timing_tests* tools"

# Each layer's folders, and what they may import beside each other. A star adds the subfolders.
# All may import the utilities, and all but the utilities may import `spec`.
RULES = {
    UTILITIES: "",
    SPEC: "",
    "gates.prim": "",
    "gates.gf": "gates.prim",
    "gates.keccak": "gates.prim",
    "gates.linalg": "gates.prim",
    "gates.masked": "gates.prim gates.keccak",
    "gates.permute": "gates.prim",
    "gates.sampling": "gates.prim",
    "gates.goppa": "gates.prim gates.gf",
    "gates.random": "gates.prim gates.keccak",
    "gates.hqc": "gates.prim gates.gf",
    "gates": "gates*",
    "kem.shell": "gates.prim gates.masked",
    "kem.engine": "gates* kem.shell",
    "kem.masked": "gates* kem.shell",
    "kem.hqc": "gates* kem.shell kem.engine kem.masked",
    "kem.mceliece": "gates* kem.shell kem.engine",
    "kem": "gates.prim kem*",
    "bus.mmio": "gates gates.prim kem* bus",
    "bus.serial": "gates.prim kem* bus",
    "bus": "gates.prim kem* bus*",
    "boards": "gates.prim kem* bus*",
    "mutants": "gates* kem*",
    "tools": "",
    "sim": "tools kem* mutants",
    "sim.sliced": "sim tools",
    "faults": "host sim* tools kem* gates.prim gates.masked",
    "host": "sim bus* kem* gates.prim",
    "flow.export": "tools bus* kem* gates.prim gates.masked",
    "flow.xc7 flow.xc7.decode flow.xc7.placer flow.xc7.router flow.xc7.simulation": "tools",
    "flow": "tools flow*",
    "soc": "bus* flow.export kem*",
    "formal.logic": "tools",
    "formal.kem formal.kem.contracts": WHOLE_CORE_PROOF,
    "formal.kem.hqc": WHOLE_CORE_PROOF,
    "formal.kem.mceliece formal.kem.mceliece.keygen": WHOLE_CORE_PROOF,
    "formal.masking": "formal formal.kem formal.logic flow.xc7 gates.masked gates.prim sim* tools",
    "formal.masked": "formal formal.kem* formal.logic gates* kem* mutants tools",
    "formal formal.claims formal.claims.keygen formal.claims.mceliece": BELOW_REPORT,
    "timing_tests timing_tests.classes timing_tests.files timing_tests.masked": BELOW_REPORT,
    "report": "host flow* kem*",
    "cli __main__": f"{BELOW_REPORT} faults report",
}
HARDWARE = "gates* kem* bus* boards"
SCHEME_CLASSES = [
    {"HQC", "HQCConfig", "HQCParameters"},
    {"McEliece", "McElieceConfig", "McElieceParameters"},
]

FILES = {
    ".".join(installed.with_suffix("").parts).removesuffix(".__init__"): path
    for installed, path in source_files().items()
    if path.suffix == ".py"
}
LAYER_OF = {folder: layer for layer in RULES for folder in layer.split()}


class Import(NamedTuple):
    """``name`` is what is taken from the module ``target``, unless that is taken whole."""

    place: str
    target: str
    name: str | None


@cache
def nodes(path):
    return list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))


def place(path, node):
    return f"{path.relative_to(ROOT).as_posix()}:{node.lineno}"


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


def package_of(module):
    return module if FILES[module].stem == "__init__" else module.rpartition(".")[0]


def folder_of(module):
    """A module directly in ``mc_hw`` counts as a folder of its own."""
    return (module if module.count(".") == 1 else package_of(module)).removeprefix("mc_hw.")


def is_among(folder, patterns):
    return any(
        folder == each.rstrip("*") or (each.endswith("*") and folder.startswith(f"{each[:-1]}."))
        for each in patterns.split()
    )


def all_imports(path, package):
    """Also those inside functions, and those by ``import_module``."""
    for node in nodes(path):
        match node:
            case ast.Import():
                yield from (Import(place(path, node), each.name, None) for each in node.names)
            case ast.ImportFrom():
                base = resolve_name("." * node.level + (node.module or ""), package)
                for each in node.names:
                    whole = f"{base}.{each.name}"
                    found = (whole, None) if whole in FILES else (base, each.name)
                    yield Import(place(path, node), *found)
            case ast.Call(args=[ast.Constant(target), *_]) if name_of(node.func) == "import_module":
                yield Import(place(path, node), resolve_name(target, package), None)


@cache
def imports():
    """What each module takes from the others."""
    return {
        module: [each for each in all_imports(path, package_of(module)) if each.target in FILES]
        for module, path in FILES.items()
    }


def test_each_folder_has_a_rule_and_each_rule_a_folder():
    assert {folder_of(module) for module in FILES.keys() - {"mc_hw"}} == LAYER_OF.keys()
    assert imports()["mc_hw"] == []


def test_no_import_bypasses_the_installed_names():
    """`formal` or `benchmarks`, say, can be imported in a checkout and nowhere else."""
    local = {path.parent.name for path in ROOT.glob("*/*.py")}
    assert [
        f"{each.place} imports {each.target}"
        for module, path in FILES.items()
        for each in all_imports(path, package_of(module))
        if each.target.partition(".")[0] in local and each.target not in FILES
    ] == []


@pytest.mark.parametrize("layer", RULES, ids=lambda layer: layer.split()[0])
def test_a_layer_imports_only_what_it_may(layer):
    allowed = f"{layer} {RULES[layer]} {UTILITIES} {'' if layer == UTILITIES else SPEC}"
    assert [
        f"{each.place} imports {each.target}"
        for module, taken in imports().items()
        if folder_of(module) in layer.split()
        for each in taken
        if not is_among(folder_of(each.target), allowed)
    ] == []


def test_no_hardware_imports_the_mutants():
    users = {m for m, taken in imports().items() for i in taken if i.target == "mc_hw.mutants"}
    assert users
    assert [module for module in users if is_among(folder_of(module), HARDWARE)] == []


def test_the_gates_take_parameters_from_spec_but_no_model():
    def is_parameter(each):
        value = each.name and getattr(import_module(each.target), each.name)
        return each.name and (inspect.isclass(value) or not callable(value))

    assert [
        each
        for module, taken in imports().items()
        if is_among(folder_of(module), "gates*")
        for each in taken
        if is_among(folder_of(each.target), SPEC) and not is_parameter(each)
    ] == []


@pytest.mark.parametrize("depth", [None, 2], ids=["modules", "top folders"])
def test_there_is_no_cycle(depth):
    graph = defaultdict(set)
    for module, taken in imports().items():
        user, *used = (".".join(m.split(".")[:depth]) for m in (module, *(i.target for i in taken)))
        graph[user] |= set(used) - {user}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_uses_only_public_names(example):
    ours = [each for each in all_imports(example, None) if each.target.startswith("mc_hw")]
    used = {f"{each.target}.{each.name}" if each.name else each.target for each in ours}
    modules = {each.target.rpartition(".")[2]: each.target for each in ours if not each.name}
    for node in nodes(example):
        if isinstance(node, ast.Attribute):
            if name_of(node.value) in modules:
                used.add(f"{modules[name_of(node.value)]}.{node.attr}")
            elif node.attr[0] == "_" and node.attr[-1] != "_" and name_of(node.value) != "self":
                used.add(ast.unparse(node))
    public = {
        f"mc_hw.{name}" for name in (*public_interface.PACKAGES, *public_interface.recorded())
    }
    assert used
    assert used - public == set()


def classes_asked_for(node):
    """The names in a test of a value's class, whichever way it is written."""
    match node:
        case ast.Call(func=ast.Name("isinstance" | "issubclass"), args=[_, classes]):
            pass
        case ast.MatchClass(cls=classes):
            pass
        case ast.Compare(left=ast.Call(func=ast.Name("type")), comparators=[classes]):
            pass
        case _:
            return set()
    return set(map(name_of, ast.walk(classes)))


def test_only_spec_tells_the_schemes_apart_by_their_classes():
    """An assertion chooses nothing, and neither does a test that both schemes pass."""
    paths = [path for module, path in FILES.items() if not is_among(folder_of(module), SPEC)]
    paths += [p for name in ("benchmarks", "examples", "manual") for p in ROOT.glob(f"{name}/*.py")]
    found = []
    for path in paths:
        asserted = {node.test for node in nodes(path) if isinstance(node, ast.Assert)}
        for node in nodes(path):
            names = node not in asserted and classes_asked_for(node)
            if names and sum(bool(names & scheme) for scheme in SCHEME_CLASSES) == 1:
                found.append(place(path, node))
    assert found == []
