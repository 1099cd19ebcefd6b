"""SegmentMultiplier."""

from ..prim.wipe import Wipeable


class SegmentMultiplier(Wipeable):
    pass
