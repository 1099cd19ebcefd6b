"""The classes of input of each scheme."""

from random import Random

from mc_hw.kem.choice import CoreChoice
from mc_hw.spec import HQCParameters

from ..contrast import Contrast
from . import hqc, mceliece


def contrasts(core: CoreChoice, rng: Random) -> list[Contrast]:
    """All tests of a core. ``rng`` picks their keys and their fixed inputs."""
    if isinstance(core.params, HQCParameters):
        return list(hqc.contrasts(core.params, rng))
    return list(mceliece.contrasts(core.params, core.key_format, rng))
