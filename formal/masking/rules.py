"""The rules under which gadgets compose, checked by giving each wire its share."""

from collections import deque
from collections.abc import Iterable, Sequence

from mc_hw.gates.masked.gadgets import CONCEALING, CROSSING, HELD, OWN, REVEALING
from mc_hw.gates.prim.declassify import DECLASSIFIED
from mc_hw.tools.netlist import Bit

from ..kem.verdicts import Refuted
from ..logic.gates import FALSE, TRUE, Circuit
from ..logic.solver import Solver
from .wiring import Role, Wiring

# A plain secret may pass so many registers between its port and `conceal`.
PLAIN_REGISTERS = 2

# The gadget, and the kind and the place of the register, that a random bit masks.
_Use = tuple[str, str, int]


class _Rules:
    def __init__(self, wiring: Wiring, deadline: float) -> None:
        self._wiring, self._deadline = wiring, deadline
        # For each share: the nets that depend on it, each with a register or an input that has it.
        self._witnesses = dict[Bit, Bit](), dict[Bit, Bit]()
        self._added: dict[object, list[int]] = {}

    def _is_shared(self, net: Bit) -> bool:
        return any(net in witnesses for witnesses in self._witnesses)

    def _meeting(self, net: Bit, place: str) -> Refuted:
        first, second = (self._wiring.name_of(each[net]) for each in self._witnesses)
        return Refuted(f"both shares meet in {place}: {first} and {second}")

    def check_loops(self) -> None:
        wiring = self._wiring
        for held, role in wiring.roles.items():
            sources = wiring.cone(wiring.registers[held])
            if any(_is_of(wiring.roles.get(bit), role.gadget) for bit in sources):
                raise Refuted(f"{wiring.name_of(held)} stalls, or is in a loop of one register")

    def spread_shares(self) -> None:
        """What stores a share is one. A gadget's registers have theirs by their role."""
        wiring = self._wiring
        pending = deque((bit, share) for pair in wiring.secrets for share, bit in enumerate(pair))
        pending += [(b, role.share) for b, role in wiring.roles.items() if role.kind != REVEALING]
        for bit, share in pending:
            self._witnesses[share][bit] = bit
        while pending:
            net, share = pending.popleft()
            own, other = self._witnesses[share], self._witnesses[1 - share]
            for taker in wiring.takers.get(net, ()):
                if taker in wiring.registers and net in other:
                    raise self._meeting(net, wiring.name_of(taker))
                if taker in own or taker in wiring.roles:
                    continue
                is_passed_on = taker in wiring.gates or taker in wiring.memories
                own[taker] = own[net] if is_passed_on else taker
                if taker in wiring.memories and taker in other:
                    raise self._meeting(taker, wiring.name_of(taker))
                pending.append((taker, share))

    def check_separation(self) -> None:
        wiring = self._wiring
        for net, port in wiring.shown.items():
            if all(net in witnesses for witnesses in self._witnesses):
                raise self._meeting(net, port)
        for pair in wiring.results:
            for share, bit in enumerate(pair):
                if bit in self._witnesses[1 - share]:
                    raise Refuted(f"the output {wiring.name_of(bit)} has the other share")
        steered = wiring.controls | dict.fromkeys(wiring.generated, "a generator")
        for witnesses in self._witnesses:
            for net in filter(witnesses.__contains__, steered):
                raise Refuted(f"the share {wiring.name_of(witnesses[net])} steers {steered[net]}")

    def _ends(self, net: Bit, but: str = "") -> Iterable[str]:
        """Where a net leaves the component, steers, or joins secrets, but in one kind of gadget."""
        wiring = self._wiring
        if net in wiring.shown:
            yield wiring.shown[net]
        if net in wiring.controls:
            yield wiring.controls[net]
        for taker in wiring.takers.get(net, ()):
            if taker in wiring.roles:
                if wiring.roles[taker].kind != but:
                    yield wiring.name_of(taker)
            elif taker in wiring.memories or taker in wiring.generated:
                yield wiring.name_of(taker)
            elif taker in wiring.registers and self._is_shared(taker):
                yield f"the share {wiring.name_of(taker)}"

    def _through_gates(self, sources: Iterable[Bit]) -> dict[Bit, Bit]:
        wiring = self._wiring
        return wiring.reach(sources, wiring.registers.keys() | wiring.memories.keys())

    def _loaded_from(self, nets: Iterable[Bit]) -> dict[Bit, Bit]:
        """The registers outside the gadgets that take one of the nets, and which."""
        wiring = self._wiring
        taken = ((taker, net) for net in nets for taker in wiring.takers.get(net, ()))
        return {q: net for q, net in taken if q in wiring.registers and q not in wiring.roles}

    def check_plain(self) -> None:
        """A secret that comes in the clear goes nowhere but to ``conceal``, and soon."""
        wiring, holders = self._wiring, set[Bit]()
        origins = {bit: bit for bit in wiring.plain}
        for _ in range(1 + PLAIN_REGISTERS):
            holders |= origins.keys()
            reached = {net: origins[by] for net, by in self._through_gates(origins).items()}
            for net, origin in reached.items():
                for end in self._ends(net, but=CONCEALING):
                    raise Refuted(f"the plain secret {wiring.name_of(origin)} reaches {end}")
            loaded = self._loaded_from(reached).items()
            origins = {held: reached[net] for held, net in loaded if held not in holders}
        for held, origin in origins.items():
            raise Refuted(
                f"the plain secret {wiring.name_of(origin)} reaches {wiring.name_of(held)}, "
                f"behind {PLAIN_REGISTERS} other registers"
            )

    def check_gadgets(self) -> None:
        wiring, users = self._wiring, dict[Bit, _Use]()
        for held, role in wiring.roles.items():
            due = role.share ^ (role.kind == CROSSING)
            if (wrong := self._witnesses[1 - due].get(wiring.registers[held])) is not None:
                name = wiring.name_of(wrong)
                raise Refuted(f"{wiring.name_of(held)} takes {name}, which is of the other share")
            for bit in self._masks_of(held, role):
                use = role.gadget, role.kind, role.place
                if users.setdefault(bit, use) != use:
                    raise Refuted(f"the random bit {wiring.name_of(bit)} serves twice")
        self._check_masks_stay(users)
        for held, role in wiring.roles.items():
            for bit in users.keys() & wiring.cone(wiring.registers[held]):
                gadget, kind, place = users[bit]
                if gadget != role.gadget:
                    raise self._escaped(bit, wiring.name_of(held))
                is_in_product = (kind, role.kind) == (CROSSING, OWN)
                if (kind, place) != (role.kind, role.place) and not is_in_product:
                    raise Refuted(f"the random bit {wiring.name_of(bit)} is in an operand too")

    def _masks_of(self, held: Bit, role: Role) -> Sequence[Bit]:
        """The fresh bits that are added to what a register takes. All but ``HELD`` need one."""
        wiring = self._wiring
        source = wiring.registers[held]
        if role.kind == HELD:
            for bit in wiring.cone(source) & wiring.random:
                raise Refuted(f"the random bit {wiring.name_of(bit)} is a gadget's operand")
            return []
        # The lanes of a gadget have cones of a few shapes, so the solver is asked once for each.
        nets = list(wiring.ordered([source]))
        places = {net: place for place, net in enumerate(nets)}
        is_gated = role.kind == REVEALING
        shape = is_gated, *(self._shape_of(net, places) for net in nets)
        if shape not in self._added:
            fresh = (net for net in nets if net in wiring.random)
            self._added[shape] = [places[b] for b in fresh if self._is_added(b, source, is_gated)]
        if not self._added[shape]:
            raise Refuted(f"no fresh random bit masks {wiring.name_of(held)}")
        return [nets[place] for place in self._added[shape]]

    def _shape_of(self, net: Bit, places: dict[Bit, int]) -> object:
        if gate := self._wiring.gates.get(net):
            return gate.table, *(places[bit] for bit in gate.inputs)
        return net if isinstance(net, str) else net in self._wiring.random

    def _is_added(self, mask: Bit, net: Bit, is_gated: bool) -> bool:
        """That inverting ``mask`` always inverts the net, or else finds it gated to zero."""
        wiring, circuit = self._wiring, Circuit()
        sources = {bit: circuit.variable() for bit in wiring.cone(net)}
        low, high = (wiring.function(circuit, net, sources | {mask: v}) for v in (FALSE, TRUE))
        solver, same = Solver(circuit, self._deadline), circuit.xor(low, high) ^ 1
        if is_gated:
            return solver.can_hold(same ^ 1) and not solver.can_hold(circuit.and_(low, high))
        return not solver.can_hold(same)

    def _escaped(self, mask: Bit, place: str) -> Refuted:
        name = self._wiring.name_of(mask)
        return Refuted(f"the random bit {name} is used outside its gadget, in {place}")

    def _check_masks_stay(self, users: dict[Bit, _Use]) -> None:
        """Outside the gadgets, a mask may only be watched, by an alarm that is declassified."""
        wiring = self._wiring
        direct = self._through_gates(users)
        for net, mask in direct.items():
            if place := wiring.shown.get(net) or wiring.controls.get(net):
                raise self._escaped(mask, place)
            for memory in wiring.memories.keys() & wiring.takers.get(net, ()):
                raise self._escaped(mask, wiring.name_of(memory))
        alarms = {bit for _, bits, _ in wiring.marked(DECLASSIFIED) for bit in bits}
        watching = {held: direct[net] for held, net in self._loaded_from(direct).items()}
        for held in filter(self._is_shared, watching):
            raise self._escaped(watching[held], f"the share {wiring.name_of(held)}")
        later = wiring.reach(watching.keys() - alarms, alarms | wiring.roles.keys())
        for net, held in later.items():
            for end in self._ends(net):
                raise self._escaped(watching[held], end)


def _is_of(role: Role | None, gadget: str) -> bool:
    return role is not None and role.gadget == gadget


def check_rules(wiring: Wiring, deadline: float) -> None:
    rules = _Rules(wiring, deadline)
    rules.check_loops()
    rules.spread_shares()
    rules.check_separation()
    rules.check_plain()
    rules.check_gadgets()
