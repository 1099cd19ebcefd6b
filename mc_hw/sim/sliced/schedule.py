"""Shares the gates out among jobs, each of which runs only if something that it reads has changed.

A latch is the job that updates up to 64 bits of state. Other jobs compute an enable, an address or
a memory's word, when a latch needs them. A gate belongs to the first job that uses it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count, groupby

from .circuit import NONE, Job
from .fusion import fuse
from .gates import ONE, Gates, Kind
from .lanes import PLANE_BYTES
from .order import neighbours_together


@dataclass(eq=False)
class Latch:
    """``values`` go to the slots from ``target`` on, if ``enable``; or zeros, unless ``gate``.

    ``sources`` are the nodes of those slots, by register.
    """

    target: int
    values: list[int]
    enable: int = ONE
    gate: int = ONE
    sources: list[list[int]] = field(default_factory=list)
    group: int = NONE

    @property
    def controls(self) -> tuple[int, int]:
        return self.enable, self.gate


class Schedule:
    """``slots`` has those of the sources, and gains the others from ``free`` on.

    ``reads`` has the memory and the bits of each node that reads one, in the nodes' order.
    """

    def __init__(
        self,
        gates: Gates,
        outputs: Sequence[Latch],
        latches: Sequence[Latch],
        reads: dict[int, tuple[int, list[int]]],
        slots: dict[int, int],
        free: int,
    ) -> None:
        self._gates, self._reads, self._slots = gates, reads, slots
        self.code: list[int] = []
        self.wakes: dict[int, int] = {}

        roots: list[Sequence[int]] = []
        for node, (_, bits) in reads.items():
            roots += [gates.operands[node], bits]
        controls = sorted({latch.controls for latch in latches} - {(ONE, ONE)})
        enablers = {pair: job for job, pair in enumerate(controls, len(roots))}
        roots += controls
        self.outputs = range(len(roots), len(roots) + len(outputs))
        self._kept = {node for nodes in roots for node in nodes}
        values = (node for latch in (*outputs, *latches) for node in latch.values)
        self._instructions = fuse(gates, [*self._kept, *values])

        ordered = [*outputs, *self._ordered(latches)]
        roots += [[*latch.values, *latch.controls] for latch in ordered]
        self._readers = self._find_readers(roots)
        cones, needs = self._share_out(roots)
        self._scratch = free  # and then come the slots that last
        self._unused = count(free + max(len(set(cone) - self._kept) for cone in [[], *cones]))
        self.gates = sum(map(len, cones))
        self.jobs = [
            Job(self._emit(cone), self.table([len(needed), *needed]))
            for cone, needed in zip(cones, needs, strict=True)
        ]
        self.free = next(self._unused)
        for job, latch in enumerate(ordered, self.outputs.start):
            self.jobs[job] = self._latch(job, latch, enablers.get(latch.controls, NONE))

    def table(self, numbers: Sequence[int]) -> int:
        self.code += numbers
        return len(self.code) - len(numbers)

    def wake(self, sources: Sequence[int]) -> int:
        """The number of the set of jobs that read any of ``sources``."""
        return self.wakes.setdefault(self._union(self._readers, sources), len(self.wakes))

    @staticmethod
    def _union(readers: Sequence[int], sources: Sequence[int]) -> int:
        jobs = 0
        for source in sources:
            jobs |= readers[source]
        return jobs

    def _find_readers(self, roots: Sequence[Sequence[int]]) -> list[int]:
        """For each node, the jobs that depend on it."""
        operands, readers = self._gates.operands, [0] * len(self._gates.kinds)
        for job, nodes in enumerate(roots):
            for node in nodes:
                readers[node] |= 1 << job
        for node in reversed(range(len(readers))):
            if jobs := readers[node]:
                for operand in operands[node]:
                    readers[operand] |= jobs
        return readers

    def _ordered(self, latches: Sequence[Latch]) -> list[Latch]:
        readers = self._find_readers([[*latch.values, *latch.controls] for latch in latches])
        users = (
            readers[node] | 1 << writer
            for writer, latch in enumerate(latches)
            for nodes in latch.sources
            for node in nodes
        )
        return [latches[index] for index in neighbours_together(len(latches), users)]

    def _share_out(self, roots: Sequence[Sequence[int]]) -> tuple[list[list[int]], list[list[int]]]:
        """Each job's gates, and the jobs that it needs. What several use gets a slot of its own."""
        kinds, operands = self._gates.kinds, self._gates.operands
        owners: dict[int, int] = {}
        cones, needs = [], []
        for job, nodes in enumerate(roots):
            cone, needed, stack = [], set(), list(nodes)
            while stack:
                node = stack.pop()
                if node not in owners and kinds[node] is not Kind.SOURCE:
                    owners[node] = job
                    cone.append(node)
                    stack += operands[node]
                elif owners.get(node, job) != job:
                    needed.add(owners[node])
                    self._kept.add(node)
            cones.append(sorted(cone))
            needs.append(sorted(needed))
        return cones, needs

    def _offsets(self, nodes: Sequence[int]) -> list[int]:
        return [self._slots[node] * PLANE_BYTES for node in nodes]

    def _emit(self, cone: Sequence[int]) -> int:
        """Level by level, in runs of one kind. All jobs use the same slots for what passes."""
        operands, slots = self._gates.operands, self._slots
        if cone and cone[0] in self._reads:
            (memory, bits), (_, *address) = self._reads[cone[0]], operands[cone[0]]
            slots.update(zip(bits, self._unused, strict=False))
            head = [Kind.READ, len(address), *self._offsets(bits[:1]), memory]
            return self.table([*head, *self._offsets(address), Kind.END])
        levels: dict[int, int] = {}
        for node in cone:
            levels[node] = 1 + max(levels.get(operand, 0) for operand in operands[node])

        def place(node: int) -> tuple[int, int, bool]:
            return levels[node], self._instructions[node], node in self._kept

        start, passing = len(self.code), count(self._scratch)
        for (_, kind, is_kept), nodes in groupby(sorted(cone, key=place), place):
            run = list(nodes)
            slots.update(zip(run, self._unused if is_kept else passing, strict=False))
            self.code += [kind, len(run), *self._offsets(run[:1])]
            self.code += self._offsets([operand for node in run for operand in operands[node]])
        self.code.append(Kind.END)
        return start

    def _latch(self, job: int, latch: Latch, enabler: int) -> Job:
        """A segment is some bits and the jobs that they wake, so that a counter wakes no wipe."""
        segments, end = list[int](), 0
        for wake, registers in groupby(latch.sources, self.wake):
            end += sum(map(len, registers))
            segments += [end, wake]
        readers = self._union(self._readers, [node for nodes in latch.sources for node in nodes])
        return self.jobs[job]._replace(
            enabler=enabler,
            enable=self._slots[latch.enable],
            gate=self._slots[latch.gate],
            target=latch.target,
            width=len(latch.values),
            values=self.table(self._offsets(latch.values)),
            segments=self.table(segments or [len(latch.values), self.wake([])]),
            group=latch.group,
            last_reader=max(job, readers.bit_length() - 1),
        )
