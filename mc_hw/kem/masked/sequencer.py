"""Issues a program's steps, one a cycle. Nothing in it sees data."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out

from ...gates.masked.operation import LANES, OPERATION
from ...gates.masked.redundancy import doubled
from ...gates.prim.logic import gate, named, or_all
from ...gates.prim.wipe import Wipeable
from ..shell.ports import Op
from .image import NEEDS, Image
from .instructions import Space
from .pipeline import REVEALED

_DRAIN_CYCLES = REVEALED + 2


def step_layout(address_bits: int) -> data.StructLayout:
    """``spaces`` and ``addresses`` are those of x, y, z and the result."""
    return data.StructLayout(
        {
            "operation": OPERATION,
            "shift": range(LANES),
            "spaces": data.ArrayLayout(Space, 4),
            "addresses": data.ArrayLayout(address_bits, 4),
        }
    )


def rom(m: Module, name: str, width: int, words: Sequence[int], address: Value, en: Any) -> Value:
    """The word at ``address``, a cycle later. A wipe leaves a ROM alone."""
    m.submodules[name] = table = memory.Memory(shape=width, depth=max(2, len(words)), init=words)
    port = table.read_port()
    m.d.comb += [port.addr.eq(address), port.en.eq(en)]
    return port.data


def _members(image: Image, commands: Sequence[Op]) -> dict[str, wiring.Member]:
    return {
        "start": In(len(commands)),
        "masked": In(1),
        "available": In(len(NEEDS)),
        "wanted": Out(len(NEEDS)),
        "issuing": Out(1),
        "step": Out(step_layout(image.address_bits)),
        "busy": Out(1),
    }


class _Control(wiring.Component):
    """An instruction is fetched, then its form, and then it is ``active``."""

    def __init__(self, image: Image, commands: Sequence[Op]) -> None:
        self._ranges = [image.ranges[op] for op in commands]
        roms = {"counter": Out(range(len(image.words))), "word": In(image.word)}
        roms |= {"form": In(image.form), "advance": Out(1), "flawed": Out(1)}
        super().__init__(_members(image, commands) | roms)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        fetched, decoded, active = Signal(), Signal(), Signal()
        word, form = Signal.like(self.word, name="next_word"), Signal.like(self.form, name="held")
        fetching = self._fetch(m, fetched | decoded | active)

        step, last, pausing = self.step, Signal(), Signal()
        repeats, pause = (
            Signal.like(word.repeats, name="repeats"),
            Signal.like(word.pause, name="pause"),
        )
        addresses, shift = (
            Signal.like(step.addresses, name="addresses"),
            Signal.like(step.shift, name="shift"),
        )
        due = named(m, active & ~pausing, "due")
        m.d.comb += [
            self.wanted.eq(gate(due, form.needs)),
            self.issuing.eq(due & ~(form.needs & ~self.available).any()),
            self.advance.eq(~active | self.issuing & last),
            step.eq(Cat(form.operation, shift, form.spaces, addresses)),
        ]
        with m.If(self.advance):
            m.d.sync += [
                Cat(fetched, decoded, active).eq(Cat(fetching, fetched, decoded)),
                word.eq(self.word),
                form.eq(self.form),
                Cat(addresses, shift).eq(Cat(word.addresses, word.shift)),
                Cat(repeats, last).eq(Cat(word.repeats, word.repeats == 0)),
                Cat(pause, pausing).eq(Cat(word.pause, word.pause != 0)),
            ]
        with m.Elif(self.issuing):
            m.d.sync += [a.eq(a + s) for a, s in zip(addresses, form.strides, strict=True)]
            m.d.sync += [shift.eq(shift + form.shift_stride)]
            m.d.sync += [repeats.eq(repeats - 1), last.eq(repeats == 1)]
        with m.Elif(pausing):
            m.d.sync += [pause.eq(pause - 1), pausing.eq(pause != 1)]
        # The ROMs are not doubled. A flipped bit on its way from them shows here.
        m.d.sync += self.flawed.eq(word.as_value().xor() | form.as_value().xor())
        return m

    def _fetch(self, m: Module, at_work: Value) -> Value:
        """Counts through the program of the command. Returns that ``counter`` is in it."""
        command, waiting, fetching = Signal.like(self.start, name="command"), Signal(), Signal()

        def of_command(values: Sequence[int]) -> Value:
            return or_all(map(gate, command, values))

        with m.If(self.advance & fetching):
            m.d.sync += self.counter.eq(self.counter + 1)
            with m.If(self.counter == of_command([each[-1] for each in self._ranges])):
                m.d.sync += [fetching.eq(0), self.counter.eq(0)]
        with m.If(waiting & self.masked):
            m.d.sync += [waiting.eq(0), fetching.eq(1)]
            m.d.sync += self.counter.eq(of_command([each[0] for each in self._ranges]))

        draining = Signal(range(_DRAIN_CYCLES + 1))
        with m.If(waiting | fetching | at_work):
            m.d.sync += draining.eq(_DRAIN_CYCLES)
        with m.Elif(draining != 0):
            m.d.sync += [draining.eq(draining - 1), self.busy.eq(draining != 1)]
        with m.If(self.start.any()):
            m.d.sync += [command.eq(self.start), waiting.eq(1), self.busy.eq(1)]
        return fetching


class Sequencer(Wipeable):
    """Runs the program of a command from its bit of ``start``, once the generators are ``masked``.

    A ``step`` is ``issuing`` unless it has ``wanted`` one of ``NEEDS`` that is not ``available``.
    ``busy`` falls when the last step has left the pipeline.

    Proofs: ``masked/machine/*``.
    """

    def __init__(self, image: Image, commands: Sequence[Op]) -> None:
        self._image, self._commands = image, commands
        super().__init__(_members(image, commands) | {"alarm": Out(1)})

    def _build(self, m: Module) -> None:
        image = self._image
        control, alarm = doubled(m, "control", lambda: _Control(image, self._commands))
        for name, member in _members(image, self._commands).items():
            ours, theirs = getattr(self, name), getattr(control, name)
            m.d.comb += theirs.eq(ours) if member.flow == In else ours.eq(theirs)
        word = rom(m, "words", image.word.size, image.words, control.counter, control.advance)
        form = rom(m, "forms", image.form.size, image.forms, control.word.form, control.advance)
        m.d.comb += [control.word.eq(word), control.form.eq(form)]
        m.d.comb += self.alarm.eq(alarm | control.flawed)
