import hashlib
import io
from dataclasses import replace

import pytest

from mc_hw.host import format_rsp, known_answers
from mc_hw.host.digests import is_official
from mc_hw.spec import hqc, parameter_set

from support import SETS, TOY, both_revisions, exchange, flip, vectors

DIGESTS = {
    "hqc-1": "c3f6ce304a00685e3aa356ef7cd81dbb35d985a1ff7123610bed9582e3638c1e",
    "hqc-3": "7dcb2b670d1e108c0d7dc0c88b466c63c121de5ac4f96fd2e868c7040065a4ff",
    "hqc-5": "e5066df4ec3dbe012d60a4a66ce5e0c2f1996d11af8a8eb66333f15b51095edb",
    "hqc-128": "2d566f0a27438a882b962396ececda27438cbb63f3e21a0d033c6b425f86a116",
    "hqc-192": "1b0137144f718965ab467d77636f7ea6f7a3bc7f10fd10452be39ee740cbbc83",
    "hqc-256": "c13dcd7fa9ec891ee3dd29378467bc160ca3fb2a786d1ce6b8912232a6fde81e",
}


@pytest.mark.parametrize("name", SETS)
def test_official_known_answers(name):
    text = format_rsp(name, known_answers(name))
    assert is_official(parameter_set(name), text)
    assert not is_official(parameter_set(name), text.replace("count = 99", "count = 98"))
    if parameter_set(name).revision == "2023-04-30":  # these digests are of the bare records
        text = text[text.index("count = 0") : -1]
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


@both_revisions
def test_decapsulation_accepts_and_rejects(params):
    _, _, _, sk, ct, ss = exchange(params, 1)
    assert hqc.decap(params, sk, ct) == ss
    assert hqc.decap(params, sk, flip(ct, 0)) != ss


def test_wrong_sizes_are_named():
    with pytest.raises(ValueError, match="public key must have 2241 bytes, not 3"):
        hqc.encap(hqc.HQC_1, bytes(3), bytes(32))
    with pytest.raises(ValueError, match="randomness must have 96 bytes, not 32"):
        hqc.keygen(hqc.HQC_128, bytes(32))
    with pytest.raises(ValueError, match="secret key must have 2305 bytes, not 32"):
        hqc.decap(hqc.HQC_128, bytes(32), bytes(4433))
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
    with pytest.raises(ValueError, match=r"revision must be one of 'v5.1', '2023-04-30', not 'v4'"):
        replace(TOY, revision="v4")
