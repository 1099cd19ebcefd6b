"""What the wires of a masked component are for: shares, masks, and the gadgets' registers."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from amaranth import Shape
from amaranth.hdl import ShapeCastable
from amaranth.lib import data, wiring

from mc_hw.gates.masked.gadgets import FRESH, GADGET, Shared
from mc_hw.tools.netlist import Bit, Netlist

from .graph import Graph


class Role(NamedTuple):
    """Bit ``place`` of a register of a ``gadget``, on the side of ``share``."""

    gadget: str
    kind: str
    share: int
    place: int
    reason: str


def _layout(shape: Any) -> data.Layout | None:
    while isinstance(shape, ShapeCastable) and not isinstance(shape, data.Layout):
        shape = shape.as_shape()  # such as a class of `data.Struct`
    return shape if isinstance(shape, data.Layout) else None


def _shares(shape: Any, start: int = 0) -> Iterator[tuple[int, int]]:
    """The places of both shares of each secret bit in a value of this shape."""
    if isinstance(shape, Shared):
        width = Shape.cast(shape.elem_shape).width
        yield from ((start + bit, start + width + bit) for bit in range(width))
    else:
        for _, field in _layout(shape) or ():
            yield from _shares(field.shape, start + field.offset)


def _with_fields(name: str, shape: Any, bits: list[Bit]) -> Iterator[tuple[str, list[Bit]]]:
    yield name, bits
    if isinstance(layout := _layout(shape), data.StructLayout):
        for key, field in layout:
            yield from _with_fields(
                f"{name}.{key}", field.shape, bits[field.offset :][: field.width]
            )


class Wiring(Graph):
    """``secrets`` are the pairs of inputs that are shares, and ``results`` those of outputs.

    ``plain`` are the inputs that are secrets in the clear. ``random`` are the nets that are fresh
    in each cycle: the inputs called so, and the outputs of the ``generators``.
    """

    def __init__(
        self,
        netlist: Netlist,
        component: wiring.Component,
        random: Iterable[str] = (),
        plain: Iterable[str] = (),
    ) -> None:
        super().__init__(netlist)
        members = component.signature.flatten(component)
        shapes = {"__".join(map(str, path)): member.shape for path, member, _ in members}
        self.secrets, self.results = (
            [
                (bits[first], bits[second])
                for port, bits in ports.items()
                for first, second in _shares(shapes.get(port))
            ]
            for ports in (netlist.inputs, netlist.outputs)
        )
        self._inputs = {
            name: part
            for port, bits in netlist.inputs.items()
            for name, part in _with_fields(port.replace("__", "."), shapes.get(port), bits)
        }
        self.plain = [bit for name in plain for bit in self.input(name)]
        if not self.secrets and not self.plain:
            raise ValueError("the component has no input with the shape Shared, and none is plain")
        self.generators = self._generators()
        self.generated = {bit for bits in self.generators for bit in bits}
        self.random = self.generated | {bit for name in random for bit in self.input(name)}
        shared = {bit for pair in self.secrets for bit in pair}
        if self.random & shared:
            raise ValueError("a port cannot be both shared and random")
        if not (self.random | shared).isdisjoint(self.plain):
            raise ValueError("a plain port cannot be shared or random too")

    def _generators(self) -> list[tuple[Bit, ...]]:
        """The masks of each, which are taken as fresh if nothing speaks against that."""
        numbers = {tuple(bits): number for _, bits, number in self.marked(FRESH)}
        if len(set(numbers.values())) != len(numbers):
            raise ValueError(
                "two generators have one number, so one seed would give the same masks"
            )
        inputs = (bits for port, bits in self._inputs.items() if port not in ("rst", "wipe"))
        seeded = self.reach(bit for bits in inputs for bit in bits) if numbers else {}
        if any(seeded.keys().isdisjoint(bits) for bits in numbers):
            raise ValueError("no input reaches the seed of a generator")
        return list(numbers)

    def input(self, port: str) -> list[Bit]:
        """A port, or a field of one."""
        if port not in self._inputs:
            names = ", ".join(sorted(self._inputs.keys() - {"clk", "rst"}))
            raise ValueError(f"an input must be one of {names}, not {port!r}")
        return self._inputs[port]

    @cached_property
    def roles(self) -> dict[Bit, Role]:
        roles = {}
        for scope, bits, mark in self.marked(GADGET):
            number, kind, share, *reason = mark.split(" ", 3)
            for place, bit in enumerate(bits):
                if bit in self.registers:
                    roles[bit] = Role(f"{scope}#{number}", kind, int(share), place, "".join(reason))
        return roles
