"""The core's way to the control bits, as plain software. ``THEOREM`` says they are canonical.

Each level peels off the two layers whose switches span ``gap``. Up to four walks take turns at
that, each in its own networks, so no two meet at a switch. The steps also run on Words.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ....logic.word import choose, some

THEOREM = (
    "The looping algorithm routes any permutation through a Beneš network (D. C. Opferman and "
    'N. T. Tsao-Wu, "On a class of rearrangeable switching networks", Bell Syst. Tech. J. 50(5), '
    "1971), and with each loop begun at its lowest point it gives the canonical bits "
    '(D. J. Bernstein, "Verified fast formulas for control bits for permutation networks", 2020). '
    "So `formal.kem.mceliece.keygen.control_route.control_bits` is `spec.mceliece.control_bits`, "
    "and `permutation` undoes it; each of its levels visits each switch once"
)
WALKS = 4


class Walk(NamedTuple):
    """If ``active``, it is at ``x`` on the loop from ``start``. It looks for more in ``cursor``."""

    x: Any = 0
    start: Any = 0
    active: Any = False
    cursor: Any = 0

    def after(self, partner: Any, unset: Any, gap: Any, *, width: int, words: int) -> "Walk":
        """It has come to ``partner``. ``unset`` are its own switches that are left in its word."""
        goes_on, found = self.active & (partner != self.start), unset != 0
        lowest = some(choose(unset & (2 << n) - 1 == 1 << n, n, 0) for n in range(width))
        fresh = point_of(self.cursor * width + lowest, gap)
        return Walk(
            choose(goes_on, partner, fresh),
            choose(goes_on, self.start, fresh),
            goes_on | found,
            choose(goes_on | found, self.cursor, (self.cursor + 1) % words),
        )


def switch_of(point: Any, gap: Any) -> Any:
    return point & gap - 1 | point >> 1 & -gap


def point_of(switch: Any, gap: Any) -> Any:
    """The lower of the two."""
    return switch & gap - 1 | (switch & -gap) << 1


def lanes_of(turn: Any, gap: Any, width: int) -> Any:
    """The switches in a word that a walk has."""
    return some((lane % WALKS & gap - 1 == turn) << lane for lane in range(width))


def laps(bits: int, gap: int, width: int) -> int:
    """For each walk: its switches, and the words in which it looks for them."""
    switches = 1 << bits - 1
    return switches // min(gap, WALKS) + switches // width


def settled(own: Any, other: Any, gap: Any, *, at: Any, side: int) -> Any:
    """The entry ``at`` one of a switch's points, once ``own`` has gone to ``side``."""
    entry = choose((at & gap != 0) == side, own, other)
    return entry ^ entry & gap | at & gap


def _visit(table: list[int], point: int, gap: int, side: int) -> int:
    """Set the switch at a point. Returns what the other one had."""
    own, other = table[point], table[point ^ gap]
    for at in (point, point ^ gap):
        table[at] = settled(own, other, gap, at=at, side=side)
    return other


def control_bits(pi: Sequence[int], width: int) -> int:
    bits, switches = len(pi).bit_length() - 1, len(pi) // 2
    pi, inverse = list(pi), sorted(range(len(pi)), key=pi.__getitem__)
    layers = [0] * (2 * bits - 1)
    for level in range(bits):
        gap, flags, head, tail = 1 << level, 0, 0, 0
        walks = [Walk()] * min(gap, WALKS)
        for _ in range(laps(bits, gap, width) + 1):
            for turn, walk in enumerate(walks):
                partner = 0
                if walk.active:
                    y = _visit(inverse, walk.x, gap, side=0)
                    partner = _visit(pi, y, gap, side=1)
                    flags |= 1 << switch_of(walk.x, gap)
                    head |= (walk.x & gap != 0) << switch_of(walk.x, gap)
                    tail |= (y & gap == 0) << switch_of(y, gap)
                unset = lanes_of(turn, gap, width) & ~(flags >> walk.cursor * width)
                walks[turn] = walk.after(partner, unset, gap, width=width, words=switches // width)
        layers[level] = head
        layers[-1 - level] = tail
    return sum(layer << number * switches for number, layer in enumerate(layers))
