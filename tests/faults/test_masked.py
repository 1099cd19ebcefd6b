"""The masked core at toy size: what it withstands, and that each countermeasure is needed."""

from contextlib import ExitStack
from functools import cache
from random import Random

import pytest

from mc_hw.faults import Flip
from mc_hw.faults.campaign import Campaign, Selection
from mc_hw.faults.cores import CoreTarget
from mc_hw.faults.exchanges import ACCEPTED, EXCHANGES
from mc_hw.kem import HQC, Op
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.masked import datapath, programs, sequencer, shell_commands
from mc_hw.mutants import Mutant

from support import TOY, cases

# Each harms a part of its own, so one build serves them all.
WEAKENINGS = [
    Mutant(
        sequencer.Sequencer._build,
        'control, alarm = doubled(m, "control", lambda: _Control(image, self._commands))',
        "m.submodules.control = control = _Control(image, self._commands); alarm = 0",
    ),
    Mutant(sequencer._Control.elaborate, "word.as_value().xor() | form.as_value().xor()", "0"),
    Mutant(datapath.Datapath._build, ", during_reset=True", ""),
    Mutant(
        programs.Program.decap,
        "m.let(changes, place(Space.ALARM, 0, CHECKSUM_WORDS), why_public=why)",
        "pass",
    ),
]
ONE_TREE = Mutant(programs.Program.decap, "Comparison(m), Comparison(m)", "[Comparison(m)]")
NO_WIPE = Mutant(shell_commands.Guard.elaborate, "wiping.eq(due | trips)", "wiping.eq(due)")
NO_MASKS = Mutant(shell_commands.Commands.elaborate, "~key_loaded & ~guard.faulted", "~key_loaded")


def choice_of(**options):
    return CoreChoice.of(HQC(TOY, profile="masked", **options))


@cache
def campaign_with(*mutants, **options):
    """It keeps the design that it was made of, so the mutants need not stay planted."""
    with ExitStack() as stack:
        for mutant in mutants:
            stack.enter_context(mutant.planted())
        campaign = Campaign(CoreTarget(choice_of(**options), seed=0))
        if mutants:
            campaign._lanes()
        return campaign


def run(campaign, scenarios="*", count=1, **options):
    return campaign.run(Selection(scenarios=scenarios, count=count, seed=0, **options))


def outcomes(result):
    return {outcome for outcome, runs in result.counts().items() if runs}


def test_all_control_is_guarded_and_no_data_reaches_what_is_doubled():
    sites = campaign_with()._sites
    assert sites.unguarded == []
    assert {each.kind for each in sites.flip_flops if each.guard == "doubled"} == {"control"}
    roms = {each.name for each in sites.flip_flops if each.guard == "rom"}
    assert roms and all(name.startswith("engine.sequencer.") for name in roms)


@pytest.mark.parametrize("count", cases([90, 9000], quick=[90]))
def test_a_flip_of_control_is_harmless_or_detected(count):
    result = run(campaign_with(), count=count, kinds=["control"])
    assert result.findings == []
    assert outcomes(result) == {"harmless", "detected"}


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "options",
    [{}, {"secret_shares": 2, "width": 128}, {"ops": (Op.DECAP,), "width": 32}],
    ids=["plain ports", "shares", "decap only"],
)
def test_nothing_leaks(options):
    result = run(campaign_with(**options), count=3000)
    assert (result.findings, result.unguarded) == ([], [])
    assert outcomes(result) == {"harmless", "detected", "wrong"}


@pytest.mark.exhaustive
def test_lanes_that_raise_an_alarm_end_as_they_do_alone(monkeypatch):
    def runs():
        options = {"bits": "engine.public.*", "kinds": ["memory"]}
        return run(campaign_with(), "decap/honest", 200, **options).runs

    in_lanes = runs()
    monkeypatch.setattr(CoreTarget, "quiet", False)
    assert runs() == in_lanes
    assert {each.outcome for each in in_lanes} == {"harmless", "detected", "wrong"}


