"""Contracts."""

from ..contract import Contract


class ByteReedMullerEncoder(Contract):
    pass


class SerialReedMullerDecoder(Contract):
    pass
