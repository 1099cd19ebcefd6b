"""The C driver against the simulated core."""

import ctypes
from pathlib import Path
from random import Random

import pytest

from mc_hw.bus.mmio import register_map
from mc_hw.bus.mmio.ports import SidePorts
from mc_hw.bus.mmio.register_map import COMMAND, CONTROL, CYCLES, STATUS, TOTAL_CYCLES, WINDOWS
from mc_hw.host import known_answers, pack_frame, pack_words
from mc_hw.host.drbg import generator
from mc_hw.kem import HQC, McEliece, McElieceConfig, Op
from mc_hw.spec import model
from mc_hw.tools.programs import compiler

from c_driver import PATIENCE, STRICT, CDriver, Context, Piece, write_driver
from support import MCELIECE_TOY, ROUND_4_TOY, flip, toy_core

FRAMES = ("public_key", "secret_key", "ciphertext", "shared_secret")


def model_answer(params, seed):
    draw = Random(seed).randbytes
    pk, sk = model.keygen(params, draw)
    return pk, sk, *model.encap(params, pk, draw)


def check_nist_calls(driver, draw, expected):
    driver.draw = draw
    pk, sk, ct, ss = frames = driver.buffers(*FRAMES)
    assert driver.call("keypair", pk, sk) == "OK"
    assert driver.call("enc", ct, ss, pk) == "OK"
    assert tuple(frame.raw for frame in frames) == expected
    assert driver.call("zeroize") == "OK"
    (recovered,) = driver.buffers("shared_secret")
    assert driver.call("dec", recovered, ct, sk) == "OK"
    assert recovered.raw == ss.raw


def source_of(data, fail_at=None):
    def give(_argument, offset, address, size):
        ctypes.memmove(address, data[offset : offset + size], size)
        return fail_at is not None and offset + size > fail_at

    return Piece(give)


def sink_into(collected):
    def take(_argument, offset, address, size):
        in_order = offset == len(collected)
        collected.extend(ctypes.string_at(address, size))
        return not in_order or size > 128

    return Piece(take)


@pytest.fixture(scope="module")
def mceliece(tmp_path_factory):
    core = McEliece(MCELIECE_TOY, profile=McElieceConfig(block=8))
    return CDriver(core, tmp_path_factory.mktemp("driver"))


@pytest.fixture
def toy(mceliece):
    """The toy McEliece with the key of `toy.answer` loaded."""
    mceliece.answer = model_answer(MCELIECE_TOY, 1)
    mceliece.draw, mceliece.context.max_polls = Random(2).randbytes, PATIENCE
    assert mceliece.call("zeroize") == mceliece.call("load_key", mceliece.answer[1]) == "OK"
    return mceliece


def decapsulation(driver):
    """What the loaded key makes of `driver.answer`'s ciphertext."""
    (ss,) = driver.buffers("shared_secret")
    outcome = driver.call("dec_loaded", ss, driver.answer[2])
    assert ss.raw == (driver.answer[3] if outcome == "OK" else bytes(len(ss)))
    return outcome


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("kind", "name"), [(HQC, "hqc-1"), (HQC, "hqc-128"), (McEliece, "mceliece348864f")]
)
def test_official_known_answers(kind, name, tmp_path):
    driver = CDriver(kind(name), tmp_path)
    for answer in known_answers(name, 2):
        driver.answer = answer.pk, answer.sk, answer.ct, answer.ss
        draw = generator(driver.core.params, answer.seed)
        check_nist_calls(driver, draw, driver.answer)
    # The abort has to make up randomness that this set accepts.
    driver.draw = lambda size: b""
    assert driver.call("enc", *driver.buffers(*FRAMES[2:]), answer.pk) == "RANDOM"
    assert decapsulation(driver) == "OK"


def test_the_released_driver_runs_todays_core(toy, tmp_path):
    """Its files are as the release with map 1.0 wrote them."""
    source = Path(__file__).with_name("released")
    driver = CDriver(toy.core, tmp_path, bench=toy.bench, source=source)
    check_nist_calls(driver, Random(1).randbytes, toy.answer)


