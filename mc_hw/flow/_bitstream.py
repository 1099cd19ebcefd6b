"""Between frames and a ``.bit`` file, by Project X-Ray's programs."""

import re
import tempfile
from pathlib import Path

from ._artix7 import bitread, fasm2frames, frames2bit
from ._fasm import Frames, frames_text
from ._parts import Part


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


def make_bitstream(fasm: str, frames: Frames, part: Part) -> tuple[bytes, Frames]:
    """The file, and the frames that are read back from it."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, files = Path(scratch), part.folder()
        if (assembler := fasm2frames()).command:
            (folder / "top.fasm").write_text(fasm)
            arguments = ["--db-root", str(files.parent), "--part", str(part)]
            assembler.run([*arguments, "top.fasm", "top.frames"], folder)
        else:
            (folder / "top.frames").write_text(frames_text(frames))
        arguments = ["--part_file", str(files / "part.yaml"), "--part_name", str(part)]
        arguments += ["--frm_file", "top.frames", "--output_file", "top.bit"]
        frames2bit().run(arguments, folder)
        return (folder / "top.bit").read_bytes(), read_frames(part, folder / "top.bit")
