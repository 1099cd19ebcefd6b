"""What a bitstream really holds: decoded, compared with its design, timed and simulated."""

__all__: list[str] = []
