"""Sorting, and the Beneš network with its control bits."""

__all__: list[str] = []
