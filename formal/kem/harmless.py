"""Shows that a fault changes nothing: in any state that a part can reach, it acts as before."""

from collections.abc import Iterator, Mapping, Sequence

from mc_hw.tools.netlist import Bit

from ..logic.gates import FALSE
from ..logic.induction import Cycles
from ..logic.simulation import influences
from ..logic.word import Word
from .core import Core
from .monitor import Monitor

_State = Mapping[Bit, int]


def _outputs(core: Core, part: str) -> list[Bit]:
    """The nets of a part that another part or the user sees."""
    ours = {net for cell in core.parts[part] for nets in cell.outputs.values() for net in nets}
    others = (cell for name, cells in core.parts.items() if name != part for cell in cells)
    seen = {net for cell in others for nets in cell.inputs.values() for net in nets}
    seen.update(net for nets in core.outputs.values() for net in nets)
    return sorted(ours & seen, key=str)


def _live_registers(core: Core, part: str, outputs: Sequence[Bit]) -> set[Bit]:
    """Those that can ever reach an output."""
    p = Monitor(core, [part])
    seen = p.of_nets(outputs)
    p.close()
    live = influences(p, seen.bits)
    return {net for net, bit in p.registers.items() if bit >> 1 in live}


def _differences(
    p: Monitor, twin: Monitor, part: str, outputs: Sequence[Bit], live: set[Bit]
) -> Iterator[tuple[Bit, Word]]:
    """In the outputs and in the next state, each with a net that names it."""
    for net in outputs:
        yield net, p.of_nets([net]) ^ twin.of_nets([net])
    for ours, theirs in zip(p.core.parts[part], twin.core.parts[part], strict=False):
        if ours.type == "$dff":
            pins = zip(ours.outputs["Q"], ours.inputs["D"], theirs.inputs["D"], strict=True)
            yield from ((q, p.of_nets([a]) ^ twin.of_nets([b])) for q, a, b in pins if q in live)
        elif ours.type == "$memwr_v2":
            address, data, enable = (
                p.of_nets(ours.inputs[port]) ^ twin.of_nets(theirs.inputs[port])
                for port in ("ADDR", "DATA", "EN")
            )
            written = p.of_nets(ours.inputs["EN"])
            yield ours.inputs["ADDR"][0], enable | data & written | (address != 0) & (written != 0)


def difference(
    p: Monitor, faulty: Core, part: str, wiped: Sequence[tuple[_State, _State]], deadline: float
) -> str | None:
    """A signal that the fault can change, in the cycle after a wipe or in any later one.

    ``wiped`` has each wipe's end without the fault and with it. What ``p`` proves of the sound part
    bounds its later states.
    """
    outputs = _outputs(p.core, part)
    live = _live_registers(p.core, part, outputs)
    for sound, known in [*wiped, (None, {})]:
        twin = p.twin(faulty, part, known)
        found = [(n, w.nonzero) for n, w in _differences(p, twin, part, outputs, live)]
        p.close()
        if not any(differs for _, differs in found):
            continue
        for cycles, cycle in _moments(p, sound, wiped, deadline):
            for net, differs in found:
                if differs != FALSE and cycles.solver.can_hold(*cycles.at(cycle, [differs])):
                    return p.core.name_of(net)
    return None


def _moments(
    p: Monitor, sound: _State | None, wiped: Sequence[tuple[_State, _State]], deadline: float
) -> Iterator[tuple[Cycles, int]]:
    """The first cycle after the wipe that ends ``sound``, or else all later ones."""
    depth = p.depths[0]
    if sound is None:
        cycles = Cycles(p, deadline)
        cycles.assume_history(depth)
        cycles.assume_invariants(depth - 1)
        yield cycles, depth - 1
    for state in (state for state, _ in wiped if sound is None or state is sound):
        cycles = Cycles(p, deadline, p.start(state))
        for cycle in range(depth if sound is None else 1):
            cycles.assume_inputs(cycle)
            if cycle or sound is not None:
                yield cycles, cycle
