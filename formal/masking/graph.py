"""A netlist as single gates, registers and memories, from its source or after synthesis."""

from collections import defaultdict, deque
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

from amaranth.lib import wiring

from mc_hw.flow.xc7.synthesis import design_of, run_synthesis
from mc_hw.tools.netlist import Bit, Cell, Netlist, flat_netlist
from mc_hw.tools.programs import quickest_yosys

from ..logic.gates import FALSE, TRUE, Circuit

_TO_GATES = (
    *("proc -norom", "flatten -noscopeinfo", "delete t:$check t:$print", "memory_nordff"),
    *("dffunmap", "techmap", "opt_expr -keepdc", "opt_clean"),
)
# Truth tables, in which the first input is an index's lowest bit.
_SAME, _XOR, _MUX = 0b10, 0b0110, 0b11001010
_TABLES = {
    **dict.fromkeys(("$_NOT_", "INV"), 0b01),
    **dict.fromkeys(("$_BUF_", "IBUF", "OBUF", "BUFG"), _SAME),
    **{"$_AND_": 0b1000, "$_OR_": 0b1110, "$_XOR_": _XOR, "$_XNOR_": 0b1001, "$_MUX_": _MUX},
}


class Gate(NamedTuple):
    inputs: Sequence[Bit]
    table: int

    def function(self, circuit: Circuit, inputs: Sequence[int]) -> int:
        """Its output, for these bits of a circuit."""

        def decide(table: int, size: int) -> int:
            if table in (0, (1 << (1 << size)) - 1):
                return TRUE if table else FALSE
            high, low = divmod(table, 1 << (1 << size - 1))
            return circuit.mux(inputs[size - 1], decide(high, size - 1), decide(low, size - 1))

        return decide(self.table, len(inputs))


@dataclass
class Memory:
    written: list[Bit]
    read: list[Bit]


def netlist_of(component: wiring.Component, *, synthesized: bool = False) -> Netlist:
    design = design_of(component)
    if synthesized:
        return Netlist(run_synthesis(design).json())
    return flat_netlist(design, _TO_GATES, tool=quickest_yosys())


