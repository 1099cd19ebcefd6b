"""Binary fields GF(2^m)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import xor
from typing import Any


@dataclass(frozen=True)
class Field:
    """GF(2)[z] modulo an irreducible polynomial. Bit i of an integer is its coefficient of z^i."""

    modulus: int

    @property
    def bits(self) -> int:
        return self.modulus.bit_length() - 1

    def multiply(self, a: Any, b: Any) -> Any:
        """The product of two integers, or of two Amaranth values."""
        mask = (1 << self.bits) - 1
        product = 0
        for i in range(self.bits):
            product ^= a & -(b >> i & 1) & mask
            a = (a << 1 ^ self.modulus & -(a >> (self.bits - 1) & 1)) & mask
        return product

    def combine(self, scalars: Sequence[Any], vectors: Sequence[Sequence[Any]]) -> list[Any]:
        """The sum of the vectors, each times its scalar."""
        columns = zip(*vectors, strict=True)
        return [reduce(xor, map(self.multiply, column, scalars)) for column in columns]

    def power(self, base: int, exponent: int) -> int:
        """``base`` to any integer power; zero to any power but 0 gives zero."""
        if base == 0:
            return int(exponent == 0)
        result = 1
        for bit in f"{exponent % ((1 << self.bits) - 1):b}":
            result = self.multiply(result, result)
            if bit == "1":
                result = self.multiply(result, base)
        return result

    def inverse(self, a: int) -> int:
        """1/a, and zero for zero."""
        return self.power(a, -1)
