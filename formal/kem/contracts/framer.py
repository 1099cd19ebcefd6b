"""The contract of the units that cut frames from a stream of words."""

from collections.abc import Iterator

from mc_hw.kem.engine import framer
from mc_hw.mutants import Mutant

from ...logic.word import Word, choose, join, select
from ..algebra import Algebra
from ..contract import Contract, Frames, Patience, Results, Watches
from ..design import Design
from ..monitor import Monitor, Scope
from ..ports import JOB, Need, Place, Port, size_of, whole
from .shapes import counted_words, held_job, picked_skew


class Framer(Contract):
    claim = "A frame is the stream's next bytes, and no word is taken that it does not need"
    mutants = (
        Mutant(framer.Framer._build, "advance & due & takes", "advance & takes"),
        Mutant(
            framer.Framer._build,
            "m.d.comb += [step.eq(present & advance)",
            "m.d.comb += [step.eq(present & (advance | (word == 0x5EC2E7)))",
        ),
    )

    def __init__(
        self,
        design: Design,
        part: str,
        *,
        width: int = 64,
        asked: bool = False,
        shared: bool = False,
    ) -> None:
        name, self._width, self._skews = f"engine.{part}", width, design.skews(part)
        ports = {
            JOB: Port(name, jobs=design.jobs(part), pulse=True),
            "i": Port(
                f"{name}.i",
                job=JOB,
                words=lambda job: job["words"] - job["ends_held"],
                asked=asked,
                shared=shared,
            ),
            "o": Port(
                f"{name}.o",
                gives=True,
                unit=part,
                job=JOB,
                words=lambda job: job["words"],
                keep=lambda job: job["keep"],
            ),
        }
        super().__init__(part, ports)

    def transact(self, algebra: Algebra, frames: Frames) -> Results:
        job, words = frames[JOB].settings, frames["i"].words
        if job["skew"]:
            words = [*algebra.read(self.part, 0, 1), *words]
        algebra.write(self.part, 0, words[-1:])
        kept = join(words, self._width).pieces(8)[job["skew"] :][: size_of(job, self._width // 8)]
        return {"o": algebra.words(kept, self._width // 8)}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        yield whole(JOB)
        if role == "i":
            yield Need("o", at.word)
        if role == "o":
            takes = at.word < self.ports["i"].length(at.job)
            yield Need("i", at.word + 1, offered=True, when=takes)

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        job, i, o = ports[JOB], ports["i"], ports["o"]
        made, takes = o.word + o.valid, i.port.length(o.job)
        held_job(p, job, o)
        counted_words(p, hw, o.job, busy=o.has_job, made=made)
        picked_skew(p, hw, self._skews, o.job, busy=o.has_job)
        p.invariant(job.lead(i) == o.has_job & (made < takes))
        p.invariant(i.word == made, when=i.has_job)
        p.require("it is ready only for a word that it needs", i.has_job, when=i.ready)

        width = self._width
        newest, older = p.ghost("newest", width), p.ghost("older", width)
        newest.set(i.data, i.moves)
        older.set(newest, i.moves)
        if "previous" in hw:
            p.invariant(hw.previous == newest)
        skew, took = o.job["skew"], o.word < takes
        window: Word = choose(took & (skew != 0), join([older, newest], width), newest)
        lane = p.index("tracked_byte", width // 8)
        expected = select(skew + lane, window[: 2 * width].pieces(8))
        p.promise(
            self.claim,
            choose(made < takes, i.word == made, ~i.has_job),
            ~o["keep"].pick(lane) | (o.data.pick(lane, 8) == expected),
            when=o.valid,
        )
        return Patience(2)
