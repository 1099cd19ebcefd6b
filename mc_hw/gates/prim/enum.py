"""Amaranth's shaped enum, which type checkers would not know for an enum."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import enum

    class Enum(enum.Enum):
        def __init_subclass__(cls, *, shape: int) -> None: ...

else:
    from amaranth.lib.enum import Enum

__all__ = ["Enum"]
