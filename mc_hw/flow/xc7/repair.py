"""Yosys's netlist, rewritten round the faults of nextpnr's packing.

The check compares a bitstream with the netlist from before these repairs, so it covers them too.
"""

import json
from typing import Any

# A greedier search than the router's default, which takes far longer. It has no option.
_SETTINGS = {"router2/estimateWeight": "1.75"}


def _number(cell: Any, parameter: str) -> int:
    return int(cell["parameters"].get(parameter, "0").replace("x", "0"), 2)


def _merge_lut_inputs(cell: Any) -> None:
    """nextpnr gives a wrong table to a LUT whose two inputs it routes to one pin."""
    pins, directions = cell["connections"], cell["port_directions"]
    names = [f"I{n}" for n in range(int(cell["type"][3]))]
    nets = ["0" if pins[name] == ["x"] else pins[name][0] for name in names]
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
    parameters = cell["parameters"]
    for port in "AB":
        # At this width the halves take turns to store the ninth bit, each from a pin of its own.
        if cell["type"] == "RAMB36E1" and _number(cell, f"WRITE_WIDTH_{port}") == 9:
            parity = cell["connections"].get(f"DIP{port}DIP", [])
            parity[1:2] = parity[:1]
        # As Vivado does: the pins that would show the written word belong to the reading port.
        mode = f"WRITE_MODE_{port}"
        if parameters.get("RAM_MODE") == "SDP" and parameters.get(mode) != "READ_FIRST":
            parameters[mode] = "NO_CHANGE"


def repair_netlist(text: str) -> str:
    """From and to Yosys's JSON."""
    netlist = json.loads(text)
    module = netlist["modules"]["top"]
    module["settings"] = _SETTINGS
    for cell in module["cells"].values():
        kind = cell["type"]
        if kind in ("LUT2", "LUT3", "LUT4", "LUT5", "LUT6"):
            _merge_lut_inputs(cell)
        elif kind in ("RAMB18E1", "RAMB36E1"):
            _repair_block_ram(cell)
        elif kind.startswith(("FDSE", "FDPE")):
            cell["parameters"].setdefault("INIT", "1")  # nextpnr's default is 0 for all
    return json.dumps(netlist)
