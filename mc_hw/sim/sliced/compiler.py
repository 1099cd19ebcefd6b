"""From a netlist to the tables that ``kernel.c`` runs. No C is generated, so it takes seconds."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import groupby
from typing import NamedTuple

import numpy as np
from amaranth.lib import wiring

from ...garbage import uncollected
from ...tools.netlist import Bit, Cell, Netlist
from ..model import Design
from .cells import Cells
from .circuit import GROUP_BITS, NONE, Circuit, Group, Memory, Port, Write
from .gates import ONE, ZERO, Gates, Kind
from .schedule import Latch, Schedule

# The part in which the toggles of a register's bit or of a memory are counted, if they are.
PartOf = Callable[[str, Bit | None], str | None]

_FEWEST_OF_A_KIND = 32


class _Flop(NamedTuple):
    register: str
    part: str | None
    source: int
    value: int
    enable: int = ONE
    gate: int = ONE

    @property
    def kind(self) -> tuple[str | None, int, int]:
        """Flip-flops of one kind can share a latch."""
        return self.part, self.enable, self.gate


def _where_common(flops: Sequence[_Flop], changed: Sequence[_Flop]) -> list[_Flop]:
    """A rare enable or gate is left in the logic, or there would be too many small groups."""
    users = Counter(flop.kind for flop in changed)
    pairs = zip(flops, changed, strict=True)
    return [new if users[new.kind] >= _FEWEST_OF_A_KIND else old for old, new in pairs]


def register_name(netlist: Netlist, cell: Cell) -> str:
    return netlist.name_of(cell).removeprefix("dut.")


def _natural(name: str) -> list[str]:
    return [part.zfill(9) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


class _Compiler:
    def __init__(self, netlist: Netlist, part_of: PartOf, common: Collection[Bit]) -> None:
        self._netlist, self._part_of, self._gates = netlist, part_of, Gates()
        self._cells = Cells(self._gates)
        self._slots, self._free = {ZERO: 0, ONE: 1}, 2
        self._groups: list[Group] = []
        self._reads: dict[int, tuple[int, list[int]]] = {}
        self._contents = {name: self._gates.new(Kind.SOURCE) for name in netlist.memories}
        self._registers = [(register_name(netlist, cell), cell) for cell in self._of_type("$dff")]
        for cell in self._of_type("$dff", "$memwr_v2"):
            if cell.inputs["CLK"] != netlist.inputs["clk"] or not cell.number("CLK_POLARITY"):
                raise ValueError(f"the simulator runs the sync domain only, unlike {cell.scope!r}")
        stored = [*netlist.inputs.values(), *(cell.outputs["Q"] for _, cell in self._registers)]
        self._sources = {bit: self._gates.new(Kind.SOURCE) for bits in stored for bit in bits}
        for bit, node in self._sources.items():
            self._cells.nets[bit] = self._gates.new(Kind.FIRST, node) if bit in common else node
        self._lower_logic()

    def _of_type(self, *kinds: str) -> list[Cell]:
        return [cell for cell in self._netlist.cells if cell.type in kinds]

    def _allocate(self, count: int) -> range:
        self._free += count
        return range(self._free - count, self._free)

    def _place(self, sources: Sequence[int]) -> range:
        slots = self._allocate(len(sources))
        self._slots.update(zip(sources, slots, strict=True))
        return slots

    def _lower_logic(self) -> None:
        logic = [cell for cell in self._netlist.cells if cell.outputs and cell.type != "$dff"]
        drivers = {b: i for i, cell in enumerate(logic) for bs in cell.outputs.values() for b in bs}
        graph = {
            index: {drivers[bit] for bits in cell.inputs.values() for bit in bits if bit in drivers}
            for index, cell in enumerate(logic)
        }
        for cell in map(logic.__getitem__, TopologicalSorter(graph).static_order()):
            if cell.type == "$memrd_v2":
                address = self._cells.nodes(cell.inputs["ADDR"])
                read = self._gates.new(Kind.READ, self._contents[cell.memory], *address)
                word = [self._gates.new(Kind.BIT, read) for _ in cell.outputs["DATA"]]
                self._cells.nets.update(zip(cell.outputs["DATA"], word, strict=True))
                self._reads[read] = (list(self._contents).index(cell.memory), word)
            elif "Y" in cell.outputs:
                self._cells.add(cell)
            else:
                raise ValueError(f"the simulator cannot run a {cell.type} cell, in {cell.scope!r}")

    def _flops(self) -> list[_Flop]:
        """By kind, and then by name."""
        flops, enabled, gated = [], [], []
        for name, cell in sorted(self._registers, key=lambda each: _natural(each[0])):
            inputs = self._cells.nodes(cell.inputs["D"])
            for bit, node in zip(cell.outputs["Q"], inputs, strict=True):
                flops.append(_Flop(name, self._part_of(name, bit), self._sources[bit], node))
        for flop in flops:
            enable, value = self._gates.without_hold(flop.value, flop.source)
            enabled.append(flop._replace(enable=enable, value=value))
        flops = _where_common(flops, enabled)
        for flop in flops:
            gate, value = self._gates.without_clear(flop.value)
            gated.append(flop._replace(gate=gate, value=value))
        flops = _where_common(flops, gated)
        kinds = {kind: n for n, kind in enumerate(dict.fromkeys(flop.kind for flop in flops))}
        return sorted(flops, key=lambda flop: kinds[flop.kind])

    def _group(self, part: str | None, registers: Sequence[str]) -> int:
        if part is None:
            return NONE
        self._groups.append(Group(part, tuple(dict.fromkeys(registers))))
        return len(self._groups) - 1

    def _register_latches(self) -> Iterator[Latch]:
        for (part, enable, gate), alike in groupby(self._flops(), lambda flop: flop.kind):
            flops = list(alike)
            for start in range(0, len(flops), GROUP_BITS):
                some = flops[start : start + GROUP_BITS]
                sources = [[x.source for x in xs] for _, xs in groupby(some, lambda x: x.register)]
                target = self._place([flop.source for flop in some]).start
                group = self._group(part, [flop.register for flop in some])
                yield Latch(target, [flop.value for flop in some], enable, gate, sources, group)

    def _sample(self, latches: list[Latch], values: list[int], enable: int = ONE) -> range:
        """Slots that hold what ``values`` were before the clock's edge."""
        slots = self._allocate(len(values))
        for start in range(0, len(values), GROUP_BITS):
            latches.append(Latch(slots[start], values[start : start + GROUP_BITS], enable))
        return slots

    def _writes(self, latches: list[Latch]) -> Iterator[tuple[Write, list[int]]]:
        """Each write port, and which of its enables each bit has."""
        for cell in sorted(self._of_type("$memwr_v2"), key=lambda cell: cell.number("PORTID")):
            address, data, by_bit = (
                self._cells.nodes(cell.inputs[x]) for x in ("ADDR", "DATA", "EN")
            )
            enables, name = sorted(set(by_bit)), cell.memory.removeprefix("dut.")
            control = self._sample(latches, [*address, *enables])
            part = self._part_of(name, None)
            groups = [self._group(part, [name]) for _ in data[::GROUP_BITS]]
            write = Write(
                memory=list(self._contents).index(cell.memory),
                address=control.start,
                address_bits=len(address),
                data=self._sample(latches, data, self._gates.any(enables)).start,
                enables=control[len(address)],
                enable_count=len(enables),
                enable_of_bit=0,
                group=groups[0],
            )
            yield write, [enables.index(enable) for enable in by_bit]

    def _initially_high(self, memories: Mapping[str, Memory]) -> Iterator[int]:
        yield self._slots[ONE]
        for bit in self._netlist.initially_high & self._sources.keys():
            yield self._slots[self._sources[bit]]
        for cell in self._of_type("$meminit", "$meminit_v2"):
            memory = memories[cell.memory.removeprefix("dut.")]
            address = sum(1 << i for i, bit in enumerate(cell.inputs["ADDR"]) if bit == "1")
            bits = enumerate(cell.inputs["DATA"], memory.first + address * memory.width)
            yield from (slot for slot, bit in bits if bit == "1")

    def _place_memories(self, schedule: Schedule) -> dict[str, Memory]:
        memories = {}
        for name, memory in self._netlist.memories.items():
            width, depth = memory["width"], memory["size"]
            first, readers = self._allocate(width * depth)[0], schedule.wake([self._contents[name]])
            memories[name.removeprefix("dut.")] = Memory(first, width, depth, readers)
        return memories

    def circuit(self) -> Circuit:
        netlist, outputs, latches = self._netlist, list[Latch](), list(self._register_latches())
        inputs = {name: [self._sources[b] for b in bits] for name, bits in netlist.inputs.items()}
        slots = {name: self._place(sources) for name, sources in inputs.items()}
        for name, bits in netlist.outputs.items():
            slots[name] = self._sample(outputs, self._cells.nodes(bits))
        writes = list(self._writes(latches))

        schedule = Schedule(self._gates, outputs, latches, self._reads, self._slots, self._free)
        self._free = schedule.free
        rooms = self._allocate(GROUP_BITS * len(schedule.jobs))[::GROUP_BITS]
        memories = self._place_memories(schedule)
        ports = {x: Port(slots[x], x in inputs, schedule.wake(inputs.get(x, []))) for x in slots}
        rows = [write._replace(enable_of_bit=schedule.table(bits)) for write, bits in writes]
        size = 8 * (len(schedule.jobs) // 64 + 1)
        wakes = b"".join(jobs.to_bytes(size, "little") for jobs in schedule.wakes)

        stored = {bit: self._slots[source] for bit, source in self._sources.items()}
        registers: dict[str, list[int]] = {}
        for name, cell in self._registers:
            registers.setdefault(name, []).extend(stored[bit] for bit in cell.outputs["Q"])
        return Circuit(
            ports={x.removeprefix("port:"): ports[x] for x in ports if x.startswith("port:")},
            reset=ports["rst"],
            registers=registers,
            bits=stored,
            memories=memories,
            groups=self._groups,
            slots=self._free,
            rooms=rooms,
            high=np.fromiter(self._initially_high(memories), np.int64),
            code=np.array(schedule.code, np.uint32),
            jobs=np.array(schedule.jobs, np.uint32),
            outputs=schedule.outputs,
            writes=np.array(rows, np.uint32),
            wakes=np.frombuffer(wakes, np.uint64).reshape(len(schedule.wakes), -1),
            gates=schedule.gates,
        )


def submodule_of(name: str, bit: Bit | None = None) -> str:
    return name.partition(".")[0] if "." in name else "top"


def compile_netlist(
    netlist: Netlist, *, part_of: PartOf = submodule_of, common: Collection[Bit] = ()
) -> Circuit:
    """Whatever reads one of the registers' bits in ``common`` sees it as the first lane has it."""
    with uncollected():
        return _Compiler(netlist, part_of, common).circuit()


def compile_circuit(component: wiring.Component) -> Circuit:
    return compile_netlist(Design(component).netlist())
