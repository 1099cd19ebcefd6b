"""The one form that a design and a decoded bitstream are both brought to: gates and cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import count
from typing import Any, NamedTuple

Net = int
LOW, HIGH = 0, 1
BUFFER, INVERTER, XOR = 0b10, 0b01, 0b0110
MUX = 0b11001010  # the third input chooses between the first two

# Above the numbers that Yosys gives its nets and the decoder its wires.
_FIRST_INNER_NET = 1 << 30


class Gate(NamedTuple):
    """Bit n of ``table`` is the output when input k is bit k of n."""

    table: int
    inputs: tuple[Net, ...]


class Kind(Enum):
    """What each kind of cell has as inputs; outputs; settings.

    FLOP
        D, clock, enable, reset; Q; first value, reset value, synchronous.
    LUT_RAM, one bit wide, with a port that reads at once
        D, clock, enable, read address n, write address n; Q; contents.
    BLOCK_RAM, one 18-kbit half. All but its contents and parity contents are per port, A or B.
        clock, enable, reset, address 0 to 15, in 0 to 17, write 0 to 7; out 0 to 17; read width,
        write width, paired read, paired write, write mode, first value, reset value.
    PAD
        out, off; in; direction, input standard, drive, slew, pull, stepdown.
    """

    FLOP = "flip-flop"
    LUT_RAM = "LUT-RAM"
    BLOCK_RAM = "block RAM"
    PAD = "pad"


class Bits(NamedTuple):
    """A design's setting, of which only the ``known`` bits matter."""

    value: int
    known: int


@dataclass(eq=False, slots=True)
class Cell:
    """State, or a pin. A design's cell leaves out the inputs and settings that do not matter."""

    kind: Kind
    inputs: dict[str, Net]
    outputs: dict[str, Net]
    settings: dict[str, Any]


@dataclass
class Circuit:
    """``gates`` by the net that each drives, and ``cells`` by name; a pad's name is its pin."""

    gates: dict[Net, Gate] = field(default_factory=dict)
    cells: dict[str, Cell] = field(default_factory=dict)
    _inner: "count[int]" = field(default_factory=lambda: count(_FIRST_INNER_NET))

    def net(self) -> Net:
        return next(self._inner)

    def gate(self, table: int, *inputs: Net, output: Net | None = None) -> Net:
        output = self.net() if output is None else output
        self.gates[output] = Gate(table, inputs)
        return output

    def invert(self, net: Net, when: object = True) -> Net:
        return self.gate(INVERTER, net) if when else net

    def selected(self, enable: Net, address: Sequence[Net], value: int) -> Net:
        """``enable``, while ``address`` has that value."""
        return self.gate(1 << (2 * value + 1), enable, *address) if address else enable


def numbered(name: str, nets: Sequence[Net | None], first: int = 0) -> dict[str, Net]:
    return {f"{name} {n}": net for n, net in enumerate(nets, first) if net is not None}


def bus(pins: dict[str, Net], name: str) -> list[Net]:
    """The inverse of :func:`numbered`, up to the first gap."""
    nets: list[Net] = []
    while (pin := f"{name} {len(nets)}") in pins:
        nets.append(pins[pin])
    return nets
