"""Arithmetic in GF(2^m), and vectors of elements folded onto a narrow datapath."""

__all__: list[str] = []
