import json
import re
from dataclasses import replace
from fnmatch import fnmatchcase

import pytest
from amaranth import Fragment
from mc_hw.formal.catalog import ALL_CORES, catalog, default_catalog
from mc_hw.formal.harness import Harness
from mc_hw.formal.proof import Direct
from mc_hw.formal.runner import run_proof

from mc_hw import gates
from mc_hw.gates.prim.wipe import Wipeable
from mc_hw.kem import Op
from mc_hw.kem.engine.rejection import ImplicitRejection
from mc_hw.mutants import Mutant

from support import cases

PROOFS = {proof.name: proof for proof in catalog(ALL_CORES)}
SECONDS = 3600  # as `mc-hw prove` allows
QUICK = [
    "field/arithmetic",
    "masking/probes/loop",
    "masking/probes/square",
    "sponge/pad",
    "verdict/hqc-5",
]


@pytest.mark.parametrize("name", cases(PROOFS, quick=[*QUICK, "constant-time/hqc-1/tiny"]))
def test_proof_passes(name, tmp_path):
    outcome = run_proof(PROOFS[name], tmp_path, seconds=SECONDS)
    assert outcome.result == "pass", outcome.detail


@pytest.mark.parametrize("name", cases(PROOFS, quick=QUICK))
def test_proof_catches_its_mutants(name, tmp_path):
    outcome = run_proof(PROOFS[name], tmp_path, seconds=SECONDS, mutants=True)
    assert outcome.result == "pass", outcome.detail


def toy_sized():
    """The default proofs. Those about a whole core take long, and name few signals.

    No default set has padded rows.
    """
    for proof in (*default_catalog(), PROOFS["protocol/row-ends/mceliece6960119"]):
        build = proof.shallow or proof.build
        if not isinstance(proof.method, Direct) and "make" not in getattr(build, "keywords", {}):
            yield pytest.param(proof, build, id=proof.name)


@pytest.mark.parametrize(("proof", "build"), list(toy_sized()))
def test_harness_builds(proof, build):
    """Proofs find signals by name, so a rename breaks them before any solver runs."""
    harness = Harness()
    build(harness)
    assert 'FLAVOR "assert"' in harness.model("claims", step=None).files["harness.il"]


def test_every_mutant_still_fits_the_source():
    for proof in PROOFS.values():
        assert proof.mutants, proof.name
    for mutant in {mutant for proof in PROOFS.values() for mutant in proof.mutants}:
        original = mutant.function.__code__
        with mutant.planted():
            assert mutant.function.__code__ != original
        assert mutant.function.__code__ is original


def test_every_public_component_has_a_mutant_in_an_equivalence_proof():
    mutated = {
        mutant.function.__module__
        for proof in PROOFS.values()
        for mutant in proof.mutants
        if proof.kind == "equivalence"
    }
    public = [getattr(gates, name) for name in gates.__all__]
    components = [c for c in public if isinstance(c, type) and issubclass(c, Wipeable)]
    assert components
    for component in components:
        assert any(module.startswith(component.__module__) for module in mutated), component


def test_a_bug_leaves_a_waveform(tmp_path):
    proof = PROOFS["verdict/hqc-1"]
    with proof.mutants[0].planted():
        outcome = run_proof(proof, tmp_path, seconds=600)
    assert outcome.result == "fail"
    assert "rejected" in outcome.waveform.read_text()


def test_a_surviving_mutant_is_a_failure(tmp_path):
    harmless = Mutant(ImplicitRejection._build, "~storing & ~comparing", "~comparing & ~storing")
    proof = replace(PROOFS["verdict/hqc-1"], mutants=(harmless,))
    outcome = run_proof(proof, tmp_path, seconds=600, mutants=True)
    assert (outcome.result, outcome.detail[:17]) == ("fail", "a mutant survived")


def test_a_toy_that_fails_anyway_catches_nothing(tmp_path):
    proof = PROOFS["verdict/hqc-1"]

    def broken(h):
        proof.build(h)
        h.require(h.any())

    outcome = run_proof(replace(proof, shallow=broken), tmp_path, seconds=600, mutants=True)
    assert (outcome.result, outcome.detail) == ("fail", "the toy size fails even without a mutant")


