from mc_hw.kem.engine.hazards import Hazards, find_hazards
from mc_hw.kem.engine.microcode import Endpoint, Step
from mc_hw.kem.engine.stores import Region, Store
from mc_hw.kem.engine.units import Sink, Source

PLAIN, CHAINED = Store("plain"), Store("chained", word_bytes=8, chained=True)


def write(region):
    return Step(Endpoint(Source("source", "")), Endpoint(Sink("writer", ""), region=region))


def read(region, unit="reader"):
    return Step(Endpoint(Source(unit, ""), region=region), Endpoint(Sink(f"{unit}_sink", "")))


def waits(ended=(), begun=()):
    return Hazards(frozenset(ended), frozenset(begun))


def test_steps_that_share_nothing_overlap():
    assert find_hazards([write(Region(PLAIN, 0, 4)), read(Region(PLAIN, 4, 4))]) == [
        waits(),
        waits(),
    ]


def test_a_reader_chases_a_writer_only_from_behind():
    whole = Region(CHAINED, 0, 64)
    program = [write(whole), read(whole[:8], "a"), read(whole[8:], "b")]
    assert find_hazards(program)[1:] == [waits(begun=[0]), waits(ended=[0])]


def test_a_writer_waits_for_readers_of_a_shared_word():
    whole = Region(CHAINED, 0, 64)
    assert find_hazards([read(whole[:9]), write(whole[9:])])[1] == waits(ended=[0])


def test_waits_that_follow_from_others_are_dropped():
    region = Region(PLAIN, 0, 4)
    assert find_hazards([write(region), read(region), write(region)])[2] == waits(ended=[1])
