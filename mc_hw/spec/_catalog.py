"""Parameter sets by name."""

import re
from collections.abc import Mapping
from types import MappingProxyType

from .hqc import HQC_1, HQC_3, HQC_5, HQCParameters

PARAMETER_SETS: Mapping[str, HQCParameters] = MappingProxyType(
    {params.name: params for params in (HQC_1, HQC_3, HQC_5)}
)


def _fold(name: str) -> str:
    return re.sub(r"[-_\s]", "", name).lower()


def parameter_set(name: str | HQCParameters) -> HQCParameters:
    """Look a set up, ignoring letter case, ``-``, ``_`` and spaces. A set stands for itself."""
    if isinstance(name, HQCParameters):
        return name
    problem = f"parameter set must be one of {', '.join(PARAMETER_SETS)}, not {name!r}"
    if not isinstance(name, str):
        raise TypeError(problem)
    for params in PARAMETER_SETS.values():
        if _fold(params.name) == _fold(name):
            return params
    raise ValueError(problem)