def test_some_mutant_must_break_the_claim(tmp_path):
    proof = PROOFS["retries/judge"]
    _, deep = proof.mutants
    outcome = run_proof(proof, tmp_path, seconds=600, mutants=True)
    assert (outcome.result, outcome.caught_by_invariant) == ("pass", (str(deep),))
    outcome = run_proof(replace(proof, mutants=(deep,)), tmp_path, seconds=600, mutants=True)
    assert (outcome.result, outcome.detail[:26]) == ("fail", "no mutant breaks the claim")


def test_contradictory_assumptions_are_a_failure(tmp_path):
    def build(h):
        value = h.any(4)
        h.assume(value > 5)
        h.require(value != 3)
        h.cover(value == 2)

    outcome = run_proof(replace(PROOFS["field/arithmetic"], build=build), tmp_path, seconds=600)
    assert (outcome.result, outcome.detail) == ("fail", "the cover cannot be reached")


def test_prove_reports_as_json(run):
    (row,) = json.loads(run("prove verdict --set hqc-3 --json").stdout)
    assert row.keys() >= {"name", "kind", "config", "size", "depth", "assumptions", "result"}
    assert (row["name"], row["size"], row["depth"]) == ("verdict/hqc-3", "real", "unbounded")
    assert row["result"] == "pass"


def test_set_chooses_exactly_that_core(run):
    line = "prove --list --json --set hqc-3 --ops encap --width 32 --profile lanes=3"
    rows = {row["name"]: row for row in json.loads(run(line).stdout)}
    assert not [name for name in rows if "decoder" in name]
    config = rows["constant-time/hqc-3"]["config"]
    assert all(part in config for part in ("lanes=3", "--width 32", "--ops encap"))


CORES = {
    f"{core.params.name}/{core.profile}": core
    for core in ALL_CORES
    if not (core.levels or core.key_slots or core.additions)
}
PARTIAL_CORES = {
    f"{name}/{op.name}": replace(CORES[name], ops=(op,))
    for name in ("hqc-1/fast", "hqc-128/fast", "mceliece348864f/fast")
    for op in (Op.KEYGEN, Op.ENCAP, Op.DECAP)
}


def proofs_named_in(fragment):
    for component in fragment.origins or ():
        if line := re.search(r"Proofs: (.*?)\.$", type(component).__doc__ or "", re.M | re.S):
            yield from re.findall("``(.*?)``", line[1])
    for inner, _, _ in fragment.subfragments:
        yield from proofs_named_in(inner)


@pytest.mark.parametrize("name", cases(PARTIAL_CORES, quick=["hqc-1/fast/DECAP"]))
def test_set_has_the_proofs_of_every_part(name):
    core = PARTIAL_CORES[name]
    names = [proof.name for proof in catalog([core], generic=False)]
    design = Fragment.get(core.build(), None)
    patterns = {p for inner, _, _ in design.subfragments for p in proofs_named_in(inner)}
    assert any("sponge" in pattern for pattern in patterns)
    if Op.KEYGEN not in core.ops:
        patterns -= {"columns/*", "exchange/*"}  # jobs that their parts then lack
    assert not [p for p in patterns if not any(fnmatchcase(name, p) for name in names)]


def test_set_has_the_cores_own_field_and_permutation(run):
    line = "prove --list --json --set hqc-128 --profile keccak_rounds_per_cycle=2"
    names = {row["name"] for row in json.loads(run(line).stdout)}
    assert {"field/arithmetic-round-4", "keccak/permutation/2-rounds"} <= names
    assert not {"field/arithmetic", "keccak/permutation", "sponge/absorb"} & names


@pytest.mark.parametrize(
    ("pattern", "name"), [("adder", "adder/sum/hqc-1"), ("adder/*/hqc-256", "adder/sum/hqc-256")]
)
def test_a_name_outside_the_default_run_is_found_too(run, pattern, name):
    rows = json.loads(run(f"prove {pattern} --list --json").stdout)
    assert [row["name"] for row in rows] == [name]


def test_a_time_out_is_no_pass(run):
    output = run("prove field/arithmetic --timeout 0.01 --workdir .", 1).stdout
    assert "unknown: timed out" in output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("prove nothing", "no proof matches 'nothing'"),
        ("prove --width 32", "--width needs --set"),
        ("prove --all --set hqc-1", "exclude each other"),
    ],
)
def test_bad_usage(run, line, message):
    assert message in run(line, 2).output


def test_a_missing_solver_is_no_pass(run, monkeypatch):
    monkeypatch.setenv("MC_HW_ABC", "no-such-abc")
    assert "ABC is missing" in run("prove field", 2).output
