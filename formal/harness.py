"""The design that a proof hands to the solver: a component, free inputs, and claims about them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeVar

from amaranth import Cat, ClockDomain, Const, Fragment, Module, Mux, Shape, Signal, Value
from amaranth.back import rtlil
from amaranth.hdl import Assert, Assume, ShapeLike, ValueLike
from amaranth.lib import wiring
from amaranth.utils import ceil_log2

_Component = TypeVar("_Component", bound=wiring.Component)
Goal = Literal["all", "claims", "invariants", "cover"]

# Marks the registers that keep their initial value when all others start from any.
ANCHORED = "mc_hw_anchored"


@dataclass
class Model:
    """Files for Yosys, and the commands that read them."""

    files: dict[str, str]
    script: list[str]


class Scope:
    """The signals inside an elaborated component: ``scope.name``, or ``scope["part.name"]``."""

    def __init__(self, fragment: Fragment) -> None:
        self._fragment = fragment

    def __getitem__(self, path: str) -> Any:
        name, _, rest = path.partition(".")
        parts = [Scope(part) for part, label, _ in self._fragment.subfragments if label == name]
        found = parts if rest else [s for s in self._driven() if s.name == name] or parts
        if len(found) > 1 and not rest:
            # A part's input is driven here too, and may have the name of a register.
            found = [s for s in self._fragment.statements["sync"]._lhs_signals() if s.name == name]
        if len(found) != 1:
            raise LookupError(f"the proof expects one {name!r} in the component, not {len(found)}")
        return found[0][rest] if rest else found[0]

    def __getattr__(self, name: str) -> Any:
        return self[name]

    @property
    def port(self) -> Any:
        """The component itself, for its ports."""
        return next(o for o in self._fragment.origins if isinstance(o, wiring.Component))

    def _driven(self) -> Iterator[Signal]:
        for statements in self._fragment.statements.values():
            yield from statements._lhs_signals()

    def skip(self, when: Value, **registers: Value) -> None:
        """Also let registers jump to new values, so that a solver need not count its way there.

        ``when`` must be free to stay low: what holds with the jumps then holds without them.
        """
        m = Module()
        with m.If(when):
            m.d.sync += [self[name].eq(value) for name, value in registers.items()]
        self._fragment.add_statements("sync", Fragment.get(m, None).statements["sync"])

    def word(self, address: ValueLike) -> Signal:
        """What this memory holds at ``address``."""
        shape, depth = self._fragment._data.shape, self._fragment._data.depth
        index = Cat(address, Const(0, 32))[: ceil_log2(depth)]
        word = Signal(Shape.cast(shape).width)
        self._fragment.read_port(domain="comb", addr=index, data=word, en=1, transparent_for=())
        return word

    def of_width(self, width: int) -> list[Signal]:
        """Signals in the order they were made, for those that Amaranth finds no name for."""
        return sorted((s for s in self._driven() if len(s) == width), key=lambda s: s.duid)

    def series(self, stem: str, count: int) -> list[Any]:
        return [self[f"{stem}{index}"] for index in range(count)]


class Harness:
    """Collects one proof's design. Inputs of the component that nothing drives are zero.

    ``require`` states a claim; an induction may lean on it too if it is ``inductive``.
    ``invariant`` states what an induction needs besides. That is proven too, but promises nothing.
    ``cover`` names the interesting case, which the assumptions must leave reachable.
    """

    def __init__(self) -> None:
        self.m = Module()
        self.m._MustUse__silence = True  # a claim that raises needs no warning besides
        self.m.domains.sync = self._domain = ClockDomain()
        self._inputs: list[Signal] = []
        self._claims: list[Value] = []
        self._invariants: list[Value] = []
        self._inductive_claims: list[Value] = []
        self._covers: list[Value] = []
        self.files: dict[str, str] = {}
        self.script: list[str] = []
        self.notes: list[str] = []
        self.diagnosis = ""  # what to say if the claim fails
        self.first = Signal(init=1, reset_less=True, attrs={ANCHORED: 1})
        self.m.d.sync += self.first.eq(0)

    def add(self, component: _Component) -> tuple[_Component, Scope]:
        fragment = Fragment.get(component, None)
        self.m.submodules.dut = fragment
        return component, Scope(fragment)

    def any(self, shape: ShapeLike = 1) -> Signal:
        """A value that the solver picks anew in each cycle."""
        self._inputs.append(Signal(shape, name=f"any{len(self._inputs)}"))
        return self._inputs[-1]

    def free(self, *ports: ValueLike) -> None:
        self.m.d.comb += [Value.cast(p).eq(self.any(len(Value.cast(p)))) for p in ports]

    def constant(self, shape: ShapeLike = 1) -> Signal:
        """A value that the solver picks once."""
        held = Signal(shape, reset_less=True)
        value = self.let(Mux(self.first, self.any(shape), held))
        self.m.d.sync += held.eq(value)
        return value

    def let(self, value: ValueLike, shape: ShapeLike | None = None) -> Signal:
        signal = Signal(Value.cast(value).shape() if shape is None else shape)
        self.m.d.comb += signal.eq(value)
        return signal

    def past(self, value: ValueLike, cycles: int = 1) -> Value:
        result = Value.cast(value)
        for _ in range(cycles):
            earlier, result = result, Signal(result.shape(), name="past", reset_less=True)
            self.m.d.sync += result.eq(earlier)
        return result

    def table(self, function: Callable[[int], int], index: Value, bits: int) -> Signal:
        """``function(index)``, from a table of all its values."""
        values = [function(i) for i in range(1 << len(index))]

        @cache
        def decide(column: tuple[int, ...]) -> Value:
            """A decision diagram, which is far smaller than the table."""
            if len(set(column)) == 1:
                return Const(column[0], 1)
            half = len(column) // 2
            low, high = decide(column[:half]), decide(column[half:])
            return low if low is high else self.let(Mux(index[half.bit_length() - 1], high, low))

        return self.let(Cat(decide(tuple(v >> bit & 1 for v in values)) for bit in range(bits)))

    def count(self, event: ValueLike, limit: int, *, wrap: bool = False) -> Signal:
        """The events before this cycle. It stops at ``limit``, or wraps to zero there."""
        count = Signal(range(limit + 1))
        with self.m.If(event & (count != limit)):
            self.m.d.sync += count.eq(Mux(wrap & (count == limit - 1), 0, count + 1))
        return count

    def send(self, port: Any, words: Sequence[ValueLike], *, stalls: bool = True) -> Signal:
        """Offer ``words`` on a stream. Returns how many it has taken."""
        sent = self.count(port.valid & port.ready, len(words))
        offer = self.any() | self.past(port.valid & ~port.ready) if stalls else 1
        self.m.d.comb += port.valid.eq((sent != len(words)) & offer)
        for index, word in enumerate(words):
            with self.m.If(sent == index):
                self.m.d.comb += Value.cast(port.payload).eq(word)
        return sent

    def expect(self, port: Any, words: Sequence[ValueLike | None], *, stalls: bool = True) -> None:
        """Require ``words`` on a stream and no more. ``None`` stands for any word."""
        received = self.count(port.valid & port.ready, len(words))
        self.m.d.comb += port.ready.eq(self.any() if stalls else 1)
        for index, word in enumerate(words):
            if word is not None:
                due = port.valid & (received == index)
                self.require(Value.cast(port.payload) == word, when=due)
        self.require(~port.valid, when=received == len(words))
        self.cover(received == len(words))

    def assume(self, condition: ValueLike, *, when: ValueLike = 1) -> None:
        self.m.d.comb += Assume(self._implies(when, condition))

    def require(self, *conditions: ValueLike, when: ValueLike = 1, inductive: bool = False) -> None:
        claims = [self._implies(when, condition) for condition in conditions]
        if inductive:
            self._invariants += claims
            self._inductive_claims += claims
        else:
            self._claims += claims

    def invariant(self, *conditions: ValueLike, when: ValueLike = 1) -> None:
        self._invariants += [self._implies(when, condition) for condition in conditions]

    def cover(self, condition: ValueLike) -> None:
        self._covers.append(Value.cast(condition).bool())

    def _implies(self, when: ValueLike, condition: ValueLike) -> Value:
        return self.let(~Value.cast(when).bool() | Value.cast(condition).bool())

    @property
    def reset(self) -> Signal:
        """The domain's reset, which is low unless the proof drives it."""
        return self._domain.rst

    @property
    def has_invariants(self) -> bool:
        return bool(self._invariants)

    def model(self, goal: Goal, *, step: int | None) -> Model:
        """The finished design, with ``goal`` asserted; for the cover, its negation.

        With ``step``, all registers start from any value and only that cycle is checked; the
        invariants are assumed until then.
        """
        m = self.m
        if not self._covers or not self._claims + self._inductive_claims:
            raise ValueError("a proof needs a claim and a cover")
        checked = {
            "all": [*self._invariants, *self._claims],
            "claims": [*self._inductive_claims, *self._claims],
            "invariants": [*self._invariants],
            "cover": [~Cat(self._covers).all()],
        }[goal]
        cycle = Signal(range((step or 0) + 2), reset_less=True, attrs={ANCHORED: 1})
        m.d.sync += cycle.eq(Mux(cycle > (step or 0), cycle, cycle + 1))
        due = Const(1) if step is None else cycle == step
        # ABC refuses a design without state, which is what Yosys leaves of an easy claim.
        pulse = Signal(2, init=1, reset_less=True, attrs={ANCHORED: 1})
        m.d.sync += pulse.eq(pulse.rotate_left(1))
        checked.append(pulse.any())
        m.d.comb += [Assert(~due | claim) for claim in checked]
        if step is not None:
            m.d.comb += [Assume(due | invariant) for invariant in self._invariants]
        design = rtlil.convert(m, ports=[self._domain.clk, *self._inputs], emit_src=False)
        script = ["read_rtlil harness.il", *self.script, "hierarchy -top top", "proc"]
        if step is not None:
            script += [f"setattr -unset init w:* a:{ANCHORED} %d", "delete t:$meminit*"]
        script += [
            # Yosys has been known to drop assertions without a word.
            f"select -assert-count {len(checked)} t:$check r:FLAVOR=assert %i",
            "flatten -noscopeinfo",
            "setattr -unset keep w:*",
            "opt_clean",
        ]
        return Model({"harness.il": design, **self.files}, script)
