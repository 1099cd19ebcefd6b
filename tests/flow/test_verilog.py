# amaranth: UnusedElaboratable=no
"""The exported file, in a four-state simulator."""

import re

import pytest

from mc_hw.bus.mmio.ports import SidePorts
from mc_hw.flow import to_verilog
from mc_hw.flow.export.verilog import heading
from mc_hw.kem import HQC, McEliece, McElieceConfig, Op

from icarus import check_known_answer
from support import MCELIECE_TOY, toy_core


def run_known_answer(core, folder, *, name, resetn, others=()):
    verilog = "\n".join([to_verilog(core, name=name, resetn=resetn), *others])
    check_known_answer(core, verilog, folder, name=name, resetn=resetn)


def test_known_answer_beside_a_second_export(tmp_path):
    other = to_verilog(toy_core(ops={Op.KEYGEN}))
    assert "module mc_hw_kem(" in other
    run_known_answer(toy_core(), tmp_path, name="server", resetn=True, others=[other])


@pytest.mark.exhaustive
def test_mceliece_known_answer(tmp_path):
    core = McEliece(MCELIECE_TOY, profile=McElieceConfig(block=8))
    run_known_answer(core, tmp_path, name="mc_hw_kem", resetn=False)


@pytest.mark.exhaustive
def test_known_answer_at_real_size(tmp_path):
    run_known_answer(HQC("hqc-1"), tmp_path, name="mc_hw_kem", resetn=False)


def test_the_file_names_its_revision_and_holds_no_memory_contents():
    text = to_verilog(toy_core(ops={Op.KEYGEN}))
    assert text.startswith("// toy, revision v5.1\n")
    assert not re.search(r"\[\d+\] = \d+'h", text)
    assert ".py" not in text
    assert re.search(r'keep = "true" \*\) (output )?reg sponge_wipe\b', text)
    assert set(re.findall(r"\(\* (.*?) \*\)", text)) == {'keep = "true"'}


def test_the_heading_names_the_levels_if_there_are_any():
    assert "// levels: 1, 3, 5\n" in heading(HQC("hqc-5", levels=(1, 3, 5)), "stream", SidePorts())
    assert "levels" not in heading(HQC("hqc-5"), "stream", SidePorts())
