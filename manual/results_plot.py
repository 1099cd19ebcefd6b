"""Draws docs/results.png. Its bytes vary with Matplotlib, so only ``make results`` does that."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from benchmarks import runs

from . import ROOT
from .dominance import Design
from .results import BOTH_STEPS, HQC_TIMES, designs_of, short_name


def plot(panels: dict[str, tuple[list[Design], Sequence[str]]]) -> Figure:
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, (title, (designs, commands)) in zip(
        figure.subplots(1, 2), panels.items(), strict=True
    ):
        points: list[tuple[float, float]] = []
        for design in designs:
            if design["area"] and all(command in design["microseconds"] for command in commands):
                point = design["area"]["lut"], sum(map(design["microseconds"].get, commands))
                ours = "published" in design
                axes.plot(*point, "o" if ours else "s", color="tab:blue" if ours else "tab:gray")
                label = f"{short_name(design)}, {design['profile']}" if ours else design["design"]
                is_taken = any(np.allclose(point, other, rtol=0.1) for other in points)
                offset = 6, -8 if is_taken or ours else 3
                axes.annotate(label, point, xytext=offset, textcoords="offset points", size=8)
                points.append(point)
        axes.set(title=title, yscale="log", xlabel="LUTs: blue from Yosys, grey from Vivado")
        axes.set(ylabel="keygen + encap + decap, µs", xlim=(0, 1.35 * axes.get_xlim()[1]))
        axes.margins(y=0.1)
        axes.grid(alpha=0.3, which="both")
    return figure


def main() -> None:
    hqc = [
        design
        for design in designs_of(runs.HQC)
        if design.get("set", "hqc-1") == "hqc-1" and not design.get("levels")
    ]
    panels: dict[str, tuple[list[Design], Sequence[str]]] = {
        "HQC, level 1": (hqc, list(HQC_TIMES)[:3]),
        "Classic McEliece 348864": (
            [each for each in designs_of(runs.MCELIECE) if each.get("key_format") != "standard"],
            ["keygen_mean", "encap", *BOTH_STEPS],
        ),
    }
    plot(panels).savefig(ROOT / "docs/results.png", dpi=110)


if __name__ == "__main__":
    main()
