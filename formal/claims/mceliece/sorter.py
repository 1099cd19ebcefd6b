"""The merge sort of the field ordering."""

import struct
from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Const, Mux
from amaranth.utils import exact_log2

from mc_hw.gates import Sorter
from mc_hw.gates.permute.sorter import Merger
from mc_hw.gates.prim.logic import gate
from mc_hw.kem import McElieceConfig
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters, mceliece

from ...harness import Harness, Scope
from ...proof import Bounded, Induction, Proof
from ..assumptions import FIRST_USE, NO_STALLS
from .shared import counts, cut_memories, pack, split, unpack

_KEY_BITS = 32


def _merger(h: Harness, s: Scope, level: int, count: int) -> None:
    run, push_run = (h.let(Cat(Const(0, level), s[name])) for name in ("run", "push_run"))
    for doubling, ends in ((s.run, s.step & s.given_final), (s.push_run, s.pushed_final)):
        h.invariant(doubling != 0, doubling & doubling - 1 == 0)
        h.require(doubling == h.past(doubling), when=~h.past(ends))
    counts(h, s, "given", count, s.step)

    queues = [s.left.port.i, s.right.port.i]
    pushing = s.port.i.valid | (s.merged__valid & s.turning)
    counts(h, s, "pushed", count, pushing)
    odd_run = (s.pushed & push_run).any()
    h.require(queues[0].valid == pushing & ~odd_run, queues[1].valid == pushing & odd_run)
    incoming = Mux(s.merged__valid & s.turning, s.merged__payload, s.port.i.payload)
    h.require(*(queue.payload.as_value() == incoming for queue in queues))

    left, right = s.left_head__payload, s.right_head__payload
    h.invariant(s.left_taken <= run, s.right_taken <= run)
    h.invariant(s.left_taken + s.right_taken == s.given & 2 * run - 1)
    smaller = right[:_KEY_BITS] < left[:_KEY_BITS]
    from_right = h.let((s.left_taken == run) | (s.right_taken != run) & smaller)
    h.require(s.left_head__ready == s.step & ~from_right)
    h.require(s.right_head__ready == s.step & from_right)
    stepped = h.past(s.step)
    h.require(s.merged__payload == h.past(Mux(from_right, right, left)), when=stepped)
    h.require(s.merged__valid == stepped | h.past(s.merged__valid & ~s.merged__ready))
    ends = s.step & (s.left_taken + s.right_taken + 1 == 2 * run)
    h.require(s.right_taken == h.past(gate(~ends, s.right_taken + s.right_head__ready)))
    h.cover(stepped & h.past(from_right))


def _merge(h: Harness, bits: int, mergers: int) -> None:
    dut, s = h.add(Sorter(count=1 << bits, key_bits=_KEY_BITS, value_bits=bits, mergers=mergers))
    h.free(dut.i.valid, dut.i.payload, dut.o.ready)
    cut_memories(h)
    for level, merger in enumerate(s.series("merger", mergers)):
        _merger(h, merger, level, 1 << bits)


def _whole(h: Harness, count: int, key_bits: int, mergers: int, runs: int, stalls: bool) -> None:
    bits = exact_log2(count)

    def order(packed: int) -> int:
        keys = unpack(packed, key_bits, count)
        pi, _ = mceliece.field_ordering(struct.pack(f"<{count}I", *keys))
        return pack([keys[index] | index << key_bits for index in pi], key_bits + bits)

    dut, _ = h.add(Sorter(count=count, key_bits=key_bits, value_bits=bits, mergers=mergers))
    given, wanted = [], []
    for _ in range(runs):
        keys = h.constant(count * key_bits)
        entries = split(h.table(order, keys, count * (key_bits + bits)), key_bits + bits)
        given += [Cat(key, Const(index, bits)) for index, key in enumerate(split(keys, key_bits))]
        wanted += [Cat(entry, index == count - 1) for index, entry in enumerate(entries)]
    h.send(dut.i, given, stalls=stalls)
    h.expect(dut.o, wanted, stalls=stalls)


def proofs() -> Iterator[Proof]:
    one_pass = Mutant(Merger._build, "turning.eq(~final_pass)", "turning.eq(0)")
    stale = Mutant(Merger._build, "complete.eq(0)", "complete.eq(1)")
    hasty = Mutant(Merger._build, "backlog > self._run", "backlog >= self._run")
    for name, cases, count, key_bits, mergers, runs, stalls, cycles, mutant in (
        ("whole", "Any keys", 8, 1, 2, 1, False, 44, one_pass),
        ("whole-twice", "Two sets of keys in a row", 4, 2, 1, 2, False, 46, stale),
        ("whole-stalled", "Under any stalls, any keys", 4, 1, 2, 1, True, 23, hasty),
    ):
        yield Proof(
            name=f"sorter/{name}",
            claim=f"{cases} come out in the order of `spec.mceliece.field_ordering`, ties included",
            config=f"{count} {key_bits}-bit keys, mergers = {mergers}",
            size="reduced",
            build=partial(
                _whole, count=count, key_bits=key_bits, mergers=mergers, runs=runs, stalls=stalls
            ),
            method=Bounded(cycles),
            assumptions=(FIRST_USE,) * (runs == 1) + (NO_STALLS,) * (not stalls),
            mutants=(mutant,),
        )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    mergers = min(config.mergers, params.m)
    yield Proof(
        name=f"sorter/merge/{params.name}",
        claim="Each merger deals runs to its two queues in turn, and a step takes the head with "
        "the smaller key, the left one on a tie, of the runs that are not used up",
        config=f"{params.q} keys of {_KEY_BITS} bits, {mergers} mergers",
        build=partial(_merge, bits=params.m, mergers=mergers),
        shallow=partial(_merge, bits=3, mergers=min(mergers, 3)),
        method=Induction(1),
        mutants=(Mutant(Merger._build, "right.p.key < left", "right.p.key <= left"),),
    )
