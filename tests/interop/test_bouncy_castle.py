"""The simulated cores against Bouncy Castle, both ways, on fresh random keys."""

import os
import subprocess
from pathlib import Path

import pytest

from mc_hw.host import Driver, Simulator
from mc_hw.kem import HQC, McEliece
from mc_hw.spec import mceliece

from support import cases, flip, need_program, unavailable

# Bouncy Castle's names of the v5.1 sets are those that we give to the round-4 ones.
HQC_NAMES = {"hqc-1": "hqc128", "hqc-3": "hqc192", "hqc-5": "hqc256"}
ISO_SETS = [params.name for params in mceliece.SETS if params.m == 13]


@pytest.fixture
def peer(name):
    need_program("java")
    if not (jar := os.environ.get("MC_HW_BOUNCY_CASTLE")):
        unavailable("Bouncy Castle's jar (MC_HW_BOUNCY_CASTLE)")
    command = ["java", "-cp", jar, Path(__file__).with_name("Peer.java"), HQC_NAMES.get(name, name)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as java:

        def ask(op, *arguments):
            print(op, *(argument.hex() for argument in arguments), file=java.stdin, flush=True)
            return [bytes.fromhex(word) for word in java.stdout.readline().split()]

        yield ask


@pytest.mark.parametrize("name", cases([*HQC_NAMES, *ISO_SETS], quick=["hqc-1"]))
def test_keys_and_ciphertexts_cross_in_both_directions(name, peer):
    ours = Driver(Simulator((HQC if name in HQC_NAMES else McEliece)(name, width=128)))
    for pk, sk in (ours.keygen(), peer("keygen")):
        ours.load_key(sk)
        for ct, ss in (ours.encap(pk), peer("encap", pk)):
            assert [ours.decap(ct)] == peer("decap", sk, ct) == [ss]
        forged = flip(ct, 0)
        assert [ours.decap(forged)] == peer("decap", sk, forged) != [ss]
