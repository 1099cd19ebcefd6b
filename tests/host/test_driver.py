import math
from functools import partial

import pytest
from scipy import stats

from mc_hw.host import CommandError, Driver, Simulator
from mc_hw.kem import McEliece, McElieceConfig, Op, Status
from mc_hw.spec import PARAMETER_SETS, hqc, mceliece
from mc_hw.spec.mceliece.kem import ROUND_LIMIT

from support import MCELIECE_TOY, TOY, both_revisions, exchange, toy_simulator


def test_round_trip_with_system_randomness():
    driver = Driver(toy_simulator())
    pk, sk = driver.keygen()
    ct, ss = driver.encap(pk)
    assert driver.decap(ct) == ss == hqc.decap(TOY, sk, ct)
    assert driver.keygen()[1] != sk


def test_wrong_sizes_never_reach_the_core():
    driver = Driver(toy_simulator())
    _, _, pk, sk, ct, ss = exchange(TOY, 0)
    driver.load_key(sk)
    with pytest.raises(ValueError, match="secret key of toy must have 32 bytes, not 31"):
        driver.load_key(sk[1:])
    with pytest.raises(ValueError, match="randomness must have 24 bytes, not 2"):
        driver.encap(pk, b"..")
    with pytest.raises(ValueError, match="KEYGEN needs 32 random bytes, not 0"):
        driver.device.execute(Op.KEYGEN)
    assert driver.decap(ct) == ss


def test_a_status_becomes_an_error():
    with pytest.raises(CommandError, match="DECAP ended with NO_KEY") as failure:
        Driver(toy_simulator()).decap(bytes(TOY.sizes.ciphertext))
    assert failure.value.status is Status.NO_KEY


def test_a_response_prints_no_secret():
    response = toy_simulator().execute(Op.KEYGEN, random=b"SECRET.." * 4)
    assert response.secret == b"SECRET.." * 4
    assert "SECRET" not in repr(response)


@both_revisions
def test_the_reference_model_is_never_consulted(params, monkeypatch):
    seed, coins, pk, sk, ct, ss = exchange(params, 0)
    for name in ("samplers.shake_256", "ring.multiply", "ring.encode", "ring.decode"):
        monkeypatch.delattr(f"mc_hw.spec.hqc.{name}")
    driver = Driver(toy_simulator(params=params))
    assert (driver.keygen(seed), driver.encap(pk, coins), driver.decap(ct)) == (
        (pk, sk),
        (ct, ss),
        ss,
    )


def test_a_stuck_generator_ends_encap():
    driver = Driver(Simulator(McEliece(MCELIECE_TOY, profile=McElieceConfig(block=8), width=32)))
    pk, _ = driver.keygen(bytes(32))
    for encap in (driver.encap, partial(mceliece.encap, MCELIECE_TOY)):
        sizes = []
        with pytest.raises(ValueError, match="random generator is stuck"):
            encap(pk, lambda size, sizes=sizes: sizes.append(size) or b"\xff" * size)
        assert len(sizes) == ROUND_LIMIT
    ct, ss = driver.encap(pk)
    assert driver.decap(ct) == ss


def test_an_honest_generator_is_never_called_stuck():
    for params in PARAMETER_SETS.values():
        if isinstance(params, mceliece.McElieceParameters):
            enough = stats.binom.sf(params.t - 1, params.tau, params.n / 2**params.m)
            distinct = math.perm(params.n, params.t) / params.n**params.t
            assert ROUND_LIMIT * math.log2(1 - enough * distinct) < -212
