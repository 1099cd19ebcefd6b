"""SerialReedSolomonEncoder."""

from ..prim.wipe import Wipeable


class SerialReedSolomonEncoder(Wipeable):
    pass
