"""The exported testbench, in Icarus, in Verilator and under FuseSoC."""

import re
import subprocess
import sys

import pytest
from toy_levels import level_core

from mc_hw.flow import companion_files, to_verilog
from mc_hw.kem import HQC, McEliece, McElieceConfig, Op

from support import MCELIECE_TOY, ROUND_4_TOY, need_program, toy_core

ICARUS = "iverilog -g2005 -Wall -o bench kem.v kem_tb.v", "vvp -n bench"
VERILATOR = "verilator --binary --top-module kem_tb kem.v kem_tb.v", "obj_dir/Vkem_tb"
PACKED = "verilator --binary -DMC_HW_PACKED_RAM --top-module kem_tb kem.v kem_tb.v", VERILATOR[1]


def export(folder, core, ram_macros=False, **options):
    files = companion_files(core, "kem.v", name="kem", testbench=True, **options)
    files["kem.v"] = to_verilog(core, name="kem", ram_macros=ram_macros, **options)
    for name, text in files.items():
        (folder / name).write_text(text)
    return files["kem.v"]


def verdict(folder, simulator):
    """The first line. A warning fails Verilator's build."""
    build, run = (command.split() for command in simulator)
    need_program(build[0])
    built = subprocess.run(build, cwd=folder, capture_output=True, text=True)
    assert built.returncode == 0 and "kem" not in built.stderr, built.stderr[:3000]
    done = subprocess.run(run, cwd=folder, capture_output=True, text=True)
    line = done.stdout.splitlines()[0]
    assert (done.returncode == 0) == (line == "PASS")
    return line


def watch_memories(folder):
    """Fail unless every word is zero when the core first takes a command."""
    watch = """\\g<0>
      integer word;
      initial begin
        wait (kem_tb.cmd_tready);
        for (word = 0; word <= \\2; word = word + 1) kem_tb.check(\\1[word] === 0, "not wiped");
      end"""
    path = folder / "kem.v"
    text, count = re.subn(r"(\w+) \[0:(\d+)\];", watch, path.read_text())
    assert count
    path.write_text(text)


def mceliece(**options):
    return McEliece(MCELIECE_TOY, profile=McElieceConfig(block=8), **options)


def masked(**options):
    return toy_core(profile="masked", **options)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.exhaustive)


def test_a_core_that_starts_unknown_passes_and_a_planted_bug_fails(tmp_path):
    text = export(tmp_path, toy_core(), ram_macros=True)
    assert not re.search(r"\binitial\b|\breg\b[^;\n]* = ", text)
    watch_memories(tmp_path)
    assert verdict(tmp_path, ICARUS) == "PASS"
    for old, new, fault in [
        (r"(assign public_out_tdata = )", r"\1{63'h0, public_out_tlast} ^ ", "a frame is wrong"),
        # With this, no reset reaches the counters that sweep the memories.
        (r"(\w+_wipe <= rst \? 1'b)0", r"\g<1>1", "not wiped"),
    ]:
        planted, count = re.subn(old, new, text)
        assert count
        (tmp_path / "kem.v").write_text(planted)
        watch_memories(tmp_path)
        assert re.fullmatch(f"FAIL: .*{fault}", verdict(tmp_path, ICARUS))


def test_no_port_is_driven_in_parts():
    """Verilator would give the core the word of the cycle before."""
    text = companion_files(masked(secret_shares=2), "kem.v", name="kem", testbench=True)["kem_tb.v"]
    driven = re.findall(r"_t(?:data|keep)(\[.*\])? = ", text)
    assert driven and not any(driven)


EVERY_PORT = {"dma": True, "secret_ports": True, "entropy_port": True, "min_entropy": 8}


@pytest.mark.parametrize(
    ("make", "options", "simulator"),
    [
        slow(toy_core, {"bus": "apb", **EVERY_PORT}, ICARUS),
        slow(lambda: toy_core(ROUND_4_TOY, key_slots=2), {"bus": "wishbone"}, ICARUS),
        slow(lambda: toy_core(profile="tiny"), {"bus": "apb", "random_port": True}, ICARUS),
        slow(lambda: level_core((1, 5)), {"bus": "axi-lite", "resetn": True}, PACKED),
        slow(lambda: mceliece(peer_key=True, batch=True), {}, ICARUS),
        slow(lambda: mceliece(batch=True), {"bus": "axi-lite", "entropy_port": True}, VERILATOR),
        slow(lambda: McEliece(MCELIECE_TOY, profile="small", key_format="compact"), {}, ICARUS),
        slow(lambda: masked(secret_shares=2, ops={Op.KEYGEN}), {"resetn": True}, ICARUS),
        slow(lambda: masked(secret_shares=2), {}, VERILATOR),
        slow(masked, {"bus": "apb", **EVERY_PORT}, VERILATOR),
        slow(lambda: HQC("hqc-1"), {}, ICARUS),
        slow(lambda: McEliece("mceliece6960119", ops={Op.ENCAP}, width=512), {}, VERILATOR),
    ],
)
def test_every_kind_of_core_and_port(make, options, simulator, tmp_path):
    export(tmp_path, make(), ram_macros=True, **options)
    if not options and simulator == ICARUS:
        watch_memories(tmp_path)
    assert verdict(tmp_path, simulator) == "PASS"


@pytest.mark.parametrize("tool", ["icarus", slow("verilator")])
def test_it_is_the_sim_target_of_fusesoc(tool, tmp_path):
    need_program({"icarus": "iverilog"}.get(tool, tool))
    export(tmp_path, toy_core(ops={Op.KEYGEN}), bus="apb")
    (tmp_path / "fusesoc.conf").write_text("[main]\ncache_root = cache\n")
    command = ["--config", "fusesoc.conf", "--cores-root", ".", "run", "--target", "sim"]
    command += ["--tool", tool] * (tool != "icarus")
    printed = subprocess.check_output(
        [sys.executable, "-m", "fusesoc.main", *command, "kem"], cwd=tmp_path, text=True
    )
    assert "PASS" in printed.splitlines()
