"""Fixed-weight samplers, their duplicate check, and positions scattered into words."""

__all__: list[str] = []