@pytest.mark.parametrize("weak", cases([False, True], quick=[False]))
@pytest.mark.parametrize("bits", ["engine.multiplier.secret_bank*", "engine.public.*"])
def test_only_the_checksum_notices_a_flip_in_the_key_at_rest(bits, weak):
    campaign = campaign_with(*WEAKENINGS * weak)
    result = run(campaign, "idle/honest", 12, bits=bits, kinds=["memory"])
    assert outcomes(result) - {"harmless"} == {"wrong" if weak else "detected"}


@pytest.mark.exhaustive
@pytest.mark.parametrize("bits", ["control.counter", "words.*", "forms.*"])
def test_the_sequencer_needs_its_twin_and_its_parity(bits):
    options = {"count": 60, "bits": f"engine.sequencer.{bits}"}
    assert run(campaign_with(), "encap", **options).findings == []
    weak = run(campaign_with(*WEAKENINGS), "encap", **options)
    assert weak.findings != []
    assert "engine.sequencer.control.counter" in weak.unguarded


@pytest.mark.parametrize("weak", cases([False, True], quick=[False]))
def test_a_stray_write_is_noticed_while_the_masks_are_seeded(weak):
    """The datapath rests in reset then, but what it writes to does not."""
    campaign = campaign_with(*WEAKENINGS * weak)
    writes = (each for each in campaign._sites.flip_flops if ".control.writes_" in each.name)
    flips = [Flip("encap", cycle, *each[:2]) for each in writes for cycle in (7, 20)]
    result = run(campaign, flips=flips)
    if weak:
        assert "engine.datapath.control.writes_public_port" in {
            each.flip.name for each in result.findings
        }
    else:
        assert outcomes(result) == {"detected"}


@pytest.mark.exhaustive
def test_a_fault_that_is_reported_but_wipes_nothing_is_wrong():
    result = run(campaign_with(NO_WIPE), "idle/honest", 10, bits="engine.alu.*twin.*")
    assert {(each.outcome, each.detail) for each in result.runs} == {
        ("wrong", "data left after FAULT")
    }


def test_an_alarm_may_come_after_a_decap_has_found_no_key():
    """The last flips of ZEROIZE reach the shell once the next command has begun, without masks."""
    cycles = campaign_with().extent("zeroize").cycles
    late = range(cycles - 8, cycles)
    flips = [Flip("zeroize", cycle, "engine.datapath.control.source1", 0) for cycle in late]
    assert outcomes(run(campaign_with(), flips=flips)) == {"detected"}


@pytest.mark.exhaustive
def test_a_decap_that_leaves_its_masks_as_a_fault_took_its_key_is_wrong():
    result = run(campaign_with(NO_MASKS), "idle/honest", 10, bits="engine.alu.*twin.*")
    assert "FAULT without taking the masks" in {each.detail for each in result.findings}


@pytest.mark.exhaustive
@pytest.mark.parametrize("trees", [1, 2])
def test_one_flip_fools_one_comparison_but_not_two(trees):
    """Each of the program's last results flips, in the lane that has all the forged bits."""
    campaign = campaign_with(*[ONE_TREE] * (trees == 1))
    exchange = EXCHANGES[choice_of().scheme](TOY, Random(0))
    v, forged = (
        int.from_bytes(text[TOY.ring_bytes :], "little")
        for text in (exchange.ciphertext, exchange.forgery)
    )
    lane, cycles = ((v ^ forged).bit_length() - 1) % 128, campaign.extent("decap/forged").cycles
    late = range(cycles - 500, cycles)
    flips = [Flip("decap/forged", cycle, "engine.registers.pending0", lane) for cycle in late]
    leaks = {each.detail for each in run(campaign, flips=flips).findings}
    assert leaks == ({f"{ACCEPTED} on shared_out"} if trees == 1 else set())
