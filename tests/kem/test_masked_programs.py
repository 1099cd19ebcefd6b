"""The masked machine's assembler and scheduler."""

import random

import pytest
from mc_hw.formal.masked.model import Model

from mc_hw.gates.masked.multiplier_plan import MultiplierPlan
from mc_hw.gates.masked.operation import ONES
from mc_hw.kem.masked.assembler import Assembler, place
from mc_hw.kem.masked.expressions import ZERO, bit, byte, choice, majority, shifted, unzipped
from mc_hw.kem.masked.instructions import Space
from mc_hw.kem.masked.integrity import checksum
from mc_hw.kem.masked.schedule import schedule
from mc_hw.kem.masked.text import Text, copy
from mc_hw.spec import hqc

FIELD, PLAN = hqc.HQC_1.rs.field, MultiplierPlan(hqc.HQC_1.n)
A, B, C = (random.Random(seed).getrandbits(128) for seed in range(3))


def result_of(m, words):
    model = Model(FIELD, m.constant_words)
    model.run(m.instructions)
    return model[words]


def bytewise(function, word):
    return int.from_bytes(bytes(map(function, word.to_bytes(16, "little"))), "little")


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (lambda a, b, c: majority(a, ~b, c), (A & ~B | A & C | ~B & C) & ONES),
        (lambda a, b, c: choice(bit(a, A.bit_length() - 1), b, c), B),
        (lambda a, b, c: a | b, A | B),
        (lambda a, b, c: shifted(a, b, 100) & c, (B << 28 | A >> 100) & C),
        (lambda a, b, c: byte(a, 15) * b, bytewise(lambda x: FIELD.multiply(A >> 120, x), B)),
        (lambda a, b, c: byte(a, 0) ^ b, bytewise(lambda x: x ^ A & 0xFF, B)),
        (lambda a, b, c: unzipped(a, b)[1], int(f"{B << 128 | A:0256b}"[::2], 2)),
    ],
)
def test_an_expression_is_one_instruction(expression, expected):
    m = Assembler()
    words = m.let(expression(*m.let(m.constants(A, B, C))))
    assert (len(m.instructions), result_of(m, words)) == (2, [expected])


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda m, w: m.let(w[0] ^ w[1] ^ w[2] ^ w[3]), "too much for one instruction"),
        (lambda m, w: m.let(w[:2] ^ w[:3]), r"runs of \[1, 2, 3\] words"),
        (lambda m, w: m.let(m.constants(1) ^ m.constants(2)), "only one operand"),
        (lambda m, w: m.let(w[0], place(Space.PUBLIC)), "why_public"),
        (lambda m, w: m.let(w[:-1], w[1:]), "a result of its own too soon"),
        (lambda m, w: m.let(m.array(1)), "a register that was not written"),
    ],
)
def test_what_the_machine_cannot_do_is_refused(write, message):
    m = Assembler()
    words = m.let(ZERO, m.array(4))
    with pytest.raises(ValueError, match=message):
        write(m, words)
        schedule(m.instructions, PLAN)


def test_other_work_fills_a_wait_and_registers_are_used_again():
    m = Assembler()
    first, second = (m.let(m.constants(A)), m.let(m.let(m.constants(B))))
    for _ in range(10):
        first = m.let(~first)
    for _ in range(9):
        second = m.let(~second)
    scheduled = schedule(m.instructions, PLAN)
    assert (scheduled.cycles, scheduled.registers) == (10 * 8 + 2, 3)


@pytest.mark.parametrize("seed", range(20))
def test_a_text_is_copied_from_any_bytes_to_any(seed):
    rng, m, text, expected = random.Random(seed), Assembler(), Text(0), b""
    for _ in range(4):
        data, literal = rng.randbytes(64), rng.randbytes(rng.randrange(3))
        words = m.constants(*(int.from_bytes(data[n : n + 16], "little") for n in range(0, 64, 16)))
        start = rng.randrange(40)
        part = slice(start, rng.choice([start + 2, 48, rng.randrange(start, 65)]))
        text, expected = text + Text.of(words)[part] + literal, expected + data[part] + literal
    copied = result_of(m, copy(m, text, m.array(20)))
    assert b"".join(word.to_bytes(16, "little") for word in copied) == expected.ljust(320, b"\0")


def test_a_change_to_any_word_changes_the_checksum():
    def of(words):
        m = Assembler()
        return tuple(result_of(m, checksum(m, [m.constants(*words[:3]), m.constants(*words[3:])])))

    words = [A] * 21
    changed = [[*words[:n], A ^ 1, *words[n + 1 :]] for n in range(len(words))]
    assert len(set(map(of, [words, *changed]))) == 1 + len(words)
