"""The contracts of what only Classic McEliece's KEYGEN has, and plain models of its routes."""
