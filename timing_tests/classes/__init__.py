"""The classes of input of each scheme."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from random import Random
from typing import Any

from mc_hw.kem.choice import CoreChoice
from mc_hw.spec.schemes import HQC_SCHEME, MCELIECE_SCHEME, Scheme

from ..contrast import Contrast
from . import hqc, mceliece

_CLASSES: dict[Scheme, Callable[[Any, str, Random], Iterator[Contrast]]] = {
    HQC_SCHEME: lambda params, _key_format, rng: hqc.contrasts(params, rng),
    MCELIECE_SCHEME: mceliece.contrasts,
}


def contrasts(core: CoreChoice, rng: Random) -> list[Contrast]:
    """All tests of a core, at each level. ``rng`` picks their keys and their fixed inputs."""
    return [
        replace(contrast, level=level)
        for level in core.each_level
        for contrast in _CLASSES[core.scheme](core.at(level).params, core.key_format, rng)
    ]
