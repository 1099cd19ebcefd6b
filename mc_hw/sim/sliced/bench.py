"""A test bench like ``Bench``, for many runs at once."""

from collections.abc import Iterable, Mapping
from copy import copy
from typing import Self

from ...checks import check_choice, check_range
from ..bench import SimulationError
from .circuit import Circuit, Port, Sums
from .lanes import ALL, HALF, LANES, Planes, Word, from_planes, to_planes
from .machine import Machine
from .streams import Stream, Transfers

# Python can handle Ctrl-C only between calls into the kernel.
_CYCLES_PER_CALL = 2_000


class SlicedBench:
    """Simulates ``LANES`` runs of a circuit. A word is one number for all lanes, or one for each.

    Input streams offer what was sent, and output streams are always ready. With ``lockstep``, lanes
    that disagree on an address or a transfer raise ``SimulationError``. Without, they only take
    longer. ``seed`` is for :meth:`randomize`.
    """

    def __init__(self, circuit: Circuit, *, lockstep: bool = True, seed: int = 0) -> None:
        check_range("seed", seed, 0)
        self.circuit, self._machine = circuit, Machine(circuit, seed=seed, lockstep=lockstep)
        self._streams = {name: Stream(circuit, name) for name in circuit.streams}
        self._sums: Sums | None = None
        self._counted_from = 0
        for stream in self._streams.values():
            if stream.ready.is_input:
                self._machine.set(stream.ready, 255)

    def copy(self) -> Self:
        """A bench that goes on from this state by itself. It counts no toggles."""
        other = copy(self)
        other._machine, other._sums = self._machine.copy(), None
        other._streams = {name: stream.copy() for name, stream in self._streams.items()}
        return other

    @property
    def cycle(self) -> int:
        return self._machine.fields.cycle

    def send(self, stream: str, words: Iterable[Word]) -> None:
        self._input_stream(stream).send(self._machine, words)

    def cancel(self, stream: str) -> None:
        self._input_stream(stream).cancel(self._machine)

    def collect(self, stream: str) -> list[Transfers]:
        """The transfers on a stream since they were last collected."""
        log, self._stream(stream).log = self._stream(stream).log, []
        return log

    def run(self, cycles: int) -> None:
        deadline = self.cycle + cycles
        while self.cycle < deadline:
            self._advance(deadline)

    def wait(self, stream: str, count: int = 1, *, limit: int = 1_000_000) -> list[Transfers]:
        """Run until ``stream`` has had transfers in ``count`` cycles, then :meth:`collect` them."""
        log, deadline = self._stream(stream).log, self.cycle + limit
        while len(log) < count:
            if self.cycle >= deadline:
                raise SimulationError(
                    f"{stream} moved {len(log)} of {count} words in {limit} cycles"
                )
            self._advance(deadline)
        return self.collect(stream)

    def reset(self, cycles: int = 1) -> None:
        """Hold the domain's reset, and forget all words queued or not yet collected."""
        self._machine.set(self.circuit.reset, 255)
        for _ in range(cycles):
            self.run(1)
            for stream in self._streams.values():
                stream.log.clear()
                if stream.valid.is_input:
                    stream.cancel(self._machine)
        self._machine.set(self.circuit.reset, 0)

    def poke(self, port: str, word: Word) -> None:
        """Set an input that is not part of a stream."""
        target = self._input(port)
        self._machine.set(target, to_planes(word, len(target.slots), port))

    def randomize(self, port: str) -> None:
        """From now on, give an input new random bits in each cycle and lane."""
        self._machine.randomize(self._input(port))

    def peek(self, port: str) -> list[int]:
        """Each lane's value of a port after the last cycle."""
        check_choice("port", port, self.circuit.ports)
        self._machine.settle()
        self._check_addresses()
        return from_planes(self._machine.get(self.circuit.ports[port]))

    def read(self, name: str, address: int | None = None) -> list[int]:
        """Each lane's value of a register, or of a memory's word."""
        return from_planes(self._machine.state[self._slots(name, address)])

    def flip(self, name: str, bits: Word | Mapping[int, int], address: int | None = None) -> None:
        """Invert ``bits`` of a register or a memory's word. A mapping has them for some lanes."""
        if isinstance(bits, Mapping):
            for lane in bits:
                check_range("lane", lane, 0, LANES - 1)
            bits = [bits.get(lane, 0) for lane in range(LANES)]
        slots = self._slots(name, address)
        self._machine.state[slots] ^= to_planes(bits, len(slots), name)
        self._machine.wake_all()

    def planes(self) -> Planes:
        """All the state, to read or change before the next cycle: a row for each slot.

        Lane ``n`` is bit ``n % 8`` of a row's byte ``n // 8``.
        """
        self._machine.wake_all()
        return self._machine.state

    def count_toggles(self, sums: Sums, runs: int = HALF) -> None:
        """In the next cycles, one for each row of ``sums``, count each group's bits that change.

        The powers of the counts are added to the row, for the first ``runs`` lanes of each half.
        """
        check_range("runs", runs, 1, HALF)
        model = self.circuit.empty_sums(0, sums.shape[-1] // 2)
        if (sums.shape[1:], sums.dtype) != (model.shape[1:], model.dtype) or not sums.flags.carray:
            raise ValueError("sums must be rows of what empty_sums gave")
        if not self._machine.fields.lockstep:
            raise ValueError("toggles are counted in lockstep only")
        self._machine.count_in(((1 << runs) - 1) * (1 | 1 << HALF), sums.shape[-1])
        self._sums, self._counted_from = sums, self.cycle

    def _advance(self, deadline: int) -> None:
        cycles = min(_CYCLES_PER_CALL, deadline - self.cycle)
        rows = None if self._sums is None else self._sums[self.cycle - self._counted_from :]
        if rows is None or not len(rows):
            self._machine.run(cycles, None)
        else:
            self._machine.run(min(cycles, len(rows)), rows)
        self._check_addresses()
        for name, stream in self._streams.items():
            if stream.observe(self._machine) not in (0, ALL) and self._machine.fields.lockstep:
                raise SimulationError(
                    f"the lanes disagree on a transfer on {name} in cycle {self.cycle - 1}"
                )

    def _check_addresses(self) -> None:
        if astray := self._machine.fields.astray:
            memory = list(self.circuit.memories)[astray - 1]
            raise SimulationError(
                f"the lanes disagree on an address of {memory} by cycle {self.cycle}"
            )

    def _stream(self, name: str) -> Stream:
        check_choice("stream", name, self._streams)
        return self._streams[name]

    def _input_stream(self, name: str) -> Stream:
        check_choice("stream", name, [x.name for x in self._streams.values() if x.valid.is_input])
        return self._streams[name]

    def _input(self, name: str) -> Port:
        check_choice("port", name, [x for x, port in self.circuit.ports.items() if port.is_input])
        return self.circuit.ports[name]

    def _slots(self, name: str, address: int | None) -> list[int]:
        kind, known = "register", self.circuit.registers
        if address is None and name in known:
            return known[name]
        if address is not None and (memory := self.circuit.memories.get(name)):
            check_range("address", address, 0, memory.depth - 1)
            first = memory.first + address * memory.width
            return list(range(first, first + memory.width))
        raise ValueError(f"there is no {kind if address is None else 'memory'} {name!r}")
