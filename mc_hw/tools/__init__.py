"""Outside programs, the cache of what they make, and Yosys's netlists."""

__all__: list[str] = []
