"""The classes of input of each scheme."""

from random import Random

from mc_hw.kem._choice import CoreChoice
from mc_hw.spec import HQCParameters

from .._contrast import Contrast
from . import hqc


def contrasts(core: CoreChoice, rng: Random) -> list[Contrast]:
    """All tests of a core. ``rng`` picks their keys and their fixed inputs."""
    assert isinstance(core.params, HQCParameters)
    return list(hqc.contrasts(core.params, rng))
