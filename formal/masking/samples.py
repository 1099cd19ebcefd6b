"""Every probe on a larger component, for sampled shares and masks, as the tool PROLEAD does it.

In half of the runs each secret is zero, and in the others it is random. A G-test compares what a
probe sees in the two. As in ``probes``, nothing here knows what a gadget is.
"""

import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from amaranth.lib import wiring
from numpy.typing import NDArray
from scipy import special

from mc_hw.sim.model import Design
from mc_hw.sim.sliced import LANES, SlicedBench, compile_netlist
from mc_hw.sim.sliced.lanes import Planes
from mc_hw.tools.native import library
from mc_hw.tools.netlist import Bit, Cell

from ..kem.verdicts import Refuted
from .graph import Gate
from .wiring import Wiring

# Of a probe that sees more bits, only their number of ones is counted: no value would recur.
MOST_BITS = 8
FALSE_ALARMS = 1e-5
# The test's distribution is too far off for rarer values, so they count as one.
_FEWEST_SAMPLES = 100
_BITWISE = ("$not", "$and", "$or", "$xor", "$mux")
_SPARE_BITS = 2 * 10**9


class Simulated(Wiring):
    """The wires of the simulator's netlist. Its gates say only what they read."""

    def __init__(self, component: wiring.Component, random: Iterable[str]) -> None:
        netlist = Design(component).netlist()
        for ports in (netlist.inputs, netlist.outputs):
            for name in list(ports):
                ports[name.removeprefix("port:").replace(".", "__")] = ports.pop(name)
        super().__init__(netlist, component, random)

    def name_of(self, bit: Bit) -> str:
        return super().name_of(bit).replace("dut.", "", 1)

    def _add(self, cell: Cell) -> None:
        if cell.type == "$dff":
            self.registers |= zip(cell.outputs["Q"], cell.inputs["D"], strict=True)
        elif cell.type.startswith("$mem"):
            self._add_memory(cell)
        elif cell.type in _BITWISE:
            for place, bit in enumerate(cell.outputs["Y"]):
                inputs = [bits[min(place, len(bits) - 1)] for bits in cell.inputs.values() if bits]
                self.gates[bit] = Gate(inputs, 0)
        else:
            every = self._gate(0, *(bit for bits in cell.inputs.values() for bit in bits))
            self.gates |= dict.fromkeys(cell.outputs["Y"], Gate([every], 0))


def _probes(wires: Simulated) -> dict[frozenset[Bit], Bit]:
    """What each sees that can differ between runs, and its register, output or memory."""
    secret = wires.reach(bit for pair in wires.secrets for bit in pair).keys()
    varying = secret | wires.reach(wires.random).keys()
    ends = [(source, held) for held, source in wires.registers.items()]
    ends += [(bit, name) for name, memory in wires.memories.items() for bit in memory.written]
    ends += [(bit, bit) for bit in (*wires.shown, *wires.controls)]
    return {wires.cone(net) & varying: end for net, end in reversed(ends) if net in secret}


