"""The plain models in McEliece's contracts are the specification's functions."""

import struct
from dataclasses import replace
from functools import reduce
from itertools import product
from operator import xor
from random import Random

import pytest
from mc_hw.formal.claims.toys import MCELIECE_TOY
from mc_hw.formal.kem.mceliece import field as forms
from mc_hw.formal.kem.mceliece import route
from mc_hw.formal.kem.mceliece.fixed_weight import Round
from mc_hw.formal.kem.mceliece.scan import Chien
from mc_hw.formal.logic.cases import Cases, NotAsGiven
from mc_hw.formal.logic.machine import Machine

from mc_hw.spec import PARAMETER_SETS, Field, mceliece
from mc_hw.spec.mceliece.decoding import berlekamp_massey, decode, evaluate

TOY = replace(MCELIECE_TOY.build.args[0], semi_systematic=False)
GF8, GF16, GF32 = Field(0xB), Field(0x13), Field(0x25)
REAL = [PARAMETER_SETS[name] for name in ("mceliece348864", "mceliece6960119")]


def test_a_round_by_draws_is_the_specifications():
    params, outcomes = replace(TOY, field=Field(0x25), n=24, t=3), set()
    for draws in product((0, 1, 23, 24), repeat=params.tau):
        so_far = Round([0] * (params.t - 1), 0, False)
        kept = []
        for draw in draws:
            kept += [draw] * so_far.keeps(params, draw)
            so_far = so_far.after(params, draw)
        expected = mceliece.fixed_weight(params, struct.pack("<6H", *draws))
        assert (None if so_far.fails(params) else kept) == expected
        outcomes.add((so_far.repeats, so_far.kept == params.t))
    assert len(outcomes) == 4


@pytest.mark.parametrize("field", [params.field for params in REAL])
def test_the_forms_of_the_arithmetic_are_the_fields(field):
    """They are linear in each operand, so a basis settles it."""
    basis = [1 << bit for bit in range(field.bits)]
    for a, b in product(basis, repeat=2):
        expected = field.multiply(a, b)
        assert forms.product(field, a, b) == forms.scaled(field, a, b) == expected
        for bits in (1, 2, 3, 4):
            total = 0
            for shift in reversed(range(0, field.bits, bits)):
                total = forms.with_digits(field, total, [(a >> shift, b)], bits)
            assert total == expected
    assert [forms.squared(field, a, 3) for a in basis] == [field.power(a, 8) for a in basis]


@pytest.mark.parametrize("folds", [1, 2, 4])
def test_chiens_steps_evaluate(folds):
    chien, coefficients = Chien(GF32, 2, folds), Random(folds).sample(range(32), 7)
    terms, point, leading, inverse = coefficients + [0] * (-7 % folds), 1, 1, 1
    for _ in range(31):
        value = 0
        for chunk in range(folds):
            total = reduce(xor, terms[::folds], leading * (chunk == folds - 1))
            value, terms = chien.added(value, inverse * (chunk != 0), total), chien.turned(terms)
        assert [value] == evaluate(GF32, coefficients, [point])
        point, leading, inverse = map(chien.moved, (point, leading, inverse), (1, 7, -1))
    assert (terms[:7], point, leading, inverse) == (coefficients, 1, 1, 1)


@pytest.mark.parametrize("t", [2, pytest.param(3, marks=pytest.mark.exhaustive)])
def test_the_locator_is_masseys_for_every_short_recurrence(t):
    lengths = set()
    for sequence in product(range(8), repeat=2 * t):
        sigma, length = berlekamp_massey(GF8, sequence)
        lengths.add(length)
        assert route.recurrence(GF8, sequence)[1] == (length == t)
        assert length > t or route.locator(GF8, sequence) == sigma
    assert lengths == {*range(2 * t + 1)}


def any_code(params, seed):
    """A loaded key need not be well formed: g may have roots, even in the support."""
    rng = Random(seed)
    return rng.choices(range(params.q), k=params.t), rng.sample(range(params.q), params.n)


@pytest.mark.parametrize(
    ("field", "n", "t", "keys"),
    [(GF16, 16, 2, 2), pytest.param(GF32, 24, 3, 1, marks=pytest.mark.exhaustive)],
)
@pytest.mark.parametrize("halves", [False, True])
def test_the_route_decodes_every_ciphertext_as_the_specification(field, n, t, keys, halves):
    params, accepted = replace(TOY, field=field, n=n, t=t), set()
    for seed in range(keys):
        code = any_code(params, seed)
        for c0 in range(1 << params.rows):
            e = decode(params, *code, c0)
            assert route.decode(params, *code, c0, halves=halves) == e
            accepted.add(e is not None)
    assert accepted == {False, True}


@pytest.mark.exhaustive
@pytest.mark.parametrize("params", REAL, ids=lambda params: params.name)
def test_the_route_finds_an_error_at_real_size(params):
    g, support = any_code(params, 0)
    # An error at a root of g adds nothing to the syndrome.
    places = [x for x, value in enumerate(evaluate(params.field, g, support)) if value]
    c0 = sum(1 << x for x in Random(0).sample([x for x in places if x < params.rows], params.t))
    for word in (c0, c0 & c0 - 1, c0 ^ (1 << params.rows) - 1):
        expected = decode(params, g, support, word)
        assert route.decode(params, g, support, word, halves=True) == expected
        assert (expected == c0) == (word == c0)


def test_cases_settle_only_what_is_affine_in_what_was_given():
    machine, cases = Machine(), Cases(tried=1, linear=2)
    a, b, other = (machine.ghost(name, bits) for name, bits in (("a", 1), ("b", 2), ("other", 1)))
    given = {"tried": [(a, cases.tried)], "linear": [(b, cases.linear)]}
    result = machine.past(~(a & ~b[0]) ^ b[1])
    assert cases.later(machine, result, 1, **given) == [0b01_10_11]
    for wrong, message in ((b[0] & b[1], "not affine"), (a ^ other, "other signals")):
        with pytest.raises(NotAsGiven, match=message):
            cases.later(machine, wrong, 0, **given)
