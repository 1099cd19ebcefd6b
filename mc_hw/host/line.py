"""The host's end of the link's wire format: one checked reply for each request."""

import errno
import os
import re
import secrets
import zlib
from collections.abc import Container
from contextlib import suppress
from typing import Any, NamedTuple

from ..bus.identity import IDENTITY_BYTES
from ..bus.serial.wire import (
    BAUD_RATES,
    CRC_BYTES,
    ESCAPE,
    ESCAPE_MASK,
    FLAG,
    REPORT,
    REQUEST,
    WORD_BYTES,
)
from .port import Port, line_seconds
from .search import advice, one_pass
from .system_port import PORT_ERRORS, SystemPort

_FLAG, _ESCAPE = bytes([FLAG]), bytes([ESCAPE])
_ESCAPED = re.compile(re.escape(_ESCAPE) + b"(.)", re.DOTALL)
_REPORT_BYTES = REPORT.size // 8
# What a request and its reply have beside their words.
_FRAMING_BYTES = REQUEST.size // 8 + _REPORT_BYTES + 2 * (CRC_BYTES + 2 * len(_FLAG))
# A restart and its greeting, with room for some escapes.
_RESTART_BYTES = _FRAMING_BYTES + 1 + IDENTITY_BYTES + 8
_WIPE_SECONDS = 0.002
# A simulated clock may not move for less.
_SHORTEST_WAIT = 1e-6


class LinkError(Exception):
    """A board cannot be reached, is not the expected one, or its line has damaged a packet."""


class Reply(NamedTuple):
    body: bytes
    report: Any


class _Restart(NamedTuple):
    baud: int
    time: float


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


def open_port(name: str, timeout: float) -> Port:
    try:
        return SystemPort(name, timeout)
    except PORT_ERRORS as error:
        code = getattr(error, "errno", None)
        cause = os.strerror(code) if code else str(error)
        if code in (errno.EAGAIN, errno.EBUSY):
            cause = "another program is using it"
        raise LinkError(f"cannot open the serial port {name}: {cause}") from error


class Line:
    """Requests and replies on ``port``. A reply may take ``timeout`` seconds plus the line's time.

    The first restart looks for the board at ``baud`` and the usual rates. Later ones keep its rate.
    """

    def __init__(self, port: Port, baud: int, timeout: float) -> None:
        self.name, self.is_open = port.name, True
        self._port, self._timeout = port, timeout
        self._rates = list(dict.fromkeys([baud, *BAUD_RATES]))
        self._port_baud: int | None = None
        self._block_bytes = 0
        self._tag = secrets.randbits(8)  # or a reply to an earlier host could pass for ours
        self._unread = bytearray()
        self._received = 0

    @property
    def baud(self) -> int:
        return self._rates[0]

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._port.close()

    def send(self, words: bytes = b"", **fields: int) -> None:
        self._tag = (self._tag + 1) % 256
        try:
            self._port.write(encode_request(words, tag=self._tag, **fields))
        except OSError as error:
            raise LinkError(f"cannot write to {self.name}: {error}") from error

    def restart(self) -> Reply:
        """Reset the board from any state, and skip all that comes before its greeting.

        Restarts are repeated, since opening a port may hold the board in reset. Only the greeting
        for the latest one counts: the line keeps order, so then nothing else is under way.
        """
        deadline, received = self._port.now() + self._timeout, self._received
        sent: dict[int, _Restart] = {}
        refused: set[int] = set()
        slack, first_pass = self._port.latency + _WIPE_SECONDS, True
        while not refused.issuperset(self._rates) and (first_pass or self._port.now() < deadline):
            for rate, factor in one_pass(self._rates):
                if not first_pass and self._port.now() >= deadline:
                    break
                if rate in refused or not self._switch(rate):
                    refused.add(rate)
                    continue
                self.send(restart=1)
                now = self._port.now()
                sent[self._tag] = _Restart(rate, now)
                end = now + line_seconds(_RESTART_BYTES, rate) + factor * slack
                # An earlier restart's greeting is news only while the rate is in doubt.
                tags = sent if len(self._rates) > 1 else [self._tag]
                greeting = self._greeting(tags, end if first_pass else min(end, deadline))
                if greeting is None:
                    continue
                answered = sent[greeting.report.tag]
                self._rates = [answered.baud]
                if greeting.report.tag == self._tag:
                    self._block_bytes = WORD_BYTES << greeting.report.address_bits
                    return greeting
                # It came late. Go back to its rate, and wait as long as this board needs.
                slack, first_pass = 2 * max(slack, self._port.now() - answered.time), True
                break
            else:
                # Each restart begins the wipe anew, so a slow board needs ever longer pauses.
                slack, first_pass = 2 * slack, False
        noise = self._received - received
        heard = f"sent {noise} bytes but no greeting" if noise else "did not answer"
        raise LinkError(
            f"{self.name} {heard} in {self._timeout:g} s. {advice(self._rates, refused)}"
        )

    def ask(self, words: bytes = b"", **fields: int) -> Reply:
        self.send(words, **fields)
        # At worst the reply is a full block, and every byte in both directions is escaped.
        size = 2 * (len(words) + self._block_bytes + _FRAMING_BYTES)
        seconds = self._timeout + line_seconds(size, self.baud)
        packet = self._packet(self._port.now() + seconds)
        if packet is None:
            raise LinkError(f"the board on {self.name} timed out: no reply in {seconds:.1f} s")
        reply = decode_reply(packet)
        if reply is None:
            raise LinkError(f"a corrupt packet came from the board on {self.name}")
        if reply.report.refused:
            raise LinkError(f"the board on {self.name} received a corrupt packet")
        if reply.report.greeting or reply.report.tag != self._tag:
            raise LinkError(f"the board on {self.name} answered another request")
        return reply

    def _switch(self, baud: int) -> bool:
        """Whether the port runs at ``baud`` now."""
        if baud != self._port_baud:
            self._port_baud = None  # a refusal may leave it at any rate
            with suppress(ValueError):
                self._port.set_baud(baud)
                self._port_baud = baud
        return baud == self._port_baud

    def _greeting(self, tags: Container[int], deadline: float) -> Reply | None:
        while (packet := self._packet(deadline)) is not None:
            reply = decode_reply(packet)
            if reply and reply.report.greeting and reply.report.tag in tags:
                return reply
        return None

    def _packet(self, deadline: float) -> bytes | None:
        while True:
            packet, flag, rest = self._unread.lstrip(_FLAG).partition(_FLAG)
            if flag:
                self._unread = rest
                return bytes(packet)
            left = deadline - self._port.now()
            if left <= 0:
                return None
            try:
                data = self._port.read(max(left, _SHORTEST_WAIT))
            except OSError as error:
                raise LinkError(f"cannot read from {self.name}: {error}") from error
            self._unread += data
            self._received += len(data)
