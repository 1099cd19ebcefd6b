"""The control bits of a secret key."""

from collections.abc import Iterator
from functools import partial
from hashlib import shake_256

from amaranth import Cat, Const, Mux, Signal, Value

from mc_hw.gates import BenesControlBits
from mc_hw.gates.permute import control_bits
from mc_hw.gates.permute.switch_table import SwitchTable
from mc_hw.gates.permute.walks import LAP, Walks
from mc_hw.gates.prim.logic import gate, or_all
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import McElieceConfig
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters, mceliece

from ...harness import Harness
from ...proof import Bounded, Induction, Proof
from ..assumptions import FIRST_USE, NO_STALLS
from ..mceliece.shared import counts, cut_memories, pack, split, stages

_SAMPLE_BITS, _TOY_BITS = 3, 5
_STALE = Mutant(Walks._lowest_unset, " & ~just_set", "")
_SHORT = Mutant(BenesControlBits._build, "// count + words", "// count")


def _gap(h: Harness, bits: int) -> Signal:
    level = h.constant(range(bits))
    h.assume(level < bits)
    return h.let(1 << level, bits)


def _switch(h: Harness, gap: Value, point: Value) -> Signal:
    """The number of a point's switch: the point without the bit of ``gap``."""
    numbers = (Cat(point[:bit], point[bit + 1 : len(gap)]) for bit in range(len(gap)))
    return h.let(or_all(map(gate, gap, numbers)))


def _table(h: Harness, bits: int, side: int) -> None:
    dut, s = h.add(SwitchTable(bits=bits, side=side))
    cut_memories(h)
    loads, point = h.constant(), h.any(bits)
    gap, banks = h.let(gate(~loads, _gap(h, bits))), [bank.port for bank in s.series("bank", 2)]
    h.free(dut.entry)
    h.m.d.comb += [dut.gap.eq(gap), dut.point.eq(Cat(point, point.xor()))]
    h.m.d.comb += [dut.load.eq(loads & h.any()), dut.visit.eq(~loads & h.any())]
    visited, loaded, point = (h.past(each, 2) for each in (dut.visit, dut.load, point))

    def read(place: Value) -> Value:
        rows, words = zip(*((b.read.addr, b.read.data) for b in banks), strict=True)
        h.require(Mux(place.xor(), *(h.past(r, 2) for r in rows[::-1])) == place[1:], when=visited)
        return h.let(Mux(place.xor(), *(h.past(word) for word in words[::-1])))

    def wrote(place: Value, entry: Value) -> Value:
        writes = [Cat(b.write.en, b.write.addr, b.write.data) for b in banks]
        return Mux(place.xor(), *writes[::-1]) == Cat(1, place[1:], entry, entry.xor())

    own, other = read(point), read(h.let(point ^ gap))
    h.require(dut.partner == other, when=visited)
    for entry, upper in ((own, side), (other, 1 - side)):
        place, entry = (h.let(each & ~gap | gate(upper, gap), bits) for each in (point, entry))
        h.require(wrote(place, entry), when=visited)
    h.require(wrote(point, h.past(dut.entry, 2)), when=loaded)
    h.require(banks[0].write.en + banks[1].write.en == 2 * visited + loaded)
    h.cover(visited & (own != other))


