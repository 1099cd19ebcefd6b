import json
import tracemalloc

import numpy as np
import pytest
from mc_hw.timing_tests import recorded, statistics, threshold, welch_test
from mc_hw.timing_tests.statistics import FALSE_ALARM
from mc_hw.timing_tests.tally import Tally
from scalib.metrics import SNR, Ttest
from scipy import stats


@pytest.mark.parametrize("sizes", [(2, 3), (57, 1001), (4000, 4000)])
def test_t_equals_scipys(sizes):
    rng = np.random.default_rng(1)
    a, b = rng.normal(1e6, 1, (sizes[0], 9)), rng.normal(1e6 + 0.1, 3, (sizes[1], 9))
    result = welch_test({"a": a, "b": b})
    expected = stats.ttest_ind(a, b, equal_var=False).statistic
    assert result.t_by_point == pytest.approx(expected, rel=1e-6)
    assert (result.point, result.samples) == (np.abs(expected).argmax(), sizes)


def test_constants_never_give_nan():
    same = welch_test({"a": [0.1] * 333, "b": [0.1] * 77})
    assert (same.result, same.t) == ("identical", 0)
    apart = welch_test({"a": [[7, 1]] * 5, "b": [[7, 2]] * 5})
    assert (apart.result, apart.t, apart.point) == ("leak", float("inf"), 1)
    assert json.loads(json.dumps(apart.summary(), allow_nan=False))["t"] is None


def test_threshold_is_tvlas_at_one_point_and_grows():
    assert threshold(1, 10**7) == pytest.approx(4.5, abs=1e-3)
    assert threshold(1, 20) > threshold(1, 1000) < 6.4 < threshold(10**5, 1000)


def test_false_alarms_on_noise():
    rng = np.random.default_rng(2)
    results = [
        welch_test({label: rng.normal(size=(60, 100_000)).astype("f4") for label in "ab"})
        for _ in range(4)
    ]
    assert [result.result for result in results] == ["none-found"] * 4
    assert max(result.t for result in results) > 4.5  # a fixed threshold would have raised one

    # The alarm is too rare to count, so count at the level that one point in a thousand passes.
    t = np.abs(np.concatenate([result.t_by_point for result in results]))
    assert (t > stats.t.isf(5e-4, 118)).mean() == pytest.approx(1e-3, rel=0.2)
    assert 2 * stats.t.sf(results[0].threshold, 118) * 100_000 < FALSE_ALARM


def retries(odds, *, extra=0):
    rng, tally = np.random.default_rng(3), Tally("retries", ["a", "b"])
    for side in [0, 1] * 1000:
        attempts = int(rng.geometric(odds[side]))
        tally.add(side, np.array([[100.0 * attempts + extra * side]]), attempts=attempts)
    return tally.result()


def test_retries_are_compared_like_with_like():
    assert retries((0.5, 0.5)).result == "identical"
    assert retries((0.5, 0.5), extra=1).result == "leak"


def test_attempts_that_depend_on_the_class_are_a_leak():
    result = retries((0.5, 0.35))
    assert (result.result, result.t) == ("leak", 0)
    assert result.attempts_p < FALSE_ALARM


def test_small_strata_under_stalls_raise_no_false_alarm():
    rng = np.random.default_rng(5)
    for _ in range(100):
        tally = Tally("stalled", ["a", "b"])
        for side in [0, 1] * 40:
            times = np.cumsum(rng.geometric(0.9, (1, 8)), axis=1).astype(float)
            tally.add(side, times, attempts=int(rng.geometric(0.36)))
        assert tally.result().result == "none-found"


def test_nothing_to_compare_is_said_so():
    tally = Tally("few", ["a", "b"])
    for attempts in range(4):
        tally.add(attempts % 2, np.ones((1, 1)), attempts=attempts)
    assert tally.result().summary()["result"] == "too-few"


