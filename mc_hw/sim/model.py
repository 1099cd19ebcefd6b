"""Compiles a component to a shared library: Amaranth, then Yosys, then C."""

import ctypes
import gzip
import hashlib
import sys
from ctypes import c_char_p, c_int, c_uint64, c_void_p
from functools import cache, cached_property
from pathlib import Path

import amaranth
from amaranth import ClockDomain, Module, Signal
from amaranth.back import rtlil
from amaranth.lib import wiring

from ..garbage import uncollected
from ..kem import HQC, McEliece
from ..mutants import Mutant
from ..tools.cache import cached, processor, source_digest
from ..tools.netlist import Netlist, flat_ports
from ..tools.programs import compiler, quickest_yosys, run_yosys
from .codegen import PREPARATION, generate

_PACKAGE = Path(__file__).parents[1]
_HARNESS = _PACKAGE / "sim/bench.c"
_NETLIST_SOURCES = ("tools/netlist.py", "sim/model.py")
_COMPILER_SOURCES = ("sim/codegen.py", "sim/expressions.py", "sim/parts.py", "sim/bench.c")
_HARDWARE_SOURCES = ("spec/**/*.py", "gates/**/*.py", "kem/**/*.py")
_DIGEST = "design.sha256"
_NETLIST = "netlist.json.gz"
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
    "wake": (None, c_void_p),
    "watch": (None, c_void_p),
    "glimpses": (c_void_p, c_void_p, c_uint64, c_void_p),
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


class Design:
    """A component as the simulators see it. ``key`` is all that determines its netlist."""

    def __init__(self, component: wiring.Component) -> None:
        self._component, self._yosys = component, quickest_yosys()
        tools = [_digest(_NETLIST_SOURCES), PREPARATION, self._yosys.version]
        self.key: list[object] = [self._text_digest(), tools]

    @cached_property
    def _text(self) -> str:
        return _design(self._component)

    def _text_digest(self) -> str:
        """Kept for a core, so that a change to another core's source costs one elaboration."""

        def digest() -> str:
            return hashlib.sha256(self._text.encode()).hexdigest()

        if (identity := _identity(self._component)) is None:
            return digest()
        key = [identity, _digest(_NETLIST_SOURCES)]
        return cached(_DIGEST, key, lambda to: (to / _DIGEST).write_text(digest())).read_text()

    def netlist(self) -> Netlist:
        """Cached, so that all its users know each bit by the same number."""

        def build(folder: Path) -> None:
            run_yosys(folder, self._text, *PREPARATION, "write_json netlist.json", tool=self._yosys)
            packed = gzip.compress((folder / "netlist.json").read_bytes(), compresslevel=1)
            (folder / _NETLIST).write_bytes(packed)

        with uncollected():
            return Netlist(gzip.decompress(cached(_NETLIST, self.key, build).read_bytes()).decode())


def load_model(component: wiring.Component, *, probes: bool) -> ctypes.CDLL:
    """Build the component's simulator unless the cache has it, and load it."""
    design, cc = Design(component), compiler()

    def build(folder: Path) -> None:
        cc.require()
        (folder / "model.c").write_text(generate(design.netlist(), probes=probes))
        (folder / "bench.c").write_bytes(_HARNESS.read_bytes())
        cc.run([*_FLAGS, "bench.c", "-o", _LIBRARY], folder)

    tools = [_digest(_COMPILER_SOURCES), cc.version, processor()]
    library = ctypes.CDLL(str(cached(_LIBRARY, [design.key, probes, tools], build)))
    for name, (result, *arguments) in _PROTOTYPES.items():
        function = getattr(library, f"bench_{name}")
        function.restype, function.argtypes = result, arguments
    return library
