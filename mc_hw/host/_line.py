"""The host's end of the link's wire format: one checked reply for each request."""

import errno
import os
import re
import secrets
import time
import zlib
from contextlib import suppress
from typing import Any, NamedTuple

import serial

from ..bus._wire import CRC_BYTES, ESCAPE, ESCAPE_MASK, FLAG, REPORT, REQUEST

_FLAG, _ESCAPE = bytes([FLAG]), bytes([ESCAPE])
_ESCAPED = re.compile(re.escape(_ESCAPE) + b"(.)", re.DOTALL)
_REPORT_BYTES = REPORT.size // 8
_POLL_SECONDS = 0.05


class LinkError(Exception):
    """A board cannot be reached, is not the expected one, or its line has damaged a packet."""


class Reply(NamedTuple):
    body: bytes
    report: Any


def encode_request(words: bytes = b"", **fields: int) -> bytes:
    packet = words + REQUEST.const(fields).as_bits().to_bytes(REQUEST.size // 8, "little")
    packet += zlib.crc32(packet).to_bytes(CRC_BYTES, "little")
    for special in (ESCAPE, FLAG):
        packet = packet.replace(bytes([special]), bytes([ESCAPE, special ^ ESCAPE_MASK]))
    return _FLAG + packet + _FLAG


def decode_reply(escaped: bytes) -> Reply | None:
    """What came between two flags, or ``None`` if that is damaged."""
    packet = _ESCAPED.sub(lambda match: bytes([match[1][0] ^ ESCAPE_MASK]), escaped)
    content, crc = packet[:-CRC_BYTES], int.from_bytes(packet[-CRC_BYTES:], "little")
    if len(content) < _REPORT_BYTES or zlib.crc32(content) != crc:
        return None
    report = REPORT.from_bits(int.from_bytes(content[-_REPORT_BYTES:], "little"))
    return Reply(content[:-_REPORT_BYTES], report)


class Line:
    """An open serial port. A reply may take ``timeout`` seconds."""

    def __init__(self, port: str, baud: int, timeout: float) -> None:
        self.name, self._timeout = port, timeout
        self._tag = secrets.randbits(8)  # or a reply to an earlier host could pass for ours
        self._unread = bytearray()
        try:
            self._port = serial.Serial(
                port, baud, timeout=_POLL_SECONDS, write_timeout=timeout, exclusive=True
            )
        except (OSError, ValueError) as error:
            code = getattr(error, "errno", None)
            cause = os.strerror(code) if code else str(error)
            if code in (errno.EAGAIN, errno.EBUSY):
                cause = "another program is using it"
            raise LinkError(f"cannot open the serial port {port}: {cause}") from error
        # An FTDI bridge holds a short reply back for 16 ms. Linux can make that 1 ms.
        with suppress(AttributeError, NotImplementedError, ValueError):
            self._port.set_low_latency_mode(True)

    @property
    def is_open(self) -> bool:
        return self._port.is_open

    def close(self) -> None:
        self._port.close()

    def send(self, words: bytes = b"", **fields: int) -> None:
        self._tag = (self._tag + 1) % 256
        try:
            self._port.write(encode_request(words, tag=self._tag, **fields))
        except OSError as error:
            raise LinkError(f"cannot write to {self.name}: {error}") from error

    def restart(self) -> Reply:
        """Reset the board from any state, and skip all that comes before its greeting."""
        self.send(restart=1)
        deadline, noise = time.monotonic() + self._timeout, 0
        while (packet := self._packet(deadline)) is not None:
            reply = decode_reply(packet)
            if reply and reply.report.greeting and reply.report.tag == self._tag:
                return reply
            noise += len(packet)
        noise += len(self._unread)
        heard = f"sent {noise} bytes but no greeting" if noise else "did not answer"
        raise LinkError(
            f"{self.name} {heard} in {self._timeout:g} s; check that this is the board's port, "
            f"that it has a bitstream from `mc-hw build`, and that it runs at "
            f"{self._port.baudrate:,} baud"
        )

    def ask(self, words: bytes = b"", **fields: int) -> Reply:
        self.send(words, **fields)
        packet = self._packet(time.monotonic() + self._timeout)
        if packet is None:
            raise LinkError(f"the board on {self.name} timed out: no reply in {self._timeout:g} s")
        reply = decode_reply(packet)
        if reply is None:
            raise LinkError(f"a corrupt packet came from the board on {self.name}")
        if reply.report.refused:
            raise LinkError(f"the board on {self.name} received a corrupt packet")
        if reply.report.tag != self._tag:
            raise LinkError(f"the board on {self.name} answered another request")
        return reply

    def _packet(self, deadline: float) -> bytes | None:
        while True:
            packet, flag, rest = self._unread.lstrip(_FLAG).partition(_FLAG)
            if flag:
                self._unread = rest
                return bytes(packet)
            if time.monotonic() > deadline:
                return None
            try:
                self._unread += self._port.read(max(1, self._port.in_waiting))
            except OSError as error:
                raise LinkError(f"cannot read from {self.name}: {error}") from error
