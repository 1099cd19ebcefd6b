"""The shortest linear recurrence of a sequence."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...checks import check_range
from ...spec import Field
from ..gf import arithmetic as gf
from ..prim.logic import Pipeline, ceil_div, clear_on, count_up, delay, gate, named
from ..prim.streams import transfer
from ..prim.wipe import Wipeable


class BerlekampMassey(Wipeable):
    """Berlekamp-Massey: the monic error locator σ of 2t syndromes.

    Any 2t elements will do: σ is the monic polynomial of degree t that reverses their recurrence.

    Model: ``spec.mceliece.berlekamp_massey``.
    Proofs: ``berlekamp-massey/*``.
    Latency, last input to first output: ``2 * t * max(2, ceil(m / digit_bits)) + 2 * m + 4``
    cycles.
    Throughput: an element a cycle on both streams, one sequence at a time.

    Parameters
    ----------
    field : Field
        GF(2^m).
    t : int
        Degree of σ, at least 2.
    digit_bits : int
        Bits multiplied in a cycle, 1 to m.

    Attributes
    ----------
    i : In(stream), secret
        2t elements of m bits. Not ready again until σ has left.
    o : Out(stream), secret
        σ's t low coefficients in ``element``, the constant one first, with ``last``. ``exact``: the
        shortest recurrence has length t; if it is longer, σ is of no use. May stall.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    One row of 2t + 1 cells holds the discrepancies still to come and, above them, the connection
    polynomial. Each iteration uses up a discrepancy and makes room for a coefficient.

    The phases are ``loading``; ``solving``, with 2t iterations of a cycle for each digit;
    ``inverting`` the leading coefficient; and ``sending`` the others, divided by it.
    """

    def __init__(self, field: Field, *, t: int, digit_bits: int = 2) -> None:
        check_range("t", t, 2)
        check_range("digit_bits", digit_bits, 1, field.bits)
        self._field, self._t, self._digit = field, t, digit_bits
        self._steps = max(2, ceil_div(field.bits, digit_bits))
        result = data.StructLayout({"element": field.bits, "last": 1, "exact": 1})
        super().__init__(
            {"i": In(stream.Signature(field.bits)), "o": Out(stream.Signature(result))}
        )

    def _build(self, m: Module) -> None:
        field, t = self._field, self._t
        cells = gf.plane_registers(field, 2 * t + 1, "cell", reset=False)
        loading = Signal(init=1)
        solving = Signal()
        m.d.comb += self.i.ready.eq(loading)
        _, final_element = count_up(m, 2 * t, transfer(self.i), "loaded")
        loaded = transfer(self.i) & final_element
        closing = delay(m, loaded, "closing", reset=True)  # shifts in the polynomial 1
        incoming = delay(
            m, gate(transfer(self.i), self.i.payload) | closing, "incoming", reset=True
        )
        with m.If(loaded):
            m.d.sync += loading.eq(0)
        primed = delay(m, closing, "primed", reset=True)
        with m.If(primed):
            m.d.sync += solving.eq(1)

        phase, phase_final = count_up(m, self._steps, solving, "phase")
        _, final_iteration = count_up(m, 2 * t, phase_final, "iteration")
        solved = phase_final & final_iteration
        with m.If(solved):
            m.d.sync += solving.eq(0)
        slack = Signal(range(-2 * t - 1, 2 * t + 1))  # the iteration less twice the length
        self._solve(
            m,
            cells,
            incoming,
            slack,
            shifting=transfer(self.i) | closing,
            solving=solving,
            fetching=primed | (phase_final & ~final_iteration),
            ending=solving & (phase == self._steps - 2),
        )
        with m.If(self._send(m, cells, solved, exact=slack == 0)):
            m.d.sync += [loading.eq(1), slack.eq(0)]

    def _solve(
        self,
        m: Module,
        cells: gf.Planes,
        incoming: Value,
        slack: Signal,
        *,
        shifting: Value,
        solving: Value,
        fetching: Value,
        ending: Value,
    ) -> None:
        """cell[i] ← γ · cell[i + 1] + discrepancy · θ[i], a digit of both factors in each cycle.

        ``fetching`` is the cycle before an iteration, and ``ending`` its last but one.
        """
        field, digit, count = self._field, self._digit, len(cells[0])
        thetas = gf.plane_registers(field, count, "theta", reset=False)
        partials = gf.plane_registers(field, count, "partial", reset=False)
        gamma = Signal(field.bits, init=1)
        gamma_digits = Signal(digit * self._steps)
        discrepancy_digits = Signal.like(gamma_digits)
        discrepancy = gf.element(cells, 0)
        lengthens = named(m, discrepancy.any() & (slack >= 0), "lengthens")
        lengthening = Signal()
        with m.If(delay(m, fetching, "judging", reset=True)):
            m.d.sync += [lengthening.eq(lengthens), slack.eq(Mux(lengthens, ~slack, slack + 1))]
            m.d.sync += gamma.eq(Mux(lengthens, discrepancy, gamma))
        with m.If(solving):
            m.d.sync += gamma_digits.eq(gamma_digits << digit)
            m.d.sync += discrepancy_digits.eq(discrepancy_digits << digit)
        with m.Else():  # with γ = 1 and no discrepancy, a step only shifts
            m.d.sync += [gamma_digits.eq(1 << len(gamma_digits) - digit), gamma.eq(1)]
            m.d.sync += discrepancy_digits.eq(0)

        # θ loses a discrepancy in each iteration. Masking its cell is cheaper than clearing it.
        spent = Signal(count, init=1 << count - 2)
        alive = Signal(count, init=(1 << count) - 1 ^ spent.init)
        above = gf.shift_in(cells, incoming)
        total: gf.Planes = partials
        for bit in reversed(range(-digit, 0)):
            mask = named(m, gate(discrepancy_digits[bit], alive), "mask")
            scaled = [gate(gamma_digits[bit], plane) for plane in above]
            total = gf.add(gf.times_z(field, total), scaled, [plane & mask for plane in thetas])
            total = [named(m, plane, "total") for plane in total]

        with m.If(fetching):  # the next discrepancy, as it goes into its cell
            m.d.sync += [gamma_digits.eq(gamma), discrepancy_digits.eq(gf.element(total, 0))]
        committing = delay(m, ending | shifting, "committing", reset=True)
        swapping = lengthens if self._steps == 2 else lengthening
        swapping = delay(m, (ending & swapping) | shifting, "swapping", reset=True)
        summing = fetching | (solving & ~committing & ~ending)
        m.d.sync += gf.assign(partials, total)
        clear_on(m, ~delay(m, summing, "summing", reset=True), partials)
        with m.If(committing):
            m.d.sync += gf.assign(cells, total)
        with m.If(swapping):
            m.d.sync += gf.assign(thetas, above)
        clear_on(m, self.wipe, [*cells, *thetas])
        with m.If(~solving):
            m.d.sync += [spent.eq(spent.init), alive.eq(alive.init)]
        with m.Elif(committing):
            m.d.sync += [spent.eq(spent >> 1), alive.eq(Mux(swapping, -1, alive) & ~(spent >> 1))]

    def _send(self, m: Module, cells: gf.Planes, solved: Value, *, exact: Value) -> Value:
        """Divide by the leading coefficient, on the multiplier that first inverts it.

        Returns that the last coefficient has gone.
        """
        field, t, pipe = self._field, self._t, Pipeline(m, self.o)
        inverting = Signal()
        sending = Signal()
        index = Signal(range(t + 1))
        picked = Cat(plane[: t + 1].bit_select(index, 1) for plane in cells)
        factor = Signal(field.bits, init=1)
        product = gf.multiply(m, field, factor, pipe.data(picked, "coefficient"))
        result = pipe.data(product, "result")
        # factor ← (factor · leading)², m - 1 times, in two cycles each.
        turn, final_turn = count_up(m, 2 * field.bits - 2, inverting, "turn")
        with m.If(delay(m, solved, "settled", reset=True)):
            m.d.sync += [inverting.eq(1), factor.eq(1)]
        with m.If(turn[0]):
            m.d.sync += factor.eq(gf.square(field, result))
        with m.If(final_turn):
            m.d.sync += [inverting.eq(0), sending.eq(1), index.eq(t)]
        with m.If(sending & pipe.advance):
            m.d.sync += [index.eq(index - 1), sending.eq(index != 1)]
        m.d.comb += [
            self.o.valid.eq(pipe.control(sending, "valid", 2)),
            self.o.payload.eq(Cat(result, pipe.control(index == 1, "last", 2), exact)),
        ]
        return transfer(self.o) & self.o.p.last
