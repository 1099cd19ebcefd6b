"""SerialReedSolomonDecoder."""

from ..prim.wipe import Wipeable


class SerialReedSolomonDecoder(Wipeable):
    pass
