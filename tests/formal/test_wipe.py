import math
from dataclasses import replace

import pytest
from mc_hw.formal.catalog import ALL_CORES
from mc_hw.formal.claims.toys import ADDITIONS_TOY, SMALL_HQC_TOY, SMALL_MCELIECE_TOY, TINY_HQC_TOY
from mc_hw.formal.kem import wipe
from mc_hw.formal.kem.core import Core
from mc_hw.formal.kem.verdicts import Refuted
from mc_hw.formal.kem.wipe import RESET_MUTANTS, ZEROIZE_MUTANTS, after_reset, after_zeroize
from toy_levels import level_core

from mc_hw.kem import HQC, HQCConfig, Op
from mc_hw.spec.schemes import HQC_SCHEME

BOTH = pytest.mark.parametrize("prove", [after_reset, after_zeroize])
MEMORY = "engine.secret.memory.copy0"


@pytest.fixture(scope="module")
def toy():
    return Core.of(SMALL_HQC_TOY.build())


def registers(core):
    return {bit for cell in core.cells if cell.type == "$dff" for bit in cell.outputs["Q"]}


def rewired(core, cell, **inputs):
    changed = replace(cell, inputs={**cell.inputs, **inputs})
    return replace(core, cells=[changed if each is cell else each for each in core.cells])


def write_port(core):
    return next(c for c in core.cells if c.type == "$memwr_v2" and c.memory == MEMORY)


def register(core, name):
    return next(cell for cell in core.cells if cell.outputs.get("Q") == core.nets(name))


def test_zeroize_leaves_every_register_known(toy):
    state = after_zeroize(toy, math.inf)
    assert state.keys() == registers(toy)
    assert [state[bit] for bit in toy.nets("key_loaded") + toy.nets("status.valid")] == [0, 1]


def test_reset_leaves_every_register_known(toy):
    assert after_reset(toy, math.inf).keys() == registers(toy)


@BOTH
def test_a_register_that_holds_is_named(toy, prove):
    cell = register(toy, "shared_out.spare")
    with pytest.raises(Refuted, match=r"unknown: shared_out\.spare"):
        prove(rewired(toy, cell, D=cell.outputs["Q"]), math.inf)


@pytest.mark.parametrize(("port", "level"), [("ADDR", "0"), ("EN", "0"), ("DATA", "1")])
def test_a_stuck_bit_of_a_write_port_is_caught(toy, port, level):
    cell = write_port(toy)
    with pytest.raises(Refuted, match=MEMORY):
        after_reset(rewired(toy, cell, **{port: [*cell.inputs[port][:-1], level]}), math.inf)


def test_power_up_must_start_a_wipe(toy):
    with pytest.raises(Refuted, match="wiping is not known to be 1"):
        after_reset(replace(toy, powered_up=toy.powered_up - {*toy.nets("wiping")}), math.inf)


def test_a_stopped_clock_is_caught(toy):
    with pytest.raises(Refuted, match="clock"):
        after_reset(rewired(toy, write_port(toy), CLK=["0"]), math.inf)


def test_the_other_edge_of_the_clock_is_caught(toy):
    cell = register(toy, "timer")
    falling = replace(cell, parameters={**cell.parameters, "CLK_POLARITY": "0"})
    with pytest.raises(Refuted, match="clock"):
        after_reset(replace(toy, cells=[falling if c is cell else c for c in toy.cells]), math.inf)


def test_a_wipe_without_end_is_caught(toy):
    with pytest.raises(Refuted, match="ended"):
        after_reset(rewired(toy, register(toy, "wiping"), D=["1"]), math.inf)


def test_a_trimmed_memory_is_unknown_where_it_has_no_word(toy):
    with pytest.raises(Refuted, match=r"unknown: engine\.secret"):
        after_reset(replace(toy, trimmed={MEMORY: 0}), math.inf)


@pytest.mark.exhaustive
def test_an_address_may_be_part_of_a_counter_but_no_bit_of_it_twice():
    core = Core.of(SMALL_MCELIECE_TOY.build())
    assert after_reset(core, math.inf).keys() == registers(core)
    ports = (c for c in core.cells if c.type == "$memwr_v2" and c.memory.endswith("tile0_table2"))
    low, _, *others = (port := next(ports)).inputs["ADDR"]
    with pytest.raises(Refuted, match=r"does not step through the addresses of .*tile0_table2"):
        after_reset(rewired(core, port, ADDR=[low, low, *others]), math.inf)


@BOTH
def test_the_deadline_is_kept(toy, prove):
    with pytest.raises(TimeoutError):
        prove(toy, -math.inf)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", wipe.AT_REST)
def test_zeroize_needs_all_that_it_assumes(toy, name, monkeypatch):
    if name.startswith("level_"):
        toy = Core.of(level_core())
    elif name not in toy.names:
        toy = Core.of(ADDITIONS_TOY.build())
    monkeypatch.delitem(wipe.AT_REST, name)
    with pytest.raises(Refuted):
        after_zeroize(toy, math.inf)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("prove", "mutant"),
    [(after_reset, m) for m in RESET_MUTANTS] + [(after_zeroize, m) for m in ZEROIZE_MUTANTS],
)
@pytest.mark.parametrize("toy", [SMALL_HQC_TOY, TINY_HQC_TOY], ids=["words", "bytes"])
def test_mutants_are_caught(toy, prove, mutant):
    with mutant.planted():
        core = Core.of(toy.build())
    with pytest.raises(Refuted):
        prove(core, math.inf)


def knobbed(params, ops, width=64, export_key=True, **knobs):
    config = HQCConfig(**knobs)
    return lambda: HQC(params, profile=config, ops=ops, width=width, export_key=export_key)


REAL = {
    **{c.title: c.build for c in ALL_CORES if c.scheme is HQC_SCHEME and not c.masked},
    "keygen": knobbed("hqc-1", {Op.KEYGEN}, 512, export_key=False, keccak_rounds_per_cycle=2),
    "encap": knobbed("hqc-128", {Op.ENCAP}, 32, lanes=1, keccak_slices=8),
    "decap": knobbed("hqc-1", {Op.DECAP}, 128, lanes=64, rm_points=2, rs_digit_bits=4),
}


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", REAL)
def test_real_cores_are_wiped(name):
    core = Core.of(REAL[name]())
    assert after_reset(core, math.inf).keys() == registers(core)
    assert after_zeroize(core, math.inf).keys() == registers(core)
