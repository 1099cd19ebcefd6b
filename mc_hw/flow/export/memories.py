"""A memory as Verilog that synthesis maps to RAM or ROM, in place or in a module of its own."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import gcd
from typing import Self

from ...tools.netlist import Bit, Cell

READ, WRITE, CONTENTS = "$memrd_v2", "$memwr_v2", "$meminit_v2"
PACKED = "MC_HW_PACKED_RAM"


def span(width: int) -> str:
    return f"[{width - 1}:0] " * (width > 1)


def part(name: str, width: int, low: int, size: int) -> str:
    if size == width:
        return name
    return f"{name}[{low}]" if size == 1 else f"{name}[{low + size - 1}:{low}]"


def _number(bits: Sequence[Bit]) -> int:
    return sum(1 << place for place, bit in enumerate(bits) if bit == "1")


def _read_ports(read: Cell) -> dict[str, Sequence[Bit]]:
    return {
        **({"read_enable": read.inputs["EN"]} if read.number("CLK_ENABLE") else {}),
        "read_address": read.inputs["ADDR"] or ["0"],
        "read_data": read.outputs["DATA"],
    }


@dataclass(frozen=True)
class Memory(ABC):
    """``ports`` has the nets of each, by its name in a macro."""

    depth: int
    width: int
    ports: Mapping[str, Sequence[Bit]]

    @property
    def is_clocked(self) -> bool:
        return "read_enable" in self.ports

    @property
    @abstractmethod
    def shape(self) -> str: ...

    @abstractmethod
    def body(self, name: str, nets: Mapping[str, str]) -> Iterator[str]:
        """``nets`` has an identifier for each port."""

    def macro(self, module: str, name: str, attributes: str = "") -> str:
        output = f"output {'reg' if self.is_clocked else 'wire'}"
        ports = ",\n".join(
            f"  {output if port == 'read_data' else 'input wire'} {span(len(bits))}{port}"
            for port, bits in self.ports.items()
        )
        body = "".join(f"  {line}\n" for line in self.body(name, {p: p for p in self.ports}))
        return f"// {self.shape}\n{attributes}module {module}(\n{ports}\n);\n{body}endmodule\n"


@dataclass(frozen=True)
class Rom(Memory):
    """A ``case``, since not every tool takes the contents of an array from an ``initial`` block."""

    words: Mapping[int, int]

    @classmethod
    def of(cls, depth: int, read: Cell, contents: Sequence[Cell]) -> Self:
        width = len(read.outputs["DATA"])
        words = {
            _number(cell.inputs["ADDR"]) + index: _number(cell.inputs["DATA"][low : low + width])
            for cell in contents
            for index, low in enumerate(range(0, len(cell.inputs["DATA"]), width))
        }
        clock = {"clk": read.inputs["CLK"]} if read.number("CLK_ENABLE") else {}
        return cls(depth, width, {**clock, **_read_ports(read)}, words)

    @property
    def shape(self) -> str:
        return f"{self.depth} x {self.width}, ROM, read {'' if self.is_clocked else 'un'}clocked"

    def body(self, name: str, nets: Mapping[str, str]) -> Iterator[str]:
        bits, word = len(self.ports["read_address"]), f"{name}({nets['read_address']})"
        yield f"function {span(self.width)}{name}(input {span(bits)}index);"
        yield "  case (index)"
        for index, value in sorted(self.words.items()):
            yield f"    {bits}'d{index}: {name} = {self.width}'h{value:x};"
        if len(self.words) < 1 << bits:
            yield f"    default: {name} = {self.width}'h0;"
        yield from ("  endcase", "endfunction")
        if self.is_clocked:
            enabled = f"if ({nets['read_enable']}) {nets['read_data']} <= {word};"
            yield f"always @(posedge {nets['clk']}) {enabled}"
        else:
            yield f"assign {nets['read_data']} = {word};"


@dataclass(frozen=True)
class Ram(Memory):
    """One port writes, in ``lanes`` with an enable each, and one reads the word as it was."""

    lanes: int

    @classmethod
    def of(cls, depth: int, read: Cell, write: Cell) -> Self:
        enables = write.inputs["EN"]
        lane = gcd(*(len(list(run)) for _, run in groupby(enables)))
        ports = {
            "clk": write.inputs["CLK"],
            "write_enable": enables[::lane],
            "write_address": write.inputs["ADDR"] or ["0"],
            "write_data": write.inputs["DATA"],
            **_read_ports(read),
        }
        return cls(depth, len(enables), ports, len(enables) // lane)

    @property
    def shape(self) -> str:
        lanes = f", {self.lanes} write enables" * (self.lanes > 1)
        return f"{self.depth} x {self.width}{lanes}, read {'' if self.is_clocked else 'un'}clocked"

    def body(self, name: str, nets: Mapping[str, str]) -> Iterator[str]:
        words, size = f"{name} [0:{self.depth - 1}];", self.width // self.lanes
        plain = f"reg {span(self.width)}{words}"
        if self.lanes == 1:
            yield from (plain, *self._accesses(name, nets, [""]))
            return
        # Quartus finds byte enables only in a packed array, which Verilog-2005 lacks.
        yield f"`ifdef {PACKED}"
        yield f"reg {span(self.lanes)}[{size - 1}:0] {words}"
        yield from self._accesses(name, nets, [f"[{lane}]" for lane in range(self.lanes)])
        yield from ("`else", plain)
        parts = [part("", self.width, low, size) for low in range(0, self.width, size)]
        yield from (*self._accesses(name, nets, parts), "`endif")

    def _accesses(self, name: str, nets: Mapping[str, str], parts: list[str]) -> Iterator[str]:
        size, word = self.width // self.lanes, f"{name}[{nets['read_address']}]"
        yield f"always @(posedge {nets['clk']}) begin"
        for lane, select in enumerate(parts):
            enable = part(nets["write_enable"], self.lanes, lane, 1)
            data = part(nets["write_data"], self.width, lane * size, size)
            yield f"  if ({enable}) {name}[{nets['write_address']}]{select} <= {data};"
        if self.is_clocked:
            yield f"  if ({nets['read_enable']}) {nets['read_data']} <= {word};"
        yield "end"
        if not self.is_clocked:
            yield f"assign {nets['read_data']} = {word};"


def memory_of(name: str, depth: int, cells: Sequence[Cell]) -> Memory:
    reads, writes, contents = ([c for c in cells if c.type == t] for t in (READ, WRITE, CONTENTS))
    if len(reads) == 1 and not writes:
        return Rom.of(depth, reads[0], contents)
    is_plain = len(reads) == len(writes) == 1 and not reads[0].number("TRANSPARENCY_MASK")
    if not is_plain or any("1" in cell.inputs["DATA"] for cell in contents):
        raise ValueError(
            f"the memory {name} cannot be exported: it must have one read port that is not "
            "transparent, and either contents or one write port"
        )
    return Ram.of(depth, reads[0], writes[0])
