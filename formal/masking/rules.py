"""The rules under which gadgets compose, checked by giving each wire its share."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from mc_hw.gates.masked.gadgets import CROSSING, HELD, OWN, REVEALING
from mc_hw.tools.netlist import Bit

from ..kem.verdicts import Refuted
from ..logic.gates import FALSE, TRUE, Circuit
from ..logic.solver import Solver
from .wiring import Role, Wiring

# For each share that a wire depends on, a register or an input that has it.
_Witnesses = dict[int, Bit]


class _Rules:
    def __init__(self, wiring: Wiring, deadline: float) -> None:
        self._wiring, self._deadline = wiring, deadline
        self._share_of = {bit: n for pair in wiring.secrets for n, bit in enumerate(pair)}
        self._share_of |= {b: r.share for b, r in wiring.roles.items() if r.kind != REVEALING}
        self._spread()

    def _shares(self, nets: Iterable[Bit]) -> _Witnesses:
        sources = (bit for net in nets for bit in self._wiring.cone(net))
        return {self._share_of[bit]: bit for bit in sources if bit in self._share_of}

    def _one_share(self, nets: Iterable[Bit], place: str) -> _Witnesses:
        if len(found := self._shares(nets)) == 2:
            first, second = (self._wiring.name_of(found[share]) for share in (0, 1))
            raise Refuted(f"both shares meet in {place}: {first} and {second}")
        return found

    def _spread(self) -> None:
        """What stores a share is one. A gadget's registers have theirs by their role."""
        wiring = self._wiring
        stores = [([d], [q]) for q, d in wiring.registers.items() if q not in wiring.roles]
        stores += [(memory.written, memory.read) for memory in wiring.memories.values()]
        readers = defaultdict[Bit, list[int]](list)
        for index, (written, _) in enumerate(stores):
            for source in frozenset[Bit]().union(*map(wiring.cone, written)):
                readers[source].append(index)
        pending = list(self._share_of)
        while pending:
            source = pending.pop()
            for bit in (bit for index in readers.pop(source, ()) for bit in stores[index][1]):
                if bit not in self._share_of:
                    self._share_of[bit] = self._share_of[source]
                    pending.append(bit)

    def check_loops(self) -> None:
        wiring = self._wiring
        for held, role in wiring.roles.items():
            sources = wiring.cone(wiring.registers[held])
            if any(_is_of(wiring.roles.get(bit), role.gadget) for bit in sources):
                raise Refuted(f"{wiring.name_of(held)} stalls, or is in a loop of one register")

    def check_separation(self) -> None:
        wiring = self._wiring
        for held, source in wiring.registers.items():
            if len(self._shares([source])) == 2:
                self._one_share([source], wiring.name_of(held))
        for name, memory in wiring.memories.items():
            self._one_share(memory.written, f"the memory {name}")
        for port, bits in wiring.netlist.outputs.items():
            for bit in bits:
                self._one_share([bit], f"the port {port.replace('__', '.')}")
        for pair in wiring.results:
            for share, bit in enumerate(pair):
                if 1 - share in self._shares([bit]):
                    raise Refuted(f"the output {wiring.name_of(bit)} has the other share")
        steered = wiring.controls | dict.fromkeys(wiring.generated, "a generator")
        for net, what in steered.items():
            for witness in self._shares([net]).values():
                raise Refuted(f"the share {wiring.name_of(witness)} steers {what}")

    def check_gadgets(self) -> None:
        wiring, users = self._wiring, dict[Bit, tuple[str, str, int]]()
        for held, role in wiring.roles.items():
            source = wiring.registers[held]
            due = role.share ^ (role.kind == CROSSING)
            if (wrong := self._shares([source]).get(1 - due)) is not None:
                name = wiring.name_of(wrong)
                raise Refuted(f"{wiring.name_of(held)} takes {name}, which is of the other share")
            for bit in self._masks_of(held, role):
                use = role.gadget, role.kind, role.place
                if users.setdefault(bit, use) != use:
                    raise Refuted(f"the random bit {wiring.name_of(bit)} serves twice")
        self._check_masks_stay(users)
        for held, role in wiring.roles.items():
            for bit in wiring.cone(wiring.registers[held]) & users.keys():
                _, kind, place = users[bit]
                if (kind, place) != (role.kind, role.place) and (kind, role.kind) != (
                    CROSSING,
                    OWN,
                ):
                    raise Refuted(f"the random bit {wiring.name_of(bit)} is in an operand too")

    def _masks_of(self, held: Bit, role: Role) -> Sequence[Bit]:
        """The fresh bits that are added to what a register takes. All but ``HELD`` need one."""
        wiring = self._wiring
        source = wiring.registers[held]
        fresh = sorted(wiring.cone(source) & wiring.random, key=str)
        if role.kind == HELD:
            if fresh:
                raise Refuted(f"the random bit {wiring.name_of(fresh[0])} is a gadget's operand")
            return []
        masks = [bit for bit in fresh if self._is_added(bit, source, role.kind == REVEALING)]
        if not masks:
            raise Refuted(f"no fresh random bit masks {wiring.name_of(held)}")
        return masks

    def _is_added(self, mask: Bit, net: Bit, is_gated: bool) -> bool:
        """That inverting ``mask`` always inverts the net, or else finds it gated to zero."""
        circuit = Circuit()
        sources = {bit: circuit.variable() for bit in self._wiring.cone(net)}
        low, high = (self._function(circuit, net, sources | {mask: v}) for v in (FALSE, TRUE))
        solver, same = Solver(circuit, self._deadline), circuit.xor(low, high) ^ 1
        if is_gated:
            return solver.can_hold(same ^ 1) and not solver.can_hold(circuit.and_(low, high))
        return not solver.can_hold(same)

    def _function(self, circuit: Circuit, net: Bit, known: dict[Bit, int]) -> int:
        if isinstance(net, str):
            return TRUE if net == "1" else FALSE
        if net not in known:
            gate = self._wiring.gates[net]
            column = [TRUE * (gate.table >> row & 1) for row in range(1 << len(gate.inputs))]
            for bit in gate.inputs:
                choice, pairs = self._function(circuit, bit, known), iter(column)
                column = [circuit.mux(choice, b, a) for a, b in zip(pairs, pairs, strict=True)]
            [known[net]] = column
        return known[net]

    def _check_masks_stay(self, users: dict[Bit, tuple[str, str, int]]) -> None:
        """A bit that masks in one gadget reaches nothing outside it."""
        wiring = self._wiring
        written = (bit for memory in wiring.memories.values() for bit in memory.written)
        shown = (bit for bits in wiring.netlist.outputs.values() for bit in bits)
        ends = [(net, None) for net in (*written, *shown, *wiring.controls)]
        for net, role in [*ends, *((d, wiring.roles.get(q)) for q, d in wiring.registers.items())]:
            for bit in wiring.cone(net) & users.keys():
                if not _is_of(role, users[bit][0]):
                    raise Refuted(
                        f"the random bit {wiring.name_of(bit)} is used outside its gadget"
                    )


def _is_of(role: Role | None, gadget: str) -> bool:
    return role is not None and role.gadget == gadget


def check_rules(wiring: Wiring, deadline: float) -> None:
    rules = _Rules(wiring, deadline)
    rules.check_loops()
    rules.check_separation()
    rules.check_gadgets()
