"""When the serial Reed-Solomon decoder does what."""

from collections.abc import Callable
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value

from ...spec.hqc import ReedSolomonCode
from ..prim.levels import PerLevel
from ..prim.logic import delay, gate, named
from ..prim.streams import transfer
from ..prim.wipe import address_bits
from .rs_shared import Sweep


class Schedule:
    """The decoder's passes over its cells, and the handshakes between them.

    A pass reads cell ``clock``, which is an operand a cycle later. δ is the code's ``errors``, and
    m the bits of a symbol.

    ============= ================ ================ ==============
    phase         ``position``     last ``clock``   waits
    ============= ================ ================ ==============
    ``gathering`` each symbol      2δ + 1           for ``i``
    ``priming``   0                3δ + 2
    ``iterating`` each of parity   3δ + 2
    ``searching`` each of message  2δ + 2m          for ``o``
    ============= ================ ================ ==============
    """

    def __init__(self, m: Module, codes: PerLevel[ReedSolomonCode], decoder: Any) -> None:
        self._m, self._codes = m, codes
        code = codes.highest
        self.gathering = Signal(init=1)
        self.priming = Signal()
        self.iterating = Signal()
        self.searching = Signal()
        self.solving = self.priming | self.iterating

        self.clock = Signal(range(max(3 * code.errors + 2, _search_end(code)) + 1))
        self.running = Signal()
        self.begins = Signal()
        self.ends = Signal()
        self.position = Signal(range(code.length), reset_less=True)
        self.target = Signal(address_bits(3 * code.errors + 1), reset_less=True)

        sweep = Sweep(m, decoder.wipe)
        closing = self._count_passes(sweep)
        self._start_passes(decoder.i, decoder.o, closing, sweep.is_over)
        self._time_cells(sweep, closing)
        self._time_search()

    def _at(self, name: str, time: Callable[[ReedSolomonCode], int], during: Value) -> Signal:
        """A register that is set when the clock shows ``time``."""
        is_next = self.clock == self._codes.now(lambda code: time(code) - 1)
        return self._after(during & is_next, name)

    def _after(self, event: Value, name: str) -> Signal:
        return delay(self._m, event, name, reset=True)

    def _count_passes(self, sweep: Sweep) -> Signal:
        """Returns that the pass is the last of its phase."""
        m, now = self._m, self._codes.now
        final = Mux(self.iterating, now(lambda c: c.parity - 1), now(lambda c: c.length - 1))
        closing = self._after(self.running & (self.priming | (self.position == final)), "closing")
        sweep.count(self.position, step=self.ends, clear=self.ends & closing & ~self.iterating)
        phases = Cat(self.gathering, self.priming, self.iterating, self.searching)
        with m.If(self.ends & closing):
            m.d.sync += phases.eq(phases.rotate_left(1))
        return closing

    def _start_passes(self, i: Any, o: Any, closing: Value, is_wiped: Value) -> None:
        goes_on = self.ends & (self.solving | self.gathering & closing)
        starts = named(self._m, transfer(i) | goes_on | transfer(o) & self.searching, "starts")
        listens = is_wiped | self.gathering & (self.ends & ~closing | transfer(o))
        continues = self.running & ~self.ends
        self._m.d.sync += [
            i.ready.eq(listens | i.ready & ~i.valid),
            o.valid.eq(self.ends & self.searching | o.valid & ~o.ready),
            self.begins.eq(starts),
            self.running.eq(starts | continues),
            self.clock.eq(gate(continues, self.clock + 1)),
        ]

    def _time_cells(self, sweep: Sweep, closing: Value) -> None:
        """A cell counts as zero while ``blank``. While ``writing``, cell ``target`` is written."""
        reads_low = self._at("reads_low", lambda code: code.parity, ~self.iterating)
        reads_top = self._at("reads_top", lambda code: 3 * code.errors, self.solving)
        self.has_first = self._after(self.begins, "has_first")
        self.has_low = self._after(reads_low & self.searching, "has_low")
        self.has_top = self._after(reads_top, "has_top")
        search_ends = self.searching & (self.clock == self._codes.now(lambda c: _search_end(c) - 1))
        self.blank = Signal(init=1)
        multiplying = Signal()
        self._m.d.sync += [
            self.ends.eq(self.gathering & reads_low | self.has_top | search_ends),
            # The first symbol of a word meets syndromes of zero.
            self.blank.eq(
                Mux(self.ends, self.searching & closing, self.blank | reads_low | reads_top)
            ),
            # Starting a cycle later moves the cells down by one.
            multiplying.eq(
                Mux(self.solving, self.has_first, self.begins)
                | multiplying & ~self.ends & ~self.has_low
            ),
        ]
        self.writing = self._after(multiplying, "writing")
        sweep.count(self.target, step=self.writing, clear=~self.writing)

    def _time_search(self) -> None:
        """The discrepancy or the evaluator is summed, then the locator, and then it divides."""
        self.turns = self._at("turns", lambda code: code.errors, self.searching & self.running)
        self.absorbing = Signal()
        self.locating = Signal()
        self.squaring = Signal()
        self.dividing = self._after(self.squaring, "dividing")
        self._m.d.sync += [
            self.absorbing.eq(
                self.begins & ~self.priming | self.absorbing & self.searching & ~self.turns
            ),
            self.locating.eq(self.turns | self.locating & ~self.ends),
            self.squaring.eq(self.has_low | self.squaring & ~self.ends),
        ]


def _search_end(code: ReedSolomonCode) -> int:
    return code.parity + 2 * code.field.bits
