"""Boards: their platforms, and the top that puts a core behind a serial port."""

from .top import BoardTop

__all__ = ["BoardTop"]
