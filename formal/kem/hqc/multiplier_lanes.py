"""The way of one bit of a dense vector through the multiplier, from its slot to a lane's output."""

from mc_hw.gates.hqc.bit_delay import BitDelay
from mc_hw.gates.hqc.lane import RingLayout

from ...logic.word import Number, Word, choose, every, select
from ..contract import Watches
from ..contracts.shapes import counter, delay_line, stored
from ..monitor import Monitor, Scope
from .design import WORD_BITS, HQCDesign
from .multiplier_passes import ADDED, READ, ROTATED, Passes
from .multiplier_route import Route
from .multiplier_term import Term, lengths_of


class RingRoute(Route):
    """A lane reads the vector twice over, from the word of bit ``offset`` on.

    The bit is number ``term.unwrapped`` of the two copies.
    """

    def __init__(
        self, p: Monitor, hw: Scope, ports: Watches, passes: Passes, term: Term, design: HQCDesign
    ) -> None:
        super().__init__(p, hw, ports, passes, term)
        self._ring = RingLayout(term.n, WORD_BITS)
        self._built = built = RingLayout(lengths_of(design), WORD_BITS)
        self._tail_gap = built.tail - self._ring.tail
        self._offset = (term.n - 1 - term.position)[:]
        self._start, lead = divmod(self._offset, WORD_BITS)
        self._lag, self._place = lead ^ WORD_BITS - 1, term.place

        # The stages in the order in which they delay the bit: number, and cycles since the read.
        self._order = [(number, READ + number) for number in range(len(built.stages))]
        if built.has_levels:
            self._order = [*self._order[1:], (0, ROTATED)]

    def follow(self) -> list[Word]:
        """States the invariants. Returns the lanes' words that are being added, by index."""
        lanes = range(self._passes.lanes)
        self._dense()
        self._sparse(self._offset)
        for behind, offset in enumerate([self._hw["offsets.reads.0.data"], self._hw.offset], 1):
            is_term = self._ours(0) & self._is_fetched(behind)
            self._p.invariant(offset == self._offset, when=is_term & self._matters)
        for lane in lanes:
            self._job(lane)
            self._settings(lane)
            self._reads(lane)
            self._shifts(lane)
        return [self._output(lane) for lane in reversed(lanes)]

    def _dense(self) -> None:
        """Each lane's copy has the bit. So has a register, if it lies in the final word."""
        p, hw, term, ring = self._p, self._hw, self._term, self._ring
        operands, slot, address_bits = hw / "operands", term.dense.number, self._built.address_bits
        p.invariant(counter(p, hw, "dense_word", ring.words) == self._ports["dense"].word)
        word, bit = divmod(term.source, WORD_BITS)
        address = word[:address_bits] | slot << address_bits
        given = term.in_ring & term.dense.has(word)
        for lane in range(self._passes.lanes):
            p.invariant(stored(operands, address, lane).pick(bit) == term.bit, when=given)
        self._is_not_written(operands, "dense", slot, address_bits)

        tails = [hw[name] for each in range(1 << len(slot.bits)) if (name := f"tail{each}") in hw]
        tail, in_tail = select(slot, tails), given & (word == ring.words - 1)
        p.invariant(
            tail[self._tail_gap :].pick(bit) == term.bit, when=in_tail & (slot < len(tails))
        )
        in_use = hw.busy & (self._passes.slots["dense"] == slot)
        p.invariant(hw.tail == tail, when=in_use & hw.reading)

    def _job(self, lane: int) -> None:
        built, job = self._built, self._hw[f"job{lane}"]
        is_term = self._ours(0) & self._is_shifted_in(lane)
        wrapped, address = self._walked(0)
        settings = self._lag | address << built.shift_bits
        *_, is_wrapped, live = job
        self._p.invariant(live == self._live, when=is_term)
        self._p.invariant(
            (job[: built.shift_bits + built.address_bits] == settings) & (is_wrapped == wrapped),
            when=is_term & self._matters,
        )

    def _walked(self, row: Number) -> tuple[Word, Word]:
        """Whether the lane has wrapped at ``row``, and its address. It skips the final word."""
        word, seam = self._start + row, self._ring.words - 1
        return word >= seam, choose(word >= seam, word - seam, word)[: self._built.address_bits]

    def _settings(self, lane: int) -> None:
        """Each stage of the shifter gets its part of the lag in step with the data."""
        p, hw, stages = self._p, self._hw / f"lane{lane}", self._built.stages
        for behind, live in [(0, hw.live), *delay_line(hw, "counts", len(stages))]:
            p.invariant(live == self._live, when=self._holds(lane, behind))
        p.invariant(hw.lag == self._lag, when=self._holds(lane, 0) & self._matters)
        for number, cycles in self._order:
            code = self._choice(stages[number])
            for behind, choice in delay_line(hw, f"choice{number}", cycles):
                p.invariant(choice == code, when=self._holds(lane, behind) & self._matters)

    def _reads(self, lane: int) -> None:
        """The bit comes from the memory or the tail. After the wrap it may wait in ``carry``."""
        p, hw, ring, stages = self._p, self._hw / f"lane{lane}", self._ring, self._passes.stages
        wrapped, address = self._walked(stages[0].row)
        at_seam = self._start + stages[0].row == ring.words - 1
        p.invariant(
            every([hw.address == address, hw.wrapped == wrapped, hw.at_seam == at_seam]),
            when=self._holds(lane, 0) & self._matters,
        )
        behind, _ = self._walked(stages[READ].row)
        tap = 1 + [level.tail for level in self._built.levels].index(ring.tail)
        p.invariant(hw.behind == behind * tap, when=self._holds(lane, READ) & self._matters)

        wraps, (word, bit) = self._term.wraps, divmod(self._term.source, WORD_BITS)
        row = word + choose(wraps, ring.words - 1, 0) - self._start
        self._lies(lane, READ, row, hw.word.pick(bit), when=wraps | (word < ring.words - 1))
        word, bit = divmod(self._term.unwrapped, WORD_BITS)
        carried = (word >= ring.words - 1) & (bit < ring.tail)
        carry = hw.carry[self._tail_gap :]
        self._lies(lane, READ, word - self._start, carry.pick(bit), when=carried)

    def _shifts(self, lane: int) -> None:
        """A stage moves the bit up, or keeps it in ``history`` for the next word."""
        hw, stages = self._hw / f"lane{lane}", self._built.stages

        def to_come(behind: int) -> list[BitDelay]:
            return [stages[number] for number, cycles in self._order if cycles >= behind]

        for number, cycles in sorted(self._order):
            self._in_history(lane, cycles + 1, hw[f"history{number}"], to_come(cycles))
            behind = READ + 1 + number
            self._in_word(lane, behind, hw[f"stage{number}"], to_come(behind))

    def _output(self, lane: int) -> Word:
        p, hw, idle = self._p, self._hw / f"lane{lane}", ~self._live
        words = p.past(hw.o)
        self._in_word(lane, ADDED, words, [])
        final_stage = hw[f"stage{len(self._built.stages) - 1}"]
        p.invariant(final_stage == 0, when=self._holds(lane, ROTATED) & idle)
        if self._built.has_levels:
            p.invariant(hw.history0 == 0, when=self._holds(lane, ADDED) & idle)
        counts = self._passes.stages[ADDED].makes_word
        p.invariant(words == 0, when=self._holds(lane, ADDED) & idle & counts)
        return words
