"""SerialReedMullerDecoder."""

from ..prim.wipe import Wipeable


class SerialReedMullerDecoder(Wipeable):
    pass
