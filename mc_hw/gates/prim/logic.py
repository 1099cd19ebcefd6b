"""Small idioms that the components share."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_, xor
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.hdl import ValueLike

from .levels import PerLevel


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def xor_all(terms: Iterable[ValueLike]) -> Value:
    return reduce(xor, terms)


def or_all(terms: Iterable[ValueLike]) -> Value:
    return reduce(or_, terms, Const(0))


def gate(enable: ValueLike, value: ValueLike) -> Value:
    """``value`` if enabled, otherwise zero."""
    return Mux(enable, value, 0)


def select(index: Value, options: Sequence[ValueLike]) -> Value:
    """``options[index]`` as a tree of multiplexers, which simulates faster than an ``Array``."""
    level = list(options)
    for bit in index:
        pairs = [level[i : i + 2] for i in range(0, len(level), 2)]
        level = [Mux(bit, pair[1], pair[0]) if len(pair) == 2 else pair[0] for pair in pairs]
    return Value.cast(level[0])


def lowest_set(bits: Value) -> Value:
    """The index of the lowest set bit, if there is one."""
    if len(bits) == 1:
        return Const(0, 0)
    half = 1 << (len(bits) - 1).bit_length() - 1
    low, high = bits[:half], bits[half:]
    return Cat(Mux(low.any(), lowest_set(low), lowest_set(high)), ~low.any())


def named(m: Module, value: Value, name: str) -> Signal:
    """``value`` as a signal: computed once however often it is used, and visible in waveforms."""
    signal = Signal(value.shape(), name=name)
    m.d.comb += signal.eq(value)
    return signal


def pinned(m: Module, value: Value, name: str) -> Signal:
    """A named value that synthesis must keep. It steers the mapper to LUT boundaries we know."""
    signal = named(m, value, name)
    signal.attrs["keep"] = 1
    return signal


def delay(m: Module, value: Value, name: str, cycles: int = 1, *, reset: bool = False) -> Signal:
    """``value`` some cycles later. Control needs ``reset``; data is flushed instead."""
    for cycle in range(cycles):
        suffix = "" if cycle == cycles - 1 else f"_in{cycles - 1 - cycle}"
        register = Signal(value.shape(), name=name + suffix, reset_less=not reset)
        m.d.sync += register.eq(value)
        value = register
    return value


def count_ones(m: Module, bits: Value, name: str) -> Signal:
    """The number of set bits, two cycles later. LUTs count six each, and an adder sums those."""
    counts = []
    for start in range(0, len(bits), 6):
        part = bits[start : start + 6]
        ones = [value.bit_count() for value in range(1 << len(part))]
        columns = [[count >> bit & 1 for count in ones] for bit in range(len(part).bit_length())]
        count = Cat(select(part, [Const(each, 1) for each in column]) for column in columns)
        counts.append(delay(m, count, f"{name}{start // 6}"))
    return delay(m, sum(counts, Const(0))[: len(bits).bit_length()], name)


def count_up(
    m: Module, limit: int | PerLevel[int], step: ValueLike, name: str
) -> tuple[Signal, Signal]:
    """A counter modulo ``limit``, and a registered flag that it stands at its final value."""
    limits = PerLevel.of(limit)
    most = max(limits)
    if min(limits) == 1 < most:
        raise ValueError(f"{name} cannot count to 1 at some levels only")
    count = Signal(range(max(2, most)), name=name)
    final = Signal(name=f"{name}_final", init=most == 1)
    if most > 1:
        with m.If(step):
            is_next_final = count == limits.now(lambda each: each - 2)
            m.d.sync += [count.eq(Mux(final, 0, count + 1)), final.eq(is_next_final)]
    return count, final


def clear_on(m: Module, condition: ValueLike, registers: Iterable[Value]) -> None:
    """Zero wide registers from one signal, where a reset would first be ORed with the domain's."""
    with m.If(condition):
        m.d.sync += [register.eq(0) for register in registers]


class Pipeline:
    """Stages behind an output stream, which all move when that does not stall."""

    def __init__(self, m: Module, o: Any) -> None:
        self._m = m
        self.advance = named(m, ~o.valid | o.ready, "advance")

    def data(self, value: ValueLike, name: str, cycles: int = 1) -> Signal:
        with self._m.If(self.advance):
            return delay(self._m, Value.cast(value), name, cycles)

    def control(self, value: ValueLike, name: str, cycles: int = 1) -> Signal:
        with self._m.If(self.advance):
            return delay(self._m, Value.cast(value), name, cycles, reset=True)
