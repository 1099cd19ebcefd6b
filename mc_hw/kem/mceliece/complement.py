"""The syndrome of a word, from that of its complement."""

from amaranth import Cat, Module
from amaranth.lib.wiring import In, Out

from ...gates.prim.logic import Pipeline, count_up, gate
from ...gates.prim.ram import WipedMemory
from ...gates.prim.streams import element_stream, transfer
from ...gates.prim.wipe import Wipeable


class Complement(Wipeable):
    """Keeps the syndrome of all ones, and adds it to those that are ``complemented``.

    Syndromes of ``length`` elements come on ``i``. One that comes while ``learning`` is kept, and
    ``learned`` marks its end. The others leave on ``o``, a cycle later.

    Proofs: ``complement/*``.
    """

    def __init__(self, *, bits: int, length: int) -> None:
        self._bits, self._length = bits, length
        super().__init__(
            {
                "i": In(element_stream(bits)),
                "o": Out(element_stream(bits)),
                "learning": In(1),
                "learned": Out(1),
                "complemented": In(1),
            },
            deepest_memory=length,
        )

    def _build(self, m: Module) -> None:
        i, pipe = self.i, Pipeline(m, self.o)
        ones = self._add(m, "ones", WipedMemory(shape=self._bits, depth=self._length))
        index, final = count_up(m, self._length, transfer(i), "index")
        element = pipe.data(i.p.element, "element") ^ gate(self.complemented, ones.read.data)
        m.d.comb += [
            i.ready.eq(pipe.advance),
            ones.write.addr.eq(index),
            ones.write.data.eq(i.p.element),
            ones.write.en.eq(transfer(i) & self.learning),
            self.learned.eq(ones.write.en & final),
            ones.read.addr.eq(index),
            ones.read.en.eq(pipe.advance),
            self.o.valid.eq(pipe.control(i.valid & ~self.learning, "valid")),
            self.o.payload.eq(Cat(element, pipe.control(final, "last"))),
        ]
