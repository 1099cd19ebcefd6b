"""A core's netlist, with the source's names, and the parts that it is cut into."""

import hashlib
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from amaranth import Const, Fragment, Signal, Value
from amaranth.back import rtlil
from amaranth.hdl._ir import PortDirection
from amaranth.lib import data, wiring

from mc_hw.gates.prim.declassify import DECLASSIFIED
from mc_hw.tools.netlist import Bit, Cell, Netlist, flat_netlist, flat_ports
from mc_hw.tools.programs import quickest_yosys

from .verdicts import Refuted

SHELL, SEQUENCER = "shell", "sequencer"
_DIRECTIONS = {wiring.In: PortDirection.Input, wiring.Out: PortDirection.Output}

# Nothing is optimised across modules, so that a part's cells depend on its own source alone.
_FLATTEN = [
    "proc -norom",
    "delete t:$check t:$print",
    "memory_nordff",
    "dffunmap",
    "opt_expr -mux_bool",
    "opt_clean",
    "flatten -noscopeinfo",
    "opt_clean",
]


@dataclass(frozen=True, eq=False)
class Core:
    """``names`` has the nets of each signal and field, such as ``engine.adder.cmd.payload.low``.

    ``markers`` are the declassified bits, each with its label. ``powered_up`` has the registers'
    bits that start high. ``level`` is the one that the proofs hold it at, as in ``Design``.
    ``roms`` has the words of each memory that nothing writes, and ``trimmed`` the depth of each
    other one that lacks a word for some addresses. ``joined`` has the part of each submodule in the
    engine that is proven together with others, or apart from the one that it lies in.
    """

    cells: list[Cell]
    names: dict[str, list[Bit]]
    inputs: dict[str, list[Bit]]
    outputs: dict[str, list[Bit]]
    markers: list[tuple[list[Bit], str]]
    powered_up: set[Bit]
    level: int = 0
    roms: dict[str, list[int]] = field(default_factory=dict)
    trimmed: dict[str, int] = field(default_factory=dict)
    joined: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, component: wiring.Component, *, may_trim: bool = False) -> "Core":
        """Unless it ``may_trim``, each memory must have a word for each address."""
        fragment = Fragment.get(component, None)
        ports = {
            name.replace(".", "__"): (value, _DIRECTIONS[flow])
            for name, (flow, value) in flat_ports(component).items()
            if not isinstance(value, Const)  # the `ready` of a stream that is always ready
        }
        design, wires = rtlil.convert_fragment(fragment, ports, emit_src=False)
        netlist = flat_netlist(design, _FLATTEN, tool=quickest_yosys())
        names = dict(_named_nets(fragment, "", netlist, wires))
        roms, trimmed = _roms(netlist), _trimmed(netlist) if may_trim else {}
        _check_model(netlist, names, {*roms, *trimmed})
        return cls(
            cells=[cell for cell in netlist.cells if not cell.type.startswith("$meminit")],
            names=names,
            inputs=netlist.inputs,
            outputs=netlist.outputs,
            markers=netlist.attribute(DECLASSIFIED),
            powered_up=netlist.initially_high,
            roms=roms,
            trimmed=trimmed,
        )

    @cached_property
    def digest(self) -> str:
        cells = [(c.type, c.parameters, c.inputs, c.outputs) for c in self.cells]
        described = cells, self.names, self.inputs, sorted(self.powered_up, key=str), self.roms
        return hashlib.sha256(repr((described, self.trimmed)).encode()).hexdigest()

    def part_of(self, scope: str) -> str:
        """The part that a submodule, such as ``engine.sponge.keccak``, lies in."""
        top, _, inside = scope.partition(".")
        if top != "engine" or not inside:
            return SHELL
        path = inside.split(".")
        around = (".".join(path[:length]) for length in range(len(path), 0, -1))
        default = SEQUENCER if path[0] in ("schedule", "links") else path[0]
        return next((self.joined[name] for name in around if name in self.joined), default)

    @cached_property
    def parts(self) -> dict[str, list[Cell]]:
        parts: dict[str, list[Cell]] = {}
        for cell in self.cells:
            parts.setdefault(self.part_of(cell.scope), []).append(cell)
        return parts

    def nets(self, name: str) -> list[Bit]:
        if name not in self.names:
            raise LookupError(f"the proof expects a signal {name} in the core")
        return self.names[name]

    def members(self, name: str) -> list[str]:
        """The fields of a signal."""
        return self._members.get(name, [])

    @cached_property
    def _members(self) -> dict[str, list[str]]:
        members: dict[str, list[str]] = {}
        for name in self.names:
            whole, _, member = name.rpartition(".")
            members.setdefault(whole, []).append(member)
        return members

    def wipe_nets(self, part: str) -> list[Bit]:
        """The inputs by which the shell wipes another part."""
        modules = [name for name, whole in self.joined.items() if whole == part]
        modules = modules or ["schedule" if part == SEQUENCER else part]
        return [net for name in modules for net in self.nets(f"engine.{name}.wipe")]

    @property
    def level_nets(self) -> dict[Bit, int]:
        """The shell's copies of the level for the other parts, and their values."""
        copies = (nets for name, nets in self.names.items() if fnmatchcase(name, "engine.*_level"))
        return {net: int(bit == self.level) for nets in copies for bit, net in enumerate(nets, 1)}

    def name_of_stream(self, valid: str) -> str:
        """One name for a stream, whichever of its ends ``valid`` belongs to."""
        return self._streams[self._handshake(valid)]

    def _handshake(self, valid: str) -> tuple[Bit, ...]:
        return (*self.nets(valid), *self.names.get(f"{valid.removesuffix('valid')}ready", ()))

    @cached_property
    def _streams(self) -> dict[tuple[Bit, ...], str]:
        valids = (name for name in self.names if name.endswith((".valid", ".load")))
        ordered = sorted(valids, key=lambda name: (name.count("."), name), reverse=True)
        return {self._handshake(name): name.removesuffix(".valid") for name in ordered}

    def name_of(self, bit: Bit) -> str:
        """The name of a net that says most about where it is."""
        return min(
            (name for name, bits in self.names.items() if bit in bits),
            key=lambda name: ("$" in name, ".payload" in name, -name.count("."), name),
            default="an unnamed net",
        )


