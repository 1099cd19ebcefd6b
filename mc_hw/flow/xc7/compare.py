"""Whether a decoded bitstream is its design.

nextpnr's report of where it put each cell only says which two cells to compare. If every pair has
the same settings, and inputs that are the same functions of the pairs' outputs, then the two
circuits behave alike from configuration on. A wrong report can only make the comparison fail.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from ...tools import netlist as yosys
from .circuit import HIGH, LOW, Bits, Cell, Kind, Net, bus
from .decode.chip import Chip
from .design import Design
from .logic import Literal, Literals, Logic

_PULLED_UP_INPUT = {"direction": "input", "pull": "PULLUP"}


def _difference(wanted: Any, found: Any) -> str | None:
    if isinstance(wanted, Bits):
        wrong = (wanted.value ^ found) & wanted.known
        return f"differs in bit {(wrong & -wrong).bit_length() - 1}" if wrong else None
    if wanted in found if isinstance(found, set) else wanted == found:
        return None
    return f"is {sorted(found) if isinstance(found, set) else found}, not {wanted}"


def _without_fixed_address_bits(cell: Cell, literals: Literals) -> Cell:
    """A LUT-RAM as the part of it that can be reached, since either half of a LUT may serve."""
    if cell.kind != Kind.LUT_RAM:
        return cell
    ways = "read address", "write address"
    pairs = list(zip(*(bus(cell.inputs, way) for way in ways), strict=True))
    fixed = {n: literals[r] for n, (r, w) in enumerate(pairs) if HIGH >= literals[r] == literals[w]}
    if not fixed:
        return cell
    words = [a for a in range(1 << len(pairs)) if all(a >> n & 1 == fixed[n] for n in fixed)]

    def reachable(number: int) -> int:
        return sum((number >> word & 1) << n for n, word in enumerate(words))

    whole = cell.settings["contents"]
    contents = Bits(*map(reachable, whole)) if isinstance(whole, Bits) else reachable(whole)
    inputs = {pin: net for pin, net in cell.inputs.items() if not pin.startswith(ways)}
    for n, nets in enumerate(pair for n, pair in enumerate(pairs) if n not in fixed):
        inputs |= {f"{way} {n}": net for way, net in zip(ways, nets, strict=True)}
    return Cell(cell.kind, inputs, cell.outputs, {"contents": contents})


class Comparison:
    """``places`` suggests the chip's name for each of the design's cells and gates.

    ``spare_pin`` may be a pulled-up input although the design does not use it.
    """

    def __init__(
        self, design: Design, chip: Chip, places: Mapping[str, str], spare_pin: str
    ) -> None:
        self._design, self._chip, self._places, self._spare_pin = design, chip, places, spare_pin
        self._logic = Logic()
        self._wanted = Literals(self._logic, design.circuit.gates)
        self._found = Literals(self._logic, chip.circuit.gates)
        self._partner: dict[str, str] = {}  # by the chip's name
        for name, cell in design.circuit.cells.items():
            place = name if cell.kind == Kind.PAD else places.get(name, "")
            other = chip.circuit.cells.get(place)
            if other and other.kind == cell.kind and place not in self._partner:
                self._partner[place] = name
                for pin in cell.outputs.keys() & other.outputs.keys():
                    variable = self._logic.variable()
                    self._wanted[cell.outputs[pin]] = self._found[other.outputs[pin]] = variable

    def differences(self) -> list[str]:
        """Each names a cell of the design where there is one. Causes come before their effects."""
        faults = (self._in_tiles(fault.tiles) + fault.text for fault in self._chip.faults)
        found = [*self._unmatched(), *self._unequal(), *faults, *self._surplus()]
        return list(dict.fromkeys(found))

    def cell_name(self, place: str) -> str:
        """The design's cell that the chip has at ``place``."""
        name = self._partner.get(place)
        return self._describe(name) if name else place

    def net_name(self, net: Net) -> str | None:
        """The name in the source of one of the chip's nets."""
        return self._net_names.get(self._found[net] >> 1)

    @cached_property
    def _net_names(self) -> dict[int, str]:
        named = sorted(self._design.netlist.nets.items(), key=lambda item: -len(item[0]))
        return {
            self._wanted[bit] >> 1: f"{name}[{n}]" if len(bits) > 1 else name
            for name, bits in named
            for n, bit in enumerate(bits)
            if isinstance(bit, int) and "$abc" not in name
        }

    def _describe(self, name: str) -> str:
        is_pad = self._design.circuit.cells[name].kind == Kind.PAD
        return self._design.describe(self._design.owner[name]) + f", at pin {name}" * is_pad

    def _unmatched(self) -> Iterator[str]:
        matched = set(self._partner.values())
        for name in self._design.circuit.cells:
            if name not in matched:
                yield f"{self._describe(name)}: it is missing"

    def _unequal(self) -> Iterator[str]:
        wrong_inputs = []
        for place, name in self._partner.items():
            wanted = _without_fixed_address_bits(self._design.circuit.cells[name], self._wanted)
            found = _without_fixed_address_bits(self._chip.circuit.cells[place], self._found)
            for setting, value in wanted.settings.items():
                if text := _difference(value, found.settings[setting]):
                    yield f"{self._describe(name)}: its {setting} at {place} {text}"
            if len(bus(found.inputs, "read address")) != len(bus(wanted.inputs, "read address")):
                yield f"{self._describe(name)}: at {place} it has another depth"
                continue
            wrong_inputs += [
                (place, name, pin, net)
                for pin, net in wanted.inputs.items()
                if pin not in found.inputs or self._found[found.inputs[pin]] != self._wanted[net]
            ]
        built = {self._found[net] for net in self._chip.circuit.gates} if wrong_inputs else set()
        for place, name, pin, net in wrong_inputs:
            if culprit := self._first_wrong_gate(net, built):
                where = self._places.get(culprit.name, "its place")
                yield f"{self._design.describe(culprit)}: {where} has other inputs or another table"
            else:
                yield f"{self._describe(name)}: its input {pin} at {place} has another signal"

    def _first_wrong_gate(self, net: Net, built: set[Literal]) -> yosys.Cell | None:
        """A gate behind ``net`` that the chip lacks, although it has all of that gate's inputs."""
        gates, culprit, seen = self._design.circuit.gates, None, set()

        def is_lacking(net: Net) -> bool:
            literal = self._wanted[net]
            is_state = self._logic.nodes[literal >> 1] is None and not literal & 1
            return net in gates and net not in seen and literal not in built and not is_state

        lacking = [net] if is_lacking(net) else []
        while lacking:
            seen.add(lacking[0])
            culprit = self._design.gate_owner.get(lacking[0], culprit)
            lacking = list(filter(is_lacking, gates[lacking[0]].inputs))
        return culprit

    def _surplus(self) -> Iterator[str]:
        in_use = {place.rpartition(".")[0] for place in self._partner}
        for place, cell in self._chip.circuit.cells.items():
            # The LUTs of a slice become RAM together, whether or not all are read.
            idle_column = cell.kind == Kind.LUT_RAM and place.rpartition(".")[0] in in_use
            spare = place == self._spare_pin and _PULLED_UP_INPUT.items() <= cell.settings.items()
            if place not in self._partner and not idle_column and not spare:
                yield f"the {cell.kind.value} at {place} is not in the design"
        known = {self._wanted[net] for net in self._design.circuit.gates}
        known = (known | set(self._wanted.values())) - {LOW, HIGH}
        read = self._read_nets()
        for place, lut in self._chip.luts.items():
            if lut.output not in read and not lut.is_split and self._found[lut.output] not in known:
                yield f"the LUT at {place} is not in the design"

    def _read_nets(self) -> set[Net]:
        circuit = self._chip.circuit
        read = {net for gate in circuit.gates.values() for net in gate.inputs}
        return read | {net for cell in circuit.cells.values() for net in cell.inputs.values()}

    @cached_property
    def _residents(self) -> dict[str, list[str]]:
        residents: dict[str, list[str]] = defaultdict(list)
        cells = {cell.name for cell in self._design.netlist.cells}
        for name, place in self._places.items():
            owner = self._design.owner[name].name if name in self._design.owner else name
            residents[place.partition(".")[0]] += [owner] if owner in cells else []
        return residents

    def _in_tiles(self, tiles: list[str]) -> str:
        names = [name for tile in tiles for name in self._residents.get(tile, ())]
        return f"in the tile of {names[0]}: " if names else ""
