"""The words that HQC's programs are written in. Each gives the steps for one line of pseudocode."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...gates import HashFunction
from ...gates._logic import ceil_div
from .._buffer import length_job, read_end, write_end
from .._schedule import End, Region, Step, Store

Steps = Iterator[Step]

WORD_BITS = 128
# Keys and ciphertexts. Only this store has a link to `public_out`.
PUBLIC = Store("public", word_bytes=WORD_BITS // 8, chased=True)
SECRET = Store("secret", word_bytes=8, chased=True)
# The multiplier's slots.
DENSE, SPARSE = Store("dense"), Store("sparse")


@dataclass(frozen=True)
class Output:
    """``size`` bytes of a hash, and where they go."""

    sink: End
    size: int


def read(region: Region, *, for_hash: bool = False) -> End:
    """The sponge has a reader of its own, so that hashing runs beside the arithmetic."""
    hashed = for_hash and region.store == PUBLIC
    return read_end("hash_reader" if hashed else f"{region.store.name}_reader", region)


def write(region: Region) -> End:
    if region.store in (DENSE, SPARSE):
        return End(region.store.name, {"slot": region.start}, region)
    return write_end(f"{region.store.name}_writer", region)


def _sink(place: Region | str) -> End:
    return End(place) if isinstance(place, str) else write(place)


def move(source: Region | str, sink: Region | str) -> Steps:
    yield Step(End(source) if isinstance(source, str) else read(source), _sink(sink))


def take_random(region: Region) -> Steps:
    yield Step(End("random", length_job(region.size, 64)), write(region))


def into(place: Region | str, size: int | None = None) -> Output:
    if size is None:
        assert isinstance(place, Region)
        size = place.size
    return Output(_sink(place), size)


def absorb(
    function: HashFunction, parts: Sequence[Region], domain: int | None, words: int
) -> Steps:
    """Start a hash that will give ``words`` words. All parts but the last are whole words."""
    job = {"function": function, "has_domain": domain is not None, "domain": domain or 0}
    yield Step(None, End("sponge_cmd", {**job, "words": words}))
    for index, part in enumerate(parts, 1):
        yield Step(read(part, for_hash=True), End("sponge_in", {"final": index == len(parts)}))


def squeeze(output: Output) -> Steps:
    yield Step(End("sponge_out", length_job(output.size, 64)), output.sink)


def words_of(*outputs: Output) -> int:
    return sum(ceil_div(output.size, 8) for output in outputs)


def hash_(
    function: HashFunction, *parts: Region, domain: int | None = None, to: Sequence[Output]
) -> Steps:
    yield from absorb(function, parts, domain, words_of(*to))
    for output in to:
        yield from squeeze(output)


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
