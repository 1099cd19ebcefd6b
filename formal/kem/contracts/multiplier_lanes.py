"""The way of one bit of a dense vector through the multiplier, from its slot to a lane's output."""

from mc_hw.gates.hqc.lane import RingLayout

from ...logic.word import Number, Word, choose, every, join, select
from ..contract import Watches
from ..design import WORD_BITS
from ..monitor import Monitor, Scope
from .multiplier_passes import ADDED, READ, Passes
from .multiplier_term import Term
from .shapes import counter, delay_line, stored


class Route:
    """Where the bit of ``term`` is in each cycle. All places are functions of its constants.

    A lane reads the vector twice over, from the word of bit ``offset`` on. The bit is number
    ``unwrapped`` of the two copies, and ``source`` of the vector.
    """

    def __init__(self, p: Monitor, hw: Scope, ports: Watches, passes: Passes, term: Term) -> None:
        self._p, self._hw, self._ports, self._passes, self._term = p, hw, ports, passes, term
        self._ring = ring = RingLayout(term.n, WORD_BITS)
        self._offset = (ring.length - 1 - term.position)[:]
        self._start, lead = divmod(self._offset, WORD_BITS)
        self._lag = lead ^ WORD_BITS - 1
        self._unwrapped = (term.place + ring.length - term.position)[:]
        self._wraps = term.place >= term.position
        self._source = choose(self._wraps, term.place - term.position, self._unwrapped)[:]
        self._live = term.index < term.weight
        self._matters = self._live & term.provided & term.in_ring

    def follow(self) -> list[Word]:
        """States the invariants. Returns the lanes' words that are being added, by index."""
        lanes = range(self._passes.lanes)
        self._dense()
        self._sparse()
        for lane in lanes:
            self._job(lane)
            self._settings(lane)
            self._reads(lane)
            self._shifts(lane)
        return [self._output(lane) for lane in reversed(lanes)]

    def _ours(self, behind: int) -> Word:
        return self._passes.stages[behind].tracked & self._term.chosen

    def _holds(self, lane: int, behind: int) -> Word:
        """That ``behind`` cycles ago the lane was reading for the term. Lane 0 is the last."""
        stage = self._passes.stages[behind]
        is_lane = self._term.index - stage.first == self._passes.lanes - 1 - lane
        return self._ours(behind) & stage.reading & is_lane

    def _lies(self, lane: int, behind: int, row: Word, bit: Word, *, when: Number = 1) -> None:
        """The invariant that ``bit`` is the term's, ``behind`` cycles after the read of ``row``."""
        due = self._matters & (self._passes.stages[behind].row == row) & when
        self._p.invariant(bit == self._term.expected, when=due & self._holds(lane, behind))

    def _dense(self) -> None:
        """Each lane's copy has the bit. So has a register, if it lies in the final word."""
        p, hw, term, ring = self._p, self._hw, self._term, self._ring
        operands, slot = hw / "operands", term.dense.number
        p.invariant(counter(p, hw, "dense_word", ring.words) == self._ports["dense"].word)
        word, bit = divmod(self._source, WORD_BITS)
        address = word[: ring.address_bits] | slot << ring.address_bits
        given = term.in_ring & term.dense.has(word)
        for lane in range(self._passes.lanes):
            p.invariant(stored(operands, address, lane).pick(bit) == term.bit, when=given)
        in_use = hw.busy & (self._passes.slots["dense"] == slot)
        p.invariant(operands.address >> ring.address_bits != slot, when=in_use & operands.enable)

        tails = [hw[name] for each in range(1 << len(slot.bits)) if (name := f"tail{each}") in hw]
        in_tail = given & (word == ring.words - 1)
        p.invariant(select(slot, tails).pick(bit) == term.bit, when=in_tail & (slot < len(tails)))
        p.invariant(hw.tail == select(slot, tails), when=in_use & hw.reading)

    def _sparse(self) -> None:
        """The position is stored as its offset, and fetched in two steps."""
        p, hw, term, passes = self._p, self._hw, self._term, self._passes
        offsets, slot, index_bits = hw / "offsets", term.sparse.number, len(hw["index"].bits)
        p.invariant(hw["index"] == self._ports["sparse"].word)
        address = term.index[:index_bits] | slot << index_bits
        given = self._live & term.sparse.has(term.index) & term.has_position
        p.invariant(stored(offsets, address) == self._offset, when=given)
        in_use = hw.busy & (passes.slots["sparse"] == slot)
        p.invariant(offsets.address >> index_bits != slot, when=in_use & offsets.enable)
        for behind, offset in enumerate([offsets["reads.0.data"], hw.offset], 1):
            carries, index = passes.being_fetched(behind)
            is_term = self._ours(0) & carries & (index == term.index)
            p.invariant(offset == self._offset, when=is_term & self._matters)

    def _job(self, lane: int) -> None:
        ring, job = self._ring, self._hw[f"job{lane}"]
        filled, index = self._passes.shifted_in(lane)
        is_term = self._ours(0) & filled & (index == self._term.index)
        wrapped, address = self._walked(0)
        settings = self._lag | address << ring.shift_bits
        *_, is_wrapped, live = job
        self._p.invariant(live == self._live, when=is_term)
        self._p.invariant(
            (job[: ring.shift_bits + ring.address_bits] == settings) & (is_wrapped == wrapped),
            when=is_term & self._matters,
        )

    def _walked(self, row: Number) -> tuple[Word, Word]:
        """Whether the lane has wrapped at ``row``, and its address. It skips the final word."""
        word, seam = self._start + row, self._ring.words - 1
        return word >= seam, choose(word >= seam, word - seam, word)[: self._ring.address_bits]

    def _settings(self, lane: int) -> None:
        """Each stage of the shifter gets its part of the lag in step with the data."""
        p, hw, stages = self._p, self._hw / f"lane{lane}", self._ring.stages
        for behind, live in [(0, hw.live), *delay_line(hw, "counts", len(stages))]:
            p.invariant(live == self._live, when=self._holds(lane, behind))
        p.invariant(hw.lag == self._lag, when=self._holds(lane, 0) & self._matters)
        for stage, (low, high) in enumerate(stages):
            lag = self._lag[low:high]
            code = lag if high == low + 1 else join([lag[1], lag[0] ^ lag[1]])
            for behind, choice in delay_line(hw, f"choice{stage}", stage + 1):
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
        p.invariant(hw.behind == behind, when=self._holds(lane, READ) & self._matters)

        word, bit = divmod(self._source, WORD_BITS)
        row = word + choose(self._wraps, ring.words - 1, 0) - self._start
        self._lies(lane, READ, row, hw.word.pick(bit), when=self._wraps | (word < ring.words - 1))
        word, bit = divmod(self._unwrapped, WORD_BITS)
        carried = (word >= ring.words - 1) & (bit < ring.tail)
        self._lies(lane, READ, word - self._start, hw.carry.pick(bit), when=carried)

    def _before(self, lag_bits: int) -> tuple[Word, Word]:
        """The row and the bit, once the low ``lag_bits`` bits of the lag have delayed it."""
        to_come = self._lag >> lag_bits << lag_bits
        return divmod((self._term.place + WORD_BITS - to_come)[:], WORD_BITS)

    def _shifts(self, lane: int) -> None:
        """A stage moves the bit up, or keeps it in ``history`` for the next word."""
        hw = self._hw / f"lane{lane}"
        for stage, (low, high) in enumerate(self._ring.stages):
            behind, history = READ + 1 + stage, hw[f"history{stage}"]
            row, bit = self._before(low)
            kept = bit - (WORD_BITS - len(history.bits))
            self._lies(lane, behind, row, history.pick(kept), when=kept >= 0)
            row, bit = self._before(high)
            self._lies(lane, behind, row, hw[f"stage{stage}"].pick(bit))

    def _output(self, lane: int) -> Word:
        p, words = self._p, self._hw[f"lane{lane}.o"]
        row, bit = self._before(self._ring.shift_bits)
        self._lies(lane, ADDED, row, p.past(words).pick(bit))
        for behind, word in enumerate([words, p.past(words)], ADDED - 1):
            p.invariant(word == 0, when=self._holds(lane, behind) & ~self._live)
        return p.past(words)
