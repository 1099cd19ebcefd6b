"""A whole HQC core at real size: its function, and its wipe."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial

from mc_hw.kem import HQC, KEM, Op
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
from mc_hw.workers import ELABORATING

from ..kem.contracts.sequencer import Sequencer
from ..kem.contracts.shell import Shell
from ..kem.core import SEQUENCER, SHELL
from ..kem.design import Design
from ..kem.network import unit_contracts
from ..kem.premises import KAHN
from ..kem.verdicts import Refuted
from ..kem.whole import Stage, WholeCore
from ..kem.wipe import RESET_MUTANTS, ZEROIZE_MUTANTS
from ..proof import Direct, Proof

_PROGRAMS, _WHOLE = "programs", "whole"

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
_LOADS_NO_KEY = Mutant(commands_of, "(Op.DECAP in ops)", "0")
# None of these shows at the highest level.
LEVEL_MUTANTS = {
    Mutant(
        Crossbar._job, "settings.now(partial(steps_with, bit))", "steps_with(bit, settings.highest)"
    ): SEQUENCER,
    Mutant(KEM._check_input, "one_hot(engine.level)", "one_hot(engine.level & 0)"): SHELL,
    Mutant(KEM.elaborate, "issued[op] for op in lower", "issued[op] for op in lower[:-1]"): _WHOLE,
}
# None of these shows in slot 0 alone.
SLOT_MUTANTS = {
    Mutant(Crossbar._job, "select(self._slot, masks)", "select(self._slot[1:], masks)"): SEQUENCER,
    Mutant(KEM.elaborate, "~select(slot, list(key_loaded))", "~key_loaded.any()"): SHELL,
    Mutant(Programs._in_key_store, "self._slot * stride", "self._slot * (stride - 32)"): _PROGRAMS,
    Mutant(KEM._choose_slot, "engine.slot.eq(0)", "engine.slot.eq(1)"): _WHOLE,
}


def _build(choice: CoreChoice) -> HQC:
    core = choice.build()
    assert isinstance(core, HQC)
    return core


def whole_core(choice: CoreChoice, seconds: float, mutant: Mutant | None = None) -> WholeCore:
    with ELABORATING, mutant.planted() if mutant else nullcontext():
        whole = WholeCore(_build(choice), seconds)
    # The contracts follow the design, so the hardware must have no say in that.
    design, commands = whole.design, {*choice.ops, *[Op.LOAD_KEY] * (Op.DECAP in choice.ops)}
    built = (
        [level.params for level in design.levels],
        design.width,
        design.export_key,
        set(design.programs),
        design.key_slots,
    )
    sets = [choice.at(level).params for level in reversed(choice.each_level)]
    if built != (sets, choice.width, choice.export_key, commands, choice.key_slots):
        raise Refuted("the core has other parameters or commands than were asked for")
    return whole


def _design(choice: CoreChoice) -> Design:
    core = _build(choice)
    core._MustUse__used = True  # or Amaranth warns that it was never elaborated
    return Design.of(core)


def _mutants(choice: CoreChoice, design: Design) -> dict[Mutant, str]:
    """Each with the stage that must catch it."""
    parts = (Shell(design), *unit_contracts(design))
    mutants = {mutant: part.part for part in parts for mutant in part.mutants}
    mutants |= dict.fromkeys(Sequencer.mutants, SEQUENCER)
    if design.programs.keys() >= {Op.KEYGEN, Op.ENCAP, Op.DECAP}:
        of_revision = _ROUND_4_MUTANTS if choice.params.revision == ROUND_4 else _V5_MUTANTS
        mutants |= dict.fromkeys((*of_revision, *_WAIT_MUTANTS), _PROGRAMS)
        mutants |= dict.fromkeys((_HANGS, _LOSES_A_BYTE), SEQUENCER)
        mutants[_SKIPS_A_WORD] = "verdict"
        mutants[_LOADS_NO_KEY] = _PROGRAMS
    if len(design.levels) > 1:
        mutants |= LEVEL_MUTANTS
    if len(design.slots) > 1:
        mutants |= SLOT_MUTANTS
    return mutants


def _check_kem(choice: CoreChoice, seconds: float, mutant: Mutant | None) -> Sequence[Stage]:
    whole = whole_core(choice, seconds, mutant)
    if mutant is None:
        whole.prove()
        return whole.stages
    stage = _mutants(choice, _design(choice))[mutant]
    for level in reversed(whole.levels):
        if stage == _WHOLE:
            level.prove()
        elif stage == _PROGRAMS:
            level.part(SEQUENCER)
        else:
            level.hunt(level.part(stage))
    return whole.stages


def _check_wipe(
    choice: CoreChoice, cause: str, seconds: float, mutant: Mutant | None
) -> Sequence[Stage]:
    whole = whole_core(choice, seconds, mutant)
    for level in whole.levels:
        for each in level.wipes:
            if (each == "reset") == (cause == "reset"):
                level.wiped(each)
    return whole.stages


def _exceptions(design: Design) -> Iterator[str]:
    has_key = Op.DECAP in design.programs
    if design.jobs("rejection"):
        yield "excepted: a seed whose draws for y and x run out"
    if has_key:
        yield "excepted: an honest ciphertext with more than δ errors"
    if has_key and design.params.revision == ROUND_4:
        yield "excepted: a loaded secret key whose public key has padding bits set"


def proofs_for(choice: CoreChoice) -> Iterator[Proof]:
    design, name = _design(choice), choice.params.name
    axioms = [KAHN, *(axiom for unit in unit_contracts(design) for axiom in unit.axioms)]
    yield Proof(
        name=f"kem/{name}",
        claim=(
            "After any commands and under any stalls, each command gives the bytes and the status "
            "of `mc_hw.spec`, takes only the `random` words that it needs, and ends if the ports "
            "keep moving"
        ),
        config=choice.options,
        method=Direct(partial(_check_kem, choice)),
        assumptions=(
            *_exceptions(design),
            *["a word on `random` stays until it is taken"] * bool(design.jobs("random")),
            *(f"axiom: {axiom}" for axiom in dict.fromkeys(axioms)),
        ),
        mutants=tuple(_mutants(choice, design)),
    )
    has_key = Op.DECAP in design.programs
    causes = {
        "reset": ("power-up, or one cycle of reset in any state", RESET_MUTANTS),
        "zeroize": ("ZEROIZE" + " or a choice of level" * bool(choice.levels), ZEROIZE_MUTANTS),
    }
    for cause, (words, mutants) in causes.items():
        yield Proof(
            name=f"wipe/{cause}/{name}",
            kind="wipe",
            claim=f"After {words}, every register has one fixed value and every memory is zero",
            config=choice.options,
            method=Direct(partial(_check_wipe, choice, cause)),
            assumptions=("the shell is at rest when it takes a command, as `kem/SET` shows",)
            * (cause == "zeroize"),
            mutants=tuple(m for m in mutants if has_key or "key_loaded" not in m.old),
        )
