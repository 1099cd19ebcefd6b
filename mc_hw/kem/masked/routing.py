"""The addresses, selects and enables with which a step passes through the pipeline."""

from collections.abc import Iterable, Sequence
from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...gates.masked.operation import LANES, OPERATION
from ...gates.prim.logic import delay, gate, or_all
from . import pipeline
from .instructions import PLAIN_BUS, REVEALED, SHARED_BUS, Space
from .sequencer import step_layout

_ISSUE = -1
# For each space, the stage of its bit of `reads` or `writes`.
_READS = {
    **dict.fromkeys((Space.KEPT, Space.PRODUCT), pipeline.READ[Space.KEPT]),
    **dict.fromkeys((*PLAIN_BUS, Space.SECRET_PORT), pipeline.OPERANDS - 1),
    Space.SPONGE: pipeline.OPERANDS,
}
_WRITES = {
    **pipeline.WRITE,
    **dict.fromkeys((Space.PUBLIC_PORT, Space.ALARM), pipeline.REVEALED),
    Space.SECRET_PORT: pipeline.HELD,
}
SOURCES = ((Space.NOWHERE,), (Space.REGISTERS,), PLAIN_BUS, SHARED_BUS)
"""What each value of an operand's select stands for."""


def routes_of(address_bits: int) -> data.StructLayout:
    """Each field is a part of a step, in the stage in which it is needed."""

    def flags(spaces: Iterable[Space]) -> data.StructLayout:
        return data.StructLayout({space.name.lower(): 1 for space in spaces})

    places = ("plain", "shared", "digest", "result", "held", "revealed")
    return data.StructLayout(
        {
            **{f"{place}_address": address_bits for place in places},
            "register_addresses": data.ArrayLayout(address_bits, 3),
            "reads": flags(_READS),
            "sources": data.ArrayLayout(range(len(SOURCES)), 3),
            "operation": OPERATION,
            "shift": range(LANES),
            **dict.fromkeys(("holding", "revealing", "secret_leaves"), 1),
            "writes": flags(_WRITES),
        }
    )


def _at(m: Module, stage: int, value: Value, name: str, since: int = _ISSUE) -> Signal:
    return delay(m, value, name, stage - since, reset=True)


def _is_in(space: Any, spaces: Sequence[Space]) -> Value:
    return space.as_value().matches(*spaces)


class Routing(wiring.Component):
    """Makes ``routes`` of the steps that are ``issuing``."""

    def __init__(self, address_bits: int) -> None:
        step, routes = step_layout(address_bits), routes_of(address_bits)
        super().__init__({"issuing": In(1), "step": In(step), "routes": Out(routes)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._operands(m)
        self._result(m)
        return m

    def _operands(self, m: Module) -> None:
        step, routes = self.step, self.routes
        spaces, addresses = list(step.spaces)[:3], list(step.addresses)[:3]
        for name, bus in (("plain", PLAIN_BUS), ("shared", SHARED_BUS)):
            chosen = or_all(gate(_is_in(s, bus), a) for s, a in zip(spaces, addresses, strict=True))
            m.d.comb += routes[f"{name}_address"].eq(_at(m, 0, chosen, name))
        digest = _at(m, pipeline.READ[Space.SPONGE], routes.shared_address, "digest", 0)
        m.d.comb += routes.digest_address.eq(digest)
        for space, stage in _READS.items():
            name, used = space.name.lower(), or_all(each == space for each in spaces)
            m.d.comb += routes.reads[name].eq(_at(m, stage, self.issuing & used, f"reads_{name}"))
        for n, (space, address) in enumerate(zip(spaces, addresses, strict=True)):
            source = or_all(gate(_is_in(space, bus), code) for code, bus in enumerate(SOURCES))
            source = _at(m, pipeline.OPERANDS, gate(self.issuing, source), f"source{n}")
            address = _at(m, pipeline.READ[Space.REGISTERS], address, f"address{n}")
            m.d.comb += [routes.register_addresses[n].eq(address), routes.sources[n].eq(source)]
        job = Cat(gate(self.issuing, step.operation.as_value()), step.shift)
        m.d.comb += Cat(routes.operation, routes.shift).eq(_at(m, pipeline.OPERANDS, job, "job"))

    def _result(self, m: Module) -> None:
        routes, decoding = self.routes, pipeline.RESULT - 1
        target = _at(m, decoding, gate(self.issuing, self.step.spaces[3].as_value()), "target")
        address, since = self.step.addresses[3], _ISSUE
        stages = {"result": pipeline.RESULT, "held": pipeline.HELD, "revealed": pipeline.REVEALED}
        for name, stage in stages.items():
            address, since = _at(m, stage, address, name, since), stage
            m.d.comb += routes[f"{name}_address"].eq(address)

        def flag(stage: int, name: str, *spaces: Space) -> Signal:
            return _at(m, stage, target.matches(*spaces), name, decoding)

        for space, stage in _WRITES.items():
            name = space.name.lower()
            m.d.comb += routes.writes[name].eq(flag(stage, f"writes_{name}", space))
        held = (Space.SPONGE, Space.KEPT, Space.SECRET_PORT, *REVEALED)
        m.d.comb += [
            routes.holding.eq(flag(pipeline.RESULT, "holding", *held)),
            routes.revealing.eq(flag(pipeline.HELD, "revealing", *REVEALED)),
            routes.secret_leaves.eq(delay(m, routes.writes.secret_port, "leaves", reset=True)),
        ]
