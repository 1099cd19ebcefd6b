"""Single bit flips in the simulator, run by ``mc-hw faults`` or on a component of yours."""

from .component import inject_faults
from .parallel import inject_core_faults
from .result import FaultResult, FaultRun
from .scenario import Flip, Scenario, Step

__all__ = [
    "FaultResult",
    "FaultRun",
    "Flip",
    "Scenario",
    "Step",
    "inject_core_faults",
    "inject_faults",
]
