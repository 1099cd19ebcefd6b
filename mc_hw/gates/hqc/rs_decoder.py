"""The Reed-Solomon decoder."""

from collections.abc import Callable

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...checks import check_choice
from ...spec.hqc import ReedSolomonCode
from ..gf import arithmetic as gf
from ..prim.fifo import Fifo
from ..prim.levels import PerLevel
from ..prim.logic import count_up, delay, gate, named, pinned, xor_all
from ..prim.streams import drive, transfer
from ..prim.wipe import Wipeable
from .rs_shared import nested_codes, scaled


def digit_sizes(bits: int) -> list[int]:
    return [size for size in range(1, bits) if bits % size == 0]


def _sum_of(m: Module, cells: gf.Planes, members: PerLevel[range]) -> Value:
    """The sum of the level's cells. Those that the same levels have are summed only once."""
    masks: dict[tuple[bool, ...], int] = {}
    for cell in sorted(set().union(*members)):
        levels = tuple(cell in each for each in members)
        masks[levels] = masks.get(levels, 0) | 1 << cell
    sums = {key: Cat((plane & mask).xor() for plane in cells) for key, mask in masks.items()}
    if members.level is None:
        return xor_all(sums.values())
    return xor_all(
        gate(PerLevel(levels, members.level).now(), pinned(m, total, "part"))
        for levels, total in sums.items()
    )


