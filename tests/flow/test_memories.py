"""Bitstreams of all kinds of memory do at their pins what Amaranth's simulator says.

That tests Yosys, the repairs, the decoder and its simulator against a model that knows none.
"""

import json

import pytest

from mc_hw.flow import build_bitstream
from mc_hw.flow.xc7.circuit import LOW

from designs import need_artix7_tools
from random_tops import (
    Exerciser,
    OnSwitches,
    Ram,
    arty,
    by_amaranth,
    by_circuit,
    chip_of,
    random_rams,
)
from support import cases

COMB, SHARED = ("comb", None), ("comb", 0)
# Each with the cells that it must come to.
CHOSEN = {
    "block": (
        {"RAMB18E1", "RAMB36E1"},
        Ram(9, 4096, reads=(("old+reset", None),), filled=True),
        Ram(1, 32768, reads=(("new", 0),)),
        Ram(18, 1024, writes=(9, 9), reads=(("old+reset", 0), ("old", 1)), filled=True),
        Ram(72, 512, writes=(9,), reads=(("old+enable+reset", None),), filled=True),
        Ram(36, 512, writes=(9,), reads=(("old+reset", None),)),
        Ram(4, 4096, reads=(("old+idle", 0),)),
    ),
    "LUT": (
        {"RAM32M", "RAM64M", "RAM64X1D", "RAM128X1D", "RAM128X1S", "RAM256X1S", "FDRE_1"},
        Ram(2, 32, reads=(SHARED, COMB, COMB), filled=True),
        Ram(2, 64, reads=(SHARED, COMB), filled=True),
        Ram(1, 128, reads=(SHARED, COMB), filled=True),
        *(
            Ram(width, depth, reads=(SHARED,), filled=True)
            for width, depth in ((5, 64), (2, 128), (1, 256))
        ),
        Ram(3, 64, reads=(("old+falling", None),)),
    ),
    "deep": ({"RAMB36E1"}, Ram(1, 65536, filled=True)),
    "two writers": (
        {"RAMB18E1", "RAMB36E1"},
        Ram(18, 1024, writes=(9, 9), reads=(("new", 0), ("new", 1))),
        Ram(36, 1024, writes=(9, 9), reads=(("new", 0), ("old", 1))),
        Ram(9, 4096, writes=(None, None), reads=(("new", 0), ("new", 1))),
        Ram(8, 2048, reads=(("old+falling", None),)),
    ),
}


def circuit_of(rams, **options):
    need_artix7_tools()
    bitstream = build_bitstream(OnSwitches(Exerciser(rams)), arty(), **options)
    assert bitstream.verified
    return chip_of(bitstream.data).circuit


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", CHOSEN)
def test_chosen_memories(name, tmp_path):
    kinds, *rams = CHOSEN[name]
    circuit, expected = circuit_of(rams, keep=tmp_path), by_amaranth(Exerciser(rams))
    cells = json.loads((tmp_path / "top.json").read_text())["modules"]["top"]["cells"]
    assert kinds <= {cell["type"] for cell in cells.values()}
    assert by_circuit(circuit) == expected

    # The stimulus is good enough to show a RAM that lacks one input.
    faults = 0
    for cell in circuit.cells.values():
        pin = "A in 16" if cell.settings.get("A write width", 0) >= 4 else "write address 4"
        if cell.inputs.get(pin, LOW) > 1 and faults < 3:
            net, cell.inputs[pin] = cell.inputs[pin], LOW
            faults += by_circuit(circuit) != expected
            cell.inputs[pin] = net
    assert faults or name == "deep"


@pytest.mark.parametrize("seed", cases(range(1, 13), quick=[]))
def test_random_memories(seed):
    rams = random_rams(seed)
    assert by_circuit(circuit_of(rams)) == by_amaranth(Exerciser(rams))
