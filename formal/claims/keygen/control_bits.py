"""The control bits of a secret key."""

from collections.abc import Iterator, Sequence
from functools import partial
from hashlib import shake_256

from amaranth import Cat, Mux, Signal, Value

from mc_hw.gates import BenesControlBits
from mc_hw.gates.permute import control_bits
from mc_hw.gates.prim.logic import gate, or_all
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import McElieceConfig
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters, mceliece

from ...harness import Harness, Scope
from ...proof import Bounded, Induction, Proof
from ..assumptions import FIRST_USE, NO_STALLS
from ..mceliece.shared import counts, cut_memories, pack, split, stages

_SAMPLE_BITS = 4
_ODD_HEAD = Mutant(BenesControlBits._walk, "eq((x & gap).any())", "eq((start & gap).any())")


def _lower(h: Harness, gap: Value, switch: Value) -> Signal:
    """The lower input of a switch: its number, with a zero put in at the bit of ``gap``."""
    inputs = (Cat(switch[:bit], 0, switch[bit:]) for bit in range(len(gap)))
    return h.let(or_all(map(gate, gap, inputs)), len(gap))


def _schedule(h: Harness, s: Scope, bits: int) -> None:
    i, o = s.port.i, s.port.o
    phases, ending = [i.ready, s.linking, s.walking, s.setting], o.valid & o.p.last
    ended = stages(s, "ended", control_bits._DRAIN)
    step = transfer(i) | s.linking | s.looking | s.setting
    counts(h, s, "count", 1 << bits, step)
    counts(h, s, "level", bits, s.ended[3])
    counts(h, s, "sent", (2 * bits - 1) << bits - 4, s.sending & (~o.valid | o.ready))
    active = h.let(Cat(*phases, *ended, s.sending, ending))
    h.invariant(active != 0, active & active - 1 == 0, s.gap == 1 << s.level)
    h.invariant(s.walking, when=s.looking)
    h.invariant(s.sending | ending, when=o.valid)
    h.invariant(s.count == 0, when=~Cat(phases).any())
    h.invariant(s.sent == 0, when=~s.sending)
    h.invariant(s.level == 0, when=or_all([i.ready, s.sending, ending, *(e[0] for e in ended)]))
    h.invariant(s.low == gate(s.linking | s.setting, _lower(h, s.gap, s.count[1:])))
    h.invariant(s.start & s.gap == 0, when=s.walking)

    finished = [h.past(phase & step & s.count.all(), len(ended) + 1) for phase in phases]
    final = h.past(s.level == bits - 1)
    causes = [finished[0] | (finished[3] & ~final), finished[1], finished[2], finished[3] & final]
    for phase, cause in zip([*phases[1:], s.sending], causes, strict=True):
        h.require(phase & ~h.past(phase) == cause)


def _pairs(h: Harness, s: Scope, bits: int) -> None:
    """Each claim looks back on one switch, from the cycle in which its last effect is due."""
    pi, links, heads, layers = (s[name].port for name in ("pi", "links", "heads", "layers"))
    gap, lower = s.gap, h.past(_lower(h, s.gap, s.count[1:]), 4)
    linked, set_ = (h.past(phase & ~s.count[0], 4) for phase in (s.linking, s.setting))
    inputs = [lower, lower | gap]
    images = [h.past(pi.read.data, 3), h.past(pi.read.data, 2)]
    h.require(*(h.past(pi.read.addr, 4 - k) == inputs[k] for k in (0, 1)), when=linked | set_)

    def wrote(port: Value, age: int, address: Value, data: Value | int) -> Value:
        return h.past(port, age) == Cat(1, h.let(address, bits), data)

    link, entry = (Cat(p.write.en, p.write.addr, p.write.data) for p in (links, pi))
    h.require(*(wrote(link, 1 - k, images[k] ^ gap, images[1 - k]) for k in (0, 1)), when=linked)
    h.require(links.write.en == h.past(s.linking, 3))

    h.require(h.past(heads.read.addr, 3) == images[0] & ~gap, when=set_)
    h.require(h.past(heads.read.addr, 2) == lower, when=set_)
    head = h.past(heads.read.data)
    tail = h.let(((images[0] ^ gate(h.past(heads.read.data, 2), gap)) & gap) != 0)
    for k in (0, 1):
        inner = Mux(tail, images[1 - k], images[k]) & ~gap | gate(k, gap)
        h.require(wrote(entry, 1 - k, inputs[k], inner), when=set_)
    h.require(entry == Cat(s.port.i.valid, s.count, s.port.i.payload), when=s.port.i.ready)
    h.require(pi.write.en == h.past(s.setting, 3), when=~s.port.i.ready)

    switch = h.past(s.count[1:], 4)
    whole_byte = h.let(set_ & switch[:3].all())
    for age, layer, setting in ((0, s.level, head), (1, 2 * bits - 2 - s.level, tail)):
        byte = Cat(h.past(setting, age + 2 * (7 - bit)) for bit in range(8))
        address = (layer << bits - 4) + h.past(switch[3:], age)
        due = h.past(whole_byte, age)
        h.require(layers.write.addr == address, layers.write.data == byte, when=due)
    h.require(layers.write.en == whole_byte | h.past(whole_byte))
    h.cover(whole_byte & tail)

    o = s.port.o
    advance = h.let(~o.valid | o.ready)
    h.require(layers.read.addr == s.sent, layers.read.en == advance, o.p.data == layers.read.data)
    h.require(Cat(o.valid, o.p.last) == h.past(Cat(s.sending, s.sent_final)), when=h.past(advance))


