"""A self-checking Verilog testbench for an exported core."""

import re
import textwrap
from collections.abc import Callable, Iterator
from importlib import resources
from typing import Any

from ...bus.levels import sets_of
from ...bus.mmio import register_map
from ...bus.mmio.ports import SidePorts
from ...kem import KEM, Op, Status
from ...kem.shell.ports import INPUTS, LEVEL_OPS, OUTPUTS, SLOT_OPS, WIDTHS, inputs_of
from ...spec.schemes import HQC_SCHEME, MCELIECE_SCHEME, scheme_of
from . import testbench_tasks as tasks
from .identifiers import escaped
from .known_answers import PATTERN_SEED, Known, PatternKey, known_answers
from .memories import span
from .ports import pins_of
from .verilog import behind

_LINE_BYTES = 32
# More cycles than the slowest knobs take for a command.
_PATIENCE: dict[object, Callable[[Any], int]] = {
    HQC_SCHEME: lambda params: 20_000 + params.n * params.wr // 10,
    MCELIECE_SCHEME: lambda params: 200_000 + (params.m * params.t) ** 2 * params.n // 20,
}


def _commands(core: KEM, ports: SidePorts) -> Iterator[Known]:
    """A lower level would wipe a generator, whose noise then has gone on."""
    highest, *lower = sets_of(core)
    yield from map(Known, SLOT_OPS[: core.key_slots][-1:])
    yield from (
        script := known_answers(core, highest, ports.source if ports.entropy_port else None)
    )
    for level in () if ports.entropy_port else lower:
        yield from (Known(LEVEL_OPS[level]), *known_answers(core, level))
    yield Known(Op.ZEROIZE)
    if Op.DECAP in core.ops:
        yield Known(Op.DECAP, frame=script[-1].frame, status=Status.NO_KEY)


def _vectors(core: KEM, known: Known, ports: SidePorts) -> Iterator[str]:
    yield f'title = "{known.op.name}";'
    yield f"{{op, due_result}} = {{8'd{known.op.value}, 8'd{known.status.value}}};"
    for request in () if ports.entropy_port else known.random:
        words = (request[start : start + 8] for start in range(0, len(request), 8))
        yield from (f"add_draw(64'h{int.from_bytes(word, 'little'):x});" for word in words)
    if frame := known.frame:
        yield f"input_stream = {inputs_of(core._commands)[known.op].upper()};"
    if isinstance(frame, PatternKey):
        yield f"add_pattern({frame.size}, {frame.row}, 8'h{frame.mask:x});"
    else:
        for line in (frame[start:][:_LINE_BYTES] for start in range(0, len(frame), _LINE_BYTES)):
            yield f"add_bytes({len(line)}, 256'h{line.hex():0<{2 * _LINE_BYTES}});"
    yield from ["frame[0] = frame[0] ^ 8'h1;"] * known.forged
    for stream, (size, crc) in known.outputs.items():
        yield f"expect_frame({stream.upper()}, {size}, 32'h{crc:x});"


def _bus_tasks(bus: str) -> str:
    if bus == "stream":
        return tasks.STREAM_COMMAND
    status, (first, second, *_) = register_map.STATUS, register_map.WINDOWS.values()
    offsets = {"STATUS": status.offset, "COMMAND": register_map.COMMAND.offset}
    offsets |= {"MAGIC": register_map.MAGIC.offset, "IRQ_ENABLE": register_map.IRQ_ENABLE.offset}
    offsets["first_count"] = next(iter(register_map.COUNTS.values())).offset
    offsets |= {"first_window": first.offset, "window_bytes": second.offset - first.offset}
    command = tasks.BUS_COMMAND.substitute(
        {name: f"12'h{offset:x}" for name, offset in offsets.items()},
        first_flag=status[first.name].low,
        magic=f"32'h{register_map.MAGIC_WORD:x}",
        done=status["DONE"].mask,
        error_flag=status["ERROR"].low,
        result_low=status["RESULT"].low,
    )
    return f"{tasks.ACCESS[bus]}\n\n{command}"


def _stream_tasks(widths: dict[str, int], secret_shares: int) -> Iterator[list[str]]:
    kinds = {"masks": tasks.MASKS, "random": tasks.RANDOM, "entropy": tasks.ENTROPY}
    kinds |= dict.fromkeys(INPUTS, tasks.INPUT) | dict.fromkeys(OUTPUTS, tasks.OUTPUT)
    for stream, templates in kinds.items():
        if bits := widths.get(f"{stream}_tdata"):
            names = {"s": stream, "S": stream.upper(), "beat": f"beat[{bits - 1}:0]", "join": ""}
            if secret_shares == 2 and not stream.startswith("public"):
                place = "drawn" if stream == "random" else "sent"
                names["beat"] = tasks.SPLIT.substitute(place=place)
                names["join"] = tasks.JOIN.substitute(s=stream)
            lanes = widths.get(f"{stream}_tkeep", bits // 8)
            yield [each.substitute(names, lanes=lanes) for each in templates]


def testbench(core: KEM, *, name: str, resetn: bool, bus: str, ports: SidePorts) -> str:
    pins = pins_of(behind(bus, core, ports))
    signals = ["reg clock = 0, in_reset = 1;"] + [
        f"reg {span(width)}{pin} = 0;" if is_input else f"wire {span(width)}{pin};"
        for pin, (is_input, width) in pins.items()
    ]
    clocking = ".aclk(clock), .aresetn(!in_reset)" if resetn else ".clk(clock), .rst(in_reset)"
    signals += [f"reg [31:0] mask = 32'h{PATTERN_SEED:x};  // not secret"] * core.masked
    widths = {pin: width for pin, (_, width) in pins.items()}
    streams = list(_stream_tasks(widths, core.secret_shares))
    commands = list(_commands(core, ports))
    cases = (
        f"{number}: begin\n"
        + "".join(f"  {line}\n" for line in _vectors(core, known, ports))
        + "end"
        for number, known in enumerate(commands)
    )
    draws = (sum((len(request) + 7) // 8 for request in known.random) for known in commands)
    parts = {
        "name": name,
        "top": escaped(name),
        "seed": f"32'h{PATTERN_SEED:x}",
        "patience": _PATIENCE[scheme_of(core.params)](core.params) * (1 + core.masked),
        "frame_bytes": max(core.sizes.public_key, core.sizes.secret_key, core.sizes.ciphertext),
        "draw_words": 2 * max(1, *draws),
        "count": len(commands),
        "lanes": max(WIDTHS) // 8,
        "signals": textwrap.indent("\n".join(signals), " " * 2),
        "connections": textwrap.indent(
            ",\n".join([clocking, *(f".{pin}({pin})" for pin in pins)]), " " * 4
        ),
        "drive": textwrap.indent("\n".join(drive for drive, _ in streams), " " * 6),
        "observe": textwrap.indent("\n".join(observe for _, observe in streams), " " * 6),
        "bus": textwrap.indent(_bus_tasks(bus), " " * 2),
        "commands": textwrap.indent("\n".join(cases), " " * 6),
    }
    template = resources.files(__package__).joinpath("testbench.v").read_text()
    return re.sub(r"@(\w+)@", lambda match: str(parts[match[1]]), template)
