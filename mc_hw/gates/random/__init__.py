"""Random words from a noise source."""

__all__: list[str] = []
