import hashlib
import io
from dataclasses import replace

import pytest

from mc_hw.host import format_rsp, known_answers
from mc_hw.spec import hqc, parameter_set

from support import SETS, TOY, exchange, flip, vectors

DIGESTS = {
    "hqc-1": "c3f6ce304a00685e3aa356ef7cd81dbb35d985a1ff7123610bed9582e3638c1e",
    "hqc-3": "7dcb2b670d1e108c0d7dc0c88b466c63c121de5ac4f96fd2e868c7040065a4ff",
    "hqc-5": "e5066df4ec3dbe012d60a4a66ce5e0c2f1996d11af8a8eb66333f15b51095edb",
}


@pytest.mark.parametrize("name", SETS)
def test_official_known_answers(name):
    text = format_rsp(name, known_answers(name))
    assert hashlib.sha256(text.encode()).hexdigest() == DIGESTS[name]


@pytest.mark.parametrize("name", SETS)
def test_kem_vectors(name):
    params, keys = parameter_set(name), {}
    for case in vectors(name, "kem"):
        assert hqc.keygen(params, case["keygen_random"]) == (case["pk"], case["sk"])
        assert hqc.encap(params, case["pk"], case["m"] + case["salt"]) == (case["ct"], case["ss"])
        assert hqc.decap(params, case["sk"], case["ct"]) == case["ss"]
        keys[case["id"]] = case["sk"]
    for case in vectors(name, "decaps"):
        assert hqc.decap(params, keys[case["key"]], case["ct"]) == case["ss"]
    for case in vectors(name, "encaps"):
        assert hqc.encap(params, case["pk"], case["m"] + case["salt"]) == (case["ct"], case["ss"])
        assert hqc.decap(params, keys[case["key"]], case["ct"]) == case["owner_ss"]


@pytest.mark.parametrize("name", SETS)
def test_code_vectors(name):
    params = parameter_set(name)
    for case in vectors(name, "rs"):
        assert hqc.rs_encode(params.rs, case["m"]) == case["codeword"]
        assert hqc.rs_decode(params.rs, case["received"]) == case["m"]
    for case in vectors(name, "rm"):
        assert (
            hqc.rm_decode(params.rm, int.from_bytes(case["received"], "little")) == case["symbol"]
        )
    for case in vectors(name, "code"):
        assert hqc.decode(params, int.from_bytes(case["received"], "little")) == case["m"]


def test_decapsulation_accepts_and_rejects():
    _, _, _, sk, ct, ss = exchange(TOY, 1)
    assert hqc.decap(TOY, sk, ct) == ss
    assert hqc.decap(TOY, sk, flip(ct, 0)) != ss


def test_wrong_sizes_are_named():
    with pytest.raises(ValueError, match="public key must have 2241 bytes, not 3"):
        hqc.encap(hqc.HQC_1, bytes(3), bytes(32))
    with pytest.raises(ValueError, match="stream ended"):
        hqc.sample_rejection(io.BytesIO(bytes(30)).read, 100, 2)


@pytest.mark.parametrize("name", ["HQC-3", "hqc3", "Hqc_3", " hqc 3 "])
def test_spelling_of_names_does_not_matter(name):
    assert parameter_set(name) is hqc.HQC_3


def test_impossible_parameters_are_refused():
    with pytest.raises(ValueError, match="copies must be odd, not 2"):
        hqc.ReedMullerCode(copies=2)
    with pytest.raises(ValueError, match="must be even, not 5"):
        hqc.ReedSolomonCode(length=9, dimension=4)
    with pytest.raises(ValueError, match="draws must be at least 10, not 9"):
        replace(TOY, draws=9)
