"""The sieve, and the positions of the locator's roots."""

from collections.abc import Iterator, Sequence
from functools import partial

from amaranth import Cat, Const, Mux, Value

from mc_hw.gates.gf.arithmetic import primitive
from mc_hw.gates.goppa.lanes import lanes_for
from mc_hw.gates.prim.logic import ceil_div, gate, select
from mc_hw.gates.prim.sieve import Sieve
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import McElieceConfig
from mc_hw.kem.mceliece.root_finder import RootFinder
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters

from ...harness import Harness
from ...proof import Bounded, Induction, Proof
from ..assumptions import FIRST_USE
from .shared import GF8, counts, cut_memories, ones_of, split, times, toy

_UNSIFTED = Mutant(Sieve._build, "i.valid & i.p.flags.any()", "i.valid")
_LENIENT = Mutant(RootFinder._build, "< params.n", "<= params.n")


def _listed(h: Harness, flags: Value, entries: Sequence[Value], count: int) -> list[Value]:
    """The entries of the set flags with a 1 on top, and then zeros. No more may be set."""
    seen, found = Const(0), [Const(0, len(entries[0]) + 1)] * count
    for flag, entry in zip(flags, entries, strict=True):
        found = [h.let(f | gate(flag & (seen == k), Cat(entry, 1))) for k, f in enumerate(found)]
        seen = h.let(seen + flag, range(len(flags) + 1))
    h.assume(seen <= count)
    return found


def _whole_sieve(h: Harness) -> None:
    width, words, count = 3, 3, 3
    dut, _ = h.add(Sieve(width=width, tag_bits=2, count=count, depth=words))
    runs, i, o = [h.constant(width * words) for _ in range(2)], dut.i, dut.o
    sent, done = h.count(i.valid, 2 * words), h.count(transfer(o) & o.p.last, 2)
    word = h.let(sent % words, 2)
    h.m.d.comb += [
        i.valid.eq(h.any() & (sent < words * Mux(done, 2, 1))),
        i.payload.eq(Cat(Cat(runs).word_select(sent, width), word, word == words - 1)),
    ]
    places = [Const(lane | tag << 2, 4) for tag in range(words) for lane in range(width)]
    expected = [
        Cat(Mux(place[-1], place, o.p.as_value()[:4]), k == count - 1)
        for flags in runs
        for k, place in enumerate(_listed(h, flags, places, count))
    ]
    h.expect(o, expected)


def _sieve_steps(h: Harness, width: int, tag_bits: int, count: int, depth: int) -> None:
    dut, s = h.add(Sieve(width=width, tag_bits=tag_bits, count=count, depth=depth))
    i, o, queue = dut.i, dut.o, s.queue.port
    h.free(i.valid, i.payload, o.ready)
    cut_memories(h)
    advance = h.let(~o.valid | o.ready)
    move = h.let(s.playing & advance)
    counts(h, s, "moved", count + 2, move)
    h.require(queue.write.en == h.past(i.valid & (i.p.flags != 0), 2))
    entry = Cat(h.past(Cat(i.p.flags, i.p.tag), 2), ones_of(h, i.p.flags)[: len(s.left)])
    h.require(queue.write.data == entry)
    head = gate(~(move & s.moved_final), s.head + queue.write.en)[: len(s.head)]
    h.require(s.head == h.past(head), queue.write.addr == s.head[: len(queue.write.addr)])

    lowest = h.let(s.flags & -s.flags, width)
    takes, waiting = h.let(move & s.spent), s.tail != s.head
    h.require(queue.read.en == takes, queue.read.addr == s.tail[: len(queue.read.addr)])
    rest = Cat(s.flags ^ gate(move, lowest), s.tag, (s.left - move)[: len(s.left)])
    word = Mux(takes, gate(s.fetched, queue.read.data), rest)
    final_bit = Mux(s.spent, ~s.fetched | (queue.read.data[-len(s.left) :] == 1), s.left == 2)
    h.require(s.spent == h.past(Mux(move, final_bit, s.spent)), when=h.past(s.playing))
    state = Cat(word, Mux(takes, waiting, s.fetched), (s.tail + (takes & waiting))[: len(s.tail)])
    h.require(
        Cat(s.flags, s.tag, s.left, s.fetched, s.tail) == h.past(state), when=h.past(s.playing)
    )
    h.require(Cat(s.flags, s.fetched, s.tail) == 0, s.spent, when=h.past(~s.playing))
    given = Cat(gate(o.p.real, 1 << o.p.lane)[:width], o.p.tag, o.valid, o.p.last)
    due = Cat(lowest, s.tag, s.playing & (s.moved >= 2), s.moved_final)
    h.require(given == Mux(h.past(advance), h.past(due), h.past(given)))
    h.cover(transfer(o) & o.p.real)


