"""A campaign on any component whose ports are streams."""

from collections.abc import Collection, Sequence
from typing import Any

from amaranth import Fragment, Module, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import Out

from ..checks import check_choice, check_type
from ..tools.netlist import flat_ports
from .campaign import Campaign, Selection
from .payloads import streams_of
from .result import FaultResult
from .scenario import Flip, Scenario
from .sites import KINDS
from .target import Alarm, Target

_RAISED = Alarm("raised_alarm", 1)


class _Watched(wiring.Component):
    """The same ports and registers, and a stream with a word for each cycle of the alarm."""

    def __init__(self, component: wiring.Component, alarm: Value) -> None:
        self._component, self._alarm = component, alarm
        members = component.signature.members
        super().__init__({**members, _RAISED.stream: Out(stream.Signature(1))})
        for name in members:
            setattr(self, name, getattr(component, name))

    def elaborate(self, platform: object) -> Any:
        fragment, raised = Fragment.get(self._component, platform), getattr(self, _RAISED.stream)
        m = Module()
        m.d.comb += [raised.valid.eq(self._alarm.any()), raised.payload.eq(self._alarm.any())]
        fragment.add_subfragment(Fragment.get(m, platform), _RAISED.stream)
        return fragment


def _check_scenarios(component: wiring.Component, scenarios: Sequence[Scenario]) -> None:
    inputs, outputs = (streams_of(component, flow) for flow in (wiring.In, wiring.Out))
    for scenario in scenarios:
        check_type("a scenario", scenario, Scenario, "a Scenario")
        for step in (*scenario.setup, *scenario.steps):
            for name in step.inputs:
                check_choice("a step's input", name, inputs)
            for name in step.outputs:
                check_choice("a step's output", name, outputs)
    if not scenarios or len({scenario.name for scenario in scenarios}) < len(scenarios):
        raise ValueError("there must be one scenario or more, each with a name of its own")


def inject_faults(
    component: wiring.Component,
    scenarios: Sequence[Scenario],
    *,
    count: int = 1000,
    seed: int = 0,
    alarm: str | None = None,
    commands: Collection[str] = (),
    bits: str = "*",
    kinds: Collection[str] = KINDS,
    flips: Sequence[Flip] | None = None,
) -> FaultResult:
    """Run ``scenarios`` ``count`` times in all, each time with one bit flipped.

    ``alarm`` names the output port that reports a fault; a pulse is enough. The words of the input
    streams in ``commands`` count as control. Only bits of these ``kinds`` flip, in registers and
    memories whose names match the glob ``bits``. If ``flips`` are given, just those are run.
    """
    selection = Selection(count=count, seed=seed, bits=bits, kinds=kinds, flips=flips)
    ports, scenarios = flat_ports(component), list(scenarios)
    _check_scenarios(component, scenarios)
    for name in commands:
        check_choice("a stream of commands", name, streams_of(component, wiring.In))
    if alarm is not None:
        check_choice("alarm", alarm, [name for name, (flow, _) in ports.items() if flow == Out])
        component = _Watched(component, ports[alarm][1])
    signal = None if alarm is None else _RAISED
    return Campaign(Target(component, scenarios, alarm=signal, commands=commands)).run(selection)
