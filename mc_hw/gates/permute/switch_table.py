"""A permutation in memory, which a layer of switches rearranges in place."""

from amaranth import Cat, Module, Mux, Value
from amaranth.lib.wiring import In, Out

from ..prim.logic import delay, gate, named
from ..prim.ram import WipedMemory
from ..prim.wipe import Wipeable


def with_parity(point: Value) -> Value:
    return Cat(point, point.xor())


class SwitchTable(Wipeable):
    """Has an entry for each of 2^``bits`` points. Two points that differ in ``gap`` share a switch.

    A ``visit`` to ``point`` gives the entry of the other one on ``partner``, two cycles later. It
    also sets the switch so that the visited entry goes to ``side``, and makes the ``gap`` bit of
    both entries that of their new places. ``load`` writes ``entry`` at ``point``, while ``gap`` is
    zero. Each takes effect in four cycles.

    ``point`` and ``partner`` have their parity on top. It names the bank, so the two entries of a
    switch are read and written at once.

    Proofs: ``control-bits/table/*``.
    """

    def __init__(self, *, bits: int, side: int) -> None:
        self._bits, self._side = bits, side
        super().__init__(
            {
                "gap": In(bits),
                "point": In(bits + 1),
                "visit": In(1),
                "partner": Out(bits + 1),
                "load": In(1),
                "entry": In(bits),
            },
            deepest_memory=1 << bits - 1,
        )

    def _build(self, m: Module) -> None:
        bits, gap, (point, parity) = self._bits, self.gap, (self.point[:-1], self.point[-1])
        banks = [
            self._add(m, f"bank{n}", WipedMemory(shape=bits + 1, depth=1 << bits - 1))
            for n in range(2)
        ]
        even, odd = (bank.read.data for bank in banks)
        parity = delay(m, parity, "parity")
        loading = delay(m, self.load, "loading", reset=True)
        own = Mux(loading, delay(m, self.entry, "loaded"), Mux(parity, odd, even)[:bits])
        own = delay(m, own, "own")
        m.d.comb += self.partner.eq(delay(m, Mux(parity, even, odd), "other"))

        upper = delay(m, (point & gap).any(), "upper")
        visiting = delay(m, self.visit, "visiting", reset=True)
        for n, bank in enumerate(banks):
            row = named(m, (point ^ gate(self.point[-1] != n, gap))[1:], f"row{n}")
            side = upper ^ (parity != n)
            keeps_own = delay(m, loading | (side == self._side), f"keeps_own{n}")
            side = delay(m, side, f"side{n}")
            entry = (Mux(keeps_own, own, self.partner[:bits]) & ~gap) | gate(side, gap)
            writing = visiting | (loading & (parity == n))
            m.d.comb += [
                bank.read.addr.eq(row),
                bank.write.addr.eq(delay(m, row, f"written_row{n}", 2)),
                bank.write.data.eq(with_parity(entry)),
                bank.write.en.eq(delay(m, writing, f"writing{n}", reset=True)),
            ]
