"""ByteReedMullerEncoder."""

from ..prim.wipe import Wipeable


class ByteReedMullerEncoder(Wipeable):
    pass
