"""Which bits of a netlist can affect which."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence

from mc_hw.tools.netlist import Bit, Cell, Netlist

# A net, a whole cell whose inputs all reach all its outputs, or a memory's column.
Node = Hashable

_BITWISE = ("$and", "$or", "$xor", "$xnor", "$not", "$pos")


def _reach(start: Iterable[Node], neighbours: Callable[[Node], Iterable[Node]]) -> dict[Node, Node]:
    """Every node that can be reached, with the one before it on a shortest way there."""
    parents: dict[Node, Node] = dict.fromkeys(start)
    queue = deque(parents)
    while queue:
        node = queue.popleft()
        for neighbour in neighbours(node):
            if neighbour not in parents:
                parents[neighbour] = node
                queue.append(neighbour)
    return parents


def _operand_bit(cell: Cell, port: str, index: int) -> Sequence[Bit]:
    bits = cell.inputs[port]
    return bits[-1:] if index >= len(bits) and cell.number(f"{port}_SIGNED") else bits[index:][:1]


class FlowGraph:
    """The bit-level dependencies of a netlist. The nets ``cut`` depend on nothing.

    ``stored`` maps each bit that comes out of a register or a memory to its cell.
    """

    def __init__(self, netlist: Netlist, cut: Iterable[Bit] = ()) -> None:
        self._netlist = netlist
        self._sources: dict[Node, list[Node]] = {}
        self.stored: dict[Node, Cell] = {}
        for cell in netlist.cells:
            self._add(cell)
        for bit in cut:
            self._sources.pop(bit, None)
            self.stored.pop(bit, None)

    def _add(self, cell: Cell) -> None:
        sources, inputs = self._sources, cell.inputs
        if cell.type == "$dff":
            for q, d in zip(cell.outputs["Q"], inputs["D"], strict=True):
                sources[q], self.stored[q] = [d, *inputs["CLK"]], cell
        elif cell.type == "$memrd_v2":
            for column, bit in enumerate(cell.outputs["DATA"]):
                sources[bit], self.stored[bit] = [(cell.memory, column), *inputs["ADDR"]], cell
        elif cell.type == "$memwr_v2":
            for column, pair in enumerate(zip(inputs["DATA"], inputs["EN"], strict=True)):
                written = sources.setdefault((cell.memory, column), [])
                written += [*pair, *inputs["ADDR"], *inputs["CLK"]]
        elif cell.type in ("$mux", "$pmux"):
            result = cell.outputs["Y"]
            for i, bit in enumerate(result):
                sources[bit] = [inputs["A"][i], *inputs["B"][i :: len(result)], *inputs["S"]]
        elif cell.type in _BITWISE:
            for i, bit in enumerate(cell.outputs["Y"]):
                sources[bit] = [b for port in inputs for b in _operand_bit(cell, port, i)]
        elif cell.type.startswith("$") and list(cell.outputs) == ["Y"]:
            sources[cell] = [bit for bits in inputs.values() for bit in bits]
            sources.update({bit: [cell] for bit in cell.outputs["Y"]})
        elif not cell.type.startswith("$meminit"):
            raise ValueError(f"the check cannot see into a {cell.type} cell, in {cell.scope!r}")

    def cone(self, bits: Iterable[Bit], *, through_state: bool = True) -> dict[Node, Node]:
        """All that can affect ``bits``, each with the next node on its way to them."""

        def sources(node: Node) -> Sequence[Node]:
            cell = self.stored.get(node)
            stops = not through_state and cell is not None and cell.type == "$dff"
            return () if stops else self._sources.get(node, ())

        return _reach(bits, sources)

    def affected(self, bits: Iterable[Bit], within: Iterable[Node]) -> set[Node]:
        """All among ``within`` that ``bits`` can affect."""
        users: dict[Node, list[Node]] = {}
        for node in within:
            for source in self._sources.get(node, ()):
                users.setdefault(source, []).append(node)
        return set(_reach(bits, lambda node: users.get(node, ())))

    def determinants(self, stored_bit: Node) -> list[Node]:
        """The nets that decide a register's next value, or what a memory's read gives."""
        return [
            bit
            for source in self._sources[stored_bit]
            for bit in (self._sources.get(source, []) if isinstance(source, tuple) else [source])
        ]

    def state_on_path(self, cone: dict[Node, Node], start: Node) -> tuple[list[str], Node]:
        """The registers and memories from ``start`` to the end of a cone, and that end."""
        names, node = [], start
        while True:
            cell = self.stored.get(node)
            if cell is not None and isinstance(node, int):
                is_memory = cell.type != "$dff"
                names.append(cell.memory if is_memory else self._netlist.name_of(cell, node))
            if cone[node] is None:
                return list(dict.fromkeys(names)), node
            node = cone[node]
