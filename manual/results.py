"""The page of results and the README's tables, from the benchmarks' records."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from string import Template
from typing import Any

from benchmarks import runs
from mc_hw.report.published import published
from mc_hw.spec import parameter_set
from mc_hw.spec.hqc.parameters import ROUND_4

from .dominance import Design, closest
from .markdown import cell, table

HQC_COMMANDS = {"keygen": "KEYGEN", "encap": "ENCAP", "load_key": "LOAD_KEY", "decap": "DECAP"}
MCELIECE_COMMANDS = {
    "keygen": "KEYGEN",
    "keygen_retry": "retry",
    "keygen_mean": "KEYGEN, mean",
    "encap": "ENCAP",
    "decap": "DECAP",
}
ADDED_COMMANDS = {
    "keygen_ahead": "KEYGEN_AHEAD",
    "load_peer": "LOAD_PEER",
    "encap_peer": "ENCAP_PEER",
}
BOTH_STEPS = {"load_key_and_decap": "LOAD_KEY + DECAP"}
RESOURCES = {"lut": "LUT", "ff": "FF", "bram": "BRAM36", "dsp": "DSP"}


HQC_TIMES = {c: (HQC_COMMANDS | BOTH_STEPS)[c] for c in ("keygen", "encap", "decap", *BOTH_STEPS)}
MCELIECE_TIMES = {c: MCELIECE_COMMANDS[c] for c in ("keygen_mean", "encap", "decap")} | BOTH_STEPS

# The rows of the README.
_HQC_HEADLINES = (
    "hqc-1, fast",
    "hqc-1, small",
    "hqc-1, tiny",
    "hqc-1, masked",
    "hqc-3, fast",
    "hqc-5, fast",
)
_MCELIECE_HEADLINES = ("348864, fast", "348864f, fast", "348864, small")
_HEADLINE_RIVALS = (
    "hqc-1: Deshpande et al., HighSpeed",
    "348864: Chen et al., joint HS",
    "348864: Mckeycutter, keygen only",
)


def _at_each_level(core: Design) -> list[Design]:
    return [core | level for level in core.get("by_level") or [{}]]


def designs_of(reports: Iterable[str]) -> list[Design]:
    """Our cores, with the published designs of each size after the last core of that size."""
    groups: dict[str, list[Design]] = {}
    for run, core in ((r, each) for r in reports for each in _at_each_level(runs.record(r))):
        if core["profile"] == "custom":
            core["profile"] = run.partition("--profile ")[2].split()[0]
        notes = ", compact key" * (core["key_format"] == "compact")
        notes += f", {core['ops'][0].upper()} only" * (len(core["ops"]) == 1)
        notes += ", peer key" * core.get("peer_key", 0) + ", batch" * core.get("batch", 0)
        notes += f", {core.get('key_slots')} key slots" * bool(core.get("key_slots"))
        notes += f", width {core['width']}" * (core["width"] != runs.WIDTHS.get(core["profile"]))
        notes += ", wide tile" * ("tile_bits=256" in run)
        notes += ", level at run time" * bool(core.get("levels"))
        core["design"] = f"**{short_name(core)}, {core['profile']}**{notes}"
        core["published"], _ = published(parameter_set(core["set"]))
        groups.setdefault(json.dumps(core["published"]), []).append(core)
    return [design for others, ours in groups.items() for design in (*ours, *json.loads(others))]


def is_plain(design: Design) -> bool:
    """A published design, or a core of ours with all operations, one level and one key."""
    has_more = design.get("levels") or design.get("key_slots")
    return "ops" not in design or (len(design["ops"]) > 1 and not has_more)


def known_rows(headings: Iterable[str], rows: Iterable[Sequence[Any]]) -> str:
    return table(["", *headings], (row for row in rows if any(row[1:])))


def short_name(core: Design) -> str:
    return core["set"].removeprefix("mceliece")


def row_name(design: Design, designs: list[Design]) -> str:
    """A paper's design has one name at all sizes, so its size goes in front."""
    if "published" in design:
        return design["design"]
    rival = next(d for d in designs if design in d.get("published", ()))
    return f"{short_name(rival).removesuffix('f')}: {design['design']}"


def cycles(designs: list[Design], commands: dict[str, str]) -> str:
    return known_rows(
        commands.values(),
        ([row_name(d, designs), *map(d["cycles"].get, commands)] for d in designs),
    )


