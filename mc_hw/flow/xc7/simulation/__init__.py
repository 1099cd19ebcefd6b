"""A simulator of decoded bitstreams. It starts where configuration ends, and has only the pins."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ....garbage import uncollected
from ..circuit import Circuit, Kind
from ..logic import Literal
from ..native import Shared
from .elements import Elements

__all__: list[str] = []

_LINE = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("clock", "rx", "tx", "tx_off", "bit_time", "cycle"),
            *("to_send", "sent", "send_bit", "send_time"),
            *("room", "received", "receive_bit", "receive_time", "last_heard"),
        )
    ]
)
_BUFFER_BYTES = 1 << 14
_CYCLES_AT_A_TIME = 20_000  # so that Ctrl-C is heard
_ONE_CYCLE, _IDLE = 1 << 16, -1


class Simulation:
    """``levels`` are those of the input pins at first. Any other follows its pull-up, or is low."""

    @uncollected()
    def __init__(self, circuit: Circuit, levels: Mapping[str, int]) -> None:
        elements = Elements(circuit)
        pads = {pin: cell for pin, cell in circuit.cells.items() if cell.kind == Kind.PAD}
        literals = elements.literals
        self.inputs = {pin: literals[c.outputs["in"]] >> 1 for pin, c in pads.items() if c.outputs}
        self.outputs: dict[str, tuple[Literal, Literal]] = {
            pin: (literals[cell.inputs["out"]], literals[cell.inputs["off"]])
            for pin, cell in pads.items()
            if cell.inputs
        }
        elements.high_at_first += [
            node
            for pin, node in self.inputs.items()
            if levels.get(pin, pads[pin].settings["pull"] == "PULLUP")
        ]
        self.shared = Shared(
            Path(__file__).with_name("events.c"),
            **elements.fields(),
            line=np.zeros(len(_LINE.names or ())),
            to_board=np.zeros(_BUFFER_BYTES),
            to_host=np.zeros(_BUFFER_BYTES + 1),
        )
        self.run("configure")

    def run(self, function: str, *arguments: int) -> None:
        if self.shared.call(function, *arguments):
            raise OSError("the simulated circuit oscillates")

    def drive(self, pin: str, level: int) -> None:
        self.run("drive", self.inputs[pin], level)

    def sense(self, pin: str) -> int | None:
        """``None`` if the pin floats."""
        values = self.shared.arrays["values"]
        out, off = (int(values[literal >> 1]) ^ literal & 1 for literal in self.outputs[pin])
        return None if off else out


class SimulatedPort:
    """The host's ``Port`` at two pins of a simulation, which runs while the host waits to read."""

    latency = 0.0

    def __init__(
        self, name: str, simulation: Simulation, *, clock: str, clock_hz: float, rx: str, tx: str
    ) -> None:
        self.name, self._simulation, self._clock_hz = name, simulation, clock_hz
        self._arrays = simulation.shared.arrays
        self._line = self._arrays["line"].view(_LINE)[0]
        self._line["clock"], self._line["rx"] = simulation.inputs[clock], simulation.inputs[rx]
        self._line["tx"], self._line["tx_off"] = simulation.outputs[tx]
        self._line["room"], self._line["receive_bit"] = _BUFFER_BYTES, _IDLE
        self._unsent = bytearray()

    def set_baud(self, baud: int) -> None:
        if 2 * baud > self._clock_hz:
            raise ValueError("it is above half of the board's clock")
        self._line["bit_time"] = round(_ONE_CYCLE * self._clock_hz / baud)
        self._line["send_time"] = self._line["receive_time"] = 0

    def write(self, data: bytes) -> None:
        self._unsent += data

    def read(self, seconds: float) -> bytes:
        line, heard = self._line, self._arrays["to_host"]
        end = line["cycle"] + max(1, round(seconds * self._clock_hz))
        while line["cycle"] < end and not line["received"]:
            line["to_send"], line["sent"] = len(block := self._unsent[:_BUFFER_BYTES]), 0
            self._arrays["to_board"][: len(block)] = block
            self._simulation.run("talk", min(_CYCLES_AT_A_TIME, end - line["cycle"]))
            del self._unsent[: line["sent"]]
        data = heard[: line["received"]].tobytes()
        heard[0], line["received"] = heard[line["received"]], 0  # a byte may be under way
        return data

    def now(self) -> float:
        return int(self._line["cycle"]) / self._clock_hz

    def close(self) -> None:
        self._unsent.clear()