def _whole_roots(h: Harness) -> None:
    n, t, offsets, words = 6, 2, [1, 2], 3
    dut, _ = h.add(RootFinder(toy(field=GF8, m=3, n=n, t=t), offsets))
    flags, tags = h.constant(2 * words), split(h.constant(3 * words), 3)
    positions = h.constant(3 * 8)
    sent = h.count(dut.zeros.valid, words)
    word = Cat(flags.word_select(sent, 2), Cat(tags).word_select(sent, 3), sent == words - 1)
    h.m.d.comb += [dut.zeros.valid.eq(h.any() & (sent != words)), dut.zeros.payload.eq(word)]
    h.m.d.comb += dut.position.eq(h.past(positions.word_select(dut.lookup, 3)))

    points = [times(h, GF8, tag, Const(offset, 3)) for tag in tags for offset in offsets]
    found = _listed(h, flags, [positions.word_select(point, 3) for point in points], t)
    errors = [h.let(gate(each[:3] < n, each)) for each in found]
    for port in (dut.errors, dut.terms):
        h.expect(port, [Cat(error, k == t - 1) for k, error in enumerate(errors)])
    complete = Cat(error[-1] for error in errors).all()
    h.expect(dut.missing, [Cat(~complete, 1)])
    h.cover(complete)


def _count(h: Harness, params: McElieceParameters, offsets: list[int]) -> None:
    dut, s = h.add(RootFinder(params, offsets))
    root, missing = s.sieve.port.o, dut.missing
    h.free(dut.position, dut.errors.ready, dut.terms.ready, missing.ready)
    h.script += ["hierarchy -top top", "proc", "memory_collect", "cutpoint t:$mem_v2 t:*.dut.sieve"]
    offset = h.past(select(root.p.lane, offsets))
    h.require(dut.lookup == h.past(times(h, params.field, h.past(root.p.tag), offset)))
    valid, real, last = (h.past(each, 4) for each in (root.valid, root.p.real, root.p.last))
    position = h.past(dut.position)
    is_error = h.let(real & (position < params.n))
    for name in ("errors", "terms"):
        queue, port = s[f"{name}_queue"].port, getattr(dut, name)
        counts(h, s, f"{name}_sent", params.t, transfer(port))
        h.require(queue.i.valid == valid, queue.i.payload == gate(is_error, Cat(position, 1)))
        h.require(port.p.as_value() == Cat(queue.o.payload, s[f"{name}_sent_final"]))
        h.require(port.valid == queue.o.valid, queue.o.ready == port.ready)
    h.assume(~missing.valid, when=valid)
    lacks = gate(~transfer(missing), missing.p.element) | (valid & ~is_error)
    h.require(missing.p.element == h.past(lacks), dut.finished == valid & last)
    h.require(missing.valid == h.past(dut.finished | (missing.valid & ~missing.ready)))
    h.cover(missing.valid & ~missing.p.element)


def proofs() -> Iterator[Proof]:
    yield Proof(
        name="sieve/whole",
        claim="Any two runs of words give the places of their set bits in order, and then words "
        "that are not real, under any stalls",
        config="3 words of 3 bits, 3 places",
        size="reduced",
        build=_whole_sieve,
        method=Bounded(30),
        assumptions=("no more bits are set than it has places",),
        mutants=(_UNSIFTED, Mutant(Sieve._build, "playing.eq(0), head.eq(0)", "playing.eq(0)")),
    )
    yield Proof(
        name="roots/whole",
        claim="For any flags and any table, both lists have the positions of the flagged points "
        "that are in the support, and `missing` is zero exactly if those are t, under any stalls",
        config="GF(8), n = 6, t = 2",
        size="reduced",
        build=_whole_roots,
        method=Bounded(23),
        assumptions=(FIRST_USE, "at most t flags are set: a σ of degree t has no more roots"),
        mutants=(_LENIENT, Mutant(RootFinder._build, '"due", 4', '"due", 3')),
    )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    lanes, words = lanes_for(params.field), ceil_div(params.rows, 32)
    count = lanes.count if config.wide_search and config.folds == 1 else 1
    sizes = {"roots": (count, params.m, params.t, params.t)}
    if config.half_syndrome:
        sizes["ciphertext"] = (32, (words - 1).bit_length(), params.rows // 2, words)
    for name, (width, tag_bits, places, depth) in sizes.items():
        yield Proof(
            name=f"sieve/{name}/{params.name}",
            claim="Just the words with a set bit are queued, in order, with their count. A move "
            "gives the lowest set bit and clears it, and takes the next word if that was the last",
            config=f"words of {width} bits, {places} places",
            build=partial(_sieve_steps, width=width, tag_bits=tag_bits, count=places, depth=depth),
            method=Induction(2),
            mutants=(_UNSIFTED,),
        )
    ratio = params.field.power(primitive(params.field).power(1), lanes.ratio)
    offsets = [params.field.power(ratio, lane) for lane in range(count)]
    yield Proof(
        name=f"roots/count/{params.name}",
        claim="Each word of the sieve is looked up at its tag times its lane's offset, and goes to "
        "both lists, as real if it is a root below n; `missing` says that one was not",
        config=f"n = {params.n}, t = {params.t}, {count} lanes",
        build=partial(_count, params=params, offsets=offsets),
        method=Induction(5),
        assumptions=("`missing` is taken before the next roots are due",),
        sweep=True,
        mutants=(
            Mutant(RootFinder._build, "< params.n", "<= params.n - 2"),
            Mutant(RootFinder._build, "too_few | ~is_error", "~is_error"),
        ),
    )
