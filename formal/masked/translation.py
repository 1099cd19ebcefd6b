"""Shows that the instructions in the ROM compute what their source does.

Both run on terms, in which an operation is only a name. So neither the scheduler nor the choice of
registers is trusted.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from mc_hw.gates.masked.keccak_control import WORDS
from mc_hw.gates.masked.multiplier_plan import MultiplierPlan
from mc_hw.gates.masked.operation import ROWS, Product
from mc_hw.kem import Op
from mc_hw.kem.masked.firmware import Firmware
from mc_hw.kem.masked.instructions import PORTS, Instruction, Space
from mc_hw.spec import Field

from ..kem.verdicts import Refuted
from .commands import Command


class _Terms(Command):
    """``names`` numbers the terms, from below zero: the others are constants."""

    def __init__(
        self, field: Field, firmware: Firmware, plan: MultiplierPlan, names: dict[Hashable, int]
    ) -> None:
        super().__init__(field, firmware.constants, plan)
        self._names, self._sponge = names, 0
        self.rows = [None] * ROWS
        self.taken, self.lasting = Counter[Space](), dict[tuple[Space, int], int]()

    def _term(self, *parts: Hashable) -> int:
        return self._names.setdefault(parts, -1 - len(self._names))

    def take(self, port: Space) -> int:
        self.taken[port] += 1
        return self._term(port, self.taken[port])

    def load(self, space: Space, address: int) -> int:
        return self.lasting.get((space, address), self._term("left", space, address))

    def store(self, space: Space, address: int, value: int) -> None:
        self.lasting[space, address] = value

    def permuted(self, clears: bool, block: Sequence[Any] | None) -> list[int]:
        self._sponge = self._term("state", 0 if clears else self._sponge, *block or ())
        return [self._term("digest", self._sponge, n) for n in range(WORDS)]

    def multiplied(self, factor: range, secret: range) -> list[int]:
        words = [self.load(Space.FACTOR, n) for n in factor]
        product = self._term("factors", *words, *(self.load(Space.KEPT, n) for n in secret))
        return [self._term("product", product, n) for n in range(self.plan.words)]

    def run(self, instructions: Iterable[Instruction]) -> None:
        for each in instructions:
            product = each.operation.product
            for step in range(each.count):
                words = {run: self.read(run, step) for run in dict.fromkeys(each.operands)}
                rows = self.rows if product == Product.COMBINATION else []
                if None in rows:
                    raise Refuted("a combination takes rows that were not set for it")
                operands = (words[run] for run in each.operands)
                result = self._term(each.operation, each.shift_at(step), *operands, *rows)
                if product == Product.PUSH:
                    self.rows = [*self.rows[1:], result]
                elif product in (Product.AND, Product.FIELD):
                    self.rows = [None] * ROWS
                self.write(each.result, step, result)


def source_of(firmware: Firmware, op: Op) -> Sequence[Instruction]:
    """LOAD_KEY's is KEYGEN's without the outputs."""
    if op != Op.LOAD_KEY:
        return firmware.sources[op].instructions
    muted = (
        Instruction() if each.result.space in PORTS else each
        for each in firmware.sources[Op.KEYGEN].instructions
    )
    return list(muted)


def in_rom(firmware: Firmware, op: Op) -> Sequence[Instruction]:
    return [firmware.image.instructions[number] for number in firmware.image.ranges[op]]


def check_translation(field: Field, firmware: Firmware, plan: MultiplierPlan, op: Op) -> None:
    names: dict[Hashable, int] = {}
    written, built = (_Terms(field, firmware, plan, names) for _ in range(2))
    written.run(source_of(firmware, op))
    built.run(in_rom(firmware, op))
    agreements = {
        "takes other words": written.taken == built.taken,
        "gives other words": written.given == built.given,
        "unmasks other words": set(written.revealed) == set(built.revealed),
        "leaves other words in memory": written.lasting == built.lasting,
    }
    for difference, agree in agreements.items():
        if not agree:
            raise Refuted(f"in the ROM, {op.name} {difference} than its source")
