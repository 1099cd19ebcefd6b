"""A design as Verilog-2005, with a module for each of Amaranth's and the names of the source.

Yosys's own writer leaves widths to Verilog's rules, which linters warn of, and loses the names.
"""

import json
import tempfile
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from ...gates.masked.gadgets import FRESH, GADGET
from ...gates.masked.redundancy import COPY
from ...tools.netlist import Bit, Cell, read_cell
from ...tools.programs import quickest_yosys, run_yosys
from .identifiers import Namespace, escaped
from .memories import Memory, memory_of, part, span
from .operators import KINDS, TRUNCATING, expression, natural_width

REGISTER_NAME = "mc_hw_register"
"""The attribute that tells a register's own name from those of the signals that equal it."""

# There is no `opt`: it reshapes multiplexers so that synthesis finds fewer enables and resets.
_COMMANDS = ("proc -norom", "delete t:$check t:$print", "opt_expr -mux_undef -keepdc", "opt_clean")
_KEEP = '(* keep = "true" *) '  # as Vivado's manual spells it
# The registers that must be neither merged nor moved, and how that is said of them and of memories.
_GUARDED = (GADGET, FRESH, COPY)
_UNTOUCHED = '(* keep = "true", dont_touch = "true" *) '
_APART = '(* keep_hierarchy = "yes" *)\n'
_TEMPORARY = "t"
_INLINE_CHARACTERS, _LINE = 72, 98


@dataclass
class _File:
    """``macros`` has the shape of each memory that is to be replaced, by its module's name.

    In a design that ``is_guarded``, each memory is a module that synthesis keeps, so that those of
    two shares, or of two copies, cannot be joined. A ``dont_touch`` array would not become a RAM.
    """

    design: dict[str, Any]
    for_asic: bool
    is_guarded: bool
    modules: list[str] = field(default_factory=list)
    macros: dict[str, str] = field(default_factory=dict)

    @property
    def has_memory_modules(self) -> bool:
        return self.for_asic or self.is_guarded


