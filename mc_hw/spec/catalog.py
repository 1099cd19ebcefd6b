"""The parameter sets of both schemes."""

from collections.abc import Mapping
from types import MappingProxyType

from .hqc.parameters import HQCParameters, hqc_set
from .mceliece.parameters import McElieceParameters, mceliece_set
from .names import SetFinder

Parameters = HQCParameters | McElieceParameters

_any_set = SetFinder[Parameters](
    (*hqc_set.sets, *mceliece_set.sets), f"{hqc_set.listing}, {mceliece_set.listing}"
)
PARAMETER_SETS: Mapping[str, Parameters] = MappingProxyType({p.name: p for p in _any_set.sets})


def parameter_set(name: str | Parameters) -> Parameters:
    """Look a set up, ignoring letter case, ``-``, ``_`` and spaces. A set stands for itself."""
    return _any_set(name)
