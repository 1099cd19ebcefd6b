"""The exchange of the pivot columns' elements, in the `f` sets."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Signal

from mc_hw.gates.prim.logic import gate, select
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import McElieceConfig
from mc_hw.kem.mceliece.support_tables import _EXCHANGE_CYCLES, SupportTables
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters
from mc_hw.spec.mceliece.key_generation import exchange

from ...harness import Harness
from ...proof import Bounded, Induction, Proof
from ..assumptions import FIRST_USE, NO_STALLS
from ..mceliece.shared import GF8, counts, cut_memories, pack, split, toy

_UNCOUNTED = Mutant(SupportTables._exchange, "filled + pivots[0]", "filled + 1")
_NO_VALUES = "nothing comes on `values`"


def _swaps(h: Harness, params: McElieceParameters) -> None:
    dut, s = h.add(SupportTables(params, [range(params.n)], ahead=True))
    h.free(dut.exchange.valid, dut.exchange.payload, dut.order.valid, dut.order.payload)
    h.free(dut.promote, dut.walk)
    h.m.d.comb += dut.points.ready.eq(1)
    cut_memories(h)
    h.assume(~dut.promote, when=s.busy)
    counts(h, s, "phase", _EXCHANGE_CYCLES, s.busy)
    counts(h, s, "column", params.nu, s.phase_final)

    c, before = Signal(params.nu), Signal(range(params.nu + 1))
    is_pivot = h.let(c.bit_select(s.column, 1))
    with h.m.If(transfer(dut.exchange)):
        h.m.d.sync += [c.eq(dut.exchange.payload), before.eq(0)]
    with h.m.Elif(s.phase_final):
        h.m.d.sync += before.eq(before + is_pivot)
    h.invariant(s.pivots == c >> s.column, s.filled == before, before <= s.column, when=s.busy)
    h.invariant(s.phase == 0, s.column == 0, when=~s.busy)
    h.require(dut.exchanged == s.phase_final & (s.column == params.nu - 1))
    h.require(s.busy == h.past(transfer(dut.exchange) | (s.busy & ~dut.exchanged)))

    support, positions = s.support.port, s.positions.port
    places = [h.let(params.rows - params.mu + j, params.m) for j in (before, s.column)]
    for k, (source, target) in enumerate((places, places[::-1])):
        due, element = s.phase == 3 + k, h.past(support.read.data)
        h.require(h.past(support.read.addr, 2) == Cat(source, s.bank), when=due)
        h.require(support.write.addr == Cat(target, s.bank), when=due)
        h.require(positions.write.addr == Cat(element, s.bank), when=due)
        h.require(support.write.data == element, positions.write.data == target, when=due)
    swapping = is_pivot & s.phase.matches(3, 4)
    h.require(support.write.en == swapping, positions.write.en == swapping, when=h.past(s.busy))
    h.cover(swapping & (before != s.column))


def _whole(h: Harness) -> None:
    """Follows one position, which the solver picks."""
    bits, q = 3, 8
    params = toy(field=GF8, m=bits, q=q, rows=4, mu=3, nu=6, semi_systematic=True)
    dut, _ = h.add(SupportTables(params, [range(q)], ahead=True))
    pi, c, position = [h.constant(bits) for _ in range(q)], h.constant(params.nu), h.constant(bits)
    sources = h.table(lambda c: pack(exchange(params, range(q), c), bits), c, q * bits)
    source = h.let(select(position, split(sources, bits)))
    image = h.let(select(source, pi))
    unique = Cat((source == k) | (other != image) for k, other in enumerate(pi)).all()

    h.send(dut.order, pi, stalls=False)
    h.m.d.comb += [
        dut.promote.eq(h.past(dut.ordered, 2)),
        dut.exchange.valid.eq(h.past(dut.promote)),
        dut.exchange.payload.eq(c),
        dut.walk.eq(h.past(dut.exchanged)),
        dut.points.ready.eq(1),
        dut.lookup.eq(gate(dut.walk, image[::-1])),
    ]
    received = h.count(dut.points.valid, q)
    h.require(dut.points.p.point == image[::-1], when=dut.points.valid & (received == position))
    h.require(dut.position == position, when=h.past(dut.walk) & unique)
    h.cover((received == q) & unique & (source != position))


def proofs() -> Iterator[Proof]:
    yield Proof(
        name="exchange/whole",
        claim="For any π and any c, the support and the positions of its elements end up as the "
        "model's `exchange` has them",
        config="8 elements, μ = 3, ν = 6",
        size="reduced",
        build=_whole,
        method=Bounded(74),
        assumptions=(FIRST_USE, NO_STALLS, _NO_VALUES),
        mutants=(_UNCOUNTED,),
    )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    if params.semi_systematic:
        yield Proof(
            name=f"exchange/swaps/{params.name}",
            claim="The i-th pivot column of the window changes places with its i-th column, in "
            "the support and in the positions, and nothing else is written",
            config=f"{params.q} elements, μ = {params.mu}, ν = {params.nu}",
            build=partial(_swaps, params=params),
            method=Induction(4),
            assumptions=(
                "no `promote` during an exchange, and no stalled walk",
                _NO_VALUES,
                "`lookup` is zero",
            ),
            mutants=(_UNCOUNTED, Mutant(SupportTables._exchange, "pivots[0] & phase", "phase")),
        )
