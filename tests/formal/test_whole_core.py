"""The proof of a whole core must be able to fail, in each of its checks."""

import json
import math
from copy import copy
from dataclasses import replace

import pytest
from mc_hw.formal import coverage
from mc_hw.formal.claims.toys import HQC_TOY, ROUND_4_TOY
from mc_hw.formal.kem.contracts.shell import Shell
from mc_hw.formal.kem.core import Core
from mc_hw.formal.kem.faults import Fault, random_faults
from mc_hw.formal.kem.harmless import difference
from mc_hw.formal.kem.hqc.equivalence import Equivalence
from mc_hw.formal.kem.hqc.whole import WholeHQC, unit_contracts
from mc_hw.formal.kem.ledger import check_markers, check_parts, check_premises
from mc_hw.formal.kem.network import Network
from mc_hw.formal.kem.order import check_order
from mc_hw.formal.kem.termination import check_termination
from mc_hw.formal.kem.verdicts import Counterexample, Refuted
from mc_hw.formal.kem.witness import check_witness

from mc_hw.gates.prim.ram import WipedMemory
from mc_hw.gates.sampling.scatter import Scatter
from mc_hw.kem import HQCConfig, Op
from mc_hw.kem.engine import units
from mc_hw.kem.engine.hazards import find_hazards
from mc_hw.kem.engine.microcode import move, take_random
from mc_hw.kem.engine.stores import Region
from mc_hw.kem.hqc.units import Datapath
from mc_hw.mutants import Mutant

SCRATCHPADS = {"public": 16, "secret": 8}
SECRET = Datapath.of(HQCConfig()).secret
SIGMA, MESSAGE = Region(SECRET, 160, 8), Region(SECRET, 192, 8)


@pytest.fixture(scope="module")
def whole():
    return WholeHQC(HQC_TOY.build(), math.inf)


@pytest.fixture(scope="module")
def decap(whole):
    return Equivalence(whole.design, whole.network).executions[Op.DECAP]


@pytest.fixture(scope="module")
def monitors(whole):
    return whole.compose()


def design_with(whole, programs):
    [level] = whole.design._levels
    return replace(whole.design, _levels=[replace(level, slots=[programs])])


def check_with_program(whole, op, change):
    programs = {**whole.design.programs, op: change(list(whole.design.programs[op]))}
    design = design_with(whole, programs)
    Equivalence(design, Network(design, whole.core, unit_contracts(design)))


def step_into(program, unit, nth=0):
    return [index for index, step in enumerate(program) if step.sink.unit.name == unit][nth]


def fault_in(core, register, mode):
    nets = core.nets(register)
    number = next(n for n, cell in enumerate(core.cells) if cell.outputs.get("Q") == nets)
    return Fault(number, "D", 0, mode, 0)


def reading(index, region):
    def change(steps):
        steps[index(steps)] = replace(
            steps[index(steps)], source=next(move(region, MESSAGE)).source
        )
        return steps

    return change


@pytest.mark.parametrize(
    ("op", "change", "message"),
    [
        (
            Op.ENCAP,
            lambda steps: [*steps, *move(MESSAGE, SIGMA)],
            "overwrites a part of the loaded",
        ),
        (Op.ENCAP, lambda steps: [*steps, *take_random(MESSAGE)], "the source has no frame"),
        (Op.ENCAP, lambda steps: steps[:-1], "gives no frame on shared_out"),
        (Op.ENCAP, lambda steps: [*steps, *move(MESSAGE, units.CANDIDATES)], "leaves words at"),
        (Op.ENCAP, reading(lambda steps: -1, MESSAGE), "has the wrong form"),
        (
            Op.ENCAP,
            reading(lambda steps: step_into(steps, "encoder"), SIGMA),
            "what was left there",
        ),
        (
            Op.DECAP,
            reading(lambda steps: step_into(steps, "sponge_in", -2), MESSAGE),
            "DECAP's shared_out is not the specification's",
        ),
    ],
)
def test_a_wrong_program_is_refuted(whole, op, change, message):
    with pytest.raises(Refuted, match=message):
        check_with_program(whole, op, change)


