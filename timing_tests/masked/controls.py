"""Positive controls: leaks planted in the masked core's netlist, which its campaign must flag."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from mc_hw.kem import Op
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.shell.ports import SECRET_WIDTH
from mc_hw.sim.sliced import Sums
from mc_hw.sim.sliced.circuit import GROUP_BITS
from mc_hw.sim.sliced.compiler import PartOf
from mc_hw.tools.netlist import Bit, Cell, Netlist
from mc_hw.workers import Workers

from ..result import LeakageResult
from .campaign import MaskedCampaign, unit_of
from .classes import Case
from .lanes import Lanes
from .model import Model, prepare

_GENERATORS, _IN_KECCAK = "dut.engine.generators", "dut.engine.keccak.product_held"
PLANTED = "planted"
# By then a seed has been through Keccak. ENCAP's message comes much later.
_SEED_CYCLES = 400


def _add_cell(netlist: Netlist, name: str, kind: str, width: int, **inputs: list[Bit]) -> list[Bit]:
    """Returns the new nets of its output."""
    outputs = [bits for cell in netlist.cells for bits in cell.outputs.values()]
    taken = (bit for bits in (*outputs, *netlist.nets.values()) for bit in bits)
    first = 1 + max(bit for bit in taken if isinstance(bit, int))
    bits = list[Bit](range(first, first + width))
    port = "Q" if kind == "$dff" else "Y"
    netlist.cells.append(Cell(name, kind, {"CLK_POLARITY": "1"}, inputs, {port: bits}, {}))
    return bits


def add_register(netlist: Netlist, first: list[Bit], second: list[Bit]) -> None:
    """A register for ``first ^ second``. It is a part by itself, and so one group."""
    plain = _add_cell(netlist, PLANTED, "$xor", len(first), A=first, B=second)
    name = f"dut.engine.{PLANTED}.bits"
    _add_cell(netlist, name, "$dff", len(plain), CLK=netlist.inputs["clk"], D=plain)


def zero_masks(netlist: Netlist) -> PartOf:
    """Also those of shared inputs. The generators still run, or their alarm would come."""
    cells = [cell for cell in netlist.cells if not cell.scope.startswith(_GENERATORS)]
    replaced: dict[Bit, Bit] = dict.fromkeys(netlist.nets[f"{_GENERATORS}.masks"], "0")
    for stream in ("random", "secret_in"):
        bits = netlist.inputs[f"port:{stream}.payload"]
        low, high = bits[:SECRET_WIDTH], bits[SECRET_WIDTH : 2 * SECRET_WIDTH]
        if len(high) == SECRET_WIDTH:
            plain = _add_cell(netlist, PLANTED, "$xor", SECRET_WIDTH, A=low, B=high)
            replaced |= {**dict(zip(low, plain, strict=True)), **dict.fromkeys(high, "0")}
    for bits in (bits for cell in cells for bits in cell.inputs.values()):
        bits[:] = [replaced.get(bit, bit) for bit in bits]
    return unit_of


def unmasked_bit(netlist: Netlist) -> PartOf:
    """A register with 63 bits of one share, and one bit of the secret itself."""
    first, second = (netlist.nets[f"{_IN_KECCAK}{share}"] for share in (0, 1))
    add_register(netlist, first[:GROUP_BITS], second[:1])
    return unit_of


def both_shares(netlist: Netlist) -> PartOf:
    """A register with both shares of 32 bits. No other is counted, as it might be flagged too."""
    first, second = (netlist.nets[f"{_IN_KECCAK}{share}"][: GROUP_BITS // 2] for share in (0, 1))
    add_register(netlist, first + second, [])
    return lambda name, bit: PLANTED if unit_of(name, bit) == PLANTED else None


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

    def _cycles_of(self, case: Case) -> int:
        return super()._cycles_of(case) if case.op is Op.ENCAP else _SEED_CYCLES

    def _record(self, lanes: Lanes, case: Case, sums: Sums, runs: int) -> None:
        lanes.bench.count_toggles(sums, runs)
        lanes.bench.run(len(sums))
        lanes.reset()


CONTROLS = {
    "zero-masks": (zero_masks, 1, 256),
    "unmasked-bit": (unmasked_bit, 1, 8192),
    "second-order": (both_shares, 2, 8192),
}


def run_controls(core: CoreChoice, seed: int) -> Iterator[LeakageResult]:
    with Workers(tasks=8) as workers:
        for name, (plant, order, samples) in CONTROLS.items():
            control = Control(core=core, seed=seed, plant=plant, order=order, samples=samples)
            (result,) = control.run(executor=workers)
            yield replace(result, name=f"control/{name}")
