"""The serial sampler's positions, in banks of LUT-RAM that are searched side by side."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from ..prim.logic import ceil_div, delay, gate, named, pinned, select
from ..prim.ram import asynchronous_ram
from ..prim.wipe import Wipeable, address_bits

_MOST_ROWS = 20
_BITS_PER_LUT = 3


def bank_bits(weight: int) -> int:
    """The low bits of a slot, which choose its bank. The others choose its row."""
    return max(1, ceil_log2(ceil_div(weight, _MOST_ROWS)))


class PositionList(Wipeable):
    """``weight`` slots for each of one or two vectors. ``vector`` and ``slot`` point at one.

    - ``entry`` is what that slot holds, a cycle after they have changed.
    - ``store`` puts there the ``position`` of the next cycle, which must not be one of a search.
    - ``search`` compares ``position`` with the slots before that one, a row a cycle from its own to
      the first. ``found`` follows a cycle behind. It does no harm to search for longer.

    ``position`` must be zero during a wipe.
    """

    def __init__(self, *, width: int, weight: int, vectors: int) -> None:
        self.bank_bits = bank_bits(weight)
        self._row_bits = address_bits(ceil_div(weight, 1 << self.bank_bits))
        self._depth = vectors << self._row_bits
        super().__init__(
            {
                "vector": In(range(vectors)),
                "slot": In(self.bank_bits + self._row_bits),
                "position": In(width),
                "store": In(1),
                "search": In(1),
                "entry": Out(width),
                "found": Out(1),
            },
            deepest_memory=self._depth,
        )

    def _build(self, m: Module) -> None:
        banks, bank = range(1 << self.bank_bits), self.slot[: self.bank_bits]
        # Rows are stored backwards, so that a search counts up as the wipe does.
        address = Signal(range(self._depth), reset_less=True)
        live = Signal(len(banks))
        was_wiping = delay(m, self.wipe, "was_wiping")
        with m.If(self.wipe):
            m.d.sync += address.eq(gate(was_wiping, address + 1))
        with m.Elif(~self.search):
            m.d.sync += [
                address.eq(~Cat(self.slot[self.bank_bits :], self.vector)),
                live.eq(Cat(bank > each for each in banks)),
            ]
        with m.Elif(~address[: self._row_bits].all()):
            m.d.sync += [address.eq(address + 1), live.eq(-1)]

        writing = Signal(len(banks), init=(1 << len(banks)) - 1)
        m.d.sync += writing.eq(gate(self.store, Cat(bank == each for each in banks)))
        row = []
        for each in banks:
            write, read = asynchronous_ram(
                m, f"bank{each}", shape=len(self.position), depth=self._depth
            )
            m.d.comb += [
                write.addr.eq(address),
                write.data.eq(self.position),
                write.en.eq(writing[each]),
                read.addr.eq(address),
            ]
            row.append(read.data)
        equal = Cat(self._is_position(m, entry, f"same{each}") for each, entry in enumerate(row))
        hitting = named(m, pinned(m, gate(self.search, live), "compared") & equal, "hitting")
        hits = delay(m, hitting, "hits", reset=True)
        chosen = pinned(m, select(bank, row), "chosen")
        m.d.comb += [self.entry.eq(chosen), self.found.eq(hits.any())]

    def _is_position(self, m: Module, entry: Value, name: str) -> Value:
        same = ~(entry ^ self.position)
        starts = range(0, len(same), _BITS_PER_LUT)
        return pinned(m, Cat(same[at : at + _BITS_PER_LUT].all() for at in starts), name).all()
