"""The placer alone, on a made-up part and a netlist as nextpnr packs it. It needs no tool."""

import json
import re
from collections import defaultdict
from itertools import pairwise, product

import numpy as np
import pytest

from mc_hw.flow import BuildError
from mc_hw.flow.xc7.placer import place
from mc_hw.flow.xc7.placer.design import Design
from mc_hw.flow.xc7.placer.fabric import COLUMN_PITCH
from mc_hw.flow.xc7.placer.units import CARRY, FLOP, LUT, RAM18, RAM36, Packing
from mc_hw.tools.netlist import Netlist

COLUMNS, ROWS, RAM_COLUMN, MEMORY_COLUMNS = 11, 20, 5, (2, 8)
MESH, CHAIN = 12, 4


def survey(rows=ROWS):
    """What the survey hook would find. As there, y grows downwards."""
    sites = [
        [f"X{RAM_COLUMN}Y{y}/RAMB36_X0Y0", "RAMB36E1", RAM_COLUMN, y] for y in range(4, rows, 5)
    ]
    for x, y, half in product(range(COLUMNS), range(rows), range(2)):
        if x != RAM_COLUMN:
            kind = "memory" if x in MEMORY_COLUMNS and half == 0 else "A6LUT"
            sites.append([f"X{x}Y{y}/SLICE_X{half}Y0", kind, x, y])
    return sites


class Circuit(dict):
    """Cells by name. A net is named after the cell that drives it."""

    def add(self, name, kind, outputs, **inputs):
        self[name] = {
            "type": kind,
            "parameters": {},
            "attributes": {},
            "connections": {port: [net] for port, net in (inputs | outputs).items()},
            "port_directions": dict.fromkeys(inputs, "input") | dict.fromkeys(outputs, "output"),
        }
        return name

    def lut(self, name, *nets):
        return self.add(name, LUT, {"O6": name}, **{f"A{n}": net for n, net in enumerate(nets, 1)})

    def flop(self, name, net, enable="always"):
        return self.add(name, FLOP, {"Q": name}, D=net, CK="clock", CE=enable)

    def json(self):
        return json.dumps({"modules": {"top": {"cells": self, "ports": {}, "netnames": {}}}})


def mesh(size=MESH):
    """Registers that each depend on two neighbours, with one of three enables."""
    c = Circuit()
    for x, y in product(range(size), repeat=2):
        lut = c.lut(f"lut{x}_{y}", f"flop{x - 1}_{y}", f"flop{x}_{y - 1}")
        c.flop(f"flop{x}_{y}", lut, f"enable{(x + y) % 3}")
    return c


def mixed():
    """The mesh, and around it some of everything that the placer knows."""
    c = mesh()
    c.add("pad", "PAD", {"PAD": "flop-1_0"})
    for n in range(MESH):
        c.flop(f"lone{n}", f"flop{n}_{n}", f"enable{n % 3}")
    for chain, link in product(range(3), range(CHAIN)):
        name = f"carry{chain}_{link}"
        inputs = {f"S{n}": c.lut(f"{name}_lut{n}", f"flop{4 * chain + link}_{n}") for n in range(4)}
        inputs |= {"CIN": f"carry{chain}_{link - 1}"} if link else {}
        c.add(name, CARRY, {"CO3": name, "O0": f"{name}_sum"}, **inputs)
        c.flop(f"{name}_flop", f"{name}_sum")
    for memory, n in product(range(4), range(4)):
        name = f"memory{memory}/DPR{n}"
        c.add(name, LUT, {"O6": name}, A1=f"flop{memory}_0", WE="write", CLK="clock")
    for n, kind in enumerate([RAM36, RAM18, RAM18, RAM18]):
        c.add(f"ram{n}", kind, {}, DIADI0=c.flop(f"data{n}", f"flop{n}_6"))
    return c


def run_placer(folder, circuit, *, rows=ROWS, seed=1):
    (folder / "packed.json").write_text(circuit.json())
    (folder / "sites.json").write_text(json.dumps(survey(rows)))
    return place(folder / "packed.json", folder / "sites.json", mhz=100, seed=seed)


@pytest.fixture(scope="module")
def bels(tmp_path_factory):
    return run_placer(tmp_path_factory.mktemp("placer"), mixed())


def site(bel):
    return bel.partition(".")[0]


def position(bel):
    """That of a block RAM is its middle."""
    x, y = map(int, re.match(r"X(\d+)Y(\d+)", bel).groups())
    return x, y - 2 * ("RAMB" in bel)


def distance(first, second):
    (x, y), (other_x, other_y) = position(first), position(second)
    return COLUMN_PITCH * abs(x - other_x) + abs(y - other_y)


