"""A component as ``kernel.c`` runs it. A slot is the index of a plane in the simulator's state."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...checks import check_choice
from ...tools.netlist import Bit

GROUP_BITS = 64
NONE = 2**32 - 1
# So many runs' squares fit 32 bits. The sums for higher orders have 64.
MOST_RUNS = NONE // GROUP_BITS**2

# By cycle, group, half of the lanes, and power from the first on.
Sums = NDArray[Any]


class Port(NamedTuple):
    slots: range
    is_input: bool
    readers: int  # a row of the circuit's `wakes`


class Memory(NamedTuple):
    """Its words follow each other from the slot ``first`` on."""

    first: int
    width: int
    depth: int
    readers: int


class Group(NamedTuple):
    """Up to 64 bits of ``registers``, or of a memory's words, whose toggles are counted as one."""

    part: str
    registers: tuple[str, ...]


class Job(NamedTuple):
    """The fields of the kernel's ``Job``. Lists are in the circuit's ``code``."""

    code: int
    needs: int
    enabler: int = NONE
    enable: int = 1
    gate: int = 1
    target: int = 0
    width: int = 0
    values: int = 0
    segments: int = 0
    group: int = NONE
    last_reader: int = 0


class Write(NamedTuple):
    """The fields of the kernel's ``Write``."""

    memory: int
    address: int
    address_bits: int
    data: int
    enables: int
    enable_count: int
    enable_of_bit: int
    group: int


@dataclass(frozen=True, kw_only=True, repr=False)
class Circuit:
    """Plain data, so that it can go to another process. Names are those of ``Bench.state``."""

    ports: dict[str, Port]
    reset: Port
    registers: dict[str, list[int]]  # each bit's slot
    bits: dict[Bit, int]  # the same slots, by the netlist's numbers
    memories: dict[str, Memory]
    groups: list[Group]
    slots: int
    rooms: range  # each the first of the slots in which a latch's changes can wait
    high: NDArray[np.int64]  # the slots that start at one
    code: NDArray[np.uint32]
    jobs: NDArray[np.uint32]
    outputs: range  # the jobs that update the output ports; those before run only on demand
    writes: NDArray[np.uint32]
    wakes: NDArray[np.uint64]  # sets of jobs
    gates: int

    @property
    def streams(self) -> list[str]:
        names = (port.removesuffix(".valid") for port in self.ports if port.endswith(".valid"))
        return [name for name in names if {f"{name}.ready", f"{name}.payload"} <= self.ports.keys()]

    def empty_sums(self, cycles: int, order: int = 1) -> Sums:
        """Room for ``count_toggles``, for a t-test of this order on ``MOST_RUNS`` at most."""
        check_choice("order", order, (1, 2, 3))
        shape = (cycles, len(self.groups), 2, 2 * order)
        return np.zeros(shape, np.uint32 if order == 1 else np.uint64)