@pytest.mark.parametrize("word", [bytes(4), b"\xff" * 4, b"\x55" * 4, b"\xde\xad\xbe\xef"])
def test_a_stuck_generator_is_refused(toy, word):
    toy.draw = lambda size: (word * size)[:size]
    pk, sk = toy.buffers("public_key", "secret_key")
    assert toy.call("keypair", pk, sk) == "RANDOM"
    assert not any(sk.raw) and decapsulation(toy) == "NO_KEY"


def test_total_cycles_count_the_waits_too(toy):
    toy.put(COMMAND.offset, Op.DECAP.value)
    start = toy.bench.cycle
    toy.bench.run(5000)
    assert 5000 < toy.get(TOTAL_CYCLES.offset) <= toy.bench.cycle - start + 2
    assert toy.get(CYCLES.offset) < 1000
    assert toy.call("abort") == "OK"
    start = toy.bench.cycle
    assert decapsulation(toy) == "OK"
    total = toy.get(TOTAL_CYCLES.offset)
    assert toy.get(CYCLES.offset) < total < toy.bench.cycle - start
    assert toy.get(TOTAL_CYCLES.offset) == total


def test_mceliece_draws_each_round_and_no_more(toy):
    rounds = set()
    for seed in range(8):
        expected, requests = Random(seed), toy.requests
        model.encap(
            MCELIECE_TOY, model.keygen(MCELIECE_TOY, expected.randbytes)[0], expected.randbytes
        )
        requests.clear()
        rng = Random(seed)
        check_nist_calls(toy, rng.randbytes, model_answer(MCELIECE_TOY, seed))
        assert rng.getstate() == expected.getstate()
        rounds.add(len(requests) - 1)
    assert len(rounds) > 1


@pytest.mark.exhaustive
@pytest.mark.parametrize("dma", [False, True])
def test_a_batch_and_a_stored_key(dma, tmp_path):
    core = McEliece(MCELIECE_TOY, profile=McElieceConfig(block=8), peer_key=True, batch=True)
    driver, seeds = CDriver(core, tmp_path, dma=dma), Random(1)
    driver.draw = Random(1).randbytes
    pk, sk, ct, ss = driver.buffers(*FRAMES)
    for _ in range(2):
        assert driver.call("keypair_ahead", pk, sk) == "OK"
        assert (pk.raw, sk.raw) == model.keygen(MCELIECE_TOY, seeds.randbytes)
    assert driver.requests == [32] * 3
    assert driver.call("enc_peer", ct, ss) == "NO_KEY"
    assert driver.call("load_peer", pk) == "OK"
    driver.draw = Random(2).randbytes
    assert driver.call("enc_peer", ct, ss) == "OK"
    assert (ct.raw, ss.raw) == model.encap(MCELIECE_TOY, pk.raw, Random(2).randbytes)
    driver.answer = pk.raw, sk.raw, ct.raw, ss.raw
    assert decapsulation(driver) == "OK"
    assert driver.call("load_peer", flip(pk.raw, 8 * len(pk) - 1)) == "BAD_PADDING"
    assert driver.call("enc_peer", ct, ss) == "NO_KEY"
    assert decapsulation(driver) == "OK"
    for lacking in () if dma else (len(pk), 4, 0):
        assert driver.call("load_peer_stream", source_of(pk.raw), None) == "OK"
        driver.put(COMMAND.offset, Op.LOAD_PEER.value)
        for word in pack_words(pk.raw[: len(pk) - lacking], 32):
            while not driver.get(STATUS.offset) & STATUS["PUBLIC_IN"].mask:
                pass
            driver.put(WINDOWS["public_in"].offset, word)
        if lacking:
            assert driver.call("abort") == "OK"
        assert driver.call("enc_peer", ct, ss) == ("NO_KEY" if lacking else "OK")
    assert driver.call("load_key", sk) == "OK"
    # A key from improvised randomness must not stay loaded, nor its seed pending.
    driver.draw = lambda size: b""
    assert driver.call("keypair_ahead", pk, sk) == "RANDOM"
    assert decapsulation(driver) == "NO_KEY"