class ReedSolomonDecoder(Wipeable):
    """The message of a received Reed-Solomon word, with up to δ errors corrected.

    With more errors the message is arbitrary and nothing signals it. The time is the same whatever
    the errors. δ is ``code.errors``, and m is ``code.field.bits``.

    Model: ``spec.hqc.rs_decode``.
    Proofs: ``rs-decoder/*``.
    Latency, last input to first output: ``(2 * δ + 1) * m / digit_bits + 8`` cycles.
    Throughput: a symbol a cycle on both streams, one word at a time.

    Parameters
    ----------
    code : ReedSolomonCode
        The code, such as ``hqc.HQC_1.rs``.
    digit_bits : int
        How much of a field product is done in a cycle: a divisor of m, below m.

    Attributes
    ----------
    i : In(stream), secret
        ``code.length`` symbols of m bits, parity first. Not ready again until the message's last
        symbol is on its way.
    o : Out(stream), secret
        The ``code.dimension`` symbols of the message. May stall.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    One row of 3δ + 1 cells does all three jobs. While ``listening`` it gathers the syndromes; while
    ``solving``, Sarwate and Shanbhag's inversion-free Berlekamp-Massey turns them into the
    evaluator (cells 0 to δ - 1) and the locator (the next δ + 1); and while ``searching``, Chien's
    search walks both. In the first and last job cell c is multiplied by α^-c at each step, so they
    share their multipliers.

    A lower level uses the lowest cells and the highest level's constants. For that it gathers a
    zero, in a cycle, for each symbol by which its message is shorter.
    """

    def __init__(
        self, code: ReedSolomonCode | PerLevel[ReedSolomonCode], *, digit_bits: int = 1
    ) -> None:
        self._codes = nested_codes(code)
        self._has_levels, code = len(self._codes.values) > 1, self._codes.highest
        check_choice("digit_bits", digit_bits, digit_sizes(code.field.bits))
        self._code, self._digit_bits = code, digit_bits
        self._constants = gf.Constants(code.field, code.alpha)
        symbols = stream.Signature(code.field.bits)
        super().__init__({"i": In(symbols), "o": Out(symbols)}, deepest_memory=code.dimension + 1)

    def _build(self, m: Module) -> None:
        code, field, power = self._code, self._code.field, self._constants.power
        codes = self._codes
        dimension = codes.map(lambda each: each.dimension)
        cells = gf.plane_registers(field, 3 * code.errors + 1, "cells", reset=False)
        listening = Signal(init=1)
        searching = Signal()
        in_message = Signal()
        m.d.comb += self.i.ready.eq(listening)

        index, word_end = count_up(m, codes.map(lambda c: c.length), transfer(self.i), "index")
        received = transfer(self.i) & word_end
        with m.If(transfer(self.i) & (index == codes.now(lambda c: c.parity - 1))):
            m.d.sync += in_message.eq(1)
        with m.If(received):
            m.d.sync += [listening.eq(0), in_message.eq(0)]
        symbol = delay(m, gate(transfer(self.i), self.i.payload), "symbol", reset=True)
        gathers, gathered = self._pad(m, transfer(self.i), received)

        solving, updated, update, solved = self._solve(
            m, cells, delay(m, gathered, "gathered", reset=True)
        )
        _, search_end = count_up(m, dimension, searching, "searched")
        search_next = solved | (searching & ~search_end)
        m.d.sync += searching.eq(search_next)
        step = delay(m, gathers | search_next, "step", reset=True)
        clear = Signal(init=1)
        m.d.sync += clear.eq(searching & search_end)

        # Syndromes are scaled so that the first message symbol has the locator 1.
        stepping = range(code.parity + 1)
        weights = [c and power(c * (code.dimension - 1)) for c in stepping]
        stepped = gf.add(
            gf.scale(field, [p[: len(stepping)] for p in cells], [power(-c) for c in stepping]),
            gf.spread(field, symbol, weights),
        )
        for plane, new, moved in zip(cells, updated, stepped, strict=True):
            with m.If(clear):
                m.d.sync += plane.eq(0)
            with m.Else():
                with m.If(update | step):
                    m.d.sync += plane[: len(stepping)].eq(Mux(solving, new, moved))
                with m.If(update):
                    m.d.sync += plane[len(stepping) :].eq(new[len(stepping) :])
        self._clear_spare_syndromes(m, cells, solving)

        message = self._add(m, "message", Fifo(field.bits, code.dimension))
        errors = self._add(m, "errors", Fifo(field.bits, code.dimension))
        error, error_valid = self._error_value(m, cells, searching)
        advance = drive(m, self.o, errors.o.valid, message.o.payload ^ errors.o.payload)
        m.d.comb += [
            message.i.valid.eq(transfer(self.i) & in_message),
            message.i.payload.eq(self.i.payload),
            message.o.ready.eq(transfer(errors.o)),
            errors.i.valid.eq(error_valid),
            errors.i.payload.eq(error),
            errors.o.ready.eq(advance),
        ]
        _, message_end = count_up(m, dimension, transfer(errors.o), "sent")
        with m.If(transfer(errors.o) & message_end):
            m.d.sync += listening.eq(1)

    def _pad(self, m: Module, takes: Value, received: Value) -> tuple[Value, Value]:
        """When a symbol is gathered, the level's further zeros included, and when the last is."""
        lacking = self._codes.map(lambda code: self._code.dimension - code.dimension)
        if not any(lacking):
            return takes, received
        zeros_left = Signal(range(max(lacking) + 1))
        padding = zeros_left.any()
        m.d.sync += zeros_left.eq(Mux(received, lacking.now(), zeros_left - padding))
        return takes | padding, lacking.now(lambda zeros: zeros_left == 1 if zeros else received)

    def _clear_spare_syndromes(self, m: Module, cells: gf.Planes, solving: Value) -> None:
        for code in self._codes.values[1:]:
            with m.If(self._codes.now(code.__eq__) & ~solving):
                m.d.sync += [
                    plane[code.parity + 1 : self._code.parity + 1].eq(0) for plane in cells
                ]

    def _solve(
        self, m: Module, cells: gf.Planes, begin: Value
    ) -> tuple[Value, gf.Planes, Value, Value]:
        """Berlekamp-Massey. Returns that it runs, the cells' next values, when, and its end.

        An iteration is ``cell[c] = γ·cell[c + 1] + cell[0]·θ[c]``, both products digit by digit.
        Iteration 0 only moves the syndromes down a cell, puts a 1 on top, and copies all to θ.
        """
        code, field, digit_bits = self._code, self._code.field, self._digit_bits
        solving = Signal()
        priming = Signal()
        _, update = count_up(m, field.bits // digit_bits, solving, "digit")
        _, final = count_up(m, self._codes.map(lambda c: c.parity + 1), update, "iteration")
        theta = gf.plane_registers(field, len(cells[0]), "theta", reset=False)
        partial = gf.plane_registers(field, len(cells[0]), "partial", reset=False)
        above = [Cat(plane[1:], priming if b == 0 else 0) for b, plane in enumerate(cells)]
        if self._has_levels:
            above[0] = cells[0][1:] | gate(priming, self._codes.now(lambda c: 1 << 3 * c.errors))

        gamma = Signal(field.bits, init=1)
        gamma_digits = Signal(field.bits, init=1)
        discrepancy_digits = Signal(field.bits)
        updated: gf.Planes = partial
        for bit in range(-1, -1 - digit_bits, -1):
            terms = gf.add(
                gf.times_z(field, updated),
                [gate(gamma_digits[bit], plane) for plane in above],
                [gate(discrepancy_digits[bit], plane) for plane in theta],
            )
            updated = [named(m, plane, f"sum{-bit}_{b}") for b, plane in enumerate(terms)]
        m.d.sync += gf.assign(partial, [gate(solving & ~update, plane) for plane in updated])

        discrepancy = gf.element(cells, 0)
        slack = Signal(signed((code.parity + 1).bit_length() + 1))
        lengthen = delay(m, discrepancy.any() & (slack >= 0), "lengthen")
        with m.If((update & (lengthen | priming)) | self.wipe):
            m.d.sync += gf.assign(theta, above)
        next_gamma = Mux(lengthen, discrepancy, gamma)
        with m.If(~solving):
            m.d.sync += [gamma.eq(1), gamma_digits.eq(1), discrepancy_digits.eq(0), slack.eq(-1)]
        with m.Elif(update):
            m.d.sync += [
                gamma.eq(next_gamma),
                gamma_digits.eq(next_gamma),
                discrepancy_digits.eq(gf.element(updated, 0)),
                slack.eq(Mux(lengthen, ~slack, slack + 1)),
            ]
        with m.Else():
            m.d.sync += [
                gamma_digits.eq(gamma_digits << digit_bits),
                discrepancy_digits.eq(discrepancy_digits << digit_bits),
            ]

        with m.If(begin):
            m.d.sync += [solving.eq(1), priming.eq(1)]
        with m.If(update):
            m.d.sync += [solving.eq(~final), priming.eq(0)]
        return solving, updated, update, update & final

    def _error_value(self, m: Module, cells: gf.Planes, searching: Value) -> tuple[Value, Value]:
        """Forney's formula at the point that the cells have reached, and when it is valid."""
        field, power = self._code.field, self._constants.power
        errors = self._codes.map(lambda code: code.errors)

        def total(name: str, members: Callable[[int], range]) -> Value:
            return delay(m, _sum_of(m, cells, errors.map(members)), name)

        evaluator = total("evaluator", range)
        even = total("locator_even", lambda delta: range(delta, 2 * delta + 1, 2))
        odd = total("locator_odd", lambda delta: range(delta + 1, 2 * delta + 1, 2))
        # The point to the power 3δ + 1: 2δ + 1 from the formula, δ from the locator's place.
        twist = Signal(field.bits, init=1)
        twisted = errors.now(lambda delta: scaled(field, twist, power(-3 * delta - 1)))
        m.d.sync += twist.eq(Mux(delay(m, searching, "twisting", reset=True), twisted, 1))

        numerator = delay(m, gf.multiply(m, field, evaluator, twist), "numerator")
        inverse = delay(m, gf.invert(self._constants, odd), "inverse")
        is_root = delay(m, even == odd, "is_root")
        error = gate(is_root, gf.multiply(m, field, numerator, inverse))
        return error, delay(m, searching, "error_valid", 2, reset=True)
