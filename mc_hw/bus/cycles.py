"""A command's cycle count, as seen on the ports of a core behind a slow front end."""

from typing import Any

from amaranth import Module, Signal, Value

from ..gates.prim.logic import delay, or_all
from ..gates.prim.streams import transfer
from ..kem.shell.ports import INPUTS, OUTPUTS, mask_members

CYCLE_BITS = 32


def starved(m: Module, core: Any) -> Value:
    """That in the cycle before, the core was ready for input and was offered none."""
    inputs = [getattr(core, name) for name in ("random", *INPUTS, *mask_members(core.masked))]
    wanted = delay(m, or_all(port.ready for port in inputs), "input_wanted")
    return wanted & ~delay(m, or_all(port.valid for port in inputs), "input_offered")


def count_cycles(m: Module, core: Any) -> Signal:
    """The cycles from ``cmd`` to ``status``, less those in which the core waited for a port.

    The count is complete three cycles after the transfer of ``status``, and holds until the next
    command. It equals the documented count if the core never had to wait.
    """
    outputs = [getattr(core, name) for name in (*OUTPUTS, "status")]
    blocked = delay(m, or_all(port.valid & ~port.ready for port in outputs), "blocked")
    started = delay(m, transfer(core.cmd), "started", reset=True)
    running = Signal()
    with m.If(started | delay(m, transfer(core.status), "ended", reset=True)):
        m.d.sync += running.eq(started)

    cycles = Signal(CYCLE_BITS)
    counts = delay(m, running & ~blocked & ~starved(m, core), "counts", reset=True)
    m.d.sync += cycles.eq(cycles + counts)
    with m.If(started):
        m.d.sync += cycles.eq(0)
    return cycles
