"""The contract of the unit that closes the gaps in a frame."""

from collections.abc import Iterator

from mc_hw.gates.prim import resize
from mc_hw.mutants import Mutant

from ...logic.word import Word, choose
from ..algebra import Algebra
from ..contract import Contract, Frames, Patience, Results, Watches
from ..monitor import Monitor, Scope
from ..ports import Need, Place, Port, extent, whole
from ..watch import Watch

_CLAIM = "The frame has the bytes that were kept, in their order and without gaps"
_KEEPS_MORE = Mutant(resize.Joiner._build, "kept_bytes(i.p.data, keep)", "i.p.data")
_OF_SPILLING = Mutant(resize.Joiner._build, "advance & ~spilling)", "advance)")


def joined_port(
    name: str, size: int, word_bytes: int, unit: str = "", job: str | None = None
) -> Port:
    words, keep = extent(size, word_bytes)
    return Port(f"{name}.o", gives=True, words=words, keep=keep, unit=unit, job=job)


def joins(p: Monitor, hw: Scope, o: Watch, size: int, taken: Word) -> Word:
    """It has ``taken`` bytes of a frame of ``size``, or else none. Returns that it has had all."""
    full, moves = o.word_bytes, hw["i.valid"] & hw["i.ready"]
    has_all, made = hw.spilling | o.valid & o.final, o.word + o.valid
    count = hw["count"] if full > 1 else p.word(0)
    got = choose(has_all, size, taken)
    p.invariant(taken == 0, when=has_all)
    p.invariant(count == 0, ~hw.spilling, when=o.valid & o.final)
    p.invariant(made * full + count == got, when=~(o.valid & o.final))
    p.invariant(o.valid, count != 0, when=hw.spilling)
    p.invariant(hw.held >> (count << 3) == 0)

    place, byte = p.index("tracked_byte", size), p.ghost("byte", 8)
    offset, (word, lane) = place - taken, divmod(place, full)
    is_here = (offset >= 0) & (offset < sum(hw["i.payload.keep"]))
    byte.set(hw["i.payload.data"].pick(offset[: (full - 1).bit_length()], 8), moves & is_here)
    p.invariant(hw.held.pick(lane, 8) == byte, when=(word == made) & (place < got))
    p.promise(_CLAIM, place < got, o.data.pick(lane, 8) == byte, when=o.valid & (o.word == word))
    return has_all


class Joiner(Contract):
    """For frames of ``size`` bytes, which the steps with ``unit`` bring."""

    claim = _CLAIM

    def __init__(self, part: str, unit: str, size: int, word_bytes: int) -> None:
        self._size, self._word_bytes, name = size, word_bytes, f"engine.{part}"
        self.mutants = (_KEEPS_MORE, *[_OF_SPILLING] * (size % word_bytes != 0))
        i = Port(f"{name}.i", unit=unit, gaps=size)
        super().__init__(part, {"i": i, "o": joined_port(name, size, word_bytes)})

    def transact(self, algebra: Algebra, frames: Frames) -> Results:
        return {"o": algebra.words(frames["i"].words, self._word_bytes)}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        if role == "i":
            yield from (whole("o", turn=-1), Need("o", at.word // self._word_bytes))
        else:
            yield Need("i", (at.word + 1) * self._word_bytes)

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        i, o = ports["i"], ports["o"]
        p.invariant(i.lead(o) == joins(p, hw, o, self._size, i.word))
        return Patience(2)