def _roms(netlist: Netlist) -> dict[str, list[int]]:
    written = {cell.memory for cell in netlist.cells if cell.type == "$memwr_v2"}
    roms = {}
    for cell in netlist.cells:
        if cell.type.startswith("$meminit") and cell.memory not in written:
            digits, width = "".join(map(str, cell.inputs["DATA"])), cell.number("WIDTH")
            words = [int(digits[n : n + width][::-1], 2) for n in range(0, len(digits), width)]
            if cell.memory in roms or len(words) != netlist.memories[cell.memory]["size"]:
                raise Refuted(f"{cell.memory} does not get its words all at once")
            roms[cell.memory] = words
    return roms


def _trimmed(netlist: Netlist) -> dict[str, int]:
    writes = (cell for cell in netlist.cells if cell.type == "$memwr_v2")
    depths = ((cell, netlist.memories[cell.memory]["size"]) for cell in writes)
    return {cell.memory: depth for cell, depth in depths if depth < 1 << len(cell.inputs["ADDR"])}


def _check_model(netlist: Netlist, names: Mapping[str, list[Bit]], short: Container[str]) -> None:
    """The netlist must be what the proofs take it for. The memories ``short`` may end early."""
    for port, nets in (netlist.inputs | netlist.outputs).items():
        if port not in ("clk", "rst") and names.get(port.replace("__", ".")) != nets:
            raise Refuted(f"another signal has the name of the port {port}")
    for cell in netlist.cells:
        if cell.type in ("$memrd_v2", "$memwr_v2"):
            memory = netlist.memories[cell.memory]
            shape = memory["start_offset"], memory["size"], memory["width"]
            size = memory["size"] if cell.memory in short else 1 << len(cell.inputs["ADDR"])
            if shape != (0, size, cell.number("WIDTH")):
                raise Refuted(f"{cell.memory} does not have a word for each address")
            if cell.number("CLK_ENABLE") != (cell.type == "$memwr_v2"):
                raise Refuted(f"{cell.memory} must be written on a clock, and read without")


def _signals(fragment: Fragment) -> Iterator[tuple[str, Any]]:
    """What a module drives, and then its ports. Further signals of one name are ``name#2``, ..."""
    registers = fragment.statements["sync"]._lhs_signals() if "sync" in fragment.statements else ()
    driven = (s for statements in fragment.statements.values() for s in statements._lhs_signals())
    seen = Counter[str]()
    for signal in sorted(driven, key=lambda signal: (signal not in registers, signal.duid)):
        seen[signal.name] += 1
        yield signal.name + f"#{seen[signal.name]}" * (seen[signal.name] > 1), signal
        if seen[signal.name] == 1 and signal in registers:
            yield f"{signal.name}#1", signal  # in case a port has the register's name
    for component in fragment.origins or ():
        if isinstance(component, wiring.Component):
            for path, _, value in component.signature.flatten(component):
                yield ".".join(map(str, path)), value


def _named_nets(
    fragment: Fragment, prefix: str, netlist: Netlist, wires: Any
) -> Iterator[tuple[str, list[Bit]]]:
    for name, value in _signals(fragment):
        signal = Value.cast(value)
        if not isinstance(signal, Signal):
            continue
        wire = ".".join(wires[signal][1:]) if signal in wires else None
        if (bits := netlist.nets.get(wire) if len(signal) else []) is not None:  # type: ignore[arg-type]
            yield prefix + name, bits
            if isinstance(value, data.View) and isinstance(value.shape(), data.StructLayout):
                for member, place in value.shape():
                    yield f"{prefix}{name}.{member}", bits[place.offset :][: place.width]
    for inner, label, _ in fragment.subfragments:
        yield from _named_nets(inner, f"{prefix}{label}.", netlist, wires)
