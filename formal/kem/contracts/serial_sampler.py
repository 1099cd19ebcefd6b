"""Contracts."""

from ..contract import Contract


class SerialSampler(Contract):
    pass
