"""The proof of a core with key slots must see a bug that slot 0 alone does not show."""

import math

import pytest
from mc_hw.formal.claims.toys import HQC_TOY
from mc_hw.formal.claims.whole_hqc import SLOT_MUTANTS
from mc_hw.formal.kem.core import SEQUENCER, SHELL
from mc_hw.formal.kem.hqc.whole import WholeHQC
from mc_hw.formal.kem.verdicts import Refuted

FAULTS = {SHELL: SHELL, SEQUENCER: SEQUENCER, "programs": "loaded key", "whole": "engine.slot"}


@pytest.mark.exhaustive
@pytest.mark.parametrize("stage", FAULTS)
def test_a_bug_in_the_slots_is_caught(stage):
    (mutant,) = (mutant for mutant, catcher in SLOT_MUTANTS.items() if catcher == stage)
    with mutant.planted():
        whole = WholeHQC(HQC_TOY.build(key_slots=3), math.inf)
    with pytest.raises(Refuted, match=FAULTS[stage]):
        if stage == "whole":
            whole.wiped("zeroize")
        else:
            whole.hunt(whole.part(SEQUENCER if stage == "programs" else stage))
