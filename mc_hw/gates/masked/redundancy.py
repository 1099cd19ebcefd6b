"""Registers in several copies, so that a flipped bit is either noticed or outvoted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from amaranth import Cat, Elaboratable, Fragment, Module, Signal, Value
from amaranth.hdl import MemoryInstance
from amaranth.hdl._ast import Assign, Concat, Operator, Part, SignalDict, Slice, SwitchValue
from amaranth.hdl._xfrm import FragmentTransformer, LHSMaskCollector, StatementTransformer
from amaranth.lib import wiring

from .gadgets import GADGET

# Attributes for the checks and the export. A register's ``COPY`` is its role. A wire with
# ``COPIES`` has, in order, all registers of that role among those that its module compares.
COPY, COPIES = "mc_hw_copy", "mc_hw_copies"
PLAIN, INVERTED, ALARM = "plain", "inverted", "alarm"
VOTERS = ("first", "second", "third")
# The outputs of the memories in the two copies of a control. Neither is inverted.
READS = ("read", "reread")

# So many pairs of bits are compared by two levels of LUTs, or by one after a slow block RAM.
_REGISTER_PAIRS, _MEMORY_PAIRS = 18, 3

_Control = TypeVar("_Control", bound=wiring.Component)
_Design = TypeVar("_Design", bound=Elaboratable)


@dataclass(frozen=True)
class _Register:
    """The ``bits`` of a ``signal`` that one module clocks."""

    signal: Signal
    bits: slice
    following: Value

    def copy(self, fragment: Fragment, role: str) -> Signal:
        """Adds a register that stores it. The signal itself is still to be driven."""
        width = len(self.following)
        flip = (1 << width) - 1 if role == INVERTED else 0
        stored = Signal(
            width,
            name=f"{self.signal.name}_{role}",
            init=(self.signal.init >> self.bits.start & (1 << width) - 1) ^ flip,
            reset_less=self.signal.reset_less,
            attrs={"keep": 1, COPY: role},
        )
        fragment.add_statements("sync", stored.eq(~self.following if flip else self.following))
        return stored

    def drive(self, fragment: Fragment, value: Value) -> None:
        fragment.add_statements("comb", self.signal[self.bits].eq(value))


class _Retarget(StatementTransformer):
    """Assigns to other signals. What an assignment reads, such as an index, stays."""

    def __init__(self, targets: SignalDict) -> None:
        self._targets = targets

    def _target(self, value: Value) -> Value:
        match value:
            case Slice():
                return Slice(self._target(value.value), value.start, value.stop)
            case Part():
                return Part(self._target(value.value), value.offset, value.width, value.stride)
            case Concat():
                return Cat(map(self._target, value.parts))
            case Operator():
                return Operator(value.operator, [self._target(value.operands[0])])
            case SwitchValue():
                cases = [(patterns, self._target(each)) for patterns, each in value.cases]
                return SwitchValue(value.test, cases)
        return self._targets[value]

    def on_Assign(self, stmt: Assign) -> Assign:
        return Assign(self._target(stmt.lhs), stmt.rhs)


def _clocked(fragment: Fragment) -> LHSMaskCollector:
    if others := fragment.statements.keys() - {"comb", "sync"}:
        raise ValueError(f"all registers must be in the sync domain, not in {min(others)!r}")
    found = LHSMaskCollector()
    found.visit_stmt(fragment.statements.get("sync", ()))
    return found


def _open_registers(fragment: Fragment) -> list[_Register]:
    """Takes a module's registers out, and leaves the logic of their following values."""
    clocked, following = _clocked(fragment), SignalDict()
    for signal in clocked.lhs:
        if GADGET in signal.attrs or COPY in signal.attrs:
            raise ValueError(f"{signal.name} is a gadget's or a copy already, and cannot be copied")
        following[signal] = Signal(signal.shape(), name=f"{signal.name}_next")
        fragment.add_statements("comb", following[signal].eq(signal))
    if following:
        fragment.add_statements("comb", _Retarget(following)(fragment.statements.pop("sync")))
    return [
        _Register(signal, slice(start, stop), following[signal][start:stop])
        for signal, start, stop in clocked.chunks()
        if len(signal)
    ]


def _modules(fragment: Fragment) -> Iterator[Fragment]:
    yield fragment
    for child, _, _ in fragment.subfragments:
        yield from _modules(child)


def _listed(fragment: Fragment, role: str, values: Sequence[Value]) -> Value:
    """The values side by side, in a wire by which the checks find them after synthesis."""
    joined = Cat(values)
    if len(joined):
        wire = Signal(len(joined), name=f"all_{role}", attrs={"keep": 1, COPIES: role})
        fragment.add_statements("comb", wire.eq(joined))
    return joined


