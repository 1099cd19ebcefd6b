"""The exported Verilog synthesizes to the area that `synthesize` reports."""

import pytest

from mc_hw.flow import synthesize, to_verilog
from mc_hw.flow.exported import exported_area
from mc_hw.flow.xc7.synthesis import verilog_area
from mc_hw.gates import ConstantWeightSampler
from mc_hw.kem import HQC, HQCConfig


def check_same_area(exported, direct):
    assert exported.lut <= 1.02 * direct.lut
    assert (exported.ff, exported.bram) == (direct.ff, direct.bram)


def test_pinned_signals_and_enables_survive_the_export():
    sampler = ConstantWeightSampler(length=40, weight=17)
    exported = verilog_area(to_verilog(sampler, name="sampler"), "sampler")
    check_same_area(exported, synthesize(sampler))


@pytest.mark.exhaustive
def test_a_whole_core():
    profile = HQCConfig(keccak_slices=8, lanes=2, rm_points=4, rs_digit_bits=1)
    core = HQC("hqc-1", profile=profile, width=32)
    check_same_area(exported_area(core), synthesize(core))
