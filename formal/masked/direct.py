"""A check of a netlist as a proof's method."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext

from amaranth.lib import wiring

from mc_hw.mutants import Mutant
from mc_hw.workers import ELABORATING

from ..kem.core import Core
from ..kem.whole import Stage
from ..proof import Direct


def on_netlist(make: Callable[[], wiring.Component], check: Callable[..., object]) -> Direct:
    """``check`` takes the netlist of ``make()``, and a ``deadline``."""

    def run(seconds: float, mutant: Mutant | None) -> Sequence[Stage]:
        with ELABORATING, mutant.planted() if mutant else nullcontext():
            core = Core.of(make())
        check(core, deadline=time.monotonic() + seconds)
        return ()

    return Direct(run)
