from mc_hw.kem._schedule import End, Region, Step, Store, Waits, find_waits

PLAIN, CHASED = Store("plain"), Store("chased", word_bytes=8, chased=True)


def write(region):
    return Step(End("source"), End("writer", region=region))


def read(region, unit="reader"):
    return Step(End(unit, region=region), End(f"{unit}_sink"))


def waits(ended=(), begun=()):
    return Waits(frozenset(ended), frozenset(begun))


def test_steps_that_share_nothing_overlap():
    assert find_waits([write(Region(PLAIN, 0, 4)), read(Region(PLAIN, 4, 4))]) == [waits(), waits()]


def test_a_reader_chases_a_writer_only_from_behind():
    whole = Region(CHASED, 0, 64)
    program = [write(whole), read(whole[:8], "a"), read(whole[8:], "b")]
    assert find_waits(program)[1:] == [waits(begun=[0]), waits(ended=[0])]


def test_a_writer_waits_for_readers_of_a_shared_word():
    whole = Region(CHASED, 0, 64)
    assert find_waits([read(whole[:9]), write(whole[9:])])[1] == waits(ended=[0])


def test_waits_that_follow_from_others_are_dropped():
    region = Region(PLAIN, 0, 4)
    assert find_waits([write(region), read(region), write(region)])[2] == waits(ended=[1])
