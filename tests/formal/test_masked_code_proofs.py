"""The proofs of the masked machine's code routines, and what they are built on."""

import random
from itertools import product
from math import inf

import pytest
from mc_hw.formal.claims.masked_codes import proofs_for
from mc_hw.formal.kem.verdicts import Refuted
from mc_hw.formal.logic.word import Word
from mc_hw.formal.masked import reed_muller_search as search
from mc_hw.formal.masked.calls import Symbolic, check_frame
from mc_hw.formal.masked.model import Model
from mc_hw.formal.masked.xors import Xors
from mc_hw.formal.runner import run_proof

from mc_hw.kem.masked import reed_solomon
from mc_hw.kem.masked.assembler import Assembler, place
from mc_hw.kem.masked.expressions import ZERO, majority, unzipped
from mc_hw.kem.masked.instructions import Space
from mc_hw.mutants import Mutant
from mc_hw.spec.hqc import ReedMullerCode
from tests.support import TOY, cases

PROOFS = {proof.name: proof for proof in proofs_for(TOY)}


@pytest.mark.parametrize("mutants", cases([False, True], quick=[False]))
@pytest.mark.parametrize("name", PROOFS)
def test_the_toy_routines_are_proven_and_their_mutants_caught(name, mutants, tmp_path):
    outcome = run_proof(PROOFS[name], tmp_path, seconds=300, mutants=mutants)
    assert outcome.result == "pass", outcome.detail


@pytest.mark.parametrize(
    ("mutant", "message"),
    [
        (Mutant(search._zeros, "a ^ b ^ c", "a ^ b"), "miscounted"),
        (Mutant(search._transform, "point ^ code.flip", "point"), "distance"),
        (Mutant(search._peak, "opposed & b_nonzero", "opposed"), "best of four"),
        (Mutant(search._duel, "keys[1] > keys[0]", "keys[1] >= keys[0]"), "better symbol"),
    ],
)
def test_a_wrong_search_is_refuted(mutant, message):
    code = ReedMullerCode(order=4, copies=3, flip=3)
    search.check_search(code, inf)
    with mutant.planted(), pytest.raises(Refuted, match=message):
        search.check_search(code, inf)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda m, given, other: m.let(given ^ other), "no input"),
        (lambda m, given, other: m.let(m.array(1)), "no input"),
        (lambda m, given, other: m.let(~given, given), "no output"),
        (lambda m, given, other: m.let(given, other), "no output"),
        (lambda m, given, other: m.let(given, place(Space.KEPT)), "no output"),
        (lambda m, given, other: m.let(given, place(Space.SECRET_PORT)), "port"),
    ],
)
def test_a_routine_that_touches_more_is_refuted(body, message):
    m = Assembler()
    given, other = m.let(ZERO), m.let(ZERO)
    with m.routine("prying", given):
        body(m, given, other)
    with pytest.raises(Refuted, match=message):
        check_frame(m, m.calls[0])


def test_symbolic_runs_agree_with_the_model():
    m, rng = Assembler(), random.Random(1)
    given = m.array(2)
    with m.routine("mixed", given) as outputs:
        even, odd = unzipped(given[0], given[1])
        outputs.append(reed_solomon.decode(m, TOY, m.let(majority(even, ~odd, given[0]))))
    values = [rng.getrandbits(128) for _ in given]
    model, symbolic = (
        Model(TOY.rs.field, m.constant_words),
        Symbolic(Xors(), m, m.calls[-1], TOY.rs.field),
    )
    model[given] = symbolic[given] = values
    model.run(m.instructions)
    symbolic.run()
    assert [word.value for word in symbolic[outputs[0]]] == model[outputs[0]]


def test_equal_sums_of_products_are_equal_functions():
    logic, rng = Xors(), random.Random(2)
    tables = {1: 0xFFFF} | dict(
        zip(Word.unknown(logic, 4).bits, (0xAAAA, 0xCCCC, 0xF0F0, 0xFF00), strict=True)
    )
    for _ in range(3):
        for a, b in product(rng.sample(list(tables), min(len(tables), 30)), repeat=2):
            results = {
                logic.and_(a, b): tables[a] & tables[b],
                logic.xor(a, b): tables[a] ^ tables[b],
            }
            assert all(tables.setdefault(bit, table) == table for bit, table in results.items())
