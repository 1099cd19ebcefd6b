from dataclasses import replace

import pytest
from mc_hw.formal.claims.masked_samplers import MUTANTS, proofs_for, sampling_program
from mc_hw.formal.kem.verdicts import Refuted
from mc_hw.formal.logic.word import Word
from mc_hw.formal.masked.cuts import Gates
from mc_hw.formal.masked.samplers import check_call
from mc_hw.formal.masked.sums import holds_for_every_input, sums_to_zero

from mc_hw.gates.masked.operation import Product

from support import TOY, cases

# With ten positions, a chain of repairs can go through a whole block.
PROOFS = dict(zip(MUTANTS, proofs_for(replace(TOY, wr=10)), strict=True))
PLANTED = [(name, mutant) for name, mutants in MUTANTS.items() for mutant in mutants]


@pytest.mark.parametrize("name", cases(PROOFS, quick=["constant_weight", "expand"]))
def test_each_routine_is_proven_at_toy_size(name):
    assert PROOFS[name].method.check(600, None) == ()


@pytest.mark.parametrize("case", cases(PLANTED, quick=PLANTED[-3:]), ids=lambda case: case[1].old)
def test_each_mutant_is_refuted_for_its_own_reason(case):
    name, mutant = case
    with pytest.raises(Refuted, match=MUTANTS[name][mutant]):
        PROOFS[name].method.check(600, mutant)


def expansion():
    m = sampling_program(TOY)
    return m, next(call for call in m.calls if call.name == "expand")


def test_a_call_may_not_rely_on_the_rows_that_it_finds():
    m, call = expansion()
    push = next(n for n in call.instructions if m.instructions[n].operation.product == Product.PUSH)
    m.instructions[push] = replace(m.instructions[push], count=7)
    with pytest.raises(Refuted):
        check_call(m, call, TOY)


def test_a_call_like_a_proven_one_may_still_not_change_what_others_use():
    m, call = expansion()
    check_call(m, call, TOY)
    m.instructions.append(m.instructions[call.instructions.start])
    with pytest.raises(Refuted, match="no output"):
        check_call(m, call, TOY)


def test_trying_every_input_finds_the_only_bad_one():
    circuit = Gates()
    number = Word.unknown(circuit, 20)
    assert holds_for_every_input(circuit, (number * 3 >= number).nonzero, float("inf"))
    for bad in (0, 0x9A5C3, 0xFFFFF):
        assert not holds_for_every_input(circuit, (number != bad).nonzero, float("inf"))


def test_a_sum_is_zero_only_in_the_bits_that_were_added():
    circuit = Gates()
    a, b, c = (Word.unknown(circuit, 4) for _ in range(3))
    carries = ((a ^ c) & (b ^ c) ^ c) << 1
    terms = [(1, a), (1, b), (1, c), (-1, a ^ b ^ c)]
    assert sums_to_zero(circuit, [*terms, (-1, carries)], 0, 8)
    assert not sums_to_zero(circuit, [*terms, (-1, carries)], 1, 8)
    assert sums_to_zero(circuit, [*terms, (-1, carries[:4])], 0, 4)
    assert not sums_to_zero(circuit, [*terms, (-1, carries[:4])], 0, 5)
