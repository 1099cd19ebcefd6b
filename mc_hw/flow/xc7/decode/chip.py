"""What the decoders of the sites read from, and what they write to."""

from collections.abc import Iterable
from typing import NamedTuple

from ..circuit import BUFFER, INVERTER, Circuit, Net
from .database import INSTANT, Delay, Die, Tile
from .features import Features
from .wires import Routing, nodes_of


class Tap(NamedTuple):
    """A net as it arrives somewhere, so long after it left its driver. ``node`` ends its route."""

    net: Net
    early: float = 0.0
    late: float = 0.0
    node: int = -1

    def after(self, delay: Delay) -> "Tap":
        return Tap(self.net, self.early + delay.early, self.late + delay.late, self.node)


class Launch(NamedTuple):
    output: Net
    clock: Tap
    delay: Delay


class Check(NamedTuple):
    cell: str
    pin: str
    data: Tap
    clock: Tap
    setup: float
    hold: float


class Lut(NamedTuple):
    """A LUT that is no memory. ``pin_delays`` are part of its ``inputs``."""

    table: int
    inputs: list[Tap]
    pin_delays: list[float]
    output: Net
    is_split: bool  # whether its lower half has an output too


class Relay(NamedTuple):
    """What only repeats the net ``source``: its features, and the nodes of its input pins."""

    source: Net
    features: list[str]
    pins: list[int]


class Fault(NamedTuple):
    """Bits that make no sense, and the tiles that they may belong to."""

    tiles: list[str]
    text: str


class Chip:
    """A configured FPGA: its ``circuit``, that circuit's timing, and the ``faults`` of its bits.

    Decoding takes each feature that it understands out of ``features``. ``luts`` has
    those in use by name. ``relays`` has the clock buffers, and the second pins of LUTs' outputs,
    by the net that each drives.
    """

    def __init__(self, die: Die, features: Features) -> None:
        self.die, self.features = die, features
        self.routing = Routing(nodes_of(die), features)
        self.circuit = Circuit()
        self.luts: dict[str, Lut] = {}
        self.relays: dict[Net, Relay] = {}
        self.arcs: list[tuple[Tap, Net]] = []
        self.launches: list[Launch] = []
        self.checks: list[Check] = []
        self.faults: list[Fault] = []
        self.ends: list[int] = []  # the nodes of the pins that are in use
        self.idle_ends: list[int] = []  # and of those that a cell in use ignores

    def gate(self, table: int, *taps: Tap, output: Net | None = None) -> Tap:
        """A gate whose delay is part of its taps."""
        output = self.circuit.gate(table, *(tap.net for tap in taps), output=output)
        self.arcs += [(tap, output) for tap in taps]
        return Tap(output)

    def invert(self, tap: Tap, when: object) -> Tap:
        return self.gate(INVERTER, tap) if when else tap


class Site:
    """A site of a tile. Its features are those that start with ``prefix`` and a dot."""

    def __init__(self, chip: Chip, tile: Tile, site: str, prefix: str) -> None:
        self.chip, self.tile, self.name = chip, tile, f"{tile.name}.{prefix}"
        self._pins, self._prefix = tile.type.sites[site], f"{prefix}."
        self._features = chip.features.get(tile.name, {})

    def names(self) -> list[str]:
        """The features that are set and not yet taken."""
        start = len(self._prefix)
        return [name[start:] for name in self._features if name.startswith(self._prefix)]

    def take(self, feature: str) -> int:
        return self._features.pop(self._prefix + feature, 0)

    def choice(self, field: str, options: Iterable[object]) -> str | None:
        """Take the first option that is set. A second one stays, as a fault."""
        return next((str(option) for option in options if self.take(f"{field}{option}")), None)

    def node(self, pin: str) -> Net:
        """The node at a pin, which for an output is also the net that it drives."""
        return self.chip.routing.nodes.at(self.tile, self._pins[pin].wire)

    def is_routed(self, pin: str) -> bool:
        return bool(self.chip.routing.switched.item(self.node(pin)))

    def pin_delay(self, pin: str) -> Delay:
        return self._pins[pin].delay

    def optional(self, pin: str, feature: str, otherwise: Net) -> Tap:
        """An input that counts only if ``feature`` is set."""
        if self.take(feature):
            return self.input(pin)
        self.chip.idle_ends.append(self.node(pin))
        return Tap(otherwise)

    def input(self, pin: str) -> Tap:
        routing, node, delay = self.chip.routing, self.node(pin), self.pin_delay(pin)
        self.chip.ends.append(node)
        early, late = routing.early.item(node) + delay.early, routing.late.item(node) + delay.late
        return Tap(routing.root.item(node), early, late, node)

    def drive(self, pin: str, tap: Tap, delay: Delay = INSTANT) -> None:
        self.chip.gate(BUFFER, tap.after(delay), output=self.node(pin))

    def fault(self, text: str) -> None:
        self.chip.faults.append(Fault([self.tile.name], f"{self.name} {text}"))
