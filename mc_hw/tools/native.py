"""C files of ours, compiled on first use."""

import ctypes
import sys
from functools import cache
from pathlib import Path

from .cache import cached, processor
from .programs import compiler


@cache
def library(source: Path, *options: str) -> ctypes.CDLL:
    name, cc = source.stem + (".dll" if sys.platform == "win32" else ".so"), compiler()
    arguments = ["-O2", "-g0", "-shared", "-fPIC", *options, str(source), "-o", name, "-lm"]
    inputs = [source.read_text(encoding="utf-8"), options, cc.version, processor()]

    def build(folder: Path) -> None:
        cc.run(arguments, folder)

    return ctypes.CDLL(str(cached(name, inputs, build)))
