"""The adder's contract."""

from collections.abc import Iterator
from functools import reduce
from operator import xor
from typing import Any

from mc_hw.kem.hqc import adder
from mc_hw.mutants import Mutant

from ...logic.word import Word, choose
from ..contract import Contract, Frames, Patience, Results, Watches, follows
from ..contracts.shapes import Skid
from ..monitor import Monitor, Scope
from ..ports import JOB, Job, Need, Place, Port, whole
from .algebra import HQCAlgebra
from .design import HQCDesign

_TERMS = ("product", "scattered", "code", "stored")


class Adder(Contract):
    claim = "Each word of a sum is the XOR of that word of the terms that its job names"
    mutants = (
        Mutant(
            adder.Adder._build,
            "gate(used, port.payload)",
            "gate(used & (port.payload != 0x5EC2E7 % (1 << width)), port.payload)",
        ),
    )

    def __init__(self, design: HQCDesign) -> None:
        params, ring = design.params, design.ring_words
        size, jobs = design.word_bits // 8, design.jobs("adder_cmd")
        final_bytes = (params.ring_bytes - 1) % size + 1

        def words(job: Job) -> Any:
            return choose(job["low"], params.code_bytes // size, ring)

        def term(name: str, length: Any, unit: str = "") -> Port:
            return Port(f"engine.adder.{name}", unit=unit, job=JOB, words=length)

        ports = {
            JOB: Port("engine.adder.cmd", unit="adder_cmd", jobs=jobs),
            "product": term("product", ring),
            "scattered": term("scattered", lambda job: choose(job["scattered"], ring, 0)),
            "code": term("code", lambda job: choose(job["code"], words(job), 0)),
            "stored": term("stored", lambda job: choose(job["stored"], words(job), 0), "addend"),
            "o": Port(
                "engine.adder.o",
                gives=True,
                unit="adder",
                job=JOB,
                words=words,
                keep=lambda job: choose(job["low"], -1, (1 << final_bytes) - 1),
            ),
        }
        # A term that no job names is not wired.
        unused = {name for name in _TERMS[1:] if not any(job[name] for job in jobs)}
        self._terms = [name for name in _TERMS if name not in unused]
        super().__init__("adder", {role: ports[role] for role in ports if role not in unused})

    def transact(self, algebra: HQCAlgebra, frames: Frames) -> Results:
        sums = frames["product"].words[: self.ports["o"].length(frames[JOB].settings)]
        for term in self._terms[1:]:
            if frames[term].words:
                sums = [a ^ b for a, b in zip(sums, frames[term].words, strict=False)]
        return {"o": sums}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        if role == JOB:
            yield whole("product", turn=-1)
            yield whole("o", turn=-1)
            return
        yield whole(JOB)
        for term in self._terms:
            used = at.word < self.ports[term].length(at.job)
            yield Need(term, at.word + 1, offered=True, when=used)
        yield Need("o", at.word)

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        job, product, o = ports[JOB], ports["product"], ports["o"]
        latest, index, busy = job.latest_job, hw.index, hw.busy
        length = o.port.length(latest)
        in_frame = busy & (index < length)
        p.invariant(
            hw.in_frame == in_frame,
            hw.frame_end == busy & (index + 1 == length),
            hw.ring_end == busy & (index + 1 == product.port.length(latest)),
        )
        flags = job.split(hw.terms)
        p.invariant(flags["low"] == latest["low"], when=busy)
        for name in self._terms:
            used = busy & (index < ports[name].port.length(latest))
            p.invariant(job.lead(ports[name]) == used)
            p.invariant(ports[name].word == index, when=used)
            p.invariant(used == (busy if name == "product" else flags[name]))
        p.invariant(*(~flags[name] for name in _TERMS if name not in self._terms))

        buffer = Skid(p, hw / "buffer")
        behind = job.lead(o) - in_frame
        made = choose(in_frame, index, 0) + choose(behind, o.port.length(o.job), 0)
        p.invariant((behind == 0) | (behind == 1), o.word + buffer.count == made)

        tracked = p.index("tracked_word", product.port.length({}))
        bit = p.index("tracked_bit", len(o.data.bits))
        terms = {n: ports[n].capture(n, tracked, ports[n].data.pick(bit)) for n in self._terms}

        def total(settings: Job) -> Word:
            return reduce(xor, (terms[n] & settings.get(n, 1) for n in self._terms))

        def is_right(ahead: Word, payload: Word) -> Word:
            word, (is_next, number) = o.split(payload), o.ahead(ahead)
            settings = job.job_of(o.turn + is_next)
            is_tracked = (o.turns_since_tracked + is_next == 0) & (number == tracked)
            is_sum = word["data"].pick(bit) == total(settings)
            return o.fits(number, word, settings) & (~is_tracked | is_sum)

        buffer.each(is_right)
        for name in self._terms:
            used = o.word < ports[name].port.length(o.job)
            follows(p, o, ports, Need(name, o.word + 1, when=used))
        is_tracked = o.valid & o.tracked & (o.word == tracked)
        p.promise(self.claim, o.data.pick(bit) == total(o.job), when=is_tracked)
        return Patience(3)
