"""Which steps of a program must wait for which. It is all worked out at elaboration."""

from collections.abc import Sequence
from dataclasses import dataclass

from .microcode import Step


@dataclass(frozen=True)
class Hazards:
    """The earlier steps that must have ``ended``, and those that need only have ``begun``."""

    ended: frozenset[int]
    begun: frozenset[int]


def _waits_for_end(step: Step, earlier: Step) -> bool | None:
    """Whether ``step`` waits for the end of ``earlier``, only for its start (False), or not."""
    # Structural hazards.
    if step.units & earlier.units:
        return True
    if all(any(unit.in_turn for unit in each.units) for each in (step, earlier)):
        return True
    # Write after read, and write after write.
    if any(w.overlaps(r) for w in step.writes for r in (*earlier.reads, *earlier.writes)):
        return True
    # Read after write.
    clashes = [(r, w) for r in step.reads for w in earlier.writes if r.overlaps(w)]
    if not clashes:
        return None
    return not all(r.store.chained and r.words.start <= w.words.start for r, w in clashes)


def find_hazards(program: Sequence[Step], *variants: Sequence[Step]) -> list[Hazards]:
    """What each step waits for, less what follows from the waits of others.

    The waits also serve ``variants``: the same program at a core's other levels and key slots.
    """
    result: list[Hazards] = []
    known_ended: list[set[int]] = []
    for index in range(len(program)):
        ended, begun, implied = set[int](), set[int](), set[int]()
        for other in reversed(range(index)):
            waits = {_waits_for_end(steps[index], steps[other]) for steps in (program, *variants)}
            if waits != {None} and other not in implied:
                (ended if True in waits else begun).add(other)
                implied |= known_ended[other]
        result.append(Hazards(frozenset(ended), frozenset(begun)))
        known_ended.append(implied | ended)
    return result
