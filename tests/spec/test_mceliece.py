from hashlib import sha256
from random import Random

import pytest

from mc_hw.host import format_rsp, known_answers
from mc_hw.host.digests import is_official
from mc_hw.spec import mceliece, parameter_set
from mc_hw.spec.mceliece import key_generation

from support import mceliece_sets, mceliece_vectors, patched

QUICK = ["mceliece348864", "mceliece6960119pcf"]


@pytest.mark.parametrize("name", mceliece_sets(quick=[*QUICK, "mceliece460896f"]))
def test_first_official_known_answer(name):
    rsp = format_rsp(name, known_answers(name, 1))
    assert is_official(parameter_set(name), rsp)
    assert not is_official(parameter_set(name), rsp.replace("count = 0", "count = 1"))


def test_ten_official_known_answers():
    name = "mceliece348864pcf"
    assert is_official(parameter_set(name), format_rsp(name, known_answers(name)))


@pytest.mark.parametrize("name", mceliece_sets(quick=QUICK))
def test_vectors(name):
    params, vectors, keys = parameter_set(name), mceliece_vectors(name), []
    for case in vectors["cases"]:
        seed = case["seed"]
        for failure in case["keygen_failures"]:
            assert key_generation.prepare(params, seed) == failure
            seed = key_generation.expand(params, seed).next_seed
        pk, sk = mceliece.keygen(params, seed)
        assert (sha256(pk).digest(), sha256(sk).digest()) == (case["pk_sha256"], case["sk_sha256"])
        assert mceliece.encap(params, pk, case["encap_random"]) == (case["ct"], case["ss"])
        assert mceliece.decap(params, sk[: 40 + 2 * params.t], case["ct"]) == case["ss"]
        keys.append((pk, sk))

    def outcome(function, *arguments):
        try:
            return function(params, *arguments)
        except ValueError as error:
            assert "padding" in str(error)

    for edge in vectors["edge_encap"]:
        result = outcome(mceliece.encap, patched(keys[0][0], edge), edge["encap_random"])
        assert (result or (None, None)) == (edge["ct"], edge["ss"])
    for edge in vectors["edge_decap"]:
        assert outcome(mceliece.decap, keys[edge["case"]][1], edge["ct"]) == edge["ss"]


def test_control_bits():
    layers = "0101 0000 0101 1110 1101".replace(" ", "")
    assert mceliece.control_bits([6, 3, 5, 0, 7, 1, 2, 4]) == int(layers[::-1], 2)
    pi = Random(1).sample(range(256), 256)
    assert mceliece.permutation(mceliece.control_bits(pi), 8) == pi
