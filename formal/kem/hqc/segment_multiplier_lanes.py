"""The way of one bit through the segment multiplier, from its byte to a lane's output."""

from mc_hw.gates.hqc.segment_lane import COARSE, FINE, FINEST, LAG_BITS, MIDDLE

from ...logic.word import Word, choose
from ..contract import Watches
from ..contracts.shapes import stored
from ..monitor import Monitor, Scope
from .design import WORD_BITS
from .multiplier_route import Route
from .multiplier_term import Term
from .segment_multiplier_passes import ROTATED, SegmentPasses

_STAGES = {"coarse": COARSE, "fine": FINE, "middle": MIDDLE, "finest": FINEST}
_CYCLES = {"coarse": 1, "fine": 2, "middle": 2, "finest": ROTATED}
"""From a lane's address to each stage."""


class SegmentRoute(Route):
    """The lane finds the bit at ``location`` in its slot: in the vector, or in its echo."""

    _passes: SegmentPasses

    def __init__(
        self, p: Monitor, hw: Scope, ports: Watches, passes: SegmentPasses, term: Term
    ) -> None:
        super().__init__(p, hw, ports, passes, term)
        self._address_bits = passes.segments.layout.address_bits
        bits, size = LAG_BITS + self._address_bits, 8 * passes.segments.size
        self._turns = term.position // size > passes.tracked_segment
        self._distance = (term.position - passes.tracked_segment * size)[:bits]
        self._rotation = (self._distance - choose(self._turns, term.n, 0))[:bits]
        self._start = (-1 - self._rotation // WORD_BITS)[: self._address_bits]
        self._lag, self._place = self._rotation % WORD_BITS, term.place % size
        self._is_echo = ~term.wraps & ~self._turns
        self._location = (term.source - choose(self._is_echo, term.n, 0))[:bits]

    def follow(self) -> list[Word]:
        """States the invariants. Returns the lanes' words that are being added, by index."""
        lanes = range(self._passes.lanes)
        row, bit = self._before(list(_STAGES.values()))
        read = (self._start + row)[: self._address_bits] * WORD_BITS | bit
        self._p.invariant(read == self._location)
        self._count_bytes()
        self._dense()
        self._sparse(self._term.position)
        self._fetch()
        for lane in lanes:
            self._settings(lane)
            self._shifts(lane)
        return [self._output(lane) for lane in reversed(lanes)]

    def _count_bytes(self) -> None:
        p, hw, port, size = self._p, self._hw, self._ports["dense"], self._passes.segments.size
        echoes = port.word - (port.port.length({}) - size)
        p.invariant(
            hw.place == port.word,
            hw.echoed == port.waited,
            hw.echo_due + hw.echoed == (echoes >= 0),
            hw.echoes == choose(echoes >= 0, (echoes + hw.echoed) % size, 0),
        )

    def _dense(self) -> None:
        """An echo is written just before its own byte is taken, or just before the next is."""
        p, hw, term, port = self._p, self._hw, self._term, self._ports["dense"]
        operands, slot = hw / "operands", term.dense.number
        byte, bit = divmod(term.source, 8)
        with_next = bit > (term.n - 1) % 8
        is_ours = term.in_ring & self._is_echo & (port.frame_settings["slot"] == slot)
        early = is_ours & ~with_next & (port.word == byte) & hw.echoed
        late = is_ours & with_next & (port.word == byte + 1) & ~hw.echoed
        if term.n % 8:
            p.invariant(hw.previous.pick(bit) == term.bit, when=late)

        word, place = divmod(self._location, WORD_BITS)
        value = choose(early, p.past(port.payload)[:8].pick(bit), term.bit)
        is_there = early | term.in_ring & term.dense.has(byte) & ~late
        for lane in range(self._passes.lanes):
            content = stored(operands, word | slot << self._address_bits, lane)
            p.invariant(content.pick(place) == value, when=is_there)
        self._is_not_written(operands, "dense", slot, self._address_bits)

    def _fetch(self) -> None:
        """The position becomes a rotation in two steps, and waits until its lane has all of it."""
        p, hw, passes = self._p, self._hw, self._passes
        is_next = self._term.chosen & passes.is_tracked(passes.stages[0].turn, passes.next_segment)
        matters = is_next & self._matters
        position = hw["offsets.reads.0.data"]
        p.invariant(position == self._term.position, when=matters & self._is_fetched(1))
        p.invariant(
            hw.distance == self._distance,
            hw.wraps == self._turns,
            when=matters & self._is_fetched(2),
        )
        for lane in range(passes.lanes):
            job = hw[f"job{lane}"]
            begun = (self._holds(lane, d) & ~passes.stages[d].makes_word for d in range(ROTATED))
            for is_term in (is_next & self._is_shifted_in(lane), *begun):
                self._p.invariant(job[-1:] == self._live, when=is_term)
                self._p.invariant(job[:-1] == self._rotation, when=is_term & self._matters)

    def _settings(self, lane: int) -> None:
        p, hw = self._p, self._hw / f"lane{lane}"
        address = (self._start + self._passes.stages[0].row)[: self._address_bits]
        p.invariant(hw.address == address, when=self._holds(lane, 0) & self._matters)
        p.invariant(hw.idle != self._live, when=self._holds(lane, _CYCLES["middle"]))
        for name, stage in _STAGES.items():
            is_term = self._holds(lane, _CYCLES[name]) & self._matters
            p.invariant(hw[f"{name}_choice"] == self._choice(stage), when=is_term)

    def _shifts(self, lane: int) -> None:
        hw, stages = self._hw / f"lane{lane}", list(_STAGES.values())
        for number, (name, cycles) in enumerate(_CYCLES.items()):
            self._in_history(lane, cycles + 1, hw[f"{name}_history"], stages[number:])
        self._in_word(lane, 1, hw.word, stages)
        self._in_word(lane, 2, hw.coarse, [FINE, MIDDLE, FINEST])
        self._in_word(lane, ROTATED, hw.middle, [FINEST])

    def _output(self, lane: int) -> Word:
        p, hw, added, idle = self._p, self._hw / f"lane{lane}", self._passes.added, ~self._live
        p.invariant(hw.middle == 0, when=self._holds(lane, ROTATED) & idle)
        p.invariant(hw.finest_history == 0, when=self._holds(lane, ROTATED + 1) & idle)
        words, counts = p.past(hw.o, added - ROTATED), self._passes.stages[added].makes_word
        self._in_word(lane, added, words, [])
        p.invariant(words == 0, when=self._holds(lane, added) & idle & counts)
        return words
