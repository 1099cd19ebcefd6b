"""The contract of the unit that turns positions into words."""

from mc_hw.gates.sampling import scatter
from mc_hw.mutants import Mutant
from mc_hw.spec.hqc.ring import set_bit

from ...logic.word import Word, choose
from ..algebra import Algebra
from ..contract import FrameByFrame, Frames, Patience, Results, Watches, follows
from ..monitor import Monitor, Scope
from ..ports import Port, whole
from .lazy import Distance, Lazy
from .shapes import counter, stored


class Scatter(FrameByFrame):
    claim = "A bit of the words is set if and only if it is one of the frame's positions"
    mutants = (
        Mutant(scatter.Scatter._build, "gate(near,", "gate(near & ~setting,"),
        Mutant(scatter.Scatter._build, "bitmap.read.en.eq(advance)", "bitmap.read.en.eq(1)"),
    )

    def __init__(self, length: int, width: int) -> None:
        self._words, self._width = -(-length // width), width
        ports = {
            "i": Port("engine.scatter.i", unit="scatter"),
            "o": Port("engine.scatter.o", gives=True, words=self._words),
        }
        super().__init__("scatter", ports)

    def transact(self, algebra: Algebra, frames: Frames) -> Results:
        return {"o": algebra.sparse(frames["i"].words).pieces(self._width)}

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        i, o, words = ports["i"], ports["o"], self._words
        place = p.index("tracked_bit", words * self._width)
        word, bit = divmod(place, self._width)
        seen = p.ghost("seen", 1)  # in the latest frame
        before = Lazy(lambda _: choose(i.word, seen, 0))
        seen.set(set_bit(before, Distance(i.data))[place], i.moves)

        row = counter(p, hw, "row", words)
        _phases(p, hw, ports, row, words)
        unread = ~hw.collecting & ~hw.clearing & (row <= word)
        held = _bit_held(p, hw, place, self._width)
        p.invariant(held == seen & ((i.word != 0) | unread), when=~hw.clearing | (row > word))

        follows(p, o, ports, whole("i"))
        latest = (i.lead(o) == 1) & (i.word == 0)
        p.promise("the words are those of the latest frame", latest, when=o.valid)
        p.promise(self.claim, o.data.pick(bit) == seen, when=o.valid & (o.word == word))
        return Patience(6, rank=(words - row)[: words.bit_length()])


def _phases(p: Monitor, hw: Scope, ports: Watches, row: Word, words: int) -> None:
    """It collects, waits three cycles for its writes, and sweeps. The first sweep only clears."""
    i, o, bitmap = ports["i"], ports["o"], hw / "bitmap"
    settling = hw.settled_in2 + hw.settled_in1 + hw.settled
    giving = hw.sweeping & ~hw.clearing
    p.invariant(
        hw.collecting + settling + hw.sweeping == 1,
        i.lead(o) == (~hw.collecting & ~hw.clearing | o.valid),
        o.word + o.valid == choose(giving, row, choose(hw.collecting & o.valid, words, 0)),
    )
    p.invariant(row == 0, when=~hw.sweeping)
    p.invariant(hw.sweeping, when=hw.clearing)
    p.invariant(hw.collecting & ~o.valid, when=i.word)
    p.invariant(hw.collecting | hw.settled_in2, ~o.valid, when=hw.fetching)
    p.invariant(~hw.sweeping, ~hw.settled, ~o.valid, when=hw.setting)
    p.invariant(~hw.sweeping, bitmap.enable, bitmap.address == hw.older, when=hw.stored)
    p.invariant(~hw.fetching, ~hw.setting, when=bitmap.enable & ~hw.stored)
    p.invariant(bitmap.address < row, when=bitmap.enable & hw.sweeping)


def _bit_held(p: Monitor, hw: Scope, place: Word, width: int) -> Word:
    """That a bit is set in the bitmap, or that a position on its way there will set it."""
    (word, bit), bitmap = divmod(place, width), hw / "bitmap"
    in_bitmap, pending = stored(bitmap, word).pick(bit), bitmap.pending.pick(bit)
    rewriting = hw.setting & (hw.previous == word)
    fetched = bitmap["reads.0.data"].pick(bit) | hw.follows & pending | hw.earlier.pick(bit)
    p.invariant(fetched == in_bitmap, when=rewriting)
    # Forwarding by OR is right because these writes only ever add bits.
    p.invariant(pending >= bitmap("copy0", word).pick(bit), when=hw.stored & (hw.older == word))
    coarse, fine = divmod(bit, len(hw.fine.bits))
    decoded = hw.coarse.pick(coarse) & hw.fine.pick(fine)
    return in_bitmap | rewriting & decoded | hw.fetching & (hw.position == place)
