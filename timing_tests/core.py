"""Which campaign a core gets."""

import os
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from mc_hw.kem import HQC, McEliece
from mc_hw.kem.choice import CoreChoice

from .campaign import Campaign
from .masked.campaign import MaskedCampaign
from .result import LeakageResult


def campaign_for(core: CoreChoice, *, power: bool, **options: Any) -> Campaign:
    kind = MaskedCampaign if core.masked and power else Campaign
    return kind(core=core, power=power, **options)


def measure_core(
    core: HQC | McEliece,
    tests: str = "*",
    *,
    samples: int | None = None,
    seed: int = 0,
    power: bool = False,
    order: int = 1,
    stall: float = 0.0,
    executor: Executor | None = None,
    jobs: int | None = None,
    state: str | os.PathLike[str] | None = None,
    traces_out: str | os.PathLike[str] | None = None,
) -> list[LeakageResult]:
    """The campaign of ``mc-hw leakage``, whose options these are, on a core like ``core``.

    It runs on ``executor``, any of ``concurrent.futures``, or else in processes of its own.
    ``jobs`` is how many tasks run at once; by default, one for each processor.
    """
    campaign = campaign_for(
        CoreChoice.of(core),
        samples=samples,
        seed=seed,
        pattern=tests,
        power=power,
        stall=stall,
        order=order,
    )
    return campaign.run(
        jobs=jobs,
        executor=executor,
        state=None if state is None else Path(state),
        traces_out=None if traces_out is None else Path(traces_out),
    )