def test_a_core_without_the_additions_refuses_their_calls(toy):
    pk, sk, ct, ss = toy.buffers(*FRAMES)
    calls = [("keypair_ahead", pk, sk), ("load_peer", pk), ("enc_peer", ct, ss)]
    assert {toy.call(*call) for call in calls} == {"UNSUPPORTED"}
    assert decapsulation(toy) == "OK"


def test_keys_stream_through_callbacks(toy):
    pk, sk, ct, ss = toy.answer
    toy.draw = Random(1).randbytes
    public, secret = bytearray(), bytearray()
    assert toy.call("keypair_stream", sink_into(public), sink_into(secret), None) == "OK"
    assert (public, secret) == (pk, sk)
    outputs = toy.buffers("ciphertext", "shared_secret")
    assert toy.call("enc_stream", *outputs, source_of(pk), None) == "OK"
    assert [output.raw for output in outputs] == [ct, ss]
    assert toy.call("zeroize") == "OK" and decapsulation(toy) == "NO_KEY"
    assert toy.call("load_key_stream", source_of(sk), None) == decapsulation(toy) == "OK"


def test_a_failed_encapsulation_keeps_the_key(toy):
    pk = toy.answer[0]
    ct, ss = toy.buffers("ciphertext", "shared_secret")
    for place in (0, 200, len(pk) - 1):
        assert toy.call("enc_stream", ct, ss, source_of(pk, place), None) == "CALLBACK"
        assert decapsulation(toy) == "OK"
    assert toy.call("enc", ct, ss, flip(pk, 8 * len(pk) - 1)) == "BAD_PADDING"
    for useless in (bytes, lambda size: b""):
        toy.draw = useless
        assert toy.call("enc", ct, ss, pk) == "RANDOM"
    assert ss.raw == bytes(32) and decapsulation(toy) == "OK"


def test_a_failed_change_of_key_leaves_none(toy):
    sk = toy.answer[1]
    assert toy.call("load_key_stream", source_of(sk, len(sk) - 1), None) == "CALLBACK"
    assert decapsulation(toy) == "NO_KEY"
    at_the_end = Piece(lambda _argument, offset, _address, size: offset + size == len(sk))
    for sinks in ((Piece(lambda *_: 1), None), (sink_into(bytearray()), at_the_end)):
        assert toy.call("keypair_stream", *sinks, None) == "CALLBACK"
        assert decapsulation(toy) == "NO_KEY"


