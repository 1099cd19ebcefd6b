"""The systemizer's cycles on 768 x 3488, without loading and reading."""

from typing import Any

from mc_hw.gates import Systemizer
from mc_hw.host import Bench

_ROWS, _COLUMNS = 768, 3488


def _cycles(schedule: str, width: int) -> dict[str, Any]:
    """No count depends on the matrix, so (I | 0) will do."""
    bench = Bench(Systemizer(rows=_ROWS, columns=_COLUMNS, width=width, schedule=schedule))
    starts = range(0, _ROWS, width)
    bench.send("i", [1 << row >> at & (1 << width) - 1 for row in range(_ROWS) for at in starts])
    (verdict,) = bench.wait("verdict")
    check = verdict.cycle - bench.collect("i")[-1].cycle
    bench.send("i", [0] * _ROWS * len(range(_ROWS, _COLUMNS, width)))
    (first,) = bench.wait("o", limit=4_000_000)
    finish = first.cycle - bench.collect("i")[-1].cycle
    return {"schedule": schedule, "width": width, "check": check, "finish": finish}


def measure() -> dict[str, Any]:
    sizes = [(schedule, width) for schedule in ("hea", "spea", "dpea") for width in (32, 64, 128)]
    return {"runs": [_cycles(*size) for size in sizes]}
