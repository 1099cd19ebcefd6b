"""The structs of arrays that our C files work on."""

import ctypes
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...tools.native import library

Array = NDArray[Any]


class Shared:
    """The struct ``Shared`` of a C file, whose fields are ``int64_t`` or point to numbers.

    ``arrays`` has the latter by name, as the C code sees and changes them.
    """

    def __init__(self, source: Path, **values: Any) -> None:
        self._library = library(source)
        text = re.sub(r"//.*", "", source.read_text(encoding="utf-8"))
        (body,) = re.findall(r"typedef struct \{([^}]*)\} Shared;", text)
        self.arrays: dict[str, Array] = {}
        fields = []
        for kind, names in re.findall(r"(\w+) ([^;]+);", body):
            for pointer, name in re.findall(r"(\*?)(\w+)", names):
                if pointer:
                    dtype = {"float": "float32"}.get(kind, kind.removesuffix("_t"))
                    self.arrays[name] = np.ascontiguousarray(values[name], dtype)
                fields.append(self.arrays[name].ctypes.data if pointer else values[name])
        self._fields = np.array(fields, np.int64)

    def call(self, function: str, *arguments: int) -> int:
        """Call ``int64_t function(Shared *, int64_t...)``."""
        target = getattr(self._library, function)
        target.restype = ctypes.c_int64
        return int(target(self._fields.ctypes, *map(ctypes.c_int64, arguments)))
