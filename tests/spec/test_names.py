import inspect

import pytest

from mc_hw.spec import hqc, mceliece, parameter_set

TAKE_A_SET = [
    (module, function)
    for module in (hqc, mceliece)
    for function in map(vars(module).get, module.__all__)
    if inspect.isfunction(function) and "params" in inspect.signature(function).parameters
]


def test_hqc_by_name():
    params, random = parameter_set("hqc-1"), bytes(32)
    public_key, secret_key = hqc.keygen("HQC_1", random)
    assert (public_key, secret_key) == hqc.keygen(params, random)
    ciphertext, secret = hqc.encap("hqc-1", public_key, bytes(sum(params.encap_requests)))
    assert hqc.decap("hqc-1", secret_key, ciphertext) == secret
    assert hqc.decode("hqc-1", hqc.encode("hqc-1", b"sixteen letters!")) == b"sixteen letters!"


def test_mceliece_by_name():
    name = "mceliece348864f"
    draws = b"".join(position.to_bytes(2, "little") for position in range(128))
    assert mceliece.fixed_weight(name, draws) == list(range(64))
    public_key, secret_key = mceliece.keygen(name, bytes(32))
    ciphertext, secret = mceliece.encap(name, public_key, draws)
    assert ciphertext == mceliece.encode(name, public_key, 2**64 - 1)
    assert mceliece.decap(name, secret_key, ciphertext) == secret


@pytest.mark.parametrize(("module", "function"), TAKE_A_SET, ids=lambda each: each.__name__)
def test_a_set_of_the_other_scheme_is_refused_by_name(module, function):
    other = "mceliece348864" if module is hqc else "hqc-1"
    rest = [b""] * (len(inspect.signature(function).parameters) - 1)
    with pytest.raises(ValueError, match=f"parameter set must be one of .*, not '{other}'"):
        function(other, *rest)
