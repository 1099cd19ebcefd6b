"""Detailed placement: a slot for each unit, improved by simulated annealing."""

import ctypes
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ....tools.native import library
from ..errors import BuildError
from .design import Design
from .fabric import COLUMN_PITCH, Fabric, Floats
from .units import Kind

SLOTS = 8
_SOURCE = Path(__file__).with_suffix(".c")
_TEMPERATURES = np.geomspace(2.0, 0.1, 120)
_ATTEMPTS = 20
_PUSH = 400


def _call(function: str, *arguments: Any) -> int:
    def convert(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return value.ctypes
        return ctypes.c_int64(value) if isinstance(value, int) else ctypes.c_float(value)

    return getattr(library(_SOURCE), function)(*map(convert, arguments))


class Layout:
    """Puts each unit in a free slot near its ``position``. Slot n belongs to site n // SLOTS."""

    def __init__(self, design: Design, fabric: Fabric, position: Floats, seed: int) -> None:
        self._design, count = design, len(design.units)
        self._position = np.ascontiguousarray(position.T, np.float32)
        self.occupant = np.full(SLOTS * len(fabric.names), -1, np.int32)
        below = np.full(count, -1, np.int32)
        below[design.above[design.above >= 0]] = np.flatnonzero(design.above >= 0)
        self._arrays = [
            *(design.kind, design.controls, design.above, below),
            *(fabric.kind, fabric.column, fabric.row, fabric.above, fabric.at),
            np.ascontiguousarray(fabric.position.T),
            *(self._position, np.zeros(count, np.int32), self.occupant),
        ]
        fields = [array.ctypes.data for array in self._arrays]
        self._struct = np.array([*fields, count, len(fabric.names), *fabric.shape, seed], np.uint64)

        # Those with the fewest choices go first.
        order = np.random.default_rng(seed).permutation(
            np.flatnonzero((below < 0) & (design.kind != Kind.PAD))
        )
        kind, plain = design.kind[order], design.controls[order] < 0
        rank = np.where(kind > Kind.FLOP, -kind, np.where(plain, Kind.FLOP + 1, kind))
        order = order[np.argsort(rank, kind="stable")].astype(np.int32)
        if _call("settle", self._struct, order, len(order), COLUMN_PITCH) < len(order):
            raise BuildError(
                "the design does not fit: its cells need more slices than the part has"
            )

    def _edges(self) -> Any:
        """The shortest tree of each net, and the connections that timing asks for.

        The real part of an entry pulls two units together; the imaginary part keeps them apart.
        """
        design = self._design
        pins, sizes = design.pins.copy(), np.diff(design.starts)
        neighbours, gaps = np.empty_like(pins), np.empty(len(pins), np.float32)
        _call("span", self._struct, design.starts, len(sizes), pins, neighbours, gaps)
        # A pin of a large net that moves away from its neighbour soon finds another.
        weights = (design.weights * np.minimum(1, 0.4 + 2 / sizes)).repeat(sizes)
        source, sink, urgency = design.timing.weigh(self._position.T)
        flops, rams = design.kept_apart
        forces = np.r_[weights * (pins != neighbours), urgency, np.full(len(flops), 1j * _PUSH)]
        ends = np.r_[pins, source, flops], np.r_[neighbours, sink, rams]
        edges = sparse.csr_array((forces, ends), shape=(len(design.units),) * 2)
        return edges + edges.T

    def anneal(self) -> None:
        for temperature in _TEMPERATURES:
            matrix = self._edges()
            edges = np.rec.fromarrays([matrix.indices, matrix.data], formats="i4,c8")
            starts = matrix.indptr.astype(np.int32)
            _call("anneal", self._struct, starts, edges, _ATTEMPTS, float(temperature))
