"""From the bytes of a draw to its position, in several cycles."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ..prim.levels import PerLevel
from ..prim.logic import count_up, delay, gate, named, pinned, select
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
        total = Signal.like(self.o.payload, name="total")
        summed = named(m, self._sum(m, total, digit)[DIGIT_BITS:], "summed")
        m.d.comb += self.o.payload.eq(total)
        with m.If(low_half & (taken == 1)):
            m.d.sync += total.eq(self.index)
        with m.Elif(adding):
            m.d.sync += total.eq(summed)

        with m.If(transfer(self.i) & final_byte):
            m.d.sync += loading.eq(0)
        with m.If(~loading & adding & ~low_half & ~high_half):
            m.d.sync += self.o.valid.eq(1)
        with m.If(transfer(self.o)):
            m.d.sync += [self.o.valid.eq(0), loading.eq(1)]

    def _sum(self, m: Module, total: Value, digit: Value) -> Value:
        """``total + digit * length + ~digit * index``, a cycle later. No path has three adders.

        Everything is subtracted: synthesis may swap an adder's operands, and then needs a second
        LUT for each bit. So ``rows`` is the complement of its product.
        """
        bits = self._length.highest.bit_length() + DIGIT_BITS

        def negated(length: int) -> Value:
            multiples = (each * length - 1 for each in range(1 << DIGIT_BITS))
            return select(digit, [-multiple % (1 << bits) for multiple in multiples])

        rows = ~gate(~digit[0], self.index)
        for place in range(1, DIGIT_BITS - 1):
            rows = self._less_row(rows, digit, place)
        rows, digit = delay(m, rows, "rows"), delay(m, digit, "added_digit")
        # Unless it is pinned, synthesis makes one dearer adder of three operands.
        partial = pinned(m, (total - self._length.now(negated))[:bits], "partial")
        return (partial - _negative(self._less_row(rows, digit, DIGIT_BITS - 1)))[:bits]

    def _less_row(self, rows: Value, digit: Value, place: int) -> Value:
        high = _negative(rows[place:]) - gate(~digit[place], self.index)
        return Cat(rows[:place], high[: len(self.index) + 1])


def _negative(bits: Value) -> Value:
    """The number with ones above ``bits``."""
    return Cat(bits, 1).as_signed()
