"""Scheduled programs as the contents of two ROMs.

Many instructions differ only in their addresses and counts. The rest, their *form*, is stored once.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from amaranth.lib import data
from amaranth.utils import bits_for

from ...gates.masked.operation import LANES, OPERATION, fields_of
from ..shell.ports import Op
from .instructions import PORTS, Instruction, Space

MOST_STEPS, LONGEST_PAUSE = 256, 7
# What a step may have to wait for: the space of an operand, then that of the result.
NEEDS = ("public_in", "secret_in", "public_room", "secret_room")


def _fitting(instruction: Instruction) -> Iterator[Instruction]:
    """A long pause becomes steps that do nothing."""
    if instruction.pause > LONGEST_PAUSE:
        yield from Instruction(count=instruction.pause).pieces(MOST_STEPS)
        instruction = replace(instruction, pause=0)
    yield from instruction.pieces(MOST_STEPS)


def _with_parity(layout: data.StructLayout, fields: Mapping[str, Any]) -> int:
    bits = layout.const(fields).as_bits()
    return bits | bits.bit_count() % 2 << layout["parity"].offset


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
        forms = [self._form(each) for each in self.instructions]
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
        pairs = zip(self.instructions, forms, strict=True)
        self.words = [self._word(each, numbers[form]) for each, form in pairs]

    def _form(self, each: Instruction) -> int:
        runs = (*each.operands, each.result)
        needs = [any(run.space == port for run in each.operands) for port in PORTS]
        needs += [each.result.space == port for port in PORTS]
        if sum(needs) > 1:
            raise ValueError("an instruction can use only one port")
        fields = {
            "operation": fields_of(each.operation),
            "spaces": [run.space for run in runs],
            "strides": [run.stride % (1 << self.address_bits) for run in runs],
            "shift_stride": each.shift_stride % LANES,
            "needs": sum(need << n for n, need in enumerate(needs)),
        }
        return _with_parity(self.form, fields)

    def _word(self, each: Instruction, form: int) -> int:
        addresses = [run.address() for run in (*each.operands, each.result)]
        timing = {"repeats": each.count - 1, "pause": each.pause}
        fields = {"form": form, "addresses": addresses, "shift": each.shift, **timing}
        return _with_parity(self.word, fields)
