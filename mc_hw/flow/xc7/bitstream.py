"""Between frames and a ``.bit`` file, by Project X-Ray's programs."""

import re
import tempfile
from pathlib import Path

from .artix7 import bitread, fasm2frames, frames2bit
from .fasm import Frames, frames_text
from .parts import Part

MAX_BYTES = 16 << 20  # the xc7a200t's has under 10 MB
# The fields of the header that matter: the part, and the length of all that follows.
_HEADER = re.compile(
    rb"\0\x09(?:\x0f\xf0){4}\0\0\x01a.{2,1000}?\0b\0.(?:xc)?([ -~]+)\0c.{2,100}?\0e(....)",
    re.DOTALL,
)


def part_in(data: bytes) -> Part:
    """The part that the contents of a ``.bit`` file are for. Vivado leaves out the speed grade."""
    if not (header := _HEADER.match(data)):
        raise ValueError("it does not start as a .bit file does")
    length, stated = len(data) - header.end(), int.from_bytes(header[2])
    if length != stated:
        raise ValueError(f"it has {length:,} bytes after its header, which announces {stated:,}")
    name = header[1].decode()
    return Part.parse(f"xc{name}" if "-" in name else f"xc{name}-1")


def read_frames(part: Part, data: bytes) -> Frames:
    """What ``bitread`` finds in the contents of a file, apart from each frame's checksum."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "top.bit").write_bytes(data)
        arguments = ["--part_file", str(part.folder() / "part.yaml"), "-z", "-o", "frames"]
        bitread().run([*arguments, "top.bit"], Path(scratch))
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
        data = (folder / "top.bit").read_bytes()
    return data, read_frames(part, data)
