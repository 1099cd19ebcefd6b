# amaranth: UnusedElaboratable=no
from functools import cache
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mc_hw.formal import check_constant_time

from mc_hw.gates.linalg.systemizer import Systemizer
from mc_hw.host import Bench

from support import differing_state

SCHEDULES = ["hea", "spea", "dpea"]
seeds = st.integers(0, 2**32).map(Random)


def eliminate(matrix):
    """T of (I | T), or None. A row is an integer with its first column in bit 0."""
    rows = list(matrix)
    for i in range(len(rows)):
        j = next((j for j in range(i, len(rows)) if rows[j] >> i & 1), None)
        if j is None:
            return None
        rows[i], rows[j] = rows[j], rows[i]
        rows = [row ^ rows[i] if k != i and row >> i & 1 else row for k, row in enumerate(rows)]
    return [row >> len(rows) for row in rows]


def regular(rng, rows, columns):
    """From a permutation, whose pivots lie far off the diagonal, to a dense matrix."""
    matrix = [1 << i | rng.getrandbits(columns - rows) << rows for i in range(rows)]
    for _ in range(rng.choice([0, rows, 20 * rows]) if rows > 1 else 0):
        i, j = rng.sample(range(rows), 2)
        matrix[i] ^= matrix[j]
    rng.shuffle(matrix)
    return matrix


def singular(rng, rows, columns, column):
    """A matrix in which only this column lacks a pivot: it is a sum of earlier ones."""
    terms = rng.getrandbits(column)
    return [
        row & ~(1 << column) | (row & terms).bit_count() % 2 << column
        for row in regular(rng, rows, columns)
    ]


class Rig:
    def __init__(self, rows, columns, width, schedule, stall=0.0):
        self.rows, self.columns, self.width = rows, columns, width
        self.dut = Systemizer(rows=rows, columns=columns, width=width, schedule=schedule)
        self.bench = Bench(self.dut, stall=stall, seed=1)
        self.noise = Random(2)

    def words(self, part, bits, *, noise=True):
        """The low ``bits`` of each row, with noise in the spare bits."""
        rows = [row % 2**bits | noise * self.noise.getrandbits(self.width) << bits for row in part]
        return [row >> at & 2**self.width - 1 for row in rows for at in range(0, bits, self.width)]

    def left(self, matrix):
        return self.words(matrix, self.rows)

    def right(self, matrix):
        return self.words([row >> self.rows for row in matrix], self.columns - self.rows)

    def verify(self, matrix):
        """Compare with the reference. Returns the cycles of the check, and of any finish."""
        bench, expected = self.bench, eliminate(matrix)
        bench.send("i", self.left(matrix))
        (verdict,) = bench.wait("verdict")
        assert verdict.payload == (expected is None)
        cycles = [verdict.cycle - bench.collect("i")[-1].cycle]
        if words := self.words(expected or [], self.columns - self.rows, noise=False):
            words[-1] |= 1 << self.width
            bench.send("i", self.right(matrix))
            result = bench.wait("o", len(words), limit=4_000_000)
            assert [word.payload for word in result] == words
            cycles.append(result[0].cycle - bench.collect("i")[-1].cycle)
        assert bench.collect("o") == bench.faults("o") == bench.faults("verdict") == []
        return tuple(cycles)


@cache
def stalling(*size):
    return Rig(*size, stall=0.3)


# One tile, a square, a width that is no power of two, and arrays shorter than their latency.
@pytest.mark.parametrize("size", [(1, 2, 2), (9, 9, 4), (7, 20, 2), (11, 13, 3), (19, 45, 4)])
@pytest.mark.parametrize("schedule", SCHEDULES)
@given(rng=seeds)
def test_matrices_back_to_back_under_stalls(size, schedule, rng):
    rig, (rows, columns, _) = stalling(*size, schedule), size
    rig.verify([rng.getrandbits(columns) for _ in range(rows)])
    rig.verify(regular(rng, rows, columns))


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_missing_pivot_is_found_in_every_column_in_the_same_time(schedule):
    rig, rng = Rig(19, 45, 4, schedule), Random(0)
    check, finish = rig.verify([1 << i for i in range(19)])
    assert rig.verify([0] * 19) == rig.verify([2**45 - 1] * 19) == (check,)
    for column in range(19):
        assert rig.verify(singular(rng, 19, 45, column)) == (check,)
        assert rig.verify(regular(rng, 19, 45)) == (check, finish)


