"""A component under a top module whose ports have the names that are usual in Verilog."""

from collections.abc import Iterator
from typing import Any

from amaranth import ClockDomain, Const, Fragment, Module, Signal, Value
from amaranth.back import rtlil
from amaranth.lib import data, wiring

from ...bus import APB, AXI4Lite, Wishbone
from .writer import REGISTER_NAME

_STREAM_NAMES = {
    "payload": "tdata",
    **{n: f"t{n}" for n in ("valid", "ready", "data", "keep", "last")},
}


def _port_name(component: wiring.Component, path: tuple[Any, ...], *, is_input: bool) -> str:
    is_stream = "payload" in path or path[-1] in ("valid", "ready")
    *owner, leaf = (str(part) for part in path if part != "payload" or part == path[-1])
    if owner[:1] == ["bus"] and isinstance(component, AXI4Lite):
        return f"s_axi_{owner[1]}{leaf}"
    if owner == ["bus"] and isinstance(component, Wishbone):
        return f"wb_{leaf.partition('_')[0]}_{'i' if is_input else 'o'}"
    if owner == ["bus"] and isinstance(component, APB):
        return f"s_apb_{leaf}"
    return "_".join([*owner, _STREAM_NAMES.get(leaf, leaf) if owner and is_stream else leaf])


def _pins(component: wiring.Component) -> Iterator[tuple[str, bool, Value]]:
    """Each port's name, that it is an input, and what it is in the component."""
    for path, member, value in component.signature.flatten(component):
        is_input, fields = member.flow == wiring.In, {path: value}
        if isinstance(value, data.View) and isinstance(value.shape(), data.StructLayout):
            fields = {(*path, field): value[field] for field, _ in value.shape()}
        for place, field in fields.items():
            inner = Value.cast(field)
            if len(inner) and not (is_input and isinstance(inner, Const)):
                yield _port_name(component, place, is_input=is_input), is_input, inner


def pins_of(component: wiring.Component) -> dict[str, tuple[bool, int]]:
    """For each port but the clock and the reset: that it is an input, and its width."""
    Fragment.get(component, None)  # or Amaranth warns that it was never used
    return {name: (is_input, len(value)) for name, is_input, value in _pins(component)}


def _registers(fragment: Fragment) -> Iterator[Signal]:
    for domain, statements in fragment.statements.items():
        yield from statements._lhs_signals() if domain != "comb" else ()
    for inner, *_ in fragment.subfragments:
        yield from _registers(inner)


def stream_design(component: wiring.Component, name: str, *, resetn: bool = False) -> str:
    """It in RTLIL."""
    m = Module()
    m.domains.sync = domain = ClockDomain()
    m.submodules.core = component
    ports = [domain.clk, domain.rst]
    if resetn:
        ports = [Signal(name="aclk"), Signal(name="aresetn")]
        m.d.comb += [domain.clk.eq(ports[0]), domain.rst.eq(~ports[1])]
    for port, is_input, inner in _pins(component):
        ports.append(outer := Signal(len(inner), name=port))
        m.d.comb += inner.eq(outer) if is_input else outer.eq(inner)
    fragment = Fragment.get(m, None)
    for register in (registers := list(_registers(fragment))):
        register.attrs[REGISTER_NAME] = register.name
    design = rtlil.convert(fragment, name, ports=ports, emit_src=False)
    for register in registers:  # the component's ports outlive this
        register.attrs.pop(REGISTER_NAME, None)
    return design
