"""The C driver's jobs and self-tests, and a core whose secrets and randomness have ports."""

import ctypes
from io import BytesIO
from random import Random

import pytest

from mc_hw.bus import AXI4Lite
from mc_hw.bus.mmio.register_map import IRQ_ENABLE, STATUS, WINDOWS
from mc_hw.host import Bench, pack_frame, unpack_frame
from mc_hw.kem import McEliece, McElieceConfig
from mc_hw.kem.engine.rejection import ImplicitRejection
from mc_hw.mutants import Mutant
from mc_hw.spec import hqc
from mc_hw.spec.randomness import STARTUP_SAMPLES, HashDRBG, NoiseSource

from c_driver import CDriver
from support import MCELIECE_TOY, TOY, exchange, toy_core

SEED, COINS, PK, SK, CT, SS = exchange(TOY, 0)
FRAMES = ("public_key", "secret_key", "ciphertext", "shared_secret")


def new_job():
    return ctypes.create_string_buffer(b"\xee" * 2048)


def by_interrupt(driver, function, *arguments):
    """It polls only while `irq` is high."""
    job = new_job()
    return finish(driver, job, driver.call(f"start_{function}", job, *arguments))


def finish(driver, job, outcome):
    bench, deadline = driver.bench, driver.bench.cycle + 100_000
    while outcome == "PENDING":
        assert bench.cycle < deadline
        bench.run(5)
        if bench.peek("irq"):
            outcome = driver.on_job("poll", job)
    assert driver.get(IRQ_ENABLE.offset) == bench.peek("irq") == 0
    assert driver.on_job("poll", job) == outcome
    return outcome


@pytest.fixture(scope="module")
def slots(tmp_path_factory):
    return CDriver(toy_core(key_slots=2), tmp_path_factory.mktemp("driver"))


@pytest.fixture
def toy(slots):
    slots.draw, slots.context.slot = BytesIO(SEED + COINS).read, 0
    assert slots.call("zeroize") == "OK"
    return slots


def test_an_exchange_by_interrupts(toy):
    pk, sk, ct, ss = frames = toy.buffers(*FRAMES)
    assert by_interrupt(toy, "keypair", pk, sk) == by_interrupt(toy, "enc", ct, ss, pk) == "OK"
    assert [frame.raw for frame in frames] == [PK, SK, CT, SS]
    toy.context.slot, (ss,) = 1, toy.buffers("shared_secret")
    assert by_interrupt(toy, "dec_loaded", ss, ct) == "NO_KEY" and not any(ss.raw)
    assert by_interrupt(toy, "load_key", sk) == by_interrupt(toy, "dec_loaded", ss, ct) == "OK"
    assert ss.raw == SS


def test_a_job_neither_waits_nor_disturbs_another(toy):
    job, (pk, sk) = new_job(), toy.buffers(*FRAMES[:2])
    start = toy.bench.cycle
    assert toy.call("start_keypair", job, pk, sk) == "PENDING"
    assert toy.bench.cycle - start < 400
    assert toy.call("start_load_key", new_job(), SK) == "BUSY"
    assert toy.call("start_load_key", None, SK) == "ARGUMENT"
    toy.bench.run(100)
    assert toy.bench.peek("irq")
    toy.library.kem_mute(ctypes.byref(toy.context))
    toy.bench.run(2)
    assert not toy.bench.peek("irq")
    assert finish(toy, job, toy.on_job("poll", job)) == "OK" and pk.raw == PK


@pytest.mark.parametrize("polls", [0, 2, 6])
def test_a_cancelled_job_keeps_the_key(toy, polls):
    job, (ss,) = new_job(), toy.buffers("shared_secret")
    assert toy.call("load_key", SK) == "OK"
    outcomes = {toy.call("start_dec_loaded", job, ss, CT)}
    assert outcomes | {toy.on_job("poll", job) for _ in range(polls)} == {"PENDING"}
    assert finish(toy, job, toy.on_job("cancel", job)) == "CANCELLED" and not any(ss.raw)
    assert toy.call("dec_loaded", ss, CT) == "OK" and ss.raw == SS


def test_each_context_has_its_slot(toy):
    other, (ss,) = exchange(TOY, 1), toy.buffers("shared_secret")
    for toy.context.slot, sk in enumerate([SK, other[3]]):
        assert toy.call("load_key", sk) == "OK"
    for toy.context.slot, (ct, secret) in enumerate([(CT, SS), other[4:]]):
        assert toy.call("dec_loaded", ss, ct) == "OK" and ss.raw == secret
    toy.context.slot = 2
    assert toy.call("dec_loaded", ss, CT) == "UNSUPPORTED"


def test_the_self_test_passes_and_leaves_no_key(toy):
    toy.draw = None
    assert toy.call("self_test") == "OK"
    assert toy.call("dec_loaded", *toy.buffers("shared_secret"), CT) == "NO_KEY"


def corrupt(driver, monkeypatch, window, number):
    """A bit of one word that is read from a window is wrong."""
    get, reads = driver.get, iter(range(10**9))

    def faulty(offset):
        return get(offset) ^ (offset == WINDOWS[window].offset and next(reads) == number)

    monkeypatch.setattr(driver, "get", faulty)


@pytest.mark.parametrize(
    ("window", "number"),
    [("public_out", 20), ("public_out", 100), ("secret_out", 7), ("shared_out", 31)],
)
def test_the_self_test_sees_a_wrong_bit(toy, monkeypatch, window, number):
    corrupt(toy, monkeypatch, window, number)
    assert toy.call("self_test") == "SELF_TEST"


