"""The decoder's first step: from C0 to the probes whose terms make up its syndrome."""

from mc_hw.spec import McElieceParameters

from ...logic.word import Word, choose, some
from ..contract import Watches, follows
from ..contracts.shapes import ahead_of, counter
from ..monitor import Monitor, Scope
from ..ports import whole
from ..premises import ONE_DECODING
from .sieve import Sieve, groups_of

COUNTED_BITS, SIFTED_BITS = 64, 32
_WEIGHS = "The weight is the number of set bits in the counted frame"
_CYCLES_TO_ADD = 3


def every_bit(p: Monitor, hw: Scope, ports: Watches, params: McElieceParameters) -> list[Word]:
    i, o = ports["received"], ports["received_terms"]
    p.invariant(
        counter(p, hw, "position", params.rows) == o.word, i.word == o.word >> 3, i.lead(o) == 0
    )

    def word_from(byte: Word) -> Word:
        return o.word | byte.pick(o.word % 8) << params.m | o.final << params.m + 1

    is_right = o.payload == word_from(i.data)
    p.require("each position leaves with its bit of C0", i.valid, is_right, when=o.valid)
    p.invariant(i.waited, p.past(o.payload) == word_from(p.past(i.payload)), when=o.waited)
    return [p.word(0)]


def fewer_bits(p: Monitor, hw: Scope, ports: Watches, params: McElieceParameters) -> list[Word]:
    """Returns the rank."""
    counted, i, o = ports["counted"], ports["received"], ports["received_terms"]
    rows, words = params.rows, i.port.length({})
    sieve = Sieve(p, hw / "sieve", "ciphertext", count=rows // 2, depth=words)
    ending = [p.past(counted.ends, age) for age in range(1, _CYCLES_TO_ADD + 2)]
    for age, flag in enumerate(ending, 1):
        p.invariant(ahead_of(hw, "weighed", len(ending) - age) == flag)
    p.invariant(
        hw.counting + sum(ending) + hw.sifting + sieve.closed == 1,
        counted.lead(o) == ~hw.counting,
        i.lead(o) == sieve.closed,
        counter(p, hw, "summed", counted.port.length({})) == counted.word,
        counter(p, hw, "word", words) == i.word,
        sieve.given == o.word,
    )
    p.invariant(counted.word == 0, when=~hw.counting)
    p.invariant(i.word == 0, when=~hw.sifting)

    halves = [hw[f"half{n}_"] for n in range(2)]
    for number, bits in enumerate(counted.data.pieces(COUNTED_BITS // 2)):
        groups = [hw[f"half{number}_{n}"] for n in range(len(groups_of(bits)))]
        for register, ones in zip(groups, groups_of(bits), strict=True):
            p.becomes(_WEIGHS, register, ones)
        fits = (
            group <= len(piece.bits) for group, piece in zip(groups, bits.pieces(6), strict=True)
        )
        p.invariant(*fits)
        p.becomes(_WEIGHS, halves[number], sum(groups), when=p.past(counted.moves))
    p.becomes(_WEIGHS, hw.ones, sum(halves))
    for age in range(1, _CYCLES_TO_ADD + 1):
        p.invariant(ahead_of(hw, "adding", _CYCLES_TO_ADD - age) == p.past(counted.moves, age))
        is_early = (counted.word != 0) | some(ending[:age])
        p.invariant(is_early, when=p.past(counted.moves, age))
    bits = (COUNTED_BITS * counted.port.length({})).bit_length()
    weight, complemented = p.ghost("weight", bits), p.ghost("complemented", 1)
    weight.set((weight + hw.ones)[:bits], p.past(counted.moves, _CYCLES_TO_ADD))
    weight.set(0, ending[-1])
    complemented.set(weight > rows // 2, ending[-1])
    p.promise(_WEIGHS, hw.weight == weight, hw.complemented == complemented)
    p.invariant(weight == 0, when=(counted.word == 0) & ~some(ending))
    is_settled = (counted.lead(o) == 0) & (counted.word == 0)
    p.assume(ONE_DECODING, is_settled, when=ports["sums"].valid)

    inside = choose(i.final, (2 << (rows - 1) % SIFTED_BITS) - 1, -1)
    given, made = hw / "sieve.i.payload", hw / "sieve.o.payload"
    p.require("the sieve gets each word of C0 once", hw["sieve.i.valid"] == i.moves)
    flags = (i.data ^ -complemented)[:SIFTED_BITS] & inside
    p.require(
        "the sieve gets C0's ones or its zeros",
        given.flags == flags,
        given.tag == i.word,
        given.last == i.final,
        when=i.moves,
    )
    position = (made.tag * SIFTED_BITS + made.lane)[: params.m]
    p.promise(
        "the probes are the sieve's", o.data == position | made.real << params.m, when=o.valid
    )
    follows(p, o, ports, whole("received"))
    return [*sieve.rank, *ending[::-1]]
