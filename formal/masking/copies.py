"""That doubled and voted registers have their copies, and that those do their job."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

from mc_hw.gates.masked.redundancy import ALARM, COPIES, COPY, INVERTED, PLAIN, READS, VOTERS
from mc_hw.tools.netlist import Bit

from ..kem.verdicts import Refuted
from ..logic.gates import FALSE, TRUE, Circuit
from ..logic.solver import Solver
from .graph import Graph

# For each role, the registers that one module compares or votes on.
_Group = Mapping[str, Sequence[Bit]]


def groups_of(graph: Graph) -> dict[str, _Group]:
    groups = defaultdict[str, dict[str, Sequence[Bit]]](dict)
    for scope, bits, role in graph.marked(COPIES):
        groups[scope][role] = bits
    # A wire keeps its mark in a module that only reads it, as the one with the alarm does.
    return {scope: group for scope, group in groups.items() if len(group) > 1}


def _side_by_side(group: _Group, roles: Iterable[str]) -> list[tuple[Bit, ...]]:
    return list(zip(*(group.get(role, ()) for role in roles), strict=True))


class _Copies:
    def __init__(self, graph: Graph, deadline: float) -> None:
        self._graph, self._deadline, self._circuit = graph, deadline, Circuit()
        self._groups = groups_of(graph)
        self._pairs, self._reads, self._triples = (
            [each for group in self._groups.values() for each in _side_by_side(group, roles)]
            for roles in ((PLAIN, INVERTED), READS, VOTERS)
        )
        self._alarms = {b for _, bits, role in graph.marked(COPY) if role == ALARM for b in bits}
        # The nets without a fault, when the copies agree.
        self._agreed: dict[Bit, int] = {"0": FALSE, "1": TRUE}

    def _can_hold(self, bit: int) -> bool:
        return bit != FALSE and Solver(self._circuit, self._deadline).can_hold(bit)

    def _value(self, net: Bit) -> int:
        return self._graph.function(self._circuit, net, self._agreed)

    def _any(self, bits: Iterable[int]) -> int:
        return reduce(self._circuit.and_, (bit ^ 1 for bit in bits), TRUE) ^ 1

    def check_apart(self) -> None:
        """Synthesis may find a copy constant, and then there is nothing in it to flip."""
        graph, seen = self._graph, set[Bit]()
        for copies in (*self._pairs, *self._triples):
            for bit in (bit for bit in copies if not isinstance(bit, str)):
                if bit not in graph.registers or bit in seen:
                    raise Refuted(f"the copy {graph.name_of(bit)} is not a register of its own")
                seen.add(bit)
        for first, second in self._reads:
            if first == second and not isinstance(first, str):
                raise Refuted(f"the copies of the memory behind {graph.name_of(first)} are merged")

    def _agree(self, copies: Sequence[Bit], flips: Sequence[int]) -> None:
        pairs = list(zip(copies, flips, strict=True))
        known = (self._agreed[bit] ^ flip for bit, flip in pairs if bit in self._agreed)
        value = next(known, self._circuit.variable())
        for bit, flip in pairs:
            self._agreed.setdefault(bit, value ^ flip)

    def check_in_step(self) -> None:
        """Copies that start equal, or inverted, stay so."""
        graph = self._graph
        stored = [(each, (0, 1)) for each in self._pairs] + [(t, (0, 0, 0)) for t in self._triples]
        for copies, flips in (*stored, *((each, (0, 0)) for each in self._reads)):
            self._agree(copies, flips)
        unclocked = {bit for memory in graph.memories.values() for bit in memory.read}
        unclocked -= self._agreed.keys()
        for copies, flips in stored:
            pairs = list(zip(copies, flips, strict=True))
            starts = {(bit == "1" or bit in graph.initially_high) ^ flip for bit, flip in pairs}
            first, *others = (self._value(graph.registers.get(b, b)) ^ flip for b, flip in pairs)
            differ = self._any(self._circuit.xor(first, other) for other in others)
            # The solver knows neither why a copy is constant, nor what a memory holds.
            is_known = all(
                bit in graph.registers and unclocked.isdisjoint(graph.cone(graph.registers[bit]))
                for bit in copies
            )
            if len(starts) > 1 or (is_known and self._can_hold(differ)):
                raise Refuted(f"{graph.name_of(copies[-1])} does not keep in step with its copy")

    def _alarm_after(self, alarm: Bit, known: dict[Bit, int]) -> int:
        """What an alarm will be, with the registers between the copies and it left out."""
        graph = self._graph
        source = graph.registers.get(alarm, alarm)
        for stage in graph.cone(source) & self._alarms - {alarm}:
            known[stage] = graph.function(self._circuit, graph.registers[stage], known)
        return graph.function(self._circuit, source, known)

    def check_compared(self, scope: str, group: _Group) -> None:
        """Unless it is reset, the alarm says whether any two copies differ, and it is heard."""
        graph, circuit, known = self._graph, self._circuit, dict[Bit, int]()
        differences = [
            circuit.xor(*(graph.function(circuit, bit, known) for bit in pair)) ^ flip
            for roles, flip in (((PLAIN, INVERTED), 1), (READS, 0))
            for pair in _side_by_side(group, roles)
        ]
        differ, copies, [alarm] = self._any(differences), dict(known), group[ALARM]
        solver = Solver(circuit, self._deadline)
        if solver.can_hold(self._alarm_after(alarm, known)):
            high = solver.true_variables()
            others = known.keys() - copies.keys() - graph.gates.keys() - self._alarms
            copies |= {b: int(known[b] in high) for b in others if not isinstance(b, str)}
        if self._can_hold(circuit.xor(differ, self._alarm_after(alarm, copies))):
            raise Refuted(f"the alarm of {scope} does not compare all copies")
        if differ != FALSE and graph.reach([alarm]).keys().isdisjoint(graph.shown):
            raise Refuted(f"the alarm of {scope} reaches no output")

    def check_votes(self) -> None:
        """With one copy of every voted bit wrong, all that is stored, steers or shows is right."""
        graph, circuit, upset = self._graph, self._circuit, dict[Bit, int]()
        for copies in self._triples:
            x, y = circuit.variable(), circuit.variable()
            errors = circuit.and_(x, y), circuit.and_(x, y ^ 1), circuit.and_(x ^ 1, y)
            for bit, error in zip(copies, errors, strict=True):
                if bit in graph.registers:
                    upset[bit] = circuit.xor(self._value(bit), error)
        origins = graph.reach(upset, graph.registers.keys() | graph.memories.keys())
        for net in graph.ordered(origins):
            gate = graph.gates.get(net)
            if gate and not upset.keys().isdisjoint(gate.inputs):
                inputs = [upset[bit] if bit in upset else self._value(bit) for bit in gate.inputs]
                wrong = gate.function(circuit, inputs)
                if self._can_hold(circuit.xor(wrong, self._value(net))):
                    upset[net] = wrong
        pins = {net for net, what in graph.controls.items() if what.startswith("an address")}
        for net in upset:
            is_stored = any(taker not in graph.gates for taker in graph.takers.get(net, ()))
            if is_stored or net in graph.shown or net in pins:
                raise Refuted(f"a flip of {graph.name_of(origins[net])} is not outvoted")

    def check(self) -> None:
        self.check_apart()
        self.check_in_step()
        for scope, group in self._groups.items():
            if ALARM in group:
                self.check_compared(scope, group)
        self.check_votes()


def check_redundancy(graph: Graph, deadline: float) -> None:
    _Copies(graph, deadline).check()
