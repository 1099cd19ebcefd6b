"""A public check, such as ``check_shares``, as the method of a proof."""

from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext

from amaranth.lib import wiring

from mc_hw.mutants import Mutant
from mc_hw.workers import ELABORATING

from ..kem.verdicts import Refuted
from ..kem.whole import Stage
from ..proof import Direct
from ..runner import Outcome


def directly(
    check: Callable[..., Outcome],
    make: Callable[[], wiring.Component],
    assumptions: Collection[str] = (),
) -> Direct:
    """The check may assume nothing but the proof's ``assumptions``."""

    def run(seconds: float, mutant: Mutant | None) -> Sequence[Stage]:
        with ELABORATING, mutant.planted() if mutant else nullcontext():
            outcome = check(make(), timeout=seconds)
        if outcome.result == "unknown":
            raise TimeoutError
        if outcome.result == "fail":
            raise Refuted(outcome.detail)
        if further := [note for note in outcome.notes if note not in assumptions]:
            raise Refuted(f"the check had to assume more: {'; '.join(further)}")
        return ()

    return Direct(run)
