"""The sponge's contract."""

from collections.abc import Iterator

from ...logic.word import join
from ..algebra import Algebra
from ..contract import Contract, Frames, Patience, Results, Watches, follows
from ..design import Design
from ..monitor import Monitor, Scope
from ..ports import JOB, Need, Place, Port, whole
from .sponge_reference import Reference
from .sponge_serial import Bytes, Serial
from .sponge_wide import Wide


class Sponge(Contract):
    claim = "The words are those of FIPS 202's function, of the frame and then the domain byte"
    mutants = Wide.mutants

    def __init__(self, design: Design) -> None:
        ports = {
            JOB: Port("engine.sponge.cmd", unit="sponge_cmd", jobs=design.jobs("sponge_cmd")),
            "i": Port("engine.sponge.i", unit="sponge_in", job=JOB),
            "o": Port("engine.sponge.o", gives=True, job=JOB, words=lambda job: job["words"]),
        }
        super().__init__("sponge", ports)
        self._config, self._bits = design.config, design.hash_bits
        self._serial = Bytes if self._bits == 8 else Serial
        if design.config.keccak_slices != 64:
            self.mutants = self._serial.mutants

    def transact(self, algebra: Algebra, frames: Frames) -> Results:
        job, frame = frames[JOB].settings, frames["i"]
        message = join(frame.words, self._bits).pieces(8)[: frame.size]
        message += [job["domain"]] * job["has_domain"]
        output = algebra.sponge(job["function"], message, job["words"] * self._bits // 8)
        return {"o": output.pieces(self._bits)}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        yield whole("o", turn=-1)
        if role != JOB:
            yield whole(JOB)
        if role == "o":
            yield whole("i")

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        reference = Reference(p, ports, self._bits // 8)
        if self._config.keccak_slices == 64:
            patience = Wide(p, hw, reference, self._config.keccak_rounds_per_cycle).prove()
        else:
            patience = self._serial(p, hw, reference).prove()
        follows(p, reference.o, ports, whole("i"))
        reference.promise_output(self.claim)
        return patience
