"""A whole HQC core at real size: its function, and its wipe."""

from collections.abc import Iterator

from mc_hw.gates.prim.resize import Splitter
from mc_hw.kem import KEM, Op
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.engine import hazards
from mc_hw.kem.engine.crossbar import Crossbar
from mc_hw.kem.engine.microcoded import MicrocodedEngine
from mc_hw.kem.hqc.engine import HQCEngine
from mc_hw.kem.hqc.program import Programs
from mc_hw.kem.hqc.round4 import Round4Programs
from mc_hw.kem.hqc.v5 import V5Programs
from mc_hw.kem.shell.ports import commands_of
from mc_hw.mutants import Mutant
from mc_hw.spec.hqc.parameters import ROUND_4

from ..kem.core import SEQUENCER, SHELL
from ..kem.hqc.design import HQCDesign
from ..kem.hqc.whole import unit_contracts
from ..proof import Proof
from .whole import PROGRAMS, WHOLE, kem_proof, mutants_of_parts, unelaborated, wipe_proofs

# These show only with a forged ciphertext, and the second of each only after an ENCAP.
_V5_MUTANTS = (
    Mutant(
        V5Programs._hash_j, "self.sigma, self.ciphertext)", "self.sigma, self.ciphertext[:-16])"
    ),
    Mutant(
        V5Programs._encap,
        "yield from move(self.shared, SHARED_OUT)",
        "yield from move(self.shared, SHARED_OUT); yield from move(self.message, self.sigma)",
    ),
)
_ROUND_4_MUTANTS = (
    Mutant(Round4Programs._decap, "_hash_k(self.sigma, ", "_hash_k(self.seed[: self.sigma.size], "),
    Mutant(
        Round4Programs._encap,
        "yield from self._squeeze(shared)",
        "yield from self._squeeze(shared); yield from move(self.message, self.sigma)",
    ),
)
# Two show only under stalls, and the third deadlocks.
_WAIT_MUTANTS = (
    Mutant(hazards._waits_for_end, "(*earlier.reads, *earlier.writes)", "earlier.writes"),
    Mutant(hazards._waits_for_end, " and r.words.start <= w.words.start", ""),
    Mutant(
        hazards._waits_for_end,
        "if step.units & earlier.units:",
        "if step.units & earlier.units or earlier.sink.unit.name == 'addend':",
    ),
)
_HANGS = Mutant(
    MicrocodedEngine.elaborate,
    "Crossbar(",
    "self._wires.d.comb += self._scoreboard.start.eq("
    "self.start | (self._scoreboard.busy & (self.public_in.p.data == 0x5EC2E7))); Crossbar(",
)
_LOSES_A_BYTE = Mutant(
    HQCEngine._add_decryption,
    "UnitPort(port=outer.o, data=outer.o.payload, ",
    "UnitPort(port=outer.o, data=outer.o.payload & ~(outer.o.payload == 0xA5), ",
)
_SKIPS_A_WORD = Mutant(
    HQCEngine._add_decryption,
    "words=words, key_words",
    "words=words.map(lambda n: n - 1), key_words",
)
# It shows only in a frame that ends inside a wide word.
_KEEPS_A_SHORT_WORD = Mutant(Splitter._build, "word_spent | last", "word_spent")
_LOADS_NO_KEY = Mutant(commands_of, "(Op.DECAP in ops)", "0")
# None of these shows at the highest level.
LEVEL_MUTANTS = {
    Mutant(
        Crossbar._job, "settings.now(partial(steps_with, bit))", "steps_with(bit, settings.highest)"
    ): SEQUENCER,
    Mutant(KEM._check_input, "one_hot(engine.level)", "one_hot(engine.level & 0)"): SHELL,
    Mutant(KEM.elaborate, "issued[op] for op in lower", "issued[op] for op in lower[:-1]"): WHOLE,
}
# None of these shows in slot 0 alone.
SLOT_MUTANTS = {
    Mutant(Crossbar._job, "select(self._slot, masks)", "select(self._slot[1:], masks)"): SEQUENCER,
    Mutant(KEM.elaborate, "~select(slot, list(key_loaded))", "~key_loaded.any()"): SHELL,
    Mutant(Programs._in_key_store, "self._slot * stride", "self._slot * (stride - 32)"): PROGRAMS,
    Mutant(KEM._choose_slot, "engine.slot.eq(0)", "engine.slot.eq(1)"): WHOLE,
}


def _mutants(choice: CoreChoice) -> dict[Mutant, str]:
    design = HQCDesign.of(unelaborated(choice))
    mutants = mutants_of_parts(design, unit_contracts(design))
    if design.programs.keys() >= {Op.KEYGEN, Op.ENCAP, Op.DECAP}:
        of_revision = _ROUND_4_MUTANTS if choice.params.revision == ROUND_4 else _V5_MUTANTS
        mutants |= dict.fromkeys((*of_revision, *_WAIT_MUTANTS), PROGRAMS)
        mutants |= dict.fromkeys((_HANGS, _LOSES_A_BYTE, _KEEPS_A_SHORT_WORD), SEQUENCER)
        mutants[_SKIPS_A_WORD] = "verdict"
        mutants[_LOADS_NO_KEY] = PROGRAMS
    if len(design.levels) > 1:
        mutants |= LEVEL_MUTANTS
    if len(design.slots) > 1:
        mutants |= SLOT_MUTANTS
    return mutants


def _exceptions(design: HQCDesign) -> Iterator[str]:
    has_key = Op.DECAP in design.programs
    if design.jobs("rejection"):
        yield "a seed whose draws for y and x run out"
    if has_key:
        yield "an honest ciphertext with more than δ errors"
    if has_key and design.params.revision == ROUND_4:
        yield "a loaded secret key whose public key has padding bits set"


def proofs_for(choice: CoreChoice) -> Iterator[Proof]:
    design = HQCDesign.of(unelaborated(choice))
    yield kem_proof(
        choice,
        f"kem/{choice.params.name}",
        units=unit_contracts(design),
        exceptions=_exceptions(design),
        mutants=_mutants,
    )
    yield from wipe_proofs(choice)
