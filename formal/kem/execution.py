"""Runs a command's program on the units' contracts, one step after the other, on symbolic data.

It checks that each unit gets frames of the form that its proof assumes, and that none is left over.
"""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from mc_hw.kem.engine.microcode import Step

from ..logic.word import Word
from .algebra import Algebra, Touch
from .contract import Behaviour, Frame
from .design import LITERAL_BYTES, Program, job_of, name_of
from .network import RANDOM, Network
from .ports import Job, Port
from .verdicts import Refuted


@dataclass(frozen=True)
class _Word:
    """``step`` brought it, unless it came by a wire. It keeps its low ``size`` bytes."""

    data: Word
    size: int
    last: bool
    settings: Job = field(default_factory=dict)
    step: int | None = None


@dataclass(frozen=True)
class Turn:
    """A frame at a port, and the step during which it was complete.

    If it has gaps, ``sizes`` are the bytes in each word.
    """

    words: int
    job: Job
    step: int
    sizes: Sequence[int] = ()


class Execution:
    """``inputs`` and ``outputs`` are the bytes at the core's ports, by name.

    ``sizes`` has the bytes that each step moves, ``turns`` the frames at each port, and ``touches``
    what each step does to memory.
    """

    def __init__(
        self,
        network: Network,
        algebra: Algebra,
        program: Program,
        inputs: Mapping[str, Sequence[Word]],
    ) -> None:
        self.name, self.program = name_of(program), network.design.programs[program]
        self.op, self.wires = network.design.frames_of(program), network.wires(program)
        self._command = {"op": self.op.value} if self.op else {}
        self.sizes: list[int] = []
        self.turns: dict[Port, list[Turn]] = defaultdict(list)
        self.touches: list[tuple[int, Touch]] = []
        self._network, self._algebra, self._step = network, algebra, 0
        self._queues: dict[Port, deque[_Word]] = defaultdict(deque)
        self._fields = {
            port: port.fields(network.core)
            for part in (network.shell, *network.units)
            for port in part.ports.values()
        }
        for name, kept in inputs.items():
            port = RANDOM if name == RANDOM.name else network.shell.ports[name]
            self._give(port, algebra.words(kept, network.word_bytes(port)), self._command)
        for index, step in enumerate(self.program):
            self._step = index
            self.sizes.append(self._run(step))
        outputs = network.shell.outputs(self.op) if self.op else []
        self.outputs = {name: self._output(name) for name in outputs}
        if left := [port.name for port, queue in self._queues.items() if queue]:
            raise Refuted(f"{self.name} leaves words at {left[0]}")

    def _fault(self, what: str) -> Refuted:
        route = " to ".join(end.unit.name for end in self.program[self._step].ends)
        return Refuted(f"in step {self._step} of {self.name}, {route}, {what}")

    def _run(self, step: Step) -> int:
        ends, nothing = self._network.ends, Word(self._algebra.circuit, [])
        for end in (end for end in step.ends if end.unit.name in ends):
            if port := ends[end.unit.name].load or (not step.source and ends[end.unit.name].port):
                self._queues[port].append(_Word(nothing, 0, True, job_of(end), self._step))
        self._settle()
        if step.source is None:
            return 0
        sink = ends[step.sink.unit.name]
        frame, word_bytes = self._sent(step)
        self._overhear(step.source.unit.name, frame)
        job = {} if sink.load else job_of(step.sink)
        closes, bits = bool(job.pop("final", True)), sink.port.data_bits(self._network.core)
        for word in self._resized(frame, word_bytes, sink.port):
            moved = _Word(word.data[:bits], word.size, word.last and closes, job, self._step)
            self._queues[sink.port].append(moved)
        self._settle()
        return sum(word.size for word in frame)

    def _overhear(self, source: str, frame: Sequence[_Word]) -> None:
        for unit in self._network.units:
            for port in (port for port in unit.ports.values() if port.overhears == source):
                if port.job and self._queues[unit.ports[port.job]]:
                    self._queues[port] += (replace(word, step=self._step) for word in frame)

    def _sent(self, step: Step) -> tuple[list[_Word], int]:
        """The frame at a step's source, and the bytes in a word there."""
        if (byte := self._network.design.literal(step)) is not None:
            return [_Word(Word.of(self._algebra.circuit, byte), 1, True)], LITERAL_BYTES
        if gauge := self._network.design.gauge(step):
            [value] = self._algebra.read(gauge, 0, 1)
            self.touches.append((self._step, self._algebra.touches[-1]))
            return [_Word(value[: 8 * LITERAL_BYTES], LITERAL_BYTES, True)], LITERAL_BYTES
        source = self._network.ends[step.ends[0].unit.name].port
        if (frame := self._pop(source, None)) is None:
            raise self._fault("the source has no frame")
        return frame, self._network.word_bytes(source)

    def _resized(self, frame: list[_Word], before: int, sink: Port) -> list[_Word]:
        after = self._network.word_bytes(sink)
        if before == after:
            return frame
        kept = _kept(frame, before)
        words = self._algebra.words(kept, after)
        return [
            _Word(word, min(after, len(kept) - index * after), index == len(words) - 1)
            for index, word in enumerate(words)
        ]

    def _pop(self, port: Port, length: int | None) -> list[_Word] | None:
        """So many words, or those up to ``last``, if they have all come."""
        queue = self._queues[port]
        if length is None:
            length = next((count for count, word in enumerate(queue, 1) if word.last), None)
        if length is None or length > len(queue):
            return None
        return [queue.popleft() for _ in range(length)]

    def _settle(self) -> None:
        """Let every unit that has a turn's inputs take that turn."""
        busy = True
        while busy:
            busy = False
            for unit in self._network.units:
                for roles, transact in unit.transactions():
                    while (taken := self._take(unit, roles)) is not None:
                        busy, before = True, len(self._algebra.touches)
                        frames = {role: self._frame(unit, role, taken) for role in taken}
                        for role, words in transact(self._algebra, frames).items():
                            self._give(unit.ports[role], words, self._job(unit.ports[role], taken))
                        steps = {word.step for words in taken.values() for word in words}
                        for touch in self._algebra.touches[before:]:
                            self.touches += [(step, touch) for step in steps if step is not None]

    def _job(self, port: Port, taken: Mapping[str, Sequence[_Word]]) -> Job:
        return taken[port.job][0].settings if port.job else {}

    def _take(self, unit: Behaviour, roles: Sequence[str]) -> dict[str, list[_Word]] | None:
        taken: dict[str, list[_Word]] = {}
        for role in roles:
            port, queue = unit.ports[role], self._queues[unit.ports[role]]
            if not queue and not port.job:
                break
            job = self._job(port, taken) if port.job else queue[0].settings
            words = self._pop(port, port.length(job))
            if words is None:
                break
            taken[role] = words
        else:
            return taken
        for role, words in taken.items():
            self._queues[unit.ports[role]].extendleft(reversed(words))
        return None

    def _frame(self, unit: Behaviour, role: str, taken: Mapping[str, Sequence[_Word]]) -> Frame:
        port, words = unit.ports[role], taken[role]
        settings = words[0].settings if words else {}
        self._check(port, words, self._job(port, taken) or settings)
        size, data = sum(word.size for word in words), [word.data for word in words]
        if port.gaps:
            if size != port.gaps:
                raise self._fault(f"{port.name} gets {size} bytes, not {port.gaps}")
            data = _kept(words, self._network.word_bytes(port))
        return Frame(data, size, settings)

    def _check(self, port: Port, words: Sequence[_Word], job: Job) -> None:
        sizes = [word.size for word in words] if port.gaps else ()
        self.turns[port].append(Turn(len(words), job, self._step, sizes))
        has_keep = port.jobs is None and "keep" in self._fields.get(port, ())
        all_kept = (1 << self._network.word_bytes(port)) - 1 if has_keep else 0
        for index, word in enumerate(words):
            framing = {"keep": (1 << word.size) - 1, "last": word.last, **word.settings}
            control = {f: framing[f] for f in self._fields.get(port, ()) if f != "data"}
            same = word.settings == words[0].settings
            if not (same and port.well_formed(index, control, job, all_kept)):
                raise self._fault(f"word {index} at {port.name} has the wrong form")

    def _give(self, port: Port, data: Sequence[Word], job: Job) -> None:
        full, count = self._network.word_bytes(port), len(data)
        if port.length(job) not in (count, None):
            raise self._fault(f"{port.name} gives {count} words")
        final = (port.final_keep(job) & (1 << full) - 1).bit_count()
        words = [
            _Word(
                word,
                final if end == count else full,
                end == count or bool(port.is_last(end - 1, job)),
            )
            for end, word in enumerate(data, 1)
        ]
        self.turns[port].append(Turn(count, job, self._step))
        self._queues[self.wires.get(port, port)] += words

    def _output(self, name: str) -> list[Word]:
        port = self._network.shell.ports[name]
        frame = self._pop(port, None)
        if frame is None:
            raise Refuted(f"{self.name} gives no frame on {name}")
        self._check(port, frame, self._command)
        return _kept(frame, self._network.word_bytes(port))


def _kept(frame: Sequence[_Word], word_bytes: int) -> list[Word]:
    return [byte for word in frame for byte in word.data[: 8 * word_bytes].pieces(8)[: word.size]]
