"""Shows that a fault changes nothing: in any state that a part can reach, it acts as before."""

from collections.abc import Iterator

from mc_hw.tools.netlist import Bit

from ..logic.gates import FALSE
from ..logic.induction import Cycles
from ..logic.word import Word
from .core import Core
from .monitor import Monitor


def _outputs(core: Core, part: str) -> list[Bit]:
    """The nets of a part that another part or the user sees."""
    ours = {net for cell in core.parts[part] for nets in cell.outputs.values() for net in nets}
    others = (cell for name, cells in core.parts.items() if name != part for cell in cells)
    seen = {net for cell in others for nets in cell.inputs.values() for net in nets}
    seen.update(net for nets in core.outputs.values() for net in nets)
    return sorted(ours & seen, key=str)


def _differences(p: Monitor, faulty: Core, part: str) -> Iterator[tuple[Bit, Word]]:
    """In the outputs, and in the next state of all that can ever reach them. Each with a net."""
    outputs, live = _outputs(p.core, part), Monitor(p.core, [part])
    live.of_nets(outputs)
    live.close()
    twin = p.twin(faulty, part)
    for net in outputs:
        yield net, p.of_nets([net]) ^ twin.of_nets([net])
    for ours, theirs in zip(p.core.parts[part], faulty.parts[part], strict=False):
        if ours.type == "$dff":
            for net, a, b in zip(
                ours.outputs["Q"], ours.inputs["D"], theirs.inputs["D"], strict=True
            ):
                if net in live.registers:
                    yield net, p.of_nets([a]) ^ twin.of_nets([b])
        elif ours.type == "$memwr_v2":
            address, data, enable = (
                p.of_nets(ours.inputs[port]) ^ twin.of_nets(theirs.inputs[port])
                for port in ("ADDR", "DATA", "EN")
            )
            written = p.of_nets(ours.inputs["EN"])
            yield ours.inputs["ADDR"][0], enable | data & written | (address != 0) & (written != 0)


def difference(p: Monitor, faulty: Core, part: str, deadline: float) -> str | None:
    """A signal that the fault can change. What ``p`` proves of the sound part bounds the states."""
    differences = [(net, word.nonzero) for net, word in _differences(p, faulty, part)]
    p.close()
    cycles = Cycles(p, deadline)
    cycles.assume_invariants()
    cycles.assume_inputs(0)
    for net, differs in differences:
        if differs != FALSE and cycles.solver.can_hold(*cycles.at(0, [differs])):
            return p.core.name_of(net)
    return None
