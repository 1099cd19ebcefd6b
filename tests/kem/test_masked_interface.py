"""The masked core as its user meets it: arguments, masks, shares, bad frames and FAULT."""

from functools import cache

import pytest

from mc_hw.gates import Shared
from mc_hw.host import CommandError, Driver, Simulator, pack_frame, pack_words
from mc_hw.kem import HQC, KEMSignature, MaskedConfig, Op, Status
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.shell.ports import OUTPUTS

from support import ROUND_4_TOY, TOY, differing_state, exchange, flip, raise_alarm

SEED, COINS, PK, SK, CT, SS = exchange(TOY, 1)
MASKS = [0x1111, 0x2222, 0x3333, 0x4444]


def masked(params=TOY, **options):
    return HQC(params, **{"profile": "masked", **options})


def described(params="hqc-1", **options):
    core = masked(params, **options)
    core._MustUse__silence = True
    return core


@cache
def stalling():
    return Simulator(masked(), stall=0.2, seed=3)


@pytest.fixture
def driver():
    driver = Driver(stalling())
    driver.zeroize()
    return driver


def run(bench, op, masks, **inputs):
    """The status, and the words that each stream has moved."""
    inputs = {"cmd": [op.value], "masks": masks, **inputs}
    for name, words in inputs.items():
        bench.send(name, words)
    (status,) = bench.wait("status")
    moved = {name: bench.collect(name) for name in (*inputs, *OUTPUTS)}
    for name in inputs:
        bench.cancel(name)
    return Status(status.payload), moved


def test_the_arguments_describe_the_core():
    core = described(width=32, secret_shares=2)
    assert core.signature == KEMSignature(32, masked=True, secret_shares=2) != KEMSignature(32)
    assert list(core.signature.members)[:3] == ["cmd", "masks", "random"]
    assert core.random.payload.shape() == core.shared_out.p.data.shape() == Shared(64)
    assert len(core.secret_in.p.keep) == 8
    choice = CoreChoice.of(core)
    assert choice.profile == "masked" and choice.facts["secret_shares"] == 2
    assert "--profile masked" in choice.options and "--secret-shares 2" in choice.options
    assert CoreChoice.of(choice.build()) == choice == CoreChoice.of(eval(repr(core)))
    wide = CoreChoice.of(HQC("hqc-1", profile=MaskedConfig(tile_bits=256)))
    assert wide.masked and "profile masked,tile_bits=256" in wide.title


@pytest.mark.parametrize(
    ("params", "options", "message"),
    [
        ("hqc-128", {}, "is for hqc-1, hqc-3 and hqc-5, not hqc-128"),
        (ROUND_4_TOY, {}, "is for hqc-1, hqc-3 and hqc-5"),
        ("hqc-3", {"levels": (1, 3)}, "cannot have levels"),
        ("hqc-1", {"key_slots": 2}, "cannot have key_slots"),
        ("hqc-1", {"secret_shares": 3}, "secret_shares must be one of 1, 2, not 3"),
        ("hqc-1", {"profile": "fast", "secret_shares": 2}, "needs the profile 'masked'"),
        ("hqc-1", {"profile": "maksed"}, "'tiny', 'masked' or an instance"),
    ],
)
def test_a_wrong_argument_is_named(params, options, message):
    with pytest.raises(ValueError, match=message):
        HQC(params, **{"profile": "masked", **options})


def test_a_key_exchange_under_stalls(driver):
    assert driver.keygen(SEED) == (PK, SK)
    assert driver.encap(PK, COINS) == (CT, SS)
    assert driver.decap(CT) == SS


def test_a_command_that_runs_takes_four_masks_before_all_else(driver):
    bench, spare = driver.device.bench, [*MASKS, 0x5555]
    for op, stream, frame, status, count in [
        (Op.DECAP, "public_in", CT, Status.NO_KEY, 0),
        (Op.NONE, "public_in", CT, Status.UNSUPPORTED, 0),
        (Op.ZEROIZE, "public_in", CT, Status.OK, 0),
        (Op.LOAD_KEY, "secret_in", SK[:9], Status.BAD_LENGTH, 4),
        (Op.LOAD_KEY, "secret_in", SK, Status.OK, 4),
        (Op.DECAP, "public_in", b"", Status.BAD_LENGTH, 4),
    ]:
        found, moved = run(bench, op, spare, **{stream: pack_frame(frame, 64)})
        assert (found, len(moved["masks"])) == (status, count)
        assert all(mask.cycle < moved[stream][0].cycle for mask in moved["masks"])


def test_a_bad_frame_gives_nothing_and_keeps_the_key(driver):
    driver.load_key(SK)
    for op, frame, status in [
        (Op.ENCAP, PK[:-1], Status.BAD_LENGTH),
        (Op.ENCAP, PK + bytes(999), Status.BAD_LENGTH),
        (Op.ENCAP, flip(PK, 8 * len(PK) - 1), Status.BAD_PADDING),
        (Op.DECAP, CT + b"\0", Status.BAD_LENGTH),
    ]:
        response = driver.device.execute(op, random=COINS, frame=frame)
        assert (response.status, response.public, response.shared) == (status, None, None)
    assert driver.decap(CT) == SS


@pytest.mark.parametrize("repeated", [1, 2, 3])
def test_equal_neighbours_among_the_masks_are_a_fault(driver, repeated):
    driver.load_key(SK)
    masks = [MASKS[n - (n == repeated)] for n in range(4)]
    frame = pack_frame(PK, 64)
    inputs = {"random": pack_words(COINS, 64), "public_in": frame}
    status, moved = run(driver.device.bench, Op.ENCAP, masks, **inputs)
    assert status is Status.FAULT
    assert (len(moved["masks"]), len(moved["public_in"])) == (4, len(frame))
    assert not any(moved[name] for name in OUTPUTS)
    with pytest.raises(CommandError, match="no key is loaded"):
        driver.decap(CT)
    assert driver.encap(PK, COINS) == (CT, SS)


