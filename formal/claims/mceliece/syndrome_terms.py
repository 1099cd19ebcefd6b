"""From C0 to the terms of its syndrome, and from their sums to that syndrome."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Const, Mux, Signal

from mc_hw.gates.prim.logic import ceil_div, gate, select
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import McElieceConfig
from mc_hw.kem.mceliece.ciphertext_bits import EveryBit, FewerBits
from mc_hw.kem.mceliece.complement import Complement
from mc_hw.kem.mceliece.support_tables import SupportTables
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters

from ...harness import Harness
from ...proof import Bounded, Induction, Proof
from ..assumptions import FIRST_USE
from .shared import GF8, counts, cut_memories, ones_of, split, toy

_UNMASKED = Mutant(FewerBits._build, ") & inside", ")")
_BIASED = Mutant(FewerBits._build, "weight > rows // 2", "weight > rows // 2 + 1")
_WEIGHTY = Mutant(SupportTables._walk, "walking | real", "walking | probed")


def _every_bit(h: Harness, rows: int, bits: int) -> None:
    """C0 is a number that the solver picks, and ``i`` gives it byte by byte."""
    dut, s = h.add(EveryBit(rows=rows, bits=bits))
    i, o, c0 = dut.i, dut.o, h.constant(rows + -rows % 8)
    h.free(i.valid, o.ready)
    row, byte = h.count(transfer(o), rows, wrap=True), h.count(transfer(i), len(c0) // 8, wrap=True)
    h.m.d.comb += i.payload.eq(c0.word_select(byte, 8))
    h.require(o.valid == i.valid, o.p.position == row, o.p.real == c0.bit_select(row, 1))
    h.require(o.p.last == (row == rows - 1))
    h.cover(transfer(o) & o.p.last & o.p.real)
    h.invariant(row < rows, byte == row[3:], s.position == row)
    h.invariant(s.position_final == (row == rows - 1))


def _fewer_whole(h: Harness) -> None:
    """Follows one bit of C0, which the solver picks."""
    rows = 33
    dut, _ = h.add(FewerBits(rows=rows, bits=6))
    c0, position, o = h.constant(rows), h.constant(6), dut.o
    h.send(dut.counted, [c0], stalls=False)
    h.send(dut.i, split(c0, 32), stalls=False)
    h.m.d.comb += o.ready.eq(1)
    received = h.count(o.valid, rows // 2)
    named = h.count(o.valid & o.p.real & (o.p.position == position), 2)
    h.require(received < rows // 2, o.p.last == (received == rows // 2 - 1), when=o.valid)
    flipped = (c0 ^ dut.complemented.replicate(rows)).bit_select(position, 1)
    h.require(named == flipped, when=received == rows // 2)
    h.cover((received == rows // 2) & dut.complemented & named)


def _fewer_steps(h: Harness, rows: int, bits: int) -> None:
    dut, s = h.add(FewerBits(rows=rows, bits=bits))
    counted, i, o, sieve = dut.counted, dut.i, dut.o, s.sieve.port
    h.free(counted.valid, counted.payload, i.valid, i.payload, o.ready)
    cut_memories(h)
    counts(h, s, "summed", ceil_div(rows, 64), transfer(counted))
    counts(h, s, "word", ceil_div(rows, 32), transfer(i))
    ones = h.past(sum(ones_of(h, half) for half in split(counted.payload, 32)))
    weighed = h.past(transfer(counted) & s.summed_final, 4)
    weight = (s.weight + gate(h.past(transfer(counted), 3), ones))[: len(s.weight)]
    h.require(s.weight == h.past(gate(~weighed, weight)))
    h.require(dut.complemented == h.past(Mux(weighed, 2 * s.weight > rows, dut.complemented)))
    flags = Cat(
        (32 * s["word"] + at < rows) & (bit != dut.complemented) for at, bit in enumerate(i.payload)
    )
    h.require(
        sieve.i.valid == transfer(i), sieve.i.p.as_value() == Cat(flags, s["word"], s.word_final)
    )
    h.require(o.valid == sieve.o.valid, sieve.o.ready == o.ready, o.p.last == sieve.o.p.last)
    h.require(o.p.position == 32 * sieve.o.p.tag + sieve.o.p.lane, o.p.real == sieve.o.p.real)
    h.cover(transfer(i) & dut.complemented)


def _complement(h: Harness, bits: int, length: int) -> None:
    """Follows one element, which the solver picks, through the memory."""
    dut, s = h.add(Complement(bits=bits, length=length))
    i, o, watched = dut.i, dut.o, h.constant(range(length))
    h.free(i.valid, i.payload, o.ready, dut.learning, dut.complemented)
    index = counts(h, s, "index", length, transfer(i))
    here = h.let(transfer(i) & (index == watched))
    kept, known = Signal(bits), Signal()
    with h.m.If(here & dut.learning):
        h.m.d.sync += [kept.eq(i.p.element), known.eq(1)]
    ones, address = s.ones, watched[: len(index)]
    on_its_way = ones.enable & (ones.address == address)
    h.invariant(Mux(on_its_way, ones.port.pending, ones.copy0.word(address)) == kept, when=known)
    h.invariant(index != watched, when=on_its_way)
    added = gate(dut.complemented, kept)
    h.require(o.p.element == h.past(i.p.element) ^ added, when=h.past(here & known) & o.valid)
    h.require(o.valid == h.past((transfer(i) & ~dut.learning) | (o.valid & ~o.ready)))
    h.require(o.p.last == h.past(index == length - 1), when=h.past(transfer(i)))
    stays = h.past(o.valid & ~o.ready) & (dut.complemented == h.past(dut.complemented))
    h.require(o.p.as_value() == h.past(o.p.as_value()), when=stays)
    h.require(dut.learned == transfer(i) & dut.learning & (index == length - 1))
    h.cover(h.past(here & known) & o.valid & added.any())


def _probes(h: Harness) -> None:
    q, count = 8, 3
    params = toy(field=GF8, m=3, q=q, semi_systematic=False)
    dut, _ = h.add(SupportTables(params, [range(q)], ahead=False))
    pi, g = split(h.constant(3 * q), 3), split(h.constant(3 * q), 3)
    h.send(dut.order, pi, stalls=False)
    h.send(dut.values, [Cat(Const(x, 3), g[x], x == q - 1) for x in range(q)], stalls=False)
    probes, sent = split(h.constant(4 * count), 4), h.count(transfer(dut.probes), count)
    offered = h.any() | h.past(dut.probes.valid & ~dut.probes.ready)
    h.m.d.comb += [
        dut.probes.valid.eq(h.count(dut.weighed, 1) & offered & (sent != count)),
        dut.probes.payload.eq(Cat(Cat(probes).word_select(sent, 4), sent == count - 1)),
    ]
    expected = []
    for k, probe in enumerate(probes):
        point = h.let(select(probe[:3], pi)[::-1])
        weight = h.table(GF8.inverse, h.let(select(point, g)), 3)
        expected.append(Cat(point, gate(probe[3], weight), k == count - 1))
    h.expect(dut.points, expected)


def proofs() -> Iterator[Proof]:
    yield Proof(
        name="ciphertext-bits/fewer/whole",
        claim="For any C0, ⌊mt / 2⌋ words name each of its ones once, or with `complemented` each "
        "of its zeros",
        config="33 rows",
        size="reduced",
        build=_fewer_whole,
        method=Bounded(34),
        assumptions=(FIRST_USE, "no stalls"),
        mutants=(_UNMASKED, _BIASED),
    )
    yield Proof(
        name="probes/whole",
        claim="For any π and any g, each probe gives the point at its position, with 1 / g there "
        "if it is real and else with zero, under any stalls",
        config="8 elements, 3 probes",
        size="reduced",
        build=_probes,
        method=Bounded(26),
        assumptions=(FIRST_USE,),
        mutants=(
            _WEIGHTY,
            Mutant(SupportTables._walk, "skid.o.ready.eq(pipe.advance)", "skid.o.ready.eq(1)"),
        ),
    )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    rows, bits, described = params.rows, params.m, f"m = {params.m}, {params.rows} rows"
    if not config.half_syndrome:
        yield Proof(
            name=f"ciphertext-bits/every/{params.name}",
            claim="Under any stalls, each position goes out once, as real if its bit of C0 is set",
            config=described,
            build=partial(_every_bit, rows=rows, bits=bits),
            shallow=partial(_every_bit, rows=11, bits=bits),
            method=Induction(1),
            mutants=(
                Mutant(EveryBit._build, "bit_select(position[:3]", "bit_select(~position[:3]"),
                Mutant(EveryBit._build, ".all() | final", ".all()"),
            ),
        )
        return
    yield Proof(
        name=f"ciphertext-bits/fewer/{params.name}",
        claim="It counts C0's ones, and is `complemented` if they are more than half. The sieve "
        "then gets C0 or its complement, without padding, and its places go out as positions",
        config=described,
        build=partial(_fewer_steps, rows=rows, bits=bits),
        shallow=partial(_fewer_steps, rows=67, bits=bits),
        method=Induction(5),
        sweep=True,
        mutants=(_UNMASKED, _BIASED),
    )
    yield Proof(
        name=f"complement/{params.name}",
        claim="Under any stalls, each element leaves once, and if `complemented` with the one "
        "added that was learned last at its place",
        config=f"m = {bits}, {2 * params.t} elements",
        build=partial(_complement, bits=bits, length=2 * params.t),
        shallow=partial(_complement, bits=bits, length=4),
        method=Induction(1),
        mutants=(
            Mutant(Complement._build, "transfer(i) & self.learning", "transfer(i)"),
            Mutant(Complement._build, "ones.read.en.eq(pipe.advance)", "ones.read.en.eq(1)"),
        ),
    )