def _walk(h: Harness, s: Scope) -> None:
    links, visited, heads = (s[name].port for name in ("links", "visited", "heads"))
    gap, x, start, seen = s.gap, s.x, s.start, visited.read.data
    switch = x & ~gap
    h.require(x == 0, start == 0, when=s.walking & ~h.past(s.walking))
    h.require(s.looking == h.past(s.walking & ~s.looking))
    asked: Sequence[tuple[Value, Value]] = ((links.read.addr, x), (visited.read.addr, switch))
    h.require(*(h.past(port) == address for port, address in asked), when=s.looking)
    h.require(start == h.past(start), when=s.looking)
    h.require(heads.write.en == s.looking & ~seen)
    h.require(heads.write.addr == switch, heads.write.data == (x != switch), when=s.looking)
    h.require(visited.write.en == s.linking | s.walking, visited.write.data == s.walking)
    h.require(visited.write.addr == Mux(s.walking, switch, s.low), when=visited.write.en)

    numbers = (Cat(start[:bit], start[bit + 1 :]) for bit in range(len(gap)))
    following = _lower(h, gap, h.let(or_all(map(gate, gap, numbers)) + 1))
    moved = Mux(seen, Cat(following, following), Cat(links.read.data, start))
    h.require(Cat(x, start) == h.past(moved), when=h.past(s.looking))


def _passes(h: Harness, bits: int) -> None:
    dut, s = h.add(BenesControlBits(bits=bits))
    h.free(dut.i.valid, dut.i.payload, dut.o.ready)
    cut_memories(h)
    _schedule(h, s, bits)
    _pairs(h, s, bits)
    _walk(h, s)


def _sample(number: int) -> list[int]:
    """The identity, its reverse, and then permutations as key generation makes them."""
    if number < 2:
        return sorted(range(16), reverse=bool(number))
    return mceliece.field_ordering(shake_256(bytes([number])).digest(4 * 16))[0]


def _whole(h: Harness) -> None:
    dut, _ = h.add(BenesControlBits(bits=4))
    number = h.constant(_SAMPLE_BITS)
    pi = h.table(lambda n: pack(_sample(n), 4), number, 64)
    control = split(h.table(lambda n: mceliece.control_bits(_sample(n)), number, 56), 8)
    h.send(dut.i, split(pi, 4), stalls=False)
    h.expect(dut.o, [Cat(byte, 1, byte is control[-1]) for byte in control], stalls=False)


def proofs() -> Iterator[Proof]:
    yield Proof(
        name="control-bits/whole-sampled",
        claim=f"{1 << _SAMPLE_BITS} permutations, not all, give `spec.mceliece.control_bits`",
        config="16 points",
        size="reduced",
        build=_whole,
        method=Bounded(348),
        assumptions=(
            "π is the identity, its reverse, or one of a fixed sample",
            FIRST_USE,
            NO_STALLS,
        ),
        sweep=True,
        mutants=(_ODD_HEAD,),
    )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    yield Proof(
        name=f"control-bits/passes/{params.name}",
        claim="The passes follow each other at each level, and each step reads and writes what the "
        "model's does: a link, a move along a cycle, a switch's settings and the inner permutation",
        config=f"{params.q} points",
        build=partial(_passes, bits=params.m),
        method=Induction(21),
        mutants=(_ODD_HEAD, Mutant(BenesControlBits._pairs, "own ^ gap", "own")),
    )