def test_memory_does_not_grow_with_the_traces():
    def held(traces):
        rng, tally = np.random.default_rng(4), Tally("power", ["a", "b"])
        tracemalloc.start()
        for turn in range(traces):
            tally.add(turn % 2, rng.normal(size=(1, 5000)))
        size = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return size

    assert held(1000) < 1.1 * held(10)


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ({"a": [1, 2], "b": []}, "class 'b' is empty"),
        ({"a": [1], "b": [1, 2]}, "class 'a' has only one sample"),
        ({"a": [1, 2]}, "two classes, not 1"),
        ({"a": [1, 2], "b": [1, 2, np.nan]}, "class 'b', row 3: a value is not a finite number"),
        ({"a": [[1, 2], [3, 4], [5]], "b": [1, 2]}, "class 'a', row 3: 1 points, but row 1 has 2"),
        ({"a": [[1, 2], [3, 4]], "b": [1, 2]}, "has 1 points, but an earlier one had 2"),
        ({"a": [2**60, 2**60 + 1], "b": [1, 2]}, "row 1: a value is past 2.53"),
        ({"a": ["x", "y"], "b": [1, 2]}, "must be a list of numbers"),
    ],
)
def test_bad_classes_are_named(classes, message):
    with pytest.raises(ValueError, match=message):
        welch_test(classes)


def prepared(rows, order):
    """The textbook's two passes."""
    return [rows, (rows - rows.mean(0)) ** 2, stats.zscore(rows) ** 3][order - 1]


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize(
    ("scale", "offset"), [(1, 0), (1, 1e9), (1e-170, 0), (1e170, 0), (1e305, 0)]
)
def test_each_order_equals_scipys_on_any_scale(order, scale, offset):
    rng = np.random.default_rng(6)
    a, b = rng.gamma(2, 1, (3001, 5)) + offset, rng.gamma(3, 1, (700, 5)) + offset
    a[0] += 30  # the first row is the origin of the sums
    expected = stats.ttest_ind(*(prepared(x - offset, order) for x in (a, b)), equal_var=False)
    result = welch_test({"a": a * scale, "b": b * scale}, order=order)
    assert result.t_by_point == pytest.approx(expected.statistic, rel=1e-9)
    assert result.means[1] == pytest.approx(b.mean(0) * scale, rel=1e-12, abs=0)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_t_and_snr_equal_scalibs(order):
    rng, n = np.random.default_rng(7), 3000
    classes = np.repeat(np.arange(2, dtype=np.uint16), n)
    traces = rng.binomial(40 + classes[:, None] * (np.arange(1100) % 9), 0.2).astype(np.int16)
    oracle, snr = Ttest(d=3), SNR(nc=2)
    oracle.fit_u(traces, classes)
    snr.fit_u(traces, classes[:, None])
    result = welch_test({"a": traces[:n], "b": traces[n:]}, order=order)
    # SCALib divides the variances by n, and SciPy by n - 1.
    assert result.t_by_point * (n / (n - 1)) ** 0.5 == pytest.approx(oracle.get_ttest()[order - 1])
    assert result.snr_by_point == pytest.approx(snr.get_snr()[0], rel=1e-3, abs=1e-6)


@pytest.mark.parametrize("dtype", ["?", "u1", ">i2", "u4", "i8", "f2", "f4"])
def test_any_type_and_layout_gives_the_same_t(dtype):
    a, b = np.random.default_rng(8).integers(0, 2, (2, 50, 6))
    expected = stats.ttest_ind(a, b, equal_var=False).statistic
    for layout in (
        np.asarray,
        np.asfortranarray,
        lambda x: x[::-1],
        lambda x: x.repeat(2, 1)[:, ::2],
    ):
        result = welch_test({"a": layout(a.astype(dtype)), "b": b})
        assert result.t_by_point == pytest.approx(expected)


