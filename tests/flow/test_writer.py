# amaranth: UnusedElaboratable=no
"""The exported Verilog as a chip team reads it: its lint, its names and its memories."""

import json
import operator
import re
import subprocess
from itertools import product

import pyslang
import pytest
from amaranth import Module, Mux, signed
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from mc_hw import gates
from mc_hw.bus import APB
from mc_hw.flow import to_verilog
from mc_hw.kem import HQC, McEliece, Op
from mc_hw.tools.programs import run_yosys

import public_interface
from icarus import icarus
from support import TOY_CONFIG, need_program, toy_core


def warnings(text, folder):
    """Those of Verilator's defaults, and of slang's with its group of extra ones."""
    need_program("verilator")
    (path := folder / "all.v").write_text(text)
    found = subprocess.run(
        ["verilator", "--lint-only", path], capture_output=True, text=True
    ).stderr
    driver = pyslang.driver.Driver()
    driver.addStandardArgs()
    assert driver.parseCommandLine(f"slang -Wextra -Werror {path}")
    is_clean = driver.processOptions() and driver.parseAllSources() and driver.runFullCompilation()
    assert "lint_off" not in text
    return found[:3000] + "slang has warnings" * (not is_clean)


def test_the_linters_see_a_planted_fault(tmp_path):
    text = "module top(input [3:0] a, output [1:0] b); assign b = a[5:2]; endmodule"
    assert re.search("WIDTH.*slang", warnings(text, tmp_path), re.S)


def test_a_core_with_all_ports_is_free_of_warnings(tmp_path):
    top = APB(toy_core(ops={Op.ENCAP}), dma=True, secret_ports=True, random_port=True)
    assert warnings(to_verilog(top), tmp_path) == ""


@pytest.mark.exhaustive
def test_every_component_is_free_of_warnings(tmp_path):
    found = {type(c): warnings(to_verilog(c), tmp_path) for c in public_interface.components()}
    assert found == dict.fromkeys(found, "")


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "make",
    [
        lambda: HQC("hqc-1", width=128, key_slots=3),
        lambda: HQC("hqc-128", profile="small"),
        lambda: HQC("hqc-1", profile="masked"),
        lambda: APB(HQC("hqc-5", profile="tiny", levels=(1, 3, 5)), entropy_port=True),
        lambda: McEliece("mceliece348864f", peer_key=True, batch=True),
        lambda: McEliece("mceliece6960119pc", profile="small", width=32),
    ],
)
def test_real_cores_are_free_of_warnings(make, tmp_path):
    assert warnings(to_verilog(make(), ram_macros=True), tmp_path) == ""


def test_names_are_the_sources(tmp_path):
    text = to_verilog(gates.RandomGenerator(), name="module", ram_macros=True)
    assert warnings(text, tmp_path) == "" and "module \\module (" in text
    assert "input wire [7:0] entropy_tdata" in text and "output wire alarm" in text
    tests = re.search(r"^module module__core__tests\(.*?^endmodule", text, re.S | re.M)[0]
    registers = set(re.findall(r"\breg (?:\S+ )?(\w+)", tests))
    assert registers >= {"latest", "first", "repeats", "matches_", "opening", "failed"}
    listed = dict(re.findall(r"^//   (\w+): (.*)", text, re.M))
    assert listed["module__core__drbg__pool__copy0"] == "1024 x 8, read clocked"
    with_arrays = re.findall(r"^module (\w+)\((?:(?!^endmodule).)* \[0:\d+\];", text, re.S | re.M)
    assert sorted(with_arrays) == sorted(listed)


OPERATIONS = [
    *(operator.add, operator.sub, operator.mul, operator.and_, operator.or_, operator.xor),
    *(operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge),
    lambda a, b: a >> b.as_unsigned(),
    lambda a, b: a << b.as_unsigned(),
    lambda a, b: a.bit_select(b.as_unsigned(), 2),
    lambda a, b: a.word_select(b.as_unsigned(), 2),
    lambda a, b: Mux(b, -a, ~a)[:2] + (a >= 0) + (a.as_unsigned() <= 7),
    lambda a, b: Mux(a.all() ^ b.xor(), (a + b)[1:], (a * b)[:2]),
    lambda a, b: (a + b).as_signed() + (a == b).replicate(3),
]


class Arithmetic(wiring.Component):
    a: In(3)
    b: In(2)
    y: Out(signed(8)).array(4 * len(OPERATIONS))

    def elaborate(self, platform):
        m = Module()
        forms = product(OPERATIONS, *((x, x.as_signed()) for x in (self.a, self.b)))
        m.d.comb += [y.eq(f(a, b)) for y, (f, a, b) in zip(self.y, forms, strict=True)]
        return m


def test_expressions_mean_what_they_do_in_amaranth(tmp_path):
    dut, expected = Arithmetic(), []

    async def bench(context):
        for inputs in range(32):
            context.set(dut.a, inputs >> 2)
            context.set(dut.b, inputs & 3)
            expected.append("".join(f"{context.get(y) & 0xFF:02x}" for y in dut.y))

    simulator = Simulator(dut)
    simulator.add_testbench(bench)
    simulator.run()
    text, outputs = to_verilog(dut), ", ".join(f"dut.y_{n}" for n in range(len(dut.y)))
    printed = icarus(
        tmp_path,
        text,
        "module bench; integer n; mc_hw_kem dut(.a(n[4:2]), .b(n[1:0]));",
        f'initial for (n = 0; n < 32; n = n + 1) #1 $display("%h", {{{outputs}}}); endmodule',
    )
    assert printed.split() == expected and warnings(text, tmp_path) == ""


class Table(wiring.Component):
    address: In(1)
    word: Out(4)

    def elaborate(self, platform):
        m = Module()
        m.submodules.table = table = memory.Memory(shape=4, depth=2, init=[3, 5])
        read, write = table.read_port(), table.write_port()
        m.d.comb += [read.addr.eq(self.address), self.word.eq(read.data)]
        m.d.comb += write.en.eq(self.address)
        return m


def test_what_cannot_be_exported_is_refused():
    with pytest.raises(ValueError, match="the memory table cannot be exported"):
        to_verilog(Table())
    with pytest.raises(TypeError, match="core must be an HQC or a McEliece, not of type Sponge"):
        to_verilog(gates.Sponge(), bus="apb")


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("synthesis", "end", "block"),
    [
        ("synth_lattice -family ecp5", "map_ffram", "DP16KD"),
        ("synth_intel_alm -family cyclonev", "map_ffram", "M10K"),
    ],
)
@pytest.mark.parametrize(
    "make",
    [lambda: HQC("hqc-1", profile="small"), lambda: HQC("hqc-1", profile=TOY_CONFIG)],
)
def test_memories_map_to_ram_of_other_makers(make, synthesis, end, block, tmp_path):
    (tmp_path / "core.v").write_text(to_verilog(make()))
    steps = ["read_verilog core.v", f"{synthesis} -top mc_hw_kem -run :{end}"]
    run_yosys(tmp_path, "", *steps, "tee -q -o cells.json stat -json")
    cells = json.loads((tmp_path / "cells.json").read_text())["design"]["num_cells_by_type"]
    assert any(block in cell for cell in cells) and "$mem_v2" not in cells, cells
