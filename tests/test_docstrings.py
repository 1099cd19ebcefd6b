"""Docstrings against what they describe: ports, arguments, models, proofs and latencies."""

import ast
import inspect
import math
import re
from fnmatch import fnmatchcase
from functools import cache
from operator import attrgetter

import pytest
from amaranth.lib import stream, wiring
from docstring_parser import DocstringStyle, parse
from mc_hw.formal.catalog import listed_catalog

import mc_hw
from manual import api
from mc_hw import boards, bus, gates, kem
from mc_hw.host import Bench, pack_frame
from mc_hw.spec import Field, hqc

import public_interface
from support import ROOT

FIELD = Field(0x13)
RS = hqc.ReedSolomonCode(length=15, dimension=9, field=FIELD, alpha=2)
RM = hqc.ReedMullerCode(copies=3, order=4)

FRONT_ENDS = (bus.APB, bus.AXI4Lite, bus.Wishbone)
# Arguments that give a component all the ports that it can have.
ARGUMENTS = {
    gates.BenesControlBits: {"bits": 5, "width": 8},
    gates.BenesNetwork: {"bits": 5, "switches": 2},
    gates.BerlekampMassey: {"field": FIELD, "t": 3, "digit_bits": 3},
    gates.ConstantWeightSampler: {"length": 40, "weight": 5},
    gates.DoubleSyndrome: {"field": FIELD, "t": 5, "folds": 2, "lends": True},
    gates.FieldInverter: {"field": FIELD},
    gates.FieldMultiplier: {"field": FIELD},
    gates.FixedWeight: {"length": 100, "weight": 3, "draws": 6, "bits": 7},
    gates.Keccak: {},
    gates.PolynomialEvaluator: {"field": FIELD, "degree": 5, "folds": 4},
    gates.ReedMullerDecoder: {"code": RM, "points": 4},
    gates.ReedMullerEncoder: {"code": RM},
    gates.ReedSolomonDecoder: {"code": RS, "digit_bits": 2},
    gates.ReedSolomonEncoder: {"code": RS},
    gates.RejectionSampler: {"length": 40, "weight": 3, "draws": 6},
    gates.Sorter: {"count": 16, "key_bits": 3},
    gates.SparseMultiplier: {"length": 67, "weights": [7], "lanes": 2, "width": 8},
    gates.Sponge: {"rounds_per_cycle": 1},
    gates.SyndromeEncoder: {"rows": 10, "columns": 19, "width": 16},
    gates.Systemizer: {"rows": 3, "columns": 5, "width": 4, "schedule": "dpea"},
    kem.HQC: {"params": "hqc-1", "profile": "masked"},
    kem.McEliece: {"params": "mceliece348864"},
    gates.RandomGenerator: {},
    gates.Trivium: {},
    **{kind: {"dma": True, "secret_ports": True} for kind in FRONT_ENDS},
    boards.BoardTop: {"clock_hz": 100e6},
}
PUBLIC = [
    kind
    for package in (gates, kem, bus, boards)
    for kind in (getattr(package, name) for name in package.__all__)
    if inspect.isclass(kind) and issubclass(kind, wiring.Component) and not inspect.isabstract(kind)
]
each_name = attrgetter("__name__")


@pytest.fixture
def unelaborated(monkeypatch):
    """Components that are only looked at need not warn that they were never used."""
    create = wiring.Component.__new__

    def create_silenced(kind, *arguments, **options):
        component = create(kind, *arguments, **options)
        component._MustUse__silence = True
        return component

    monkeypatch.setattr(wiring.Component, "__new__", create_silenced)


def build(kind, **further):
    arguments = ARGUMENTS[kind] | further
    if "core" in inspect.signature(kind).parameters:
        return kind(kem.HQC("hqc-1", export_key=False, profile="masked"), **arguments)
    return kind(**arguments)


