"""Shows that ENCAP's program gives the bytes of ``mc_hw.spec.mceliece``, whose own code runs."""

from functools import partial
from typing import Any

from mc_hw.kem import Op
from mc_hw.spec import McElieceParameters
from mc_hw.spec.mceliece import kem

from ...logic.word import Word, join
from ..execution import Execution
from ..network import Network
from ..replay import Bytes, compare, replayed
from ..verdicts import Refuted
from .algebra import McElieceAlgebra


def _any_key(algebra: McElieceAlgebra, params: McElieceParameters) -> Bytes:
    """Without padding bits set: the shell refuses any other."""
    rows = (algebra.unknown(params.columns)[: 8 * params.row_bytes] for _ in range(params.rows))
    return Bytes(algebra, [byte for row in rows for byte in row.pieces(8)])


def _specification(algebra: McElieceAlgebra, params: McElieceParameters, discarded: Bytes) -> Any:
    """With the algebra's functions as primitives. The round of the bytes ``discarded`` fails."""

    def fixed_weight(_: object, random: Bytes) -> list[Word] | None:
        if len(random) != 2 * params.tau:
            raise Refuted(f"a round has {2 * params.tau} bytes, not {len(random)}")
        fails = algebra.term(join(random.values, 8)) == algebra.term(join(discarded.values, 8))
        return None if fails else algebra.fixed_weight(random.values)

    def encode(_: object, public_key: Bytes, e: Word) -> Bytes:
        return Bytes(algebra, algebra.encode(join(public_key.values, 8), e))

    primitives = {"fixed_weight": fixed_weight, "_vector": algebra.sparse, "encode": encode}
    return replayed(algebra, [kem], {"bytes": partial(Bytes, algebra), **primitives})


def run_encap(params: McElieceParameters, network: Network) -> Execution:
    """From a memory of which nothing is known.

    The program sees only the round that is kept, as FixedWeight's contract keeps the others to
    itself. The specification must give the same after one of those.
    """
    algebra = McElieceAlgebra(params)
    key = _any_key(algebra, params)
    discarded, kept = (Bytes(algebra, algebra.unknown(16 * params.tau).pieces(8)) for _ in range(2))
    run = Execution(network, algebra, Op.ENCAP, {"random": kept.values, "public_in": key.values})
    spec = _specification(algebra, params, discarded)
    for random in (kept, discarded + kept):
        ciphertext, shared = spec.encap(params, key, random)
        compare(algebra, Op.ENCAP, run.outputs, public_out=ciphertext, shared_out=shared)
    return run
