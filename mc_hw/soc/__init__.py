"""A core as a peripheral of a system on chip."""

from .litex import add_to_litex

__all__ = ["add_to_litex"]
