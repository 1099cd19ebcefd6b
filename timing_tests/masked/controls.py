"""Positive controls: leaks planted in the masked core's netlist, which its campaign must flag."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

from mc_hw.gates.masked.gadgets import HELD
from mc_hw.kem import Op
from mc_hw.kem.choice import CoreChoice
from mc_hw.sim.sliced import Sums
from mc_hw.sim.sliced.circuit import GROUP_BITS
from mc_hw.sim.sliced.compiler import PartOf
from mc_hw.tools.netlist import Bit, Cell, Netlist
from mc_hw.workers import Workers

from ..result import LeakageResult
from .campaign import MaskedCampaign, unit_of
from .classes import Case
from .lanes import Lanes
from .model import Model, gadget_registers, plain_name, prepare

_GENERATORS, _KECCAK = "dut.engine.generators", "dut.engine.keccak"
_MASKS = f"{_GENERATORS}.masks"
# By then a seed has been through Keccak. ENCAP's message comes much later.
_SEED_CYCLES = 400


def _shares_in_keccak(netlist: Netlist) -> tuple[str, list[Bit], list[Bit]]:
    """The name of a gadget's register, its bits, and those of the other share."""
    held = {each.bits[0] for each in gadget_registers(netlist) if each.role == HELD}
    name = min(
        name
        for name, bits in netlist.nets.items()
        if name.startswith(_KECCAK) and name.endswith(f"{HELD}0") and bits[0] in held
    )
    return name, netlist.nets[name], netlist.nets[f"{name[:-1]}1"]


def zero_masks(netlist: Netlist) -> PartOf:
    """The generators still run, or their alarm would end the command."""
    (masks,) = (set(bits) for name, bits in netlist.nets.items() if plain_name(name) == _MASKS)
    for cell in netlist.cells:
        if not cell.scope.startswith(_GENERATORS):
            for bits in cell.inputs.values():
                bits[:] = ["0" if bit in masks else bit for bit in bits]
    return unit_of


def unmasked_bit(netlist: Netlist) -> PartOf:
    """One more flip-flop, with the XOR of two shares. Its name puts it amid 63 masked ones."""
    name, first, second = _shares_in_keccak(netlist)
    taken = (bit for cell in netlist.cells for bits in cell.outputs.values() for bit in bits)
    numbers = count(1 + max(bit for bit in taken if isinstance(bit, int)))
    plain, stored = [next(numbers)], [next(numbers)]
    clocked = {"CLK": netlist.inputs["clk"], "D": plain}
    netlist.cells += [
        Cell("planted", "$xor", {}, {"A": first[:1], "B": second[:1]}, {"Y": plain}, {}),
        Cell(f"{name}_planted", "$dff", {"CLK_POLARITY": "1"}, clocked, {"Q": stored}, {}),
    ]
    return unit_of


def both_shares(netlist: Netlist) -> PartOf:
    """Changes nothing, but counts just one group, which has both shares of 32 bits."""
    _, *shares = _shares_in_keccak(netlist)
    group = {bit for bits in shares for bit in bits[: GROUP_BITS // 2]}
    return lambda name, bit: unit_of(name, bit) if bit in group else None


@dataclass(frozen=True, kw_only=True)
class Control(MaskedCampaign):
    """The start of the core's first test, on a netlist that ``plant`` has changed."""

    plant: Callable[[Netlist], PartOf]

    @property
    def names(self) -> list[str]:
        return sorted(super().names, key=lambda name: name.startswith("encap"))[:1]

    @cached_property
    def model(self) -> Model:
        netlist = self._netlist()
        return prepare(netlist, self.plant(netlist), order=self.order)

    @cached_property
    def _cycles(self) -> dict[Op, int]:
        op = self._case(self.names[0]).op
        return MaskedCampaign._cycles.func(self) if op is Op.ENCAP else {op: _SEED_CYCLES}

    def _record(self, lanes: Lanes, case: Case, sums: Sums, runs: int) -> None:
        lanes.bench.count_toggles(sums, runs)
        lanes.bench.run(len(sums))
        lanes.reset()


CONTROLS = {
    "zero-masks": (zero_masks, 1, 256),
    "unmasked-bit": (unmasked_bit, 1, 16_384),
    "second-order": (both_shares, 2, 16_384),
}


def run_controls(core: CoreChoice, seed: int) -> Iterator[LeakageResult]:
    with Workers(tasks=8) as workers:
        for name, (plant, order, samples) in CONTROLS.items():
            control = Control(core=core, seed=seed, plant=plant, order=order, samples=samples)
            (result,) = control.run(executor=workers)
            yield replace(result, name=f"control/{name}")