class Graph:
    """``registers`` has each one's next value, and ``controls`` what each such net steers."""

    def __init__(self, netlist: Netlist) -> None:
        self.netlist, self._spare = netlist, count(10**9)
        self.gates, self.registers = dict[Bit, Gate](), dict[Bit, Bit]()
        self.memories, self.controls = dict[str, Memory](), dict[Bit, str]()
        self.initially_high = set(netlist.initially_high)
        self._cones: dict[Bit, frozenset[Bit]] = {}
        for cell in netlist.cells:
            self._add(cell)
        self._check_clock()

    def _check_clock(self) -> None:
        pins = (pin for cell in self.netlist.cells for pin in cell.inputs.items())
        clocks = {self.cone(bits[0]) for pin, bits in pins if pin == "C" or "CLK" in pin}
        if not clocks <= {frozenset(), frozenset(self.netlist.inputs.get("clk", ()))}:
            raise ValueError("all registers and memories must be in the sync domain")

    def _gate(self, table: int, *inputs: Bit) -> Bit:
        self.gates[output := next(self._spare)] = Gate(inputs, table)
        return output

    def _add(self, cell: Cell) -> None:
        kind, pins = cell.type, {pin: bits[0] for pin, bits in cell.inputs.items() if bits}
        if kind in _TABLES or kind.startswith("LUT"):
            [[output]] = cell.outputs.values()
            table = _TABLES.get(kind) or cell.number("INIT")
            self.gates[output] = Gate([pins[pin] for pin in sorted(pins)], table)
            self.controls |= {pins["S"]: "a multiplexer or an enable"} if "S" in pins else {}
        elif kind == "$_DFF_P_":
            self.registers[cell.outputs["Q"][0]] = pins["D"]
        elif kind in ("FDRE", "FDSE"):
            [held], forces = cell.outputs["Q"], pins.get("R") or pins["S"]
            loaded = self._choice(pins["CE"], pins["D"], held)
            self.registers[held] = self._choice(forces, str(int(kind == "FDSE")), loaded)
            self.controls |= {pins["CE"]: "an enable", forces: "a reset"}
            self.initially_high |= {held} if cell.number("INIT") else set()
        elif kind == "CARRY4":
            self._add_carries(cell)
        elif kind.startswith(("RAM", "$mem")):
            self._add_memory(cell)
        elif kind != "$scopeinfo":
            raise ValueError(f"the check cannot see into a {kind} cell, in {cell.scope!r}")

    def _choice(self, select: Bit, high: Bit, low: Bit) -> Bit:
        if isinstance(select, str):
            return high if select == "1" else low
        return self._gate(_MUX, low, high, select)

    def _add_carries(self, cell: Cell) -> None:
        carry = self._gate(_TABLES["$_OR_"], *cell.inputs["CI"], *cell.inputs["CYINIT"])
        sums, carries = (cell.outputs.get(pin) or [""] * 4 for pin in ("O", "CO"))
        for passes, made, total, out in zip(
            cell.inputs["S"], cell.inputs["DI"], sums, carries, strict=True
        ):
            self.gates[total or next(self._spare)] = Gate((passes, carry), _XOR)
            carry = self._gate(_MUX, made, carry, passes)
            self.gates[out or next(self._spare)] = Gate((carry,), _SAME)

    def _add_memory(self, cell: Cell) -> None:
        name = cell.memory if "MEMID" in cell.parameters else cell.name
        memory = self.memories.setdefault(name, Memory([], []))
        memory.read += [bit for bits in cell.outputs.values() for bit in bits]
        for pin, bits in cell.inputs.items():
            if pin in ("D", "DATA") or pin.startswith("DI"):
                memory.written += [bit for bit in bits if not isinstance(bit, str)]
            else:
                self.controls |= dict.fromkeys(bits, f"an address or an enable of {name}")

    @cached_property
    def takers(self) -> dict[Bit, list[Bit]]:
        """For each net, the gates and registers that read it. A memory's name stands for that."""
        takers = defaultdict[Bit, list[Bit]](list)
        for output, gate in self.gates.items():
            for net in gate.inputs:
                takers[net].append(output)
        for held, source in self.registers.items():
            takers[source].append(held)
        for name, memory in self.memories.items():
            takers[name] += memory.read
            for net in memory.written:
                takers[net].append(name)
        return dict(takers)

    @cached_property
    def shown(self) -> dict[Bit, str]:
        """The port of each net that is an output."""
        ports = self.netlist.outputs.items()
        return {bit: f"the port {port.replace('__', '.')}" for port, bits in ports for bit in bits}

    def reach(self, sources: Iterable[Bit], barriers: Container[Bit] = ()) -> dict[Bit, Bit]:
        """All that the sources affect in any number of cycles, the nearest first, and by which."""
        found = {source: source for source in sources}
        pending = deque(found)
        while pending:
            for taker in self.takers.get(net := pending.popleft(), ()):
                if taker not in found and taker not in barriers:
                    found[taker] = found[net]
                    pending.append(taker)
        return found

    def ordered(self, nets: Iterable[Bit], known: Container[Bit] = ()) -> Iterator[Bit]:
        """The nets and what feeds them in a cycle, each after its inputs, but for ``known``."""
        seen, pending = set[Bit](), [(net, False) for net in nets]
        while pending:
            net, is_ready = pending.pop()
            if is_ready:
                yield net
            elif net not in seen and net not in known:
                seen.add(net)
                pending.append((net, True))
                if gate := self.gates.get(net):
                    pending += [(bit, False) for bit in gate.inputs]

    def cone(self, net: Bit) -> frozenset[Bit]:
        """The inputs, registers and memory outputs whose glitches can reach a net."""
        if net not in self._cones:
            leaves = (bit for bit in self.ordered([net]) if bit not in self.gates)
            self._cones[net] = frozenset(bit for bit in leaves if not isinstance(bit, str))
        return self._cones[net]

    def function(self, circuit: Circuit, net: Bit, known: dict[Bit, int]) -> int:
        """A net in a circuit. What it reads and is not ``known`` becomes a variable there."""
        for each in self.ordered([net], known):
            if gate := self.gates.get(each):
                known[each] = gate.function(circuit, [known[bit] for bit in gate.inputs])
            elif isinstance(each, str):
                known[each] = TRUE if each == "1" else FALSE
            else:
                known[each] = circuit.variable()
        return known[net]

    def marked(self, attribute: str) -> Iterator[tuple[str, list[Bit], str]]:
        """The scope and the bits of each wire that has an attribute, and the value of that."""
        for name, net in self.netlist.module["netnames"].items():
            if attribute in net["attributes"]:
                yield name.rpartition(".")[0], net["bits"], net["attributes"][attribute]

    def name_of(self, bit: Bit) -> str:
        if bit in self.memories:
            return f"the memory {bit}"
        found = ((name, bits) for name, bits in self.netlist.nets.items() if bit in bits)
        name, bits = min(
            found, key=lambda net: ("$" in net[0], len(net[1])), default=("a wire", [])
        )
        return name.replace("__", ".") + (f"[{bits.index(bit)}]" if len(bits) > 1 else "")
