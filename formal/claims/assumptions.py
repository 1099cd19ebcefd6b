"""Assumptions that several families list."""

NO_STALLS = "no stalls"
# Memories and registers then hold their initial values, not what an earlier job left.
FIRST_USE = "the first use after power-up"
