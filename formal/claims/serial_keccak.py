"""Keccak on a byte of each lane at a time."""

from collections.abc import Iterator, Sequence

from amaranth import Cat, Const, Mux, Signal, Value

from mc_hw.gates.keccak.serial_permutation import SerialKeccak
from mc_hw.gates.prim.logic import gate, select, xor_all
from mc_hw.mutants import Mutant
from mc_hw.spec import keccak

from ..harness import Harness, Scope
from ..proof import Induction, Proof
from .hashing import CORE_LANES
from .mceliece.shared import split

_RATE, _STEPS = CORE_LANES, 8
_CYCLES = _STEPS * len(keccak.ROUND_CONSTANTS)


def control_invariants(h: Harness, s: Scope) -> None:
    port, count = s.port, s["count"]
    h.invariant(count < _CYCLES, s.count_final == (count == _CYCLES - 1))
    h.invariant(count == 0, when=~port.running)
    h.invariant(port.exchanging == (count > 0) & (count <= _STEPS))


def _schedule(h: Harness, s: Scope) -> tuple[Signal, Signal, Signal]:
    """The model: that a permutation is under way, its cycle, and that the last result is zero."""
    dut, count = s.port, s["count"]
    due, live, now, zero = Signal(), Signal(), Signal(range(_CYCLES)), Signal(init=1)
    following = h.let(gate(live & (now != _CYCLES - 1), now + 1), len(now))
    h.m.d.sync += [due.eq(dut.start | (due & (following != _CYCLES - 1))), live.eq(due)]
    h.m.d.sync += [now.eq(following), zero.eq(zero & (now != _STEPS - 1))]
    with h.m.If(dut.clear):
        h.m.d.sync += [Cat(due, live, now).eq(0), zero.eq(1)]

    control_invariants(h, s)
    h.invariant(dut.running == due, count == following, s.blank == zero)
    h.invariant(now < Mux(live, Mux(zero, _STEPS, _CYCLES), 1))
    h.invariant(s.working, s.steps == 1 << now[:3], s.address == now[:4], when=live)
    h.invariant(zero & ~due, when=s.working & ~live)
    for lag in range(_STEPS):
        h.invariant(s[f"source{lag}"] == Cat((now - lag)[:3], ~now[3]), when=live)
    h.require(dut.exchanging == live & (now < _STEPS))
    return live, now, zero


def _columns(h: Harness, lanes: Sequence[Value]) -> list[Signal]:
    return [h.let(xor_all(lanes[x::5])) for x in range(5)]


def _holds(h: Harness, s: Scope, lanes: Sequence[Value], half: Value) -> list[Value]:
    """For each step, that the memories have θ of its bytes, short of the bit that wraps round."""
    columns = _columns(h, lanes)
    theta = [
        h.let(lane ^ columns[(n - 1) % 5] ^ columns[(n + 1) % 5] << 1, 64)
        for n, lane in enumerate(lanes)
    ]
    lags: list[list[tuple[int, int]]] = [[] for _ in range(_STEPS)]
    for n, rotation in enumerate(keccak.ROTATIONS):
        for bit in range(8):
            lags[(rotation + bit) // 8 % _STEPS].append((n, bit))
    return [
        Cat(
            s[f"lag{lag}"].word(Cat(Const(step, 3), half))
            == Cat(theta[n][8 * step + bit] for n, bit in bits)
            for lag, bits in enumerate(lags)
        )
        for step in range(_STEPS)
    ]


def _passes(h: Harness) -> None:
    dut, s = h.add(SerialKeccak(_RATE))
    h.free(dut.start, dut.clear, dut.i)
    live, now, zero = _schedule(h, s)
    step, shown = now[:3], s.series("lane", 25)

    # The state as the pass before showed it, and as far as this one has.
    before, current = ([Signal(64) for _ in shown] for _ in range(2))
    with h.m.If(live):
        for old, new, byte in zip(before, current, shown, strict=True):
            h.m.d.sync += new.word_select(step, 8).eq(byte)
            with h.m.If(step == _STEPS - 1):
                h.m.d.sync += old.eq(Cat(new[:-8], byte))
    for index, agreed in enumerate(_holds(h, s, current, now[3])):
        h.invariant(*agreed, when=step > index)
    h.invariant(*Cat(_holds(h, s, before, ~now[3])), when=~zero)
    carries, late = s.of_width(5)
    h.invariant(late == Cat(column[-1] for column in _columns(h, before)), when=~zero)
    carried = Cat(select(step, [0, *column[7:-8:8]]) for column in _columns(h, current))
    h.invariant(carries == carried, when=live)

    constants = [Const(constant, 64) for constant in keccak.ROUND_CONSTANTS]
    constant = h.let(select(now[3:], [constants[-1], *constants[:-1]]))
    h.invariant(s.constant == constant.word_select(step, 8), when=live)
    for index, lane in enumerate(keccak.keccak_round(before, constant)):
        added = gate(now < _STEPS, dut.i[index]) if index < _RATE else 0
        expected = gate(~zero, select(step, split(h.let(lane, 64), 8))) ^ added
        h.require(shown[index] == expected, when=live)
    h.require(dut.o.as_value() == Cat(shown[:_RATE]))
    h.cover(dut.exchanging & ~zero & (step == _STEPS - 1))


def proofs() -> Iterator[Proof]:
    yield Proof(
        name="serial-keccak/passes",
        claim="Each of the 24 passes from a `start` is `spec.keccak.keccak_round` of the one "
        "before; the first is round 23, or zero after `clear`, and has the block added",
        config=f"1600 bits, {_RATE} lanes in a block",
        build=_passes,
        method=Induction(1),
        mutants=(
            Mutant(SerialKeccak._build, "steps[ROTATIONS[index] // 8]", "steps[0]"),
            Mutant(SerialKeccak._constant, "n // STEPS - 1", "n // STEPS"),
        ),
    )
