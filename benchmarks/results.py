"""``make results``: writes docs/results.md and its plot from what ``mc-hw report`` measures."""

import json
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from string import Template
from typing import Any

import knobs
from matplotlib.figure import Figure

Design = dict[str, Any]

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
WIDTHS = {"fast": 128, "small": 32}
COMPACT = "--key-format compact"
ROUTE, NO_AREA = "--route", "--no-area"

# Each set with its options, and what is measured beyond cycles in the profiles `fast` and `small`.
HQC = [
    ("hqc-1", "", {"fast": ROUTE, "small": ROUTE}),
    ("hqc-128", "", {"fast": ROUTE, "small": ROUTE}),
    ("hqc-3", "", {"fast": ROUTE, "small": ROUTE}),
    ("hqc-192", "", {"fast": NO_AREA, "small": NO_AREA}),
    ("hqc-5", "", {"fast": ROUTE, "small": ROUTE}),
    ("hqc-256", "", {"fast": NO_AREA, "small": NO_AREA}),
]
# The papers have no `f`, so the sets without it come first, and are the ones compared with them.
MCELIECE = [
    ("mceliece348864", COMPACT, {"fast": ROUTE, "small": ROUTE}),
    ("mceliece348864f", COMPACT, {"fast": ROUTE, "small": ROUTE}),
    ("mceliece348864f", "", {"fast": NO_AREA}),
    ("mceliece6960119", "", {"fast": NO_AREA}),
    ("mceliece8192128", COMPACT, {"fast": NO_AREA}),
    ("mceliece8192128f", COMPACT, {"fast": "", "small": NO_AREA}),
    ("mceliece8192128", "--ops encap", {"small": ROUTE}),
]
HQC_COMMANDS = {"keygen": "KEYGEN", "encap": "ENCAP", "load_key": "LOAD_KEY", "decap": "DECAP"}
MCELIECE_COMMANDS = {
    "keygen": "KEYGEN",
    "keygen_retry": "retry",
    "keygen_mean": "KEYGEN, mean",
    "encap": "ENCAP",
    "decap": "DECAP",
}
BOTH_STEPS = {"load_key_and_decap": "LOAD_KEY + DECAP"}
RESOURCES = {"lut": "LUT", "ff": "FF", "bram": "BRAM36", "dsp": "DSP"}


def measure(cores: Iterable[tuple[str, str, dict[str, str]]]) -> list[Design]:
    """Our cores, with the published designs of each size after the last core of that size."""
    groups: dict[str, list[Design]] = {}
    for name, options, profiles in cores:
        for profile, extent in profiles.items():
            arguments = f"{name} --profile {profile} --width {WIDTHS[profile]} {options} {extent}"
            print("mc-hw report", arguments, file=sys.stderr)
            command = [sys.executable, "-m", "mc_hw", "report", *arguments.split(), "--json"]
            core = json.loads(subprocess.check_output(command))
            notes = {COMPACT: ", compact key", "--ops encap": ", ENCAP only", "": ""}[options]
            core["design"] = f"**{short_name(core)}, {profile}**{notes}"
            groups.setdefault(json.dumps(core["published"]), []).append(core)
    return [design for others, ours in groups.items() for design in (*ours, *json.loads(others))]


def table(headings: Iterable[str], rows: Iterable[Sequence[Any]]) -> str:
    def cell(value: Any) -> str:
        return f"{value:,}".removesuffix(".0") if isinstance(value, int | float) else value or ""

    head = ["", *headings]
    lines = [head, ["---"] + ["--:"] * (len(head) - 1)]
    lines += [list(map(cell, row)) for row in rows if any(row[1:])]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def short_name(core: Design) -> str:
    return core["set"].removeprefix("mceliece")


def row_name(design: Design, designs: list[Design]) -> str:
    """A paper's design has one name at all sizes, so its size goes in front."""
    if "published" in design:
        return design["design"]
    rival = next(d for d in designs if design in d.get("published", ()))
    return f"{short_name(rival).removesuffix('f')}: {design['design']}"


def cycles(designs: list[Design], commands: dict[str, str]) -> str:
    return table(
        commands.values(),
        ([row_name(d, designs), *map(d["cycles"].get, commands)] for d in designs),
    )


