"""The way out of the masked core. A word waits until an alarm could no longer concern it."""

from collections.abc import Mapping, Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ...gates.masked.redundancy import voted
from ...gates.masked.store import Store
from ...gates.prim.logic import ceil_div, clear_on, delay, gate, or_all, select
from ...gates.prim.streams import final_keep, kept_bytes, transfer
from ..shell.ports import SECRET_WIDTH
from .shell_commands import ALARM_CYCLES
from .shell_inputs import ENGINE_WIDTH, join_marks, marks, of_frame

# While `room` is high, at most a quarter of the queue is taken, but for two words just come.
QUEUE_WORDS = 64
# Counting a word, comparing the counts and reading it take so long anyway.
_QUEUE_CYCLES = 3


class Framer(wiring.Component):
    """The ``keep`` and ``last`` of an output, which after ``start`` ``owes`` one of ``sizes``.

    It ``takes`` a piece that is on ``offer`` for a ``slot`` of the next word, of which the bytes
    ``kept`` count. ``drop`` gives the frame up: a word on the port stays until its transfer, and an
    empty one with ``last`` ends a frame that has begun. The data must clear when it ``empties``.
    """

    def __init__(self, width: int, sizes: Sequence[int]) -> None:
        self._sizes, self._piece = sizes, min(width, ENGINE_WIDTH)
        self.slots = width // self._piece
        super().__init__(
            {
                "o": Out(marks(width)),
                "start": In(len(sizes)),
                **dict.fromkeys(("offer", "drop"), In(1)),
                **dict.fromkeys(("owes", "takes", "empties", "busy"), Out(1)),
                "slot": Out(range(self.slots)),
                "kept": Out(self._piece // 8),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        o, slot, owes = self.o, self.slot, self.owes
        pieces = [ceil_div(size, self._piece // 8) for size in self._sizes]
        keeps = [final_keep(size, self._piece) for size in self._sizes]
        chosen = Signal.like(self.start, name="chosen")
        remaining = Signal(range(max(pieces) + 1))
        final = Signal()
        begun = Signal()
        m.d.comb += [
            self.takes.eq(self.offer & owes & ~o.valid),
            self.kept.eq(Mux(final, of_frame(chosen, keeps), -1)),
            self.empties.eq(Mux(o.valid, o.ready, self.drop)),
            self.busy.eq(owes | begun | o.valid),
        ]
        with m.If(self.takes):
            m.d.sync += [remaining.eq(remaining - 1), final.eq(remaining == 2), owes.eq(~final)]
            m.d.sync += [
                o.p.keep.word_select(slot, len(self.kept)).eq(self.kept),
                slot.eq(slot + 1),
            ]
            m.d.sync += [o.valid.eq(final | (slot == self.slots - 1)), o.p.last.eq(final)]
        with m.If(self.empties):
            cuts = begun & ~o.valid
            m.d.sync += [o.valid.eq(cuts), o.p.last.eq(cuts), o.p.keep.eq(0), slot.eq(0)]
            m.d.sync += begun.eq(o.valid & ~o.p.last)
        with m.If(self.start.any()):
            m.d.sync += [
                owes.eq(1),
                chosen.eq(self.start),
                remaining.eq(of_frame(self.start, pieces)),
                final.eq(of_frame(self.start, [count == 1 for count in pieces])),
            ]
        clear_on(m, self.drop, [owes, chosen, remaining, final])
        return m


class _Queue(wiring.Component):
    """Counts the words that ``arrive``, and stages them for the port in ``pieces`` each."""

    def __init__(self, pieces: int) -> None:
        super().__init__(
            {
                **dict.fromkeys(("arrive", "owed", "cleared", "taken"), In(1)),
                **dict.fromkeys(("head", "tail"), Out(range(QUEUE_WORDS))),
                **dict.fromkeys(("room", "staged"), Out(1)),
                "piece": Out(range(pieces)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        checked = Signal.like(self.head, name="checked")
        next_piece = Signal(len(self.piece))
        place = Cat(next_piece, self.tail)
        aged = delay(m, self.arrive, "aged", ALARM_CYCLES + 1 - _QUEUE_CYCLES, reset=True)
        m.d.sync += [self.head.eq(self.head + self.arrive), checked.eq(checked + aged)]
        fill = delay(m, (self.head - self.tail)[: len(self.head)], "fill", reset=True)
        m.d.sync += self.room.eq(fill[exact_log2(QUEUE_WORDS // 4) :] == 0)

        # It is a cycle late, but so is the next fetch.
        waiting = delay(m, self.cleared & (checked != self.tail), "waiting", reset=True)
        with m.If(self.taken):
            m.d.sync += self.staged.eq(0)
        with m.If(waiting & ~self.staged):
            m.d.sync += [self.staged.eq(1), self.piece.eq(next_piece), place.eq(place + 1)]
        clear_on(m, ~self.owed, [self.head, checked, place, self.piece, self.staged, waiting])
        return m


def send_public(
    m: Module, engine: Any, port: Any, sizes: Sequence[int], queue: Store, cleared: Value
) -> Framer:
    """From the engine through ``queue`` to ``public_out``, a piece every other cycle."""
    width = len(port.p.data)
    bits = min(width, ENGINE_WIDTH)
    m.submodules.public_out = voted(framer := Framer(width, sizes))
    m.submodules.counts = voted(counts := _Queue(ENGINE_WIDTH // bits))
    m.d.comb += [
        counts.arrive.eq(engine.public_out.valid),
        counts.owed.eq(framer.owes),
        counts.cleared.eq(cleared),
        counts.taken.eq(framer.takes),
        engine.public_room.eq(counts.room),
        framer.offer.eq(counts.staged),
        queue.write.addr.eq(counts.head),
        queue.write.data.eq(engine.public_out.payload),
        queue.write.en.eq(engine.public_out.valid),
        queue.read.addr.eq(counts.tail),
        queue.read.en.eq(~counts.staged),
    ]
    pieces = [queue.read.data.word_select(n, bits) for n in range(ENGINE_WIDTH // bits)]
    leaving = Signal(width)
    for slot in range(framer.slots):
        with m.If(framer.takes & (framer.slot == slot)):
            piece = kept_bytes(select(counts.piece, pieces), framer.kept)
            m.d.sync += leaving.word_select(slot, bits).eq(piece)
    clear_on(m, framer.empties, [leaving])
    word = Cat(leaving, framer.o.payload)
    m.d.comb += [
        port.valid.eq(framer.o.valid),
        port.payload.eq(word if framer.slots == 1 else gate(framer.o.valid, word)),
        framer.o.ready.eq(port.ready),
    ]
    return framer


class _Latch(wiring.Component):
    """Minds the register of one secret word. It has ``room`` if the word is ``due`` at a port."""

    def __init__(self) -> None:
        super().__init__(
            {
                **dict.fromkeys(("arrive", "due", "drop", "empties"), In(1)),
                **dict.fromkeys(("room", "occupied", "aged"), Out(1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        stays = self.arrive & self.room & ~self.drop
        m.d.sync += [
            self.room.eq(self.due & ~self.occupied & ~self.arrive),
            self.occupied.eq(stays | (self.occupied & ~self.empties)),
        ]
        m.d.comb += self.aged.eq(delay(m, stays, "waited", ALARM_CYCLES + 1, reset=True))
        return m


def send_secrets(
    m: Module, engine: Any, ports: Mapping[str, tuple[Any, int]], cleared: Value, drop: Value
) -> dict[str, Framer]:
    """From the engine to the port that is owed its frame of so many bytes, through one register."""
    m.submodules.latch = voted(latch := _Latch())
    source = engine.secret_out
    shares = Value.cast(source.payload)
    held = [
        Signal(SECRET_WIDTH, name=f"held{share}", reset_less=True)
        for share in range(len(shares) // SECRET_WIDTH)
    ]
    framers = {}
    for name, (port, size) in ports.items():
        m.submodules[name] = voted(framer := Framer(SECRET_WIDTH, [size]))
        join_marks(m, framer.o, port)
        m.d.comb += [
            framer.offer.eq(latch.aged),
            port.p.data.eq(gate(framer.o.p.keep[0], Cat(held))),
        ]
        framers[name] = framer

    streams = [framer.o for framer in framers.values()]
    empties = or_all(map(transfer, streams)) | (drop & ~or_all(each.valid for each in streams))
    m.d.comb += [
        latch.arrive.eq(source.valid),
        latch.due.eq(cleared & or_all(framer.owes for framer in framers.values())),
        latch.drop.eq(drop),
        latch.empties.eq(empties),
        engine.secret_room.eq(latch.room | drop),
    ]
    with m.If(~latch.occupied):
        m.d.sync += Cat(held).eq(shares)
    clear_on(m, empties, held)
    return framers