class _Module:
    """``ports`` has the name in Verilog of each in the netlist."""

    def __init__(self, file: _File, key: str, name: str) -> None:
        self._file, self._name, self._source = file, name, file.design[key]
        self._cells = [read_cell(*each) for each in self._source["cells"].items()]
        self._names, self._declarations, self._statements = Namespace(), list[str](), list[str]()
        # They are declared first. Yosys then takes the other operand of a sum for its carry chain.
        self._temporaries: list[str] = []
        # Where each net is: an identifier, the place in that, and its width.
        self._places: dict[Bit, tuple[str, int, int]] = {}
        self._inlined: dict[Bit, tuple[list[Bit], str]] = {}
        self._nets = {n: net for n, net in self._source["netnames"].items() if net["bits"]}
        self._aliases: dict[tuple[Bit, ...], list[str]] = {}
        for alias, net in self._nets.items():
            if not (net["hide_name"] or alias.startswith(("port$", "$"))):
                self._aliases.setdefault(tuple(net["bits"]), []).append(alias)
        self._directions = {
            n: p["direction"] for n, p in self._source["ports"].items() if p["bits"]
        }
        self._guarded = {bit for attribute in _GUARDED for bit in self._attribute(attribute)}
        self.ports: dict[str, str] = {}

    def write(self) -> None:
        instances = [cell for cell in self._cells if cell.type in self._file.design]
        registers = [cell for cell in self._cells if cell.type == "$dff"]
        logic = [cell for cell in self._cells if cell.type in KINDS and cell.outputs["Y"]]
        rams = self._rams()
        self._check_kinds()
        labels = [self._names.claim(name) for name in (*(c.name for c in instances), *rams)]
        self._declare_ports_and_registers(registers)
        for cell, label in zip(instances, labels, strict=False):
            for port, bits in cell.outputs.items():
                self._declare("wire", bits, f"{label}_{port}")
        for ram, label in zip(rams.values(), labels[len(instances) :], strict=True):
            kind = "reg" if ram.is_clocked and not self._file.has_memory_modules else "wire"
            self._declare(kind, ram.ports["read_data"], f"{label}_data")

        self._write_logic(logic)
        for cell in registers:
            clock, held, source = (self._render(bits) for bits in _register_nets(cell))
            # Yosys keeps a register only if its process says so.
            keep = _KEEP * (cell.outputs["Q"][0] in self._guarded)
            self._statements.append(f"{keep}always @(posedge {clock}) {held} <= {_bare(source)};")
        for cell, label in zip(instances, labels, strict=False):
            self._write_instance(cell, label)
        for ram, label in zip(rams.values(), labels[len(instances) :], strict=True):
            self._write_ram(ram, label)
        self._file.modules.append(self._text())

    def _check_kinds(self) -> None:
        for cell in self._cells:
            is_register = cell.type == "$dff" and cell.number("CLK_POLARITY")
            known = (
                cell.type in KINDS or cell.type in self._file.design or "MEMID" in cell.parameters
            )
            if not (is_register or known):
                raise ValueError(f"{self._name} cannot be exported: it has a cell {cell.type}")

    def _rams(self) -> dict[str, Memory]:
        cells = [cell for cell in self._cells if "MEMID" in cell.parameters]
        return {
            name: memory_of(name, memory["size"], [cell for cell in cells if cell.memory == name])
            for name, memory in self._source.get("memories", {}).items()
        }

    def _attribute(self, name: str) -> dict[Bit, tuple[str, int, int]]:
        """For each net that has it: the value, the net's place in its signal, and the width."""
        return {
            bit: (net["attributes"][name], place, len(net["bits"]))
            for net in self._nets.values()
            if name in net["attributes"]
            for place, bit in enumerate(net["bits"])
        }

    def _place(self, name: str, bits: Sequence[Bit], width: int | None = None) -> None:
        self._places |= {bit: (name, place, width or len(bits)) for place, bit in enumerate(bits)}

    def _port_names(self) -> Iterator[tuple[str, str]]:
        """Amaranth gives none to a port that has only a part of a signal."""
        signals = sorted(self._aliases.items(), key=lambda each: -len(each[0]))
        parts = {bit: f"{min(names)}_{n}" for bits, names in signals for n, bit in enumerate(bits)}
        for port in self._directions:
            first = self._source["ports"][port]["bits"][0]
            yield port, parts.get(first, port) if port.startswith("port$") else port

    def _declare_ports_and_registers(self, registers: Sequence[Cell]) -> None:
        """A register that is an output is declared as that."""
        names, inits = self._attribute(REGISTER_NAME), self._attribute("init")
        kept = self._attribute("keep")
        wanted_names = dict(sorted(self._port_names(), key=lambda pair: pair[0] != pair[1]))
        claimed = {port: self._names.claim(name) for port, name in wanted_names.items()}
        self.ports = {port: claimed[port] for port in self._directions}
        self._headers, self._outputs = dict[str, str](), dict[str, list[Bit]]()
        for port, name in self.ports.items():
            bits = self._source["ports"][port]["bits"]
            self._headers[name] = f"{self._directions[port]} wire {span(len(bits))}{name}"
            if self._directions[port] == "input":
                self._place(name, bits)
            else:
                self._outputs[name] = bits
        for cell in registers:
            bits = cell.outputs["Q"]
            wanted, low, width = names.get(bits[0], ("register", 0, len(bits)))
            wanted += f"_from{low}" * (width != len(bits))
            values = (inits.get(bit, ("0", 0, 1)) for bit in bits)
            init = _constant([value[::-1][place] for value, place, _ in values])
            is_port = self._outputs.get(wanted) == bits
            name = wanted if is_port else self._names.claim(wanted)
            text = f"reg {span(len(bits))}{name}" + f" = {init}" * (not self._file.for_asic)
            keep = _UNTOUCHED if bits[0] in self._guarded else _KEEP * (bits[0] in kept)
            if is_port:
                self._headers[name] = f"{keep}output {text}"
                del self._outputs[name]
            else:
                self._declarations.append(f"{keep}{text};")
            self._place(name, bits)

    def _declare(self, kind: str, bits: Sequence[Bit], fallback: str, width: int = 0) -> str:
        """A wire that is an output needs no second name."""
        if not bits:
            return ""
        is_whole = width in (0, len(bits))
        ports = (name for name, nets in self._outputs.items() if nets == bits)
        if kind == "wire" and is_whole and (name := next(ports, "")):
            del self._outputs[name]
        else:
            aliases = self._aliases.get(tuple(bits), [fallback])
            name = self._names.claim(min(aliases, key=lambda a: ("__" in a, "$" in a, a)))
            declarations = self._temporaries if aliases == [_TEMPORARY] else self._declarations
            declarations.append(f"{kind} {span(width or len(bits))}{name};")
        self._place(name, bits, width)
        return name

    def _write_logic(self, logic: Sequence[Cell]) -> None:
        """A short expression that has no name, and just one use, stands where it is used."""
        kept = {
            name: net["bits"] for name, net in self._nets.items() if "keep" in net["attributes"]
        }
        operands = [bits for cell in self._cells for bits in cell.inputs.values()]
        ports = (port["bits"] for port in self._source["ports"].values())
        uses = Counter(bit for bits in (*operands, *ports, *kept.values()) for bit in bits)
        whole = {tuple(bits) for bits in operands}
        whole -= {tuple(c.inputs[p]) for c in self._cells for p in c.inputs if _is_cut_up(c, p)}
        addends = (c.inputs.values() for c in logic if c.type in ("$add", "$sub"))
        uses.update(bit for operands in addends for bits in operands for bit in bits)

        def may_inline(cell: Cell) -> bool:
            bits = tuple(cell.outputs["Y"])
            is_one_operand = (len(bits) == 1 or bits in whole) and all(uses[b] == 1 for b in bits)
            return is_one_operand and bits not in self._aliases and natural_width(cell) == len(bits)

        nameless = {cell.outputs["Y"][0]: cell for cell in logic if may_inline(cell)}
        wires = {
            cell: self._declare("wire", cell.outputs["Y"], _TEMPORARY, natural_width(cell))
            for cell in logic
            if cell.outputs["Y"][0] not in nameless
        }
        needs = {
            cell: [
                nameless[bit] for bits in cell.inputs.values() for bit in bits if bit in nameless
            ]
            for cell in logic
        }
        for cell in TopologicalSorter(needs).static_order():
            bits, text = cell.outputs["Y"], expression(cell, self._render)
            if cell not in wires and len(text) <= _INLINE_CHARACTERS:
                self._inlined[bits[0]] = bits, f"({text})"
                continue
            name = wires.get(cell) or self._declare("wire", bits, _TEMPORARY)
            self._statements.append(f"assign {name} = {text};")
        self._write_kept(kept)

    def _write_kept(self, kept: dict[str, list[Bit]]) -> None:
        """They mark the LUT boundaries of ``pinned``."""
        registers = self._attribute(REGISTER_NAME)
        for alias, bits in {tuple(bits): (alias, bits) for alias, bits in kept.items()}.values():
            if not all(bit in registers for bit in bits):
                name = self._names.claim(f"{alias}_kept")
                self._declarations.append(f"{_KEEP}wire {span(len(bits))}{name};")
                self._statements.append(f"assign {name} = {self._render(bits)};")

    def _write_instance(self, cell: Cell, label: str) -> None:
        inner = _Module(self._file, cell.type, f"{self._name}__{label}")
        inner.write()
        nets = cell.inputs | cell.outputs
        self._connect(
            inner._name, label, {name: nets.get(p, []) for p, name in inner.ports.items()}
        )

    def _connect(self, module: str, label: str, ports: dict[str, Sequence[Bit]]) -> None:
        lines = [f"  .{port}({_bare(self._render(b)) if b else ''})," for port, b in ports.items()]
        self._statements += [f"{module} {label}(", *_without_last_comma(lines), ");"]

    def _write_ram(self, ram: Memory, label: str) -> None:
        if self._file.has_memory_modules:
            module = f"{self._name}__{label}"
            self._file.modules.append(ram.macro(module, label, _APART * self._file.is_guarded))
            self._file.macros |= {module: ram.shape} if self._file.for_asic else {}
            self._connect(module, label, dict(ram.ports))
            return
        nets = {port: self._render(bits) for port, bits in ram.ports.items()}
        for port, text in nets.items():
            if not text.isidentifier():
                nets[port] = name = self._names.claim(f"{label}_{port}")
                self._declarations.append(f"wire {span(len(ram.ports[port]))}{name};")
                self._statements.append(f"assign {name} = {_bare(text)};")
        self._statements += ram.body(label, nets)

    def _render(self, bits: Sequence[Bit]) -> str:
        """A name, a constant, or something in brackets or braces."""
        pieces, start = list[str](), 0
        while start < len(bits):
            text, size = self._piece(bits, start)
            pieces.append(text)
            start += size
        return pieces[0] if len(pieces) == 1 else f"{{{', '.join(reversed(pieces))}}}"

    def _piece(self, bits: Sequence[Bit], start: int) -> tuple[str, int]:
        """The longest that begins at ``start``, and its width."""

        def length(continues: Callable[[int, Bit], bool]) -> int:
            ends = (n for n in range(start + 1, len(bits)) if not continues(n - start, bits[n]))
            return next(ends, len(bits)) - start

        first = bits[start]
        if isinstance(first, str):
            size = length(lambda _, bit: isinstance(bit, str))
            return _constant(bits[start : start + size]), size
        if first in self._inlined and len(self._inlined[first][0]) > 1:
            return self._inlined[first][1], len(self._inlined[first][0])
        if (size := length(lambda _, bit: bit == first)) > 1:
            return f"{{{size}{{{self._render([first])}}}}}", size
        if first in self._inlined:
            return self._inlined[first][1], 1
        name, low, width = self._places[first]
        size = length(lambda n, bit: self._places.get(bit) == (name, low + n, width))
        return part(name, width, low, size), size

    def _text(self) -> str:
        outputs = [f"assign {name} = {self._render(bits)};" for name, bits in self._outputs.items()]
        ports = _without_last_comma([f"  {header}," for header in self._headers.values()])
        body = _wrapped([*self._temporaries, *self._declarations, "", *self._statements, *outputs])
        return "\n".join([f"module {escaped(self._name)}(", *ports, ");", *body, "endmodule\n"])


