"""The state of a circuit in all lanes, and the calls into ``kernel.c``."""

import ctypes
import platform
from copy import copy
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...tools.native import library
from ...tools.programs import compiler
from .circuit import Circuit, Port
from .lanes import PLANE_BYTES, Planes, aligned_planes, from_mask

_KERNEL = Path(__file__).with_name("kernel.c")
_ARRAYS = (
    "state code jobs writes memories wakes due stale woken waiting handshakes random generator "
    "counted sums"
)
_NUMBERS = (
    "job_count first_output first_latch write_count stream_count random_count "
    "group_count powers cycle lockstep astray"
)
_CHANGING = ("state", "due", "stale", "woken", "generator")


class _Fields(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_void_p) for name in _ARRAYS.split()),
        *((name, ctypes.c_uint64) for name in _NUMBERS.split()),
    )


def kernel() -> ctypes.CDLL:
    # Zig's compiler builds for this processor anyway. Others must be told, and on Arm need not be.
    is_zig = "ziglang" in compiler().require()
    native = ["-march=native"] * (not is_zig and platform.machine() in ("x86_64", "AMD64"))
    return library(_KERNEL, *native)


class Machine:
    def __init__(self, circuit: Circuit, *, seed: int, lockstep: bool) -> None:
        self.circuit, self._kernel = circuit, kernel()
        self.fields = _Fields(
            job_count=len(circuit.jobs),
            first_output=circuit.outputs.start,
            first_latch=circuit.outputs.stop,
            write_count=len(circuit.writes),
            stream_count=len(circuit.streams),
            group_count=len(circuit.groups),
            lockstep=lockstep,
        )
        self._arrays: dict[str, NDArray[Any]] = {}
        self._random: list[tuple[int, int, int]] = []
        handshakes = (f"{name}.{x}" for name in circuit.streams for x in ("valid", "ready"))
        self._attach(
            **{name: getattr(circuit, name) for name in ("code", "jobs", "writes", "wakes")},
            **{name: np.zeros_like(circuit.wakes[0]) for name in ("due", "stale", "woken")},
            state=aligned_planes(circuit.slots),
            memories=np.array(list(circuit.memories.values()), np.uint32),
            waiting=np.array([(room, 0, 0) for room in circuit.rooms], np.uint32),
            handshakes=np.array([circuit.ports[name].slots[0] for name in handshakes], np.uint32),
            generator=aligned_planes(4),
        )
        self.state[circuit.high] = 255
        self.reseed(seed)
        self.wake_all()

    def _attach(self, **arrays: NDArray[Any]) -> None:
        self._arrays = self._arrays | arrays
        for name, array in arrays.items():
            setattr(self.fields, name, array.ctypes.data)

    @property
    def state(self) -> Planes:
        return self._arrays["state"]

    def copy(self) -> Self:
        """It counts no toggles."""
        other = copy(self)
        other.fields = _Fields.from_buffer_copy(self.fields)
        other.fields.sums = None
        other._attach(waiting=self._arrays["waiting"].copy())
        for name in _CHANGING:
            old = self._arrays[name]
            new = aligned_planes(len(old)) if old.ndim == 2 else np.empty_like(old)
            new[:] = old
            other._attach(**{name: new})
        return other

    def reseed(self, seed: int) -> None:
        start = np.random.default_rng(seed).integers(256, size=(4, PLANE_BYTES))
        self._arrays["generator"][:] = start

    def wake_all(self) -> None:
        self._arrays["woken"][:] = np.iinfo(np.uint64).max

    def get(self, port: Port) -> Planes:
        return self.state[port.slots.start : port.slots.stop]

    def set(self, port: Port, planes: Planes | int) -> None:
        self.get(port)[:] = planes
        self._arrays["woken"] |= self.circuit.wakes[port.readers]

    def randomize(self, port: Port) -> None:
        self._random = [*self._random, (port.slots.start, len(port.slots), port.readers)]
        self._attach(random=np.array(self._random, np.uint32))
        self.fields.random_count = len(self._random)

    def count_in(self, lanes: int, powers: int) -> None:
        counted = aligned_planes(1)
        counted[0] = from_mask(lanes)
        self._attach(counted=counted)
        self.fields.powers = powers

    def settle(self) -> None:
        self._kernel.settle(ctypes.byref(self.fields))

    def run(self, cycles: int, sums: NDArray[Any] | None) -> None:
        """``sums`` must have a row for each of the cycles."""
        self.fields.sums = None if sums is None else sums.ctypes.data
        self._kernel.run(ctypes.byref(self.fields), ctypes.c_uint64(cycles))
