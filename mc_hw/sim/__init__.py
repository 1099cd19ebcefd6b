"""The compiled simulator: a netlist as C, and a test bench for streams."""

__all__: list[str] = []
