"""The walks along a permutation's cycles that set the outer two layers of a Beneš network."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..prim.logic import count_up, delay, lowest_set
from ..prim.ram import WipedMemory
from ..prim.wipe import Wipeable
from .switch_table import SwitchTable, with_parity

LAP = 5  # cycles of a step: two in each table, and one to choose the next point
WALKS = 4


def mark(m: Module, bitmap: WipedMemory, index: Value, bit: Value, enable: Value) -> None:
    """Write one bit of a memory whose bits each have their own enable."""
    width = len(bitmap.pending)
    lane_bits = exact_log2(width)
    m.d.comb += [
        bitmap.write.addr.eq(index[lane_bits:]),
        bitmap.write.data.eq(bit.replicate(width)),
        bitmap.write.en.eq(enable << index[:lane_bits]),
    ]


class Walks(Wipeable):
    """Holds a permutation π, and peels off the two layers whose switches span ``gap``.

    A step goes from x to y = π⁻¹(x ^ gap) and on to π(y ^ gap). It sets x's switch in the first
    layer and y's in the last, gives those on ``head`` and ``tail``, and leaves the inner
    permutation in place of π. When a cycle closes, the walk goes on at the lowest switch not yet
    set, which makes the result the canonical one.

    It looks for that in one word of ``width`` flags, and if all are set spends a lap on going to
    the next. So a walk's switches and the words add up to the laps that ``walking`` must last.

    Points that differ below ``gap`` are in separate networks. So up to four walks take turns, each
    for one value of the lowest two bits. ``clear`` resets the word ``cleared`` of the flags.

    Proofs: ``control-bits/*``.
    """

    def __init__(self, *, bits: int, width: int) -> None:
        self._bits, self._width, self._words = bits, width, (1 << bits - 1) // width
        pair = data.StructLayout({"point": bits, "image": bits})
        setting = data.StructLayout({"switch": bits - 1, "crossed": 1})
        super().__init__(
            {
                "load": In(stream.Signature(pair, always_ready=True)),
                "gap": In(bits),
                "walking": In(1),
                "clear": In(1),
                "cleared": In(range(self._words)),
                "head": Out(stream.Signature(setting, always_ready=True)),
                "tail": Out(stream.Signature(setting, always_ready=True)),
            },
            deepest_memory=1 << bits - 1,
        )

    def _build(self, m: Module) -> None:
        bits, gap, load = self._bits, self.gap, self.load
        inverse = self._add(m, "inverse", SwitchTable(bits=bits, side=0))
        pi = self._add(m, "pi", SwitchTable(bits=bits, side=1))
        below = delay(m, (gap - 1)[: bits - 1], "below")
        # Those of the walk whose lap begins.
        x = Signal(bits + 1)
        start = Signal(bits)
        active = Signal()
        cursor = Signal(range(self._words))
        loading = delay(m, load.valid, "loading", reset=True)
        point = delay(m, with_parity(load.p.point), "point")
        y, halfway = (
            Mux(loading, point, inverse.partner),
            delay(m, active, "halfway", 2, reset=True),
        )
        for table, at, visit, entry in ((inverse, x, active, point), (pi, y, halfway, x)):
            m.d.comb += [table.gap.eq(gap), table.point.eq(at), table.visit.eq(visit)]
            m.d.comb += [table.load.eq(loading), table.entry.eq(entry)]
        for name, table, side in (("head", inverse, 0), ("tail", pi, 1)):
            port, at = getattr(self, name), table.point[:bits]
            setting = Cat((at[:-1] & below) | (at[1:] & ~below), (at & gap).any() ^ side)
            m.d.comb += port.payload.eq(delay(m, setting, f"{name}_setting"))
            m.d.comb += port.valid.eq(delay(m, table.visit, f"{name}_set", reset=True))

        found, switch = self._lowest_unset(m, cursor)
        fresh = delay(m, with_parity((switch & below) | (switch & ~below) << 1), "fresh")
        found = delay(m, found, "found")
        begun = delay(m, start, "begun", LAP - 1)
        goes_on = delay(m, halfway, "returning", 2, reset=True) & (pi.partner[:bits] != begun)
        m.d.sync += [
            x.eq(Mux(goes_on, pi.partner, fresh)),
            start.eq(Mux(goes_on, begun, fresh)),
            active.eq(goes_on | found),
            cursor.eq(delay(m, cursor, "searched", LAP - 1) + (~goes_on & ~found)),
        ]
        with m.If(~delay(m, self.walking, "choosing", LAP - 1, reset=True)):
            m.d.sync += [active.eq(0), cursor.eq(0), start.eq(0), x.eq(with_parity(load.p.image))]

    def _lowest_unset(self, m: Module, cursor: Value) -> tuple[Value, Value]:
        """Whether the walk has an unset switch in this word, and the lowest, three cycles later."""
        head, width = self.head, self._width
        lane_bits = exact_log2(width)
        flags = WipedMemory(shape=width, depth=self._words, granularity=1)
        self._add(m, "flags", flags)
        mark(m, flags, head.p.switch, ~self.clear, head.valid)
        with m.If(self.clear):
            m.d.comb += [flags.write.addr.eq(self.cleared), flags.write.en.eq(-1)]
        m.d.comb += flags.read.addr.eq(cursor)

        turn, _ = count_up(m, LAP, self.walking, "turn")
        ours = Cat(
            turn == Mux(self.gap[0], 0, Mux(self.gap[1], low % 2, low)) for low in range(WALKS)
        )
        ours = delay(m, ours, "ours").replicate(width // WALKS)
        word = delay(m, cursor, "word")
        # The read has missed the switch that this very step sets.
        just_set = (head.valid & (head.p.switch[lane_bits:] == word)) << head.p.switch[:lane_bits]
        unset = delay(m, ours & ~flags.read.data & ~just_set, "unset")
        switch = Cat(lowest_set(unset), delay(m, word, "unset_word"))
        return delay(m, unset.any(), "any_unset"), delay(m, switch, "lowest")
