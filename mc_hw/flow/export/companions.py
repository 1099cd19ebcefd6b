"""What goes with exported Verilog: a FuseSoC core file, and for a bus a C header and driver."""

import json
import os
import re
from collections.abc import Iterator
from importlib import metadata, resources

from ...bus import mmio
from ...bus.levels import sets_of
from ...bus.mmio import register_map
from ...kem import KEM, Op, frame_sizes
from ...kem.shell.commands import check_core
from ...kem.shell.ports import LEVEL_OPS
from ...spec.catalog import Parameters
from .verilog import DEFAULT_NAME, check_bus, check_module_name, heading


def _register_macros() -> Iterator[tuple[str, str]]:
    for register in register_map.REGISTERS:
        yield f"REG_{register.name}", f"0x{register.offset:03X}u"
        if register.words > 1:
            yield f"REG_{register.name}_WORDS", f"{register.words}u"
        for field in register.fields:
            name, mask = f"{register.name}_{field.name}", f"0x{field.mask:08X}u"
            if field.bits == 1:
                yield name, mask
            else:
                yield from [(f"{name}_MASK", mask), (f"{name}_SHIFT", f"{field.low}")]
    yield from ((f"OP_{op.name}", f"{op.value}u") for op in Op if op is not Op.NONE)
    yield from ((f"RESULT_{name}", f"0x{code:02X}u") for name, code in register_map.RESULTS.items())


def _set_macros(params: Parameters, key_format: str, prefix: str = "") -> Iterator[tuple[str, str]]:
    sizes = frame_sizes(params, key_format)
    yield f"{prefix}SET", json.dumps(params.name)
    for kind, register in register_map.SIZES.items():
        yield f"{prefix}{register.name}", f"{getattr(sizes, kind)}u"


def _core_macros(core: KEM) -> Iterator[tuple[str, str]]:
    yield "REVISION", json.dumps(core.params.revision)
    yield from _set_macros(core.params, core.key_format)
    yield "LEVELS", f"0x{sum(1 << level for level in core.levels):02X}u"
    for level in core.levels:
        yield from _set_macros(sets_of(core)[level], core.key_format, f"LEVEL_{level}_")


def _set_lines(core: KEM, level: int, *, dma: bool) -> Iterator[str]:
    """The initializer of the driver's ``Set`` for a level."""
    params, op = sets_of(core)[level], LEVEL_OPS.get(level, Op.NONE)
    keygen, encap = (
        ", ".join(map(str, sizes)) for sizes in (params.keygen_requests, params.encap_requests)
    )
    words = [f"0x{word:08X}u" for word in register_map.identity_words(core, dma=dma, level=level)]
    yield f"{{{level}u, {op.value}u, {{{keygen}}}, {{{encap}}}, {{"
    yield from (f"  {', '.join(words[start : start + 6])}," for start in range(0, len(words), 6))
    yield "}},"


def _driver_macros(core: KEM, *, dma: bool) -> Iterator[tuple[str, str]]:
    """What only the driver's own source needs."""
    params = core.params
    yield "KEYGEN_REQUESTS", f"{len(params.keygen_requests)}u"
    yield "ENCAP_REQUESTS", f"{len(params.encap_requests)}u"
    yield "LARGEST_REQUEST", f"{max(*params.keygen_requests, *params.encap_requests)}u"
    flags = sum(field.mask for field in register_map.FEATURES.fields if field.bits == 1)
    yield "FEATURE_FLAGS", f"0x{flags:08X}u"
    words = [f"0x{word:08X}u" for word in register_map.identity_words(core, dma=dma)]
    for register in (register_map.OPS, register_map.FEATURES):
        yield f"BUILT_{register.name}", words[register.offset // register_map.WORD_BYTES]
    yield "IDENTITY_WORDS", f"{len(words)}u"
    lines = (line for level in sets_of(core) for line in _set_lines(core, level, dma=dma))
    yield "SETS", "\\\n  " + " \\\n  ".join(lines)


def _c_source(template: str, name: str, **parts: str) -> str:
    """A template with its names prefixed, and each ``@part@`` filled in."""
    text = resources.files(mmio).joinpath(template).read_text()
    words = {"prefix_": f"{name}_", "PREFIX_": f"{name.upper()}_"}
    words |= {f"@{part}@": value for part, value in parts.items()}
    return re.sub(r"\b(?:prefix|PREFIX)_|@\w+@", lambda match: words[match[0]], text)


def _defines(name: str, macros: Iterator[tuple[str, str]]) -> str:
    return "\n".join(f"#define {name.upper()}_{macro} {value}" for macro, value in macros)


def _core_file(core: KEM, name: str, verilog: str, c_stem: str | None) -> str:
    description = f"{core.params.name} key encapsulation, revision {core.params.revision}"
    if core.levels:
        description += f", levels {','.join(map(str, core.levels))}"
    filesets = {"rtl": [f"{json.dumps(verilog)}: {{file_type: verilogSource-2005}}"]}
    if c_stem is not None:
        # No target has these: a simulator would take them for part of the test bench.
        filesets["driver"] = [
            f"{json.dumps(c_stem + '.c')}: {{file_type: cSource}}",
            f"{json.dumps(c_stem + '.h')}: {{file_type: cSource, is_include_file: true}}",
        ]
    lines = [
        f"name: {json.dumps('::' + name + ':' + metadata.version('mc-hw'))}",
        f"description: {json.dumps(description)}",
        "filesets:",
    ]
    for fileset, files in filesets.items():
        lines += [f"  {fileset}:", "    files:", *(f"      - {file}" for file in files)]
    lines += ["targets:", "  default:", "    filesets: [rtl]", f"    toplevel: {json.dumps(name)}"]
    return "".join(f"{line}\n" for line in lines)


def companion_files(
    core: KEM,
    verilog: str | os.PathLike[str],
    *,
    name: str = DEFAULT_NAME,
    bus: str = "stream",
    dma: bool = False,
) -> dict[str, str]:
    """The files that belong beside the file called ``verilog``, by their names.

    ``kem.v`` gets ``kem.core`` for FuseSoC, and for a bus also ``kem.h`` and ``kem.c``, in which
    all names start with ``name``. Give the same ``name``, ``bus`` and ``dma`` as to
    :func:`to_verilog`.
    """
    check_core(core)
    check_module_name(name)
    check_bus(bus, dma=dma)
    verilog = os.fspath(verilog)
    if not re.fullmatch(r"\w[\w .+-]*", verilog, re.ASCII):
        raise ValueError(
            "the file's name must have only ASCII letters, digits, spaces and _.+-, "
            f"unlike {verilog!r}"
        )
    stem = verilog.rpartition(".")[0] or verilog
    has_driver = bus != "stream"
    files = {
        f"{stem}.core": "CAPI=2:\n"
        + heading(core, bus, dma=dma, comment="#")
        + _core_file(core, name, verilog, stem if has_driver else None)
    }
    if has_driver:
        top = heading(core, bus, dma=dma)
        macros = {
            "core": _core_macros(core),
            "registers": _register_macros(),
            "driver": _driver_macros(core, dma=dma),
        }
        defines = {part: _defines(name, each) for part, each in macros.items()}
        files[f"{stem}.h"] = top + _c_source("driver.h", name, **defines)
        files[f"{stem}.c"] = top + _c_source("driver.c", name, header=f"{stem}.h", **defines)
    if verilog in files:
        raise ValueError(f"{verilog!r} is the name of a file beside the Verilog; take one in .v")
    return files