def test_abort_at_any_moment(toy):
    ct = toy.answer[2]
    results = set()
    for words in range(-(-len(ct) // 4) + 1):
        for delay in (0, 30, 100, 300, 1000):
            toy.put(COMMAND.offset, Op.DECAP.value)
            toy.bench.run(10)
            for word in pack_words(ct, 32)[:words]:
                toy.put(WINDOWS["public_in"].offset, word)
            toy.bench.run(delay)
            assert toy.call("abort") == "OK"
            results.add(toy.get(STATUS.offset))
            assert toy.get(WINDOWS["shared_out"].offset) == 0
            assert decapsulation(toy) == "OK"
    assert results == {STATUS.pack(DONE=1, RESULT=register_map.RESULTS["ABORTED"])}


@pytest.mark.parametrize("wipe", [(CONTROL, CONTROL["WIPE"].mask), (COMMAND, Op.ZEROIZE.value)])
def test_a_wipe_leaves_the_same_state_after_any_secrets(toy, wipe):
    states = []
    for seed in (3, 4):
        check_nist_calls(toy, Random(seed).randbytes, model_answer(MCELIECE_TOY, seed))
        states.append(toy.bench.state())
        toy.bench.set_stall(0)  # some of the core's counters run even while it is idle
        toy.put(wipe[0].offset, wipe[1])
        toy.bench.run(1000)
        assert toy.get(STATUS.offset) & 0xFFFF == STATUS["DONE"].mask
        toy.bench.run(2)
        states.append(toy.bench.state())
        toy.bench.set_stall(0.1)
    assert states[0] != states[2]
    assert [name for name in states[1] if states[1][name] != states[3][name]] == []


def test_waits_are_bounded(toy):
    toy.put(COMMAND.offset, Op.ENCAP.value)
    toy.context.max_polls = 100
    assert decapsulation(toy) == "BUSY"
    assert toy.call("abort") == decapsulation(toy) == "OK"
    toy.context.max_polls = 2
    assert decapsulation(toy) == "TIMEOUT"


def memory_like(core):
    """Plain memory with a core's identity in it, and a context whose `base` is there."""
    registers = (ctypes.c_uint32 * 1024)(*register_map.identity_words(core, SidePorts()))
    return registers, Context(base=ctypes.addressof(registers))


def test_the_identity_is_checked_as_far_as_the_driver_relies_on_it(toy):
    def check(register, bit):
        registers, context = memory_like(toy.core)
        registers[register.offset // 4] ^= 1 << bit
        return toy.call("check", context=context)

    later = [
        (register_map.VERSION, 0),
        (register_map.OPS, 6),
        (register_map.FEATURES, 7),
        (register_map.FEATURES, 24),
    ]
    assert {check(*change) for change in later} == {"OK"}
    assert check(register_map.MAGIC, 0) == "NO_DEVICE"
    other = [
        (register_map.VERSION, 16),
        (register_map.OPS, 4),
        *((register_map.FEATURES, bit) for bit in range(7)),
    ]
    other += [(register, 16) for register in register_map.IDENTITY[4:]]
    assert {check(*change) for change in other} == {"WRONG_CORE"}


def test_writes_go_through_base(toy):
    registers, context = memory_like(toy.core)
    assert toy.call("zeroize", context=context) == "OK"
    assert registers[0x104 // 4] == 2


def test_a_missing_argument_zeroes_the_secret(toy):
    assert toy.call("check", context=Context()) == toy.call("load_key", None) == "ARGUMENT"
    for function, kind, before, after in (
        ("keypair", "secret_key", [None], []),
        ("enc", "shared_secret", [None], [toy.answer[0]]),
        ("dec_loaded", "shared_secret", [], [None]),
    ):
        (secret,) = toy.buffers(kind)
        assert toy.call(function, *before, secret, *after) == "ARGUMENT"
        assert not any(secret.raw)


def test_an_unaligned_address_is_a_bus_error(toy):
    toy.bench.send("bus.ar", [register_map.MAGIC.offset + 1])
    assert toy.bench.wait("bus.r", limit=1000)[0].payload == 0b10 << 32
    assert toy.get(STATUS.offset) & STATUS["ERROR"].mask


@pytest.mark.exhaustive
def test_the_compact_key(tmp_path):
    core = McEliece(MCELIECE_TOY, profile=McElieceConfig(block=8), key_format="compact")
    pk, sk, ct, ss = model_answer(MCELIECE_TOY, 1)
    expected = pk, sk[: core.sizes.secret_key], ct, ss
    check_nist_calls(CDriver(core, tmp_path), Random(1).randbytes, expected)


@pytest.fixture(scope="module")
def with_ports(tmp_path_factory):
    core = toy_core(ROUND_4_TOY, width=32, export_key=False)
    return CDriver(core, tmp_path_factory.mktemp("driver"), dma=True)


@pytest.fixture
def ported(with_ports):
    """A core with DMA and a `random` port, which has made the key of `ported.answer`."""
    driver = with_ports
    driver.answer, driver.draw = model_answer(ROUND_4_TOY, 1), Random(1).randbytes
    driver.context.max_polls = PATIENCE
    driver.bench.set_stall(0.1)
    feed_random(driver, ROUND_4_TOY.keygen_requests)
    (pk,) = driver.buffers("public_key")
    assert driver.call("keypair", pk, None) == "OK" and pk.raw == driver.answer[0]
    return driver


def feed_random(driver, requests):
    for size in requests:
        driver.bench.send("random", pack_words(driver.draw(size), 64))


def test_dma_and_a_random_port(ported):
    pk, _, *expected = ported.answer
    feed_random(ported, ROUND_4_TOY.encap_requests)
    outputs = ported.buffers("ciphertext", "shared_secret")
    assert ported.call("enc_stream", *outputs, source_of(pk), None) == "UNSUPPORTED"
    assert ported.call("enc", *outputs, pk) == decapsulation(ported) == "OK"
    assert [output.raw for output in outputs] == expected


def test_a_key_that_stays_inside_is_refused_and_its_buffer_zeroed(ported):
    pk, sk = ported.buffers("public_key", "secret_key")
    assert ported.call("keypair", pk, sk) == "UNSUPPORTED"
    assert not any(sk.raw) and decapsulation(ported) == "OK"


def test_an_aborted_output_stays_off_the_dma_port(ported):
    feed_random(ported, ROUND_4_TOY.encap_requests)
    ported.put(COMMAND.offset, Op.ENCAP.value)
    ported.bench.set_stall(1, "public_out")
    ported.bench.send("public_in", pack_frame(ported.answer[0], 32))
    ported.bench.run(200)
    assert ported.call("abort") == "OK"
    assert ported.bench.faults("public_out") == []


def test_a_dry_random_port_ends_in_a_wipe_since_no_abort_can_end(ported):
    ported.context.max_polls = 200
    assert ported.call("enc", *ported.buffers(*FRAMES[2:]), ported.answer[0]) == "TIMEOUT"
    assert decapsulation(ported) == "NO_KEY"


@pytest.mark.exhaustive
@pytest.mark.parametrize("width", [32, 128, 256, 512])
def test_a_core_that_only_encapsulates(width, tmp_path):
    driver = CDriver(toy_core(width=width, ops={Op.ENCAP}), tmp_path)
    params = driver.core.params
    pk, sk, *expected = model_answer(params, 1)
    driver.draw = Random(1).randbytes
    driver.draw(*params.keygen_requests)
    assert driver.call("load_key", sk) == "UNSUPPORTED"
    for op in (Op.LOAD_KEY, Op.DECAP, Op.KEYGEN):
        driver.bench.run(500)
        driver.put(COMMAND.offset, op.value)
        driver.bench.run(50)
        assert driver.get(STATUS.offset) == STATUS.pack(
            DONE=1, RESULT=register_map.RESULTS["UNSUPPORTED"]
        )
    outputs = driver.buffers("ciphertext", "shared_secret")
    start = driver.bench.cycle
    assert driver.call("enc", *outputs, pk) == "OK"
    assert [output.raw for output in outputs] == expected
    assert 100 < driver.get(CYCLES.offset) < driver.bench.cycle - start


def test_the_largest_key_streams_on_a_16_bit_processor(tmp_path):
    core = McEliece("mceliece8192128")
    core._MustUse__silence = True
    write_driver(core, tmp_path, "kem")
    compiler().run([*STRICT, "-target", "msp430-freestanding", "-Os", "-c", "kem.c"], tmp_path)
    assert b"kem_enc_stream" in (tmp_path / "kem.o").read_bytes()


def test_two_drivers_build_into_one_cortex_m4_object(tmp_path):
    for name, core in (("hqc", HQC("hqc-1")), ("McEliece", McEliece("mceliece6960119f"))):
        core._MustUse__silence = True
        write_driver(core, tmp_path, name, dma=name == "hqc")
    (tmp_path / "both.c").write_text(
        '#include "hqc.h"\n#include "McEliece.h"\n'
        "int both(const hqc_context *a, const McEliece_context *b);\n"
        "int both(const hqc_context *a, const McEliece_context *b) {\n"
        "  return hqc_check(a) == HQC_OK && McEliece_check(b) == MCELIECE_OK;\n}\n"
    )
    target = ["-target", "thumb-freestanding-eabi", "-mcpu=cortex_m4", "-Os"]
    compiler().run(
        [*STRICT, *target, "-r", "both.c", "hqc.c", "McEliece.c", "-o", "all.o"], tmp_path
    )
    binary = (tmp_path / "all.o").read_bytes()
    assert binary[18:20] == b"\x28\0"  # ELF's code for Arm
    assert b"McEliece_keypair_stream" in binary and b"alloc" not in binary
