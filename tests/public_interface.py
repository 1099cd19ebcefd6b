"""The public names, arguments, ports, flags and registers, a line each. Run this to record them.

The keys of JSON are recorded too, but by hand: only running a command shows them, so the tests that
run it pass its output to ``checked_json``.
"""

import enum
import gc
import inspect
import json
import re
import warnings
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path

import click
from amaranth.hdl import Fragment, UnusedElaboratable
from amaranth.lib import wiring
from mc_hw.boards import BoardTop
from mc_hw.boards.catalog import BOARDS
from mc_hw.timing_tests.campaign import part_of

from mc_hw import gates
from mc_hw.bus import APB, AXI4Lite, Wishbone
from mc_hw.cli import main
from mc_hw.flow import companion_files
from mc_hw.flow.export.ports import stream_design
from mc_hw.host import Device, Port
from mc_hw.kem import HQC, KEM, McEliece, McElieceConfig, Op
from mc_hw.spec import PARAMETER_SETS
from mc_hw.tools.netlist import flat_ports

from support import MCELIECE_TOY, ROUND_4_TOY, TOY, toy_core

RECORD = Path(__file__).with_suffix(".txt")
PACKAGES = [
    *("boards", "bus", "faults", "flow", "formal", "gates", "host", "kem", "soc", "timing_tests"),
    *("kem.hqc", "kem.mceliece", "spec", "spec.hqc", "spec.keccak", "spec.mceliece"),
    *("spec.randomness", "spec.trivium"),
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


def _public():
    for package in PACKAGES:
        module = import_module(f"mc_hw.{package}")
        yield from ((f"{package}.{name}", getattr(module, name)) for name in module.__all__)


def _python():
    for path, value in _public():
        yield from _describe(path, value)
    yield from (f"set {params.name}: {params.revision}" for params in PARAMETER_SETS.values())


def _command_line():
    yield from (f"board {name}" for name in BOARDS)
    for name, command in main.commands.items():
        for option in command.params:
            choices = option.type.choices if isinstance(option.type, click.Choice) else [""]
            for flag in option.opts:
                yield from (f"mc-hw {name} {flag} {choice}".strip() for choice in choices)


def _ports():
    with_ports = [
        partial(APB, dma=True, secret_ports=True, **{port: True})
        for port in ("random_port", "entropy_port")
    ]
    for wrap in (lambda core: core, AXI4Lite, Wishbone, *with_ports):
        top = wrap(toy_core(ops={Op.KEYGEN}))
        kind = type(top).__name__
        for name, (flow, value) in flat_ports(top).items():
            yield f"port {kind}.{name}: {flow.name} {len(value)}"
        module = stream_design(top, "top").partition("\nend\n")[0]
        for bits, way, name in re.findall(r"wire width (\d+) (\w+put) \d+ +\\(\w+)", module):
            yield f"Verilog {kind}.{name}: {way} {bits}"


def _toy_mceliece(**options):
    return McEliece(MCELIECE_TOY, profile=McElieceConfig(block=8), width=32, **options)


def components():
    """One of each public component, and one more where an argument adds ports."""
    field, core = MCELIECE_TOY.field, _toy_mceliece()
    return [
        *(core, toy_core(), AXI4Lite(core), Wishbone(core), BoardTop(core, clock_hz=100e6)),
        APB(core),
        gates.RandomGenerator(),
        gates.Trivium(),
        gates.BenesControlBits(bits=4),
        gates.BenesNetwork(bits=5),
        gates.BerlekampMassey(field, t=5),
        gates.ConstantWeightSampler(length=40, weight=17),
        gates.DoubleSyndrome(field, t=5),
        gates.DoubleSyndrome(field, t=5, lends=True),
        gates.FieldInverter(field),
        gates.FieldMultiplier(field),
        gates.FixedWeight(length=100, weight=9, draws=18, bits=7),
        gates.Keccak(),
        gates.PolynomialEvaluator(field, degree=5),
        gates.ReedMullerDecoder(TOY.rm),
        gates.ReedMullerEncoder(TOY.rm),
        gates.ReedSolomonDecoder(TOY.rs),
        gates.ReedSolomonEncoder(TOY.rs),
        gates.RejectionSampler(length=11, weight=6, draws=19),
        gates.Sorter(count=32, key_bits=9),
        gates.SparseMultiplier(length=131, weights=(7,), width=32),
        gates.Sponge(),
        gates.SyndromeEncoder(rows=21, columns=99, width=16),
        gates.Systemizer(rows=8, columns=16, width=4, schedule="hea"),
    ]


def _component_ports():
    """Without widths, which follow from the arguments."""
    with _unused_hardware():
        ports = {
            (type(component), name, flow)
            for component in components()
            for name, (flow, _) in flat_ports(component).items()
        }
    public = {v for _, v in _public() if inspect.isclass(v) and issubclass(v, wiring.Component)}
    assert {kind for kind, *_ in ports} == public - {KEM}, "add the component to components"
    return (f"component {kind.__name__}.{name}: {flow.name}" for kind, name, flow in ports)


@contextmanager
def _unused_hardware():
    """Hardware that is made and dropped in here need not be elaborated."""
    with warnings.catch_warnings(action="ignore", category=UnusedElaboratable):
        yield
        gc.collect()


def _scopes_with_registers(fragment, scope=""):
    if "sync" in fragment.statements:
        yield scope
    for part, name, _ in fragment.subfragments:
        yield from _scopes_with_registers(part, f"{scope}{name}.")


def _leakage_parts():
    """The instances by which `mc-hw leakage --power` names what leaks."""
    cores = {
        "HQC v5.1": toy_core(),
        "HQC round 4": toy_core(ROUND_4_TOY),
        "McEliece": _toy_mceliece(),
    }
    for kind, core in cores.items():
        for scope in _scopes_with_registers(Fragment.get(core, None)):
            yield f"leakage part of {kind}: {part_of(f'{scope}register')}"


def _c_header():
    core = HQC("hqc-1")
    core._MustUse__silence = True
    header = companion_files(core, "kem.v", name="kem", bus="axi-lite")["kem.h"]
    # The members of these are the driver's own.
    header = re.sub(r"typedef struct \{[^}]*\} kem_(?:frame|job);", "", header)
    for pattern in _C_NAMES:
        found = re.findall(pattern, re.sub(r" *//.*", "", header), re.M)
        yield from (f"C {' '.join(each.split())}" for each in found)


def listing():
    """All but the keys of JSON."""
    hardware = {*_ports(), *_component_ports(), *_leakage_parts()}
    return {*_python(), *_command_line(), *hardware, *_c_header()}


def recorded(prefix=""):
    lines = RECORD.read_text(encoding="utf-8").splitlines()
    return {line for line in lines if line.startswith(prefix)}


def assert_same(expected, present):
    gone, new = ("\n".join(sorted(lines)) for lines in (expected - present, present - expected))
    assert not gone, f"users' programs rely on these:\n{gone}"
    assert not new, f"add these to {RECORD.name}, or make them private:\n{new}"


def _keys(value, path):
    if isinstance(value, list):
        for each in value:
            yield from _keys(each, f"{path}[]")
    # The keys of `parts` are instances, which have lines of their own.
    elif isinstance(value, dict) and not path.endswith(".parts"):
        for key, each in value.items():
            yield f"{path}.{key}"
            yield from _keys(each, f"{path}.{key}")


def checked_json(case, text):
    """Parse a command's output, whose keys must be exactly those recorded under ``case``."""
    result, prefix = json.loads(text), f"JSON {case}: "
    assert_same(recorded(prefix), set(_keys(result, prefix)))
    return result


if __name__ == "__main__":
    # Only adds: a line leaves the record by hand or not at all.
    lines = sorted(recorded() | listing())
    RECORD.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
