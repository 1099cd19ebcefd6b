"""HQC's arithmetic: the sparse multiplier, and the Reed-Muller and Reed-Solomon codes."""

__all__: list[str] = []