def mismatches(component, docstring):
    """Where the sections Parameters and Attributes differ from the component."""
    entries = parse(docstring, DocstringStyle.NUMPYDOC).params
    arguments = [entry.arg_name for entry in entries if entry.args[0] == "param"]
    attributes = {entry.arg_name: entry.type_name for entry in entries if entry.args[0] != "param"}
    real = list(inspect.signature(type(component)).parameters)
    ports = component.signature.members

    found = [f"no argument {name}" for name in arguments if name not in real]
    found += [f"argument {name} is left out" for name in real if name not in arguments]
    found += [f"no attribute {name}" for name in attributes if not hasattr(component, name)]
    found += [f"port {name} is left out" for name in ports if name not in attributes]
    for name in ports.keys() & attributes.keys():
        if not re.fullmatch(f"{_shape(ports[name])}, (secret|public)", attributes[name]):
            found.append(f"port {name} is not {attributes[name]}")
    return found


def _shape(member):
    if member.is_port:
        inner = str(member.shape)
    else:
        inner = "stream" if isinstance(member.signature, stream.Signature) else r"[\w-]+"
    arrays = "".join(rf"\.array\({size}\)" for size in member.dimensions)
    return rf"{member.flow.name}\({inner}\){arrays}"


def literals(label, docstring):
    """What stands in double backquotes on the lines that begin with ``label``."""
    lines = re.findall(rf"^ *{label}\b.*", docstring, re.M)
    return [literal for line in lines for literal in re.findall(r"``(.*?)``", line)]


@cache
def proof_names():
    return [proof.name for proof in listed_catalog()]


def unproven(docstring):
    """The patterns after "Proofs:" that match no proof."""
    patterns = literals("Proofs", docstring)
    return [p for p in patterns if not any(fnmatchcase(name, p) for name in proof_names())]


def docstrings():
    described = ast.Module | ast.ClassDef | ast.FunctionDef
    for path in (*ROOT.glob("mc_hw/**/*.py"), *ROOT.glob("boards/*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, described) and (docstring := ast.get_docstring(node)):
                yield docstring


@pytest.mark.parametrize("kind", PUBLIC, ids=each_name)
def test_a_docstring_names_every_port_and_argument(kind, unelaborated):
    # A generator's two ports stand in for `random`.
    forms = [build(kind), *([build(kind, entropy_port=True)] if kind in FRONT_ENDS else [])]
    found = [set(mismatches(form, inspect.getdoc(kind))) for form in forms]
    absent = {f"no attribute {name}" for name in ("random", "entropy", "alarm")}
    assert set.intersection(*found) == set.union(*found) - absent == set()


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("key_bits :", "keys :", ["no argument keys", "argument key_bits is left out"]),
        ("o : Out", "out : Out", ["no attribute out", "port o is left out"]),
        ("o : Out", "o : In", ["port o is not In(stream), secret"]),
        ("In(1), public", "In(2), public", ["port wipe is not In(2), public"]),
        ("In(1), public", "In(1)", ["port wipe is not In(1)"]),
    ],
)
def test_a_wrong_docstring_is_noticed(old, new, expected, unelaborated):
    docstring = inspect.getdoc(gates.Sorter).replace(old, new)
    assert mismatches(build(gates.Sorter), docstring) == expected


@pytest.mark.parametrize("kind", [k for k in PUBLIC if k is not boards.BoardTop], ids=each_name)
def test_a_component_names_its_proofs_and_a_model_that_exists(kind):
    assert literals("Proofs", kind.__doc__)
    for model in literals("Model", kind.__doc__):
        assert model == "hashlib" or callable(attrgetter(model)(mc_hw))


def test_every_pattern_of_proofs_matches_one():
    citing = [docstring for docstring in docstrings() if "Proofs:" in docstring]
    assert len(citing) > len(PUBLIC)
    for docstring in citing:
        assert re.search(r"^Proofs: ``[^`]+``(, ``[^`]+``)*\.$", docstring, re.M), docstring
        assert unproven(docstring) == []


def test_a_pattern_that_matches_no_proof_is_noticed():
    assert unproven("Proofs: ``sorter/*``, ``shuffler/*``.") == ["shuffler/*"]


def stated_latency(kind, **names):
    """The formula in the docstring, for the arguments that the component is built with."""
    formula = re.search(r"^Latency, .*?: ``(.*?)``", inspect.getdoc(kind), re.M)[1]
    return eval(formula, {"ceil": math.ceil, "log2": math.log2, **ARGUMENTS[kind], **names})


