"""The public names, arguments, ports, flags and registers, a line each. Run this to record them."""

import enum
import inspect
import re
from importlib import import_module
from pathlib import Path

import click
from mc_hw.boards.catalog import BOARDS

from mc_hw.bus import AXI4Lite, Wishbone
from mc_hw.cli import main
from mc_hw.flow import companion_files
from mc_hw.flow.export.verilog import stream_design
from mc_hw.host import Device, Port
from mc_hw.kem import HQC, KEM, Op
from mc_hw.spec import PARAMETER_SETS
from mc_hw.tools.netlist import flat_ports

from support import toy_core

RECORD = Path(__file__).with_suffix(".txt")
PACKAGES = [
    *("boards", "bus", "flow", "formal", "gates", "host", "kem", "timing_tests"),
    *("kem.hqc", "kem.mceliece", "spec", "spec.hqc", "spec.keccak", "spec.mceliece"),
]
_C_NAMES = [
    r"^#define (KEM_DEFAULT_POLLS|\w+ .+)",
    r"KEM_\w+ = -?\d+",
    r"^ *\w[^;#{}]+;",
]


def _arguments(path, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name != "self":
            where = "" if each.kind is each.KEYWORD_ONLY else f"{place}: "
            tunable = path.endswith("Config")
            plain = isinstance(each.default, int | float | str | None) and not tunable
            default = "" if each.default is each.empty else f"={each.default!r}" if plain else "=…"
            yield f"{path}({where}{each.name}{default})"


def _members(path, kind):
    if issubclass(kind, enum.Enum):
        yield from (f"{path}.{member.name} = {member.value!r}" for member in kind)
        return
    ours = [base for base in kind.__mro__ if base.__module__.startswith("mc_hw")]
    names = {name for base in ours for name in vars(base)}
    names |= {name for base in ours for name in inspect.get_annotations(base)}
    if "__init__" in names and kind not in (KEM, Device, Port):  # users build none
        yield from _arguments(path, kind)
    for name in sorted(names - {"elaborate"}):
        if not name.startswith("_"):
            yield from _describe(f"{path}.{name}", getattr(kind, name, None))


def _describe(path, value):
    yield path
    if inspect.isclass(value):
        yield from _members(path, value)
    elif callable(value):
        yield from _arguments(path, value)


def _python():
    for package in PACKAGES:
        module = import_module(f"mc_hw.{package}")
        for name in module.__all__:
            yield from _describe(f"{package}.{name}", getattr(module, name))
    yield from (f"set {params.name}: {params.revision}" for params in PARAMETER_SETS.values())


def _command_line():
    yield from (f"board {name}" for name in BOARDS)
    for name, command in main.commands.items():
        for option in command.params:
            choices = option.type.choices if isinstance(option.type, click.Choice) else [""]
            for flag in option.opts:
                yield from (f"mc-hw {name} {flag} {choice}".strip() for choice in choices)


def _ports():
    for wrap in (lambda core: core, AXI4Lite, Wishbone):
        top = wrap(toy_core(ops={Op.KEYGEN}))
        kind = type(top).__name__
        for name, (flow, value) in flat_ports(top).items():
            yield f"port {kind}.{name}: {flow.name} {len(value)}"
        module = stream_design(top, "top").partition("\nend\n")[0]
        for bits, way, name in re.findall(r"wire width (\d+) (\w+put) \d+ +\\(\w+)", module):
            yield f"Verilog {kind}.{name}: {way} {bits}"


def _c_header():
    core = HQC("hqc-1")
    core._MustUse__silence = True
    header = companion_files(core, "kem.v", name="kem", bus="axi-lite")["kem.h"]
    for pattern in _C_NAMES:
        found = re.findall(pattern, re.sub(r" *//.*", "", header), re.M)
        yield from (f"C {' '.join(each.split())}" for each in found)


def listing():
    return {*_python(), *_command_line(), *_ports(), *_c_header()}


def recorded():
    return set(RECORD.read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    # Only adds: a line leaves the record by hand or not at all.
    lines = sorted(recorded() | listing())
    RECORD.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