def area_and_time(designs: list[Design], commands: dict[str, str]) -> str:
    return table(
        [*RESOURCES.values(), "MHz", *(f"{label}, µs" for label in commands.values())],
        (
            [
                row_name(design, designs),
                *map((design["area"] or {}).get, RESOURCES),
                design["fmax_mhz"],
                *map(design["microseconds"].get, commands),
            ]
            for design in designs
        ),
    )


def figures(design: Design, commands: dict[str, str]) -> dict[str, float]:
    """All that is known of a design, by label."""
    found = {f"{label} cycles": design["cycles"].get(c) for c, label in commands.items()}
    found |= {f"{label} µs": design["microseconds"].get(c) for c, label in commands.items()}
    found |= {label: (design["area"] or {}).get(key) for key, label in RESOURCES.items()}
    found["MHz"] = design["fmax_mhz"]
    return {label: value for label, value in found.items() if value is not None}


def losses(designs: list[Design], commands: dict[str, str]) -> Iterator[str]:
    """Each published figure that beats our first core of its size and profile to have one."""
    for other in (design for design in designs if "published" not in design):
        theirs = figures(other, commands)
        for core in designs:
            if other not in core.get("published", ()) or core["profile"] != other["compares_with"]:
                continue
            ours = figures(core, commands)
            compared = {label: theirs.pop(label) for label in ours if label in theirs}
            better = [
                f"{label} {value:,} against {ours[label]:,}".replace(".0 ", " ").removesuffix(".0")
                for label, value in compared.items()
                if (value > ours[label] if label == "MHz" else value < ours[label])
            ]
            if better:
                yield f"- {other['design']} beats {core['design']}: {'; '.join(better)}."


def plot(panels: dict[str, tuple[list[Design], Sequence[str]]]) -> Figure:
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, (title, (designs, commands)) in zip(
        figure.subplots(1, 2), panels.items(), strict=True
    ):
        for design in designs:
            if design["area"] and all(command in design["microseconds"] for command in commands):
                point = design["area"]["lut"], sum(map(design["microseconds"].get, commands))
                ours = "published" in design
                axes.plot(*point, "o" if ours else "s", color="tab:blue" if ours else "tab:gray")
                label = f"{short_name(design)}, {design['profile']}" if ours else design["design"]
                axes.annotate(label, point, xytext=(6, 3), textcoords="offset points", size=8)
        axes.set(title=title, yscale="log", xlabel="LUTs: blue from Yosys, grey from Vivado")
        axes.set(ylabel="keygen + encap + decap, µs", xlim=(0, 1.35 * axes.get_xlim()[1]))
        axes.grid(alpha=0.3, which="both")
    return figure


def main() -> None:
    hqc, mceliece = measure(HQC), measure(MCELIECE)
    hqc_commands, mceliece_commands = HQC_COMMANDS | BOTH_STEPS, MCELIECE_COMMANDS | BOTH_STEPS
    hqc_times = {c: hqc_commands[c] for c in ("keygen", "encap", "decap", *BOTH_STEPS)}
    mceliece_times = {c: mceliece_commands[c] for c in ("keygen_mean", "encap", *BOTH_STEPS)}
    page = Template((HERE / "results.md.in").read_text(encoding="utf-8")).substitute(
        hqc_cycles=cycles(hqc, hqc_commands),
        hqc_area=area_and_time(hqc, hqc_times),
        mceliece_cycles=cycles(mceliece, mceliece_commands),
        mceliece_area=area_and_time(mceliece, mceliece_times),
        sponge_of_two_rounds=f"{knobs.sponge_luts(rounds_per_cycle=2):,}",
        knobs=table(knobs.HEADINGS, knobs.rows()),
        losses="\n".join([*losses(hqc, hqc_commands), *losses(mceliece, mceliece_commands)]),
    )
    (DOCS / "results.md").write_text(page, encoding="utf-8")
    panels: dict[str, tuple[list[Design], Sequence[str]]] = {
        "HQC, level 1": ([d for d in hqc if d.get("set", "hqc-1") == "hqc-1"], list(hqc_times)[:3]),
        "Classic McEliece 348864": (mceliece, list(mceliece_times)),
    }
    plot(panels).savefig(DOCS / "results.png", dpi=110)


if __name__ == "__main__":
    main()
