"""Hash_DRBG of NIST SP 800-90A over SHA3-256, as a list of steps that each move some bytes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...spec.randomness import DERIVATION_HEADERS, DIGEST_BYTES, SEED_BYTES
from ..keccak.serial_sponge import SerialSponge
from ..keccak.sponge import HashFunction
from ..prim.logic import count_up, delay, gate, named, or_all, select
from ..prim.ram import WipedMemory
from ..prim.streams import transfer
from ..prim.wipe import Wipeable

WORD_BITS = 64
# A number's last byte has the highest address, so an inverted count begins with it.
_DEPTH = 64
_NUMBER, _LOW_DIGEST = (range(_DEPTH - size, _DEPTH) for size in (SEED_BYTES, DIGEST_BYTES))
_STATE = ("v", "c", "t")


@dataclass(frozen=True)
class _Step:
    """A byte for each of ``places``. A ``source`` is constant, a memory, a stream or the sum."""

    source: str | bytes
    sink: str
    places: range
    ends_message: bool = False
    only_to_reseed: bool = False


def _text(text: bytes, **options: bool) -> _Step:
    return _Step(text, "sponge", range(len(text)), **options)


def _hash_df(material: list[_Step], to: str) -> Iterator[_Step]:
    """The spare bytes of the second block wrap round to addresses that no number has."""
    for header, start in zip(DERIVATION_HEADERS, _NUMBER[::DIGEST_BYTES], strict=True):
        yield _text(header)
        yield from material
        yield _Step("sponge", to, range(start, start + DIGEST_BYTES))


def _program(seed_bytes: int) -> tuple[list[_Step], list[_Step]]:
    """Instantiate or reseed (sections 10.1.1.2 and 10.1.1.3), and generate (10.1.1.4)."""
    pool, v = range(seed_bytes), _Step("v", "sponge", _NUMBER, ends_message=True)
    material = [
        _text(b"\x01", only_to_reseed=True),
        _Step("v", "sponge", _NUMBER, only_to_reseed=True),
        _Step("pool", "sponge", pool, ends_message=True),
    ]
    seed = [
        _Step("entropy", "pool", pool),
        *_hash_df(material, to="t"),
        _Step("t", "v", _NUMBER),
        _Step(b"\x00", "pool", pool),  # or it would give away all output since
        *_hash_df([_text(b"\x00"), v], to="c"),
    ]
    # The output waits in the sponge, so that V has moved on before anybody sees it.
    generate = [
        *(_text(b"\x03"), v, _Step("sponge", "t", _LOW_DIGEST)),
        *(v, _Step("sum", "v", range(SEED_BYTES)), _Step("sponge", "random", _LOW_DIGEST)),
    ]
    return seed, generate


class HashDRBG(Wipeable):
    """Takes ``seed_bytes`` of ``entropy``, and gives ``requests`` times 32 bytes; and so on.

    Model: ``spec.randomness.HashDRBG``.
    Proofs: ``generator/drbg``.
    """

    def __init__(self, *, seed_bytes: int, requests: int) -> None:
        self._seed_bytes, self._requests = seed_bytes, requests
        self._seeding, generating = _program(seed_bytes)
        self._steps = [*self._seeding, *generating]
        super().__init__(
            {"entropy": In(stream.Signature(8)), "random": Out(stream.Signature(WORD_BITS))},
            deepest_memory=self.deepest_memory(seed_bytes),
        )

    @staticmethod
    def deepest_memory(seed_bytes: int) -> int:
        return max(seed_bytes, _DEPTH)

    def _hash(self) -> Any:
        return SerialSponge(functions=[HashFunction.SHA3_256], max_words=DIGEST_BYTES, width=8)

    def _during(self, condition: Callable[[_Step], object]) -> Value:
        return or_all(
            on for on, step in zip(self._step, self._steps, strict=True) if condition(step)
        )

    def _setting(self, m: Module, name: str, of: Callable[[_Step], int]) -> Signal:
        """From the step's second cycle on."""
        values = (gate(on, of(step)) for on, step in zip(self._step, self._steps, strict=True))
        return delay(m, or_all(values), name, reset=True)

    def _build(self, m: Module) -> None:
        sponge = self._add(m, "sponge", self._hash())
        depths = {"pool": self._seed_bytes, **dict.fromkeys(_STATE, _DEPTH)}
        memories = {n: self._add(m, n, WipedMemory(shape=8, depth=d)) for n, d in depths.items()}
        streams = {"entropy": self.entropy, "sponge": sponge.o}
        self._step = Signal(len(self._steps), init=1, name="step")
        reads, writes = (
            {name: self._setting(m, f"{role}_{name}", self._is(role, name)) for name in names}
            for role, names in (
                ("source", [*memories, *streams, "sum"]),
                ("sink", [*memories, "sponge", "random"]),
            )
        )

        # A byte is fetched in one cycle, and is held from the next on until its sink takes it.
        held, fetching, closes = Signal(), Signal(), Signal()
        sink_busy = (writes["sponge"] & ~sponge.i.ready) | (writes["random"] & self.random.valid)
        advance = named(m, ~held | ~sink_busy, "advance")
        source_late = or_all(reads[name] & ~port.valid for name, port in streams.items())
        fetches = named(m, fetching & advance & ~source_late, "fetches")
        place, final, counter = self._sequence(m, fetching, fetches, held & advance & closes)
        address = Mux(reads["sum"], ~place, place)
        literal, target = Signal(8), Signal.like(place)
        streamed = or_all(gate(reads[name], port.payload) for name, port in streams.items())
        with m.If(advance):
            m.d.sync += [held.eq(fetches), closes.eq(final), target.eq(address)]
            m.d.sync += literal.eq(gate(fetches, streamed | self._constant(place)))

        data = {name: memory.read.data for name, memory in memories.items()}
        byte = literal | or_all(gate(reads[name], data[name]) for name in memories)
        # V + H + C + reseed_counter, from the last byte on. The counter is the first carry.
        carry = Signal(len(counter) + 2)
        h = gate(target[: (_DEPTH - 1).bit_length()] >= _LOW_DIGEST.start, data["t"])
        total = named(m, data["v"] + data["c"] + h + carry, "total")
        m.d.sync += carry.eq(Mux(held & reads["sum"], total >> 8, counter))
        for name, memory in memories.items():
            m.d.comb += [
                memory.read.addr.eq(address),
                memory.read.en.eq(advance),
                memory.write.addr.eq(target),
                memory.write.data.eq(Mux(reads["sum"], total, byte) if name == "v" else byte),
                memory.write.en.eq(held & writes[name]),
            ]
        m.d.comb += [
            *(port.ready.eq(fetching & advance & reads[name]) for name, port in streams.items()),
            sponge.cmd.valid.eq(1),
            sponge.cmd.p.function.eq(HashFunction.SHA3_256),
            sponge.cmd.p.words.eq(DIGEST_BYTES),
            sponge.i.valid.eq(held & writes["sponge"]),
            sponge.i.p.data.eq(byte),
            sponge.i.p.keep.eq(1),
            sponge.i.p.last.eq(closes & self._setting(m, "ending", lambda s: s.ends_message)),
        ]
        self._give(m, literal, held & advance & writes["random"])

    @staticmethod
    def _is(role: str, name: str | bytes) -> Callable[[_Step], int]:
        return lambda step: getattr(step, role) == name

    def _constant(self, place: Value) -> Value:
        texts = {step.source for step in self._steps if isinstance(step.source, bytes)}
        return or_all(
            gate(
                self._during(self._is("source", text)),
                select(place[:3], [Const(b, 8) for b in text]),
            )
            for text in sorted(texts)
        )

    def _sequence(
        self, m: Module, fetching: Signal, fetches: Value, ends: Value
    ) -> tuple[Signal, Value, Signal]:
        """Returns the place of the next byte, that it is the step's last, and reseed_counter."""
        step, seeded = self._step, Signal()
        counter = Signal(range(self._requests + 1))
        place = Signal(range(max(each.places.stop for each in self._steps)))
        final = place == self._setting(m, "final_place", lambda each: each.places[-1])
        # The pause between steps lets the settings and the latest write arrive.
        entered = Signal(init=1)
        skips = entered & ~seeded & self._during(lambda each: each.only_to_reseed)
        begins = delay(m, entered & ~skips, "begins", reset=True)
        start = self._setting(m, "first_place", lambda each: each.places[0])
        with m.If(begins):
            m.d.sync += [fetching.eq(1), place.eq(start)]
        with m.If(fetches):
            m.d.sync += [fetching.eq(~final), place.eq(place + 1)]

        m.d.sync += entered.eq(ends | skips)
        with m.If(ends | skips):
            m.d.sync += step.eq(step.rotate_left(1))
            with m.If(step[len(self._seeding) - 1]):
                m.d.sync += [seeded.eq(1), counter.eq(1)]
            with m.If(step[-1] & (counter != self._requests)):
                m.d.sync += [step.eq(1 << len(self._seeding)), counter.eq(counter + 1)]
        return place, final, counter

    def _give(self, m: Module, byte: Value, arrives: Value) -> None:
        word = Signal(WORD_BITS)
        _, completes = count_up(m, WORD_BITS // 8, arrives, "word_bytes")
        with m.If(arrives):
            m.d.sync += [word.eq(Cat(word[8:], byte)), self.random.valid.eq(completes)]
        with m.If(transfer(self.random)):
            m.d.sync += [word.eq(0), self.random.valid.eq(0)]
        m.d.comb += self.random.payload.eq(gate(self.random.valid, word))
