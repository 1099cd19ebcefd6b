"""Finding pieces of secrets in what a port shows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

# Random bytes match such a piece by chance once in 2^64 times. A sparse vector needs longer ones.
_PIECE_BYTES, _PIECE_WEIGHT = 8, 4


def pieces_of(secret: bytes) -> Iterator[bytes]:
    """The shortest runs that have eight bytes, of which the first and three more are not zero.

    A secret that is too short for that is a single piece.
    """
    marks = [index for index, byte in enumerate(secret) if byte]
    runs = (
        secret[start : max(start + _PIECE_BYTES, last + 1)]
        for start, last in zip(marks, marks[_PIECE_WEIGHT - 1 :], strict=False)
    )
    yield from [run for run in runs if len(run) >= _PIECE_BYTES] or [secret] * bool(marks)


class Secrets:
    """Named secrets, indexed by how their pieces begin."""

    def __init__(self, secrets: Mapping[str, bytes]) -> None:
        self._names: dict[bytes, str] = {}
        for name, secret in secrets.items():
            for piece in pieces_of(secret):
                self._names.setdefault(piece, name)
        self._short = [piece for piece in self._names if len(piece) < _PIECE_BYTES]
        self._by_head = defaultdict(list)
        for piece in self._names:
            self._by_head[piece[:_PIECE_BYTES]].append(piece)

    def pieces_in(self, shown: bytes) -> set[bytes]:
        heads = {shown[start : start + _PIECE_BYTES] for start in range(len(shown))}
        likely = (piece for head in heads & self._by_head.keys() for piece in self._by_head[head])
        return {piece for piece in (*likely, *self._short) if piece in shown}

    def name_of(self, pieces: set[bytes]) -> str:
        """The secret that was named first, of those that these are pieces of."""
        return next(name for piece, name in self._names.items() if piece in pieces)
