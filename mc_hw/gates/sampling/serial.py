"""SerialSampler."""

from ..prim.wipe import Wipeable


class SerialSampler(Wipeable):
    pass
