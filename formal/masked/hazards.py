"""Shows that the pipeline runs a program as if each step ended before the next began.

It goes step by step, apart from the scheduler's own reckoning. A stall only adds to a distance.
"""

from collections.abc import Hashable, Iterable, Iterator

from mc_hw.gates.masked import keccak
from mc_hw.gates.masked.multiplier_plan import MultiplierPlan
from mc_hw.kem import Op
from mc_hw.kem.masked.instructions import PORTS, Instruction, Space
from mc_hw.kem.masked.pipeline import READ, SECRET_OUT_GAP, WRITE

from ..kem.verdicts import Refuted

_STORE_CYCLES = 2  # a read sees a write made so many cycles before it


class _Timetable:
    """``free`` has the first cycle in which each thing may happen."""

    def __init__(self, plan: MultiplierPlan) -> None:
        self._plan, self.free = plan, dict[Hashable, int]()

    def _slot(self, space: Space, address: int) -> Hashable:
        return "slot", space, address // (self._plan.words * (2 if space == Space.FACTOR else 1))

    def reads(self, now: int, space: Space, address: int) -> Iterator[tuple[Hashable, int]]:
        """What has to be free, and when."""
        if space in READ:
            yield (space, address), now + READ[space]
        if space == Space.SPONGE:
            yield "the digest", now + READ[space]
        if space in (Space.KEPT, Space.PRODUCT):
            yield "the multiplier", now + READ[space]

    def writes(self, now: int, space: Space, address: int) -> Iterator[tuple[Hashable, int]]:
        """As ``reads``. Afterwards, it notes what the write holds up."""
        cycle, free = now + WRITE.get(space, 0), self.free
        if space in (Space.REGISTERS, Space.PUBLIC, Space.KEPT):
            free[space, address] = cycle + _STORE_CYCLES
        if space in (Space.KEPT, Space.FACTOR):
            yield self._slot(space, address), cycle
            free["written", self._slot(space, address)] = cycle + 1
        elif space == Space.SPONGE:
            yield "the block", cycle
            free["the whole block"] = cycle + 1
        elif space == Space.PERMUTE:
            yield from (("the sponge", cycle), ("the whole block", cycle))
            free["the block"] = cycle + keccak.BLOCK_FREE
            free["the sponge"] = cycle + keccak.NEXT_START
            free["the digest"] = cycle + keccak.DIGEST_READY
        elif space == Space.MULTIPLY:
            slots = ("slot", Space.FACTOR, address // 2), ("slot", Space.KEPT, address % 2)
            yield from (
                (need, cycle) for need in ("the multiplier", *(("written", s) for s in slots))
            )
            free |= dict.fromkeys(("the multiplier", *slots), cycle + self._plan.cycles)
        elif space == Space.SECRET_PORT:
            yield "the secret port", now
        if space in (*PORTS, Space.ALARM):
            free["the secret port"] = now + SECRET_OUT_GAP


def check_hazards(program: Iterable[Instruction], plan: MultiplierPlan, op: Op) -> None:
    timetable, now, has_output = _Timetable(plan), 0, False
    for number, each in enumerate(program):
        has_output |= each.result.space in PORTS
        if has_output and (
            each.result.space == Space.ALARM or {r.space for r in each.operands} & {*PORTS}
        ):
            raise Refuted(f"{op.name} gives a word before it has taken and checked all")
        now += each.pause
        for step in range(each.count):
            needs = [timetable.reads(now, run.space, run.address(step)) for run in each.operands]
            needs.append(timetable.writes(now, each.result.space, each.result.address(step)))
            for need, cycle in (pair for pairs in needs for pair in pairs):
                if cycle < timetable.free.get(need, 0):
                    raise Refuted(f"instruction {number} of {op.name} is too early for {need}")
            now += 1
    # The next command knows nothing of this one's coprocessors.
    if any(
        timetable.free.get(part, 0) > now + max(WRITE.values())
        for part in ("the digest", "the multiplier")
    ):
        raise Refuted(f"{op.name} ends while a coprocessor is at work")
