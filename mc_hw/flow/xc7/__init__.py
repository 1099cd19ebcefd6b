"""The Xilinx 7 series: synthesis, placement, routing, and bitstreams made, decoded and checked."""

__all__: list[str] = []
