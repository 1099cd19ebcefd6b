"""The components of Classic McEliece's key generation."""

from collections.abc import Iterator

from mc_hw.kem import McElieceConfig
from mc_hw.spec import McElieceParameters

from ..._proof import Proof


def proofs() -> Iterator[Proof]:
    yield from ()


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    yield from ()
