"""What the host needs of a serial port, real or simulated."""

from typing import Protocol, runtime_checkable

_BITS_PER_BYTE = 10


@runtime_checkable
class Port(Protocol):
    """An open port with a clock of its own. ``write`` and ``read`` fail with ``OSError``.

    ``name`` is for messages. ``latency`` is the seconds that the bridge may hold bytes back.
    """

    name: str
    latency: float

    def set_baud(self, baud: int) -> None:
        """Switch to this rate, or raise ``ValueError``."""

    def write(self, data: bytes) -> None: ...

    def read(self, seconds: float) -> bytes:
        """Wait up to ``seconds`` for a byte, and return all that has come, maybe nothing."""

    def now(self) -> float:
        """The port's time in seconds, in which all waits are measured."""

    def close(self) -> None: ...


def line_seconds(size: int, baud: int) -> float:
    """How long ``size`` bytes take on the line."""
    return size * _BITS_PER_BYTE / baud
