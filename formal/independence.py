"""The proof that some ports do not depend on some inputs: one induction step on two copies.

The netlist tells which state the secrets can reach. The invariant is that all other state is equal
in the two copies, so they share it; the secrets and the state that they reach are free in each.
The solver then shows that the watched ports, and the next value of the shared state, agree. It does
not trust the analysis: a bit that was wrongly shared makes the step fail.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from amaranth import Cat, ClockDomain, Instance, Module, Signal, Value
from amaranth.back import rtlil
from amaranth.lib import wiring

from mc_hw.gates.prim.declassify import DECLASSIFIED
from mc_hw.tools.netlist import Bit, Netlist, flat_netlist, flat_ports

from .flow_graph import FlowGraph, Node
from .harness import Harness


@dataclass(frozen=True)
class Ports:
    """Parts of a component's ports, by name."""

    secret: Mapping[str, Value]
    watched: Mapping[str, Value]


def _netlist(component: wiring.Component, ports: Ports) -> Netlist:
    m = Module()
    m.domains.sync = domain = ClockDomain()
    m.submodules.dut = component
    inputs = [v for flow, v in flat_ports(component).values() if flow == wiring.In]
    outputs = {}
    for name, value in {**ports.secret, **ports.watched}.items():
        outputs[f"port:{name}"] = Signal(len(value))
        m.d.comb += outputs[f"port:{name}"].eq(value)
    signals = [domain.clk, domain.rst, *(v for v in inputs if isinstance(v, Signal))]
    named = {f"input{index}": signal for index, signal in enumerate(signals)} | outputs
    design = rtlil.convert(m, ports={n: (s, None) for n, s in named.items()}, emit_src=False)
    return flat_netlist(design)


def _step_module(
    netlist: Netlist, shared: Sequence[Node], checked: Sequence[Node]
) -> tuple[str, int]:
    """The logic between ``shared`` and ``checked``, and the width of its other input."""
    logic = [cell for cell in netlist.cells if "Y" in cell.outputs]
    drivers: dict[Node, Any] = {bit: cell for cell in logic for bit in cell.outputs["Y"]}
    known, needed, pending = set(shared), {}, list(checked)
    private: list[Node] = []
    while pending:
        bit = pending.pop()
        if bit in known or isinstance(bit, str):
            continue
        known.add(bit)
        if bit not in drivers:
            private.append(bit)
        elif drivers[bit].name not in needed:
            needed[drivers[bit].name] = drivers[bit]
            pending += [b for bits in drivers[bit].inputs.values() for b in bits]

    # A declassified bit loses its driver.
    spare, cut = count(10**9), set(shared)
    cells = {}
    for name, cell in needed.items():
        result = [next(spare) if bit in cut else bit for bit in cell.outputs["Y"]]
        cells[name] = {**netlist.module["cells"][name], "connections": {**cell.inputs, "Y": result}}
    names = {name: {"bits": bits} for name, bits in netlist.nets.items() if known.issuperset(bits)}
    ports = {
        "shared": {"direction": "input", "bits": [*shared, next(spare)]},
        "private": {"direction": "input", "bits": [*private, next(spare)]},
        "checked": {"direction": "output", "bits": list(checked)},
    }
    module = {"ports": ports, "cells": cells, "netnames": names}
    return json.dumps({"modules": {"step": module}}), len(private) + 1


def _paths(graph: FlowGraph, netlist: Netlist, ports: Ports, cone: dict[Node, Node]) -> list[str]:
    def bits(name: str) -> list[Bit]:
        return netlist.outputs[f"port:{name}"]

    paths = []
    for secret in ports.secret:
        nearest = next(filter(set[Node](bits(secret)).__contains__, cone), None)
        if nearest is not None:
            between, end = graph.state_on_path(cone, nearest)
            port = next(name for name in ports.watched if end in bits(name))
            inner = (name.removeprefix("dut.").replace("__", ".") for name in between)
            paths.append(" -> ".join(dict.fromkeys([secret, *inner, port])))
    return paths


def require_independence(
    h: Harness, component: wiring.Component, ports: Ports, *, within_a_cycle: bool = False
) -> None:
    """Claim that the watched ports never depend on the secret ones, or not ``within_a_cycle``."""
    netlist = _netlist(component, ports)

    def bits(names: Iterable[str]) -> list[Bit]:
        return [bit for name in names for bit in netlist.outputs[f"port:{name}"]]

    inputs = {bit for port in netlist.inputs.values() for bit in port}
    for name in ports.secret:
        if not inputs.issuperset(bits([name])):
            raise ValueError(f"the secret {name} is not an input of the component")
    markers = [] if within_a_cycle else netlist.attribute(DECLASSIFIED)
    declassified = {bit for marker, _ in markers for bit in marker if isinstance(bit, int)}
    h.notes += sorted({f"declassified: {reason}" for _, reason in markers})

    graph = FlowGraph(netlist, declassified)
    secrets, watched = set(bits(ports.secret)) - declassified, bits(ports.watched)
    cone = graph.cone(watched, through_state=not within_a_cycle)
    registers = {bit for bit in cone if bit in graph.stored and graph.stored[bit].type == "$dff"}
    settled = registers if within_a_cycle else set()
    tainted = graph.affected(secrets, (node for node in cone if node not in settled))
    clean = [node for node in cone if node not in tainted]
    state = [bit for bit in clean if bit in graph.stored]
    shared = state + [bit for bit in clean if bit in inputs or bit in declassified]
    following = [b for bit in state if bit not in settled for b in graph.determinants(bit)]
    checked = list(dict.fromkeys([*watched, *following]))
    h.diagnosis = "; ".join(_paths(graph, netlist, ports, cone))

    h.files["step.json"], private_bits = _step_module(netlist, shared, checked)
    h.script.append("read_json step.json")
    common = h.any(len(shared) + 1)
    privates = [h.any(private_bits) for _ in "ab"]
    results = [Signal(len(checked), name=f"checked_{copy}") for copy in "ab"]
    for copy, private, result in zip("ab", privates, results, strict=True):
        h.m.submodules[copy] = Instance(
            "step", i_shared=common, i_private=private, o_checked=result
        )
    h.require(results[0] == results[1])
    h.cover((privates[0] != privates[1]) & Cat(results).any())