@pytest.mark.parametrize("delay", [0, 5000])
@pytest.mark.parametrize("op", [Op.NONE, Op.ZEROIZE, Op.ENCAP, Op.DECAP])
def test_the_next_command_reports_a_fault_while_idle(driver, op, delay):
    driver.load_key(SK)
    raise_alarm(driver.device.bench)
    driver.device.bench.run(delay)
    response = driver.device.execute(op, random=COINS, frame=CT)
    assert (response.status, response.shared) == (Status.FAULT, None)
    assert driver.device.execute(Op.DECAP, frame=CT).status is Status.NO_KEY


def test_a_decap_after_a_fault_takes_its_masks(driver):
    driver.load_key(SK)
    raise_alarm(bench := driver.device.bench)
    bench.run(5000)
    status, moved = run(bench, Op.DECAP, MASKS, public_in=pack_frame(CT, 64))
    assert (status, len(moved["masks"])) == (Status.FAULT, 4)


@pytest.mark.parametrize(("stream", "frame"), [("public_out", CT), ("shared_out", SS)])
def test_a_fault_cuts_a_frame_that_has_begun(stream, frame):
    bench = Simulator(masked()).bench
    inputs = {"random": pack_words(COINS, 64), "public_in": pack_frame(PK, 64)}
    for name, words in {"cmd": [Op.ENCAP.value], "masks": MASKS, **inputs}.items():
        bench.send(name, words)
    given = bench.wait(stream)
    bench.set_stall(1, stream)
    bench.run(100)
    raise_alarm(bench)
    bench.run(2000)  # the word on the port outlasts the wipe
    bench.set_stall(0)
    assert Status(bench.wait("status")[0].payload) is Status.FAULT
    empty_and_last = 1 << 72
    words = [word.payload for word in (*given, *bench.collect(stream))]
    assert words == [*pack_frame(frame, 64)[:2], empty_and_last]
    assert not bench.faults(stream) and not bench.collect("shared_out")


def test_the_driver_reports_a_fault(driver, monkeypatch):
    monkeypatch.setattr(driver.device._masks, "draw", lambda count: [0] * count)
    with pytest.raises(CommandError, match=r"KEYGEN ended with FAULT: .* erased its key"):
        driver.keygen(SEED)


def test_a_fault_leaves_no_trace_of_the_key():
    benches = []
    for key in (SK, bytes(len(SK))):
        simulator = Simulator(masked())
        Driver(simulator).load_key(key)
        benches.append(simulator.bench)
    assert differing_state(*benches)
    for bench in benches:
        assert run(bench, Op.DECAP, [7] * 4, public_in=pack_frame(CT, 64))[0] is Status.FAULT
    assert differing_state(*benches) == []


def test_the_masks_change_no_byte_and_no_cycle():
    simulators = [Simulator(masked(), seed=seed) for seed in (1, 1, 2)]
    responses = [simulator.execute(Op.KEYGEN, random=SEED) for simulator in simulators]
    assert responses[0] == responses[1] == responses[2]
    first, same, other = (simulator.bench for simulator in simulators)
    assert not differing_state(first, same) and differing_state(first, other)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("params", "options"),
    [
        (TOY, {"width": 32, "secret_shares": 2}),
        (TOY, {"width": 128, "export_key": False}),
        (TOY, {"width": 256, "ops": {Op.ENCAP}}),
        (TOY, {"width": 512, "profile": MaskedConfig(tile_bits=256)}),
        (TOY, {"ops": {Op.DECAP}}),
        (TOY, {"ops": {Op.KEYGEN}, "secret_shares": 2}),
        ("hqc-1", {"width": 512, "secret_shares": 2}),
    ],
)
def test_every_kind_of_core(params, options):
    core = masked(params, **options)
    seed, coins, pk, sk, ct, ss = exchange(core.params, 2)
    for stall in (0, 0.5):
        driver = Driver(Simulator(masked(params, **options), stall=stall))
        if Op.KEYGEN in core.ops:
            assert driver.keygen(seed) == (pk, sk if core.export_key else None)
        if Op.ENCAP in core.ops:
            assert driver.encap(pk, coins) == (ct, ss)
        if Op.DECAP in core.ops:
            driver.load_key(sk)
            assert driver.decap(ct) == ss
        for op in {Op.KEYGEN, Op.ENCAP, Op.DECAP} - core.ops:
            assert driver.device.execute(op, frame=pk).status is Status.UNSUPPORTED
    core._MustUse__silence = True


@pytest.mark.exhaustive
def test_each_share_of_a_secret_is_new_each_time():
    bench = Simulator(masked(width=32, secret_shares=2)).bench
    shares = set()
    for first in (1, 2):
        inputs = {"random": pack_words(COINS, 64), "public_in": pack_frame(PK, 32)}
        _, moved = run(bench, Op.ENCAP, [first, *MASKS[1:3], first], **inputs)
        pairs = [divmod(word.payload % 2**128, 2**64) for word in moved["shared_out"]]
        assert [high ^ low for high, low in pairs] == pack_words(SS, 64)
        shares |= {share for pair in pairs for share in pair}
    assert len(shares) == 2 * 2 * len(pairs) and shares.isdisjoint(pack_words(SS, 64))