def test_an_array_wider_than_the_matrix():
    rig, rng = stalling(5, 8, 16, "dpea"), Random(0)
    for column in range(5):
        rig.verify(singular(rng, 5, 8, column))
        rig.verify(regular(rng, 5, 8))


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_handshakes_depend_only_on_the_verdict(schedule, tmp_path):
    dut = Systemizer(rows=7, columns=13, width=4, schedule=schedule)
    watch = ["verdict.payload", "o.payload.last"]
    outcome = check_constant_time(dut, secret=["i.payload"], watch=watch, workdir=tmp_path)
    assert outcome.result == "pass", outcome.detail
    assert len([note for note in outcome.notes if "the matrix is singular" in note]) == 1


def interrupt(rig, rng, moment):
    matrix = regular(rng, rig.rows, rig.columns)
    rig.bench.send("i", rig.left(matrix) + rig.right(matrix))
    rig.bench.run(moment)
    rig.bench.cancel("i")
    for stream in ("i", "verdict", "o"):
        rig.bench.collect(stream)


def wipe(rig, cycles):
    rig.bench.poke("wipe", 1)
    rig.bench.run(cycles)
    rig.bench.poke("wipe", 0)
    for stream in ("verdict", "o"):
        rig.bench.collect(stream)


# The wide array takes longer to flush than any other component's pipeline.
@pytest.mark.parametrize("size", [*((11, 13, 3, s) for s in SCHEDULES), (40, 50, 32, "spea")])
def test_wipe_at_any_moment_leaves_no_trace(size):
    rigs, rng, dirty = [Rig(*size), Rig(*size)], Random(0), 0
    for rig in rigs:
        rig.verify(regular(rng, *size[:2]))
    moments = range(3, rigs[0].bench.cycle + 9, 5)
    for moment in moments:
        for rig in rigs:
            interrupt(rig, rng, moment)
        dirty += bool(differing_state(*(rig.bench for rig in rigs)))
        for rig in rigs:
            wipe(rig, rig.dut.wipe_cycles)
        assert differing_state(*(rig.bench for rig in rigs)) == []
    assert dirty > 0.9 * len(moments)


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_one_cycle_of_wipe_or_reset_restarts_it(schedule):
    rig, rng = Rig(11, 13, 3, schedule), Random(0)
    cycles = rig.verify(regular(rng, 11, 13))
    for moment in range(1, rig.bench.cycle):
        interrupt(rig, rng, moment)
        if moment % 2:
            wipe(rig, 1)
        else:
            rig.bench.reset()
        assert rig.verify(regular(rng, 11, 13)) == cycles


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"rows": 0}, ValueError, "rows must be at least 1, not 0"),
        ({"columns": 7}, ValueError, "columns must be at least 8, not 7"),
        ({"width": 1}, ValueError, "width must be at least 2, not 1"),
        ({"width": 4.0}, TypeError, "width must be an integer, not 4.0"),
        ({"schedule": "fast"}, ValueError, "one of 'hea', 'spea', 'dpea', not 'fast'"),
    ],
)
def test_bad_arguments(change, error, message):
    with pytest.raises(error, match=message):
        Systemizer(**{"rows": 8, "columns": 16, "width": 4, "schedule": "hea", **change})


# The cycles of the check and of the finish, and those of Table 4 of Chen et al.
@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("schedule", "width", "cycles", "paper"),
    [
        ("hea", 32, (158_373, 1_798_663), (160_000, 1_800_000)),
        ("hea", 64, (43_205, 457_735), (44_630, 459_400)),
        ("hea", 128, (13_317, 119_047), (14_510, 120_600)),
        ("spea", 32, (231_941, 1_586_695), (233_600, 1_588_000)),
        ("spea", 64, (61_445, 407_047), (62_930, 408_700)),
        ("spea", 128, (17_669, 107_527), (18_990, 109_100)),
        ("dpea", 32, (158_373, 1_651_495), (160_000, 1_653_000)),
        ("dpea", 64, (43_205, 439_495), (44_630, 441_100)),
        ("dpea", 128, (13_317, 123_655), (14_510, 125_100)),
    ],
)
def test_cycles_on_768_by_3488(schedule, width, cycles, paper):
    rng = Random(width)
    matrices = iter(lambda: [rng.getrandbits(3488) for _ in range(768)], None)
    measured = Rig(768, 3488, width, schedule).verify(next(filter(eliminate, matrices)))
    print(f"{schedule} {width}: check {measured[0]}, finish {measured[1]}")
    assert measured == cycles
    assert all(ours <= theirs for ours, theirs in zip(measured, paper, strict=True))
