"""What each part of a core does, with the invariants that prove it."""
