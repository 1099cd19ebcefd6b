"""The example SoC, and a core in a LiteX SoC."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from litex.build.generic_platform import GenericPlatform, Pins
from litex.gen.fhdl.verilog import convert
from litex.soc.integration.soc_core import SoCCore
from litex.soc.interconnect import wishbone
from mc_hw.boards.catalog import pins_of
from migen import ClockDomain

from benchmarks import driver
from benchmarks.runs import DRIVERS, record
from examples.soc import soc as example
from mc_hw.flow.xc7.bitstream import part_in, read_frames
from mc_hw.flow.xc7.decode import decode
from mc_hw.flow.xc7.simulation import SimulatedPort, Simulation
from mc_hw.kem import HQC, Op
from mc_hw.soc import add_to_litex
from mc_hw.spec import hqc

from icarus import icarus
from support import need_program, toy_core


@pytest.mark.exhaustive
def test_the_exchange_and_the_speed_of_the_driver(tmp_path):
    for program in ("verilator", "riscv64-unknown-elf-gcc"):
        need_program(program)
    ram_bits = driver.RAM_BITS
    example.export(HQC("hqc-1", profile="small", width=32), tmp_path)
    example.verilate(tmp_path, ram_bits)
    example.compile_firmware(example.HERE / "exchange.c", tmp_path, ram_bits)
    assert example.SUCCESS in example.simulate(tmp_path)
    example.compile_firmware(driver.FIRMWARE, tmp_path, ram_bits)
    cycles = driver.parse(example.simulate(tmp_path))
    for measured in (cycles, *map(record, DRIVERS.values())):
        assert all(measured["aligned"][op] <= 1.25 * n for op, n in measured["plain"].items())


@pytest.mark.exhaustive
def test_the_bitstream_passes_its_self_test(tmp_path):
    need_program("riscv64-unknown-elf-gcc")
    command = [sys.executable, example.__file__, "build", "--folder", tmp_path]
    assert "\nVerified" in subprocess.check_output(command, text=True)
    part = part_in(data := (tmp_path / "top.bit").read_bytes())
    pins = pins_of(example.ArtyA7_35Platform())
    simulation = Simulation(decode(part, read_frames(part, data)).circuit, pins.resting)
    simulation.inputs[pins.rx] = simulation.inputs[next(p for p in pins.resting if p != pins.rx)]
    port = SimulatedPort("soc", simulation, clock=pins.clock, clock_hz=1e8, rx=pins.rx, tx=pins.tx)
    port.set_baud(example.BAUD)
    heard = b""
    while heard.count(b"\n") < 2 and port.now() < 0.1:
        heard += port.read(0.001)
    assert heard == b"hqc-1\r\nself-test: OK\r\n"


def litex_soc(**options):
    platform = GenericPlatform("", [("clk", 0, Pins(1))])
    system = SoCCore(platform, 100e6, with_uart=False, with_timer=False, **options)
    system.cd_sys = ClockDomain()
    return system


def test_a_litex_master_reaches_the_core(tmp_path):
    system, master = (
        litex_soc(cpu_type=None, integrated_sram_size=0),
        wishbone.Interface(name="host"),
    )
    system.bus.add_master("host", master)
    core = toy_core(ops={Op.KEYGEN})
    kem = add_to_litex(system, core, tmp_path, origin=0x9000_0000, random_port=True)
    system.comb += [kem.random.valid.eq(1), kem.random.data.eq(5)]
    system.finalize()
    names = ["adr", "dat_w", "dat_r", "sel", "cyc", "stb", "we", "ack"]
    ports = {*(getattr(master, name) for name in names), system.cd_sys.clk, system.cd_sys.rst}
    top = convert(system, ports | {kem.irq}, "top", system.platform)
    pins = ", ".join(f".{top.ns.get_name(getattr(master, name))}({name})" for name in names)
    bench = f"""module bench;
      reg clk = 0, rst = 1, cyc = 0, we; reg [29:0] adr; reg [31:0] dat_w;
      wire stb = cyc; wire ack, irq; wire [3:0] sel = 15; wire [31:0] dat_r;
      top top(.sys_clk(clk), .sys_rst(rst), .{top.ns.get_name(kem.irq)}(irq), {pins});
      always #1 clk = !clk;
      task access(input writes, input [31:0] address, input [31:0] value); begin
        @(negedge clk) {{cyc, we, adr, dat_w}} = {{1'b1, writes, address[31:2], value}};
        while (!ack) @(negedge clk);
        if (!writes) $display("%h", dat_r);
        @(negedge clk) cyc = 0;
      end endtask
      initial begin
        #8 rst = 0; #1000 access(0, 'h90000000, 0);
        access(1, 'h9000010c, 'h800); access(1, 'h90000100, 1);
        wait (irq) access(0, 'h90000b00, 0); $finish;
      end
      initial #20000 $finish;
    endmodule"""
    (source,) = (Path(file) for file, *_ in system.platform.sources)
    body = re.sub(r"`timescale.*", "", top.main_source)
    seed = (5).to_bytes(8, "little") * 4
    first_word = hqc.keygen(core.params, seed)[0][:4][::-1].hex()
    assert icarus(tmp_path, body, source.read_text(), bench).split() == ["5748434d", first_word]


def test_litex_gives_it_a_region_and_an_interrupt(tmp_path):
    system = litex_soc(cpu_type="vexriscv", integrated_rom_size=0x1000)
    (tmp_path / "kem.c").write_text("int mine;")
    core = toy_core(ops={Op.KEYGEN})
    with pytest.raises(FileExistsError, match=r"kem\.c exists and is not from mc-hw"):
        add_to_litex(system, core, tmp_path)
    vault = add_to_litex(system, core, tmp_path, name="vault", secret_ports=True)
    system.finalize()
    region = system.bus.regions["vault"]
    assert (region.size, region.cached, region.origin >= 0x8000_0000) == (4096, False, True)
    assert "vault" in system.irq.locs and len(vault.shared_out.keep) == 8
    assert "vault_self_test" in (tmp_path / "vault.h").read_text()


@pytest.mark.exhaustive
def test_litex_gives_a_masked_core_an_endpoint_for_its_masks(tmp_path):
    system = litex_soc(cpu_type=None, integrated_sram_size=0)
    kem = add_to_litex(system, toy_core(profile="masked"), tmp_path, origin=0x9000_0000)
    assert len(kem.masks.data) == 64
    assert "masks_tready" in (tmp_path / "kem.v").read_text()
