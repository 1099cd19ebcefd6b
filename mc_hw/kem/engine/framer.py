"""Frames cut from a plain stream of words."""

from collections.abc import Collection, Mapping
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...gates.prim.logic import gate, select
from ...gates.prim.streams import drive, frame_stream, transfer
from ...gates.prim.wipe import Wipeable


def length_fields(width: int, words: int) -> dict[str, object]:
    size = width // 8
    return {"words": range(max(2, words) + 1), "keep": size, "skew": range(size), "ends_held": 1}


def count_words(m: Module, job: data.View, load: Value, step: Value) -> tuple[Value, Value, Value]:
    """Count off a frame's words. Returns that one is due, its ``keep``, and that it is the last."""
    due = Signal()
    last = Signal()
    remaining, keep = Signal.like(job.words, name="remaining"), Signal.like(job.keep, name="keep")
    with m.If(load):
        m.d.sync += [due.eq(1), last.eq(job.words == 1), remaining.eq(job.words), keep.eq(job.keep)]
    with m.Elif(step):
        m.d.sync += [due.eq(~last), last.eq(remaining == 2), remaining.eq(remaining - 1)]
    return due, Mux(last, keep, (1 << len(keep)) - 1), last


class Framer(Wipeable):
    """Cuts a frame from a stream of words on each ``load``. It takes no word ahead of need.

    ``jobs`` are all that it will be given. A frame with a ``skew`` begins that many bytes into the
    word taken last.
    """

    def __init__(self, jobs: Collection[Mapping[str, Any]], width: int = 64) -> None:
        self._skews = sorted({job.get("skew", 0) for job in jobs})
        lengths = length_fields(width, max(job["words"] for job in jobs))
        super().__init__(
            {
                "job": In(data.StructLayout(lengths)),
                "load": In(1),
                "i": In(stream.Signature(width)),
                "o": Out(frame_stream(width)),
            }
        )

    def _build(self, m: Module) -> None:
        step = Signal()
        due, keep, last = count_words(m, self.job, self.load, step)
        word, takes, width = self.i.payload, Const(1), len(self.i.payload)
        if any(self._skews):
            skew = pick_skew(m, self._skews, self.job, self.load)
            previous = Signal(width)
            with m.If(transfer(self.i)):
                m.d.sync += previous.eq(word)
            word = select(
                skew, [Cat(previous, word)[8 * s or width :][:width] for s in self._skews]
            )
            takes = ~(last & self.job.ends_held)
        present = due & (self.i.valid | ~takes)
        advance = drive(m, self.o, present, Cat(gate(due, word), keep, last))
        m.d.comb += [step.eq(present & advance), self.i.ready.eq(advance & due & takes)]


def pick_skew(m: Module, skews: list[int], job: data.View, load: Value) -> Signal:
    """The index in ``skews`` of the job's: only the shifts that are used get built."""
    index = Signal(range(len(skews)), name="skew")
    with m.If(load):
        m.d.sync += index.eq(sum(gate(job.skew == skew, i) for i, skew in enumerate(skews)))
    return index
