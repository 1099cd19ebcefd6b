"""The measured tables of the pages on buses, boards, leakage and the systemizer."""

from collections.abc import Iterator
from typing import Any

from benchmarks import runs

from .markdown import table

_LEAKS = {
    "early-exit": "the comparison gives up at the first difference",
    "early-stop": "the key sampler stops when it has enough positions",
    "one-cycle": "a rejection takes one cycle more, while all streams stall 10% of the time",
    "short-search": "the serial sampler stops its search at a duplicate",
    "short-pass": "the segment multiplier cuts a pass short for an odd position",
    "early-peak": "the serial Reed-Muller decoder stops at a high peak",
    "zero-discrepancy": "the serial Reed-Solomon decoder skips an iteration that changes nothing",
}
# Table 4 of Chen et al.: the check and the finish, at the widths 32, 64 and 128.
_PAPER = {
    "hea": {32: (160_000, 1_800_000), 64: (44_630, 459_400), 128: (14_510, 120_600)},
    "spea": {32: (233_600, 1_588_000), 64: (62_930, 408_700), 128: (18_990, 109_100)},
    "dpea": {32: (160_000, 1_653_000), 64: (44_630, 441_100), 128: (14_510, 125_100)},
}


def _builds(heading: str, labelled: dict[str, str]) -> str:
    def row(label: str, run: str) -> list[object]:
        built = runs.record(run)
        if not built["verified"]:
            raise ValueError(f"the manual says that its builds are verified, unlike {run}")
        return [label, built["lut"], built["bram"], built["fmax_mhz"]]

    return table([heading, "LUT", "BRAM36", "MHz"], (row(*each) for each in labelled.items()))


def _controls() -> Iterator[list[object]]:
    for control in runs.record(runs.CONTROLS)["controls"]:
        name = control["name"].removeprefix("control/")
        yield [f"`{name}`", _LEAKS[name], control["samples"][0], round(control["t"], 1)]


def _power(run: str) -> list[object]:
    (test,) = runs.record(run)["tests"]
    parts: dict[str, Any] = test["parts"]
    finite = sorted((t, part) for part, t in parts.items() if t and t > test["threshold"])
    leaks = [f"`{part}` ∞" for part, t in parts.items() if t is None]
    leaks += [f"`{part}` {t:.0f}" for t, part in reversed(finite)]
    options = run.removeprefix("leakage ").partition(" --power")[0]
    return [f"`{options}`", round(test["threshold"], 1), ", ".join(leaks)]


def _systemizer() -> Iterator[list[object]]:
    for run in runs.record(runs.SYSTEMIZER)["runs"]:
        check, finish = _PAPER[run["schedule"]][run["width"]]
        yield [f'`"{run["schedule"]}"`', run["width"], run["check"], check, run["finish"], finish]


def _speeds() -> str:
    rows: dict[tuple[int, int], list[object]] = {}
    for run in runs.record(runs.T_TEST)["speed"]:
        shape = run["traces"], run["points"]
        rows.setdefault(shape, [*shape]).append(f"{run['ours']:,} / {run['scalib']:,}")
    return table(["traces", "points", "order 1", "order 2", "order 3"], rows.values())


def _memory() -> str:
    keys = ("traces", "points", "dtype", "file_mb", "memory_mb")
    rows = ([run[key] for key in keys] for run in runs.record(runs.T_TEST)["memory"])
    return table(["traces", "points", "type", "file, MB", "peak memory, MB"], rows)


def _front_end_areas() -> str:
    rows = ([label, *area.values()] for label, area in runs.record(runs.FRONT_END_AREAS).items())
    return table(["what it adds to a core, under Yosys", "LUT", "FF", "BRAM36"], rows)


def _driver_speed() -> str:
    ways = {"plain": "a plain loop", "aligned": "the driver", "unaligned": "on unaligned buffers"}
    rows = (
        [f"{name}: {label}", *runs.record(run)[way].values()]
        for name, run in runs.DRIVERS.items()
        for way, label in ways.items()
    )
    tests = (f"{runs.record(run)['self']['test']:,} for {n}" for n, run in runs.DRIVERS.items())
    speeds = table(["", "KEYGEN", "ENCAP", "DECAP"], rows).strip()
    return f"{speeds}\n\nThe self-test takes {' and '.join(tests)}."


def blocks() -> dict[str, str]:
    boards = {f"`{run.removeprefix('build ')}`": run for run in runs.BOARDS}
    power = ["`mc-hw leakage ... --power --tests decap/key`", "threshold", "|t| above it, by part"]
    return {
        "boards": _builds("`mc-hw build`", boards),
        "front-ends": _builds("front end", runs.FRONT_ENDS),
        "front-end-areas": _front_end_areas(),
        "driver-speed": _driver_speed(),
        "controls": table(["control", "leak", "samples a class", "|t| with seed 0"], _controls()),
        "power": table(power, map(_power, runs.POWER)),
        "t-test-speed": _speeds(),
        "t-test-memory": _memory(),
        "systemizer": table(
            ["`schedule`", "`width`", "check", "paper", "finish", "paper"], _systemizer()
        ),
    }
