"""Contracts."""

from ..contract import Contract


class SegmentMultiplier(Contract):
    pass
