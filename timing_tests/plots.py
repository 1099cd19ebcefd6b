"""Pictures of the results."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from .result import LeakageResult

_COLOURS = ("tab:blue", "tab:orange")
_LIMIT = {"color": "tab:red", "linestyle": "--", "linewidth": 1}
_MAX_BINS = 60
_SNR_COLUMNS = 300
_SNR_RANGE = (1e-4, 1e2)


def plot(results: Sequence[LeakageResult], path: str | os.PathLike[str]) -> None:
    """Draw a row for each test: the classes, |t| against the samples, and t over time.

    Power tests add |t| by component, and the signal-to-noise ratio by component and cycle.
    The suffix of ``path`` gives the format, such as ``.png``.
    """
    from matplotlib.figure import Figure  # slow to import

    if not results:
        raise ValueError("there are no results to plot")
    columns = 5 if any(result.parts for result in results) else 3
    figure = Figure(figsize=(4.4 * columns, 2.9 * len(results)), layout="constrained")
    rows = figure.subplots(len(results), columns, squeeze=False)
    for row, result in zip(rows, results, strict=True):
        title = f"{result.name}: {result.result}{' without outliers' * bool(result.crop)}"
        row[0].set_title(title, loc="left", fontweight="bold", parse_math=False)
        if result.result == "too-few":
            continue
        (_histograms if result.histograms[0] else _means)(row[0], result)
        for label in row[0].legend(result.classes, fontsize="small").get_texts():
            label.set_parse_math(False)
        _growth(row[1], result)
        _over_time(row[2], result)
        if result.parts:
            _parts(row[3], result)
            _snr(row[4], result)
        else:
            for axes in row[3:]:
                axes.set_axis_off()
    figure.savefig(path, dpi=90)


def _capped(values: Any, result: LeakageResult) -> Any:
    """Infinite t, from two different constants, is drawn above all else."""
    values = np.asarray(values, float)
    cap = 1.2 * max(2 * result.threshold, np.abs(values[np.isfinite(values)]).max(initial=0))
    return np.clip(values, -cap, cap)


def _histograms(axes: Any, result: LeakageResult) -> None:
    cycles = [count for histogram in result.histograms for count in histogram]
    low, high = min(cycles) - 2, max(cycles) + 2
    step = -(-(high - low) // _MAX_BINS)
    axes.hist(
        [list(histogram) for histogram in result.histograms],
        weights=[list(histogram.values()) for histogram in result.histograms],
        bins=np.arange(low - 0.5, high + step, step),
        color=_COLOURS,
        log=step > 1,
    )
    axes.locator_params(axis="x", integer=True, nbins=5)
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.set(xlabel="cycles", ylabel="runs")


def _means(axes: Any, result: LeakageResult) -> None:
    for mean, colour in zip(result.means, _COLOURS, strict=True):
        marker = "o" if len(mean) == 1 else None
        axes.plot(mean, color=colour, linewidth=0.7, alpha=0.7, marker=marker)
    axes.set(xlabel=_time_axis(result), ylabel="mean toggles" if result.parts else "mean")


def _time_axis(result: LeakageResult) -> str:
    return "cycle" if result.parts else "output word" if result.histograms[0] else "point"


def _growth(axes: Any, result: LeakageResult) -> None:
    samples, t = zip(*result.t_by_samples, strict=True)
    axes.plot(samples, _capped(t, result), color="black", marker=".", clip_on=False)
    axes.axhline(result.threshold, label=f"threshold {result.threshold:.2f}", **_LIMIT)
    axes.set(xlabel="samples a class", ylabel="largest |t|", xlim=(0, None))
    axes.set_ylim(0, 1.15 * max(result.threshold, *_capped(t, result)))
    axes.legend(fontsize="small")


def _over_time(axes: Any, result: LeakageResult) -> None:
    t = _capped(result.t_by_point, result)
    axes.plot(t, color="black", linewidth=0.6, marker="." if len(t) < 50 else None)
    for sign in (1, -1):
        axes.axhline(sign * result.threshold, **_LIMIT)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.set(xlabel=_time_axis(result), ylabel="t")


def _parts(axes: Any, result: LeakageResult) -> None:
    names = sorted(result.parts, key=result.parts.__getitem__)
    t = _capped([result.parts[name] for name in names], result)
    axes.barh(names, t, color=["tab:red" if value > result.threshold else "grey" for value in t])
    axes.axvline(result.threshold, **_LIMIT)
    axes.tick_params(axis="y", labelsize=7)
    if t.max() > 2 * result.threshold:
        axes.set_xscale("symlog", linthresh=10)
    axes.set(xlabel="largest |t| of each component")


def _snr(axes: Any, result: LeakageResult) -> None:
    names = sorted(result.parts, key=result.parts.__getitem__)
    snr = np.array([result.snr_by_part[name] for name in names])
    cycles = snr.shape[1]
    # The largest of each column's cycles, or a leak of one cycle would not show.
    peaks = np.maximum.reduceat(snr, np.arange(0, cycles, -(-cycles // _SNR_COLUMNS)), axis=1)
    image = axes.imshow(
        np.clip(peaks, *_SNR_RANGE),
        norm="log",
        vmin=_SNR_RANGE[0],
        vmax=_SNR_RANGE[1],
        aspect="auto",
        origin="lower",
        interpolation="nearest",
        extent=(0, cycles, -0.5, len(names) - 0.5),
    )
    axes.set_yticks(range(len(names)), names, fontsize=7)
    axes.set(xlabel="cycle")
    axes.figure.colorbar(image, label="signal-to-noise ratio")
