"""Boards: their platforms, and the top that puts a core behind a serial port."""

from ._top import BoardTop

__all__ = ["BoardTop"]
