"""A decoded circuit as the arrays that ``events.c`` runs."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from ..circuit import HIGH, Cell, Circuit, Kind, bus
from ..logic import COLUMNS, Literal, Literals, Logic
from ..timing import levels

_GATE, _FLOP, _LUT_WRITE, _PORT = range(4)
_MODES = ("WRITE_FIRST", "READ_FIRST", "NO_CHANGE")
_ALWAYS = -1
_ROWS, _PINS = 512, 18


class _Element(NamedTuple):
    kind: int
    subject: int
    table: int
    inputs: list[Literal]


_NOTHING = _Element(_GATE, 0, 0, [])


def _padded(elements: list[_Element]) -> list[_Element]:
    """To whole words of flags."""
    return elements + [_NOTHING] * (-len(elements) % 64)


def _rows(cell: Cell) -> Any:
    data = np.frombuffer(cell.settings["contents"].to_bytes(4 * _ROWS, "little"), "<u4")
    parity = np.frombuffer(cell.settings["parity contents"].to_bytes(_ROWS // 2, "little"), "u1")
    return data | np.stack([parity & 15, parity >> 4], axis=1).ravel().astype(np.uint64) << 32


class Elements:
    """``literals`` says where each net of the circuit is found."""

    def __init__(self, circuit: Circuit) -> None:
        self._logic = Logic()
        self.literals = Literals(self._logic, circuit.gates)
        self._gates: list[_Element] = []
        self._domains: dict[int, list[_Element]] = defaultdict(list, {_ALWAYS: []})
        self.high_at_first: list[int] = []
        halves = [name for name, cell in circuit.cells.items() if cell.kind == Kind.BLOCK_RAM]
        tiles = list(dict.fromkeys(name[:-1] for name in halves))
        self._rows = np.zeros((2 * len(tiles), _ROWS), np.uint64)
        self._ports = np.zeros((4 * len(tiles), 10), np.int64)
        # The pins that a port does not have are a node that nothing reads.
        self._port_outputs = np.full((4 * len(tiles), 2 * _PINS), self._logic.variable() >> 1)
        for name, cell in circuit.cells.items():
            inputs = {pin: self.literals[net] for pin, net in cell.inputs.items()}
            outputs = {pin: self.literals[net] >> 1 for pin, net in cell.outputs.items()}
            if cell.kind == Kind.FLOP:
                self._add_flop(cell, inputs, outputs["Q"])
            elif cell.kind == Kind.LUT_RAM:
                self._add_lut_ram(cell, inputs, outputs["Q"])
            elif cell.kind == Kind.BLOCK_RAM:
                half = 2 * tiles.index(name[:-1]) + int(name[-1])
                self._rows[half] = _rows(cell)
                for number, port in enumerate("AB", 2 * half):
                    self._add_port(cell, port, number, inputs, outputs)

    def _add_flop(self, cell: Cell, inputs: dict[str, Literal], node: int) -> None:
        own, reset, enable, data = COLUMNS[:4]
        unlike_reset = ~own if cell.settings["reset value"] else own
        pins = [2 * node, inputs["reset"], inputs["enable"], inputs["D"]]
        flips = reset & unlike_reset | ~reset & enable & (data ^ own)
        self._domains[inputs["clock"]].append(_Element(_FLOP, node, flips, pins))
        if not cell.settings["synchronous"]:
            self._domains[_ALWAYS].append(_Element(_FLOP, node, reset & unlike_reset, pins[:2]))
        self.high_at_first += [node] * cell.settings["first value"]

    def _add_lut_ram(self, cell: Cell, inputs: dict[str, Literal], node: int) -> None:
        reads = bus(inputs, "read address")
        self._gates.append(_Element(_GATE, node, cell.settings["contents"], reads))
        pins = [inputs["enable"], inputs["D"], *bus(inputs, "write address")]
        self._domains[inputs["clock"]].append(_Element(_LUT_WRITE, node, COLUMNS[0], pins))

    def _add_port(
        self,
        cell: Cell,
        port: str,
        number: int,
        inputs: dict[str, Literal],
        outputs: dict[str, int],
    ) -> None:
        def setting(name: str) -> Any:
            return cell.settings[f"{port} {name}"]

        readers, writers = (
            "AB" if setting(f"{w} width") == 36 else port for w in ("read", "write")
        )
        first, reset = (
            sum(cell.settings[f"{each} {name}"] << _PINS * n for n, each in enumerate(readers))
            for name in ("first value", "reset value")
        )
        widths = map(setting, ("read width", "write width", "paired read", "paired write"))
        self._ports[number] = [*widths, _MODES.index(setting("write mode")), reset, first, 0, 1, 0]
        if setting("read width"):
            nodes = [node for each in readers for node in bus(outputs, f"{each} out")]
            self._port_outputs[number, : len(nodes)] = nodes
            self.high_at_first += [node for n, node in enumerate(nodes) if first >> n & 1]
        *address, selected = bus(inputs, f"{port} address")
        pins = [inputs[f"{port} enable"], selected, inputs[f"{port} reset"], *address]
        pins += (bus(inputs, f"{port} write") * 2)[:8]
        pins += [pin for each in writers for pin in bus(inputs, f"{each} in")]
        element = _Element(_PORT, number, COLUMNS[0] & COLUMNS[1], pins)
        self._domains[inputs[f"{port} clock"]].append(element)

    def _sorted_gates(self) -> list[_Element]:
        gates = self._gates + [
            _Element(_GATE, node, gate.table, [2 * each for each in gate.inputs])
            for node, gate in enumerate(self._logic.nodes)
            if gate
        ]
        arcs = np.array([(pin >> 1, gate.subject) for gate in gates for pin in gate.inputs], int)
        tail, head = arcs.reshape(-1, 2).T
        depth = np.zeros(len(self._logic.nodes), int)
        depth[head] = levels(len(depth), tail, head)
        if self.literals.loops or (depth[head] <= depth[tail]).any():
            raise ValueError("its logic has a loop")
        return sorted(gates, key=lambda gate: depth.item(gate.subject))

    def fields(self) -> dict[str, Any]:
        gates = self._sorted_gates()
        gate_of = {gate.subject: number for number, gate in enumerate(gates)}
        groups = [_padded(group) for group in (gates, *self._domains.values())]
        elements = [element for group in groups for element in group]
        values = np.zeros(len(self._logic.nodes), np.uint8)
        values[self.high_at_first] = 1

        pins = [
            (n, bit, pin) for n, each in enumerate(elements) for bit, pin in enumerate(each.inputs)
        ]
        element, bit, pin = np.array(pins, np.uint64).reshape(-1, 3).T
        states = np.zeros(len(elements), np.uint64)
        np.bitwise_or.at(states, element, (values[pin >> 1] ^ pin & 1) << bit)
        tables = np.array([each.table for each in elements], np.uint64)
        flags = tables >> (states & 63) & 1
        flags[: len(gates)] = 1
        order = np.argsort(pin >> 1, kind="stable")
        order = order[pin[order] > HIGH]
        return {
            "gates": len(gates),
            "gate_words": len(groups[0]) // 64,
            "values": values,
            "first_reader": np.searchsorted(
                pin[order] >> 1, np.arange(len(values) + 1, dtype="u8")
            ),
            "readers": (element << 6 | bit)[order],
            "states": states,
            "tables": tables,
            "flags": np.packbits(flags.astype(np.uint8), bitorder="little").view("<u8"),
            "kinds": [each.kind for each in elements],
            "subjects": [
                gate_of[e.subject] if e.kind == _LUT_WRITE else e.subject for e in elements
            ],
            "domains": len(self._domains),
            "clocks": list(self._domains),
            "first_words": np.cumsum([len(group) // 64 for group in groups]),
            "levels": np.zeros(len(groups)),
            "fired": np.zeros_like(states),
            "seen": np.zeros_like(states),
            "ports": self._ports,
            "rows": self._rows,
            "port_outputs": self._port_outputs,
        }
