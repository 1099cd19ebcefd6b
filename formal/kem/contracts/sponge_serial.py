"""Why the sponge that works on a byte of each lane at a time keeps its contract."""

from mc_hw.gates.keccak.serial_permutation import InPlaceKeccak, SerialKeccak
from mc_hw.gates.keccak.serial_sponge import SerialSponge
from mc_hw.mutants import Mutant

from ...logic.word import Number, Word, choose, every, join, least, select
from ..contract import Patience
from ..monitor import Monitor, Scope
from .shapes import counter
from .sponge_passes import CYCLES, STEPS, Passes, PassesInPlace
from .sponge_reference import Reference


class Serial:
    _kind_of_passes = Passes
    mutants: tuple[Mutant, ...] = (
        # Shows only if the domain byte is the last of a block.
        Mutant(SerialSponge._pad, "~listening & (suffix[8:] == 0)", "~listening"),
        # Shows only in a second hash.
        Mutant(SerialKeccak._build, ".eq(0), blank.eq(1)]", ".eq(0)]"),
        Mutant(SerialKeccak._build, "steps[ROTATIONS[index] // 8]", "steps[0]"),
    )

    def __init__(self, p: Monitor, hw: Scope, reference: Reference) -> None:
        self._p, self._hw, self._ref = p, hw, reference
        self._lanes = [hw[f"block{n}"] for n in range(reference.widest)]
        self._bytes = 8 * reference.widest
        self._passes = passes = self._kind_of_passes(p, hw / "keccak", reference, hw.busy)
        # How many bytes have been shifted in since the last exchange, and how many of the rate.
        self._is_whole = hw.waiting | passes.begins
        self._place: Word = choose(self._is_whole, self._bytes, hw.position)
        self._used: Word = least(self._place, reference.function.rate)
        self._taken = 8 * reference.absorbed + self._used
        self._has_result = reference.squeezed != 0

    def prove(self) -> Patience:
        ref, passes = self._ref, self._passes
        self._control()
        self._padding()
        self._giving()
        self._ports()
        self._entering_byte()
        passes.prove(self._lanes)
        self._leaving_byte()
        cycles_left = choose(passes.count != 0, (CYCLES - passes.count)[:8], 0)
        return Patience(3, ref.rank(self._place, cycles_left))

    def _control(self) -> None:
        p, hw, ref, count = self._p, self._hw, self._ref, self._passes.count
        rate, position = ref.function.rate, counter(p, hw, "position", self._bytes)
        trading = self._passes.running & (count <= STEPS + 1)
        p.invariant(
            hw.listening == ref.i.has_job,
            hw.busy == ref.jobs.lead(ref.o),
            hw.exchanged == (count > 1) & trading,
        )
        p.invariant(ref.is_complete, ~trading, when=~hw.busy)
        p.invariant(
            hw.shifting + hw.waiting + trading == 1,
            hw.shifting | (position == 0),
            hw.rate + 2 == rate,
            hw.rate_ends == (position + 1 == rate),
            hw.in_rate == (position < rate),
            when=hw.busy,
        )

    def _padding(self) -> None:
        p, hw, ref, i = self._p, self._hw, self._ref, self._ref.i
        job, suffix = ref.job, ref.function.suffix
        taken, is_full = self._taken, self._used == ref.function.rate
        both = choose(job["has_domain"], suffix << 8 | job["domain"], suffix)
        rest = choose(taken == ref.size, both, choose(taken == ref.length, suffix, 0))
        p.invariant(hw.suffix == choose(i.has_job, both, choose(ref.closed, 0, rest)), when=hw.busy)
        p.invariant(taken >= ref.size, when=~i.has_job & ~ref.closed)
        p.invariant(hw.closed == ref.closed | is_full & ref.is_final, when=hw.busy)

    def _giving(self) -> None:
        """A result leaves during the next permutation, so its lanes end at ``squeezed``."""
        hw, ref = self._hw, self._ref
        is_next = ref.closed & (self._used == ref.function.rate)
        self._p.invariant(hw.giving == self._has_result | is_next, when=hw.busy)

    def _ports(self) -> None:
        p, hw, ref, i, o = self._p, self._hw, self._ref, self._ref.i, self._ref.o
        p.invariant(self._taken // 8 == i.word, when=i.has_job)
        # A word is read byte by byte while it waits.
        partly_read, keep = self._used[:3], i.split(p.past(i.payload))["keep"]
        is_kept = keep.pick((partly_read - 1)[:3])
        p.invariant(i.waited, is_kept, when=i.has_job & (partly_read != 0))

        offering = hw.shifting & hw.in_rate & self._has_result
        given = ref.squeezed - ref.rate + self._used // 8 + hw.sent
        p.invariant(
            hw.remaining + o.word == ref.job["words"],
            o.word == choose(self._has_result, given, 0),
            choose(offering, hw.sent | (hw.position[:3] == 0), ~hw.sent),
            when=hw.busy,
        )
        p.invariant(hw.busy, offering, ~hw.sent, when=o.valid)
        p.invariant(~hw.waiting, when=~hw.busy)

    def _byte_at(self, index: Number) -> Word:
        return select(self._p.word(index)[:8], join(self._lanes, 64).pieces(8))

    def _tracked_entry(self) -> Word:
        """The tracked byte of the next block. Its word may still be on the port."""
        ref, i = self._ref, self._ref.i
        waiting_word = i.split(self._p.past(i.payload))["data"]
        is_waiting = i.has_job & (ref.tracked_word == i.word) & (ref.tracked_lane < ref.rate)
        return self._p.word(choose(is_waiting, ref.byte_of(waiting_word), ref.block_byte))

    def _entering_byte(self) -> None:
        p, ref = self._p, self._ref
        place, byte = ref.tracked_place, self._tracked_entry()
        has_entered = self._hw.busy & ref.block_is_tracked & (place < self._place)
        p.invariant(self._byte_at(self._bytes - self._place + place) == byte, when=has_entered)

    def _leaving_byte(self) -> None:
        p, ref, passes = self._p, self._ref, self._passes
        in_result, lane = ref.output_among(ref.squeezed - ref.rate)
        is_due, place = self._hw.busy & in_result & self._has_result, 8 * lane | ref.tracked_byte
        # What leaves has had the next block added, so all of that has to be zero.
        from_top = enumerate(reversed(join(self._lanes, 64).pieces(8)))
        is_zero = every((self._place <= depth) | (byte == 0) for depth, byte in from_top)
        p.invariant(is_zero, when=self._hw.busy & ref.closed)
        exchanged = ref.byte_of(select(lane, ref.state))
        p.invariant(exchanged == ref.output_byte, when=is_due & passes.exchanging)
        is_inside = is_due & ~passes.exchanging & (place >= self._place)
        p.invariant(self._byte_at(place - self._place) == ref.output_byte, when=is_inside)


class Bytes(Serial):
    """With ports of one byte, each of which moves as the block shifts."""

    _kind_of_passes = PassesInPlace
    mutants = (
        Serial.mutants[0],
        Mutant(SerialSponge._give_bytes, "return self.o.ready,", "return Const(1),"),
        Mutant(InPlaceKeccak._addresses, "for jump in (0, lag)", "for jump in (0, lag % 7)"),
    )

    def _ports(self) -> None:
        p, hw, ref, o = self._p, self._hw, self._ref, self._ref.o
        p.invariant(self._taken == ref.i.word, when=ref.i.has_job)
        given = 8 * (ref.squeezed - ref.rate) + self._used
        p.invariant(
            hw.words == ref.job["words"],
            hw.number == o.word + 1,
            o.word == choose(self._has_result, given, 0),
            when=hw.busy,
        )

    def _tracked_entry(self) -> Word:
        return self._ref.block_byte
