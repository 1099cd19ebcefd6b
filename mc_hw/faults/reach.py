"""Which bits of a netlist depend on which, by its structure alone."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator

from ..sim.expressions import BITWISE
from ..tools.netlist import Bit, Cell, Netlist

_Edge = tuple[Hashable, Hashable]


def column(memory: str, index: int) -> Hashable:
    """Stands for that bit of every word."""
    return memory, index


def _through(cell: Cell, sources: Iterable[Bit], targets: Iterable[Hashable]) -> Iterator[_Edge]:
    """From each source to each target."""
    yield from ((source, cell) for source in sources)
    yield from ((cell, target) for target in targets)


def _memory_edges(cell: Cell) -> Iterator[_Edge]:
    columns = [column(cell.memory, index) for index in range(cell.number("WIDTH"))]
    if cell.outputs:
        yield from zip(columns, cell.outputs["DATA"], strict=True)
        yield from _through(cell, cell.inputs["ADDR"], cell.outputs["DATA"])
    else:
        yield from zip(cell.inputs["DATA"], columns, strict=True)
        yield from zip(cell.inputs["EN"], columns, strict=True)
        yield from _through(cell, cell.inputs["ADDR"], columns)


def _edges(cell: Cell) -> Iterator[_Edge]:
    inputs, result = cell.inputs, [bit for bits in cell.outputs.values() for bit in bits]
    if cell.type in ("$memrd_v2", "$memwr_v2"):
        yield from _memory_edges(cell)
    elif cell.type == "$dff":
        yield from zip(inputs["D"], result, strict=True)
    elif cell.type in ("$mux", "$pmux"):
        options = [*inputs["A"], *inputs["B"]]
        yield from ((bit, result[index % len(result)]) for index, bit in enumerate(options))
        yield from _through(cell, inputs["S"], result)
    elif cell.type in BITWISE:
        for port, bits in inputs.items():
            extension = bits[-1:] * len(result) if cell.number(f"{port}_SIGNED") else []
            yield from zip([*bits, *extension], result, strict=False)
    else:
        yield from _through(cell, (bit for bits in inputs.values() for bit in bits), result)


def reached(netlist: Netlist, sources: Iterable[Bit], ends: Collection[Bit]) -> set[Hashable]:
    """The bits and columns that ``sources`` reach in any number of cycles, not passing ``ends``."""
    readers = defaultdict(list)
    for cell in netlist.cells:
        for source, target in _edges(cell):
            readers[source].append(target)
    found = set[Hashable](sources)
    frontier = list(found)
    while frontier:
        if (node := frontier.pop()) not in ends:
            fresh = set(readers[node]) - found
            found |= fresh
            frontier += fresh
    return found


def rom_outputs(netlist: Netlist, roms: Collection[str]) -> set[Bit]:
    """The register bits that take a word of one of ``roms``, through multiplexers at most."""
    reads = (cell for cell in netlist.cells if cell.type == "$memrd_v2" and cell.memory in roms)
    carried = {bit for cell in reads for bit in cell.outputs["DATA"]}

    def behind(kind: str, ports: str, output: str) -> set[Bit]:
        return {
            result
            for cell in netlist.cells
            if cell.type == kind
            for port in ports
            for bit, result in zip(cell.inputs[port], cell.outputs[output], strict=True)
            if bit in carried
        }

    while more := behind("$mux", "AB", "Y") - carried:
        carried |= more
    return behind("$dff", "D", "Q")
