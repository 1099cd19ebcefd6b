"""The proofs, run by ``mc-hw prove``, and the checks for components of your own."""

from .constant_time import check_constant_time
from .masking.checks import check_copies, check_probes, check_shares, sample_probes
from .runner import Outcome

__all__ = [
    "Outcome",
    "check_constant_time",
    "check_copies",
    "check_probes",
    "check_shares",
    "sample_probes",
]
