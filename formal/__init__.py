"""The proofs, run by ``mc-hw prove``, and the constant-time check for components of your own."""

from .constant_time import check_constant_time
from .runner import Outcome

__all__ = ["Outcome", "check_constant_time"]
