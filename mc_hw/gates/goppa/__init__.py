"""Goppa codes: syndromes, columns, Berlekamp-Massey, evaluation, the power sequence."""

__all__: list[str] = []
