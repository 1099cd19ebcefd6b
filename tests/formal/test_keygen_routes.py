"""The plain models of McEliece's KEYGEN give what the specification gives."""

from collections import Counter
from dataclasses import replace
from itertools import permutations, product
from random import Random
from types import SimpleNamespace

import pytest
from mc_hw.formal.claims.toys import MCELIECE_TOY
from mc_hw.formal.kem.mceliece.keygen import control_route, matrix_route, polynomial_route

from mc_hw.spec import PARAMETER_SETS, Field
from mc_hw.spec.mceliece import benes, key_generation

TOY = MCELIECE_TOY.build.args[0]
PLAIN = replace(TOY, semi_systematic=False, field=Field(0x13), n=16)
exhaustive = pytest.mark.exhaustive


@pytest.mark.parametrize(
    "params",
    [
        replace(PLAIN, extension=((1, 1), (0, 8))),
        replace(PLAIN, t=3, extension=((0, 2),)),
        # Its field has one between it and GF(q), in which a degree is too low but not 1.
        pytest.param(
            replace(PLAIN, field=Field(0x25), n=32, t=4, extension=((1, 1), (0, 1))),
            marks=exhaustive,
        ),
    ],
)
def test_every_beta_gets_its_minimal_polynomial_or_fails(params):
    values = range(params.q if params.t < 4 else 12)
    outcomes = set()
    for beta in product(values, repeat=params.t):
        g = key_generation.minimal_polynomial(params, beta)
        assert polynomial_route.goppa_polynomial(params, beta) == g
        outcomes.add(g is None)
    assert outcomes == {False, True}


def transposed(words, count):
    return [sum((word >> bit & 1) << x for x, word in enumerate(words)) for bit in range(count)]


def with_exchanges(params, columns, pivots):
    order = key_generation.exchange(params, range(len(columns)), pivots)
    return [columns[x] for x in order]


@pytest.fixture
def sweeps_take_each_word_once(monkeypatch):
    sweep, lengths = matrix_route._sweep, []

    def checked(words, listed, *rest):
        assert sorted(listed) == list(range(len(words)))
        lengths.append(len(listed))
        sweep(words, listed, *rest)

    monkeypatch.setattr(matrix_route, "_sweep", checked)
    yield
    assert lengths


def check_matrix(params, columns, block):
    """Returns c."""
    pivots = key_generation._pivots(params, transposed(columns, params.rows))
    inverse = matrix_route.invert(params, columns[: params.rows + params.spare_columns], block)
    assert (inverse and inverse.pivots) == pivots
    if inverse:
        assert len(set(inverse.order)) == params.rows
        columns = with_exchanges(params, columns, pivots)
        rows = matrix_route.multiply(params, inverse, columns[params.rows :], block)
        key = b"".join(row.to_bytes(params.row_bytes, "little") for row in rows)
        assert key == key_generation._public_key(params, transposed(columns, params.rows))
    return pivots


@pytest.mark.parametrize(
    ("rows", "mu", "spare", "block"),
    [
        (3, 2, 0, 2),
        (3, 2, 1, 2),
        pytest.param(3, 1, 2, 1, marks=exhaustive),
        pytest.param(3, 2, 2, 4, marks=exhaustive),
        pytest.param(4, 2, 0, 2, marks=exhaustive),
        pytest.param(4, 2, 1, 2, marks=exhaustive),
    ],
)
@pytest.mark.usefixtures("sweeps_take_each_word_once")
def test_every_left_matrix_gives_the_specifications_verdict_and_key(rows, mu, spare, block):
    """The key is linear in each right column, so the unit columns settle those."""
    params = SimpleNamespace(
        rows=rows, mu=mu, nu=mu + spare, spare_columns=spare, semi_systematic=spare > 0, row_bytes=1
    )
    units = [1 << bit for bit in range(rows)]
    lefts = product(range(1 << rows), repeat=rows + spare)
    found = {check_matrix(params, [*left, *units], block) for left in lefts}
    assert None in found
    assert len(found) > 1 + spare


@pytest.mark.parametrize(
    ("params", "block"),
    [(TOY, 8), pytest.param(PARAMETER_SETS["mceliece348864f"], 64, marks=exhaustive)],
)
@pytest.mark.usefixtures("sweeps_take_each_word_once")
def test_the_route_gives_the_specifications_public_key(params, block):
    public_key, secret_key = key_generation.keygen(params, bytes(32))
    expansion = key_generation.expand(params, secret_key[:32])
    pi, _ = key_generation.field_ordering(expansion.ordering)
    g = polynomial_route.goppa_polynomial(params, key_generation.elements(params, expansion.beta))
    columns = matrix_route.columns(params, g, key_generation.support_of(params, pi))
    inverse = matrix_route.invert(params, columns[: params.rows + params.spare_columns], block)
    right = with_exchanges(params, columns, inverse.pivots)[params.rows :]
    rows = matrix_route.multiply(params, inverse, right, block)
    assert b"".join(row.to_bytes(params.row_bytes, "little") for row in rows) == public_key


@pytest.mark.parametrize("points", [4, pytest.param(8, marks=exhaustive)])
def test_every_permutation_gets_the_canonical_control_bits(points):
    for pi in permutations(range(points)):
        bits = control_route.control_bits(pi, width=points // 2)
        assert bits == benes.control_bits(pi)
        assert benes.permutation(bits, points.bit_length() - 1) == list(pi)


@pytest.mark.parametrize(
    ("bits", "width"), [(4, 4), (5, 8), (7, 8), pytest.param(12, 32, marks=exhaustive)]
)
def test_walks_that_take_turns_give_them_too(bits, width):
    """The identity has the most loops, and a rotation the longest."""
    points = list(range(1 << bits))
    shuffled = (Random(seed).sample(points, len(points)) for seed in range(2 + 300 // len(points)))
    for pi in (points, points[::-1], points[1:] + points[:1], *shuffled):
        assert control_route.control_bits(pi, width) == benes.control_bits(pi)


def test_a_level_visits_each_switch_of_each_table_once(monkeypatch):
    visits, visit = Counter(), control_route._visit

    def counted(table, point, gap, side):
        visits[side, gap, point | gap] += 1
        return visit(table, point, gap, side)

    monkeypatch.setattr(control_route, "_visit", counted)
    control_route.control_bits(Random(0).sample(range(64), 64), width=8)
    assert list(visits.values()) == [1] * (2 * 6 * 32)


@exhaustive
def test_the_route_to_g_is_right_in_every_real_field():
    for params in (PARAMETER_SETS[f"mceliece{size}"] for size in (460896, 6688128, 6960119)):
        beta = Random(0).choices(range(params.q), k=params.t)
        g = key_generation.minimal_polynomial(params, beta)
        assert polynomial_route.goppa_polynomial(params, beta) == g is not None
