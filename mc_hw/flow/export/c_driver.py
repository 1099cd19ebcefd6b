"""The C header and driver of a core on a bus, from the templates in ``bus/mmio``."""

import json
import re
import textwrap
from collections.abc import Iterator
from importlib import resources
from itertools import dropwhile

from ...bus import mmio
from ...bus.levels import sets_of
from ...bus.mmio import register_map
from ...bus.mmio.ports import SidePorts
from ...kem import KEM, Op, frame_sizes
from ...kem.shell.ports import LEVEL_OPS
from ...spec.catalog import Parameters
from .known_answers import PATTERN_SEED, Known, PatternKey, known_answers

_SOURCES = ("driver.c", "calls.c", "self_test.c")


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
    yield "LARGEST_REQUEST", f"{max(*core.params.keygen_requests, *core.params.encap_requests)}u"
    yield "KEY_SLOTS", f"{core.key_slots}u"
    yield "LEVELS", f"0x{sum(1 << level for level in core.levels):02X}u"
    for level in core.levels:
        yield from _set_macros(sets_of(core)[level], core.key_format, f"LEVEL_{level}_")


def _set_lines(core: KEM, level: int, ports: SidePorts) -> Iterator[str]:
    """The initializer of the driver's ``Set`` for a level."""
    params, op = sets_of(core)[level], LEVEL_OPS.get(level, Op.NONE)
    keygen, encap = (
        ", ".join(map(str, sizes)) for sizes in (params.keygen_requests, params.encap_requests)
    )
    words = [f"0x{word:08X}u" for word in register_map.identity_words(core, ports, level)]
    yield f"{{{level}u, {op.value}u, {{{keygen}}}, {{{encap}}}, {{"
    yield from (f"  {', '.join(words[start : start + 6])}," for start in range(0, len(words), 6))
    yield "}},"


def _driver_macros(core: KEM, ports: SidePorts) -> Iterator[tuple[str, str]]:
    """What only the driver's own source needs."""
    params = core.params
    yield "KEYGEN_REQUESTS", f"{len(params.keygen_requests)}u"
    yield "ENCAP_REQUESTS", f"{len(params.encap_requests)}u"
    yield "SMALLEST_REQUEST", f"{min(*params.keygen_requests, *params.encap_requests)}u"
    yield "PATTERN_SEED", f"0x{PATTERN_SEED:08X}u"
    flags = sum(field.mask for field in register_map.FEATURES.fields if field.bits == 1)
    yield "FEATURE_FLAGS", f"0x{flags:08X}u"
    words = [f"0x{word:08X}u" for word in register_map.identity_words(core, ports)]
    for register in (register_map.OPS, register_map.FEATURES):
        yield f"BUILT_{register.name}", words[register.offset // register_map.WORD_BYTES]
    yield "IDENTITY_WORDS", f"{len(words)}u"
    lines = (line for level in sets_of(core) for line in _set_lines(core, level, ports))
    yield "SETS", "\\\n  " + " \\\n  ".join(lines)


def _c_source(template: str, name: str, **parts: str) -> str:
    """A template with its names prefixed, and each ``@part@`` filled in."""
    text = resources.files(mmio).joinpath(template).read_text()
    words = {"prefix_": f"{name}_", "PREFIX_": f"{name.upper()}_"}
    words |= {f"@{part}@": value for part, value in parts.items()}
    return re.sub(r"\b(?:prefix|PREFIX)_|@\w+@", lambda match: words[match[0]], text)


def _defines(name: str, macros: Iterator[tuple[str, str]]) -> str:
    return "\n".join(f"#define {name.upper()}_{macro} {value}" for macro, value in macros)


def _self_test_tables(core: KEM, ports: SidePorts) -> str:
    """Without its window, randomness cannot be chosen; with secret ports, no answer be seen."""
    arrays: dict[bytes, str] = {}

    def array(data: bytes) -> str:
        return arrays.setdefault(data, f"BYTES_{len(arrays)}") if data else "NULL"

    def entry(level: int, known: Known) -> str:
        frame = known.frame
        if isinstance(frame, PatternKey):
            given = f"NULL, {frame.row}u, {frame.mask}u"
        else:
            given = f"{array(frame)}, 0u, 0u"
        sums = {stream == "public_out": crc for stream, (_, crc) in known.outputs.items()}
        random = b"".join(known.random)
        return (
            f"  {{{level}u, {known.op.value}u, {array(random)}, {len(random)}u, {given}, "
            f"{known.forged:d}u, 0x{sums.get(True, 0):08X}u, 0x{sums.get(False, 0):08X}u}},"
        )

    entries = []
    for level in () if ports.secret_ports else sets_of(core):
        script = known_answers(core, level)
        if "random" not in ports.windows(core):
            script = list(dropwhile(lambda known: known.op is not Op.LOAD_KEY, script))
        entries += [entry(level, known) for known in script]
    lines = []
    for data, name in arrays.items():
        values = textwrap.wrap(" ".join(f"{byte}," for byte in data), 98)
        lines += [f"static const uint8_t {name}[] = {{", *(f"  {line}" for line in values), "};"]
    end = "  {0u, 0u, NULL, 0u, NULL, 0u, 0u, 0u, 0u, 0u}};"
    return "\n".join([*lines, "static const Known KNOWN[] = {", *entries, end])


def c_files(core: KEM, name: str, stem: str, ports: SidePorts) -> dict[str, str]:
    macros = {
        "core": _core_macros(core),
        "registers": _register_macros(),
        "driver": _driver_macros(core, ports),
    }
    parts = {part: _defines(name, each) for part, each in macros.items()}
    parts |= {"header": f"{stem}.h", "known": _self_test_tables(core, ports)}
    return {
        f"{stem}.h": _c_source("driver.h", name, **parts),
        f"{stem}.c": "".join(_c_source(source, name, **parts) for source in _SOURCES),
    }
