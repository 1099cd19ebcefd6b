"""A serial port of the operating system, through pyserial."""

import sys
import time
from contextlib import suppress

import serial

from .port import line_seconds

PORT_ERRORS: tuple[type[Exception], ...] = (ValueError, OSError, OverflowError, NotImplementedError)
if sys.platform != "win32":
    import termios

    PORT_ERRORS += (termios.error,)

# An FTDI bridge holds a short reply back for 16 ms.
_USB_SECONDS = 0.03
# Fixed, since pyserial programs the port anew for each change of its time-out.
_POLL_SECONDS = 0.005
# More than a block in which every byte is escaped.
_WRITE_BYTES = 1 << 14


class SystemPort:
    """The ``Port`` at the path ``name``. A write may be stuck for ``timeout`` seconds."""

    def __init__(self, name: str, timeout: float) -> None:
        self.name, self._timeout = name, timeout
        # A long time-out is the only sign of a slow path, such as a network or a simulator.
        self.latency = max(_USB_SECONDS, timeout / 100)
        # At pyserial's 9,600 baud, which no driver refuses.
        self._serial = serial.Serial(name, timeout=_POLL_SECONDS, exclusive=True)
        # Linux can cut the bridge's delay to 1 ms.
        with suppress(AttributeError, NotImplementedError, ValueError):
            self._serial.set_low_latency_mode(True)

    def set_baud(self, baud: int) -> None:
        try:
            self._serial.baudrate = baud
            self._serial.write_timeout = self._timeout + line_seconds(_WRITE_BYTES, baud)
        except PORT_ERRORS as error:
            raise ValueError(f"{self.name} cannot run at {baud:,} baud: {error}") from error

    def write(self, data: bytes) -> None:
        self._serial.write(data)

    def read(self, seconds: float) -> bytes:
        deadline = self.now() + seconds
        while True:
            data = self._serial.read(1)
            if data or self.now() >= deadline:
                return data + self._serial.read(self._serial.in_waiting)

    def now(self) -> float:
        return time.monotonic()

    def close(self) -> None:
        self._serial.close()
