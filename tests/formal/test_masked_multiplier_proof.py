import pytest
from amaranth import Module
from amaranth.lib import wiring
from mc_hw.formal.claims.masked_multiplier import MUTANTS, proof_of, proofs
from mc_hw.formal.kem.core import Core
from mc_hw.formal.kem.verdicts import Refuted
from mc_hw.formal.masked import multiplier
from mc_hw.formal.masked.multiplier import check_multiplier

from mc_hw.gates.masked.multiplier import MaskedMultiplier
from mc_hw.gates.masked.multiplier_plan import MultiplierPlan
from mc_hw.mutants import Mutant
from mc_hw.spec.hqc import ring


class Owner(wiring.Component):
    def __init__(self, part):
        self.part = part
        super().__init__(part.signature)

    def elaborate(self, platform):
        m = Module()
        m.submodules.inner = self.part
        wiring.connect(m, wiring.flipped(self), self.part)
        return m


@pytest.mark.exhaustive
def test_the_contract_holds_in_a_scope_and_not_a_cycle_sooner():
    """That includes an alarm after a flip of any control register, in any state."""
    part = MaskedMultiplier(length=1283)
    core = Core.of(Owner(part))
    check_multiplier(core, part.plan, "inner")
    with pytest.raises(Refuted, match="not idle after a product"):
        check_multiplier(core, OneCycleSooner(part.plan.length), "inner")


class OneCycleSooner(MultiplierPlan):
    @property
    def cycles(self):
        return super().cycles - 1


def test_another_ring_is_refuted():
    mutant = Mutant(ring.multiply, "shifted >> n", "shifted >> n + 1")
    with mutant.planted(), pytest.raises(Refuted, match="column 1 is not"):
        multiplier._check_columns(MultiplierPlan(1283))


@pytest.mark.exhaustive
@pytest.mark.parametrize(("length", "tile_bits"), [(1536, 128), (5003, 128), (1619, 256)])
def test_other_sizes(length, tile_bits):
    assert proof_of("other", length, tile_bits).method.check(600, None) == ()


@pytest.mark.exhaustive
@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: mutant.new)
def test_each_mutant_is_refuted_for_its_own_reason(mutant):
    [proof] = proofs()
    with pytest.raises(Refuted, match=MUTANTS[mutant]):
        proof.method.check(600, mutant)
