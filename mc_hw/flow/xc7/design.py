"""Yosys's netlist of Xilinx cells as a circuit: what the bitstream must hold.

Each cell means what Xilinx's libraries guide, UG953, says. Nothing here knows of the repairs.
"""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import product

from ...tools import netlist as yosys
from .circuit import BUFFER, INVERTER, LOW, MUX, XOR, Cell, Circuit, Kind, Net, numbered
from .constraints import TRUTHS, Pin
from .design_rams import halves_of, is_plain_block_ram
from .logic import loops_of
from .source import Source, defined

_OR = 0b1110
# Each flip-flop's pin that resets it, the value that this gives, and whether that is synchronous.
_FLOPS = {
    "FDRE": ("R", 0, True),
    "FDSE": ("S", 1, True),
    "FDCE": ("CLR", 0, False),
    "FDPE": ("PRE", 1, False),
}
_PADS = {"IBUF": "I", "OBUF": "O", "OBUFT": "O", "IOBUF": "IO"}
_LOW_STANDARDS = ("LVCMOS12", "LVCMOS15", "LVCMOS18")
_STANDARDS = (*_LOW_STANDARDS, "LVCMOS25", "LVCMOS33", "LVTTL")
_PAIR_STANDARDS = ("DIFF_SSTL135", "DIFF_SSTL15")
_LUT_ADDRESS_BITS = 6