def _register_nets(cell: Cell) -> list[list[Bit]]:
    return [cell.inputs["CLK"], cell.outputs["Q"], cell.inputs["D"]]


def _is_cut_up(cell: Cell, port: str) -> bool:
    """That the cell's expression does not take this operand in one piece."""
    if cell.type not in KINDS:
        return False
    is_longer = len(cell.inputs[port]) > len(cell.outputs["Y"])
    return bool(cell.number(f"{port}_SIGNED")) or (is_longer and cell.type in TRUNCATING)


def _constant(bits: Sequence[Bit]) -> str:
    value = sum(1 << place for place, bit in enumerate(bits) if bit == "1")
    return f"1'b{value}" if len(bits) == 1 else f"{len(bits)}'h{value:x}"


def _bare(text: str) -> str:
    """An operand that needs no brackets where it stands."""
    return text[1:-1] if text.startswith("(") else text


def _without_last_comma(lines: list[str]) -> list[str]:
    return [*lines[:-1], *(line.removesuffix(",") for line in lines[-1:])]


def _wrapped(lines: Sequence[str]) -> Iterator[str]:
    wrapper = textwrap.TextWrapper(
        _LINE, "  ", " " * 6, break_long_words=False, break_on_hyphens=False
    )
    for line in lines:
        yield from wrapper.wrap(line) if len(line) > _LINE else [f"  {line}".rstrip()]


def verilog_of(design: str, top: str, *, for_asic: bool = False) -> tuple[str, dict[str, str]]:
    """A design in RTLIL as Verilog that synthesizes to the same area, and its memories' shapes.

    No RAM has contents: the wipe after reset zeroes it. With ``for_asic``, no register has an
    initial value either, and each memory is a module.
    """
    with tempfile.TemporaryDirectory() as scratch:
        run_yosys(Path(scratch), design, *_COMMANDS, "write_json core.json", tool=quickest_yosys())
        modules = json.loads(Path(scratch, "core.json").read_text())["modules"]
    file = _File(modules, for_asic, any(attribute in design for attribute in _GUARDED))
    _Module(file, top, top).write()
    return "\n".join(reversed(file.modules)), file.macros
