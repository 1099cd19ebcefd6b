"""The masked HQC core: a vector machine, its programs, and its shell."""

__all__: list[str] = []
