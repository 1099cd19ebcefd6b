"""Microcode: steps, and the words that programs are written in.

A program is a list of steps that reads from top to bottom. Each word below gives the steps for one
line of a specification's pseudocode.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...gates import HashFunction
from ...gates.prim.logic import ceil_div
from ...gates.prim.streams import final_keep
from .stores import Region
from .units import RANDOM, SPONGE_CMD, SPONGE_IN, SPONGE_OUT, Command, Sink, Source, Unit


@dataclass(frozen=True)
class Endpoint:
    """Where a step takes its bytes or puts them: a ``unit``, and the ``job`` that it is given.

    ``region`` is the memory that the step reads (at a source) or writes (at a sink). ``why_public``
    is the reason that secret data may go to this public sink.
    """

    unit: Unit
    job: Mapping[str, object] = field(default_factory=dict)
    region: Region | None = None
    why_public: str = ""

    def __post_init__(self) -> None:
        if unknown := self.job.keys() - self.unit.job:
            raise ValueError(f"the job of {self.unit.name} has no {', '.join(sorted(unknown))}")


@dataclass(frozen=True)
class Step:
    """Moves a frame from ``source`` to ``sink``. Without a source, it gives a command.

    ``operands`` is further memory that must be complete and stay as it is during the step.
    """

    source: Endpoint | None
    sink: Endpoint
    operands: tuple[Region, ...] = ()

    def __post_init__(self) -> None:
        route = " to ".join(end.unit.name for end in self.ends)
        if [type(end.unit) for end in self.ends] not in ([Source, Sink], [Command]):
            raise TypeError(f"a step goes from a source to a sink or is a command, unlike {route}")
        if self.publishes and not self.sink.why_public:
            raise ValueError(
                f"the step from {route} makes a secret public: say why, by published()"
            )
        if self.sink.why_public and not self.publishes:
            raise ValueError(f"the step from {route} is marked as published, but publishes nothing")

    @property
    def publishes(self) -> bool:
        return self.source is not None and not self.source.unit.public and self.sink.unit.public

    @property
    def ends(self) -> tuple[Endpoint, ...]:
        return (self.sink,) if self.source is None else (self.source, self.sink)

    @property
    def units(self) -> set[Unit]:
        return {end.unit for end in self.ends}

    @property
    def reads(self) -> Iterator[Region]:
        yield from self.operands
        if self.source is not None and self.source.region is not None:
            yield self.source.region

    @property
    def writes(self) -> Iterator[Region]:
        if self.sink.region is not None:
            yield self.sink.region


Steps = Iterator[Step]
Origin = Region | Endpoint | Source
Destination = Region | Endpoint | Sink


@dataclass(frozen=True)
class Output:
    """``size`` bytes of a hash, and where they go."""

    sink: Endpoint
    size: int


def _length_job(size: int, width: int) -> dict[str, object]:
    """What a unit that makes frames must know to make one of ``size`` bytes."""
    return {"words": ceil_div(size, width // 8), "keep": final_keep(size, width)}


def _skewed_job(start: int, size: int, width: int) -> dict[str, object]:
    """As ``_length_job``, for a frame that begins at any byte of a stream of words.

    With ``ends_held``, its last word lies wholly in a word that the one before it needed too.
    """
    skew = start % (width // 8)
    ends_held = 0 < skew < width // 8 - (size - 1) % (width // 8)
    return {**_length_job(size, width), "skew": skew, "ends_held": ends_held}


def read(region: Region, *, for_hash: bool = False) -> Endpoint:
    store = region.store
    job = _skewed_job(region.start, region.size, 8 * store.word_bytes)
    unit = store.hash_reader if for_hash else store.reader
    return Endpoint(unit, {"address": region.words.start, **job}, region)


def write(region: Region) -> Endpoint:
    store = region.store
    if store.slotted:
        return Endpoint(store.writer, {"slot": region.start}, region)
    address, skew = divmod(region.start, store.word_bytes)
    return Endpoint(store.writer, {"address": address, "skew": skew}, region)


def _endpoint(place: Endpoint | Unit) -> Endpoint:
    return Endpoint(place) if isinstance(place, Unit) else place


def _sink(place: Destination) -> Endpoint:
    return write(place) if isinstance(place, Region) else _endpoint(place)


def published(place: Destination, reason: str) -> Endpoint:
    """A public place, with the ``reason`` that data made from secrets may go there."""
    return replace(_sink(place), why_public=reason)


def move(source: Origin, sink: Destination) -> Steps:
    yield Step(read(source) if isinstance(source, Region) else _endpoint(source), _sink(sink))


def take_random(region: Region) -> Steps:
    yield Step(Endpoint(RANDOM, _length_job(region.size, 64)), write(region))


def into(place: Destination, size: int | None = None) -> Output:
    """Without a ``size``, as many bytes as the place's region has."""
    sink = _sink(place)
    if size is None:
        assert sink.region is not None
        size = sink.region.size
    return Output(sink, size)


def absorb(
    function: HashFunction, parts: Sequence[Region], domain: int | None, words: int, width: int = 64
) -> Steps:
    """Start a hash that will give ``words`` words, in a sponge with words of ``width`` bits."""
    if any(8 * part.size % width for part in parts[:-1]):
        raise ValueError(f"all parts of a message but the last must be whole words of {width} bits")
    job = {"function": function, "has_domain": domain is not None, "domain": domain or 0}
    yield Step(None, Endpoint(SPONGE_CMD, {**job, "words": words}))
    for index, part in enumerate(parts, 1):
        yield Step(read(part, for_hash=True), Endpoint(SPONGE_IN, {"final": index == len(parts)}))


def cut(source: Source, outputs: Sequence[Output], width: int = 64) -> Steps:
    """Deal out the bytes of a stream of words."""
    offset = 0
    for output in outputs:
        yield Step(Endpoint(source, _skewed_job(offset, output.size, width)), output.sink)
        offset += output.size


def squeeze(*outputs: Output, width: int = 64) -> Steps:
    yield from cut(SPONGE_OUT, outputs, width)


def words_of(*outputs: Output, width: int = 64) -> int:
    return ceil_div(sum(output.size for output in outputs), width // 8)


def hash_(
    function: HashFunction,
    *parts: Region,
    domain: int | None = None,
    to: Sequence[Output],
    width: int = 64,
) -> Steps:
    """``width`` is that of the sponge's words."""
    yield from absorb(function, parts, domain, words_of(*to, width=width), width)
    yield from squeeze(*to, width=width)
