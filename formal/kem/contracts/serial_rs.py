"""Contracts."""

from ..contract import Contract


class SerialReedSolomonDecoder(Contract):
    pass


class SerialReedSolomonEncoder(Contract):
    pass
