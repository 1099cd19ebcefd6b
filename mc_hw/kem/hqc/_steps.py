"""HQC's stores, and the steps of its arithmetic."""

from .._schedule import End, Region, Step, Store
from .._steps import Steps, move

WORD_BITS = 128
# Keys and ciphertexts. Only this store has a link to `public_out`.
PUBLIC = Store("public", word_bytes=WORD_BITS // 8, chased=True, hash_reader=True)
SECRET = Store("secret", word_bytes=8, chased=True)
# The multiplier's slots.
DENSE, SPARSE = Store("dense", slotted=True), Store("sparse", slotted=True)


def multiply(dense: Region, sparse: Region) -> Steps:
    """Start a product; the next ``add`` takes it."""
    job = {"dense": dense.start, "sparse": sparse.start}
    yield Step(None, End("multiplier_cmd", job), operands=(dense, sparse))


def add(
    *,
    scattered: bool = False,
    code: bool = False,
    stored: Region | None = None,
    low: bool = False,
    to: Region | str,
) -> Steps:
    """Add to the product the scattered vector, the encoder's word and a stored vector."""
    job = {"scattered": scattered, "code": code, "stored": stored is not None, "low": low}
    yield Step(None, End("adder_cmd", job))
    if stored is not None:
        yield from move(stored, "addend")
    yield from move("adder", to)