def test_every_wait_for_another_unit_is_needed(decap):
    """Or it is one that only the order of the core's inputs asks for."""
    waits = find_hazards(decap.program)
    check_order(decap, waits, SCRATCHPADS)
    for index, wait in enumerate(waits):
        for other in wait.ended:
            fewer = copy(waits)
            fewer[index] = replace(wait, ended=wait.ended - {other})
            with pytest.raises(Refuted, match="may overlap"):
                check_order(decap, fewer, SCRATCHPADS)


def test_a_deadlock_is_found(whole, decap):
    waits = find_hazards(decap.program)
    check_termination(whole.network, decap, waits)
    addend = step_into(decap.program, "addend")
    waits[addend + 1] = replace(waits[addend + 1], ended=waits[addend + 1].ended | {addend})
    with pytest.raises(Refuted, match="may never end"):
        check_termination(whole.network, decap, waits)


def test_a_part_without_a_contract_is_named(whole):
    with pytest.raises(Refuted, match=r"verdict has \d+ cells and 0 contracts"):
        check_parts(whole.core, [part for part in whole.parts if part.part != "verdict"])


def test_an_assumption_needs_its_promise(monitors):
    others = {part: monitor for part, monitor in monitors.items() if part.part != "scatter"}
    with pytest.raises(Refuted, match=r"adder assumes what nothing shows: .* holds a word"):
        check_premises(others)


def test_logic_on_a_wire_between_parts_is_refused(whole):
    names = {**whole.core.names, "engine.adder.code.valid": ["1"]}
    with pytest.raises(Refuted, match=r"rm_encoder\.o is not wired straight"):
        Network(whole.design, replace(whole.core, names=names), whole.network.units)


def test_a_further_declassified_bit_is_refused(whole, monitors):
    markers = [*whole.core.markers, (whole.core.nets("engine.verdict.rejected"), "it is fine")]
    with pytest.raises(Refuted, match="declassified"):
        check_markers(replace(whole.core, markers=markers), monitors.values())


def test_only_a_changed_part_is_proven_again(whole, tmp_path, monkeypatch):
    states = [whole.wiped("reset")]
    monkeypatch.setenv("MC_HW_CACHE", str(tmp_path))
    faulty = fault_in(whole.core, "engine.verdict.rejected", "stuck at 0").planted(whole.core)
    for core in (whole.core, faulty):
        scatter = whole.part("scatter")
        whole.induct(scatter, whole.monitor(scatter, core), states)
    assert [stage.cached for stage in whole.stages[-2:]] == [False, True]

    verdict = whole.part("verdict")
    whole.induct(verdict, whole.monitor(verdict), states)
    for _ in range(2):
        with pytest.raises(Counterexample) as failure:
            whole.induct(verdict, whole.monitor(verdict, faulty), states)
    assert "rejected" in failure.value.draw(tmp_path / "trace.vcd").read_text()


def test_a_time_out_is_reported_as_one(whole, tmp_path, monkeypatch):
    monkeypatch.setenv("MC_HW_CACHE", str(tmp_path))
    monkeypatch.setattr(whole, "_seconds", -1)
    with pytest.raises(TimeoutError):
        whole.wiped("reset")


def test_a_memory_that_is_a_word_short_is_refused():
    short = Mutant(WipedMemory._build, "depth=self._words", "depth=self._words - 1")
    with short.planted(), pytest.raises(Refuted, match="a word for each address"):
        Core.of(Scatter(length=600))


def test_a_read_must_not_wait_beyond_its_bytes(whole):
    def change(steps):
        step = next(move(Region(SECRET, 194, 4), SIGMA))
        return [*steps, replace(step, source=replace(step.source, job=step.source.job | beyond))]

    beyond = {"ends_held": 0}
    with pytest.raises(Refuted, match="has none of its bytes"):
        check_with_program(whole, Op.ENCAP, change)


def test_random_is_never_ready_in_a_core_that_needs_none(whole):
    programs = {op: whole.design.programs[op] for op in (Op.LOAD_KEY, Op.DECAP)}
    shell = Shell(design_with(whole, programs))
    with pytest.raises(Refuted, match="no command needs `random`"):
        whole.monitor(shell, replace(whole.core, markers=[]))


class Extra:
    part = "extra"

    def __init__(self, watch):
        self.watch = watch


