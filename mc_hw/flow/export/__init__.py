"""A core as Verilog, and the files that go with it."""

__all__: list[str] = []
