"""Field arithmetic and the Reed-Solomon code."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from amaranth import Cat, Mux, Signal, Value

from mc_hw.gates import ReedSolomonDecoder, ReedSolomonEncoder
from mc_hw.gates.gf import arithmetic as gf
from mc_hw.gates.prim.logic import gate, xor_all
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import HQCConfig
from mc_hw.mutants import Mutant
from mc_hw.spec import Field, HQCParameters, hqc
from mc_hw.spec.hqc.codes import rs_divide_step
from mc_hw.spec.hqc.parameters import ROUND_4

from ..harness import Harness, Scope
from ..proof import Bounded, Induction, Proof
from .assumptions import FIRST_USE, NO_STALLS

_TINY = hqc.ReedSolomonCode(length=6, dimension=2, field=Field(0b1011), alpha=2)


def _times(h: Harness, field: Field, a: Value | int, b: Value) -> Signal:
    """The model's product, expanded by linearity: far quicker to build, and proven equal to it."""
    multiples = [
        field.multiply(a, 1 << i) if isinstance(a, int) else _times(h, field, 1 << i, a)
        for i in range(len(b))
    ]
    return h.let(xor_all(map(gate, b, multiples)), 8)


def _elements(h: Harness, planes: Sequence[Value]) -> list[Signal]:
    return [h.let(Cat(plane[index] for plane in planes)) for index in range(len(planes[0]))]


def _field(h: Harness, code: hqc.ReedSolomonCode) -> None:
    a, b = h.any(8), h.any(8)
    product = h.let(code.field.multiply(a, b), 8)
    h.require(gf.multiply(h.m, code.field, a, b) == product, _times(h, code.field, a, b) == product)
    h.require(
        gf.invert(gf.Constants(code.field, code.alpha), a) == h.table(code.field.inverse, a, 8)
    )
    h.cover(_times(h, code.field, a, b) == 1)


def _encoder(h: Harness, code: hqc.ReedSolomonCode) -> None:
    """After k steps the remainder is m·X^2δ mod g: each divides by X and adds a·X^(n1-1)."""
    dut, s = h.add(ReedSolomonEncoder(code))
    h.free(dut.i.valid, dut.i.payload, dut.o.ready)
    k, message = code.dimension, s.message.port
    remainder = _elements(h, s.series("remainder", 8))
    # The powers of X modulo g, which divides X^255 - 1.
    powers = [[1] + [0] * (code.parity - 1)]
    for _ in range(254):
        powers.append(rs_divide_step(code, powers[-1], 0))
    x_inverse, x_to_length = powers[-1], powers[code.length - 1]

    takes, gives_parity = transfer(dut.i), h.let(s.in_parity & (~dut.o.valid | dut.o.ready))
    step = h.count(takes | gives_parity | transfer(message.o), k + code.length, wrap=True)
    after_parity = step >= k + code.parity
    h.invariant(step < k + code.length, s.loading == (step < k))
    h.invariant(s.in_parity == (step >= k) & ~after_parity)
    h.invariant(s.symbol == Mux(s.loading, step, Mux(after_parity, step - k - code.parity, 0)))
    h.invariant(s.parity == Mux(s.in_parity, step - k, 0))
    h.invariant(s.symbol_final == (s.symbol == k - 1))
    h.invariant(s.parity_final == (s.parity == code.parity - 1))

    symbol = h.past(dut.i.payload)
    before = [h.past(term) for term in remainder]
    for index, term in enumerate(remainder):
        over_x = [*before, 0][index + 1] ^ _times(h, code.field, x_inverse[index], before[0])
        h.require(
            term == over_x ^ _times(h, code.field, x_to_length[index], symbol), when=h.past(takes)
        )
        h.require(term == [*before, 0][index + 1], when=h.past(gives_parity))
        h.require(term == before[index], when=h.past(~takes & ~gives_parity))
        h.invariant(term == 0, when=(step == 0) | (step + index >= k + code.parity))
    h.require(dut.o.valid, dut.o.payload == before[0], when=h.past(gives_parity))
    h.require(message.i.valid == takes, message.i.payload == dut.i.payload)
    sent = h.past(message.o.payload)
    h.require(dut.o.valid, dut.o.payload == sent, when=h.past(transfer(message.o)))
    h.cover(h.past(takes) & s.in_parity)


