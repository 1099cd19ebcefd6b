"""Yosys's netlist, rewritten round the faults of nextpnr's packing.

The check compares a bitstream with the netlist from before these repairs, so it covers them too.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

# A greedier search than the router's default, which takes far longer. It has no option.
_SETTINGS = {"router2/estimateWeight": "1.75"}
_INVERTIBLE = ("D", "R", "S", "CLR", "PRE", "WCLK")


class Repaired(NamedTuple):
    """``aliases`` gives the new name of each LUT of RAM that now belongs to another cell."""

    json: str
    aliases: dict[str, str]


def _number(cell: Any, parameter: str) -> int:
    return int(cell["parameters"].get(parameter, "0").replace("x", "0"), 2)


def _cell(kind: str, parameters: dict[str, str], pins: dict[str, Any]) -> dict[str, Any]:
    directions = {pin: "output" if pin.startswith(("O", "DO")) else "input" for pin in pins}
    cell = {"type": kind, "parameters": parameters, "attributes": {}}
    return cell | {"connections": pins, "port_directions": directions}


def _tie_low(cell: Any) -> None:
    """An undefined input would float high. Only what is written to a RAM may do so."""
    for port, bits in cell["connections"].items():
        if "x" in bits and not re.fullmatch("D|DI[A-D]", port):
            cell["connections"][port] = ["0" if bit == "x" else bit for bit in bits]


def _merge_lut_inputs(cell: Any) -> None:
    """nextpnr gives a wrong table to a LUT whose two inputs it routes to one pin."""
    pins, directions = cell["connections"], cell["port_directions"]
    names = [f"I{n}" for n in range(int(cell["type"][3]))]
    nets = [pins[name][0] for name in names]
    distinct = list(dict.fromkeys(nets))
    if len(distinct) == len(nets):
        return
    rows = (
        sum((row >> distinct.index(net) & 1) << place for place, net in enumerate(nets))
        for row in reversed(range(1 << len(distinct)))
    )
    table = _number(cell, "INIT")
    cell["parameters"]["INIT"] = "".join(str(table >> row & 1) for row in rows)
    cell["type"] = f"LUT{len(distinct)}"
    pins |= {name: [net] for name, net in zip(names, distinct, strict=False)}
    for name in names[len(distinct) :]:
        del pins[name], directions[name]


def _repair_block_ram(cell: Any) -> None:
    parameters, pins = cell["parameters"], cell["connections"]
    for port in "AB":
        # At this width the halves take turns to store the ninth bit, each from a pin of its own.
        if cell["type"] == "RAMB36E1" and _number(cell, f"WRITE_WIDTH_{port}") == 9:
            parity = pins.get(f"DIP{port}DIP", [])
            parity[1:2] = parity[:1]
        # nextpnr ties an unconnected write enable high.
        enables, bits = ("WEA", 2) if port == "A" else ("WEBWE", 4)
        if not _number(cell, f"WRITE_WIDTH_{port}") and "0" not in pins.get(enables, ()):
            pins[enables] = ["0"] * (4 if cell["type"] == "RAMB36E1" else bits)
            cell["port_directions"][enables] = "input"
        # As Vivado does: the pins that would show the written word belong to the reading port.
        mode = f"WRITE_MODE_{port}"
        if parameters.get("RAM_MODE") == "SDP" and parameters.get(mode) != "READ_FIRST":
            parameters[mode] = "NO_CHANGE"


def _merge_single_ports(cells: dict[str, Any]) -> dict[str, str]:
    """nextpnr crashes on a RAM64X1S and has no RAM32X1S. Four on one address make a RAM64M."""
    groups, aliases = defaultdict(list), {}
    for name in [name for name in cells if cells[name]["type"] in ("RAM32X1S", "RAM64X1S")]:
        pins = (cell := cells.pop(name))["connections"]
        controls = [pins.get(pin, ["0"])[0] for pin in ("WCLK", "WE", *(f"A{n}" for n in range(6)))]
        groups[tuple(controls)].append((name, cell))
    for (clock, enable, *address), members in groups.items():
        for start in range(0, len(members), 4):
            pins = {f"ADDR{letter}": address for letter in "ABCD"}
            pins |= {"WCLK": [clock], "WE": [enable]}
            parameters, first = {}, members[start][0]
            for n, (name, cell) in enumerate(members[start : start + 4]):
                pins |= {f"DI{'ABCD'[n]}": cell["connections"]["D"]}
                pins |= {f"DO{'ABCD'[n]}": cell["connections"]["O"]}
                parameters[f"INIT_{'ABCD'[n]}"] = f"{_number(cell, 'INIT'):064b}"
                aliases[f"{name}/ADDR0"] = f"{first}/DPR{n}"
            cells[first] = _cell("RAM64M", parameters, pins)
    return aliases


def _fresh_nets(cells: dict[str, Any]) -> Iterator[int]:
    ports = (bits for cell in cells.values() for bits in cell["connections"].values())
    yield from count(1 + max(bit for bits in ports for bit in bits if isinstance(bit, int)))


def _add_inverters(cells: dict[str, Any], fresh: Iterator[int]) -> None:
    """In a slice, nextpnr ignores every request to invert a pin but a flip-flop's clock."""
    for name, cell in list(cells.items()):
        for pin in _INVERTIBLE if re.match(r"FD|RAM\d", cell["type"]) else ():
            if _number(cell, f"IS_{pin}_INVERTED"):
                inverter = {"I": cell["connections"][pin], "O": [next(fresh)]}
                cell["connections"][pin] = inverter["O"]
                cell["parameters"][f"IS_{pin}_INVERTED"] = "0"
                cells[f"{name}$not{pin}"] = _cell("INV", {}, inverter)


