"""Parameter sets by name."""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import TypeVar

from .hqc import HQCParameters
from .hqc.parameters import SETS as HQC_SETS
from .mceliece import SETS, McElieceParameters

Parameters = HQCParameters | McElieceParameters
_Scheme = TypeVar("_Scheme", HQCParameters, McElieceParameters)

_ALL: tuple[Parameters, ...] = (*HQC_SETS, *SETS)
PARAMETER_SETS: Mapping[str, Parameters] = MappingProxyType({p.name: p for p in _ALL})

_NAMES = {
    HQCParameters: ", ".join(params.name for params in HQC_SETS),
    McElieceParameters: "mceliece{348864,460896,6688128,6960119,8192128}{,f,pc,pcf}",
}


def _fold(name: str) -> str:
    return re.sub(r"[-_\s]", "", name).lower().replace("classicmceliece", "mceliece")


def _find(name: object, *schemes: type[Parameters]) -> Parameters:
    if isinstance(name, schemes):
        return name
    given = name.name if isinstance(name, Parameters) else name
    problem = (
        f"parameter set must be one of {', '.join(map(_NAMES.__getitem__, schemes))}, not {given!r}"
    )
    if not isinstance(name, str):
        raise TypeError(problem)
    for params in _ALL:
        if isinstance(params, schemes) and _fold(params.name) == _fold(name):
            return params
    raise ValueError(problem)


def parameter_set(name: str | Parameters) -> Parameters:
    """Look a set up, ignoring letter case, ``-``, ``_`` and spaces. A set stands for itself."""
    return _find(name, HQCParameters, McElieceParameters)


def set_of(scheme: type[_Scheme], name: str | _Scheme) -> _Scheme:
    """As :func:`parameter_set`, within one scheme."""
    params = _find(name, scheme)
    assert isinstance(params, scheme)
    return params
