"""The permutation of a secret key."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Const, Mux, Value
from amaranth.utils import exact_log2

from mc_hw.gates import BenesNetwork
from mc_hw.gates.permute import benes
from mc_hw.gates.prim.logic import gate, or_all, select
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import McElieceConfig
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters, mceliece

from ...harness import Harness, Scope
from ...proof import Bounded, Induction, Proof
from ..assumptions import FIRST_USE, NO_STALLS
from .shared import counts, cut_memories, split, stages


def _spread(number: Value, bit: int) -> Value:
    """``number`` with a zero put in at ``bit``."""
    return Cat(number[:bit], 0, number[bit:])


def _schedule(h: Harness, s: Scope, bits: int, switches: int) -> list[Value]:
    """Returns, for each distance, that the layer has it."""
    i, o, layers = s.port.i, s.port.o, 2 * bits - 1
    step, advance = s.routing & i.valid, ~o.valid | o.ready
    counts(h, s, "group", (1 << bits - 1) // switches, step)
    counts(h, s, "layer", layers, s.drained)
    counts(h, s, "sent", 1 << bits, s.sending & advance)
    h.require(transfer(i) == step & ((s.group + 1) * switches % 8 == 0))
    levels = [h.let((s.layer == k) | (s.layer == layers - 1 - k)) for k in range(bits)]
    h.invariant(s.distance == Cat(levels))
    for level, active in enumerate(levels):
        h.invariant(s.low == _spread(s.group, max(0, level - exact_log2(switches))), when=active)

    ending = [s.valid_in1 & s.last_in1, o.valid & o.p.last]
    h.invariant(sum([s.routing, *stages(s, "drained", benes._DRAIN), s.sending, *ending]) == 1)
    h.invariant(s.sending | ending[0], when=s.valid_in1)
    h.invariant(s.valid_in1 | ending[1], when=o.valid)
    h.invariant(s.group == 0, when=~s.routing)
    h.invariant(s.sent == 0, when=~s.sending)
    h.invariant(s.layer == 0, when=s.sending | or_all(ending))
    return levels


def _switches(h: Harness, bits: int, switches: int) -> None:
    dut, s = h.add(BenesNetwork(bits=bits, switches=switches))
    h.free(dut.i.valid, dut.i.payload, dut.o.ready)
    cut_memories(h)
    levels, lane_bits = _schedule(h, s, bits, switches), exact_log2(switches)
    banks = [bank.port for bank in s.series("bank", 2)]

    def place(x: Value) -> tuple[Value, Value]:
        """The bank of entry x, and its address there."""
        return h.let(x[lane_bits:].xor()), x[lane_bits + 1 :]

    def read(x: Value, when: Value) -> Value:
        """Entry x, a cycle later."""
        bank, address = place(x)
        h.require(select(bank, [b.read.addr for b in banks]) == address, when=when)
        h.require(*(b.read.en for b in banks), when=when)
        word = select(h.past(bank), [b.read.data for b in banks])
        return h.let(word.word_select(h.past(x[:lane_bits]), bits))

    # One of this cycle's switches, which the solver picks.
    step, number = h.let(s.routing & dut.i.valid), h.let(Cat(h.any(lane_bits), s.group))
    lower = h.let(or_all(gate(active, _spread(number, k)) for k, active in enumerate(levels)))
    pair = [lower, h.let(lower | Cat(levels))]
    before = [h.past(Mux(h.past(s.layer == 0), h.past(x), read(x, step)), 2) for x in pair]
    crossed, writing = h.past(dut.i.payload.bit_select(number[:3], 1), 3), h.past(step, 3)
    h.require(*(bank.write.en == writing for bank in banks))
    for side, entry in enumerate(pair):
        x = h.past(entry, 3)
        bank, address = place(x)
        word = select(bank, [b.write.data for b in banks])
        expected = Mux(crossed, before[1 - side], before[side])
        h.require(select(bank, [b.write.addr for b in banks]) == address, when=writing)
        h.require(word.word_select(x[:lane_bits], bits) == expected, when=writing)

    advance = h.let(~dut.o.valid | dut.o.ready)
    sent = h.past(read(s.sent, s.sending & advance))
    due = h.past(s.sending & advance, 2) & h.past(advance)
    h.require(
        dut.o.valid, dut.o.p.element == sent, dut.o.p.last == h.past(s.sent.all(), 2), when=due
    )
    h.cover(writing & crossed & levels[-1])


def _whole(h: Harness, bits: int, switches: int) -> None:
    dut, _ = h.add(BenesNetwork(bits=bits, switches=switches))
    control = h.constant((2 * bits - 1) << bits - 1)
    entries: list[Value] = [Const(x, bits) for x in range(1 << bits)]
    # The model tells which two entries each bit exchanges, and it applies the bits in order.
    for index, bit in enumerate(control):
        a, b = (x for x, y in enumerate(mceliece.permutation(1 << index, bits)) if x != y)
        entries[a], entries[b] = (
            h.let(Mux(bit, entries[other], entries[own])) for own, other in ((a, b), (b, a))
        )
    h.send(dut.i, split(control, 8), stalls=False)
    words = [Cat(entry, x == len(entries) - 1) for x, entry in enumerate(entries)]
    h.expect(dut.o, words, stalls=False)


def proofs() -> Iterator[Proof]:
    for switches, cycles in ((1, 104), (4, 62)):
        yield Proof(
            name=f"benes/whole-{switches}",
            claim="Any control bits give the exchanges of `spec.mceliece.permutation`, in order",
            config=f"16 points, {switches} of the switches a cycle",
            size="reduced",
            build=partial(_whole, bits=4, switches=switches),
            method=Bounded(cycles),
            assumptions=(FIRST_USE, NO_STALLS),
            sweep=True,
            mutants=(Mutant(BenesNetwork._build, "write_crossed ^ n", "fetched_crossed ^ n"),),
        )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    switches = min(config.switches, params.q // 4)
    yield Proof(
        name=f"benes/switches/{params.name}",
        claim="Each switch of each layer reads its two entries and writes them back, exchanged if "
        "its control bit is set; entries start as their indices and are read out in order",
        config=f"{params.q} points, {switches} of the switches a cycle",
        build=partial(_switches, bits=params.m, switches=switches),
        method=Induction(3),
        mutants=(
            Mutant(BenesNetwork._switch, "x % (1 << level)]", "0]")
            if switches > 1
            else Mutant(BenesNetwork._switch, "stays &= ~moves", "pass"),
            Mutant(benes.next_without, "(count | gap)", "count"),
        ),
    )