class _Runs:
    """Benches in step. A register is added for each net in ``watched``, to show its value."""

    def __init__(self, wires: Simulated, watched: list[Bit], samples: int, seed: int) -> None:
        netlist, self._wires, self._random = wires.netlist, wires, np.random.default_rng(seed)
        copies: list[Bit] = list(range(_SPARE_BITS, _SPARE_BITS + len(watched)))
        pins = {"CLK": netlist.inputs["clk"], "D": watched}
        netlist.cells.append(Cell("seen", "$dff", {"CLK_POLARITY": "1"}, pins, {"Q": copies}, {}))
        circuit = compile_netlist(netlist)
        self._slots, self._seen = circuit.bits, [circuit.bits[bit] for bit in copies]
        self._benches = [SlicedBench(circuit, lockstep=False) for _ in range(0, samples, LANES)]

    def _noise(self, rows: int) -> Planes:
        return self._random.integers(256, size=(rows, LANES // 8), dtype=np.uint8)

    def step(self, held: Mapping[Bit, int]) -> list[Planes]:
        """Runs a cycle. The inputs that are not ``held`` are random, but alike in all runs."""
        wires, seen = self._wires, []
        inputs = [bit for bits in wires.netlist.inputs.values() for bit in bits]
        levels = zip(inputs, self._random.integers(2, size=len(inputs)), strict=True)
        public = np.array([[255 * held.get(bit, level)] for bit, level in levels], np.uint8)
        firsts, seconds = zip(*wires.secrets, strict=True)
        fresh = sorted(wires.random - wires.generated - held.keys())
        every, masks, first, second = (
            [self._slots[bit] for bit in bits] for bits in (inputs, fresh, firsts, seconds)
        )
        for bench in self._benches:
            planes, secrets = bench.planes(), self._noise(len(first))
            secrets[:, : LANES // 16] = 0
            planes[every], planes[masks] = public, self._noise(len(masks))
            planes[first] = self._noise(len(first))
            planes[second] = planes[first] ^ secrets
            bench.run(1)
            seen.append(bench.planes()[self._seen])
        return seen


class _Tables:
    """How often each probe saw each value, in each half of the runs."""

    def __init__(self, cones: Sequence[frozenset[Bit]], watched: Sequence[Bit]) -> None:
        places = {bit: place for place, bit in enumerate(watched)}
        views = [
            [places[bit] + later for bit in sorted(cone) for later in (0, len(watched))]
            for cone in cones
        ]
        sizes = [1 << len(view) if len(view) <= MOST_BITS else len(view) + 1 for view in views]
        self._views = np.array([place for view in views for place in view], np.int64)
        self._firsts = np.cumsum([0, *map(len, views)], dtype=np.int64)
        self._starts = np.cumsum([0, *sizes], dtype=np.int64)

    def _counts(self, seen: Iterable[tuple[Planes, Planes]]) -> NDArray[np.int64]:
        kernel = library(Path(__file__).with_suffix(".c"))
        counts = np.zeros((2, self._starts[-1]), np.int64)
        for planes in map(np.concatenate, seen):
            arrays = counts, planes, self._views, self._firsts, self._starts
            kernel.count(*(array.ctypes for array in arrays), len(self._starts) - 1, MOST_BITS)
        return counts

    def p_values(self, seen: Iterable[tuple[Planes, Planes]]) -> NDArray[np.float64]:
        """For each probe, the chance of halves so unlike if they have one distribution."""

        def by_probe(values: NDArray[np.generic]) -> NDArray[np.float64]:
            return np.add.reduceat(values.astype(np.float64), self._starts[:-1], axis=-1)

        def terms(counts: NDArray[np.generic]) -> NDArray[np.float64]:
            return np.asarray(2 * special.rel_entr(counts, counts.mean(axis=0)).sum(axis=0))

        counts = self._counts(seen)
        is_common = counts.sum(axis=0) >= _FEWEST_SAMPLES
        rare = by_probe(counts * ~is_common)
        g = by_probe(terms(counts * is_common)) + terms(rare)
        freedom = by_probe(is_common) + rare.any(axis=0) - 1
        return np.asarray(special.chdtrc(np.maximum(freedom, 1), np.maximum(g, 0)))


def check_sampled_probes(
    wires: Simulated, held: Sequence[Mapping[Bit, int]], samples: int, seed: int, deadline: float
) -> None:
    """``held`` has some inputs' levels for each cycle."""
    probes = _probes(wires)
    if not probes:
        raise ValueError("no secret reaches a register, a memory or an output")
    watched = sorted(frozenset[Bit]().union(*probes))
    runs, tables = _Runs(wires, watched, samples, seed), _Tables(list(probes), watched)
    for cycle, (before, now) in enumerate(pairwise(map(runs.step, held)), 1):
        if time.monotonic() > deadline:
            raise TimeoutError
        chances = tables.p_values(zip(before, now, strict=True))
        if chances.min() < FALSE_ALARMS / (len(probes) * len(held)):
            end = list(probes.values())[chances.argmin()]
            place = f"the input of {wires.name_of(end)}"
            if end not in wires.registers and end not in wires.memories:
                place = wires.shown.get(end) or wires.controls[end]
            raise Refuted(f"a probe on {place} tells of a secret in cycle {cycle}")
