"""The contract of Encode on a public key that passes through."""

from collections.abc import Iterator

from mc_hw.gates.goppa import syndrome_encoder
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters

from ...logic.word import Word, choose, join, parity
from ..contract import Contract, Frames, Patience, Results, Watches, follows
from ..contracts.shapes import Queue, ahead_of, counter
from ..monitor import Monitor, Scope
from ..ports import Need, Place, Port, whole
from .algebra import McElieceAlgebra
from .encoder_ring import Progress, check_ring

_HARDWARE = syndrome_encoder.SyndromeEncoder
_STAGES = 3  # from a word of the key to its row's parity


class SyndromeEncoder(Contract):
    """Bit r of C0 is bit r of e, plus the parity of row r of T where the rest of e is set.

    One claim follows a column, to show that each bit of the key meets its own bit of e. The other
    follows a row, and adds up what meets there.
    """

    claim = "Each bit of the frame is that of e, plus the parity of its row of T under e's rest"
    mutants = (
        Mutant(
            _HARDWARE._ring,
            "line.step.eq(step | transfer(self.key))",
            "line.step.eq(step | self.key.valid)",
        ),
        Mutant(_HARDWARE._parities, "Mux(ending, next_row,", "Mux(ending, next_row & (row != 4),"),
        Mutant(_HARDWARE._parities, "payload & tail,", "payload & tail | (tail == 0x5EC2E7),"),
        Mutant(_HARDWARE._send, "parities.o.ready.eq(advance)", "parities.o.ready.eq(1)"),
    )

    def __init__(self, params: McElieceParameters, width: int) -> None:
        self._params, self._width, name = params, width, "engine.encoder"
        key_words = -(-8 * params.sizes.public_key // width)
        ports = {
            "e": Port(f"{name}.e", unit="encoder_e", words=-(-params.n // width)),
            "key": Port(f"{name}.key", unit="encoder_key", words=key_words),
            "o": Port(f"{name}.o", gives=True, unit="encoder", words=params.syndrome_bytes),
        }
        super().__init__("encoder", ports)

    def transact(self, algebra: McElieceAlgebra, frames: Frames) -> Results:
        e, key = (join(frames[role].words, self._width) for role in ("e", "key"))
        return {"o": algebra.encode(key[: 8 * self._params.sizes.public_key], e[: self._params.n])}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        yield {"e": whole("o", turn=-1), "key": whole("e"), "o": whole("key")}[role]

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        at = Progress(p, hw, ports, self._params)
        check_ring(p, hw, at, self._params)
        self._row(p, hw, at)
        follows(p, at.o, ports, whole("e"))
        return Patience(_STAGES + 7)

    def _row(self, p: Monitor, hw: Scope, at: Progress) -> None:
        params, e, o = self._params, at.e, at.o
        row = p.index("tracked_row", params.rows)
        byte, bit = divmod(row, 8)
        total, counted = self._sum(p, hw, at, row)

        queue, sent = Queue(p, hw / "queue"), counter(p, hw, "sent", params.syndrome_bytes)
        made = choose(counted == params.rows, params.syndrome_bytes, counted >> 3) - hw.complete
        p.invariant(sent == choose(at.leaving, 0, o.word + o.valid), sent + queue.count == made)
        p.invariant((counted % 8 == 0) | (counted == params.rows), when=hw.complete)
        p.invariant(hw.byte.pick(bit) == total, when=at.tracked & (counted > row) & (made <= byte))
        queue.each(
            lambda ahead, word: ~at.tracked | (sent + ahead != byte) | (word.pick(bit) == total)
        )

        number, place = divmod(row, self._width)
        own = e.capture("own_bit", number, e.data.pick(place))
        head, taken = self._head(p, hw, at, sent)
        head.each(
            lambda ahead, word: ~at.tracked | (taken + ahead != number) | (word.pick(place) == own)
        )

        has_passed = (at.key.lead(o) > 0) | (at.row >> 3 > o.word)
        p.promise("a byte is offered only after its rows have passed", has_passed, when=o.valid)
        is_tracked = o.valid & o.tracked & (o.word == byte)
        p.promise(self.claim, o.data.pick(bit) == total ^ own, when=is_tracked)
        padding = o.data >> (params.rows - 1) % 8 + 1
        p.promise("the frame's padding bits are zero", padding == 0, when=o.valid & o.final)

    def _sum(self, p: Monitor, hw: Scope, at: Progress, row: Word) -> tuple[Word, Word]:
        """The tracked row's parity so far, and how many rows have left the pipeline."""
        key, rows, size = at.key, self._params.rows, self._width // 8

        def split(sums: Word, own: Word) -> tuple[Word, Word]:
            """A word's part in the row of its first byte, and that in the next row."""
            return parity((sums & own)[:size]), parity((sums & (own ^ -1))[:size])

        def of_bytes(products: Word) -> Word:
            return join([parity(byte) for byte in products[: self._width].pieces(8)])

        left = self._params.row_bytes - at.column
        p.invariant(hw.left == left, when=hw.streaming)
        ours, next_ones = split(of_bytes(key.data & hw.tail), join([left > n for n in range(size)]))
        gain = key.moves & key.tracked & ((at.row == row) & ours | (at.row + 1 == row) & next_ones)
        total = p.ghost("total", 1)
        total.set(total ^ gain)
        total.set(0, at.e.moves & at.e.tracked)

        stages = (
            split(of_bytes(hw.products), hw.own_in1),
            split(hw.sums, hw.own),
            (hw.this_row, hw.next_row),
        )
        counted, on_the_way = at.rows_passed, p.word(0)
        for age, (ours, next_ones) in enumerate(stages, 1):
            adding, ending = (ahead_of(hw, name, _STAGES - age) for name in ("adding", "ending"))
            counted -= ending
            part = (counted == row) & ours | ending & (counted + 1 == row) & next_ones
            p.invariant(p.past(gain, age) == at.tracked & adding & part, adding | ~ending)
            p.invariant(counted >= 0, counted < rows, ~hw.loading, when=adding)
            p.invariant(*(~p.past(hw.loading, n) for n in range(1, age + 1)), when=adding)
            on_the_way ^= p.past(gain, age)
        p.invariant(counter(p, hw, "row", rows) == choose(counted == rows, 0, counted))
        begun = at.tracked & (~hw.loading | (at.e.word != 0) | (at.e.lead(at.o) > at.leaving))
        landed = (counted == row) & hw.parity & ~hw.loading
        p.invariant(total == landed ^ on_the_way, when=begun & (counted <= row))
        return total, counted

    def _head(self, p: Monitor, hw: Scope, at: Progress, sent: Word) -> tuple[Queue, Word]:
        """The queue of e's first words, and how many have left it. It is there before it is due."""
        head, words = Queue(p, hw / "head"), -(-self._params.rows // self._width)
        pushed = choose(hw.loading & (at.loaded < words), at.loaded, words)
        taken = sent // (self._width // 8)
        p.invariant(taken + head.count == pushed)
        just, lately = p.past(hw.loading), p.past(hw.loading, 2)
        p.invariant(just, when=hw["head.ring.enable"])
        p.invariant(hw.loading | hw.streaming, at.key.word == 0, when=just)
        p.invariant(at.rows_passed == hw.ending_in2, when=lately)
        p.invariant(hw["head.o.valid"], when=~hw.loading & ~just & ~lately)
        return head, taken
