"""A netlist as C: straight-line code that computes one clock cycle.

All values are limbs of one array: the registers, their next values, the inputs, the memories, and
then what a cycle works out. Yosys's own back end, CXXRTL, takes minutes to compile a core.
"""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter
from itertools import count
from typing import Any

from ..tools.netlist import FLATTEN, Bit, Cell, Netlist
from .expressions import LIMB, Expression, Expressions, Node, limbs
from .parts import Parts, Statement, Store

_WIDE = "r:A_WIDTH>64 r:B_WIDTH>64 %u r:Y_WIDTH>64 %u"
_NARROW_ONLY = "t:$add t:$sub t:$mul t:$neg t:$lt t:$le t:$gt t:$ge t:$shl" + " %u" * 8
# Leaves only cells that `Expressions` knows, with no loop through whole cells.
PREPARATION = [
    *FLATTEN,
    "scc -select",
    "techmap -recursive",
    "select -clear",
    f"techmap -recursive {_NARROW_ONLY} {_WIDE} %i",
    "techmap -recursive t:$shr t:$shift %u r:Y_WIDTH>64 r:B_WIDTH>64 %u r:A_SIGNED>0 %u %i",
    "techmap -recursive t:$div* t:$mod* t:$sshr t:$sshl t:$shiftx t:$xnor t:$pos",
    "opt_expr -keepdc",
    "opt_clean",
]

_NESTING = 24


