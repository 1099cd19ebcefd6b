"""The crossbar, between units that are nothing but the bench's stalling streams."""

from functools import cache
from itertools import product
from random import Random

import pytest
from amaranth import Module, Signal
from amaranth.hdl import Fragment
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from mc_hw.gates.prim.streams import frame_stream
from mc_hw.host import Bench, pack_frame
from mc_hw.kem.engine.crossbar import Crossbar, UnitPort
from mc_hw.kem.engine.microcode import Endpoint, Step
from mc_hw.kem.engine.scoreboard import Scoreboard
from mc_hw.kem.engine.units import Command, Sink, Source

A, B = Source("a", "", job=("tag",)), Source("b", "")
X, Y, SLOW = Sink("x", "", job=("tag",)), Sink("y", ""), Sink("slow", "")
ORDER, KICK = Command("order", "", job=("tag",)), Command("kick", "")
WIDTHS = {A: 16, B: 32, X: 32, Y: 8, SLOW: 16}
JOB = data.StructLayout({"tag": 5})


def tagged(unit, tag):
    return Endpoint(unit, {"tag": tag} if unit.job else {})


def plain(source, sink):
    return Step(Endpoint(source), Endpoint(sink))


# Each link three times, so that a source has its next frame ready for the same sink or another.
ROUTES = Random(0).sample([*product((A, B), (X, Y))] * 3, 12)
MOVES = [Step(tagged(s, n), tagged(t, 31 - n)) for n, (s, t) in enumerate(ROUTES)]
PROGRAMS = {
    "moves": MOVES,
    "commands": [Step(None, tagged(unit, n)) for n in (21, 0, 10) for unit in (ORDER, KICK)],
    "slow": [plain(A, SLOW), plain(A, Y)],
}


