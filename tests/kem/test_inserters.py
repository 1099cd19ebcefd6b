"""Every public component under EnableInserter, ResetInserter and DomainRenamer."""

from functools import cache, partial

import pytest
from amaranth import (
    ClockDomain,
    ClockSignal,
    DomainRenamer,
    EnableInserter,
    Module,
    ResetInserter,
    ResetSignal,
    Signal,
)
from amaranth.hdl import Fragment, Instance
from amaranth.lib import wiring
from mc_hw.boards import BoardTop

from mc_hw.bus import AXI4Lite, Wishbone
from mc_hw.host import Bench, pack_words
from mc_hw.kem import Op

import public_interface
from support import TOY, cases, exchange, toy_core

WRAPPERS = {
    "AXI4Lite": AXI4Lite,
    "Wishbone": Wishbone,
    "BoardTop": partial(BoardTop, clock_hz=100e6),
}


def escapes(fragment):
    """What an inserter on `sync` would not reach."""
    if fragment.domains or isinstance(fragment, Instance):
        yield f"a domain or instance of its own: {list(fragment.domains)}"
    ports = [*getattr(fragment, "_read_ports", ()), *getattr(fragment, "_write_ports", ())]
    yield from {*fragment.statements, *(port._domain for port in ports)} - {"comb", "sync"}
    text = repr(list(fragment.statements.values()))
    yield from (kind for kind in ("(clk ", "(rst ") if kind in text)
    for part, *_ in fragment.subfragments:
        yield from escapes(part)


def test_all_state_is_in_the_domain_that_the_user_gives():
    for component in public_interface.components():
        assert not list(escapes(Fragment.get(component, None))), type(component)


def test_an_escape_is_seen():
    own, other, clock, reset = (Module() for _ in range(4))
    own.domains += ClockDomain("kem", local=True)
    other.d.kem += Signal().eq(1)
    clock.d.comb += Signal().eq(ClockSignal())
    reset.d.comb += Signal().eq(ResetSignal())
    for inner in (own, other, clock, reset):
        m = Module()
        m.submodules += inner
        assert list(escapes(Fragment.get(m, None)))


class Wrapped(wiring.Component):
    """``inner`` under all three, in domains with names that a design of ours might like too."""

    def __init__(self, inner):
        self.inner = inner
        super().__init__({**inner.signature.members, "pause": wiring.In(1), "clear": wiring.In(1)})

    def elaborate(self, platform):
        m, outer = Module(), Module()
        controlled = ResetInserter(self.clear)(EnableInserter(~self.pause)(self.inner))
        outer.submodules.inner = DomainRenamer("kem")(controlled)
        m.submodules.outer = DomainRenamer({"session": "sync"})(
            DomainRenamer({"kem": "session"})(outer)
        )
        for path, member, value in self.inner.signature.flatten(self.inner):
            mine = self
            for name in path:
                mine = getattr(mine, name)
            m.d.comb += value.eq(mine) if member.flow == wiring.In else mine.eq(value)
        return m


@cache
def wrapped(kind):
    return Bench(Wrapped(WRAPPERS[kind](toy_core(ops={Op.KEYGEN}, width=32))))


def pulse(bench, port, cycles):
    bench.poke(port, 1)
    bench.run(cycles)
    bench.poke(port, 0)


@pytest.mark.parametrize("kind", cases(WRAPPERS, quick=["AXI4Lite"]))
def test_a_pause_stops_the_core_and_an_inserted_reset_restarts_it(kind):
    def after(start):
        bench.run(2000)
        start()
        bench.run(12)  # into the wipe
        return bench.state()

    bench = wrapped(kind)
    bench.reset()
    wiping = after(bench.reset)
    pulse(bench, "pause", 5)
    assert bench.state() == wiping
    bench.run(5)
    assert any(value != wiping[name] for name, value in bench.state().items() if ".core." in name)
    assert after(lambda: pulse(bench, "clear", 1)) == wiping


def test_no_word_is_lost_in_pauses():
    seed, _, pk, sk, *_ = exchange(TOY, 1)
    bench = wrapped("AXI4Lite")

    def get(offset):
        bench.send("bus.ar", [offset])
        return bench.wait("bus.r", limit=1000)[0].payload

    def put(offset, value):
        bench.send("bus.aw", [offset])
        bench.send("bus.w", [0xF << 32 | value])
        bench.wait("bus.b", limit=1000)

    bench.reset()
    bench.run(2000)
    put(0x100, Op.KEYGEN.value)
    words, frames = pack_words(seed, 32), {3: b"", 4: b""}
    for _ in range(10_000):
        if not (status := get(0x108)) & 1:
            break
        if status >> 8 & 1 and words:
            put(0x800, words.pop(0))
        for window in frames:
            if status >> 8 + window & 1:
                frames[window] += get(0x800 + 0x100 * window).to_bytes(4, "little")
        pulse(bench, "pause", 3)
    assert (frames[3][: len(pk)], frames[4]) == (pk, sk)
