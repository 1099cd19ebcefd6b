"""The proof of a core with levels must see a bug that only a lower level has."""

import math

import pytest
from mc_hw.formal.claims.whole_hqc import LEVEL_MUTANTS
from mc_hw.formal.kem.core import SHELL
from mc_hw.formal.kem.hqc.whole import WholeHQC
from mc_hw.formal.kem.verdicts import Refuted
from toy_levels import level_core


def test_a_frame_check_that_ignores_the_level_is_caught():
    (mutant,) = (mutant for mutant, stage in LEVEL_MUTANTS.items() if stage == SHELL)
    with mutant.planted():
        highest, lowest = WholeHQC(level_core((1, 5)), math.inf).levels
    highest.hunt(highest.part(SHELL))
    with pytest.raises(Refuted, match=SHELL):
        lowest.hunt(lowest.part(SHELL))
