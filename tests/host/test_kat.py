import re
from dataclasses import replace

import pytest

from mc_hw.host import Driver, check_answer, format_rsp, known_answers, parse_rsp

from support import ROUND_4_TOY, TOY, flip, toy_simulator

ANSWERS = list(known_answers(TOY, 2))
TEXT = format_rsp(TOY, ANSWERS)


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        TEXT.replace("\n", "\r\n"),
        "\ufeff" + TEXT,
        TEXT.lower(),
        TEXT.upper(),
        TEXT.replace("\n", "  # a comment\n\n\n"),
        TEXT.replace(" = ", "=").replace("\n\n", "\n").rstrip(),
    ],
    ids=["clean", "crlf", "bom", "lower", "upper", "comments", "tight"],
)
def test_spellings_read_the_same(text):
    assert parse_rsp(TOY, text) == ANSWERS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "no records"),
        ("hello", "line 1: expected count"),
        (TEXT[:-20], "line 15: ss is truncated at 23 bytes.*has 32 bytes"),
        (TEXT[:-3], "line 15: ss is not whole bytes in hex"),
        (re.sub("ct = .*\n", "", TEXT), "line 3: record 0 has no ct"),
        (re.sub("pk = .*", "pk =", TEXT), "line 5: pk is empty"),
        (TEXT.replace("count = 1\n", ""), "line 10: seed comes without a count"),
        (TEXT.replace("count = 1", "count = one"), "line 10: count is not a number"),
        (re.sub("pk = .*", "pk = " + "00" * 2249, TEXT), "hqc-128 .2023-04-30"),
    ],
    ids=range(9),
)
def test_faults_name_the_line_and_show_no_data(text, message):
    with pytest.raises(ValueError, match=message) as failure:
        parse_rsp(TOY, text)
    assert not re.search("[0-9A-Fa-f]{8}", str(failure.value))


def test_check_answer_names_what_differs():
    driver, answer = Driver(toy_simulator()), ANSWERS[0]
    assert check_answer(driver, answer) == []
    assert check_answer(driver, replace(answer, ct=flip(answer.ct, 0))) == ["ct", "decapsulated ss"]
    assert check_answer(driver, replace(answer, sk=bytes(32))) == ["sk", "decapsulated ss"]


def test_round_4_records_are_read_and_run_with_their_own_generator():
    (answer,) = parse_rsp(ROUND_4_TOY, format_rsp(ROUND_4_TOY, known_answers(ROUND_4_TOY, 1)))
    assert answer.seed != ANSWERS[0].seed
    assert check_answer(Driver(toy_simulator(params=ROUND_4_TOY)), answer) == []
