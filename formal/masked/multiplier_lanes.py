"""Around its tile, the multiplier treats all bits of a word alike. So one bit can stand for all."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from mc_hw.gates.masked.multiplier_plan import WORD_BITS
from mc_hw.tools.netlist import Bit, Cell

from ..kem.core import Core
from ..kem.verdicts import Refuted
from ..logic.ternary import READ_PORT, REGISTER, WRITE_PORT

WORD_INPUTS = ("secret.data", "public.data", "tile.product")

# The cells that work bit by bit, and the ports through which they do.
_BITWISE = {
    "$xor": ("A", "B", "Y"),
    "$and": ("A", "B", "Y"),
    "$or": ("A", "B", "Y"),
    "$mux": ("A", "B", "Y"),
    "$pmux": ("A", "B", "Y"),
    REGISTER: ("D", "Q"),
    READ_PORT: ("DATA",),
    WRITE_PORT: ("DATA", "EN"),
}


def _flat(ports: Iterable[Sequence[Bit]]) -> list[Bit]:
    return [bit for bits in ports for bit in bits]


def _in_words(bits: Sequence[Bit]) -> list[tuple[Bit, ...]]:
    return [tuple(bits[at : at + WORD_BITS]) for at in range(0, len(bits), WORD_BITS)]


def _datapath(cells: Sequence[Cell], inputs: Iterable[Bit]) -> tuple[set[Cell], set[Bit]]:
    """The memories, and the cells and nets that they or the inputs can affect."""
    reached, nets = set[Cell](), set(inputs)
    while found := [
        cell
        for cell in cells
        if cell not in reached
        and (
            cell.type in (READ_PORT, WRITE_PORT)
            or not all(map(nets.isdisjoint, cell.inputs.values()))
        )
    ]:
        reached.update(found)
        nets.update(*(bits for cell in found for bits in cell.outputs.values()))
    return reached, nets


class _Words:
    """Groups of nets that carry a word. Two groups never share a net."""

    def __init__(self, sources: Iterable[Sequence[Bit]], nets: set[Bit]) -> None:
        self._words, self._nets = {word for bits in sources for word in _in_words(bits)}, nets
        if len(self._words) * WORD_BITS != len(nets) or not nets.isdisjoint("01"):
            raise Refuted("the multiplier's data is not made of whole words")

    def lowest(self, bits: Sequence[Bit]) -> list[Bit]:
        """Of each word. In place of a word there may be one bit of control, or a constant."""
        for word in _in_words(bits):
            is_uniform = word == word[:1] * WORD_BITS and word[0] not in self._nets
            if word not in self._words and not is_uniform:
                raise Refuted("the multiplier treats the bits of a word differently")
        return list(bits[::WORD_BITS])

    def narrowed(self, cell: Cell) -> Cell:
        wide = _BITWISE.get(cell.type, ())
        others = _flat(bits for port, bits in cell.inputs.items() if port not in wide)
        if not self._nets.isdisjoint(others):
            raise Refuted(f"data steers a {cell.type} cell of the multiplier")
        inputs, outputs = (
            {port: self.lowest(bits) if port in wide else bits for port, bits in ports.items()}
            for ports in (cell.inputs, cell.outputs)
        )
        width = f"{cell.number('WIDTH') // WORD_BITS:b}"
        return replace(
            cell, inputs=inputs, outputs=outputs, parameters=cell.parameters | {"WIDTH": width}
        )


def one_lane(core: Core, scope: str) -> Core:
    """The multiplier at ``scope`` without its tile, with one bit in place of each word.

    Its names are relative to the scope. ``tile.product`` is an input, and ``tile.window`` is
    ``tile.diagonals`` with one more bit below. All 128 lanes are this netlist, under one control.
    """
    prefix = f"{scope}." if scope else ""
    names = {n.removeprefix(prefix): bits for n, bits in core.names.items() if n.startswith(prefix)}
    inside = [cell for cell in core.cells if f"{cell.scope}.".startswith(prefix)]
    cells = [cell for cell in inside if not f"{cell.scope}.".startswith(f"{prefix}tile.")]
    inputs = [core.nets(prefix + name) for name in WORD_INPUTS]
    datapath, nets = _datapath(cells, _flat(inputs))
    words = _Words([*inputs, *(bits for c in datapath for bits in c.outputs.values())], nets)

    names["tile.window"] = [core.nets(f"{prefix}low")[0], *core.nets(f"{prefix}tile.diagonals")]
    ports = {
        name: words.lowest(names[name]) for name in ("read.data", "tile.window", "tile.vector")
    }
    ports |= {name: words.lowest(names[name]) for name in WORD_INPUTS}
    if not nets.isdisjoint(names["alarm"]):
        raise Refuted("the alarm depends on data")

    def narrowed(cell: Cell) -> Cell:
        if "MEMID" in cell.parameters:
            relative = {"MEMID": cell.memory.removeprefix(prefix)}
            cell = replace(cell, parameters=cell.parameters | relative)
        return words.narrowed(cell)

    thin = [narrowed(cell) if cell in datapath else cell for cell in cells]
    return replace(core, cells=thin, names=names | ports, outputs=ports | {"alarm": names["alarm"]})
