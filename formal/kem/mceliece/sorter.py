"""The sorter's contract."""

from mc_hw.gates.permute import sorter
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters

from ...logic.word import Word, join
from ..board import Board
from ..contract import FrameByFrame, Frames, Patience, Results, Watches, follows
from ..contracts.shapes import counter, falling
from ..monitor import Monitor, Scope
from ..ports import Port, whole
from ..watch import Wires
from .algebra import McElieceAlgebra
from .merger import KEY_BITS, Merger, precedes

REPEATS = "repeats"
"""The space that says of the latest frame that two neighbours left with one key."""


class Sorter(FrameByFrame):
    """q entries of the input that rise strictly are all of them, in the order of a stable sort."""

    claim = "The entries leave by rising key and then place, and each is one of the input's"
    mutants = (
        Mutant(sorter.Merger._build, "right.p.key < left.p.key", "right.p.key <= left.p.key"),
        Mutant(
            sorter.Merger._build, "~right_done & (", "(~right_done | (right.p.key == 0x5EC2E7)) & ("
        ),
        Mutant(sorter.Sorter._build, "o.ready.eq(self.o.ready)", "o.ready.eq(1)"),
    )

    def __init__(self, params: McElieceParameters, mergers: int) -> None:
        self._bits, self._mergers = params.m, min(mergers, params.m)
        ports = {
            "i": Port("engine.unsorted", unit="unsorted", words=params.q),
            "o": Port("engine.sorted", gives=True, unit="sorted", words=params.q),
        }
        super().__init__("sorter", ports)

    def transact(self, algebra: McElieceAlgebra, frames: Frames) -> Results:
        keys = join(frames["i"].words, KEY_BITS)
        algebra.write(REPEATS, 0, [algebra.has_repeats(keys)])
        return {"o": algebra.field_ordering(keys)}

    def _numbered(self, p: Monitor, *, ours: bool) -> Word:
        """The crossbar gives each key its place as its value."""
        i, place = Wires(p, self.ports["i"]), p.ghost("place", self._bits)
        place.set((place + 1)[: self._bits], i.moves)
        i.clause(
            "numbers its words",
            p.signal("engine.sorter.i.payload.value") == place,
            when=1,
            ours=ours,
        )
        return place

    def glue(self, p: Monitor, board: Board) -> None:
        count = counter(p, p.scope("engine.links"), "unsorted_index", 1 << self._bits)
        p.invariant(count == self._numbered(p, ours=True))

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        i, o, count = ports["i"], ports["o"], 1 << self._bits
        p.invariant(
            self._numbered(p, ours=False) == i.word,
            counter(p, hw, "taken", count) == i.word,
            counter(p, hw, "sent", count) == o.word,
            i.lead(o) == ~hw.taking,
            hw.taking | (i.word == 0),
        )
        received = i.word + (count & -~hw.taking)
        place, key = p.constant("tracked_place", self._bits), p.ghost("key", KEY_BITS)
        key.set(i.data, i.moves & (i.word == place))
        has_come = place < received

        def is_genuine(entry: Word) -> Word:
            return (entry >> KEY_BITS != place) | has_come & (entry[:KEY_BITS] == key)

        newest, rank = p.word(0), list[Word]()
        for level in range(self._mergers):
            passes = self._bits - level if level == self._mergers - 1 else 1
            merger = Merger(p, hw / f"merger{level}", self._bits, level, passes)
            merger.restart(o.ends)
            merger.prove(received, newest, is_genuine)
            received, newest, rank = (
                merger.delivered,
                merger.latest,
                [*falling(merger.given), *rank],
            )

        entry = hw["o.payload"][: KEY_BITS + self._bits]
        earlier = p.ghost("earlier", len(entry.bits))
        earlier.set(entry, o.moves)
        p.invariant(o.word == received)
        p.invariant(earlier == newest, when=o.word)
        follows(p, o, ports, whole("i"))
        rises = (o.word == 0) | precedes(earlier, entry)
        p.promise(self.claim, rises, is_genuine(entry), o.data == entry >> KEY_BITS, when=o.valid)
        return Patience(6, rank=join(rank))
