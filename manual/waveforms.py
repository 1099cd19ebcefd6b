"""Timing diagrams of hqc-1, from the simulator."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from mc_hw.host import Driver, Simulator, pack_frame
from mc_hw.kem import Op
from mc_hw.sim.bench import Bench

from .engines import surveys
from .markdown import fenced

Trace = list[dict[str, int]]

_INPUTS = ("cmd.valid", "public_in.valid", "shared_out.ready", "status.ready")
_OUTPUTS = ("cmd.ready", "public_in.ready", "shared_out.valid", "status.valid")
_REGISTERS = {"wipe": "dut.wipe", "active": "dut.engine.schedule.active"}
_COLUMN, _BAR = 5, 76


def _trace(bench: Bench, op: Op, frame: bytes = b"") -> Trace:
    """Each cycle of a command, up to the first in which the core is ready for another."""
    bench.send("cmd", [op.value])
    if frame:
        bench.send("public_in", pack_frame(frame, 128))
    trace: Trace = []
    while len(trace) < 2 or not trace[-1]["cmd.ready"]:
        state = bench.state()
        cycle = {key: int.from_bytes(state[name], "little") for key, name in _REGISTERS.items()}
        cycle |= {port: bench.peek(port) for port in _OUTPUTS}
        bench.run(1)  # the bench sets the inputs as the cycle begins
        trace.append(cycle | {port: bench.peek(port) for port in _INPUTS})
    for stream in ("cmd", "public_in", "shared_out", "status"):
        drawn = sum(cycle[f"{stream}.valid"] & cycle[f"{stream}.ready"] for cycle in trace)
        if drawn != len(bench.collect(stream)):
            raise RuntimeError(f"the diagram of {stream} is out of step with its transfers")
    return trace


def _waveform(trace: Trace, signals: Sequence[str]) -> str:
    columns: list[int | None] = []
    for _, run in groupby(range(len(trace)), lambda cycle: [trace[cycle][s] for s in signals]):
        cycles = list(run)
        columns += cycles if len(cycles) < 3 else [cycles[0], None]

    def row(signal: str) -> Iterator[str]:
        level = trace[0][signal]
        for cycle in columns:
            before, level = level, level if cycle is None else trace[cycle][signal]
            line = "_‾"[level]
            edge = line if before == level else "\\/"[level]
            yield f"{line}…{line}" if cycle is None else edge.ljust(_COLUMN, line)

    numbers = ("   " if cycle is None else f"{cycle:<{_COLUMN}}" for cycle in columns)
    rows = {"cycle": numbers} | {signal: row(signal) for signal in signals}
    return fenced("text", (f"{name:18}{''.join(cells)}" for name, cells in rows.items()))


def _overlap(trace: Trace) -> str:
    survey = surveys()["HQC"][0]
    steps = survey.engine.programs[Op.DECAP]
    first = next(index for index, step in enumerate(survey.steps) if step is steps[0])
    lines = [f"{'step':42}{'from':>5}{'to':>6}"]
    for index, step in enumerate(steps):
        cycles = [n for n, cycle in enumerate(trace) if cycle["active"] >> first + index & 1]
        start, end = (cycle * _BAR // len(trace) for cycle in (cycles[0], cycles[-1]))
        route = " → ".join(each.unit.name for each in step.ends)
        bar = " " * start + "█" * (end - start + 1)
        lines.append(f"{index:>2} {route:39}{cycles[0]:>5}{cycles[-1]:>6}  {bar}")
    return fenced("text", lines)


def blocks() -> dict[str, str]:
    core = surveys()["HQC"][0].core
    with Simulator(core, seed=1) as simulator:
        bench, ciphertext = simulator.bench, bytes(core.sizes.ciphertext)
        Driver(simulator).load_key(bytes(core.sizes.secret_key))
        bench.run(2)
        decap = _trace(bench, Op.DECAP, ciphertext)
        bench.set_stall(0.4, "shared_out")
        stalled = _trace(bench, Op.DECAP, ciphertext)
        wipe = _trace(bench, Op.ZEROIZE)
    # The core looks at a `ready` only while its `valid` is high.
    for cycle in stalled:
        cycle["shared_out.ready"] &= cycle["shared_out.valid"]
    streams = ("cmd", "public_in", "shared_out")
    handshakes = [f"{stream}.{wire}" for stream in streams for wire in ("valid", "ready")]
    return {
        "stall": _waveform(stalled, [*handshakes, "status.valid"]),
        "wipe": _waveform(wipe, ["cmd.valid", "cmd.ready", "wipe", "status.valid"]),
        "overlap": _overlap(decap),
    }
