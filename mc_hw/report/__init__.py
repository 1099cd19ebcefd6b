"""A core's measured cycles and area, and the published designs to compare with."""

__all__: list[str] = []
