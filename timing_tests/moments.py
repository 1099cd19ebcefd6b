"""The moments of rows of numbers, in one pass and in memory that does not grow with them."""

import os
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from ctypes import c_int64, c_void_p
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mc_hw.tools.native import library

Floats = NDArray[np.float64]
Rows = NDArray[Any]

_KERNEL = Path(__file__).with_suffix(".c")
_INTEGERS = ("int8", "uint8", "int16", "uint16", "int32")
_C_TYPES: dict[np.dtype[Any], str] = {np.dtype(name): f"{name}_t" for name in _INTEGERS}
_C_TYPES |= {np.dtype("float32"): "float", np.dtype("float64"): "double"}
_VALUES_PER_THREAD = 1 << 19
_POINTS_PER_THREAD = 64
_LARGEST_EXPONENT = 1000
_FIRST_CENTRING = 256


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """By process, as a fork leaves the threads behind."""
    return ThreadPoolExecutor(os.cpu_count())


@dataclass
class Moments:
    """``sums[k]`` adds up ``(x * scale - origin) ** k`` at each point, so ``sums[0]`` is a count.

    The origin is the first row, and later near the mean, so that little cancels and a constant has
    no variance at all. The scale is a power of two that keeps the powers in a double's range.
    ``whole`` says that all rows were integers: their sums are exact up to 2 ** 53.

    No method changes ``origin`` or ``scale`` in place, so copies may share them.
    """

    sums: Floats
    origin: Floats
    scale: Floats
    count: int = 0
    whole: bool = True

    @classmethod
    def empty(cls, points: int, order: int) -> Self:
        scale = np.full(points, 2.0**_LARGEST_EXPONENT)
        return cls(np.zeros((2 * order + 1, points)), np.zeros(points), scale)

    @property
    def points(self) -> int:
        return len(self.origin)

    @property
    def order(self) -> int:
        return len(self.sums) // 2

    @property
    def mean(self) -> Floats:
        return (self.origin + self._offset) / self.scale

    @property
    def _offset(self) -> Floats:
        return self.sums[1] / np.maximum(self.sums[0], 1)

    def add(self, rows: Rows, keep: NDArray[np.bool_] | None = None) -> None:
        """Add rows of finite numbers, or those of their values that ``keep`` marks."""
        whole = rows.dtype.kind != "f"
        if (
            rows.dtype not in _C_TYPES
            or keep is not None
            or (self.count and (self.scale != 1).any())
        ):
            rows = rows.astype(np.float64, copy=False)
        if keep is not None:
            rows = np.where(keep, rows, self.origin / self.scale)  # which adds nothing
        if whole and keep is None:
            self.rescale(np.minimum(self.scale, 1.0))
        elif rows.dtype != np.float64:
            self.rescale(np.ones(self.points))
        else:
            self.rescale(np.minimum(self.scale, scale_for(np.maximum(rows.max(0), -rows.min(0)))))
        if not self.count and keep is None:
            self.origin = rows[0] * self.scale
        self._add_powers(rows)
        self.sums[0] += len(rows) if keep is None else keep.sum(axis=0)
        before, self.count = self.count, self.count + len(rows)
        self.whole &= whole
        if self.count >= _FIRST_CENTRING and self.count.bit_length() > before.bit_length():
            self._centre()

    def merge(self, other: Self) -> None:
        if not other.count:
            return
        self.rescale(np.minimum(self.scale, other.scale))
        other = other.rescaled(self.scale)
        if not self.count:
            self.origin = other.origin
        other._move_to(self.origin)
        self.sums += other.sums
        self.count += other.count
        self.whole &= other.whole
        self._centre()

    def rescale(self, scale: Floats) -> None:
        if (scale != self.scale).any():
            if self.count or self.origin.any():
                factor = scale / self.scale
                self.origin = self.origin * factor
                for power in range(1, len(self.sums)):
                    self.sums[power:] *= factor
            self.scale = scale

    def rescaled(self, scale: Floats) -> Self:
        other = copy(self)
        other.sums = self.sums.copy()
        other.rescale(scale)
        return other

    def central(self, scale: Floats) -> tuple[Floats, Floats]:
        """An origin, and the central moments at this scale, where the first is the mean from it."""
        other = self.rescaled(scale)
        other._centre()  # so that it does not matter how integers were merged
        offset = other._offset
        other._shift(offset)
        moments = other.sums / np.maximum(other.sums[0], 1)
        moments[1] = offset
        return other.origin, moments

    def _centre(self) -> None:
        offset = self._offset
        self._move_to(self.origin + (np.floor(offset + 0.5) if self.whole else offset))

    def _move_to(self, origin: Floats) -> None:
        self._shift(origin - self.origin)
        self.origin = origin

    def _shift(self, step: Floats) -> None:
        """The binomial theorem, by Horner's scheme."""
        for lowest in range(1, len(self.sums)):
            for power in reversed(range(lowest, len(self.sums))):
                self.sums[power] -= step * self.sums[power - 1]

    def _add_powers(self, rows: Rows) -> None:
        if not rows.flags.aligned or rows.strides[1] != rows.itemsize:
            rows = rows.copy()
        # Without fused operations, all processors round alike.
        options = [f"-DSAMPLE={_C_TYPES[rows.dtype]}", f"-DPOWERS={2 * self.order}"]
        kernel = library(_KERNEL, "-O3", "-ffp-contract=off", *options).add_powers
        arrays = [c_void_p(each.ctypes.data) for each in (self.scale, self.origin, self.sums[1:])]

        def add(first: int, end: int) -> None:
            sizes = (len(rows), rows.strides[0] // rows.itemsize, first, end, self.points)
            kernel(c_void_p(rows.ctypes.data), *map(c_int64, sizes), *arrays)

        most = min(rows.size // _VALUES_PER_THREAD, self.points // _POINTS_PER_THREAD)
        shares = max(1, min(most, os.cpu_count() or 1))
        ends = [self.points * share // shares for share in range(shares + 1)]
        list((map if shares == 1 else _threads(os.getpid()).map)(add, ends[:-1], ends[1:]))


def scale_for(sizes: Floats) -> Floats:
    """Powers of two that bring numbers of these sizes below 1."""
    _, exponents = np.frexp(np.maximum(sizes, 2.0**-_LARGEST_EXPONENT))
    return np.ldexp(1.0, -exponents)
