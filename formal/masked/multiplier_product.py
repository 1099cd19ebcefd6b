"""A whole product in one lane, where a variable stands for a word, and slots stay unknown.

Each word that the tile gives is a new variable. In the end, each word of the product must be a sum
of those, and each of their operands a sum of stored words. The tile is bilinear, so that multiplies
out to a sum of plain tiles, which must be those of the Toeplitz matrix.
"""

import time
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from mc_hw.gates.masked.multiplier_plan import PUBLIC_SLOTS, SECRET_SLOTS, MultiplierPlan
from mc_hw.gates.masked.toeplitz import TILE_CYCLES

from ..kem.verdicts import Refuted
from ..logic.gates import FALSE
from ..logic.ternary import READ_PORT, WRITE_PORT
from ..logic.word import Word
from .anf import Anf
from .multiplier_states import RUNNING, States, banks, port_of, product_memory, product_word
from .part import Part, Placed
from .symbolic import Simulation, require_same

_FAILURE = "the product is not the Toeplitz matrix times the secret"


class _Remembering(Simulation):
    """Counters repeat themselves, so their cells mostly meet inputs that they have met before."""

    def __init__(self, part: Part, logic: Anf) -> None:
        self._results = {
            placed.output.start: dict[tuple[int, ...], list[int]]()
            for placed in part.placed
            if {"control", "control_twin"} & set(placed.cell.scope.split("."))
        }
        super().__init__(part, logic, RUNNING)

    def _evaluate(self, placed: Placed) -> list[int]:
        if (results := self._results.get(placed.output.start)) is None:
            return super()._evaluate(placed)
        inputs = tuple[int, ...]()
        for gather in placed.inputs.values():
            inputs += tuple(gather(self._values))
        if inputs not in results:
            results[inputs] = super()._evaluate(placed)
        return results[inputs]


class _Slot:
    """The slot that ``start`` names, of so many ``words``."""

    def __init__(self, logic: Anf, number: Word, slots: int, words: int) -> None:
        self._logic, self._number, self._words = logic, number, words
        self._is_valid = (number < slots).nonzero
        self.offset = cache(self._offset)

    def _offset(self, address: tuple[int, ...], banks: int) -> int | None:
        """Where in the slot a bank's address lies, if that is the same for each slot."""
        logic, size = self._logic, self._words // banks
        if not logic.support(address) <= logic.support(self._number.bits):
            return None
        distance = (Word(logic, address) - self._number * size).low(len(address) + 1)
        bits = [logic.and_(bit, self._is_valid) for bit in distance]
        if not set(bits) <= {FALSE, self._is_valid}:
            return None
        offset = sum((bit != FALSE) << place for place, bit in enumerate(bits))
        return offset if offset < size else None


class _Operands(NamedTuple):
    window: list[int]
    vector: list[int]


