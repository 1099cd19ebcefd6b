"""The words that programs are written in. Each gives the steps for one line of pseudocode."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..gates import HashFunction
from ..gates._logic import ceil_div
from ._buffer import length_job, read_end, skewed_job, write_end
from ._schedule import End, Region, Step

Steps = Iterator[Step]
Place = Region | End | str


@dataclass(frozen=True)
class Output:
    """``size`` bytes of a hash, and where they go."""

    sink: End
    size: int


def read(region: Region, *, for_hash: bool = False) -> End:
    hashed = for_hash and region.store.hash_reader
    return read_end("hash_reader" if hashed else f"{region.store.name}_reader", region)


def write(region: Region) -> End:
    if region.store.slotted:
        return End(region.store.name, {"slot": region.start}, region)
    return write_end(f"{region.store.name}_writer", region)


def _unit(place: End | str) -> End:
    return End(place) if isinstance(place, str) else place


def _sink(place: Place) -> End:
    return write(place) if isinstance(place, Region) else _unit(place)


def move(source: Place, sink: Place) -> Steps:
    yield Step(read(source) if isinstance(source, Region) else _unit(source), _sink(sink))


def take_random(region: Region) -> Steps:
    yield Step(End("random", length_job(region.size, 64)), write(region))


def into(place: Place, size: int | None = None) -> Output:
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


def cut(source: str, outputs: Sequence[Output]) -> Steps:
    """Deal out the bytes of a stream of 64-bit words."""
    offset = 0
    for output in outputs:
        yield Step(End(source, skewed_job(offset, output.size, 64)), output.sink)
        offset += output.size


def squeeze(*outputs: Output) -> Steps:
    yield from cut("sponge_out", outputs)


def words_of(*outputs: Output) -> int:
    return ceil_div(sum(output.size for output in outputs), 8)


def hash_(
    function: HashFunction, *parts: Region, domain: int | None = None, to: Sequence[Output]
) -> Steps:
    yield from absorb(function, parts, domain, words_of(*to))
    yield from squeeze(*to)
