"""Symbolic integers, the circuits that they build, and a SAT solver for those."""