def test_the_witness_finds_an_empty_claim_and_a_false_assumption(whole):
    def watch(p):
        p.promise("of no use", 1, when=p.signal("status.payload"))
        p.assume("too good to be true", ~p.signal("engine.verdict.rejected"))
        p.promise("sound", ~p.signal("cmd.ready"), when=p.signal("status.valid"))

    with pytest.raises(Refuted) as failure:
        check_witness(whole.network, [Extra(watch)], whole.wiped("reset"), math.inf)
    assert str(failure.value) == (
        "in a simulated run, a claim about extra never applies: of no use; "
        "what extra assumes is broken: too good to be true"
    )


def test_faults_are_caught_or_harmless(whole):
    caught = coverage.judge(whole, fault_in(whole.core, "engine.verdict.checking", "stuck at 0"))
    assert (caught.part, caught.result) == ("verdict", "caught")
    cells = enumerate(whole.core.cells)
    number, cell = next(
        (n, c) for n, c in cells if c.scope == "engine.verdict" and "0" in c.inputs.get("B", ())
    )
    idle = Fault(number, "B", cell.inputs["B"].index("0"), "stuck at 0", 0)
    harmless = coverage.judge(whole, idle)
    assert coverage.summary([caught, harmless]) == {
        "planted": 2,
        "caught": 1,
        "harmless": 1,
        "survivors": [],
    }


def test_a_real_fault_is_not_harmless(whole):
    core, watched = whole.core, whole.monitor(whole.part("verdict"))
    faulty = fault_in(core, "engine.verdict.rejected", "stuck at 0").planted(core)
    assert difference(watched, faulty, "verdict", [], math.inf).startswith("engine.verdict.")
    sound = whole.wiped("zeroize")
    spoilt = sound | dict.fromkeys(core.nets("engine.verdict.rejected"), 1)
    assert difference(watched, core, "verdict", [(sound, sound)], math.inf) is None
    assert difference(watched, core, "verdict", [(sound, spoilt)], math.inf) is not None


def test_faults_follow_from_the_seed(whole):
    first, again, other = (random_faults(whole.core, 20, seed) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("prove --coverage 5", "needs --set, such as"),
        ("prove --coverage 5 --set hqc-1 --profile masked", "does not take the profile masked"),
        ("prove --coverage 0 --set hqc-1", "not in the range"),
        ("prove kem --coverage 5 --set hqc-1", "--coverage and GLOB exclude each other"),
        ("prove --coverage 5 --set hqc-1 --mutants", "--coverage and --mutants exclude"),
        ("prove --seed 3", "--seed needs --coverage"),
    ],
)
def test_bad_usage(run, line, message):
    assert message in run(line, 2).output


def test_a_set_includes_its_whole_core(run):
    line = "prove --list --json --set hqc-192 --ops decap --profile lanes=3"
    rows = {row["name"]: row for row in json.loads(run(line).stdout)}
    assert rows.keys() >= {"kem/hqc-192", "wipe/reset/hqc-192", "wipe/zeroize/hqc-192"}
    kem = rows["kem/hqc-192"]
    assert (kem["kind"], kem["size"], kem["depth"]) == ("equivalence", "real", "unbounded")
    assert "lanes=3" in kem["config"]
    assert sum(line.startswith("axiom: ") for line in kem["assumptions"]) == 4


@pytest.mark.exhaustive
@pytest.mark.parametrize("toy", [HQC_TOY, ROUND_4_TOY], ids=["v5", "round-4"])
def test_a_set_of_the_users_own_is_proven(toy):
    whole = WholeHQC(toy.build(), 1800)
    whole.prove()
    assert whole.stages[-1].name == "witness"


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "options",
    [
        "--set hqc-1 --ops keygen --no-export-key --width 512 --profile keccak_rounds_per_cycle=2",
        "--set hqc-128 --ops encap --width 32 --profile small,lanes=3",
        "--set hqc-1 --ops decap --width 128 --profile small,rm_points=2,rs_digit_bits=4",
    ],
)
def test_other_knobs_are_proven(run, options):
    (row,) = json.loads(run(f"prove kem --json {options}").stdout)
    assert row["result"] == "pass"


@pytest.mark.exhaustive
def test_coverage_reports_as_json(run):
    line = "prove --coverage 3 --seed 1 --json --set hqc-1 --profile small --ops keygen"
    report = json.loads(run(line).stdout)
    assert report["planted"] == report["caught"] + report["harmless"] == 3
    assert report["survivors"] == []