def _store_as(design: Fragment, role: str) -> list[Value]:
    copies = list[Value]()
    for fragment in _modules(design):
        for register in _open_registers(fragment):
            copies.append(stored := register.copy(fragment, role))
            register.drive(fragment, ~stored if role == INVERTED else stored)
    return copies


def _memory_outputs(design: Fragment) -> list[Value]:
    memories = (each for each in _modules(design) if isinstance(each, MemoryInstance))
    return [port._data for each in memories for port in each._read_ports if port._domain != "comb"]


def _any_in_groups(bits: Value, size: int) -> list[Value]:
    return [bits[start : start + size].any() for start in range(0, len(bits), size)]


def _comparison(first: Fragment, second: Fragment, reset_less: bool) -> tuple[Fragment, Signal]:
    check = Fragment()
    plain = _listed(check, PLAIN, _store_as(first, PLAIN))
    inverted = _listed(check, INVERTED, _store_as(second, INVERTED))
    read = _listed(check, READS[0], _memory_outputs(first))
    reread = _listed(check, READS[1], _memory_outputs(second))
    if len(plain) != len(inverted) or len(read) != len(reread):
        raise ValueError("make must give the same design each time")
    if not len(plain) + len(read):
        raise ValueError("the control has no register to double")

    def register(value: Value, name: str) -> Signal:
        held = Signal(len(value), name=name, reset_less=reset_less, attrs={"keep": 1, COPY: ALARM})
        check.add_statements("sync", held.eq(value))
        return held

    differ = Cat(
        _any_in_groups(plain ^ ~inverted, _REGISTER_PAIRS),
        _any_in_groups(read ^ reread, _MEMORY_PAIRS),
    )
    alarm = register((register(differ, "differ") if len(differ) > 1 else differ).any(), "alarm")
    _listed(check, ALARM, [alarm])
    return check, alarm


def doubled(
    m: Module, name: str, make: Callable[[], _Control], *, during_reset: bool = False
) -> tuple[_Control, Signal]:
    """Adds the component ``make()`` twice, and returns the first copy and an alarm.

    Drive the first copy's inputs and use its outputs. The second gets the same inputs, has logic of
    its own, and stores every register inverted. The alarm is a register, high at most two cycles
    after the copies of any register differ, or those of a memory's output. It is not held.

    A reset around ``m`` reaches both copies, and silences the alarm unless ``during_reset``.
    The component must hold only control: comparing secrets would leak them.

    Proofs: ``masked/doubled/*``, ``masking/copies/*``.
    """
    control, twin = make(), make()
    if not isinstance(control, wiring.Component) or control is twin:
        raise TypeError("make must give a new Amaranth component each time")
    ports = (each.signature.flatten(each) for each in (control, twin))
    for (_, member, given), (_, _, taken) in zip(*ports, strict=True):
        if member.flow == wiring.In and isinstance(Value.cast(taken), Signal):
            m.d.comb += Value.cast(taken).eq(given)
    first, second = Fragment.get(control, None), Fragment.get(twin, None)
    check, alarm = _comparison(first, second, during_reset)
    m.submodules[name], m.submodules[f"{name}_twin"] = first, second
    m.submodules[f"{name}_check"] = check
    return control, alarm


def _triple(fragment: Fragment) -> None:
    registers = _open_registers(fragment)
    copies = [[each.copy(fragment, role) for each in registers] for role in VOTERS]
    for register, a, b, c in zip(registers, *copies, strict=True):
        register.drive(fragment, a & b | a & c | b & c)
    for role, stored in zip(VOTERS, copies, strict=True):
        _listed(fragment, role, stored)


class _Voting(FragmentTransformer):
    def on_fragment(self, fragment: Fragment) -> Fragment:
        fragment = super().on_fragment(fragment)
        if any(COPY not in signal.attrs for signal in _clocked(fragment).lhs):
            _triple(fragment)
        return fragment


def voted(design: _Design) -> _Design:
    """The same design with each register three times, and a majority vote for each bit.

    A flipped bit changes nothing, and is gone a cycle later. It wraps a design as ``ResetInserter``
    does, and signals keep their names. Memories, and what is doubled or voted already, stay as is.

    Proofs: ``masked/voted``, ``masking/copies/*``.
    """
    if not isinstance(design, Elaboratable):
        raise TypeError(f"design must be an elaboratable, not of type {type(design).__name__}")
    wrapped: Any = _Voting()(design)
    return wrapped