def _limb_count(bits: int) -> int:
    return -(-bits // LIMB)


class _Program:
    """Turns assignments into statements. A node with one user is written inside that user."""

    def __init__(self, first_free: int) -> None:
        self._free = count(first_free)
        self._assignments: list[tuple[int, Expression]] = []

    def reserve(self, values: Sequence[Expression]) -> int:
        """Keep ``values`` in fresh limbs, and return the first."""
        slots = [next(self._free) for _ in values]
        self.assign(slots[0], values)
        return slots[0]

    def assign(self, first: int, values: Sequence[Expression]) -> None:
        self._assignments += enumerate(values, first)

    def statements(self) -> tuple[list[Statement], int]:
        """The statements, and the limbs that they need."""
        order = self._operands_first()
        users = Counter(operand for node in order for operand in node.operands)
        targets: dict[Expression, list[int]] = {}
        for slot, value in self._assignments:
            users[value] += 1
            targets.setdefault(value, []).append(slot)
        lines = [
            Statement([s], f"{value:#x}ull")
            for s, value in self._assignments
            if isinstance(value, int)
        ]
        texts: dict[Node, tuple[str, int]] = {}
        for node in order:
            parts = [(f"{o:#x}ull", 0) if isinstance(o, int) else texts[o] for o in node.operands]
            text = node.template.format(*(part for part, _ in parts))
            depth = 1 + max((depth for _, depth in parts), default=-1)
            slots = targets.get(node, [])
            if not slots and depth and (users[node] > 1 or depth > _NESTING):
                slots = [next(self._free)]
            if slots:
                lines.append(Statement(slots, text))
            texts[node] = (
                (f"v[{slots[0]}]", 0) if slots else (f"({text})" if depth else text, depth)
            )
        return lines, next(self._free)

    def _operands_first(self) -> list[Node]:
        order: list[Node] = []
        seen: set[Node] = set()
        stack = [(value, False) for _, value in reversed(self._assignments)]
        while stack:
            value, expanded = stack.pop()
            if isinstance(value, int):
                continue
            if expanded:
                order.append(value)
            elif value not in seen:
                seen.add(value)
                stack += [(value, True), *((operand, False) for operand in value.operands)]
        return order


class _Model:
    def __init__(self, netlist: Netlist) -> None:
        self._netlist, self._nets = netlist, Expressions()
        self._registers = [cell for cell in netlist.cells if cell.type == "$dff"]
        self._size = 0
        self._memories: dict[str, tuple[int, int, int]] = {}
        self.layout: dict[str, Any] = {"ports": {}, "state": [], "initial": [], "probes": []}

    def _allocate(self, size: int) -> int:
        self._size += size
        return self._size - size

    def _stored(self, bits: Sequence[Bit]) -> int:
        first = self._allocate(_limb_count(len(bits)))
        self._nets.define(bits, [Node(f"v[{slot}]") for slot in range(first, self._size)])
        return first

    def _initialize(self, first: int, bits: Sequence[bool]) -> None:
        for slot, limb in enumerate(limbs(bits), first):
            if any(limb):
                self.layout["initial"].append((slot, sum(int(b) << i for i, b in enumerate(limb))))

    def _place_storage(self) -> int:
        """Give limbs to all that outlives a cycle. Returns those of the registers."""
        netlist, state = self._netlist, self.layout["state"]
        for cell in self._registers:
            bits = cell.outputs["Q"]
            first = self._stored(bits)
            state.append((netlist.name_of(cell), first, self._size - first))
            self._initialize(first, [bit in netlist.initially_high for bit in bits])
        self.layout["registers"] = len(state)
        register_limbs = self._allocate(self._size)
        for name, bits in netlist.inputs.items():
            self.layout["ports"][name] = self._stored(bits)
        self._inputs = range(2 * register_limbs, self._size)
        for name, memory in netlist.memories.items():
            stride, depth = _limb_count(memory["width"]), memory["size"]
            self._memories[name] = (self._allocate(stride * depth), stride, depth)
            state.append((name, self._memories[name][0], stride * depth))
        for cell in self._cells("$meminit", "$meminit_v2"):
            if "1" in cell.inputs["DATA"]:
                first, stride, _ = self._memories[cell.memory]
                width, bits = cell.number("WIDTH"), cell.inputs["DATA"]
                first += stride * sum(1 << i for i, b in enumerate(cell.inputs["ADDR"]) if b == "1")
                for word in range(cell.number("WORDS")):
                    ones = [bit == "1" for bit in bits[word * width : (word + 1) * width]]
                    self._initialize(first + word * stride, ones)
        return register_limbs

    def _cells(self, *kinds: str) -> list[Cell]:
        return [cell for cell in self._netlist.cells if cell.type in kinds]

    def _address(self, cell: Cell) -> Expression:
        return (self._nets.gather(cell.inputs["ADDR"]) or [0])[0]

    def _define_logic(self) -> None:
        logic = [c for c in self._netlist.cells if c.outputs and c.type != "$dff"]
        drivers = {bit: cell for cell in logic for bits in cell.outputs.values() for bit in bits}
        graph = {
            cell: {drivers[bit] for bits in cell.inputs.values() for bit in bits if bit in drivers}
            for cell in logic
        }
        for cell in TopologicalSorter(graph).static_order():
            if cell.type == "$memrd_v2":
                first, stride, depth = self._memories[cell.memory]
                read = f"fetch(v+{{}},{stride},{depth},{{}})"
                words = [
                    self._nets.node(read, first + i, self._address(cell)) for i in range(stride)
                ]
                self._nets.define(cell.outputs["DATA"], words)
            elif "Y" in cell.outputs:
                self._nets.add(cell)
            else:
                raise ValueError(f"the simulator cannot run a {cell.type} cell, in {cell.scope!r}")

    def _memory_writes(self, program: _Program) -> Iterable[Store]:
        for cell in sorted(self._cells("$memwr_v2"), key=lambda cell: cell.number("PORTID")):
            first, stride, depth = self._memories[cell.memory]
            operands = [self._nets.gather(cell.inputs[port]) for port in ("DATA", "EN")]
            job = program.reserve([self._address(cell), *operands[0], *operands[1]])
            yield Store(range(first, first + stride), f"store(v+{first},{stride},{depth},v+{job})")

    def source(self, *, probes: bool) -> str:
        netlist, nets = self._netlist, self._nets
        for cell in (*self._registers, *self._cells("$memwr_v2")):
            if cell.inputs["CLK"] != netlist.inputs["clk"] or not cell.number("CLK_POLARITY"):
                raise ValueError(f"the simulator runs the sync domain only, unlike {cell.scope!r}")
        register_limbs = self._place_storage()
        self._define_logic()

        program = _Program(self._size)
        inputs = [limb for cell in self._registers for limb in nets.gather(cell.inputs["D"])]
        program.assign(register_limbs, inputs)
        for name, bits in netlist.outputs.items():
            self.layout["ports"][name] = program.reserve(nets.gather(bits))
        for name, bits in netlist.nets.items():
            if probes and bits and name.startswith("dut.") and "$" not in name:
                self.layout["probes"].append((name, program.reserve(nets.gather(bits)), len(bits)))
        writes = list(self._memory_writes(program))
        lines, size = program.statements()

        return "\n".join(
            [
                f"enum {{ LIMBS = {size + len(self._inputs)} }};",
                f"enum {{ REGISTER_LIMBS = {register_limbs} }};",
                f"static const char LAYOUT[] = {json.dumps(json.dumps(self.layout))};",
                *Parts(lines, register_limbs, self._inputs).source(writes, size),
                "",
            ]
        )


def generate(netlist: Netlist, *, probes: bool) -> str:
    """The C that ``bench.c`` includes. With ``probes``, it computes every named signal too."""
    return _Model(netlist).source(probes=probes)
