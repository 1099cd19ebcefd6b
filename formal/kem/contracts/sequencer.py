"""The contract of the scoreboard and the crossbar, which together run the programs."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from mc_hw.kem.engine.crossbar import Crossbar
from mc_hw.kem.engine.hazards import Hazards
from mc_hw.kem.engine.microcode import Step
from mc_hw.kem.engine.scoreboard import Scoreboard
from mc_hw.mutants import Mutant

from ...logic.word import Number, Word, choose, every, select, some
from ..board import Board
from ..contract import Part
from ..core import SEQUENCER
from ..design import LITERAL_BYTES, Program, job_of
from ..monitor import Monitor
from ..network import RANDOM, Network
from ..task import Task
from ..watch import Wires, chosen_slot, finish, pace, run_rules
from .links import Link, Literal

_ORDER = "A step begins once, after all that it waits for, and ends when its sink has the frame"
_JOBS = "Each unit gets the job of the step that uses it, and no word outside a step"


class Sequencer(Part):
    """``sizes`` are the bytes that each step moves."""

    claim = "It runs the steps of the program that is started, each after those that it waits for"
    mutants = (
        Mutant(Scoreboard._build, "if i not in awaited", "if i not in awaited | {len(waits) - 1}"),
        Mutant(
            Crossbar._link,
            "m.Elif(transfer(link) & link.p.last)",
            "m.Elif(link.valid & link.p.last)",
        ),
    )

    def __init__(
        self,
        network: Network,
        sizes: Mapping[Program, Sequence[int]],
        waits: Mapping[Program, Sequence[Hazards]],
    ) -> None:
        super().__init__(SEQUENCER, {})
        self.network, self.waits = network, waits
        self.sizes = [size for op in network.design.programs for size in sizes[op]]

    def watch(self, p: Monitor) -> None:
        _Proof(p, self)


def _is_over(wait: Hazards, begun: Word, ended: Word) -> Number:
    return every([*(ended[step] for step in wait.ended), *(begun[step] for step in wait.begun)])


class _Proof:
    def __init__(self, p: Monitor, contract: Sequencer) -> None:
        self._p, self._contract, self._network = p, contract, contract.network
        self._steps = self._network.design.steps
        self._hw = hw = p.scope("engine.schedule")
        self._fresh = hw.active & (p.past(hw.active) ^ -1)
        self._ports = {unit: Wires(p, end.port) for unit, end in self._network.ends.items()}
        self._ports |= self._literals()
        glue = (unit for unit in self._network.units if not isinstance(unit, Part))
        self._glued = {port.unit for unit in glue for port in unit.ports.values()}
        self._slot = self._copy_of_slot(len(self._network.design.slots))
        self._board = board = Board(p, self._network.design)
        self._links = board.links = dict(self._make_links())
        self._tasks = board.tasks = dict(self._make_tasks())
        for each in self._network.units:
            each.glue(p, board)
        self._share_random()
        owed = [*self._programs(), *(link.owed for link in self._links.values())]
        for unit in self._network.ends:
            self._unit(unit)
        for link in self._links.values():
            link.prove(p.scope("engine.links"), self._closes(link))
        quiet = every(port.still for port in self._ports.values()) & (self._start == 0)
        quiet &= (hw.begun == p.past(hw.begun)) & (hw.ended == p.past(hw.ended))
        p.settles(quiet=quiet, owed=some(owed), cycles=3)

    def _literals(self) -> dict[str, Wires]:
        """A source that gives the bytes of the program, each in its step, and the gauges."""
        words: dict[tuple[str, str], Number] = defaultdict(int)
        for active, step in zip(self._hw.active, self._steps, strict=True):
            if (byte := self._network.design.literal(step)) is not None:
                words[step.ends[0].unit.name, step.sink.unit.name] |= choose(active, byte, 0)
        sources: dict[str, Wires] = {
            names[0]: Literal(self._p, names, word, 1) for names, word in words.items()
        }
        for step in self._steps:
            if gauge := self._network.design.gauge(step):
                names = step.ends[0].unit.name, step.sink.unit.name
                sources[names[0]] = Literal(self._p, names, self._p.signal(gauge), LITERAL_BYTES)
        return sources

    def _share_random(self) -> None:
        if takers := [Wires(self._p, port) for port in self._network.drawers]:
            random = Wires(self._p, RANDOM)
            self._p.promise(
                "Each taker of `random` sees its words, and only they take any",
                *((taker.valid == random.valid) & (taker.data == random.data) for taker in takers),
                random.ready == some(taker.ready for taker in takers),
            )

    def _copy_of_slot(self, slots: int) -> Word:
        p, chosen = self._p, chosen_slot(self._p, slots, ours=False)
        if slots == 1:
            return chosen
        copy = p.signal("engine.links.slot")
        p.invariant(copy == p.past(chosen), copy < slots)
        p.require("The jobs are those of the chosen key slot", copy == chosen, when=self._hw.active)
        return copy

    def _among(self, flags: Word, condition: Callable[[Step], bool]) -> list[Word]:
        return [flags[index] for index, step in enumerate(self._steps) if condition(step)]

    def _make_links(self) -> Iterator[tuple[tuple[str, str], Link]]:
        routes: dict[tuple[str, str], dict[int, tuple[Word, int]]] = defaultdict(dict)
        for index, (step, size) in enumerate(zip(self._steps, self._contract.sizes, strict=True)):
            if step.source is not None:
                names = step.source.unit.name, step.sink.unit.name
                routes[names][index] = self._hw.active[index], size
        for names, steps in routes.items():
            ports = self._ports[names[0]], self._ports[names[1]]
            fresh = some(self._fresh[index] for index in steps)
            yield names, Link(self._p, names, ports, steps, fresh)

    def _make_tasks(self) -> Iterator[tuple[str, Task]]:
        for unit, end in self._network.ends.items():
            if end.task:
                frames = self._ports[unit] if end.load else None
                yield unit, Task(self._p, Wires(self._p, end.task), frames, ours="load")

    def _closes(self, link: Link) -> Word:
        """All but the final part of a frame lose their ``last``."""

        def is_early_part(step: Step) -> bool:
            ours = step.sink.unit.name == link.sink.port.unit
            return ours and not job_of(step.sink).get("final", True)

        return ~self._p.word(some(self._among(self._hw.active, is_early_part)))

    def _programs(self) -> Iterator[Word]:
        """Yields what the scoreboard owes."""
        p, hw, base = self._p, self._hw, 0
        start, busy = run_rules(p, self._network.design.commands, ours="busy")
        self._board.started = started = p.ghost("started", len(self._contract.waits))
        for each in self._network.units:
            start, busy = each.starts(p, self._board, start, busy)
        self._start = start
        started.set(start, start)
        begun, ended, was_busy = hw.begun, hw.ended, p.past(busy)
        p.invariant(started & started - 1 == 0, hw.running == choose(busy, started, 0))
        p.promise(_ORDER, hw.active == begun & (ended ^ -1), ended & (begun ^ -1) == 0)
        p.promise(_ORDER, begun == 0, when=~was_busy)
        for flags in (begun, ended):
            p.promise(_ORDER, p.past(flags) & (flags ^ -1) == 0, when=was_busy)
        for number, waits in enumerate(self._contract.waits.values()):
            ours = slice(base, base + len(waits))
            all_ended = every(ended[ours])
            p.invariant(~hw.running[number] | ~was_busy | p.past(hw.running)[number])
            p.promise(_ORDER, started[number], when=begun[ours])
            p.promise(_ORDER, all_ended, when=started[number] & was_busy & ~busy)
            yield hw.running[number] & all_ended
            for index, wait in enumerate(waits, base):
                before = _is_over(wait, p.past(begun)[ours], p.past(ended)[ours])
                p.promise(_ORDER, before, when=begun[index])
                yield hw.running[number] & _is_over(wait, begun[ours], ended[ours]) & ~begun[index]
                yield from self._ending(index)
            base += len(waits)

    def _ending(self, index: int) -> Iterator[Word]:
        p, hw, step = self._p, self._hw, self._steps[index]
        sink = self._ports[step.sink.unit.name]
        ends = hw.ended[index] & ~p.past(hw.ended)[index]
        if task := self._tasks.get(step.sink.unit.name):
            p.promise(_ORDER, ends == p.past(hw.active[index] & task.ends))
            return
        if step.source is None:
            p.promise(_ORDER, ends == p.past(hw.active[index] & sink.moves))
            return
        link = self._links[step.source.unit.name, step.sink.unit.name]
        if self._network.ends[step.sink.unit.name].load:  # it says when it has finished
            p.promise(_ORDER, p.past(link.complete), when=ends)
            yield hw.active[index] & link.complete
        else:
            p.promise(_ORDER, ends == p.past(hw.active[index] & link.completes))

    def _jobs(self, unit: str) -> Iterator[list[dict[str, int]]]:
        """For each step, the unit's job in each key slot."""
        for steps in zip(*(slot.steps for slot in self._network.design.slots), strict=True):
            jobs = (job_of(end) for step in steps for end in step.ends if end.unit.name == unit)
            yield [{f: value for f, value in job.items() if f != "final"} for job in jobs]

    def _unit(self, unit: str) -> None:
        p, hw, port, end = self._p, self._hw, self._ports[unit], self._network.ends[unit]

        def uses(step: Step) -> bool:
            return any(each.unit.name == unit for each in step.ends)

        active, fresh = self._among(hw.active, uses), some(self._among(self._fresh, uses))
        for number, flag in enumerate(active):
            p.invariant(~p.word(some(active[:number])), when=flag)
        names = sorted(self._ports)
        p.invariant(hw.load[names.index(unit)] == fresh)
        links = [link for link in self._links.values() if port in (link.source, link.sink)]
        if not port.port.pulse:
            port.hold(ours=not port.port.gives or unit in self._glued)
        if port.port.gives:
            p.require(_JOBS, some(link.taking for link in links), when=port.moves)
        elif links:
            p.promise(_JOBS, some(link.giving for link in links), when=port.valid)
        else:
            p.promise(_JOBS, port.valid == (fresh if port.port.pulse else some(active)))

        carrier = port if end.load is None else Wires(p, end.load)
        for index, slots in enumerate(self._jobs(unit)):
            rights = [every(carrier[f] == value for f, value in job.items()) for job in slots]
            if any(slots):
                p.promise(_JOBS, select(self._slot, rights), when=hw.active[index])
        if task := self._tasks.get(unit):
            p.promise(_JOBS, carrier.valid == fresh)
            p.invariant(task.under_way == some(active) & ~p.word(fresh))
            p.invariant(task.fed == (some(x.complete for x in links) if links else task.under_way))
        elif end.load is not None:
            p.promise(_JOBS, carrier.valid == fresh)
            moving = some(link.taking if port.port.gives else link.giving for link in links)
            p.invariant(pace(p, carrier, port, ours=True) == moving & ~fresh)
            if not port.port.gives:
                finished = p.signal(f"{end.load.name}.finished")
                finish(p, port, finished, ours=False)
                ended = p.past(port.moves & port["last"])
                p.invariant(ended == some(link.complete for link in links))
        if not port.port.gives and (end.load is None):
            p.invariant(*(~link.complete for link in links))
