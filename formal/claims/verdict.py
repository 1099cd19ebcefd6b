"""The choice between the real secret and the rejection key."""

from functools import partial

from amaranth import Cat, Mux, Signal
from amaranth.utils import exact_log2

from mc_hw.gates.prim.logic import ceil_div, gate
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem.engine.rejection import ImplicitRejection
from mc_hw.kem.mceliece.engine import difference_words
from mc_hw.mutants import Mutant
from mc_hw.spec import HQCParameters, McElieceParameters
from mc_hw.spec.catalog import Parameters

from ..harness import Harness
from ..proof import Induction, Proof


def _verdict(h: Harness, width: int, words: int, key_words: int) -> None:
    """Follows one word of the two keys, which the solver picks."""
    dut, s = h.add(ImplicitRejection(width=width, words=words, key_words=key_words))
    candidates, differences, o = dut.candidates, dut.differences, dut.o
    h.free(candidates.valid, candidates.payload, differences.valid, differences.payload, o.ready)
    both, final, bits = 2 * key_words, key_words - 1, exact_log2(key_words)
    stored, compared, sent = Signal(range(both + 1)), Signal(range(words + 1)), Signal(bits)
    h.assume(~candidates.valid, when=stored == both)
    h.assume(~differences.valid, when=compared == words)

    mismatch, index, keys = Signal(), h.constant(bits), [Signal(64) for _ in range(2)]
    with h.m.If(transfer(candidates)):
        h.m.d.sync += stored.eq(stored + 1)
        for rejection, key in enumerate(keys):
            with h.m.If(stored == Cat(index, rejection)):
                h.m.d.sync += key.eq(candidates.payload)
    with h.m.If(transfer(differences)):
        h.m.d.sync += [compared.eq(compared + 1), mismatch.eq(mismatch | differences.payload.any())]
    with h.m.If(transfer(o)):
        h.m.d.sync += sent.eq(sent + 1)
        with h.m.If(sent == final):
            h.m.d.sync += [stored.eq(0), compared.eq(0), mismatch.eq(0)]

    complete = stored == both, compared == words
    h.require(*complete, o.p.last == (sent == final), when=o.valid, inductive=True)
    chosen = Mux(mismatch, keys[1], keys[0])
    h.require(o.p.data == chosen, when=o.valid & (sent == index), inductive=True)
    h.cover(transfer(o) & o.p.last & ~mismatch)

    # What the induction leans on. The component is ready again while its last word still waits.
    rearmed = o.valid & o.p.last
    h.invariant(stored <= both, s.stored == stored[:-1], s.stored_final == (stored == both - 1))
    h.invariant(compared <= words, s.compared == gate(compared != words, compared))
    h.invariant(s.compared_final == (compared == words - 1))
    h.invariant(
        s.storing == (stored != both) | rearmed, s.comparing == (compared != words) | rearmed
    )
    h.invariant(s.sent == (sent + o.valid)[:bits], s.sent_final == (s.sent == final))
    h.invariant(Mux(o.valid, ~s.checking & ~s.keys.enable, sent == 0))
    h.invariant(gate(~rearmed, mismatch) == s.rejected | (s.checking & s.groups.any()))
    h.invariant(s.keys.address + 1 == stored, when=s.keys.enable)
    for rejection, key in enumerate(keys):
        address = Cat(index, rejection)
        pending = s.keys.enable & (s.keys.address == address)
        held = Mux(pending, s.keys.port.pending, s.keys.copy0.word(address))
        h.invariant(held == key, when=stored > address)


def _proof(params: Parameters, *, width: int, words: int) -> Proof:
    return Proof(
        name=f"verdict/{params.name}",
        claim="The real secret goes out only if every word matched, and else the rejection key",
        config=f"{words} words of {width} bits",
        build=partial(
            _verdict, width=width, words=words, key_words=params.sizes.shared_secret // 8
        ),
        method=Induction(1),
        assumptions=("one decapsulation at a time",),
        mutants=(
            Mutant(ImplicitRejection._build, " & ~checking", ""),
            Mutant(
                ImplicitRejection._build,
                "range(0, len(word), _GROUP)",
                "range(1, len(word), _GROUP)",
            ),
        ),
    )


def hqc_proof(params: HQCParameters) -> Proof:
    return _proof(
        params, width=128, words=ceil_div(params.ring_bytes, 16) + params.code_bytes // 16
    )


def mceliece_proof(params: McElieceParameters) -> Proof:
    return _proof(params, width=16, words=difference_words(params))
