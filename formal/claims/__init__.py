"""The claims, a module for each family. Each has a function ``proofs``."""