class Top(wiring.Component):
    def __init__(self):
        members = {
            unit.name: (In if isinstance(unit, Source) else Out)(frame_stream(width))
            for unit, width in WIDTHS.items()
        }
        for name in ("a", "x"):
            members |= {f"{name}_job": Out(JOB), f"{name}_load": Out(1)}
        members |= {"order": Out(stream.Signature(JOB)), "kick_load": Out(1), "slow_ends": In(1)}
        super().__init__({**members, "start": In(len(PROGRAMS)), "busy": Out(1)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.scoreboard = scoreboard = Scoreboard(list(PROGRAMS.values()))
        m.d.comb += [scoreboard.start.eq(self.start), self.busy.eq(scoreboard.busy)]
        ports = {
            A: UnitPort.of_frames(self.a, job=self.a_job, load=self.a_load),
            B: UnitPort.of_frames(self.b),
            X: UnitPort.of_frames(self.x, job=self.x_job, load=self.x_load),
            Y: UnitPort.of_frames(self.y),
            SLOW: UnitPort.of_frames(self.slow, finished=self.slow_ends),
            ORDER: UnitPort.of_commands(self.order),
            KICK: UnitPort(load=self.kick_load),
        }
        Crossbar(m, scoreboard, ports).build()
        return m


@cache
def build():
    return Bench(Top())


def start(program, stall):
    bench = build()
    bench.reset()
    bench.set_stall(stall)
    bench.poke("start", 1 << list(PROGRAMS).index(program))
    bench.run(1)
    bench.poke("start", 0)
    return bench


def until_idle(bench, *ports):
    """The values of ``ports`` in each cycle."""
    trace = []
    while bench.peek("busy"):
        assert len(trace) < 20_000, "the program does not end"
        trace.append([bench.peek(port) for port in ports])
        bench.run(1)
    return trace


def frames_at(bench, sink):
    width, frames = WIDTHS[sink], [b""]
    for _, payload in bench.collect(sink.name):
        word = frame_stream(width).members["payload"].shape.from_bits(payload)
        frames[-1] += word.data.to_bytes(width // 8, "little")[: word.keep.bit_count()]
        frames += [b""] * word.last
    assert frames.pop() == b""
    return frames


@pytest.mark.parametrize("stall", [0, 0.3, 0.7])
def test_each_step_moves_one_frame_in_the_width_of_its_sink(stall):
    rng = Random(0)
    for _ in range(10):
        bench, frames = start("moves", stall), [rng.randbytes(rng.randint(1, 13)) for _ in ROUTES]
        for (source, _), frame in zip(ROUTES, frames, strict=True):
            bench.send(source.name, pack_frame(frame, WIDTHS[source]))
        for source in (A, B):
            bench.send(source.name, pack_frame(b"!", WIDTHS[source]))
        until_idle(bench)
        for sink in (X, Y, SLOW):
            due = [frame for (_, to), frame in zip(ROUTES, frames, strict=True) if to is sink]
            assert frames_at(bench, sink) == due
            assert bench.faults(sink.name) == []
        bench.run(20)
        assert [bench.cancel(source.name) for source in (A, B)] == [1, 1]


def test_a_unit_has_its_job_from_load_to_the_last_word():
    bench = start("moves", 0.3)
    for source, _ in ROUTES:
        bench.send(source.name, pack_frame(bytes(5), WIDTHS[source]))
    parts = ("_load", "_job", ".valid", ".ready")
    trace = until_idle(bench, *(unit.name + part for unit in (A, X) for part in parts))
    for unit, rows in ((A, [row[:4] for row in trace]), (X, [row[4:] for row in trace])):
        jobs = []
        for load, job, valid, ready in rows:
            jobs += [job] * load
            assert not (valid and ready) or job == jobs[-1]
        assert jobs == [end.job["tag"] for step in MOVES for end in step.ends if end.unit is unit]


@pytest.mark.parametrize("stall", [0, 0.7])
def test_each_command_is_given_once(stall):
    bench = start("commands", stall)
    assert until_idle(bench, "kick_load").count([1]) == 3
    assert [word.payload for word in bench.collect("order")] == [21, 0, 10]
    assert bench.faults("order") == []


def test_a_step_lasts_until_its_sink_says_that_it_has_finished():
    bench = start("slow", 0)
    bench.send("a", [*pack_frame(b"first", 16), *pack_frame(b"second", 16)])
    bench.run(50)
    assert (frames_at(bench, SLOW), frames_at(bench, Y), bench.peek("busy")) == ([b"first"], [], 1)
    bench.poke("slow_ends", 1)
    bench.run(1)
    bench.poke("slow_ends", 0)
    until_idle(bench)
    assert (frames_at(bench, SLOW), frames_at(bench, Y)) == ([], [b"second"])


def frames(**others):
    return UnitPort.of_frames(frame_stream(8).create(), **others)


def job(*fields):
    return Signal(data.StructLayout(dict.fromkeys(fields, 1)))


@pytest.mark.parametrize(
    ("unit", "port", "message"),
    [
        (X, frames(), r"x is declared with the job \('tag',\), but built with \(\)"),
        (X, frames(job=job("other")), r"but built with \('other',\)"),
        (X, frames(job=job("tag", "other")), r"but built with \('tag', 'other'\)"),
        (B, frames(job=job("tag")), r"b is declared with the job \(\)"),
        (B, UnitPort(), "b must have data"),
        (X, UnitPort(job=job("tag")), "x must have data"),
        (KICK, frames(), "kick must have data unless it is a command, and then none"),
    ],
)
def test_a_port_must_fit_its_unit(unit, port, message):
    m = Module()
    m.submodules.scoreboard = scoreboard = Scoreboard([[plain(B, X), Step(None, Endpoint(KICK))]])
    ports = {B: frames(), X: frames(job=job("tag")), KICK: UnitPort()}
    Crossbar(m, scoreboard, ports).build()
    Fragment.get(m, None)
    with pytest.raises(TypeError, match=message):
        Crossbar(m, scoreboard, ports | {unit: port})
