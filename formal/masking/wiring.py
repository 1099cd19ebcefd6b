"""A component as single gates, registers and memories, from its source or after synthesis."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import count
from typing import Any, NamedTuple, Self

from amaranth import Shape
from amaranth.hdl import ShapeCastable
from amaranth.lib import data, wiring

from mc_hw.flow.xc7.synthesis import design_of, run_synthesis
from mc_hw.gates.masked.gadgets import FRESH, GADGET, Shared
from mc_hw.tools.netlist import Bit, Cell, Netlist, flat_netlist
from mc_hw.tools.programs import quickest_yosys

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


class Role(NamedTuple):
    """Bit ``place`` of a register of a ``gadget``, on the side of ``share``."""

    gadget: str
    kind: str
    share: int
    place: int
    reason: str


@dataclass
class Memory:
    written: list[Bit]
    read: list[Bit]


def _shares(shape: Any, start: int = 0) -> Iterator[tuple[int, int]]:
    """The places of both shares of each secret bit in a value of this shape."""
    if isinstance(shape, Shared):
        width = Shape.cast(shape.elem_shape).width
        yield from ((start + bit, start + width + bit) for bit in range(width))
    elif isinstance(shape, data.Layout):
        for _, field in shape:
            yield from _shares(field.shape, start + field.offset)
    elif isinstance(shape, ShapeCastable):  # such as a class of `data.Struct`
        yield from _shares(shape.as_shape(), start)


class Wiring:
    """``registers`` has each one's next value, and ``controls`` what each such net steers.

    ``secrets`` are the pairs of inputs that are shares, and ``results`` those of outputs.
    ``random`` are the nets that are fresh in each cycle: the inputs called so, and the outputs of
    generators.
    """

    def __init__(
        self, netlist: Netlist, component: wiring.Component, random: Iterable[str]
    ) -> None:
        self.netlist, self._spare = netlist, count(10**9)
        self.gates, self.registers = dict[Bit, Gate](), dict[Bit, Bit]()
        self.memories, self.controls = dict[str, Memory](), dict[Bit, str]()
        for cell in netlist.cells:
            self._add(cell)
        self._check_clock()
        self.secrets, self.results = (
            [
                (bits[first], bits[second])
                for path, member, _ in component.signature.flatten(component)
                if (bits := ports.get("__".join(map(str, path))))
                for first, second in _shares(member.shape)
            ]
            for ports in (netlist.inputs, netlist.outputs)
        )
        if not self.secrets:
            raise ValueError("the component has no input with the shape Shared")
        self.generated = self._generated()
        self.random = self.generated | {bit for name in random for bit in self.input(name)}
        if self.random & {bit for pair in self.secrets for bit in pair}:
            raise ValueError("a port cannot be both shared and random")

    def _check_clock(self) -> None:
        pins = (pin for cell in self.netlist.cells for pin in cell.inputs.items())
        clocks = {self.cone(bits[0]) for pin, bits in pins if pin == "C" or "CLK" in pin}
        if not clocks <= {frozenset(), frozenset(self.netlist.inputs.get("clk", ()))}:
            raise ValueError("all registers and memories must be in the sync domain")

    def _generated(self) -> set[Bit]:
        """The masks of generators, which are taken as fresh if nothing speaks against that."""
        numbers = {tuple(bits): number for bits, number in self.netlist.attribute(FRESH)}
        if len(set(numbers.values())) != len(numbers):
            raise ValueError(
                "two generators have one number, so one seed would give the same masks"
            )
        inputs = (bits for port, bits in self.netlist.inputs.items() if port not in ("rst", "wipe"))
        outside = {bit for bits in inputs for bit in bits}
        if any(outside.isdisjoint(self._history(bits)) for bits in numbers):
            raise ValueError("no input reaches the seed of a generator")
        return {bit for bits in numbers for bit in bits}

    def _history(self, nets: Iterable[Bit]) -> set[Bit]:
        """All that can ever affect them."""
        stored = {bit: memory.written for memory in self.memories.values() for bit in memory.read}
        stored |= {held: [source] for held, source in self.registers.items()}
        found, pending = set[Bit](), list(nets)
        while pending:
            found |= (new := self.cone(pending.pop()) - found)
            pending += [source for bit in new for source in stored.get(bit, ())]
        return found

    @classmethod
    def of(cls, component: wiring.Component, random: Iterable[str]) -> Self:
        netlist = flat_netlist(design_of(component), _TO_GATES, tool=quickest_yosys())
        return cls(netlist, component, random)

    @classmethod
    def synthesized(cls, component: wiring.Component, random: Iterable[str]) -> Self:
        return cls(Netlist(run_synthesis(design_of(component)).json()), component, random)

    def input(self, port: str) -> list[Bit]:
        inputs = {name.replace("__", "."): bits for name, bits in self.netlist.inputs.items()}
        if port not in inputs:
            names = ", ".join(sorted(inputs.keys() - {"clk", "rst"}))
            raise ValueError(f"an input must be one of {names}, not {port!r}")
        return inputs[port]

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
                memory.written += bits
            else:
                self.controls |= dict.fromkeys(bits, f"an address or an enable of {name}")

    @cached_property
    def roles(self) -> dict[Bit, Role]:
        roles = {}
        for name, net in self.netlist.module["netnames"].items():
            if GADGET in net["attributes"]:
                number, kind, share, *reason = net["attributes"][GADGET].split(" ", 3)
                gadget = f"{name.rpartition('.')[0]}#{number}"
                for place, bit in enumerate(net["bits"]):
                    if bit in self.registers:
                        roles[bit] = Role(gadget, kind, int(share), place, "".join(reason))
        return roles

    @cached_property
    def _cones(self) -> dict[Bit, frozenset[Bit]]:
        cones: dict[Bit, frozenset[Bit]] = {}
        graph = {net: gate.inputs for net, gate in self.gates.items()}
        for net in TopologicalSorter(graph).static_order():
            own = frozenset() if isinstance(net, str) else frozenset([net])
            parts = [cones[bit] for bit in graph.get(net, ())]
            cones[net] = frozenset().union(*parts) if net in graph else own
        return cones

    def cone(self, net: Bit) -> frozenset[Bit]:
        """The inputs, registers and memory outputs whose glitches can reach a net."""
        return self._cones.get(net, frozenset() if isinstance(net, str) else frozenset([net]))

    def name_of(self, bit: Bit) -> str:
        found = ((name, bits) for name, bits in self.netlist.nets.items() if bit in bits)
        name, bits = min(
            found, key=lambda net: ("$" in net[0], len(net[1])), default=("a wire", [])
        )
        return name.replace("__", ".") + (f"[{bits.index(bit)}]" if len(bits) > 1 else "")
