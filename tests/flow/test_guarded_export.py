# amaranth: UnusedElaboratable=no
"""The exported Verilog of masked and redundant hardware, which synthesis must not merge."""

import re

import pytest
from amaranth import Module
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out
from mc_hw.formal.claims.masked import Product
from mc_hw.formal.claims.masked_control import Counters

from mc_hw.flow import to_verilog
from mc_hw.flow.xc7.synthesis import verilog_area
from mc_hw.gates import Shared
from mc_hw.gates.masked.store import Store

from icarus import icarus

WORDS = [7**n % 2**16 for n in range(1000)]


class Rom(wiring.Component):
    address: In(10)
    word: Out(16)

    def __init__(self, domain="sync"):
        self.domain = domain
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        m.submodules.words = words = memory.Memory(shape=16, depth=len(WORDS), init=WORDS)
        read = words.read_port(domain=self.domain)
        m.d.comb += [read.addr.eq(self.address), self.word.eq(read.data)]
        return m


def untouched(text):
    return set(re.findall(r'dont_touch = "true" \*\) (?:output )?reg (?:\S+ )?(\w+)', text))


def test_the_registers_of_a_gadget_and_the_copies_are_not_to_be_touched():
    roles = ("own", "held", "crossing")
    assert untouched(to_verilog(Product())) == {f"product_{r}{i}" for r in roles for i in "01"}
    roles = ("plain", "inverted", "first", "second", "third")
    copies = {f"{name}_{role}" for name in ("count", "flags", "late") for role in roles}
    assert untouched(to_verilog(Counters())) == copies | {"differ", "alarm"}


def test_each_memory_of_a_share_is_a_module_that_is_kept():
    text = to_verilog(Store(Shared(4), 512, reads=2), name="store")
    kept = re.findall(r'keep_hierarchy = "yes" \*\)\nmodule store__core__(\w+)', text)
    assert sorted(kept) == [f"share{share}_copy{copy}" for share in "01" for copy in "01"]


@pytest.mark.exhaustive
def test_yosys_keeps_every_copy_only_by_the_attributes():
    text = to_verilog(Counters(), name="top")
    assert verilog_area(text, "top").ff == 5 * 24 + 3
    assert verilog_area(re.sub(r"\(\* .*? \*\)", "", text), "top").ff <= 3 * 24 + 3


@pytest.mark.exhaustive
def test_yosys_maps_the_memories_to_block_ram():
    assert verilog_area(to_verilog(Store(Shared(16), 1024), name="top"), "top").bram == 2 * 0.5
    assert verilog_area(to_verilog(Rom(), name="top"), "top").bram == 0.5


@pytest.mark.parametrize(
    ("domain", "ram_macros"), [("sync", False), ("sync", True), ("comb", False)]
)
def test_a_rom_has_its_words(domain, ram_macros, tmp_path):
    bench = f"""module bench;
      reg clk = 0; reg [9:0] address; wire [15:0] word;
      rom rom(.clk(clk), .rst(1'b0), .address(address), .word(word));
      initial for (address = 0; address <= {len(WORDS)}; address = address + 1) begin
        #1 clk = 1; #1 clk = 0; $display("%0d", word);
      end
    endmodule"""
    text = to_verilog(Rom(domain), name="rom", ram_macros=ram_macros)
    assert list(map(int, icarus(tmp_path, text, bench).split())) == [*WORDS, 0]
