"""Runs a machine without inputs, from one state."""

import ctypes
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from mc_hw.tools.native import library

from .gates import FALSE, VARIABLE, Ternary
from .machine import Access, Machine

_LATCH = 4
_CYCLES_BETWEEN_LOOKS = 1000
_ARRAYS = (
    *("nodes", "starts", "fanouts", "bits", "accesses", "values", "memory", "stale", "latched"),
    *("read_from", "written"),
)


class _Machine(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_void_p) for name in _ARRAYS),
        *((name, ctypes.c_int32) for name in ("node_count", "access_count", "done")),
    )


def influences(machine: Machine, bits: Sequence[int]) -> set[int]:
    """The nodes that can affect ``bits``, in any number of cycles."""
    found, pending, memories = set[int](), list(bits), set[str]()
    while fresh := machine.circuit.cone(pending, found):
        found.update(fresh)
        pending = [machine.next[2 * node] for node in fresh if 2 * node in machine.next]
        for read in {machine.reads[2 * node] for node in fresh if 2 * node in machine.reads}:
            pending += read.address + read.data
            if read.memory not in memories:
                memories.add(read.memory)
                for write in machine.writes[read.memory]:
                    pending += write.address + write.data + write.enable
    return found


def _access_tables(accesses: Sequence[Access]) -> tuple[list[list[int]], list[int], int]:
    rows, bits, places, size = [], list[int](), dict[str, int](), 0
    for access in accesses:
        shape = len(access.address), len(access.data)
        if access.memory not in places:
            places[access.memory], size = size, size + (shape[1] << shape[0])
        place, number = places[access.memory], list(places).index(access.memory)
        only_enable = access.enable[0] if len(set(access.enable)) == 1 else -1
        first = only_enable if access.enable else access.data[0] >> 1
        rows.append([bool(access.enable), *shape, len(bits), place, first, number])
        bits += access.address + access.data + access.enable
    return rows, bits, size


def final_values(
    machine: Machine, start: Mapping[int, int], done: int, bits: Sequence[int], deadline: float
) -> list[int]:
    """``bits`` in the first cycle in which ``done`` is set. What is not given starts at zero."""
    live, nodes = influences(machine, [done, *bits]), machine.circuit.nodes
    state = [bit for bit in machine.next if bit >> 1 in live]
    reads = [read for read in dict.fromkeys(machine.reads.values()) if read.data[0] >> 1 in live]
    memories = dict.fromkeys(read.memory for read in reads)
    rows, access_bits, size = _access_tables(
        reads + [w for m in memories for w in machine.writes[m]]
    )

    table = np.full((len(nodes) + len(state), 4), -1, np.int32)
    table[:, 0] = VARIABLE
    for index in live:
        table[index, : len(nodes[index])] = nodes[index]
    table[len(nodes) :, :3] = [(_LATCH, machine.next[bit], bit >> 1) for bit in state]
    operands = table[:, 1:] >> 1
    operands[len(nodes) :, 1] = -1
    takers, columns = np.nonzero(operands >= 0)
    givers = operands[takers, columns]
    for number, read in enumerate(reads):
        table[read.data[0] >> 1, 1] = number

    values = np.zeros(len(table), np.uint8)
    first = machine.circuit.copy(
        machine.initial.values(), Ternary(), {}, lambda v: start.get(v, FALSE)
    )
    for bit, level in (*zip(machine.initial, first, strict=True), *start.items()):
        values[bit >> 1] = level
    stale = np.zeros(len(table) // 64 * 64 + 64, np.uint8)
    stale[1 : len(table)] = 1
    arrays: list[np.ndarray] = [
        table,
        np.searchsorted(np.sort(givers), np.arange(len(table) + 1)).astype(np.int32),
        takers[np.argsort(givers)].astype(np.int32),
        np.array(access_bits, np.int32),
        np.array(rows, np.int32),
        values,
        np.zeros(size, np.uint8),
        np.packbits(stale, bitorder="little"),
        np.zeros(len(state), np.int32),
        np.full(len(rows), -1, np.int32),
        np.zeros(len(memories), np.uint8),
    ]
    arguments = _Machine(*(array.ctypes.data for array in arrays), len(table), len(rows), done)
    run = library(Path(__file__).with_suffix(".c")).run
    while not run(ctypes.byref(arguments), _CYCLES_BETWEEN_LOOKS):
        if time.monotonic() > deadline:
            raise TimeoutError
    return [int(values[bit >> 1]) ^ bit & 1 for bit in bits]
