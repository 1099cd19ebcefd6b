"""Shows that a fault changes nothing: in any state that a part can reach, it acts as before."""

from collections.abc import Iterator

from mc_hw.tools.netlist import Bit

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


def _differences(p: Monitor, faulty: Core, part: str) -> Iterator[Word]:
    """In the outputs, and in the next state of all that can ever reach them."""
    outputs, live = _outputs(p.core, part), Monitor(p.core, [part])
    live.of_nets(outputs)
    live.close()
    twin = p.twin(faulty, part)
    yield p.of_nets(outputs) != twin.of_nets(outputs)
    for ours, theirs in zip(p.core.parts[part], faulty.parts[part], strict=False):
        if ours.type == "$dff":
            places = [n for n, net in enumerate(ours.outputs["Q"]) if net in live.registers]
            yield p.of_nets([ours.inputs["D"][n] for n in places]) != twin.of_nets(
                [theirs.inputs["D"][n] for n in places]
            )
        elif ours.type == "$memwr_v2":
            differ = {
                port: p.of_nets(ours.inputs[port]) ^ twin.of_nets(theirs.inputs[port])
                for port in ("ADDR", "DATA", "EN")
            }
            enable = p.of_nets(ours.inputs["EN"])
            yield differ["EN"] | differ["DATA"] & enable | (differ["ADDR"] != 0) & (enable != 0)


def is_harmless(p: Monitor, faulty: Core, part: str, deadline: float) -> bool:
    """``p`` watches the sound part. Its proven invariants bound the states; no claim is used."""
    differences = [difference.nonzero for difference in _differences(p, faulty, part)]
    p.close()
    cycles = Cycles(p, deadline)
    cycles.assume_invariants()
    cycles.assume_inputs(0)
    return not any(cycles.solver.can_hold(bit) for bit in cycles.at(0, differences))
