"""A core on a board behind a serial port, as a device."""

import os
from collections import deque
from contextlib import suppress
from typing import Any, Self

from ..bus.identity import IDENTITY_BYTES, Identity
from ..bus.levels import NO_LEVEL
from ..bus.serial.wire import (
    DEFAULT_BAUD,
    MASKED_VERSION,
    NO_STATUS,
    TARGETS,
    VERSION,
    WORD_BITS,
    WORD_BYTES,
)
from ..checks import check_range, check_type
from ..gates.prim.logic import ceil_div
from ..gates.prim.streams import final_keep
from ..kem import Op, Status, frame_sizes
from ..kem.shell.ports import LIKE, MASK_WORDS, commands_of
from ..spec import FrameSizes, parameter_set
from ..spec.catalog import Parameters
from ..spec.hqc.parameters import LEVELS
from .driver import Response, code_of, drop_made_up_seed, input_of
from .levels import ChosenLevel
from .line import Line, LinkError, open_port
from .port import Port
from .random import Random, RandomWords

# The arguments of a request that carries words.
_Block = dict[str, Any]
_KEEP_ALL = (1 << WORD_BYTES) - 1


def _blocks(stream: str, data: bytes, depth: int) -> list[_Block]:
    """The short block goes first, so that the core works through the end without a pause."""
    padded = data.ljust(max(1, ceil_div(len(data), WORD_BYTES)) * WORD_BYTES, b"\0")
    size, target = depth * WORD_BYTES, 1 << TARGETS.index(stream)
    blocks: list[_Block] = [
        {"words": padded[max(0, end - size) : end], "target": target, "keep": _KEEP_ALL}
        for end in reversed(range(len(padded), 0, -size))
    ]
    blocks[-1] |= {"last": 1, "keep": final_keep(len(data), WORD_BITS) if data else 0}
    return blocks


