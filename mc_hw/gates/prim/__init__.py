"""Primitives that all hardware may use: logic idioms, streams, FIFO, RAM and the wipe."""

__all__: list[str] = []
