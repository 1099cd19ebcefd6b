"""Keccak-f[1600] and the sponges over it, each at full width and a byte of a lane at a time."""

__all__: list[str] = []
