"""What a step refuses, and every place where a program makes a secret public."""

from dataclasses import replace
from itertools import product

import pytest

from mc_hw.gates import HashFunction
from mc_hw.kem import HQCConfig, Op
from mc_hw.kem.choice import profiles_of
from mc_hw.kem.engine.microcode import (
    Endpoint,
    Step,
    absorb,
    into,
    move,
    published,
    squeeze,
    take_random,
)
from mc_hw.kem.engine.stores import Region, Store
from mc_hw.kem.engine.units import (
    PUBLIC_IN,
    PUBLIC_OUT,
    RANDOM,
    SECRET_IN,
    SECRET_OUT,
    SHARED_OUT,
    SPONGE_CMD,
    SPONGE_IN,
)
from mc_hw.kem.hqc.round4 import Round4Programs
from mc_hw.kem.hqc.v5 import V5Programs
from mc_hw.kem.mceliece.program import ATTEMPT, FINISH
from mc_hw.kem.mceliece.program import Programs as McEliecePrograms
from mc_hw.spec import hqc, parameter_set

SECRET, PUBLIC = Region(Store("secret"), 0, 8), Region(Store("public", public=True), 0, 8)
KEM_OPS = {Op.KEYGEN, Op.ENCAP, Op.DECAP}
COMMANDS = [Op.KEYGEN, Op.ENCAP, Op.LOAD_KEY, Op.DECAP]


@pytest.mark.parametrize("source", [SECRET, SECRET_IN, RANDOM])
@pytest.mark.parametrize("sink", [PUBLIC, PUBLIC_OUT])
def test_a_secret_becomes_public_only_for_a_reason(source, sink):
    for unexplained in (sink, published(sink, "")):
        with pytest.raises(ValueError, match=r"makes a secret public: say why, by published\(\)"):
            list(move(source, unexplained))
    (step,) = move(source, published(sink, "it is meant to be"))
    assert (step.publishes, step.sink.why_public) == (True, "it is meant to be")


@pytest.mark.parametrize("steps", [take_random(PUBLIC), squeeze(into(PUBLIC))])
def test_randomness_and_digests_are_secret(steps):
    with pytest.raises(ValueError, match="makes a secret public"):
        list(steps)


@pytest.mark.parametrize(
    ("source", "sink"),
    [(PUBLIC_IN, PUBLIC), (PUBLIC, SECRET), (SECRET, SECRET_OUT), (SECRET, SHARED_OUT)],
)
def test_other_moves_need_no_reason_and_take_none(source, sink):
    (step,) = move(source, sink)
    assert not step.publishes
    with pytest.raises(ValueError, match="is marked as published, but publishes nothing"):
        list(move(source, published(sink, "just in case")))


def test_a_step_goes_from_a_source_to_a_sink_or_is_a_command():
    units, accepted = (SECRET_IN, SECRET_OUT, SPONGE_CMD), []
    for source, sink in product((None, *units), units):
        try:
            Step(source and Endpoint(source), Endpoint(sink))
            accepted.append((source, sink))
        except TypeError as error:
            assert str(error).endswith(sink.name)
    assert accepted == [(None, SPONGE_CMD), (SECRET_IN, SECRET_OUT)]


def test_a_job_has_only_the_fields_of_its_unit():
    known = Endpoint(SPONGE_IN, {"final": 1})
    with pytest.raises(ValueError, match=r"the job of sponge_in has no fianl, words$"):
        replace(known, job={"final": 1, "words": 2, "fianl": 1})


KEY, CIPHERTEXT = "it is part of the public key", "it is part of the ciphertext"
EXPAND_H = ("sponge_out", "dense", None, "h is the hash of a public seed")


def publications(program):
    """The steps that publish: from where, to where, how many bytes if a region says so, and why."""

    def size(step):
        region = step.sink.region or step.source.region
        return None if region is None or region.store.slotted else region.size

    return [
        (step.source.unit.name, step.sink.unit.name, size(step), step.sink.why_public)
        for step in program
        if step.publishes
    ]


def stored(source, size, reason):
    return source, "public_writer", size, reason


@pytest.mark.parametrize("export_key", [True, False])
@pytest.mark.parametrize("profile", ["fast", "small", "tiny"])
def test_what_hqc_v5_publishes(profile, export_key):
    config = profiles_of(hqc.HQC_1)[profile]
    programs = V5Programs(hqc.HQC_1, config, KEM_OPS, export_key=export_key)
    kept_h = ("secret_reader", *EXPAND_H[1:]) if config.keep_h else EXPAND_H
    seed, s = stored("sponge_out", 32, KEY), stored("adder", 2209, KEY)
    salt = stored("secret_reader", 16, CIPHERTEXT)
    u, v = stored("adder", 2209, CIPHERTEXT), stored("adder", 2208, CIPHERTEXT)
    assert {op: publications(programs.of(op)) for op in COMMANDS} == {
        Op.KEYGEN: [seed, kept_h, s],
        Op.ENCAP: [salt, EXPAND_H, v, u],
        Op.LOAD_KEY: [seed, kept_h, s],
        Op.DECAP: [kept_h],
    }


@pytest.mark.parametrize("export_key", [True, False])
def test_what_hqc_round_4_publishes(export_key):
    programs = Round4Programs(hqc.HQC_128, HQCConfig(), KEM_OPS, export_key=export_key)
    seed, s = stored("secret_reader", 40, KEY), stored("adder", 2209, KEY)
    salt = stored("secret_reader", 16, CIPHERTEXT)
    u, v = stored("adder", 2209, CIPHERTEXT), stored("adder", 2208, CIPHERTEXT)
    assert {op: publications(programs.of(op)) for op in COMMANDS} == {
        Op.KEYGEN: [seed, EXPAND_H, s],
        Op.ENCAP: [salt, salt, EXPAND_H, u, v],  # the first salt goes behind the key, for G
        Op.LOAD_KEY: [stored("secret_words", 40 + 2209, KEY)],
        Op.DECAP: [EXPAND_H],
    }


@pytest.mark.parametrize("suffix", ["", "f", "pc", "pcf"])
def test_what_mceliece_publishes(suffix):
    params = parameter_set(f"mceliece348864{suffix}")
    ciphertext = ("text_reader", "public_out", params.sizes.ciphertext, "it is the ciphertext")
    for export_key, compact, look_ahead in product((True, False), repeat=3):
        programs = McEliecePrograms(
            params, KEM_OPS, export_key=export_key, compact=compact, look_ahead=look_ahead
        )
        assert {name: publications(steps) for name, steps in programs.of(COMMANDS).items()} == {
            Op.KEYGEN: [],
            ATTEMPT: [],
            FINISH: [("key", "public_out", None, "it is the public key")],
            Op.ENCAP: [ciphertext],
            Op.LOAD_KEY: [],
            Op.DECAP: [],
        }


def test_only_the_last_part_of_a_message_may_end_inside_a_word():
    whole, ragged = (Region(Store("bytes"), 0, size) for size in (16, 13))
    assert len(list(absorb(HashFunction.SHAKE256, [whole, ragged], None, 1))) == 3
    assert len(list(absorb(HashFunction.SHAKE256, [ragged, whole], None, 1, width=8))) == 3
    with pytest.raises(ValueError, match="whole words of 64 bits"):
        list(absorb(HashFunction.SHAKE256, [ragged, whole], None, 1))
