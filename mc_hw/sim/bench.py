"""A compiled test bench for any component whose ports are streams."""

import ctypes
import json
import os
import struct
import weakref
from array import array
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self

from amaranth.lib import wiring

from ..checks import check_choice, check_range
from ..tools.netlist import flat_ports
from .model import load_model

_Limb = ctypes.c_uint64
_FAULTS = {1: "changed or withdrew a word before its transfer", 2: "showed data while not valid"}
# Python can handle Ctrl-C only between calls into the model.
_CYCLES_PER_CALL = 20_000


class SimulationError(Exception):
    """The simulated design has hung or has broken the rules of its ports."""


class Transfer(NamedTuple):
    cycle: int
    payload: int


class Bench:
    """Simulates a component of the ``sync`` domain, and drives all its streams.

    Input streams offer what was given to :meth:`send`; output streams are ready. In each cycle each
    stream stalls with probability ``stall``, now and then for up to 128 cycles, reproducibly from
    ``seed``. ``vcd`` is a file for waveforms, which show all secrets; it needs a slower build.

    The first use of a design compiles it. Later ones take it from the cache.
    """

    def __init__(
        self,
        component: wiring.Component,
        *,
        stall: float = 0.0,
        seed: int = 0,
        vcd: str | os.PathLike[str] | None = None,
    ) -> None:
        check_range("seed", seed, 0, 2**64 - 1)
        self._ports = flat_ports(component)
        self._library = load_model(component, probes=vcd is not None)
        self._handle = self._library.bench_open(seed)
        self._close = weakref.finalize(self, self._library.bench_close, self._handle)
        self._layout = json.loads(self._library.bench_layout())
        for index, value in self._layout["initial"]:
            _Limb.from_address(self._limb(index)).value = value
        self._streams: list[str] = []
        self._groups: list[str] = []
        self._resets = 0
        self._sources: dict[str, Callable[[], Iterable[int]] | None] = {}
        for name in (
            port.removesuffix(".valid") for port in self._ports if port.endswith(".valid")
        ):
            parts = [f"{name}.{part}" for part in ("valid", "ready", "payload")]
            if all(part in self._ports for part in parts):
                self._streams.append(name)
                addresses = map(self._address, parts)
                self._call("add_stream", self._is_input(name), *addresses, self._bits(parts[-1]))
        self.set_stall(stall)
        if vcd is not None:
            self._record(vcd)

    def close(self) -> None:
        """Free the model and finish the waveform file."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def cycle(self) -> int:
        """Cycles run so far."""
        return self._call("cycle")

    def set_stall(self, probability: float, *streams: str) -> None:
        """Set how often ``streams``, or else all, stall. At 1 they stop."""
        if not 0 <= probability <= 1:
            raise ValueError(f"the stall probability must be from 0 to 1, not {probability!r}")
        for name in streams or self._streams:
            self._call("stall", self._id(name), int(probability * 2**32))

    def send(self, stream: str, payloads: Iterable[int]) -> None:
        """Queue words for an input stream."""
        check_choice("stream", stream, [name for name in self._streams if self._is_input(name)])
        packed = b"".join(self._pack(f"{stream}.payload", payload) for payload in payloads)
        self._call("send", self._id(stream), packed, len(packed) // 8)

    def cancel(self, stream: str) -> int:
        """Withdraw the words that an input stream has not taken, and return their number."""
        return self._call("cancel", self._id(stream))

    def supply(self, stream: str, source: Callable[[], Iterable[int]] | None) -> None:
        """Stop the clock and call ``source`` whenever a stream is ready and has no word left."""
        check_choice("stream", stream, [name for name in self._streams if self._is_input(name)])
        self._call("on_demand", self._id(stream), source is not None)
        self._sources[stream] = source

    def run(self, cycles: int) -> None:
        self._run(self.cycle + cycles)

    def _run(self, deadline: int, *, reset: bool = False) -> None:
        while self.cycle < deadline:
            self._advance(deadline, 0, 0, reset=reset)

    def _advance(self, deadline: int, stream_id: int, count: int, *, reset: bool = False) -> None:
        # Set each time, so that no interrupt can leave it held.
        _Limb.from_address(self._limb(self._layout["ports"]["rst"])).value = reset
        cycles = min(_CYCLES_PER_CALL, deadline - self.cycle)
        if starved := self._call("run", cycles, stream_id, count):
            stream = self._streams[starved - 1]
            source = self._sources[stream]
            if source is None or not (words := list(source())):
                raise SimulationError(f"the source of {stream} gave no words")
            self.send(stream, words)

    def wait(self, stream: str, count: int = 1, *, limit: int = 1_000_000) -> list[Transfer]:
        """Run until ``stream`` has had ``count`` transfers, then :meth:`collect` them."""
        stream_id, deadline = self._id(stream), self.cycle + limit
        while (logged := self._call("logged", stream_id)) < count:
            if self.cycle >= deadline:
                raise SimulationError(f"{stream} moved {logged} of {count} words in {limit} cycles")
            self._advance(deadline, stream_id, count)
        return self.collect(stream)

    def collect(self, stream: str) -> list[Transfer]:
        """The transfers on a stream since they were last collected."""
        stream_id, size = self._id(stream), self._size(f"{stream}.payload")
        length = (8 + size) * self._call("logged", stream_id)
        log = ctypes.string_at(self._call("collect", stream_id), length) if length else b""
        return [
            Transfer(cycle, int.from_bytes(payload, "little"))
            for cycle, payload in struct.iter_unpack(f"<Q{size}s", log)
        ]

    def faults(self, stream: str) -> list[str]:
        """What an output stream has done that the ports of a core must never do."""
        faults = self._call("faults", self._id(stream))
        return [fault for bit, fault in _FAULTS.items() if faults & bit]

    def poke(self, port: str, value: int) -> None:
        """Set an input that is not part of a stream."""
        inputs = [name for name, (flow, _) in self._ports.items() if flow == wiring.In]
        check_choice("port", port, inputs)
        ctypes.memmove(self._address(port), self._pack(port, value), self._size(port))

    def peek(self, port: str) -> int:
        """The value of a port, such as ``"cmd.ready"``, after the last cycle."""
        check_choice("port", port, self._ports)
        self._call("settle")
        return int.from_bytes(ctypes.string_at(self._address(port), self._size(port)), "little")

    def reset(self, cycles: int = 1) -> None:
        """Hold the domain's reset, and forget all words queued or not yet collected."""
        for _ in range(cycles):
            self._run(self.cycle + 1, reset=True)
            self._resets += 1
            for name in self._streams:
                self.cancel(name)
                self.collect(name)

    def state(self) -> dict[str, bytes]:
        """The contents of every register and memory in the netlist, by name."""
        contents: dict[str, bytes] = {}
        for name, first, count in self._layout["state"]:
            contents[name] = contents.get(name, b"") + ctypes.string_at(
                self._limb(first), 8 * count
            )
        return contents

    def count_toggles(self, group_of: Callable[[str], str]) -> list[str]:
        """From now on, count the register bits that change in each cycle.

        ``group_of`` sorts the registers by their names. Returns the groups.
        """
        groups = [
            group_of(name.removeprefix("dut."))
            for name, _, limbs in self._layout["state"][: self._layout["registers"]]
            for _ in range(limbs)
        ]
        self._groups = sorted(set(groups))
        table = (_Limb * len(groups))(*map(self._groups.index, groups))
        self._call("count_toggles", table, len(self._groups))
        return list(self._groups)

    def collect_toggles(self) -> dict[str, Sequence[int]]:
        """Each group's count in each cycle since they were last collected."""
        length = _Limb()
        address = self._call("collect_toggles", ctypes.byref(length))
        counts = array("Q", ctypes.string_at(address, 8 * length.value) if length else b"")
        return {name: counts[i :: len(self._groups)] for i, name in enumerate(self._groups)}

    def _record(self, path: str | os.PathLike[str]) -> None:
        probes = sorted(self._layout["probes"])
        with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(_vcd_heading(probes))
        table = [number for _, first, width in probes for number in (first, width)]
        if not self._call("record", os.fsencode(path), (_Limb * len(table))(*table), len(table)):
            raise OSError(f"cannot write waveforms to {path}")

    def _limb(self, index: int) -> int:
        """The address of a limb of the model."""
        self._check_open()
        return self._handle + 8 * index

    def _check_open(self) -> None:
        if not self._close.alive:
            raise ValueError("the simulator is closed")

    def _call(self, function: str, *arguments: object) -> Any:
        self._check_open()
        return getattr(self._library, f"bench_{function}")(self._handle, *arguments)

    def _id(self, stream: str) -> int:
        check_choice("stream", stream, self._streams)
        return self._streams.index(stream)

    def _is_input(self, stream: str) -> bool:
        return self._ports[f"{stream}.valid"][0] == wiring.In

    def _address(self, port: str) -> int:
        return self._limb(self._layout["ports"][f"port:{port}"])

    def _bits(self, port: str) -> int:
        return max(1, len(self._ports[port][1]))

    def _size(self, port: str) -> int:
        return (self._bits(port) + 63) // 64 * 8

    def _pack(self, port: str, value: int) -> bytes:
        if value >> self._bits(port):
            raise ValueError(f"a value for {port} must be unsigned and fit {self._bits(port)} bits")
        return value.to_bytes(self._size(port), "little")


def _vcd_heading(probes: Iterable[tuple[str, int, int]]) -> str:
    lines = ["$timescale 1 ns $end", "$var wire 1 c clock $end"]
    scope: list[str] = []
    for name, first, width in probes:
        *path, leaf = name.split(".")
        while scope != path[: len(scope)]:
            lines.append("$upscope $end")
            scope.pop()
        lines += [f"$scope module {part} $end" for part in path[len(scope) :]]
        lines.append(f"$var wire {width} {first} {leaf} $end")
        scope = path
    return "\n".join([*lines, *["$upscope $end"] * len(scope), "$enddefinitions $end\n"])
