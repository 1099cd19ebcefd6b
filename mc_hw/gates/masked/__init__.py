"""First-order masking: shares, the gadgets in which they meet, and a generator of masks."""

__all__: list[str] = []