def _tiny_codeword(h: Harness) -> tuple[list[Value], list[Value]]:
    """Any message of the tiny code, and the model's codeword for it."""

    def encode(packed: int) -> int:
        codeword = hqc.rs_encode(_TINY, [packed >> 3 * i & 7 for i in range(_TINY.dimension)])
        return sum(symbol << 3 * i for i, symbol in enumerate(codeword))

    message = h.constant(3 * _TINY.dimension)
    codeword = h.table(encode, message, 3 * _TINY.length)
    symbols = [codeword.word_select(i, 3) for i in range(_TINY.length)]
    return [message.word_select(i, 3) for i in range(_TINY.dimension)], symbols


def _whole_encoder(h: Harness) -> None:
    dut, _ = h.add(ReedSolomonEncoder(_TINY))
    first, second = _tiny_codeword(h), _tiny_codeword(h)
    h.send(dut.i, first[0] + second[0])
    h.expect(dut.o, first[1] + second[1])


def _decoder(h: Harness, code: hqc.ReedSolomonCode, digit: int) -> tuple[Scope, list[Signal]]:
    dut, s = h.add(ReedSolomonDecoder(code, digit_bits=digit))
    h.free(dut.i.valid, dut.i.payload, dut.o.ready)
    return s, _elements(h, s.series("cells", 8))


def _horner(h: Harness, code: hqc.ReedSolomonCode, digit: int) -> None:
    s, cells = _decoder(h, code, digit)
    stepping = h.past(s.step & ~s.solving & ~s.clear)
    for index, cell in enumerate(cells[: code.parity + 1]):
        weight = code.field.power(code.alpha, index * (code.dimension - 1)) if index else 0
        expected = _times(h, code.field, code.field.power(code.alpha, -index), cell) ^ _times(
            h, code.field, weight, s.symbol
        )
        h.require(cell == h.past(expected), when=stepping)
    h.require(Cat(cells) == h.past(Cat(cells)), when=h.past(~s.step & ~s.digit_final & ~s.clear))
    h.cover(stepping)


def _berlekamp_massey(h: Harness, code: hqc.ReedSolomonCode, digit: int) -> None:
    s, cells = _decoder(h, code, digit)
    thetas, partials = (_elements(h, s.series(stem, 8)) for stem in ("theta", "partial"))
    running = h.past(s.solving & ~s.clear)
    ends = h.past(s.digit_final)
    swaps = h.past(s.digit_final & (s.lengthen | s.priming))
    gamma, discrepancy = s.gamma_digits[-digit:], s.discrepancy_digits[-digit:]
    for cell, above, theta, total in zip(
        cells, [*cells[1:], s.priming], thetas, partials, strict=True
    ):
        terms = [
            _times(h, code.field, 1 << digit, total),
            _times(h, code.field, above, gamma),
            _times(h, code.field, theta, discrepancy),
        ]
        h.require(Mux(ends, cell, total) == h.past(xor_all(terms)), when=running)
        h.require(total == 0, when=ends)
        h.require(theta == Mux(swaps, h.past(above), h.past(theta)))

    digits = Cat(s.gamma_digits, s.discrepancy_digits)
    shifted = Cat((s.gamma_digits << digit)[:8], (s.discrepancy_digits << digit)[:8])
    h.require(digits == Mux(ends, Cat(s.gamma, cells[0]), h.past(shifted)), when=running)
    h.require(s.lengthen == h.past((cells[0] != 0) & (s.slack >= 0)))
    h.require(s.gamma == h.past(Mux(s.lengthen, cells[0], s.gamma)), when=running & ends)

    # The slack follows the integers: the count of iterations keeps it from overflowing.
    last_digit = code.field.bits // digit - 1
    h.invariant(s.digit_final == (s.digit == last_digit))
    h.invariant(s.iteration <= code.parity, s.iteration_final == (s.iteration == code.parity))
    h.invariant(s.digit == 0, s.iteration == 0, when=~s.solving)
    h.invariant(s.slack < s.iteration, s.slack >= -1 - s.iteration, when=s.solving)
    following = Mux(s.digit_final, Mux(s.lengthen, -s.slack - 1, s.slack + 1), s.slack)
    h.require(s.slack == h.past(Mux(s.solving, following, -1)))
    h.cover(running & swaps)


