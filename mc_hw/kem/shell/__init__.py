"""What a user sees of every core: ports, framing, commands and statuses."""

__all__: list[str] = []
