"""The ``mc-hw`` command."""

from .group import main

__all__ = ["main"]
