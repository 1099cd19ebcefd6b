"""The components that encode and decode a Goppa code."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mc_hw import gates
from mc_hw.gates.goppa.wide_evaluator import WideEvaluator
from mc_hw.host import Bench, pack_words
from mc_hw.spec import Field, mceliece

from support import bench_for, through

GF32, GF12, GF13 = Field(0x25), Field(0x1009), Field(0x201B)
seeds = st.integers(0, 2**32).map(Random)


def fields(word, *widths):
    values = []
    for width in widths:
        values.append(word % (1 << width))
        word >>= width
    return values


@pytest.mark.parametrize("field", [GF32, GF12, GF13], ids=lambda field: field.bits)
def test_products_and_inverses(field):
    rng, bits = Random(1), field.bits
    pairs = [(a, rng.getrandbits(bits)) for a in range(1 << bits)]
    words = [a | b << bits for a, b in pairs]
    products = through(bench_for(gates.FieldMultiplier, field), words, len(pairs))
    assert products == [field.multiply(a, b) for a, b in pairs]
    inverses = through(bench_for(gates.FieldInverter, field, tag_bits=bits), words, len(pairs))
    assert inverses == [field.inverse(a) | b << bits for a, b in pairs]


@pytest.mark.parametrize(("n", "t"), [(24, 3), (32, 5), (32, 2)])
@given(rng=seeds)
def test_fixed_weight(n, t, rng):
    params = mceliece.McElieceParameters(name="toy", field=GF32, n=n, t=t, extension=(), mu=1)
    bench = bench_for(gates.FixedWeight, length=n, weight=t, draws=params.tau, bits=5)
    words, expected = [], None
    while expected is None:
        draws = rng.randbytes(2 * params.tau)
        expected = mceliece.fixed_weight(params, draws)
        words += pack_words(draws + rng.randbytes(-len(draws) % 8), 64)
    bench.send("cmd", [0])
    positions = through(bench, [*words, 0], t)
    assert [fields(word, 5, 1) for word in positions] == [[p, p == expected[-1]] for p in expected]
    assert bench.cancel("i") == 1


@pytest.mark.parametrize(
    ("rows", "columns", "width"),
    [(1, 9, 8), (13, 35, 32), (21, 43, 16), (64, 128, 64), (70, 700, 32)],
)
@given(rng=seeds)
def test_syndrome_encoder(rows, columns, width, rng):
    bench = bench_for(gates.SyndromeEncoder, rows=rows, columns=columns, width=width)
    size, n = -(-columns // 8), rows + columns
    noisy_e = rng.getrandbits(n + -n % width)
    e, matrix = noisy_e % (1 << n), [rng.randbytes(size) for _ in range(rows)]
    expected = e % (1 << rows)
    for i, row in enumerate(matrix):
        expected ^= (int.from_bytes(row, "little") & e >> rows).bit_count() % 2 << i
    bench.send("e", fields(noisy_e, *[width] * -(-n // width)))
    bench.send(
        "key", pack_words(b"".join(matrix) + rng.randbytes(-rows * size % (width // 8)), width)
    )
    words = [transfer.payload for transfer in bench.wait("o", -(-rows // 8))]
    assert sum(word % 256 << 8 * i for i, word in enumerate(words)) == expected
    assert [word >> 9 for word in words] == [0] * (len(words) - 1) + [1]


@pytest.mark.parametrize(
    ("field", "t", "folds"), [(GF32, 2, 1), (GF32, 5, 1), (GF32, 4, 2), (GF13, 11, 4), (GF32, 3, 8)]
)
@given(rng=seeds)
def test_double_syndrome_adds_to_held_sums(field, t, folds, rng):
    bench, bits = bench_for(gates.DoubleSyndrome, field, t=t, folds=folds), field.bits
    g = [rng.getrandbits(bits) for _ in range(t)]
    support = [0, *rng.sample(range(1, 1 << bits), 11)]
    weights = map(field.inverse, mceliece.evaluate(field, g, support))
    words = [point | weight << bits for point, weight in zip(support, weights, strict=True)]
    split = rng.randrange(1, len(words))
    for part, hold, count in ((words[:split], 1, split), (words[split:], 0, len(words))):
        part[-1] |= (1 | hold << 1) << 2 * bits
        sums = [word % (1 << bits) for word in through(bench, part, 2 * t)]
        assert sums == mceliece.double_syndrome(field, g, support, (1 << count) - 1)


@pytest.mark.parametrize(
    ("field", "t", "digit_bits"), [(GF32, 2, 1), (GF32, 4, 5), (GF32, 5, 3), (GF13, 33, 2)]
)
@given(rng=seeds)
def test_berlekamp_massey(field, t, digit_bits, rng):
    bench, bits = bench_for(gates.BerlekampMassey, field, t=t, digit_bits=digit_bits), field.bits
    roots = rng.sample(range(1 << bits), t)
    weight = rng.choice([0, 1, t - 1, t, t, t])
    syndrome = mceliece.double_syndrome(field, [1] * t, roots, (1 << weight) - 1)
    sigma, length = mceliece.berlekamp_massey(field, syndrome)
    results = [fields(word, bits, 1, 1) for word in through(bench, syndrome, t)]
    assert results == [[c, j == t - 1, length == t] for j, c in enumerate(sigma)]


@pytest.mark.parametrize(
    ("field", "degree", "folds"), [(GF32, 1, 1), (GF32, 7, 4), (GF32, 8, 2), (GF12, 40, 1)]
)
def test_evaluator(field, degree, folds):
    bench, rng = (
        bench_for(gates.PolynomialEvaluator, field, degree=degree, folds=folds),
        Random(degree),
    )
    for _ in range(3):
        monic = [rng.getrandbits(field.bits) for _ in range(degree)]
        words = through(bench, monic, 1 << field.bits)
        points, values, last = zip(
            *(fields(w, field.bits, field.bits, 1) for w in words), strict=True
        )
        assert sorted(points) == list(range(1 << field.bits))
        assert list(values) == mceliece.evaluate(field, monic, points)
        assert (sum(last), last[-1]) == (1, 1)


@pytest.mark.parametrize("field", [GF32, GF12, GF13], ids=lambda field: field.bits)
def test_the_wide_evaluator_tries_each_element(field):
    evaluator, rng, bits = WideEvaluator(field, degree=17), Random(0), field.bits
    bench, lanes = Bench(evaluator), len(evaluator.offsets)
    steps = -(-((1 << bits) - 1) // lanes)
    monic = [rng.getrandbits(bits) for _ in range(17)]
    words = through(bench, monic, steps * lanes + 1)
    points, values, _ = zip(*(fields(word, bits, bits, 1) for word in words), strict=True)
    assert set(points) == set(range(1 << bits))
    assert list(values) == mceliece.evaluate(field, monic, points)

    # Among the roots are the points of the first two steps, which the last may come round to.
    roots = list(dict.fromkeys([0, *points[:8], *rng.sample(range(1 << bits), 17)]))[:17]
    product = [1]
    for root in roots:
        pairs = zip([0, *product], [*product, 0], strict=True)
        product = [high ^ field.multiply(root, low) for high, low in pairs]
    bench.run(9)
    bench.poke("search", 1)
    bench.send("i", product[:-1])
    words = [fields(word.payload, lanes, bits) for word in bench.wait("zeros", steps + 1)]
    offsets = list(enumerate(evaluator.offsets))
    found = [
        field.multiply(tag, by) for flags, tag in words for at, by in offsets if flags >> at & 1
    ]
    assert sorted(found) == sorted(roots)
