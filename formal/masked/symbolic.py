"""Runs a part on symbolic bits. It is quick where the control is concrete."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Self

from mc_hw.tools.netlist import Bit

from ..kem.verdicts import Refuted
from ..logic.cells import evaluate
from ..logic.gates import FALSE, TRUE, Logic
from ..logic.ternary import READ_PORT, REGISTER
from ..logic.word import Number, Word, select
from .part import Part, Placed, Signals


class Simulation:
    """What is not set is a variable: all the state at first, and each input in every cycle.

    So what is shown of one run holds for all. ``simulation[name]`` is a signal's value now. Setting
    an input lasts until ``tick``, unless it is ``held``. Setting a register or a stored word to new
    variables is a cut point, which keeps the expressions small.
    """

    def __init__(self, part: Part, logic: Logic, held: Mapping[str, Number] | None = None) -> None:
        self.part, self.logic, self.cycle = part, logic, 0
        self._values = [FALSE, TRUE, *[FALSE] * (part.size - 2)]
        self._stale = bytearray([1]) * len(part.placed)
        self._words: dict[str, dict[int, list[int]]] = {name: {} for name in part.memories}
        self._held: dict[Bit, int] = {}
        self._given: dict[Bit, int] = {}
        self.forget([*part.registers, *part.inputs])
        for name, value in (held or {}).items():
            self.hold(name, value)

    def copy(self) -> Self:
        """Another run from this moment, in the same logic."""
        twin = copy(self)
        twin._values, twin._stale = self._values.copy(), self._stale.copy()
        twin._words = {name: words.copy() for name, words in self._words.items()}
        twin._held, twin._given = self._held.copy(), self._given.copy()
        return twin

    def _nets(self, signals: Signals) -> Sequence[Bit]:
        return self.part.nets(signals) if isinstance(signals, str) else signals

    def __getitem__(self, signals: Signals) -> Word:
        """Reading only registers evaluates no logic, so they can be cut before it grows."""
        part, nets = self.part, self._nets(signals)
        try:
            places = [part.places[net] for net in nets]
        except KeyError as error:
            raise LookupError(f"the part lacks {part.core.name_of(*error.args)}") from None
        if any(place in part.computed for place in places):
            self._settle()
        return Word(self.logic, [self._values[place] for place in places])

    def __setitem__(self, signals: Signals, value: Number) -> None:
        """Nets that the part does not read are passed over."""
        part, nets = self.part, self._nets(signals)
        for net, bit in zip(nets, Word.of(self.logic, value).low(len(nets)), strict=True):
            if (place := part.places.get(net)) is None:
                continue
            if place >= part.size - len(part.inputs):
                if self._given.setdefault(net, bit) != bit:
                    raise Refuted(f"{part.core.name_of(net)} would need two values at once")
            elif part.drivers.get(net, -1) >= part.gates:
                self._stale[part.drivers[net]] = 1
            elif self._values[place] != bit or net in part.drivers:
                raise Refuted(f"{part.core.name_of(net)} is neither an input nor a register")
            self._put(net, bit)

    def _put(self, net: Bit, bit: int) -> None:
        if self._values[place := self.part.places[net]] != bit:
            self._values[place] = bit
            for number in self.part.readers.get(net, ()):
                self._stale[number] = 1

    def hold(self, signals: Signals, value: Number | None) -> None:
        """Keeps an input at a value from this cycle on. ``None`` frees it."""
        nets = self._nets(signals)
        for net in nets:
            self._held.pop(net, None)
            self._given.pop(net, None)
        if value is None:
            self.forget(nets)
        else:
            self[nets] = value
            self._held |= {net: self._given[net] for net in nets if net in self._given}

    def unknown(self, width: int) -> Word:
        return Word.unknown(self.logic, width)

    def forget(self, signals: Signals) -> None:
        """Gives registers or inputs new variables."""
        for net in self._nets(signals):
            if net in self.part.places and not isinstance(net, str):
                self._put(net, self.logic.variable())
                if net in self.part.drivers:
                    self._stale[self.part.drivers[net]] = 1

    def stored(self, memory: str, address: int) -> Word:
        return Word(self.logic, self._word(self.part.memory(memory), address))

    def store(self, memory: str, address: int, value: Number) -> None:
        name = self.part.memory(memory)
        self._write(name, address, Word.of(self.logic, value).low(self.part.memories[name][1]))

    def forget_memories(self, memories: Iterable[str] | None = None) -> None:
        """Gives new variables to every word of these, or else of all."""
        for name in self._words if memories is None else map(self.part.memory, memories):
            self._words[name] = {}
            for number in self.part.read_ports[name]:
                self._stale[number] = 1

    def all_stored(self) -> list[int]:
        """Every bit of every memory."""
        shapes = self.part.memories.items()
        return [b for name, (depth, _) in shapes for n in range(depth) for b in self._word(name, n)]

    def _word(self, memory: str, address: int) -> list[int]:
        words = self._words[memory]
        if address not in words:
            rom, width = self.part.core.roms.get(memory, ()), self.part.memories[memory][1]
            word = rom[address] if address < len(rom) else self.unknown(width)
            words[address] = Word.of(self.logic, word).low(width)
        return words[address]

    def _write(self, memory: str, address: int, bits: list[int]) -> None:
        self._words[memory][address] = bits
        for number in self.part.read_ports[memory]:
            self._stale[number] = 1

    def tick(self, cycles: int = 1) -> None:
        part, values, stale = self.part, self._values, self._stale
        for _ in range(cycles):
            self._settle()
            loads = []
            for number, placed in enumerate(part.placed[part.gates :], part.gates):
                if placed.cell.type != REGISTER:
                    self._clock_write(placed)
                elif stale[number]:
                    stale[number] = 0
                    loads.append((number, list(placed.inputs["D"](values))))
            for number, bits in loads:
                self._update(number, bits)
            self._given = self._held.copy()
            self._renew_inputs()
            self.cycle += 1

    def _renew_inputs(self) -> None:
        part, held, variable = self.part, self._held, self.logic.variable
        first = part.size - len(part.inputs)
        self._values[first:] = [held[net] if net in held else variable() for net in part.inputs]
        for number in set[int]().union(*(part.readers[n] for n in part.inputs if n not in held)):
            self._stale[number] = 1

    def _clock_write(self, placed: Placed) -> None:
        logic, memory = self.logic, placed.cell.memory
        enables = placed.inputs["EN"](self._values)
        if not any(enables):
            return
        address, data = Word(logic, placed.inputs["ADDR"](self._values)), placed.inputs["DATA"]
        known = address.value
        for each in range(self.part.memories[memory][0]) if known is None else [known]:
            is_hit = (address == each).nonzero
            chosen = [logic.and_(is_hit, enable) for enable in enables]
            bits = map(logic.mux, chosen, data(self._values), self._word(memory, each))
            self._write(memory, each, list(bits))

    def _update(self, number: int, bits: list[int]) -> None:
        if self._values[output := self.part.placed[number].output] != bits:
            self._values[output] = bits
            for follower in self.part.followers[number]:
                self._stale[follower] = 1

    def _settle(self) -> None:
        stale, part, number = self._stale, self.part, 0
        while (number := stale.find(1, number, part.gates)) >= 0:
            stale[number] = 0
            self._update(number, self._evaluate(part.placed[number]))

    def _evaluate(self, placed: Placed) -> list[int]:
        logic, values, (cell, inputs, output) = self.logic, self._values, placed
        if cell.type == "$mux" and (choice := inputs["S"](values)[0]) <= TRUE:
            return list(inputs["B" if choice else "A"](values))
        if cell.type == READ_PORT:
            return self._read(cell.memory, Word(logic, inputs["ADDR"](values)))
        operands = {port: gather(values) for port, gather in inputs.items()}
        if cell.type in ("$xor", "$and") and all(
            len(bits) == output.stop - output.start for bits in operands.values()
        ):
            return list(map(logic.xor if cell.type == "$xor" else logic.and_, *operands.values()))
        return evaluate(cell, {port: Word(logic, bits) for port, bits in operands.items()})

    def _read(self, memory: str, address: Word) -> list[int]:
        if (known := address.value) is not None:
            return self._word(memory, known)
        depth, width = self.part.memories[memory]
        if memory in self.part.core.roms:
            return self.unknown(width).bits  # any word is among them, and ROMs are large
        words = (Word(self.logic, self._word(memory, each)) for each in range(depth))
        return select(address, words).low(width)


def secret(shares: Word) -> Word:
    """The XOR of the two halves of a ``Shared`` value."""
    half = len(shares.bits) // 2
    return Word(shares.logic, map(shares.logic.xor, shares.bits[:half], shares.bits[half:]))


def require_same(found: Word, expected: Number, failure: str) -> None:
    """That they are the same bits. In ``Anf``, that is so if and only if they are always equal."""
    due = Word.of(found.logic, expected)
    width = max(len(found.bits), len(due.bits)) + 1
    if found.low(width) != due.low(width):
        raise Refuted(failure)
