import pytest
from amaranth import Module, Signal
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out
from mc_hw.formal import check_constant_time

from mc_hw.gates import declassify


class Lookup(wiring.Component):
    """Stores a key and reads it back. ``steer`` makes ``done`` from what it read."""

    key: In(8)
    address: In(2)
    i: In(stream.Signature(1))
    done: Out(1)

    def __init__(self, steer):
        self.steer = steer
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        m.submodules.table = table = memory.Memory(shape=8, depth=4, init=[])
        write, read = table.write_port(), table.read_port()
        m.d.comb += [write.addr.eq(self.address), write.data.eq(self.key), write.en.eq(1)]
        m.d.comb += [read.addr.eq(self.address), self.i.ready.eq(1)]
        stage = Signal()
        m.d.sync += [stage.eq(self.steer(m, read.data)), self.done.eq(stage)]
        return m


def check(steer, folder, **options):
    options = {"secret": ["key"], "watch": ["done"], **options}
    return check_constant_time(Lookup(steer), workdir=folder, **options)


def test_a_leak_through_a_memory_is_found_with_its_path(tmp_path):
    outcome = check(lambda m, word: word == 0xA5, tmp_path)
    assert outcome.result == "fail"
    path = outcome.detail.split(" -> ")
    assert (path[0], path[-2:]) == ("key", ["stage", "done"])
    assert any("table" in step for step in path)
    assert outcome.waveform.is_relative_to(tmp_path)


def test_a_declassified_bit_passes_and_is_listed(tmp_path):
    outcome = check(
        lambda m, word: declassify(m, word == 0xA5, "the key is the test key"), tmp_path
    )
    assert (outcome.result, outcome.notes) == ("pass", ("declassified: the key is the test key",))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"secret": ["kee"]}, "a port must be one of key"),
        ({"secret": []}, "at least one secret"),
        ({"secret": ["done"]}, "not an input"),
    ],
)
def test_wrong_ports_are_named(tmp_path, options, message):
    component = Lookup(lambda m, word: 0)
    component._MustUse__silence = True
    with pytest.raises(ValueError, match=message):
        check_constant_time(component, workdir=tmp_path, **options)
