"""A command's randomness, as words for the ``random`` stream."""

import os
from collections.abc import Callable, Iterable, Sequence
from io import BytesIO
from typing import Self

from ..kem import Op
from ..kem.shell.ports import LIKE, SECRET_WIDTH
from ..spec.catalog import Parameters
from ..spec.mceliece.kem import ROUND_LIMIT, STUCK
from .frames import pack_words

# All the bytes, or a function that is called with the size of each request.
Random = bytes | Callable[[int], bytes]


def requests_of(params: Parameters, op: Op | None) -> Sequence[int]:
    """What a command asks for. It may ask again: for a failed round, or for a second seed."""
    requests = {Op.KEYGEN: params.keygen_requests, Op.ENCAP: params.encap_requests}
    return () if op is None else requests.get(LIKE.get(op, op), ())


class RandomWords:
    """Each call gives the words for ``requests`` once more, each request on a fresh word.

    A core cannot give up a command. So if the randomness fails in the middle of one, or is stuck,
    the operating system's stands in, and ``error`` says why the result must be thrown away.
    """

    def __init__(self, name: str, requests: Sequence[int], random: Random) -> None:
        self._name, self._requests = name, requests
        self._read = random if callable(random) else BytesIO(random).read
        self._drawn = self._rounds = 0
        self.error: Exception | None = None

    @classmethod
    def for_command(cls, params: Parameters, ops: Iterable[Op], code: int, random: Random) -> Self:
        """A command that is not among the core's ``ops`` asks for nothing."""
        known = next((op for op in ops if op.value == code), None)
        return cls(known.name if known else "", requests_of(params, known), random)

    def __call__(self) -> list[int]:
        try:
            parts = self._draw()
        except Exception as error:
            self.error = self.error or error
            parts = [os.urandom(size) for size in self._requests]
        return [word for part in parts for word in pack_words(part, SECRET_WIDTH)]

    def _draw(self) -> list[bytes]:
        self._rounds += 1
        if self._rounds > ROUND_LIMIT:
            raise ValueError(STUCK)
        parts = [self._read(size) for size in self._requests]
        needed = self._drawn + sum(self._requests)
        self._drawn += sum(map(len, parts))
        if list(map(len, parts)) != list(self._requests):
            raise ValueError(f"{self._name} needs {needed} random bytes, not {self._drawn}")
        return parts
