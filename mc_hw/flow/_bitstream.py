"""From a routed design to a bitstream, which is then read back and compared."""

import re
import tempfile
from pathlib import Path

from ._artix7 import bitread, fasm2frames, frames2bit
from ._fasm import Fabric, Frames, fasm_lines, frames_text
from ._features import block_ram_features, check_block_rams, output_enable_features, part_features
from ._nextpnr import Routed
from ._parts import Part
from ._tools import BuildError


def read_frames(part: Part, bitstream: Path) -> Frames:
    """What ``bitread`` finds in a file, apart from each frame's checksum."""
    with tempfile.TemporaryDirectory() as scratch:
        arguments = ["--part_file", str(part.folder() / "part.yaml"), "-z", "-o", "frames"]
        bitread().run([*arguments, str(bitstream.absolute())], Path(scratch))
        text = Path(scratch, "frames").read_text()
    frames = {
        int(address, 16): int("".join(reversed(words.split())), 16)
        for address, words in re.findall(r"\.frame (\w+)([^.]+)", text)
    }
    return {address: bits for address, bits in frames.items() if bits}


def make_bitstream(routed: Routed, part: Part) -> bytes:
    fabric = Fabric(part)
    lines = fasm_lines(routed.fasm.read_text())
    lines += part_features(part, fabric, lines) + output_enable_features(fabric, lines)
    lines += block_ram_features(fabric, routed.block_rams)
    frames = fabric.assemble(lines)
    with tempfile.TemporaryDirectory() as scratch:
        folder, files = Path(scratch), part.folder()
        if (assembler := fasm2frames()).command:
            (folder / "top.fasm").write_text("".join(f"{line}\n" for line in lines))
            arguments = ["--db-root", str(files.parent), "--part", str(part)]
            assembler.run([*arguments, "top.fasm", "top.frames"], folder)
        else:
            (folder / "top.frames").write_text(frames_text(frames))
        arguments = ["--part_file", str(files / "part.yaml"), "--part_name", str(part)]
        arguments += ["--frm_file", "top.frames", "--output_file", "top.bit"]
        frames2bit().run(arguments, folder)
        found = read_frames(part, folder / "top.bit")
        if wrong := sorted(address for address, _ in found.items() ^ frames.items()):
            raise BuildError(
                f"the bitstream differs from the FASM, first in frame {wrong[0]:#010x}"
            )
        check_block_rams(fabric, routed.block_rams, found)
        return (folder / "top.bit").read_bytes()
