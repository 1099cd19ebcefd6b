"""Why the sponge that does whole rounds in a cycle keeps its contract."""

from dataclasses import dataclass

from mc_hw.gates.keccak import sponge
from mc_hw.mutants import Mutant

from ...logic.word import Number, Word, choose, select
from ..contract import Patience
from ..monitor import Monitor, Scope
from .shapes import Skid, counter
from .sponge_reference import LANES, ROUNDS, Reference


@dataclass(frozen=True)
class _Text:
    """The message at a point on its way to the block: ``size`` bytes, with the tracked ``byte``.

    Of its words, ``moved`` have passed that point.
    """

    size: Word
    byte: Word
    moved: Word


class Wide:
    mutants: tuple[Mutant, ...] = (
        # Shows only if a frame fills its last word, and the byte after it is held up.
        Mutant(sponge.AppendByte._build, "with m.If(advance):", "with m.If(advance | spilling):"),
        # Shows only if the output is slower than the permutation.
        Mutant(sponge.Sponge._squeeze, "(keccak.finishing | fresh) & sending", "0"),
        Mutant(sponge.Sponge._build, "keccak.clear.eq(~busy)", "keccak.clear.eq(0)"),
    )

    def __init__(self, p: Monitor, hw: Scope, reference: Reference, rounds_per_cycle: int) -> None:
        self._p, self._hw, self._ref, self._unroll = p, hw, reference, rounds_per_cycle
        self._keccak = hw / "keccak"
        self._adds = self._keccak["i.ready"]

    def prove(self) -> Patience:
        p, hw, ref = self._p, self._hw, self._ref
        p.invariant(hw.listening == ref.i.has_job, hw.active == hw.busy & ref.closed)
        p.invariant(ref.is_complete, ~ref.permuting, ~self._adds, when=~hw.busy)
        p.invariant(hw.rate == 1 << (ref.rate - 1)[:5], ref.jobs.is_listed(ref.job), when=hw.busy)
        text = self._entry()
        text = self._append(hw / "domain", text, ref.job["domain"], ref.job["has_domain"])
        text = self._append(hw / "padding", text, ref.function.suffix, p.word(1))
        filled = self._block(text)
        self._permutation()
        self._output(self._squeezing())
        return Patience(5, ref.rank(filled, choose(ref.permuting, (ROUNDS - ref.round)[:5], 0)))

    def _count(self, name: str, stage: Scope) -> Word:
        """The words that have left a stage for this job."""
        moved = self._p.ghost(name, len(self._ref.absorbed.bits))
        moved.set(moved + 1, stage["o.valid"] & stage["o.ready"])
        moved.set(0, self._ref.jobs.moves)
        return moved

    def _ends_by(self, text: _Text, words: Word) -> Word:
        return ~self._ref.i.has_job & (8 * words >= text.size)

    def _is_word(self, text: _Text, number: Word, payload: Word, *, zero_beyond: bool) -> Word:
        ref = self._ref
        word, last = ref.i.split(payload), self._ends_by(text, number + 1)
        keep = choose(last & (text.size[:3] != 0), (1 << text.size[:3]) - 1, 0xFF)
        matters = (number == ref.tracked_word) & (zero_beyond | word["keep"].pick(ref.tracked_byte))
        is_right = ~matters | (ref.byte_of(word["data"]) == text.byte)
        return (word["last"] == last) & (word["keep"] == keep) & is_right

    def _entry(self) -> _Text:
        p, ref, stage = self._p, self._ref, self._hw / "entry"
        text, buffer = (
            _Text(ref.size, ref.frame_byte, self._count("entered", stage)),
            Skid(p, stage),
        )
        p.invariant(text.moved + buffer.count == (ref.size + 7) // 8, when=~ref.closed)
        p.invariant(buffer.count == 0, when=ref.closed)
        buffer.each(
            lambda ahead, word: self._is_word(text, text.moved + ahead, word, zero_beyond=False)
        )
        return text

    def _append(self, stage: Scope, before: _Text, byte: Word, enabled: Word) -> _Text:
        """An ``AppendByte``."""
        p, ref, valid = self._p, self._ref, stage["o.valid"]
        place = 8 * ref.tracked_word | ref.tracked_byte
        appended = choose(enabled & (place == before.size), byte, 0)
        tracked = choose(place < before.size, before.byte, appended)
        text = _Text(before.size + enabled, tracked, self._count("appended", stage))
        spills = self._ends_by(before, before.moved) & enabled & (before.size[:3] == 0)
        p.invariant(
            stage.enable == enabled,
            stage.byte == byte,
            text.moved + valid + stage.spilling == before.moved + spills,
            when=~ref.closed,
        )
        p.invariant(spills, valid, when=stage.spilling)
        p.invariant(~valid, when=ref.closed)
        is_right = self._is_word(text, text.moved, stage["o.payload"], zero_beyond=True)
        p.invariant(is_right, when=valid)
        return text

    def _block(self, text: _Text) -> Word:
        """Returns how many words it has."""
        p, hw, ref = self._p, self._hw, self._ref
        filled = p.ghost("filled", LANES.bit_length())
        filled.set(filled + 1, hw["padding.o.valid"] & ~hw.full)
        filled.set(0, self._adds)
        p.invariant(
            text.moved == ref.absorbed + filled,
            hw.final == self._ends_by(text, text.moved),
            hw.full == hw.final | (filled == ref.rate),
            hw.full | ~self._adds,
            filled <= ref.rate,
            when=~ref.closed,
        )
        p.invariant(filled == 0, ~hw.full, ~hw.final, when=ref.closed)
        p.invariant(hw.cursor == choose(hw.full, 0, 1 << filled))
        p.invariant(ref.size == 0, ~ref.closed, when=hw.idle & hw.busy)

        lanes = [hw[f"block{n}"] for n in range(ref.widest)]
        byte, is_filled = ref.byte_of(select(ref.tracked_lane, lanes)), ref.tracked_lane < filled
        p.invariant(byte == text.byte, when=is_filled & ref.block_is_tracked)
        p.invariant(byte == 0, when=~is_filled)
        ref.add(self._keccak["i.payload"].pieces(64), when=self._adds)
        return filled

    def _permutation(self) -> None:
        p, hw, ref, keccak = self._p, self._hw, self._ref, self._keccak
        step, running = counter(p, keccak, "step", ROUNDS // self._unroll), keccak.running
        p.invariant(
            running == ref.permuting,
            step * self._unroll == ref.round,
            running | (step == 0),
            keccak.enable == running + self._adds,
        )
        clearing = keccak["clear#1"]
        p.invariant(clearing == hw.idle, ~clearing | ~running)
        constants = [keccak[f"constant{n}"] for n in range(self._unroll)]
        p.invariant(*(each == ref.constant(n) for n, each in enumerate(constants)), when=running)
        lanes = [keccak[f"lane{n}"] for n in range(LANES)]
        for lane, ghost in zip(lanes, ref.state, strict=True):
            p.invariant(choose(clearing, 0, lane) == ghost, when=hw.busy)
        ref.permute(lanes, constants, when=running)

    def _squeezing(self) -> Number:
        """Returns how many of this job's words have gone to the output register."""
        p, hw, ref = self._p, self._hw, self._ref
        sending, copying, fresh, index = hw.sending, hw.copying, hw.fresh, hw.index
        sent, running = ref.job["words"] - hw.remaining, ref.permuting
        p.invariant(hw.remaining != 0, sent >= 0, when=hw.busy)
        p.invariant(~sending, ~copying, ~fresh, when=~hw.active)
        p.invariant(sent == 0, when=hw.busy & ~hw.active)

        in_copy = choose(sending, ref.rate - index, 0)
        more_wanted = hw.remaining > in_copy
        p.invariant(
            running + fresh + copying == more_wanted,
            self._adds == copying & (hw.remaining > ref.rate),
            ref.squeezed + choose(more_wanted, 0, ref.rate) == sent + in_copy,
            when=hw.active,
        )
        p.invariant(index < ref.rate, index <= sent, ~copying, when=sending)
        is_copied, lane = ref.output_among(sent - index)
        word = select(lane, (hw[f"copy{n}"] for n in range(ref.widest)))
        p.invariant(ref.byte_of(word) == ref.output_byte, when=sending & is_copied)
        return sent

    def _output(self, sent: Number) -> None:
        """The final word of a job may still wait there during the next."""
        p, busy, ref, o = self._p, self._hw.busy, self._ref, self._ref.o
        is_old = o.valid & o.final
        p.invariant(ref.jobs.lead(o) == busy + is_old)
        p.invariant(sent == choose(is_old, 0, o.word + o.valid), when=busy)