def _walks(h: Harness, bits: int, width: int) -> None:
    """Each claim looks back on one lap, from the start of the walk's next."""
    dut, s = h.add(Walks(bits=bits, width=width))
    cut_memories(h)
    gap, inverse, pi, flags = _gap(h, bits), s.inverse.port, s.pi.port, s.flags.port
    h.m.d.comb += [dut.gap.eq(gap), dut.walking.eq(1)]
    turn = h.past(counts(h, s, "turn", LAP, Const(1)), LAP)
    x, start, active, cursor = (h.past(s[n], LAP) for n in ("x", "start", "active", "cursor"))
    y, back = h.past(inverse.partner, 3), h.past(pi.partner)
    h.require(h.past(inverse.point, LAP) == x, h.past(inverse.visit, LAP) == active)
    h.require(h.past(pi.point, 3) == y, h.past(pi.visit, 3) == active)
    for port, age, point, side in ((dut.head, 4, x, 0), (dut.tail, 2, y, 1)):
        setting = Cat(_switch(h, gap, point), (point & gap).any() != side)
        h.require(h.past(port.valid, age) == active, h.past(port.p.as_value(), age) == setting)
    marked = Cat(flags.write.en & flags.write.data) << (flags.write.addr * width)
    h.require(marked == dut.head.valid << dut.head.p.switch, flags.write.data.all())

    def is_open(switch: Value) -> Value:
        """That it is this walk's, in the word at the cursor, and not set."""
        ours = turn == switch & (gap - 1) & 3
        is_set = h.past(flags.read.data, 4).bit_select(switch % width, 1)
        is_set |= active & (switch == _switch(h, gap, x))
        return h.let(ours & (switch // width == cursor) & ~is_set)

    goes_on, chosen, other = active & (back[:bits] != start), _switch(h, gap, s.x), h.any(bits - 1)
    h.require(h.past(flags.read.addr, LAP) == cursor)
    h.require(s.active, s.x == back, s.start == start, when=goes_on)
    begins = s.active & ~goes_on
    h.require(is_open(chosen), s.x & gap == 0, s.x == Cat(s.start, s.start.xor()), when=begins)
    h.require(s.active, chosen <= other, when=~goes_on & is_open(other))
    h.require(s.cursor == (cursor + ~s.active)[: len(cursor)])
    h.cover(begins & active)


def _passes(h: Harness, bits: int, width: int) -> None:
    dut, s = h.add(BenesControlBits(bits=bits, width=width))
    i, o, walks, layers, words = dut.i, dut.o, s.walks.port, s.layers.port, (1 << bits - 1) // width
    h.free(i.valid, i.payload, o.ready)
    cut_memories(h)
    advance = h.let(~o.valid | o.ready)
    counts(h, s, "point", 1 << bits, transfer(i))
    counts(h, s, "turn", LAP, s.walking)
    counts(h, s, "copied", 2 * words, s.copying)
    counts(h, s, "level", bits, s.copied_final)
    counts(h, s, "sent", (2 * bits - 1) * words, s.sending & advance)
    drained = stages(s, "drained", control_bits._DRAIN)
    settled = stages(s, "settled", control_bits._SETTLE)
    ending = [s.valid_in1 & s.last_in1, o.valid & o.p.last]
    active = h.let(Cat(i.ready, s.walking, *drained, s.copying, *settled, s.sending, *ending))
    h.invariant(active != 0, active & active - 1 == 0)
    h.invariant(s.sending | or_all(ending), when=s.valid_in1 | o.valid)
    h.invariant(~s.valid_in1, when=ending[1])
    for count, phase in (("point", i.ready), ("copied", s.copying), ("sent", s.sending)):
        h.invariant(s[count] == 0, when=~phase)
    h.invariant(s.turn == 0, s.lap == 0, when=~s.walking)
    in_level, before = Cat(s.walking, *drained, s.copying).any(), (1 << s.level >> 1)[:bits]
    h.invariant(s.gap == 1 << s.level, when=in_level)
    h.invariant(s.gap == 0, s.level == 0, when=~in_level & ~Cat(settled).any())
    finished = (s.level == 0) & (s.gap == 1 << bits - 1)
    h.invariant((s.gap == before) | finished, when=Cat(settled).any())

    # Each of the level's one, two or four walks has a lap for each switch and for each word.
    laps = ((1 << bits - 1) >> Mux(s.level > 2, 2, s.level)) + words
    h.invariant(s.lap < laps)
    h.require(drained[0] == h.past(s.turn_final & (s.lap == laps - 1)))
    h.require(s.lap == h.past(s.lap + s.turn_final), when=s.walking)
    h.require(walks.gap == s.gap, walks.walking == s.walking, walks.load.valid == transfer(i))
    h.require(walks.load.p.point == s.point, walks.load.p.image == i.payload)
    h.require(walks.clear == i.ready | s.copying, walks.cleared == (s.point | s.copied) % words)

    heads, tails, is_last = s.heads.port, s.tails.port, s.copied >= words
    for bitmap, port in ((heads, walks.head), (tails, walks.tail)):
        h.require(bitmap.write.en << bitmap.write.addr * width == port.valid << port.p.switch)
        h.require(bitmap.write.data == port.p.crossed.replicate(width))
        h.require(bitmap.read.addr == s.copied % words)
    place = Mux(is_last, 2 * bits - 2 - s.level, s.level) * words + s.copied % words
    h.require(layers.write.en == h.past(s.copying), layers.write.addr == h.past(place))
    h.require(layers.write.data == Mux(h.past(is_last), tails.read.data, heads.read.data))
    h.require(layers.read.addr == s.sent, layers.read.en == advance)
    flowed = h.past(advance) & h.past(advance, 2)
    h.require(Cat(o.valid, o.p.last) == h.past(Cat(s.sending, s.sent_final), 2), when=flowed)
    h.require(o.p.data == h.past(layers.read.data), when=h.past(advance))
    h.cover(layers.write.en & layers.write.data.any())


def _sample(number: int) -> list[int]:
    """The identity, its reverse, and then permutations as key generation makes them."""
    if number < 2:
        return sorted(range(1 << _TOY_BITS), reverse=bool(number))
    return mceliece.field_ordering(shake_256(bytes([number])).digest(4 << _TOY_BITS))[0]


def _whole(h: Harness) -> None:
    bits, size = _TOY_BITS, (2 * _TOY_BITS - 1) << _TOY_BITS - 1
    dut, _ = h.add(BenesControlBits(bits=bits))
    number = h.constant(_SAMPLE_BITS)
    pi = h.table(lambda n: pack(_sample(n), bits), number, bits << bits)
    control = split(h.table(lambda n: mceliece.control_bits(_sample(n)), number, size), 8)
    h.send(dut.i, split(pi, bits), stalls=False)
    h.expect(dut.o, [Cat(byte, 1, byte is control[-1]) for byte in control], stalls=False)


def proofs() -> Iterator[Proof]:
    yield Proof(
        name="control-bits/whole-sampled",
        claim=f"{1 << _SAMPLE_BITS} permutations, not all, give `spec.mceliece.control_bits`",
        config=f"{1 << _TOY_BITS} points",
        size="reduced",
        build=_whole,
        method=Bounded(376),
        assumptions=(
            "π is the identity, its reverse, or one of a fixed sample",
            FIRST_USE,
            NO_STALLS,
        ),
        sweep=True,
        mutants=(_STALE, _SHORT),
    )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    bits, width, points = params.m, control_bits.quickest_width(params.m), f"{params.q} points"
    for side, name in enumerate(("inverse", "pi")):
        yield Proof(
            name=f"control-bits/table/{name}/{params.name}",
            claim="A visit reads both entries of its switch, gives the other one, and writes them "
            "back with the visited one on its side; a load writes one entry",
            config=points,
            build=partial(_table, bits=bits, side=side),
            method=Induction(3),
            assumptions=("`gap` stays: one bit for visits, and zero for loads",),
            mutants=(
                Mutant(SwitchTable._build, "side == self._side", "side != self._side"),
                Mutant(SwitchTable._build, " | gate(side, gap)", ""),
            ),
        )
    yield Proof(
        name=f"control-bits/walks/{params.name}",
        claim="A lap goes from x over y to the next point and sets their two switches. When the "
        "cycle closes, the walk begins at its lowest unset switch in the word, or else at the next",
        config=points,
        build=partial(_walks, bits=bits, width=width),
        shallow=partial(_walks, bits=_TOY_BITS, width=8),
        method=Induction(2 * LAP),
        assumptions=("it is walking, and `gap` stays",),
        mutants=(_STALE, Mutant(Walks._lowest_unset, "low % 2", "low // 2")),
    )
    yield Proof(
        name=f"control-bits/passes/{params.name}",
        claim="Each level has a lap for each switch and each word of a walk, and then its two "
        "layers go to their places, which leave in order",
        config=points,
        build=partial(_passes, bits=bits, width=width),
        shallow=partial(_passes, bits=_TOY_BITS, width=8),
        method=Induction(2),
        mutants=(
            _SHORT,
            Mutant(BenesControlBits._record, "_bits - 2 - level", "_bits - 1 - level"),
        ),
    )
