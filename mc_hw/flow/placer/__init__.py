"""A placer."""
