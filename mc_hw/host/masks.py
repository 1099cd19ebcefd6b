"""What a simulated masked core needs beside the bytes: masks, and its secrets as shares."""

import random
from collections.abc import Iterable

from ..kem.shell.ports import SECRET_WIDTH

_WORD = (1 << SECRET_WIDTH) - 1


class Masks:
    """Reproducible from ``seed``, and so only for simulation. One share is the secret itself."""

    def __init__(self, seed: int, shares: int) -> None:
        self._random, self._is_shared = random.Random(f"masks {seed}"), shares == 2

    def draw(self, count: int) -> list[int]:
        return [self._random.getrandbits(SECRET_WIDTH) for _ in range(count)]

    def split(self, payloads: list[int]) -> list[int]:
        """A secret port's payloads. ``keep`` and ``last``, if there are any, move up."""
        if not self._is_shared:
            return payloads
        pairs = zip(payloads, self.draw(len(payloads)), strict=True)
        return [mask | (payload ^ mask) << SECRET_WIDTH for payload, mask in pairs]

    def join(self, payloads: Iterable[int]) -> list[int]:
        return [p >> SECRET_WIDTH ^ p & _WORD if self._is_shared else p for p in payloads]
