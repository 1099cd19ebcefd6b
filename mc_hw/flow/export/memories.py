"""A memory as Verilog that synthesis maps to RAM, in place or in a module of its own."""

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


@dataclass(frozen=True)
class Ram:
    """One port writes, in ``lanes`` with an enable each, and one reads the word as it was before.

    ``ports`` has the nets of each, by its name in a macro.
    """

    depth: int
    width: int
    lanes: int
    is_clocked: bool
    ports: Mapping[str, Sequence[Bit]]

    @classmethod
    def of(cls, name: str, depth: int, cells: Sequence[Cell]) -> Self:
        reads, writes, contents = (
            [c for c in cells if c.type == t] for t in (READ, WRITE, CONTENTS)
        )
        is_plain = len(reads) == len(writes) == 1 and not reads[0].number("TRANSPARENCY_MASK")
        if not is_plain or any("1" in cell.inputs["DATA"] for cell in contents):
            raise ValueError(
                f"the memory {name} cannot be exported: it must have no contents, "
                "one write port, and one read port that is not transparent"
            )
        read, write = reads[0], writes[0]
        enables, is_clocked = write.inputs["EN"], bool(read.number("CLK_ENABLE"))
        lane = gcd(*(len(list(run)) for _, run in groupby(enables)))
        ports = {
            "clk": write.inputs["CLK"],
            "write_enable": enables[::lane],
            "write_address": write.inputs["ADDR"] or ["0"],
            "write_data": write.inputs["DATA"],
            **({"read_enable": read.inputs["EN"]} if is_clocked else {}),
            "read_address": read.inputs["ADDR"] or ["0"],
            "read_data": read.outputs["DATA"],
        }
        return cls(depth, len(enables), len(enables) // lane, is_clocked, ports)

    @property
    def shape(self) -> str:
        lanes = f", {self.lanes} write enables" * (self.lanes > 1)
        return f"{self.depth} x {self.width}{lanes}, read {'' if self.is_clocked else 'un'}clocked"

    def body(self, name: str, nets: Mapping[str, str]) -> Iterator[str]:
        """``nets`` has an identifier for each port."""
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

    def macro(self, module: str, name: str) -> str:
        output = f"output {'reg' if self.is_clocked else 'wire'}"
        ports = (
            f"  {output if port == 'read_data' else 'input wire'} {span(len(bits))}{port}"
            for port, bits in self.ports.items()
        )
        body = "".join(f"  {line}\n" for line in self.body(name, {p: p for p in self.ports}))
        return (
            f"// {self.shape}\nmodule {module}(\n" + ",\n".join(ports) + f"\n);\n{body}endmodule\n"
        )
