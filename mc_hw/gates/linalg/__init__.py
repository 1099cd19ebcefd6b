"""Linear algebra over GF(2): elimination, pivot search, table products, transposition."""

__all__: list[str] = []