def area_and_time(designs: list[Design], commands: dict[str, str]) -> str:
    return known_rows(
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


def dominance(designs: list[Design], commands: dict[str, str]) -> Iterator[list[object]]:
    """A row for each published design. Like the papers, ours has no `f` and one level."""
    for other in (design for design in designs if "published" not in design):
        cores = [d for d in designs if other in d.get("published", ()) and _is_comparable(d)]
        cores = [core for core in cores if other["cycles"].keys() <= core["cycles"].keys()]
        core, losses = closest(cores, other, commands)
        verdict = [None, f"{core['design']}: {'; '.join(map(str, losses))}"]
        yield [row_name(other, designs), *(verdict if losses else [core["design"], None])]


def _is_comparable(core: Design) -> bool:
    is_round_4 = core["revision"] == ROUND_4
    return not (
        core["set"].endswith("f") or is_round_4 or core.get("levels") or core.get("key_slots")
    )


def _knobs() -> str:
    def row(part: dict[str, Any]) -> list[object]:
        fast, small = part["fast"], part["small"]
        changes = (f"`{k}` {value} → {small['knobs'][k]}" for k, value in fast["knobs"].items())
        label = f"{short_name(part)}: {part['part'].replace('_', ' ')}"
        return [label, ", ".join(changes), fast["lut"], small["lut"], fast["bram"], small["bram"]]

    headings = ["knobs, `fast` → `small`", "LUT, `fast`", "`small`", "BRAM36, `fast`", "`small`"]
    return known_rows(headings, map(row, runs.record(runs.KNOBS)["parts"]))


def _exports(designs: list[Design]) -> str:
    def row(export: dict[str, Any]) -> list[object]:
        def is_same(core: Design) -> bool:
            built = core.get("set"), core.get("profile"), core.get("levels") or []
            return built == (export["set"], export["profile"], export["levels"])

        core = next(filter(is_same, designs))
        return [core["design"], *(export["area"][key] for key in ("lut", "ff", "bram"))]

    return known_rows(["LUT", "FF", "BRAM36"], map(row, runs.record(runs.EXPORTS)["cores"]))


def _headlines(
    designs: list[Design], ours: Sequence[str], commands: dict[str, str], key: str = ""
) -> str:
    def row(design: Design) -> list[object]:
        name = row_name(design, designs).removesuffix(key)
        cycles, times = design["cycles"], design["microseconds"]
        both = (f"{cell(cycles[c])} ({cell(times[c])})" if c in cycles else "" for c in commands)
        return [name, design["area"]["lut"], design["area"]["bram"], design["fmax_mhz"], *both]

    names = [*(f"**{name}**{key}" for name in ours), *_HEADLINE_RIVALS]
    routed = [design for design in designs if design["fmax_mhz"] and is_plain(design)]
    chosen = (d for name in names for d in routed if row_name(d, designs).startswith(name))
    return known_rows(["LUT", "BRAM36", "MHz", *commands.values()], map(row, chosen))


def pages() -> dict[str, str]:
    hqc, mceliece = designs_of(runs.HQC), designs_of(runs.MCELIECE)
    hqc_commands, mceliece_commands = HQC_COMMANDS | BOTH_STEPS, MCELIECE_COMMANDS | BOTH_STEPS
    template = Template(Path(__file__).with_suffix(".md.in").read_text(encoding="utf-8"))
    page = template.substitute(
        hqc_cycles=cycles(hqc, hqc_commands),
        hqc_area=area_and_time(hqc, HQC_TIMES),
        mceliece_cycles=cycles(mceliece, mceliece_commands),
        mceliece_area=area_and_time(mceliece, MCELIECE_TIMES),
        mceliece_additions=cycles(mceliece, ADDED_COMMANDS),
        sponge_of_two_rounds=cell(runs.record(runs.KNOBS)["sponge_of_two_rounds"]["lut"]),
        exports=_exports(hqc),
        knobs=_knobs(),
        dominance=table(
            ["published design", "is dominated by", "or our nearest core, and where it loses"],
            [*dominance(hqc, hqc_commands), *dominance(mceliece, mceliece_commands)],
        ),
    )
    return {"docs/results.md": page}


def blocks() -> dict[str, str]:
    hqc, mceliece = designs_of(runs.HQC), designs_of(runs.MCELIECE)
    return {
        "hqc-speed": _headlines(hqc, _HQC_HEADLINES, HQC_COMMANDS),
        "mceliece-speed": _headlines(
            mceliece, _MCELIECE_HEADLINES, MCELIECE_TIMES, ", compact key"
        ),
    }