class Design:
    """The ``circuit``, and the ``unmodelled`` cells and pins that are missing from it.

    ``gate_owner`` and ``owner`` name Yosys's cell behind each gate and cell. A cell of the circuit
    has the name under which nextpnr places it. ``pins`` have their buffers' parameters too.
    """

    def __init__(self, netlist: yosys.Netlist, pins: list[Pin]) -> None:
        self.netlist, self.circuit = netlist, Circuit()
        self.unmodelled: list[str] = []
        self.gate_owner: dict[Net, yosys.Cell] = {}
        self.owner: dict[str, yosys.Cell] = {}
        self.pins = {pin.port: pin for pin in pins}
        adders: dict[str, Callable[[Source], None]] = {
            r"LUT[1-6]|INV|BUFG|MUXF[78]": self._add_gate,
            r"CARRY4": self._add_carry,
            r"FD[RSCP]E(_1)?": self._add_flop,
            r"RAM(32|64)M": self._add_quad_ram,
            r"RAM(32|64|128)X1[SD]|RAM256X1S": self._add_narrow_ram,
            r"RAMB(18|36)E1": self._add_block_ram,
            "|".join(_PADS): self._add_pad,
            r"IBUFDS": self._add_pair,
            r"\$scopeinfo": lambda source: None,
        }
        adder_of = {
            kind: next((add for types, add in adders.items() if re.fullmatch(types, kind)), None)
            for kind in {cell.type for cell in netlist.cells}
        }
        for cell in netlist.cells:
            (adder_of[cell.type] or self._skip)(Source(cell, self.circuit))
        loops = loops_of(self.circuit.gates)
        owners = (self.gate_owner[net] for net in loops if net in self.gate_owner)
        self.unmodelled += [f"the loop through {cell.type} {cell.name}" for cell in owners]

    def describe(self, cell: yosys.Cell) -> str:
        """A cell for people: Yosys's own names for them say little."""
        net = self.netlist.name_of(cell) if any(cell.outputs.values()) else cell.name
        return f"{cell.type} {cell.name}" + ("" if net == cell.name else f", which drives {net}")

    def _skip(self, source: Source) -> None:
        self.unmodelled.append(f"{source.type} {source.name}")

    def _gate(self, source: Source, table: int, inputs: list[Net], output: Net | None) -> Net:
        output = self.circuit.gate(table, *inputs, output=output)
        self.gate_owner[output] = source.cell
        return output

    def _cell(self, source: Source, name: str, cell: Cell) -> None:
        self.circuit.cells[name], self.owner[name] = cell, source.cell

    def _add_gate(self, source: Source) -> None:
        if source.type.startswith("LUT"):
            table, ports = source.cell.number("INIT"), [f"I{n}" for n in range(int(source.type[3]))]
        elif source.type.startswith("MUX"):
            table, ports = MUX, ["I0", "I1", "S"]
        else:
            table, ports = INVERTER if source.type == "INV" else BUFFER, ["I"]
        self._gate(source, table, [source.levels(port, 1)[0] for port in ports], source.net("O"))

    def _add_carry(self, source: Source) -> None:
        carry = self._gate(source, _OR, source.levels("CI", 1) + source.levels("CYINIT", 1), None)
        inputs = zip(source.levels("S", 4), source.levels("DI", 4), strict=True)
        outputs = zip(source.vector("O", 4), source.vector("CO", 4), strict=True)
        for (passes, other), (total, carried) in zip(inputs, outputs, strict=True):
            self._gate(source, XOR, [passes, carry], total)
            carry = self._gate(source, MUX, [other, carry, passes], carried)

    def _add_flop(self, source: Source) -> None:
        reset, value, synchronous = _FLOPS[source.type[:4]]
        ports = {"D": "D", "clock": "C", "enable": "CE", "reset": reset}
        inputs = defined({name: source.net(port) for name, port in ports.items()})
        if "clock" in inputs:
            inputs["clock"] = self.circuit.invert(inputs["clock"], source.type.endswith("_1"))
        first = source.bits(source.digits("INIT", 1, str(value)))
        settings = {"first value": first, "reset value": value, "synchronous": synchronous}
        outputs = defined({"Q": source.net("Q")})
        self._cell(source, source.name, Cell(Kind.FLOP, inputs, outputs, settings))

    def _add_column(
        self, source: Source, name: str, inputs: dict[str, Net | None], output: Net, digits: str
    ) -> None:
        inputs = {"clock": source.net("WCLK"), "enable": source.net("WE"), **inputs}
        cell = Cell(Kind.LUT_RAM, defined(inputs), {"Q": output}, {"contents": source.bits(digits)})
        self._cell(source, f"{source.name}/{name}", cell)

    def _add_quad_ram(self, source: Source) -> None:
        bits, width = (5, 2) if source.type == "RAM32M" else (6, 1)
        for (n, letter), bit in product(enumerate("ABCD"), range(width)):
            if (output := source.vector(f"DO{letter}", width)[bit]) is not None:
                inputs = {"D": source.vector(f"DI{letter}", width)[bit]}
                inputs |= numbered("read address", source.levels(f"ADDR{letter}", bits))
                inputs |= numbered("write address", source.levels("ADDRD", bits))
                digits = source.digits(f"INIT_{letter}", 64)[bit::width]
                self._add_column(
                    source, f"DPR{n}" + f"_{bit}" * (width - 1), inputs, output, digits
                )

    def _add_narrow_ram(self, source: Source) -> None:
        """One bit wide. Past 64 words it is several LUTs, and multiplexers choose among them."""
        depth = int(source.type[3:-3])
        bits, digits = depth.bit_length() - 1, source.digits("INIT", depth)

        def address(port: str) -> list[Net]:
            if source.nets(port):
                return source.levels(port, bits)
            return [source.levels(f"{port}{n}", 1)[0] for n in range(bits)]

        writes = address("A")
        for port, name, reads in (("O", "ADDR", "A"), ("SPO", "ADDR", "A"), ("DPO", "DPR", "DPRA")):
            if (output := source.net(port)) is None:
                continue
            columns = [self.circuit.net() for _ in range(0, depth, 64)]
            for n, column in enumerate(columns):
                enable = self.circuit.selected(
                    source.net("WE") or LOW, writes[_LUT_ADDRESS_BITS:], n
                )
                inputs = {"D": source.net("D"), "enable": enable}
                inputs |= numbered("read address", address(reads)[:_LUT_ADDRESS_BITS])
                inputs |= numbered("write address", writes[:_LUT_ADDRESS_BITS])
                self._add_column(source, f"{name}{n}", inputs, column, digits[64 * n :][:64])
            for chooser in address(reads)[_LUT_ADDRESS_BITS:]:
                pairs = zip(columns[::2], columns[1::2], strict=True)
                columns = [self._gate(source, MUX, [*pair, chooser], None) for pair in pairs]
            self._gate(source, BUFFER, columns, output)

    def _add_block_ram(self, source: Source) -> None:
        if not is_plain_block_ram(source):
            self._skip(source)
            return
        for name, half in halves_of(source).items():
            self._cell(source, name, half)

    @cached_property
    def _port_of(self) -> dict[Net, str]:
        return dict(self._port_bits())

    def _port_bits(self) -> Iterator[tuple[Net, str]]:
        for name, port in self.netlist.module["ports"].items():
            for n, bit in enumerate(port["bits"]):
                yield bit, f"{name}[{n}]" if len(port["bits"]) > 1 else name

    def _pin_at(self, source: Source, port: str) -> Pin:
        (bit,) = self.netlist.module["cells"][source.name]["connections"][port]
        return self.pins[self._port_of[bit]]

    def _add_pair(self, source: Source) -> None:
        """A differential input is two pads, of which the positive one gives the level."""
        for port, output in (("I", source.net("O")), ("IB", None)):
            pin = self._pin_at(source, port)
            wanted = pin.properties()
            if (standard := wanted.get("IOSTANDARD")) not in _PAIR_STANDARDS:
                self.unmodelled.append(f"{source.type} {source.name} with the standard {standard}")
                return
            settings = {"stepdown": True, "pull": wanted.get("PULLTYPE", "NONE")}
            settings |= {"direction": "input", "input standard": standard}
            self._cell(source, pin.name, Cell(Kind.PAD, {}, defined({"in": output}), settings))

    def _add_pad(self, source: Source) -> None:
        pin = self._pin_at(source, _PADS[source.type])
        given = {
            name: source.cell.parameters.get(name, "DEFAULT") for name in ("IOSTANDARD", "SLEW")
        }
        given["DRIVE"] = str(source.cell.number("DRIVE") or "DEFAULT")
        own = {name: value for name, value in given.items() if value != "DEFAULT"}
        pin = self.pins[pin.port] = pin._replace(attributes={**own, **pin.attributes})
        wanted = {name.upper(): str(value).upper() for name, value in pin.attributes.items()}
        standard = wanted.get("IOSTANDARD", "LVCMOS33")
        if standard not in _STANDARDS:
            self.unmodelled.append(f"{source.type} {source.name} with the standard {standard}")
            return
        pulls = [pull for pull in ("PULLUP", "PULLDOWN", "KEEPER") if wanted.get(pull) in TRUTHS]
        cell = Cell(Kind.PAD, {}, {}, {"stepdown": standard in _LOW_STANDARDS})
        cell.settings["pull"] = wanted.get("PULLTYPE", [*pulls, "NONE"][0])
        direction = {"IBUF": "input", "IOBUF": "inout"}.get(source.type, "output")
        cell.settings["direction"] = direction
        if direction != "output":
            cell.settings["input standard"] = standard
            cell.outputs = defined({"in": source.net("O")})
        if direction != "input":
            cell.settings["drive"] = standard, int(wanted.get("DRIVE", 12))
            cell.settings["slew"] = wanted.get("SLEW", "SLOW")
            cell.inputs = defined({"out": source.net("I"), "off": source.net("T") or LOW})
        self._cell(source, pin.name, cell)