def test_each_cell_but_a_pad_gets_a_bel_of_its_own_and_of_its_kind(bels):
    circuit = mixed()
    assert bels.keys() == circuit.keys() - {"pad"}
    assert len(set(bels.values())) == len(bels)
    kinds = {
        LUT: r"SLICE_X[01]Y0\.[A-D]6LUT",
        FLOP: r"SLICE_X[01]Y0\.[A-D]5?FF",
        CARRY: r"SLICE_X[01]Y0\.CARRY4",
        RAM18: r"RAMB18_X0Y[01]\.RAMB18E1",
        RAM36: r"RAMB36_X0Y0\.RAMB36E1",
    }
    for name, bel in bels.items():
        assert re.fullmatch(rf"X\d+Y\d+/{kinds[circuit[name]['type']]}", bel)
    assert position(bels["ram0"]) not in [position(bels[f"ram{n}"]) for n in (1, 2, 3)]


def test_the_flip_flops_of_a_slice_have_the_same_controls(bels):
    enables = defaultdict(set)
    for name, cell in mixed().items():
        if cell["type"] == FLOP:
            enables[site(bels[name])] |= set(cell["connections"]["CE"])
    assert {len(each) for each in enables.values()} == {1}


def test_a_flip_flop_sits_behind_the_lut_that_feeds_it(bels):
    for x, y in product(range(MESH), repeat=2):
        assert bels[f"flop{x}_{y}"] == bels[f"lut{x}_{y}"].replace("6LUT", "FF")


def test_a_carry_chain_runs_up_one_column_of_slices(bels):
    for chain in range(3):
        links = [f"carry{chain}_{link}" for link in range(CHAIN)]
        for lower, upper in pairwise(links):
            x, y = position(bels[lower])
            assert bels[upper] == bels[lower].replace(f"X{x}Y{y}/", f"X{x}Y{y - 1}/")
        for link, (n, letter) in product(links, enumerate("ABCD")):
            assert bels[f"{link}_lut{n}"] == f"{site(bels[link])}.{letter}6LUT"


def test_lut_ram_takes_a_slice_that_can_hold_memory(bels):
    able = {name for name, kind, *_ in survey() if kind == "memory"}
    for memory in range(4):
        (taken,) = {site(bels[f"memory{memory}/DPR{n}"]) for n in range(4)}
        assert taken in able


def test_a_flip_flop_keeps_its_distance_from_the_block_ram_that_it_feeds(bels):
    assert min(distance(bels[f"data{n}"], bels[f"ram{n}"]) for n in range(4)) >= 7


def test_neighbours_in_the_mesh_are_neighbours_on_the_part(bels):
    lengths = [
        distance(bels[f"flop{x}_{y}"], bels[f"lut{x + right}_{y + down}"])
        for x, y in product(range(MESH - 1), repeat=2)
        for right, down in ((0, 1), (1, 0))
    ]
    assert np.mean(lengths) < 2.2  # at random it would be 12


def test_the_seed_alone_decides(bels, tmp_path):
    assert run_placer(tmp_path, mixed()) == bels != run_placer(tmp_path, mixed(), seed=2)


def test_a_tiny_design_or_an_unknown_cell_is_left_to_nextpnr(tmp_path):
    unusual = mesh()
    unusual.add("multiplier", "DSP48E1_DSP48E1", {}, A0="flop0_0")
    assert run_placer(tmp_path, mesh(9)) == {} == run_placer(tmp_path, unusual)


def test_more_sets_of_controls_than_slices_do_not_fit(tmp_path):
    circuit = Circuit()
    for n in range(2 * (COLUMNS - 1) * 5 + 1):
        circuit.flop(f"flop{n}", f"flop{n - 1}", f"enable{n}")
    with pytest.raises(BuildError, match="need more slices than the part has"):
        run_placer(tmp_path, circuit, rows=5)


def test_only_the_connections_of_a_late_path_gain_weight():
    circuit = Circuit()
    for name, luts in (("late", 9), ("early", 2)):
        net = circuit.flop(f"{name}_start", "input")
        for n in range(luts):
            net = circuit.lut(f"{name}{n}", net)
        circuit.flop(f"{name}_end", net)
    design = Design(Packing(Netlist(circuit.json())), goal=4)
    for _ in range(30):
        sources, sinks, _ = design.timing.weigh(np.zeros((2, len(design.units))))
    names = [next(iter(unit.cells)).name for unit in design.units]
    weighed = {(names[a], names[b]) for a, b in zip(sources, sinks, strict=True)}
    assert weighed == set(pairwise(["late_start", *(f"late{n}" for n in range(9))]))
