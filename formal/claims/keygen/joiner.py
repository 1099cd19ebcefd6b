"""The frames of the keys, with their gaps closed."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Mux, Signal, Value

from mc_hw.gates.prim.logic import gate
from mc_hw.gates.prim.resize import Joiner
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import McElieceConfig
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters

from ...harness import Harness
from ...proof import Induction, Proof

_SECRET_KEY_WIDTH = 64


def _low(count: Value, size: int) -> Value:
    return Cat(count > byte for byte in range(size))


def _bytes(h: Harness, width: int) -> None:
    """Follows one byte at a time, which the solver picks, through a queue of bytes."""
    dut, s = h.add(Joiner(width))
    i, o, size = dut.i, dut.o, width // 8
    h.free(i.valid, i.p.data, i.p.last, o.ready)
    offered, lane = h.any(range(size + 1)), h.any(range(size + 1))
    h.assume((offered <= size) & (offered >= i.p.last))
    h.m.d.comb += i.p.keep.eq(_low(offered, size))
    shown = h.let(gate(o.valid, sum(o.p.keep)), range(size + 1))
    leaving = gate(o.ready, shown)

    queued, ahead = Signal(range(4 * size)), Signal(range(4 * size))
    following, value, ends = Signal(), Signal(8), Signal()
    h.m.d.sync += queued.eq(queued - leaving + gate(transfer(i), offered))
    with h.m.If(following):
        h.m.d.sync += [ahead.eq(ahead - leaving), following.eq(ahead >= leaving)]
    with h.m.Elif(transfer(i) & (lane < offered)):
        h.m.d.sync += [
            following.eq(1),
            ahead.eq(queued - leaving + lane),
            value.eq(i.p.data.word_select(lane, 8)),
            ends.eq(i.p.last & (lane == offered - 1)),
        ]

    out = h.let(following & (ahead < shown))
    filled = Mux(o.p.last, shown, shown == size)
    h.require(o.p.keep == _low(shown, size), filled, when=o.valid, inductive=True)
    h.require(o.p.data.word_select(ahead, 8) == value, when=out, inductive=True)
    h.require(ends == o.p.last & (ahead == shown - 1), when=out, inductive=True)
    h.require(o.valid, when=following & ends)
    h.require(i.ready, when=~o.valid)
    h.cover(out & ends & (h.past(s.spilling) | (size == 1)))

    # What the induction leans on.
    # The output's register has the same name as the one for the bytes that wait.
    rest = next(x for x in s._driven() if x.name == "held" and len(x) == width)
    held, place = h.let(following & ~out), h.let(ahead - shown, range(4 * size))
    h.invariant(queued == shown + s.count, ~following | (ahead < queued))
    h.invariant(rest >> 8 * s.count == 0)
    h.invariant(o.valid, ~o.p.last, s.count != 0, when=s.spilling)
    h.invariant(rest.word_select(place, 8) == value, when=held)
    h.invariant(ends == s.spilling & (place == s.count - 1), when=held)


def _proof(name: str, width: int) -> Proof:
    wrong = ("total > size", "total >= size") if width > 8 else ("total > byte", "total > 1")
    return Proof(
        name=name,
        claim="Under any stalls, the kept bytes come out in order and no others do, in words that "
        "are full but for a frame's last",
        config=f"{width} bits",
        build=partial(_bytes, width=width),
        method=Induction(1),
        assumptions=("a word keeps its low bytes, and a frame's last word at least one",),
        mutants=(Mutant(Joiner._build, *wrong),),
    )


def proofs() -> Iterator[Proof]:
    """None: the whole block is proven at real size."""
    yield from ()


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    for width in sorted({config.block, _SECRET_KEY_WIDTH}):
        yield _proof(f"joiner/whole-{width}/{params.name}", width)
