"""A permutation in the memory of the control bits' unit: one entry, through the switches."""

from ....logic.word import Word, choose, parity, some
from ...contracts.shapes import stored
from ...monitor import Monitor, Scope
from .control_route import settled

_CLAIM = "A visit gives the other entry of its switch, and moves its own to the table's side"
_LANDS = 3  # cycles in which a read misses a write


def _has_parity(p: Monitor, bank: Scope) -> None:
    """An entry's parity names the bank of the point that it is."""
    bank.zeroed("copy0")
    read = bank["reads.0.addr"]
    p.for_all(len(read.bits), lambda row: ~parity(bank("copy0", row)), read)
    p.invariant(~parity(bank.pending), ~parity(bank["reads.0.data"]))


def switch_table(p: Monitor, hw: Scope, gap: Word, *, side: int) -> None:
    """The claims hold unless another visit has just been at that switch, which no walk's is."""
    bits = len(hw.entry.bits)
    visited, loaded, point = (p.past(each, 2) for each in (hw.visit, hw.load, hw.point[:bits]))
    place, entry = p.constant("tracked_point", bits), p.ghost("entry", bits)
    switches, loads = visited & (point | gap == place | gap), loaded & (point == place)
    entry.set(settled(hw.own, hw.partner[:bits], gap, at=place, side=side)[:bits], switches)
    entry.set(p.past(hw.entry, 2), loads)
    banks = [hw / f"bank{n}" for n in range(2)]
    even, odd = (stored(bank, place >> 1) for bank in banks)
    p.invariant(choose(parity(place), odd, even)[:bits] == entry)
    for bank in banks:
        _has_parity(p, bank)

    is_fresh = switches & ~p.word(some(p.past(switches, age) for age in range(1, _LANDS + 1)))
    p.promise(_CLAIM, choose(point == place, hw.own, hw.partner[:bits]) == entry, when=is_fresh)
