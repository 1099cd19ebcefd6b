"""The host's serial device, through a pseudo-terminal, against the simulated link."""

from functools import cache
from random import Random
from types import SimpleNamespace

import pytest
from amaranth import Module
from amaranth.lib import wiring
from board import Board, board_bench

from mc_hw.bus.serial.link import Link
from mc_hw.flow import synthesize
from mc_hw.host import Driver, LinkError, SerialDevice
from mc_hw.kem import KEMSignature, McEliece, McElieceConfig, Op, Status
from mc_hw.spec import mceliece

from expectation import run_mixed_commands
from support import MCELIECE_TOY, TOY, cases, toy_core, toy_simulator


def mceliece_toy():
    return McEliece(MCELIECE_TOY, profile=McElieceConfig(block=8), width=32, key_format="compact")


# The small buffers cut the toys' frames into several blocks.
DESIGNS = {
    "top": (toy_core, None),
    "wide": (lambda: toy_core(width=128, export_key=False), 8),
    "narrow": (mceliece_toy, 8),
    "widest": (lambda: toy_core(width=512), 16),
}
SMALL = cases(["wide", "narrow", "widest"], quick=["narrow"])


@cache
def design(name):
    make_core, depth = DESIGNS[name]
    core = make_core()
    return core, board_bench(core, depth)


def connect(board, core):
    return SerialDevice(board.port, core.params, timeout=60)


@pytest.mark.parametrize("name", ["top", *SMALL])
def test_mixed_commands_and_identity(name):
    core, bench = design(name)
    with Board(bench, latency=500) as board, connect(board, core) as device:
        for fact in ("sizes", "ops", "width", "export_key"):
            assert getattr(device, fact) == getattr(core, fact)
        unstalled = SimpleNamespace(set_stall=lambda *_: None)
        facts = {"core": core, "params": core.params, "sizes": core.sizes, "bench": unstalled}
        statuses = run_mixed_commands(SimpleNamespace(execute=device.execute, **facts), 80)
    assert statuses >= {Status.OK, Status.BAD_LENGTH, Status.UNSUPPORTED}


def counts(device):
    """The cycles of each command, and the randomness that it took."""
    rng = Random(1)
    keys = device.execute(Op.KEYGEN, random=rng.randbytes)
    sent = device.execute(Op.ENCAP, random=rng.randbytes, frame=keys.public)
    responses = [
        keys,
        sent,
        device.execute(Op.LOAD_KEY, frame=rng.randbytes(device.sizes.secret_key)),
        device.execute(Op.DECAP, frame=sent.public),
        device.execute(Op.ZEROIZE),
    ]
    assert all(response.status is Status.OK for response in responses)
    return [(response.cycles, response.random_taken) for response in responses]


def test_frames_that_fit_the_buffer_give_the_simulators_counts():
    core, bench = design("top")
    with Board(bench) as board, connect(board, core) as device:
        assert counts(device) == counts(toy_simulator())


@pytest.mark.parametrize("name", SMALL)
def test_counts_do_not_depend_on_the_lines_timing(name):
    core, bench = design(name)
    results = []
    for latency, stall in [(0, 0), (20_000, 0), (300, 0.95)]:
        bench.set_stall(stall, "i")
        with Board(bench, latency) as board, connect(board, core) as device:
            results.append(counts(device))
    bench.set_stall(0, "i")
    assert results[0] == results[1] == results[2]


def test_randomness_is_drawn_round_by_round():
    core, bench = design("narrow")
    params, size = core.params, sum(core.params.encap_requests)
    rounds = [Random(seed).randbytes(size) for seed in range(30)]
    good = next(each for each in rounds if mceliece.fixed_weight(params, each) is not None)
    failing = bytes(size)
    with Board(bench) as board, connect(board, core) as device:
        driver = Driver(device)
        public_key, _ = driver.keygen(bytes(32))
        with pytest.raises(ValueError, match="ENCAP needs"):
            driver.encap(public_key, 2 * failing)
        left = [failing, failing, good, failing]
        ciphertext, secret = driver.encap(public_key, lambda _: left.pop(0))
        assert left == [failing]
        assert (ciphertext, secret) == mceliece.encap(params, public_key, lambda _: good)
        assert driver.decap(ciphertext) == secret


def test_a_reset_during_a_command_is_noticed(monkeypatch):
    core, bench = design("wide")
    with Board(bench) as board, connect(board, core) as device:
        ask = device._line.ask

        def ask_then_reset(*words, **fields):
            reply = ask(*words, **fields)
            with board.at_rest():
                bench.reset()
                bench.run(5000)
            return reply

        monkeypatch.setattr(device._line, "ask", ask_then_reset)
        with pytest.raises(LinkError, match="was reset during the command"):
            Driver(device).keygen()


@pytest.mark.parametrize("name", ["top", "wide", "narrow"])
@pytest.mark.parametrize("ending", ["zeroize", "close", "reset"])
def test_the_link_keeps_no_secret_past_a_wipe(name, ending):
    core, bench = design(name)

    def state(board):
        """Without the counters that run with the time: the heartbeat and some in the core."""
        with board.at_rest():
            return {
                register: value
                for register, value in bench.state().items()
                if ".core." not in register and (name != "top" or ".link." in register)
            }

    def states(seed):
        rng = Random(seed)
        with Board(bench) as board, connect(board, core) as device:
            driver = Driver(device)
            public_key, _ = driver.keygen(rng.randbytes)
            driver.load_key(rng.randbytes(device.sizes.secret_key))
            ciphertext, _ = driver.encap(public_key, rng.randbytes)
            before = state(board)
            device._line._tag = 0  # the same in both runs
            device._line._port.latency = 60  # a repeated restart would have another tag
            if ending == "reset":
                with board.at_rest():
                    bench.reset()
                    bench.run(5000)
            else:
                driver.zeroize() if ending == "zeroize" else device.close()
            after = state(board)
            if ending != "close":
                assert device.execute(Op.DECAP, frame=ciphertext).status is Status.NO_KEY
            return before, after

    (before, after), (other_before, other_after) = states(1), states(2)
    assert any("buffer" in each and before[each] != other_before[each] for each in before)
    assert not [each for each in after if after[each] != other_after[each]]


class Shell(wiring.Component):
    """A core that is only its ports, which are ports of the design too."""

    params, ops, export_key = TOY, frozenset({Op.KEYGEN, Op.ENCAP, Op.DECAP}), True
    key_format, levels, _wiping_commands = "standard", (), (Op.ZEROIZE,)
    key_slots, peer_key, batch, masked = 0, False, False, False

    def __init__(self, width):
        self.width = width
        super().__init__(KEMSignature(width))

    def elaborate(self, platform):
        return Module()


class BareLink(wiring.Component):
    def __init__(self, width):
        self.core = Shell(width)
        self.link = Link(self.core, divisor=25)
        super().__init__(
            {"line": wiring.Out(self.link.signature), "kem": wiring.In(self.core.signature)}
        )

    def elaborate(self, platform):
        m = Module()
        m.submodules.link = self.link
        wiring.connect(m, wiring.flipped(self.line), self.link)
        inside, outside = (part.signature.flatten(part) for part in (self.core, self.kem))
        for (_, member, inner), (_, _, outer) in zip(inside, outside, strict=True):
            m.d.comb += outer.eq(inner) if member.flow == wiring.In else inner.eq(outer)
        return m


@pytest.mark.exhaustive
@pytest.mark.parametrize("width", [32, 64, 128])
def test_the_link_is_small(width):
    area = synthesize(BareLink(width))
    assert 300 < area.lut < 900
    assert area.bram == 1
