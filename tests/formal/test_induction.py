"""An induction that looks several cycles back proves more, and nothing that is false."""

import math

import pytest
from mc_hw.formal.logic.induction import answers
from mc_hw.formal.logic.machine import Access, Machine
from mc_hw.formal.logic.word import Word


def failures(machine):
    return {answer.label for answer in answers(machine, [{}], math.inf) if answer.trace}


def delayed(machine, value, initials):
    for initial in initials:
        register = machine.ghost("stage", 1, initial)
        register.set(value)
        value = register
    return value


@pytest.mark.parametrize("kind", ["promise", "require"])
@pytest.mark.parametrize(("depth", "passes"), [(1, False), (2, False), (4, True)])
def test_a_pipeline_needs_no_invariants_within_the_depth(kind, depth, passes):
    machine = Machine()
    with machine.looking_back(depth):
        getattr(machine, kind)("empty", ~delayed(machine, 0, [0, 0, 0]))
    assert failures(machine) == (set() if passes else {"empty"})


@pytest.mark.parametrize("kind", ["promise", "require"])
@pytest.mark.parametrize("cycle", range(4))
def test_each_of_the_first_cycles_is_checked(kind, cycle):
    machine = Machine()
    initials = [int(stage == 3 - cycle) for stage in range(4)]
    with machine.looking_back(4 + (kind == "require")):
        getattr(machine, kind)("empty", ~delayed(machine, 0, initials))
    assert failures(machine) == {f"empty, in cycle {cycle}"}


def test_a_promise_cannot_rest_on_what_is_assumed_in_its_own_cycle():
    machine = Machine()
    free = Word.unknown(machine.circuit, 1)
    machine.assume("low", ~free)
    with machine.looking_back(3):
        machine.promise("promised", ~free)
    assert "promised" in failures(machine)


@pytest.mark.parametrize("is_zeroed", [False, True])
def test_a_memory_starts_with_zeros_only_if_it_is_said_to(is_zeroed):
    machine = Machine()
    address = machine.constant("address", 2).bits
    machine.writes["words"] = [Access("words", address, [0], [0])]
    machine.promise("zero", machine.read("words", address, 1) == 0)
    machine.zeroed |= {"words"} if is_zeroed else set()
    assert bool(failures(machine)) != is_zeroed
