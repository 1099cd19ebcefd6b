"""From the bytes of a draw to its position, in several cycles."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ..prim.levels import PerLevel
from ..prim.logic import count_up, delay, gate, named, select
from ..prim.streams import transfer
from ..prim.wipe import Wipeable

DIGIT_BITS = 4


def division_steps(draw_bytes: int, smallest_modulus: int) -> int:
    """The bits of the largest quotient."""
    return (((1 << 8 * draw_bytes) - 1) // smallest_modulus).bit_length()


class Divider(Wipeable):
    """Takes a draw's bytes, the lowest first, and divides it by ``modulus``, a bit a cycle.

    ``modulus`` must be steady after the final byte. The next draw waits until the result has left.
    """

    def __init__(self, *, draw_bytes: int, smallest_modulus: int, largest_modulus: int) -> None:
        self._bytes, self._steps = draw_bytes, division_steps(draw_bytes, smallest_modulus)
        bits = largest_modulus.bit_length()
        result = data.StructLayout({"quotient": self._steps, "remainder": bits})
        super().__init__(
            {"i": In(stream.Signature(8)), "modulus": In(bits), "o": Out(stream.Signature(result))}
        )

    def _build(self, m: Module) -> None:
        loading = Signal(init=1)
        dividing = Signal()
        # The draw moves up and out, and the quotient follows it in.
        rest = Signal(self._steps + len(self.modulus))
        m.d.comb += [self.i.ready.eq(loading), self.o.payload.eq(rest)]

        moves = transfer(self.i) | dividing
        step, final_step = count_up(m, self._bytes + self._steps, moves, "step")
        low, high = rest[: self._steps - 1], rest[self._steps - 1 :]
        difference = named(m, high - self.modulus, "difference")
        fits = ~difference[-1]
        divided = Cat(fits, low, Mux(fits, difference, high))
        loaded = Cat(rest[8 : 8 * self._bytes], self.i.payload)
        with m.If(moves):
            m.d.sync += rest.eq(Mux(dividing, divided, loaded))

        with m.If(transfer(self.i) & (step == self._bytes - 1)):
            m.d.sync += [loading.eq(0), dividing.eq(1)]
        with m.If(final_step):
            m.d.sync += [dividing.eq(0), self.o.valid.eq(1)]
        with m.If(transfer(self.o)):
            m.d.sync += [self.o.valid.eq(0), loading.eq(1)]


class Scaler(Wipeable):
    """Takes a draw's four bytes, and gives ``index + (draw * (length - index) >> 32)``.

    That is the high part of ``index + draw * length + ~draw * index``, which is summed a digit of
    the draw a cycle. ``index`` must be steady after the first byte. It takes a byte every other
    cycle, and the next draw waits until the result has left.
    """

    def __init__(self, *, length: PerLevel[int], weight: int) -> None:
        self._length = length
        super().__init__(
            {
                "i": In(stream.Signature(8)),
                "index": In(range(weight)),
                "o": Out(stream.Signature(range(length.highest))),
            }
        )

    def _build(self, m: Module) -> None:
        loading = Signal(init=1)
        taken, final_byte = count_up(m, 4, transfer(self.i), "taken")
        low_half = delay(m, transfer(self.i), "low_half", reset=True)
        high_half = delay(m, low_half, "high_half", reset=True)
        adding = delay(m, low_half | high_half, "adding", reset=True)
        m.d.comb += self.i.ready.eq(loading & ~low_half)

        upper = delay(m, self.i.payload[DIGIT_BITS:], "upper", reset=True)
        digit = delay(m, Mux(low_half, upper, self.i.payload[:DIGIT_BITS]), "digit", reset=True)
        of_index = delay(m, self._times_index(m, ~digit), "of_index")
        of_length = self._times_length(delay(m, digit, "added_digit"))
        total = self.o.payload
        with m.If(low_half & (taken == 1)):
            m.d.sync += total.eq(self.index)
        with m.Elif(adding):
            m.d.sync += total.eq((total + of_length)[: len(of_length) + 1] + of_index >> DIGIT_BITS)

        with m.If(transfer(self.i) & final_byte):
            m.d.sync += loading.eq(0)
        with m.If(~loading & adding & ~low_half & ~high_half):
            m.d.sync += self.o.valid.eq(1)
        with m.If(transfer(self.o)):
            m.d.sync += [self.o.valid.eq(0), loading.eq(1)]

    def _times_index(self, m: Module, digit: Value) -> Value:
        rows = [gate(bit, self.index) << place for place, bit in enumerate(digit)]
        return (rows[0] + rows[1] + (rows[2] + rows[3]))[: len(self.index) + DIGIT_BITS]

    def _times_length(self, digit: Value) -> Value:
        """A table, of which each bit fits in the adder's LUT."""
        bits = self._length.highest.bit_length() + DIGIT_BITS

        def table(length: int) -> Value:
            return select(digit, [Const(each * length, bits) for each in range(1 << DIGIT_BITS)])

        return Value.cast(self._length.now(table))
