"""A core in the compiled simulator, as a device."""

import os
from typing import Self

from ..bus.levels import sets_of
from ..kem import KEM, Op, Status, frame_sizes
from ..kem.shell.commands import check_core
from ..kem.shell.ports import MASK_WORDS, OUTPUTS, SECRET_WIDTH
from ..sim.bench import Bench, SimulationError, Transfer
from ..spec import FrameSizes
from ..spec.catalog import Parameters
from .driver import Response, code_of, drop_made_up_seed, input_of
from .frames import pack_frame, unpack_frame
from .levels import ChosenLevel
from .masks import Masks
from .random import Random, RandomWords

# Key generation may retry. The chance that it needs longer than this is nil.
_CYCLE_LIMIT, _KEYGEN_LIMIT = 5_000_000, 500_000_000


class Simulator:
    """Runs commands on the netlist of ``core``, and checks the rules of its ports meanwhile.

    ``stall``, ``seed`` and ``vcd`` are those of :class:`Bench`. ``bench`` gives direct access to
    the streams, the reset and the state.

    A command that was interrupted, as by Ctrl-C, is abandoned: the next one first resets the core,
    which wipes the loaded key too, and chooses its level and key slot again.

    ``params`` and ``sizes`` are those of ``level``. ZEROIZE and a reset of ``bench`` make that the
    highest.

    A masked core gets its masks, and the shares of its secrets, from ``seed``. So they are not
    secret. The frames in a :class:`Response` are plain, whatever the core's ``secret_shares``.
    """

    def __init__(
        self,
        core: KEM,
        *,
        stall: float = 0.0,
        seed: int = 0,
        vcd: str | os.PathLike[str] | None = None,
    ) -> None:
        check_core(core)
        self.core = core
        self.bench = Bench(core, stall=stall, seed=seed, vcd=vcd)
        self._chosen = ChosenLevel(sets := sets_of(core), max(sets), core.key_slots)
        self._in_step, self._known_resets = True, 0
        self._masks = Masks(seed, core.secret_shares)

    @property
    def levels(self) -> tuple[int, ...]:
        return self._chosen.offered

    @property
    def level(self) -> int | None:
        """That of the next command, or ``None`` if the core has no levels."""
        return self._current_level() or None

    @property
    def params(self) -> Parameters:
        return self._chosen.sets[self._current_level()]

    @property
    def sizes(self) -> FrameSizes:
        return frame_sizes(self.params, self.core.key_format)

    @property
    def ops(self) -> frozenset[Op]:
        return self.core.ops

    def execute(self, op: Op | int, *, random: Random = b"", frame: bytes = b"") -> Response:
        """Run any command code with this randomness, and these bytes on its input stream."""
        bench, masks = self.bench, self._masks
        code = code_of(op)
        words = RandomWords.for_command(self.params, self.core._commands, code, random)
        first_words = words()
        if words.error:
            raise words.error
        stream = input_of(code, self.core._commands)
        frame_words = [] if stream is None else pack_frame(frame, self._width(stream))
        if self._was_reset():
            self._chosen.follow(Op.ZEROIZE.value)
        if not self._in_step:
            self._recover()
        self._in_step = False
        bench.send("cmd", [code])
        if self.core.masked:
            bench.send("masks", masks.draw(MASK_WORDS))
        bench.send("random", masks.split(first_words))
        if stream is not None:
            bench.send(stream, frame_words if stream == "public_in" else masks.split(frame_words))

        bench.supply("random", lambda: masks.split(words()))
        try:
            generates = code in (Op.KEYGEN.value, Op.KEYGEN_AHEAD.value)
            (status,) = bench.wait("status", limit=_KEYGEN_LIMIT if generates else _CYCLE_LIMIT)
        finally:
            bench.supply("random", None)
        (command,) = bench.collect("cmd")
        if self.core.masked:
            bench.cancel("masks")
            bench.collect("masks")
        bench.cancel("random")
        random_words = len(bench.collect("random"))
        if stream is not None:
            bench.collect(stream)
            if bench.cancel(stream):
                raise SimulationError(f"{stream} left part of its frame")
        for name in (*OUTPUTS, "status"):
            if faults := bench.faults(name):
                raise SimulationError(f"{name} {faults[0]}")
        frames = [bench.collect(name) for name in OUTPUTS]
        self._chosen.follow(code)
        self._in_step, self._known_resets = True, bench._resets
        if words.error:
            drop_made_up_seed(self, code)
            raise words.error
        # What came before a fault is of no use, and may have been cut.
        sound = [[] if status.payload == Status.FAULT.value else frame for frame in frames]
        public, secret, shared = map(self._frame, OUTPUTS, sound)
        return Response(
            status=Status(status.payload),
            cycles=status.cycle - command.cycle,
            public=public,
            secret=secret,
            shared=shared,
            word_cycles=tuple(word.cycle - command.cycle for frame in frames for word in frame),
            random_taken=random_words * SECRET_WIDTH // 8,
        )

    def close(self) -> None:
        self.bench.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _was_reset(self) -> bool:
        return self._in_step and self.bench._resets != self._known_resets

    def _current_level(self) -> int:
        return self._chosen.first if self._was_reset() else self._chosen.now

    def _recover(self) -> None:
        bench = self.bench
        bench.supply("random", None)
        bench.reset()
        for command in self._chosen.commands:
            bench.send("cmd", [command.value])
            bench.wait("status", limit=_CYCLE_LIMIT)
            bench.collect("cmd")

    def _width(self, stream: str) -> int:
        return 8 * len(getattr(self.core, stream).p.keep)

    def _frame(self, stream: str, words: list[Transfer]) -> bytes | None:
        payloads = [word.payload for word in words]
        payloads = payloads if stream == "public_out" else self._masks.join(payloads)
        try:
            return unpack_frame(payloads, self._width(stream)) if payloads else None
        except ValueError as error:
            raise SimulationError(f"{stream}: {error}") from None
