"""Memories whose words a proof does not follow: it says what their ports get, and when."""

from typing import NamedTuple

from mc_hw.gates.prim.ram import WipedMemory
from mc_hw.mutants import Mutant

from ...logic.word import Number, Word, choose, select
from ..contract import Helper
from ..monitor import Monitor, Scope
from .shapes import stored

_IS_A_RAM = "A read gives what was written last, two cycles or more before it"
_PENDING = "A memory shows what it got to write in the cycle before"


class Access(NamedTuple):
    when: Word
    address: Number
    data: Number = 0


def is_a_ram(p: Monitor, hw: Scope) -> None:
    """A ``WipedMemory`` whose words are written whole."""
    address = p.constant("tracked_address", len(hw.address.bits))
    latest, known = p.ghost("latest", len(hw.pending.bits)), p.ghost("known", 1)
    writes = hw["write.en"] & (hw["write.addr"] == address)
    latest.set(hw["write.data"], writes)
    known.set(1, writes)
    p.invariant(stored(hw, address) == latest, when=known)
    p.invariant(hw("copy0", address) == p.past(latest), when=p.past(known))
    asks = (hw["reads.0.addr"] == address) & p.past(known)
    p.becomes(_IS_A_RAM, hw["reads.0.data"], p.past(latest), when=asks)


def pending(p: Monitor, hw: Scope, *, ours: bool) -> None:
    same = hw.pending == p.past(hw["write.data"])
    (p.promise if ours else p.assume)(_PENDING, same, when=p.past(hw["write.en"]))


def writes(p: Monitor, label: str, hw: Scope, *accesses: Access) -> None:
    """Claim that a memory gets these writes, never two at once, and no others."""
    p.require(label, hw["write.en"] == sum(access.when for access in accesses))
    for when, address, data in accesses:
        p.require(label, hw["write.addr"] == address, hw["write.data"] == data, when=when)


def reads(p: Monitor, label: str, hw: Scope, *accesses: Access) -> Word:
    """Claim that a memory gets these reads. Returns what it gives, which is a cycle later."""
    p.require(label, sum(access.when for access in accesses) <= 1)
    for when, address, _ in accesses:
        p.require(label, hw["reads.0.addr"] == address, when=when)
    return hw["reads.0.data"]


def is_written(p: Monitor, hw: Scope) -> Word:
    """That a read in this cycle would miss a write."""
    return hw["write.en"] | p.past(hw["write.en"])


class Memories(Helper):
    """Its ``modules`` are each a ``WipedMemory``."""

    claim = _IS_A_RAM
    mutants = (
        Mutant(WipedMemory._build, "sweep, self.write.addr)", "sweep, self.write.addr | 1)"),
    )

    def watch(self, p: Monitor) -> None:
        for name in self.modules:
            is_a_ram(p, p.scope(f"engine.{name}"))
            pending(p, p.scope(f"engine.{name}"), ours=True)


class Line:
    """A ``DelayLine`` of ``depth`` steps."""

    def __init__(self, p: Monitor, hw: Scope, depth: int) -> None:
        self._p, self._hw, self._depth = p, hw, depth
        if "tail" in hw:
            newest = (hw.tail + (depth - 2))[: len(hw.tail.bits)]
            p.invariant(hw["ring.address"] == newest, when=hw["ring.enable"])

    def at(self, age: Word) -> Word:
        """What came so many steps ago: from 1 up to its depth."""
        hw, depth = self._hw, self._depth
        if "tail" not in hw:
            return select(age, [0, *(hw[f"stage{n}"] for n in range(depth))])
        return choose(age == depth, hw.o, stored(hw / "ring", hw.tail + (depth - 1) - age))

    def delays(self, word: Word) -> None:
        """The invariant of a long one that moves in each cycle, and so has the past of ``word``."""
        p, depth = self._p, self._depth
        hw, pasts = self._hw, [p.past(word, age) for age in range(1, depth + 1)]
        hw.zeroed("ring.copy0")
        p.invariant(hw.o == pasts[-1])

        def holds(address: Word) -> Word:
            older = (hw.tail + (depth - 2) - address)[: len(address.bits)]
            return (older >= depth - 1) | (stored(hw / "ring", address) == select(older, pasts))

        p.for_all(len(hw.tail.bits), holds, hw.tail)