class _Product:
    def __init__(self, states: States, plan: MultiplierPlan) -> None:
        self._plan, self._logic, lane = plan, Anf(), states.lane
        self._banks = {bank: port_of(lane, bank.memory, READ_PORT) for bank in banks(plan)}
        self._products = [port_of(lane, product_memory(share), READ_PORT) for share in range(2)]
        # What a port that is left out reads is unknown and new in each cycle, unless it is set.
        reads = [*self._banks.values(), *self._products]
        left_out = {*reads, *(port_of(lane, bank.memory, WRITE_PORT) for bank in self._banks)}
        cells = [cell for cell in lane.cells if cell not in left_out]
        outputs = lane.outputs | {cell.memory: cell.inputs["ADDR"] for cell in reads}
        self.run = run = _Remembering(
            Part(replace(lane, cells=cells, outputs=outputs)), self._logic
        )
        run[states.control] = states.idle(run)
        self._slots = {
            "secret": _Slot(self._logic, run["secret_slot"], SECRET_SLOTS, plan.words),
            "public": _Slot(self._logic, run["public_slot"], PUBLIC_SLOTS, 2 * plan.words),
        }
        self._words = {
            ("public", 0): run.unknown(2 * plan.words).bits,
            **{("secret", share): run.unknown(plan.words).bits for share in range(2)},
        }
        self._places = {
            key: {word: place for place, word in enumerate(words)}
            for key, words in self._words.items()
        }
        self._in_tile = deque[_Operands]()
        self._tiles: dict[int, tuple[_Operands, int]] = {}
        self._indices = cache(self._find_indices)

    def _read_memories(self) -> None:
        run, read = self.run, []
        for bank, cell in self._banks.items():
            address = tuple(run[cell.inputs["ADDR"]].bits)
            # The last write lands only at the end of the first cycle.
            if run.cycle and (at := self._slots[bank.port].offset(address, bank.banks)) is not None:
                word = self._words[bank.port, bank.share][at * bank.banks + bank.number]
                read.append((cell, Word(self._logic, [word])))
        for cell in self._products:
            if (line := run[cell.inputs["ADDR"]].value) is not None:
                read.append((cell, run.stored(cell.memory, line)))
        for cell, value in read:
            run[cell.outputs["DATA"]] = value

    def _multiply(self) -> None:
        run = self.run
        self._in_tile.append(_Operands(run["tile.window"].bits, run["tile.vector"].bits))
        if len(self._in_tile) > TILE_CYCLES:
            operands = self._in_tile.popleft()
            self._tiles |= {bit: (operands, n) for n, bit in enumerate(run["tile.product"].bits)}

    def tick(self) -> None:
        run = self.run
        run["start"], run["read.en"] = run.cycle == 0, 0
        self._read_memories()
        self._multiply()
        require_same(run["alarm"], 0, "the alarm can rise without a fault")
        if run.cycle >= 2:
            require_same(run["read.data"], 0, "the read port shows a word unasked")
        run.tick()

    def _terms(self, bit: int) -> set[int]:
        if any(len(product) != 1 for product in self._logic.pattern([bit])[0]):
            raise Refuted(_FAILURE)
        return self._logic.support([bit])

    def _find_indices(self, bit: int, port: str, share: int) -> list[int]:
        """Of the words of a slot that ``bit`` is the sum of."""
        places, terms = self._places[port, share], self._terms(bit)
        if not terms <= places.keys():
            raise Refuted("the tile takes a word from outside the slots, or of the other share")
        return [places[term] for term in terms]

    def _matrix(self, below: Iterable[int], above: Iterable[int]) -> int:
        """A bit for each public word that lies below a tile's main diagonal, and for each above."""
        return sum(1 << 2 * word for word in below) + sum(2 << 2 * word for word in above)

    def check_word(self, share: int, address: int) -> None:
        plan, width, matrices = self._plan, self._plan.line_words, defaultdict[int, int](int)
        for term in self._terms(product_word(self.run, plan, share, address).low(1)[0]):
            if term not in self._tiles:
                raise Refuted("the product has a word from before its start")
            (window, vector), place = self._tiles[term]
            whose, row = divmod(place, width)
            for column in range(width):
                halves = window[width + row - column - 1 :][:2]
                matrix = self._matrix(*(self._indices(half, "public", 0) for half in halves))
                for word in self._indices(vector[whose * width + column], "secret", share):
                    matrices[word] ^= matrix
        for word in range(plan.words):
            diagonal = plan.words + address - word
            if matrices[word] != self._matrix([diagonal - 1], [diagonal]):
                raise Refuted(_FAILURE)


def check_product(states: States, plan: MultiplierPlan, deadline: float) -> None:
    """From an idle state with any data, for each pair of slots, whatever is written elsewhere."""
    product = _Product(states, plan)
    for _ in range(plan.cycles):
        if time.monotonic() > deadline:
            raise TimeoutError
        product.tick()
    run = product.run
    require_same(run[states.control], states.idle(run), "it is not idle after a product")
    require_same(run["read.data"], 0, "the read port shows a word unasked")
    for share in range(2):
        for address in range(plan.words):
            product.check_word(share, address)
