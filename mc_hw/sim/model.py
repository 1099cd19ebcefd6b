"""Compiles a component to a shared library: Amaranth, then Yosys, then C."""

import ctypes
import sys
from ctypes import c_char_p, c_int, c_uint64, c_void_p
from functools import cache
from pathlib import Path

import amaranth
from amaranth import ClockDomain, Module, Signal
from amaranth.back import rtlil
from amaranth.lib import wiring

from ..garbage import uncollected
from ..kem import HQC, McEliece
from ..mutants import Mutant
from ..tools.cache import cached, processor, source_digest
from ..tools.netlist import flat_netlist, flat_ports
from ..tools.programs import compiler, quickest_yosys
from .codegen import PREPARATION, generate

_PACKAGE = Path(__file__).parents[1]
_HARNESS = _PACKAGE / "sim/bench.c"
_COMPILER_SOURCES = ("tools/netlist.py", "sim/*.py", "sim/*.c")
_HARDWARE_SOURCES = ("spec/**/*.py", "gates/**/*.py", "kem/**/*.py")
_LIBRARY = "bench.dll" if sys.platform == "win32" else "bench.so"
_FLAGS = ["-O1", "-g0", "-w", "-shared", "-fPIC", "-fvisibility=hidden"]

_PROTOTYPES = {
    "layout": (c_char_p,),
    "open": (c_void_p, c_uint64),
    "close": (None, c_void_p),
    "record": (c_int, c_void_p, c_char_p, c_void_p, c_uint64),
    "count_toggles": (None, c_void_p, c_void_p, c_uint64),
    "collect_toggles": (c_void_p, c_void_p, c_void_p),
    "add_stream": (None, c_void_p, c_int, c_void_p, c_void_p, c_void_p, c_uint64),
    "stall": (None, c_void_p, c_uint64, c_uint64),
    "send": (None, c_void_p, c_uint64, c_char_p, c_uint64),
    "cancel": (c_uint64, c_void_p, c_uint64),
    "logged": (c_uint64, c_void_p, c_uint64),
    "faults": (c_uint64, c_void_p, c_uint64),
    "cycle": (c_uint64, c_void_p),
    "settle": (None, c_void_p),
    "on_demand": (None, c_void_p, c_uint64, c_int),
    "run": (c_uint64, c_void_p, c_uint64, c_uint64, c_uint64),
    "collect": (c_void_p, c_void_p, c_uint64),
}


def _design(component: wiring.Component) -> str:
    m = Module()
    m.domains.sync = domain = ClockDomain()
    m.submodules.dut = component
    ports = {"clk": (domain.clk, None), "rst": (domain.rst, None)}
    for name, (flow, value) in flat_ports(component).items():
        port = Signal(max(1, len(value)))
        ports[f"port:{name}"] = (port, None)
        if flow == wiring.Out:
            m.d.comb += port.eq(value)
        elif isinstance(value, Signal):
            m.d.comb += value.eq(port)
    with uncollected():
        return rtlil.convert(m, ports=ports, emit_src=False)


@cache
def _digest(patterns: tuple[str, ...]) -> str:
    return source_digest(_PACKAGE, patterns)


def _identity(component: wiring.Component) -> str | None:
    """What determines one of our cores. Elaborating it, only to look it up, would take seconds."""
    # A planted mutant changes the hardware, and no file.
    if type(component) not in (HQC, McEliece) or Mutant.in_effect:
        return None
    component._MustUse__used = True  # or Amaranth warns that it was never elaborated
    return f"{component!r} {component.params!r} {_digest(_HARDWARE_SOURCES)} {amaranth.__version__}"


def load_model(component: wiring.Component, *, probes: bool) -> ctypes.CDLL:
    """Build the component's simulator unless the cache has it, and load it."""
    identity = _identity(component)
    design = None if identity else _design(component)
    cc, yosys = compiler(), quickest_yosys()

    def build(folder: Path) -> None:
        cc.require()
        netlist = flat_netlist(design or _design(component), PREPARATION, tool=yosys)
        (folder / "model.c").write_text(generate(netlist, probes=probes))
        (folder / "bench.c").write_bytes(_HARNESS.read_bytes())
        cc.run([*_FLAGS, "bench.c", "-o", _LIBRARY], folder)

    tools = [_digest(_COMPILER_SOURCES), yosys.version, cc.version, processor()]
    library = ctypes.CDLL(str(cached(_LIBRARY, [identity or design, probes, tools], build)))
    for name, (result, *arguments) in _PROTOTYPES.items():
        function = getattr(library, f"bench_{name}")
        function.restype, function.argtypes = result, arguments
    return library
