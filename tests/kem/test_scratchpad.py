"""The scratchpad alone: one writer and two readers, all of which stall."""

from functools import cache
from random import Random

import pytest
from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from mc_hw.gates.prim.streams import frame_stream
from mc_hw.host import Bench, pack_frame, unpack_frame
from mc_hw.kem.engine import microcode
from mc_hw.kem.engine.scratchpad import Scratchpad
from mc_hw.kem.engine.stores import Region, Store

STORE = Store("store", word_bytes=4, chained=True)
WIDTH, WHOLE = 32, Region(STORE, 0, 32)
REGIONS = [WHOLE[start:stop] for stop in range(33) for start in range(stop)]
WHOLE_WORDS = [region for region in REGIONS if region.start % 4 == 0 == region.size % 4]


class Top(wiring.Component):
    """Brings the readers' ports out beside the writer's."""

    def __init__(self, writes):
        self.memory = memory = Scratchpad(STORE, writes, {"a": REGIONS, "b": REGIONS})
        self.units = {"i": memory, **memory.readers}
        frames = frame_stream(WIDTH)
        members = {"i": In(frames), "a": Out(frames), "b": Out(frames), "finished": Out(1)}
        for name, unit in self.units.items():
            members |= {f"{name}_job": In(unit.job.shape()), f"{name}_load": In(1)}
        super().__init__({**members, "wipe": In(1)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.memory = memory = self.memory
        m.d.comb += [self.finished.eq(memory.finished), memory.wipe.eq(self.wipe)]
        for name, unit in self.units.items():
            m.d.comb += unit.job.eq(getattr(self, f"{name}_job"))
            m.d.comb += unit.load.eq(getattr(self, f"{name}_load"))
            port = unit.i if unit is memory else unit.o
            wiring.connect(m, wiring.flipped(getattr(self, name)), port)
        return m


@cache
def build(whole_words):
    top = Top(WHOLE_WORDS if whole_words else REGIONS)
    return top, Bench(top)


class Pad:
    """Drives a wiped scratchpad as the engine does, and knows its ``contents``."""

    def __init__(self, *, whole_words=False, stall=0.4):
        self.top, self.bench = build(whole_words)
        self.contents, self.rng = bytearray(WHOLE.size), Random(0)
        self.bench.reset()
        self.bench.set_stall(stall)
        self.wipe()

    def wipe(self):
        self.bench.poke("wipe", 1)
        self.bench.run(self.top.memory.wipe_cycles)
        self.bench.poke("wipe", 0)
        self.contents[:] = bytes(WHOLE.size)

    def load(self, name, job):
        self.bench.poke(f"{name}_job", self.top.units[name].job.shape().const(job).as_bits())
        self.bench.poke(f"{name}_load", 1)
        self.bench.run(1)
        self.bench.poke(f"{name}_load", 0)

    def start_write(self, region):
        data = self.rng.randbytes(region.size)
        self.contents[region.start : region.start + region.size] = data
        self.load("i", microcode.write(region).job)
        # The bytes that are not kept may hold anything.
        *body, tail = pack_frame(data, WIDTH)
        junk = -1 << 8 * (region.size - 4 * len(body)) & (1 << WIDTH) - 1
        self.bench.send("i", [*body, tail | junk])

    def finish_write(self, region):
        self.bench.wait("i", -(-region.size // 4), limit=5000)
        assert self.bench.peek("finished")
        self.bench.run(1)
        assert not self.bench.peek("finished")
        self.bench.run(1)

    def write(self, region):
        self.start_write(region)
        self.finish_write(region)

    def start_read(self, name, region):
        self.load(name, microcode.read(region).job)

    def check_read(self, name, region):
        words = self.bench.wait(name, -(-region.size // 4), limit=5000)
        frame = unpack_frame([word.payload for word in words], WIDTH)
        assert frame == self.contents[region.start :][: region.size]
        assert not [fault for fault in self.bench.faults(name) if "withdrew" in fault]
        return [word.cycle for word in words]


@pytest.mark.parametrize("whole_words", [False, True], ids=["bytes", "whole words"])
def test_a_write_changes_its_region_and_no_other_byte(whole_words):
    pad = Pad(whole_words=whole_words)
    for region in WHOLE_WORDS if whole_words else REGIONS:
        pad.write(region)
        pad.start_read("a", WHOLE)
        pad.check_read("a", WHOLE)


def test_two_readers_take_any_regions_at_once():
    pad = Pad()
    pad.write(WHOLE)
    for first, second in zip(REGIONS, pad.rng.sample(REGIONS, len(REGIONS)), strict=True):
        pad.start_read("a", first)
        pad.start_read("b", second)
        pad.check_read("a", first)
        pad.check_read("b", second)


def test_without_stalls_a_reader_gives_a_word_in_each_cycle():
    pad = Pad(stall=0)
    pad.write(WHOLE)
    for region in (WHOLE, WHOLE[3:]):
        pad.start_read("a", region)
        first, *_, last = pad.check_read("a", region)
        assert last - first == 7


@pytest.mark.parametrize(("writer_stall", "reader_stall"), [(0, 0), (0.7, 0), (0.4, 0.4)])
def test_a_reader_right_behind_the_writer_sees_only_the_new_bytes(writer_stall, reader_stall):
    pad = Pad(stall=reader_stall)
    pad.bench.set_stall(writer_stall, "i")
    for written in REGIONS:
        behind = [region for region in REGIONS if region.words.start <= written.words.start]
        read = pad.rng.choice([region for region in behind if region.overlaps(written)])
        pad.start_write(written)
        pad.start_read("a", read)
        pad.check_read("a", read)
        pad.bench.wait("i", -(-written.size // 4), limit=5000)
        pad.bench.run(2)


def test_a_reader_does_not_wait_for_a_writer_beyond_its_region():
    """That writer may be waiting for the reader's frame, as in a copy."""
    pad = Pad()
    pad.write(WHOLE)
    pad.load("i", microcode.write(WHOLE[8:]).job)
    for region in REGIONS:
        if region.words.stop <= 2:
            pad.start_read("a", region)
            pad.check_read("a", region)


def test_a_wipe_in_mid_transfer_leaves_no_trace():
    pad = Pad(stall=0)
    clean = pad.bench.state()
    for moment in range(12):
        pad.start_write(WHOLE[1:])
        pad.start_read("a", WHOLE[2:])
        pad.bench.run(moment)
        pad.bench.cancel("i")
        assert pad.bench.state() != clean
        pad.wipe()
        assert pad.bench.state() == clean
