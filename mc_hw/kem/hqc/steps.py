"""The steps of HQC's arithmetic."""

from ..engine.microcode import Destination, Endpoint, Step, Steps, move
from ..engine.stores import Region
from . import units


def multiply(dense: Region, sparse: Region) -> Steps:
    """Start a product; the next ``add`` takes it."""
    job = {"dense": dense.start, "sparse": sparse.start}
    yield Step(None, Endpoint(units.MULTIPLIER_CMD, job), operands=(dense, sparse))


def add(
    *,
    scattered: bool = False,
    code: bool = False,
    stored: Region | None = None,
    low: bool = False,
    to: Destination,
) -> Steps:
    """Add to the product the scattered vector, the encoder's word and a stored vector."""
    job = {"scattered": scattered, "code": code, "stored": stored is not None, "low": low}
    yield Step(None, Endpoint(units.ADDER_CMD, job))
    if stored is not None:
        yield from move(stored, units.ADDEND)
    yield from move(units.ADDER, to)