def _separate_falling_edges(cells: dict[str, Any], fresh: Iterator[int]) -> None:
    """A slice has one inverter for its clock, but nextpnr lets both edges share a slice.

    That crashes it, or silently inverts a LUT-RAM's clock. So falling edges get a net of their own.
    """
    falling = [
        cell["connections"]
        for cell in cells.values()
        if cell["type"].startswith("FD") and (cell["type"][4:] or _number(cell, "IS_C_INVERTED"))
    ]
    buffers = (cell["connections"] for cell in cells.values() if cell["type"] == "BUFG")
    sources, twins = {buffer["O"][0]: buffer["I"] for buffer in buffers}, {}
    for flop in falling:
        (clock,) = flop["C"]
        if clock not in twins:
            twins[clock] = [next(fresh)]
            buffer = {"I": sources.get(clock, [clock]), "O": twins[clock]}
            cells[f"$falling${clock}"] = _cell("BUFG", {}, buffer)
        flop["C"] = twins[clock]


def repair_netlist(text: str) -> Repaired:
    """From Yosys's JSON."""
    netlist = json.loads(text)
    module = netlist["modules"]["top"]
    module["settings"] = _SETTINGS
    for cell in module["cells"].values():
        kind = cell["type"]
        if re.match(r"LUT|MUXF|CARRY4|RAM\d|I?OBUF", kind):
            _tie_low(cell)
        if re.fullmatch("LUT[1-6]", kind):
            _merge_lut_inputs(cell)
        elif kind in ("RAMB18E1", "RAMB36E1"):
            _repair_block_ram(cell)
        elif kind.startswith(("FDSE", "FDPE")):
            cell["parameters"].setdefault("INIT", "1")  # nextpnr's default is 0 for all
    fresh = _fresh_nets(module["cells"])
    _add_inverters(module["cells"], fresh)
    _separate_falling_edges(module["cells"], fresh)
    aliases = _merge_single_ports(module["cells"])
    return Repaired(json.dumps(netlist), aliases)
