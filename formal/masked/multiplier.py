"""The masked multiplier keeps its contract, for all operands and shares, and from any data."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf

from mc_hw.gates.masked.multiplier_plan import WORD_BITS, MultiplierPlan
from mc_hw.gates.masked.toeplitz import TILE_CYCLES
from mc_hw.spec.hqc.ring import multiply

from ..kem.core import Core
from ..kem.verdicts import Refuted
from ..logic.gates import Ternary
from .anf import Anf
from .multiplier_lanes import one_lane
from .multiplier_product import check_product
from .multiplier_states import SHORTEST_WIPE, States
from .part import Part
from .symbolic import Simulation, require_same

WIPE_TO_START = 1
"""So many cycles lie between a wipe's last and the first in which a start or a read may come."""

_FLUSH_CYCLES = 24


def _check_tile(tile: Part) -> None:
    """Each share's product is the plain one, from any state and whatever comes before and after."""
    run = Simulation(tile, logic := Anf())
    diagonals, vector = run["diagonals"].bits, run["vector"].bits
    bits = len(vector) // 2
    run.tick(TILE_CYCLES)
    for place, found in enumerate(run["product"].bits):
        share, row = divmod(place, bits)
        entries = reversed(diagonals[row:][:bits])
        terms = list(map(logic.and_, entries, vector[share * bits :][:bits]))
        # In pairs, as the logic keeps each partial sum.
        while len(terms) > 1:
            terms = list(map(logic.xor, terms[::2], terms[1::2]))
        if [found] != terms:
            raise Refuted(f"the tile's bit {row} of share {share} is not that of the plain product")


def _require_erased(run: Simulation) -> None:
    if left := [bit for bit in run.part.registers if run[[bit]].value is None]:
        raise Refuted(f"a wipe leaves data in {run.part.core.name_of(left[0])}")
    if any(run.all_stored()):
        raise Refuted("a wipe leaves data in a memory")


def _check_erasure(lane: Core, tile: Part) -> None:
    """Soon the tile gets only zeros. Then it gives only zeros, and the rest is erased."""
    run = Simulation(tile, Ternary(), {"diagonals": 0, "vector": 0})
    run.tick(TILE_CYCLES)
    _require_erased(run)
    run = Simulation(part := Part(lane), Ternary(), {"rst": 0})
    run["wipe"] = 0
    run.tick()
    run.hold("wipe", 1)
    run.tick(SHORTEST_WIPE)
    deepest = max(depth for depth, _ in part.memories.values())
    for cycle in range(deepest + _FLUSH_CYCLES - SHORTEST_WIPE):
        require_same(run[part.nets("tile.window", "tile.vector")], 0, "a wipe feeds the tile")
        if cycle == TILE_CYCLES:
            run.hold("tile.product", 0)
        run.tick()
    _require_erased(run)


@dataclass(frozen=True)
class _Shifts:
    """For an unknown number a, the sum of ``a << shift & mask`` over the ``masks``."""

    masks: Mapping[int, int]

    def __lshift__(self, by: int) -> "_Shifts":
        return _Shifts({shift + by: mask << by for shift, mask in self.masks.items()})

    def __rshift__(self, by: int) -> "_Shifts":
        return _Shifts({shift - by: mask >> by for shift, mask in self.masks.items()})

    def __and__(self, kept: int) -> "_Shifts":
        return _Shifts({shift: mask & kept for shift, mask in self.masks.items()})

    def __xor__(self, other: "_Shifts") -> "_Shifts":
        shifts = self.masks.keys() | other.masks.keys()
        masks = {shift: self.masks.get(shift, 0) ^ other.masks.get(shift, 0) for shift in shifts}
        return _Shifts({shift: mask for shift, mask in masks.items() if mask})

    def __rxor__(self, zero: int) -> "_Shifts":
        assert zero == 0
        return self


def _check_columns(plan: MultiplierPlan) -> None:
    """Column j of a public slot's matrix is what the specification adds for the position j."""
    n, middle = plan.length, plan.words * WORD_BITS
    if middle < n:
        raise Refuted("a slot is too short for an operand")
    ones = (1 << n) - 1
    public = _Shifts({0: ones})
    slot = (public >> 1 ^ public << n - 1) << middle - n + 1
    for position in range(n):
        if (slot >> middle - position & ones ^ multiply(n, public, [position])).masks:
            raise Refuted(f"column {position} is not the specification's rotation")


def check_multiplier(
    core: Core, plan: MultiplierPlan, scope: str = "", deadline: float = inf
) -> None:
    """Raises ``Refuted`` unless the ``MaskedMultiplier`` at ``scope`` does as its docstring says.

    That is after a wipe of at least 7 cycles and ``WIPE_TO_START`` more, while ``start`` and
    ``read.en`` come only when it is idle. With t the public slot, S its ``words`` and x a share of
    the secret slot, bit i of that share of the product is the sum of ``t[128S + i - j] & x[j]``
    over all j. So if the shares agree from bit n on, bits 0 to n - 1 are the specification's.

    There is no alarm, but one follows each flip of a control register. The voted sweeps have none.
    A wipe that is 24 cycles longer than the deepest memory leaves no trace.
    """
    states = States(one_lane(core, scope), plan, deadline)
    states.check_wipe()
    states.check_waiting()
    states.check_writes()
    states.check_reads()
    states.check_alarm()
    check_product(states, plan, deadline)
    _check_columns(plan)
    _check_erasure(states.lane, tile := Part(core, f"{scope}.tile".removeprefix(".")))
    _check_tile(tile)