class SerialDevice:
    """The core on the board at ``port``, which must be one for the set ``params``.

    ``ops``, ``width``, ``export_key``, ``key_format``, ``key_slots``, ``peer_key``, ``batch`` and
    ``masked`` are what the board reports. Opening and closing reset it, which wipes all secrets. So
    does the first command after a :class:`LinkError` or an interrupt. ``port`` is a path, or an
    open :class:`Port`, which the device closes. A masked core gets its masks from ``os.urandom``.

    On a board with ``levels``, ``params`` may be the set of any. It is the one in use at first and
    after ZEROIZE. The attributes ``params`` and ``sizes`` follow ``level``, which outlasts a reset.

    The board is looked for at ``baud`` first, then at the usual rates. ``timeout`` is the seconds
    that this search may take, and that one reply may take beyond its time on the line.
    """

    def __init__(
        self,
        port: str | os.PathLike[str] | Port,
        params: str | Parameters,
        *,
        baud: int = DEFAULT_BAUD,
        timeout: float = 5.0,
    ) -> None:
        check_range("baud", baud, 1)
        if not timeout > 0:
            raise ValueError(f"timeout must be a positive number of seconds, not {timeout!r}")
        params = parameter_set(params)
        if isinstance(port, str | os.PathLike):
            port = open_port(os.fspath(port), timeout)
        check_type("port", port, Port, "a path or a Port")
        self._line = Line(port, baud, timeout)
        try:
            self._identity, self._depth = self._restart()
            self._chosen = self._level_for(params)
            self._enter_level()
        except BaseException:
            self._line.close()
            raise
        self._in_step = True

    @property
    def params(self) -> Parameters:
        return self._chosen.sets[self._chosen.now]

    @property
    def levels(self) -> tuple[int, ...]:
        return self._identity.levels

    @property
    def level(self) -> int | None:
        """That of the next command, or ``None`` if the board has no levels."""
        return self._chosen.now or None

    @property
    def baud(self) -> int:
        """The rate at which the board answered."""
        return self._line.baud

    @property
    def sizes(self) -> FrameSizes:
        return frame_sizes(self.params, self.key_format)

    @property
    def ops(self) -> frozenset[Op]:
        return self._identity.ops

    @property
    def width(self) -> int:
        return self._identity.width

    @property
    def export_key(self) -> bool:
        return self._identity.export_key

    @property
    def key_format(self) -> str:
        return self._identity.key_format

    @property
    def key_slots(self) -> int:
        return self._identity.key_slots

    @property
    def peer_key(self) -> bool:
        return self._identity.peer_key

    @property
    def batch(self) -> bool:
        return self._identity.batch

    @property
    def masked(self) -> bool:
        return self._identity.masked

    def execute(self, op: Op | int, *, random: Random = b"", frame: bytes = b"") -> Response:
        """Run any command code with this randomness, and these bytes on its input stream."""
        if not self._line.is_open:
            raise ValueError("the serial device is closed")
        code = code_of(op)
        commands = commands_of(self.ops, peer_key=self.peer_key, batch=self.batch)
        source = RandomWords.for_command(self.params, commands, code, random)
        first_words = source()
        if source.error:
            raise source.error
        self._begin()

        stream = input_of(code, commands)
        inputs = deque(_blocks(stream, frame, self._depth) if stream else [])
        randomness = deque(self._random_blocks(first_words))
        # Words that the core never takes would block the link, and without a key it takes none.
        ahead = deque[_Block]() if code == Op.ENCAP_PEER.value else randomness or inputs
        if self.masked:
            ahead = deque([{"words": os.urandom(MASK_WORDS * WORD_BYTES), "masks": 1}])
        block = ahead.popleft() if ahead else {}
        taken, output = len(first_words), bytearray()
        body, report = self._line.ask(**block, start=1, op=code)
        while not report.finished:
            output += body
            if report.wants_random and first_words and not randomness:
                randomness += self._random_blocks(source())
                taken += len(first_words)
            wanted = randomness if report.wants_random else inputs
            if not body and not wanted and self.masked:
                # A fault may have ended its wait for randomness, and the command with it.
                body, report = self._line.ask()
                if report.finished:
                    break
            if not body and not wanted:
                raise LinkError(f"the core on {self._line.name} asked for more input than is due")
            body, report = self._line.ask(**({} if body else wanted.popleft()))
        if report.status == NO_STATUS or inputs:
            raise LinkError(f"the board on {self._line.name} was reset during the command")

        status, taken = Status(report.status), 0 if randomness else taken
        given = b"" if status is Status.FAULT else bytes(output + body)  # a fault may cut a frame
        frames = self._cut(given, code if status is Status.OK else Op.NONE.value)
        self._chosen.follow(code)
        if code == Op.ZEROIZE.value:
            self._enter_level()
        self._in_step = True
        if source.error:
            drop_made_up_seed(self, code)
            raise source.error
        return Response(
            status=status, cycles=report.cycles, random_taken=taken * WORD_BYTES, **frames
        )

    def close(self) -> None:
        """Wipe the board if it can be reached, and release the port."""
        try:
            with suppress(LinkError):
                if self._line.is_open and self._in_step:
                    self._line.restart()
                elif self._line.is_open:
                    self._line.send(restart=1)  # no second time-out on a dead line
        except KeyboardInterrupt:
            with suppress(LinkError):
                self._line.send(restart=1)  # there is no later chance to wipe it
            raise
        finally:
            self._line.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _begin(self) -> None:
        """Make sure that the board is ready for a command, and at the chosen level."""
        in_step, self._in_step = self._in_step, False
        if not in_step:
            if self._restart() != (self._identity, self._depth):
                raise LinkError(f"the board on {self._line.name} now has another bitstream")
            self._enter_level()
        # Only its status tells that the board's button has reset it, and so changed the level.
        elif self._chosen.commands and self._line.ask().report.status == NO_STATUS:
            self._enter_level()

    def _enter_level(self) -> None:
        """Bring the board from a reset to the chosen level and key slot."""
        for command in self._chosen.commands:
            report = self._line.ask(start=1, op=command.value).report
            if not report.finished or report.status != Status.OK.value:
                raise LinkError(f"the board on {self._line.name} did not run {command.name}")

    def _level_for(self, params: Parameters) -> ChosenLevel:
        identity = self._identity
        sets: dict[int, Parameters] = {level: LEVELS[level] for level in identity.levels}
        names = {each.name: level for level, each in sets.items()} or {identity.name: NO_LEVEL}
        if params.name not in names or params.revision != identity.revision:
            raise LinkError(
                f"the board on {self._line.name} has a bitstream of {' and '.join(names)} "
                f"({identity.revision}), not of {params.name} ({params.revision})"
            )
        level = names[params.name]
        return ChosenLevel(sets | {level: params}, level, identity.key_slots)

    def _restart(self) -> tuple[Identity, int]:
        """The board's identity, and the words that its buffer holds."""
        body, report = self._line.restart()
        board = f"the board on {self._line.name}"
        if len(body) != 1 + IDENTITY_BYTES or body[0] not in (VERSION, MASKED_VERSION):
            raise LinkError(
                f"{board} speaks version {int.from_bytes(body[:1])} of the link, not {VERSION}; "
                "build its bitstream again"
            )
        return Identity.unpack(body[1:]), 1 << report.address_bits

    def _random_blocks(self, words: list[int]) -> list[_Block]:
        data = b"".join(word.to_bytes(WORD_BYTES, "little") for word in words)
        return _blocks("random", data, self._depth) if data else []

    def _cut(self, output: bytes, code: int) -> dict[str, Any]:
        """The frames of a command that ended OK. Each starts on a fresh word."""
        sizes = self.sizes
        exported = {"secret": sizes.secret_key} if self.export_key else {}
        expected = {
            Op.KEYGEN: {"public": sizes.public_key, **exported},
            Op.ENCAP: {"public": sizes.ciphertext, "shared": sizes.shared_secret},
            Op.DECAP: {"shared": sizes.shared_secret},
        }.get(LIKE.get(Op(code), Op(code)), {})
        frames, start = {}, 0
        for name, size in expected.items():
            frames[name] = output[start : start + size]
            start += size + -size % WORD_BYTES
        if start != len(output):
            raise LinkError(f"the core on {self._line.name} gave {len(output)} bytes, not {start}")
        return frames
