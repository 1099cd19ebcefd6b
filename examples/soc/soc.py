"""A RISC-V with an HQC core, and firmware that does a key exchange.

    python examples/soc/soc.py simulate
    python examples/soc/soc.py build

Both need `pip install pythondata-cpu-vexriscv` and Debian's gcc-riscv64-unknown-elf. The first also
needs Verilator 5, and the second the tools of `mc-hw doctor --install`.
"""

import argparse
import shutil
import struct
import subprocess
import sys
from importlib import resources
from pathlib import Path

from amaranth import ClockDomain, Elaboratable, Instance, Module, Signal
from amaranth.lib import io
from amaranth.lib.cdc import FFSynchronizer
from amaranth.vendor import XilinxPlatform
from amaranth_boards.arty_a7 import ArtyA7_35Platform

from mc_hw.flow import Bitstream, build_bitstream, companion_files, to_verilog
from mc_hw.kem import HQC, KEM

HERE = Path(__file__).absolute().parent
RAM_BITS, BAUD, SUCCESS = 15, 115_200, "Both have the same secret"
_TOOLS = "riscv64-unknown-elf-"
_COMPILE = (
    "-march=rv32im_zicsr -mabi=ilp32 -O2 -Wall -Wextra -Werror -ffreestanding -nostdlib -I."
    " -ffunction-sections -fdata-sections -Wl,--gc-sections,--no-warn-rwx-segments,-e,start"
)
_SOURCES = ("kem.v", "cpu.v", "soc.v")


def run(folder: Path, program: str, *arguments: object) -> str:
    if shutil.which(program) is None:
        sys.exit(f"{program} is missing; the top of {Path(__file__).name} says what is needed")
    command = [program, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def export(core: KEM, folder: Path) -> None:
    """As `mc-hw verilog --bus wishbone --name kem -o kem.v`, with the other Verilog beside it."""
    folder.mkdir(parents=True, exist_ok=True)
    files = companion_files(core, "kem.v", name="kem", bus="wishbone")
    files["kem.v"] = to_verilog(core, name="kem", bus="wishbone")
    cpu = resources.files("pythondata_cpu_vexriscv") / "verilog/VexRiscv_Lite.v"
    files |= {"cpu.v": cpu.read_text(), "soc.v": (HERE / "soc.v").read_text()}
    for name, text in files.items():
        (folder / name).write_text(text)


def compile_firmware(source: Path, folder: Path, ram_bits: int = RAM_BITS) -> None:
    link = [f"-T{HERE / 'link.ld'}", f"-Wl,--defsym=stack_top={1 << ram_bits}", "-ofirmware.elf"]
    sources = [source, HERE / "board.c", "kem.c"]
    run(folder, f"{_TOOLS}gcc", *_COMPILE.split(), f"-I{HERE}", *link, *sources)
    run(folder, f"{_TOOLS}objcopy", "-Obinary", "firmware.elf", "firmware.bin")
    image = (folder / "firmware.bin").read_bytes().ljust(1 << ram_bits, b"\0")
    words = (f"{word:08x}\n" for (word,) in struct.iter_unpack("<I", image))
    (folder / "firmware.hex").write_text("".join(words))


def verilate(folder: Path, ram_bits: int = RAM_BITS) -> None:
    options = f"--binary -j 0 -Wno-fatal -Wno-lint -Wno-TIMESCALEMOD -GRAM_BITS={ram_bits}"
    run(folder, "verilator", *options.split(), "--top-module", "bench", HERE / "bench.v", *_SOURCES)


def simulate(folder: Path) -> str:
    """What the firmware prints."""
    return run(folder, str(folder.absolute() / "obj_dir/Vbench"))


class Top(Elaboratable):
    """soc.v on the board's clock, reset button, serial port and LEDs."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def elaborate(self, platform: XilinxPlatform) -> Module:
        m = Module()
        for name in (*_SOURCES, "firmware.hex"):
            platform.add_file(name, (self._folder / name).read_text())

        def pad(direction: str, port: io.PortLike) -> Signal:
            m.submodules += (buffer := io.Buffer(direction, port))
            return buffer.i if direction == "i" else buffer.o

        m.domains.sync = domain = ClockDomain()
        m.d.comb += domain.clk.eq(pad("i", platform.request(platform.default_clk, dir="-")))
        button = pad("i", platform.request(platform.default_rst, dir="-"))
        m.submodules.reset = FFSynchronizer(button, domain.rst, init=1, stages=8)
        leds = Signal(4)
        m.d.comb += [pad("o", platform.request("led", n, dir="-")).eq(leds[n]) for n in range(4)]
        m.submodules.soc = Instance(
            "soc",
            p_RAM_BITS=RAM_BITS,
            p_BIT_CYCLES=round(platform.default_clk_frequency / BAUD),
            i_clk=domain.clk,
            i_rst=domain.rst,
            o_tx=pad("o", platform.request("uart", 0, dir="-").tx),
            o_leds=leds,
        )
        return m


def build(folder: Path) -> Bitstream:
    return build_bitstream(Top(folder), ArtyA7_35Platform(), progress=print, keep=folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("action", choices=["simulate", "build"])
    parser.add_argument("--folder", type=Path, default=Path("build/soc"), help="for all it writes")
    arguments = parser.parse_args()
    folder = arguments.folder
    export(HQC("hqc-1", profile="small", width=32), folder)
    compile_firmware(HERE / "exchange.c", folder)
    if arguments.action == "simulate":
        verilate(folder)
        print(printed := simulate(folder), end="")
        sys.exit(SUCCESS not in printed)
    bitstream = build(folder)
    verdict = "Verified" if bitstream.verified else "Not verified"
    print(f"{verdict}: {folder / 'top.bit'}, for up to {bitstream.timing.fmax_mhz} MHz")
    sys.exit(not bitstream.verified)


if __name__ == "__main__":
    main()
