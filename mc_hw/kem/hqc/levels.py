"""The parameter sets of a core that chooses its level at run time."""

from collections.abc import Iterable

from ...checks import check_choice
from ...spec import HQCParameters
from ...spec.catalog import Parameters
from ...spec.hqc.parameters import LEVELS


def level_sets(params: Parameters, levels: Iterable[int]) -> dict[int, HQCParameters]:
    """The set of each of ``levels``, the highest first. ``params`` must be that one."""
    if isinstance(levels, str | bytes) or not isinstance(levels, Iterable):
        raise TypeError(f"levels must be some of 1, 3 and 5, such as (1, 3, 5), not {levels!r}")
    chosen = list(levels)
    for level in chosen:
        check_choice("a level", level, LEVELS)
    sets = {level: LEVELS[level] for level in sorted(chosen, reverse=True)}
    if sets and params not in LEVELS.values():
        raise ValueError(f"levels are for hqc-1, hqc-3 and hqc-5, not for {params.name}")
    if sets and params != (highest := sets[max(sets)]):
        raise ValueError(
            f"the set names the highest level, so it must be {highest.name}, not {params.name}"
        )
    return sets
