"""A core as memory-mapped registers: the map, AXI4-Lite, Wishbone and the C driver."""

__all__: list[str] = []