def _forney(h: Harness, code: hqc.ReedSolomonCode, digit: int) -> None:
    s, cells = _decoder(h, code, digit)
    locator = cells[code.errors : 2 * code.errors + 1]
    h.require(s.evaluator == h.past(xor_all(cells[: code.errors])))
    h.require(s.locator_even == h.past(xor_all(locator[::2])))
    h.require(s.locator_odd == h.past(xor_all(locator[1::2])))
    twisted = _times(h, code.field, code.field.power(code.alpha, -3 * code.errors - 1), s.twist)
    h.require(s.twist == h.past(Mux(s.twisting, twisted, 1)))
    h.require(s.numerator == h.past(_times(h, code.field, s.evaluator, s.twist)))
    h.require(s.inverse == h.past(h.table(code.field.inverse, s.locator_odd, 8)))
    is_root = h.past((s.locator_even ^ s.locator_odd) == 0)
    error = s.errors.port.i.payload
    h.require(error == Mux(is_root, _times(h, code.field, s.numerator, s.inverse), 0))
    h.cover(error == 1)


def _corrects(h: Harness) -> None:
    dut, _ = h.add(ReedSolomonDecoder(_TINY))
    message, codeword = _tiny_codeword(h)
    errors = [h.constant(3) for _ in codeword]
    weight = sum(error.any() for error in errors)
    h.assume(weight <= _TINY.errors)
    h.send(dut.i, [a ^ b for a, b in zip(codeword, errors, strict=True)], stalls=False)
    h.expect(dut.o, message, stalls=False)
    h.cover(weight == _TINY.errors)


def field_proof(params: HQCParameters) -> Proof:
    return Proof(
        name="field/arithmetic" + "-round-4" * (params.revision == ROUND_4),
        claim="Product and inverse equal those of `spec.Field`",
        config=f"GF(256) modulo {params.rs.field.modulus:#x}",
        build=partial(_field, code=params.rs),
        method=Induction(0),
        mutants=(Mutant(gf.multiply, "a << i", "a << i % 7"),),
    )


def proofs() -> Iterator[Proof]:
    yield from map(field_proof, (hqc.HQC_1, hqc.HQC_128))
    yield Proof(
        name="rs-encoder/whole",
        claim="Two messages in a row give the codewords of `spec.hqc.rs_encode`, under any stalls",
        config="RS(6, 2) over GF(8)",
        size="reduced",
        build=_whole_encoder,
        method=Bounded(20),
        mutants=(Mutant(ReedSolomonEncoder._residues, "length - 1):", "length - 2):"),),
    )
    yield Proof(
        name="rs-decoder/corrects",
        claim="Every codeword with every pattern of up to δ errors gives its message",
        config="RS(6, 2) over GF(8)",
        size="reduced",
        build=_corrects,
        method=Bounded(34),
        assumptions=(FIRST_USE, NO_STALLS),
        mutants=(Mutant(ReedSolomonDecoder._solve, "slack >= 0", "slack > 0"),),
    )


def proofs_for(params: HQCParameters, config: HQCConfig) -> Iterator[Proof]:
    code, digit = params.rs, config.rs_digit_bits
    if not digit:  # the serial parts have their contracts in `kem/*` only
        return
    steps: dict[str, tuple[str, Callable[..., None], *tuple[Mutant, ...]]] = {
        "rs-encoder/steps": (
            "k steps of division by the model's generator, then the parity and the message go out",
            _encoder,
            Mutant(ReedSolomonEncoder._build, "gate(loading, lowest)", "lowest"),
        ),
        "rs-decoder/horner": (
            "A step of the syndromes or of Chien's search scales each cell by its power of α",
            partial(_horner, digit=digit),
            Mutant(ReedSolomonDecoder._build, "code.dimension - 1", "code.dimension"),
        ),
        "rs-decoder/berlekamp-massey": (
            "A step adds one digit of both products, and an iteration ends as the algorithm says",
            partial(_berlekamp_massey, digit=digit),
            Mutant(ReedSolomonDecoder._solve, "~slack", "-slack"),
            Mutant(ReedSolomonDecoder._solve, ".bit_length() + 1))", ".bit_length()))"),
        ),
        "rs-decoder/forney": (
            "The error value is Forney's quotient at a root of the locator, and zero elsewhere",
            partial(_forney, digit=digit),
            Mutant(ReedSolomonDecoder._error_value, "even == odd", "even == 0"),
        ),
    }
    for name, (claim, build, *mutants) in steps.items():
        yield Proof(
            name=f"{name}/{params.name}",
            claim=claim,
            config=f"RS({code.length}, {code.dimension})"
            + f", {digit}-bit digits" * ("decoder" in name),
            build=partial(build, code=code),
            method=Induction(1),
            sweep=True,
            mutants=tuple(mutants),
        )