# The words for `i`, and any further names in the formula.
ONE_RUN = {
    gates.BenesControlBits: (range(32), {}),
    gates.BenesNetwork: ([1] * 18, {}),
    gates.BerlekampMassey: ([1] * 6, {"m": FIELD.bits}),
    gates.ConstantWeightSampler: ([1] * 5, {}),
    gates.DoubleSyndrome: ([1, 1 | 1 << 2 * FIELD.bits], {}),
    gates.FieldInverter: ([1], {"latency": 5}),
    gates.FieldMultiplier: ([1], {}),
    gates.PolynomialEvaluator: ([1] * 5, {}),
    gates.ReedMullerDecoder: ([1] * 3, {}),
    gates.ReedMullerEncoder: ([1], {}),
    gates.ReedSolomonDecoder: ([1] * 15, {"m": FIELD.bits, "δ": RS.errors}),
    gates.ReedSolomonEncoder: ([1] * 9, {}),
    gates.RejectionSampler: (range(6), {}),
}


@pytest.mark.parametrize("kind", ONE_RUN, ids=each_name)
def test_latency_from_the_last_input_to_the_first_output(kind):
    bench, (words, names) = Bench(build(kind)), ONE_RUN[kind]
    bench.send("i", words)
    cycles = bench.wait("o")[0].cycle - bench.collect("i")[-1].cycle
    assert cycles == stated_latency(kind, **names)


@pytest.mark.parametrize(
    ("size", "domain", "more"), [(20, 1, 0), (23, 0, 0), (23, 1, 1), (24, 0, 1)]
)
def test_latency_of_the_sponge(size, domain, more):
    bench = Bench(build(gates.Sponge))
    bench.send("cmd", [domain << 3 | 1 << 12])
    bench.send("i", pack_frame(bytes(size), 64))
    cycles = bench.wait("o")[0].cycle - bench.collect("i")[-1].cycle
    assert cycles == stated_latency(gates.Sponge) + more


def test_latency_of_fixed_weight():
    bench = Bench(build(gates.FixedWeight))
    bench.send("cmd", [0])
    bench.send("i", [0x0004_0003_0002_0001, 0])
    cycles = bench.wait("o")[0].cycle - bench.collect("cmd")[0].cycle
    assert cycles == stated_latency(gates.FixedWeight)


def test_latency_of_the_sorter():
    bench = Bench(build(gates.Sorter))
    bench.send("i", [1] * 16)
    cycles = bench.wait("o", 16)[-1].cycle - bench.collect("i")[0].cycle
    assert cycles == stated_latency(gates.Sorter)


def test_latency_of_the_sparse_multiplier():
    bench = Bench(build(gates.SparseMultiplier))
    bench.send("dense", [1] * 9)
    bench.send("sparse", range(7))
    bench.run(20)
    start = bench.cycle
    bench.send("cmd", [0])
    cycles = bench.wait("o")[0].cycle - start
    assert cycles == stated_latency(gates.SparseMultiplier, passes=4, pass_cycles=10)


def test_latency_of_the_syndrome_encoder():
    bench = Bench(build(gates.SyndromeEncoder))
    bench.send("e", [1] * 2)
    bench.send("key", [1] * 15)
    cycles = bench.wait("o", 2)[-1].cycle - bench.collect("key")[-1].cycle
    assert cycles == stated_latency(gates.SyndromeEncoder)


def test_the_reference_has_one_heading_for_each_public_name():
    packages = [name for name in public_interface.PACKAGES if name not in api.PACKAGES]
    assert packages == []
    page = api.pages()["docs/api.md"]
    headings = re.findall(r"^#+ (.*)", page, re.M)
    anchors = [re.sub(r"[^\w-]", "", heading.lower()) for heading in headings]
    assert len(set(anchors)) == len(anchors)
    assert set(re.findall(r"\]\(#(.*?)\)", page)) <= set(anchors)
    assert "berlekampmassey" in anchors
    assert not re.search(r" at 0x|``|:\w+:`", page)
    assert str(ROOT) not in page
