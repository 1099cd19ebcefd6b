"""What the tests share: a toy parameter set, outside vectors, and simulators."""

import ctypes
import json
import os
import random
import re
import shutil
import tomllib
from functools import cache
from itertools import product
from pathlib import Path

import pytest

from mc_hw.host import Bench, Simulator, pack_frame, pack_words
from mc_hw.kem import HQC, HQCConfig
from mc_hw.spec import Field, hqc, mceliece
from mc_hw.spec.hqc.parameters import as_round_4


def pairs(firsts, seconds, *, quick):
    """As ``cases``, for two arguments."""
    return [
        pytest.param(*pair, marks=() if pair in quick else pytest.mark.exhaustive)
        for pair in product(firsts, seconds)
    ]


def cases(values, *, quick):
    """Parameters for a test. Those not among ``quick`` are left to the exhaustive run."""
    return [pytest.param(v, marks=[] if v in quick else [pytest.mark.exhaustive]) for v in values]


ROOT = Path(__file__).parents[1]
SETS = ["hqc-1", "hqc-3", "hqc-5", "hqc-128", "hqc-192", "hqc-256"]
# Each set on the core takes a simulator of its own.
CORE_SETS = cases(SETS, quick=["hqc-1", "hqc-128"])
VECTORS = Path(os.environ.get("MC_HW_VECTORS", ROOT.parent / "shared/vectors"))
QUEUE_ALARM = re.compile(r"\bqueue\b.*alarm$")
NO_VECTORS = "the folder of outside vectors (MC_HW_VECTORS) is missing"

# Insecure, and quick. Its padding, word tails and skews all differ from those of the real sets.
TOY = hqc.HQCParameters(
    name="toy",
    n=1619,
    w=5,
    wr=6,
    draws=24,
    rs=hqc.ReedSolomonCode(length=12, dimension=8),
    rm=hqc.ReedMullerCode(copies=1),
)
ROUND_4_TOY = as_round_4(TOY, name="toy", w=5, wr=7)
both_revisions = pytest.mark.parametrize("params", [TOY, ROUND_4_TOY], ids=lambda p: p.revision)
both_profiles = pytest.mark.parametrize("profile", cases(["fast", "small"], quick=["fast"]))
TOY_CONFIG = HQCConfig(lanes=2, rm_points=4, rs_digit_bits=4)

# Rows and ciphertexts have padding, the last panel is partial, and the key's fields are unaligned.
MCELIECE_TOY = mceliece.McElieceParameters(
    name="toy",
    field=Field(0x83),
    n=120,
    t=5,
    extension=((2, 1), (0, 1)),
    semi_systematic=True,
    confirmation=True,
    mu=4,
    nu=7,
)


def source_files():
    """Each file of the installed packages, by the path that it has when installed."""
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    return {
        Path(*package.split("."), path.relative_to(ROOT / folder)): path
        for package, folder in settings["tool"]["setuptools"]["package-dir"].items()
        for path in sorted((ROOT / folder).rglob("[!.]*"))
        if path.is_file() and "__pycache__" not in path.parts
    }


def toy_core(params=TOY, **options):
    return HQC(params, **{"profile": TOY_CONFIG, **options})


def toy_simulator(*, stall=0.0, seed=0, **options):
    return Simulator(toy_core(**options), stall=stall, seed=seed)


def real_simulator(name, **options):
    return Simulator(HQC(name, width=128), **options)


def unavailable(what):
    """Skip a test. Under MC_HW_NO_SKIPS that fails it: see conftest.py."""
    pytest.skip(f"{what} is missing")


def need_program(name):
    if shutil.which(name) is None:
        unavailable(name)


def _vector_file(scheme, name):
    """The vectors are not part of the project. A folder of them must be complete, though."""
    if not VECTORS.is_dir():
        pytest.skip(NO_VECTORS)
    return (VECTORS / scheme / f"{name}.json").read_text()


def vectors(name, kind):
    """The entries of one list in a set's file of outside vectors, with hex turned into bytes."""
    entries = json.loads(_vector_file("hqc", name))[kind]
    assert entries
    return [
        {
            key: bytes.fromhex(value)
            if isinstance(value, str) and key not in ("id", "note", "key")
            else value
            for key, value in entry.items()
        }
        for entry in entries
    ]


def mceliece_sets(*, quick):
    return cases([params.name for params in mceliece.SETS], quick=quick)


def mceliece_vectors(name):
    """A set's file of outside vectors, with hex turned into bytes."""

    def decode(entry):
        return {
            key: bytes.fromhex(value) if re.fullmatch("[0-9a-f]{16,}", f"{value}") else value
            for key, value in entry.items()
        }

    return json.loads(_vector_file("mceliece", name), object_hook=decode)


def patched(public_key, case):
    """A public key with the damage that an outside vector asks for."""
    change = case.get("pk_xor", {"offset": 0, "mask": 0})
    changed = bytearray(public_key)
    changed[change["offset"]] ^= change["mask"]
    return bytes(changed)


@cache
def bench_for(kind, *arguments, **options):
    """One stalling bench for each component, so that examples also run back to back."""
    return Bench(kind(*arguments, **options), stall=0.3, seed=1)


def through(bench, words, count):
    """Send words to ``i`` and take ``count`` from ``o``."""
    bench.send("i", words)
    transfers = bench.wait("o", count, limit=200_000)
    assert len(transfers) == count
    assert not [fault for fault in bench.faults("o") if "withdrew" in fault]
    return [transfer.payload for transfer in transfers]


def exchange(params, seed):
    """One key exchange from the reference model: seed, coins, pk, sk, ct, ss."""
    rng = random.Random(seed)
    key_seed, coins = rng.randbytes(sum(params.keygen_requests)), rng.randbytes(params.k + 16)
    pk, sk = hqc.keygen(params, key_seed)
    return key_seed, coins, pk, sk, *hqc.encap(params, pk, coins)


def flip(data, bit):
    changed = bytearray(data)
    changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


def reset_during(simulator, op, cycles, *, random, secret, public):
    """Start a command with all its inputs on offer, reset after ``cycles``, and await the wipe."""
    bench = simulator.bench
    bench.send("cmd", [op.value])
    bench.send("random", pack_words(random, 64))
    bench.send("secret_in", pack_frame(secret, 64))
    bench.send("public_in", pack_frame(public, simulator.core.width))
    bench.run(cycles)
    bench.reset()
    while not bench.peek("cmd.ready"):
        bench.run(1)


def raise_alarm(bench):
    """Flip an alarm's register in a masked core, as a fault would. It is a pulse."""
    (first,) = (at for name, at, _ in bench._layout["state"] if QUEUE_ALARM.search(name))
    ctypes.c_uint64.from_address(bench._limb(first)).value ^= 1
    bench._call("wake")


def differing_state(first, second):
    a, b = first.state(), second.state()
    return sorted(name for name in a if a[name] != b[name])
