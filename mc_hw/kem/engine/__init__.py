"""The microcoded engine: steps, the scoreboard that issues them, a crossbar and scratchpads."""

__all__: list[str] = []