@pytest.mark.exhaustive
def test_the_self_test_sees_a_core_that_never_rejects(tmp_path):
    with Mutant(ImplicitRejection._build, "rejected.eq(1)", "rejected.eq(0)").planted():
        bench = Bench(AXI4Lite(toy_core()))
    core = toy_core()
    core._MustUse__silence = True
    assert CDriver(core, tmp_path, bench=bench).call("self_test") == "SELF_TEST"


@pytest.mark.exhaustive
@pytest.mark.parametrize("dma", [False, True])
def test_the_self_test_of_mceliece(dma, tmp_path):
    options = {"peer_key": True, "batch": True, "key_format": "compact"}
    core = McEliece(MCELIECE_TOY, profile=McElieceConfig(block=8), **options)
    driver = CDriver(core, tmp_path, dma=dma)
    work = ctypes.create_string_buffer(core.sizes.public_key + core.sizes.ciphertext)
    assert driver.call("self_test") == ("ARGUMENT" if dma else "OK")
    assert driver.call("self_test_dma", work) == "OK"


@pytest.mark.parametrize("window", [None, "public_out", "secret_out"])
def test_the_pairwise_check(toy, monkeypatch, window):
    pk, sk, work, ss = toy.buffers(*FRAMES)
    if window:
        corrupt(toy, monkeypatch, window, 2)
    assert toy.call("keypair_checked", pk, sk, work) == ("SELF_TEST" if window else "OK")
    assert sk.raw == (bytes(len(SK)) if window else SK)
    assert toy.call("dec_loaded", ss, CT) == ("NO_KEY" if window else "OK")


@pytest.fixture(scope="module")
def with_vault(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    return CDriver(toy_core(), folder, secret_ports=True, entropy_port=True)


@pytest.fixture
def vault(with_vault):
    """`vault.random` is what its generator gives."""
    noise = Random(0).randbytes(STARTUP_SAMPLES + NoiseSource().seed_samples)
    with_vault.bench.reset()
    assert with_vault.call("zeroize") == "OK"
    with_vault.bench.send("entropy", noise)
    drbg = HashDRBG(noise[STARTUP_SAMPLES:])
    with_vault.random = BytesIO(b"".join(drbg.generate() for _ in range(8))).read
    return with_vault


def from_port(driver, port):
    assert driver.bench.faults(port) == []
    return unpack_frame([word.payload for word in driver.bench.collect(port)], 64)


def test_the_processor_sees_no_secret(vault):
    pk, ct = vault.buffers("public_key", "ciphertext")
    assert vault.call("keypair", pk, None) == vault.call("enc", ct, None, pk) == "OK"
    sk, ss = from_port(vault, "secret_out"), from_port(vault, "shared_out")
    assert (pk.raw, sk) == hqc.keygen(TOY, vault.random(len(SEED)))
    assert (ct.raw, ss) == hqc.encap(TOY, pk.raw, vault.random(len(COINS)))
    vault.bench.send("secret_in", pack_frame(SK, 64))
    assert vault.call("dec", None, CT, None) == "OK" and from_port(vault, "shared_out") == SS
    for window in ("secret_out", "shared_out"):
        vault.bench.send("bus.ar", [WINDOWS[window].offset])
        assert vault.bench.wait("bus.r")[0].payload == 0b10 << 32


def test_a_buffer_for_a_secret_is_refused(vault):
    pk, sk, ct, ss = vault.buffers(*FRAMES)
    calls = [("keypair", pk, sk), ("enc", ct, ss, PK), ("load_key", SK), ("dec", ss, CT, None)]
    calls += [("self_test",), ("keypair_checked", pk, None, ct)]
    assert {vault.call(*call) for call in calls} == {"UNSUPPORTED"}


def test_an_alarm_refuses_randomness_until_a_wipe(vault):
    bench, (pk, ct) = vault.bench, vault.buffers("public_key", "ciphertext")
    bench.send("secret_in", pack_frame(SK, 64))
    assert vault.call("load_key", None) == "OK"
    bench.send("entropy", bytes(100))
    bench.run(10_000)
    assert bench.peek("alarm") and vault.get(STATUS.offset) & STATUS["ALARM"].mask
    assert vault.call("keypair", pk, None) == vault.call("enc", ct, None, PK) == "RANDOM"
    assert vault.call("abort") == vault.call("dec_loaded", None, CT) == "OK" and bench.peek("alarm")
    assert vault.call("zeroize") == "OK" and not bench.peek("alarm")


def test_an_alarm_during_encap_keeps_the_key(vault):
    bench, (ct,) = vault.bench, vault.buffers("ciphertext")
    bench.cancel("entropy")
    bench.send("secret_in", pack_frame(SK, 64))
    assert vault.call("load_key", None) == "OK"
    job = new_job()
    assert vault.call("start_enc", job, ct, None, PK) == "PENDING"
    bench.send("entropy", bytes(100))
    bench.run(300)
    assert not bench.peek("flush")
    assert vault.on_job("poll", job) == "PENDING" and bench.peek("flush")
    assert finish(vault, job, "PENDING") == "RANDOM" and bench.peek("alarm")
    assert vault.call("dec_loaded", None, CT) == "OK" and from_port(vault, "shared_out") == SS