@pytest.mark.parametrize("shares", [1, 2, 3, 4])
@pytest.mark.parametrize("noise", [0, 0.5])
def test_a_masked_bit_leaks_first_at_the_order_of_its_shares(shares, noise):
    def weights(bit):
        masks = rng.integers(0, 2, (shares - 1, 20_000))
        return masks.sum(0) + (masks.sum(0) + bit) % 2 + rng.normal(0, noise, 20_000)

    rng = np.random.default_rng(9)
    classes = {"0": weights(0), "1": weights(1)}
    found = [welch_test(classes, order=order).result for order in range(1, min(shares, 3) + 1)]
    assert found == (["none-found"] * (shares - 1) + ["leak"])[:3]


@pytest.mark.parametrize("order", [1, 2, 3])
def test_tallies_of_counts_merge_to_the_last_bit(order):
    rows = np.random.default_rng(10).binomial(50, 0.3, (2, 900, 7)) + 10**6

    def tally(*pieces):
        total = Tally("counts", "ab", order=order)
        for piece in pieces:
            part = Tally("counts", "ab", order=order)
            for side in (0, 1):
                part.add(side, rows[side, piece])
            total.merge(part)
        return total.result().t_by_point.tolist()

    assert tally(np.s_[:]) == tally(np.s_[600:], np.s_[:1], np.s_[1:600])


@pytest.mark.parametrize("scale", [1, 1e-170, 1e170])
@pytest.mark.parametrize(("outlier", "every"), [(2e6, 5000), (-2e6, 5000), (2e6, 30), (2e6, 3)])
def test_outliers_hide_no_leak(outlier, every, scale):
    rng = np.random.default_rng(1)
    fixed, varied = rng.normal(3000, 20, (2, 5000, 3))
    varied[:, 1] += 10
    for rows in (fixed, varied):
        rows[17::every] = outlier * rng.uniform(1, 2, rows[17::every].shape)
    classes = {"fixed": fixed * scale, "random": varied * scale}
    assert welch_test(classes, crop=False).result == "none-found"
    result = welch_test(classes)
    assert (result.result, result.point) == ("leak", 1) and result.crop
    without = (rows[np.abs(rows[:, 1]) < 1e6, 1] for rows in (fixed, varied))
    assert result.t == pytest.approx(
        -stats.ttest_ind(*without, equal_var=False).statistic, rel=0.02
    )
    assert result.threshold > threshold(3, 5000)


def test_cycle_counts_are_cropped_too():
    tally = Tally("rarely slow", "ab")
    for turn in range(400):
        cycles = 10**6 if turn == 7 else 100 + turn % 2 + turn % 5
        tally.add(turn % 2, np.array([[3, cycles]]), cycles=cycles)
    result = tally.result()
    assert (result.result, result.point) == ("leak", 1) and result.crop


NOISES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "coin": lambda rng, shape: rng.integers(0, 2, shape),
    "interrupted": lambda rng, shape: rng.normal(size=shape) + 1e3 * (rng.random(shape) < 0.01),
    "heavy": lambda rng, shape: rng.pareto(1, shape),
}


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("noise", NOISES)
def test_false_alarms_are_as_rare_as_promised(noise, order, monkeypatch):
    """They are too rare to count, so the promise is eased to one test in twenty."""
    monkeypatch.setattr(statistics, "FALSE_ALARM", 0.05)
    monkeypatch.setattr(Tally, "checkpoint", lambda *_: None)
    monkeypatch.setattr(recorded, "spans", lambda count, most: [(0, count)])
    rng, sizes = np.random.default_rng(11), (60, 60 if order == 1 else 400)
    results = [
        welch_test(
            {"a": NOISES[noise](rng, (sizes[0], 30)), "b": NOISES[noise](rng, (sizes[1], 30))},
            order=order,
        )
        for _ in range(150)
    ]
    assert sum(result.result == "leak" for result in results) <= 15


def test_higher_orders_need_more_samples_and_never_call_different_classes_identical():
    assert welch_test({"a": [1, 2], "b": [1, 9]}, order=2).result == "too-few"
    assert welch_test({"a": [1] * 20, "b": [2] * 20}, order=2).result == "none-found"
    with pytest.raises(ValueError, match="order must be one of 1, 2, 3, not 4"):
        welch_test({"a": [1, 2], "b": [1, 9]}, order=4)
