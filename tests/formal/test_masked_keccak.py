import pytest
from mc_hw.formal.claims.masked_keccak import MUTANTS, proofs
from mc_hw.formal.kem.core import Core
from mc_hw.formal.kem.verdicts import Refuted
from mc_hw.formal.logic.gates import Ternary
from mc_hw.formal.masked.part import Part
from mc_hw.formal.masked.symbolic import Simulation

from mc_hw.gates.masked.keccak import NEXT_START, MaskedKeccak

from support import cases


@pytest.mark.exhaustive
@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: mutant.old)
def test_each_mutant_is_refuted_for_its_own_reason(mutant):
    [proof] = proofs()
    with pytest.raises(Refuted, match=MUTANTS[mutant]):
        proof.method.check(600, mutant)


@pytest.mark.parametrize("moment", cases([0, 5, 100, NEXT_START, NEXT_START + 9], quick=[5]))
def test_a_flip_of_any_register_that_holds_no_data_raises_the_alarm(moment):
    core = Core.of(MaskedKeccak())
    control = Part(core).control("fresh", "write.data")
    assert len(control) > 150
    inputs = {"rst": 0, "wipe": 0, "start": 1, "clear": 1, "absorb": 1, "write.en": 0}
    run = Simulation(Part(core, watch=["alarm"]), Ternary(), inputs)
    run[control] = sum(1 << n for n, bit in enumerate(control) if bit in core.powered_up)
    run.tick()
    run.hold("start", 0)
    run.tick(moment)
    for bit in (None, *control):
        flipped = run.copy()
        if bit is not None:
            flipped[[bit]] = run[[bit]] ^ 1
        while not (alarm := flipped["alarm"].value) and flipped.cycle < run.cycle + 2:
            flipped.tick()
        assert alarm == (bit is not None), core.name_of(bit)
