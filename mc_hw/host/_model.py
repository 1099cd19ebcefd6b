"""Compiles a component to a shared library: Amaranth, then Yosys's CXXRTL, then C++."""

import ctypes
import hashlib
import platform
import sys
from collections.abc import Mapping
from ctypes import c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from functools import cache
from importlib import resources
from pathlib import Path

import amaranth
from amaranth import ClockDomain, Module, Mux, Signal, Value
from amaranth.back import rtlil
from amaranth.hdl._ir import PortDirection
from amaranth.lib import wiring

from ..flow._tools import cached, compiler, run_yosys, yosys
from ..kem import HQC

_HARDWARE = ("spec", "gates", "kem")
_LIBRARY = "bench.dll" if sys.platform == "win32" else "bench.so"
_FLAGS = ["-std=c++17", "-O1", "-g0", "-w", "-shared", "-fPIC", "-fvisibility=hidden", "-DNDEBUG"]

_PROTOTYPES = {
    "open": (c_void_p, c_uint64),
    "close": (None, c_void_p),
    "record": (c_int, c_void_p, c_int),
    "port": (c_void_p, c_void_p, c_char_p),
    "add_stream": (None, c_void_p, c_int, c_void_p, c_void_p, c_void_p, c_size_t),
    "stall": (None, c_void_p, c_size_t, c_uint32),
    "send": (None, c_void_p, c_size_t, c_char_p, c_size_t),
    "cancel": (c_size_t, c_void_p, c_size_t),
    "run": (None, c_void_p, c_uint64, c_size_t, c_size_t),
    "settle": (None, c_void_p),
    "cycle": (c_uint64, c_void_p),
    "logged": (c_size_t, c_void_p, c_size_t),
    "faults": (c_uint32, c_void_p, c_size_t),
    "collect": (None, c_void_p, c_size_t, c_void_p, c_void_p),
    "state": (c_char_p, c_void_p, c_size_t, c_void_p, c_void_p),
}


def flat_ports(component: wiring.Component) -> Mapping[str, tuple[wiring.Flow, Value]]:
    """Every signal of a component's signature, by a name such as ``cmd.valid``."""
    return {
        ".".join(map(str, path)): (member.flow, Value.cast(value))
        for path, member, value in component.signature.flatten(component)
    }


def model_port(name: str) -> str:
    return "port__" + name.replace(".", "__")


def _design(component: wiring.Component) -> str:
    m = Module()
    m.domains.sync = domain = ClockDomain()
    m.submodules.dut = component
    observe = Signal()
    inputs = {"clk": domain.clk, "rst": domain.rst, "observe": observe}
    outputs = {}
    for name, (flow, value) in flat_ports(component).items():
        port = Signal(max(1, len(value)), name=model_port(name))
        if flow == wiring.Out:
            # CXXRTL settles in one pass only if no port is driven straight from a flip-flop.
            m.d.comb += port.eq(Mux(observe, value, 0))
            outputs[port.name] = port
        else:
            m.d.comb += value.eq(port) if isinstance(value, Signal) else []
            inputs[port.name] = port
    ports = {name: (port, PortDirection.Input) for name, port in inputs.items()}
    ports |= {name: (port, PortDirection.Output) for name, port in outputs.items()}
    return rtlil.convert(m, ports=ports, emit_src=False)


@cache
def _source_digest() -> str:
    package = Path(__file__).parents[1]
    files = [Path(__file__), *(f for part in _HARDWARE for f in (package / part).rglob("*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()


def _identity(component: wiring.Component) -> str | None:
    """What determines one of our cores. Elaborating it, only to look it up, would take seconds."""
    if type(component) is not HQC:
        return None
    component._MustUse__used = True  # or Amaranth warns that it was never elaborated
    return f"{component!r} {component.params!r} {_source_digest()} {amaranth.__version__}"


def load_model(component: wiring.Component, *, waveforms: bool) -> ctypes.CDLL:
    """Build the component's simulator unless the cache has it, and load it."""
    identity = _identity(component)
    design = None if identity else _design(component)
    harness = resources.files(__package__).joinpath("_bench.cc").read_text()
    commands = ["proc", "flatten -noscopeinfo", "opt -fast -nosdff -nodffe", "opt_reduce"]
    if waveforms:
        commands += ["write_cxxrtl -g4 model.cc"]
    else:
        # A register without a public name would be missing from the state.
        commands += ["opt_clean -purge", "rename -enumerate w:*", "write_cxxrtl -g2 model.cc"]
    flags = _FLAGS + ["-DWAVEFORMS"] * waveforms
    cxx = compiler()

    def build(folder: Path) -> None:
        cxx.require()
        run_yosys(folder, design or _design(component), *commands)
        (folder / "bench.cc").write_text(harness)
        runtime = resources.files("yowasp_yosys") / "share/include/backends/cxxrtl/runtime"
        cxx.run([*flags, f"-I{runtime}", "bench.cc", "-o", _LIBRARY], folder)

    tools = [yosys().version, cxx.version, platform.machine()]
    inputs = [identity or design, harness, commands, flags, tools]
    library = ctypes.CDLL(str(cached(_LIBRARY, inputs, build)))
    for name, (result, *arguments) in _PROTOTYPES.items():
        function = getattr(library, f"bench_{name}")
        function.restype, function.argtypes = result, arguments
    return library
