"""Scheduled programs as the contents of two ROMs.

Many instructions differ only in their addresses and counts. The rest, their *form*, is stored once.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from amaranth import Shape
from amaranth.lib import data
from amaranth.utils import bits_for

from ...gates.masked.operation import LANES, OPERATION, Operation, fields_of
from ..shell.ports import Op
from .instructions import PORTS, Instruction, Space

MOST_STEPS, LONGEST_PAUSE = 256, 255
# What a step may have to wait for: the space of an operand, then that of the result.
NEEDS = ("public_in", "secret_in", "public_room", "secret_room")
_SPACE_BITS = Shape.cast(Space).width


def _fitting(instruction: Instruction) -> Iterator[Instruction]:
    """A long pause becomes steps that do nothing."""
    if instruction.pause > LONGEST_PAUSE:
        yield from Instruction(count=instruction.pause).pieces(MOST_STEPS)
        instruction = replace(instruction, pause=0)
    yield from instruction.pieces(MOST_STEPS)


def _packer(layout: data.StructLayout) -> Callable[[Mapping[str, int]], int]:
    """Packs fields, and sets the parity. ``layout.const`` would take seconds for a program."""
    offsets = {name: field.offset for name, field in layout}

    def pack(fields: Mapping[str, int]) -> int:
        bits = sum(value << offsets[name] for name, value in fields.items())
        return bits | bits.bit_count() % 2 << offsets["parity"]

    return pack


def _joined(values: Iterable[int], bits: int) -> int:
    return sum(value % (1 << bits) << bits * place for place, value in enumerate(values))


@cache
def _encoded(operation: Operation) -> int:
    return OPERATION.const(fields_of(operation)).as_bits()


class Image:
    """``words`` has the instructions, and ``ranges`` says which of them each command runs.

    A program that begins as another does shares those words. All words have even parity.
    """

    def __init__(self, programs: Mapping[Op, Sequence[Instruction]]) -> None:
        self.instructions, self.ranges = list[Instruction](), dict[Op, range]()
        for op, program in sorted(programs.items(), key=lambda each: -len(each[1])):
            fitted = [piece for instruction in program for piece in _fitting(instruction)]
            starts = (each.start for each in self.ranges.values())
            shared = (n for n in starts if self.instructions[n : n + len(fitted)] == fitted)
            start = next(shared, len(self.instructions))
            self.instructions[start : start + len(fitted)] = fitted
            self.ranges[op] = range(start, start + len(fitted))

        runs = (run for each in self.instructions for run in (*each.operands, each.result))
        self.address_bits = max(bits_for(r.address(n)) for r in runs for n in (0, r.count - 1))
        addresses, shift = data.ArrayLayout(self.address_bits, 4), range(LANES)
        self.form = data.StructLayout(
            {
                "operation": OPERATION,
                "spaces": data.ArrayLayout(Space, 4),
                "strides": addresses,
                "shift_stride": shift,
                "needs": len(NEEDS),
                "parity": 1,
            }
        )
        forms = list(map(_packer(self.form), map(self._form, self.instructions)))
        numbers = {form: number for number, form in enumerate(dict.fromkeys([0, *forms]))}
        self.forms = list(numbers)
        self.word = data.StructLayout(
            {
                "form": range(len(numbers)),
                "addresses": addresses,
                "shift": shift,
                "repeats": range(MOST_STEPS),
                "pause": range(LONGEST_PAUSE + 1),
                "parity": 1,
            }
        )
        words = map(self._word, self.instructions, map(numbers.__getitem__, forms))
        self.words = list(map(_packer(self.word), words))

    def _form(self, each: Instruction) -> dict[str, int]:
        runs = (*each.operands, each.result)
        needs = [any(run.space == port for run in each.operands) for port in PORTS]
        needs += [each.result.space == port for port in PORTS]
        if sum(needs) > 1:
            raise ValueError("an instruction can use only one port")
        return {
            "operation": _encoded(each.operation),
            "spaces": _joined((run.space.value for run in runs), _SPACE_BITS),
            "strides": _joined((run.stride for run in runs), self.address_bits),
            "shift_stride": each.shift_stride % LANES,
            "needs": _joined(needs, 1),
        }

    def _word(self, each: Instruction, form: int) -> dict[str, int]:
        addresses = (run.address() for run in (*each.operands, each.result))
        return {
            "form": form,
            "addresses": _joined(addresses, self.address_bits),
            "shift": each.shift,
            "repeats": each.count - 1,
            "pause": each.pause,
        }
