"""What tells the two schemes apart. Layers above keep a table by ``Scheme`` for their own facts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..checks import check_choice
from . import hqc, mceliece
from .catalog import Parameters
from .mceliece.parameters import KEY_FORMATS
from .sizes import FrameSizes

# Answers a request for so many random bytes.
Draw = Callable[[int], bytes]


@dataclass(frozen=True, kw_only=True, eq=False)
class Scheme:
    """The functions take one of the scheme's sets first.

    In a scheme that ``retries``, KEYGEN and ENCAP start again when an attempt fails. An official
    file has ``known_answers`` records, under the heading that ``rsp_title`` gives for a set's name.
    """

    name: str
    title: str
    key_formats: tuple[str, ...]
    sizes: Callable[[Any, str], FrameSizes]
    keygen: Callable[[Any, bytes], tuple[bytes, bytes]]
    encap: Callable[[Any, bytes, Draw], tuple[bytes, bytes]]
    decap: Callable[[Any, bytes, bytes], bytes]
    retries: bool
    known_answers: int
    rsp_title: Callable[[str], str]

    @property
    def has_key_formats(self) -> bool:
        return len(self.key_formats) > 1


def _hqc_sizes(params: hqc.HQCParameters, key_format: str) -> FrameSizes:
    check_choice("key_format of HQC", key_format, HQC_SCHEME.key_formats)
    return params.sizes


def _hqc_encap(params: hqc.HQCParameters, public_key: bytes, draw: Draw) -> tuple[bytes, bytes]:
    return hqc.encap(params, public_key, b"".join(map(draw, params.encap_requests)))


HQC_SCHEME = Scheme(
    name="hqc",
    title="HQC",
    key_formats=("standard",),
    sizes=_hqc_sizes,
    keygen=hqc.keygen,
    encap=_hqc_encap,
    decap=hqc.decap,
    retries=False,
    known_answers=100,
    rsp_title=str.upper,
)
MCELIECE_SCHEME = Scheme(
    name="mceliece",
    title="Classic McEliece",
    key_formats=KEY_FORMATS,
    sizes=mceliece.McElieceParameters.sizes_for,
    keygen=mceliece.keygen,
    encap=mceliece.encap,
    decap=mceliece.decap,
    retries=True,
    known_answers=10,
    rsp_title="kem/{}".format,
)


def scheme_of(params: Parameters) -> Scheme:
    return HQC_SCHEME if isinstance(params, hqc.HQCParameters) else MCELIECE_SCHEME
