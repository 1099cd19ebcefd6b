"""The C driver, compiled and loaded, with a simulated core behind its register access."""

import ctypes
import re
import shutil
from ctypes import CFUNCTYPE, c_int, c_size_t, c_uint32, c_void_p

from mc_hw.bus import AXI4Lite
from mc_hw.bus.mmio.register_map import STATUS
from mc_hw.flow import companion_files
from mc_hw.host import Bench, pack_frame, unpack_frame
from mc_hw.tools.programs import compiler

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]
# Far below the driver's default, so that a hung core fails a test soon.
PATIENCE = 20_000
Piece = CFUNCTYPE(c_int, c_void_p, c_uint32, c_void_p, c_size_t)
_HOOKS = {
    "read": CFUNCTYPE(c_uint32, c_void_p, c_uint32),
    "write": CFUNCTYPE(None, c_void_p, c_uint32, c_uint32),
    "random": CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t),
    "dma_start": CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t, c_void_p, c_size_t),
    "dma_finish": CFUNCTYPE(c_int, c_void_p, c_int),
}


class Context(ctypes.Structure):
    _fields_ = (
        ("base", c_void_p),
        *_HOOKS.items(),
        ("user", c_void_p),
        ("max_polls", c_uint32),
        ("level", c_uint32),
        ("slot", c_uint32),
    )


def write_driver(core, folder, name, **ports):
    files = companion_files(core, f"{name}.v", name=name, bus="axi-lite", **ports)
    for file, text in files.items():
        (folder / file).write_text(text)


class CDriver:
    """`call` gives the name of what a function returns. `draw` answers the driver's `random`.

    With a `bench`, the driver for `core` meets the front end that is in there. `source` is a folder
    with another driver.
    """

    def __init__(self, core, folder, *, bench=None, source=None, **ports):
        self.core, self.sizes = core, core.sizes
        self.bench = bench or Bench(AXI4Lite(core, **ports), stall=0.1)
        if source:
            shutil.copytree(source, folder, dirs_exist_ok=True)
        else:
            write_driver(core, folder, "kem", **ports)
        compiler().run([*STRICT, "-O1", "-shared", "-fPIC", "kem.c", "-o", "kem.so"], folder)
        self.library = ctypes.CDLL(str(folder / "kem.so"))
        errors = re.findall(r"KEM_ERROR_(\w+) = (-\d+)", (folder / "kem.h").read_text())
        self.outcomes = {0: "OK", 1: "PENDING"} | {int(code): name for name, code in errors}
        self.context = Context(**{n: kind(getattr(self, f"_{n}")) for n, kind in _HOOKS.items()})
        self.context.max_polls = PATIENCE
        self.draw, self.requests = None, []

    def call(self, function, *arguments, context=None):
        context = ctypes.byref(context or self.context)
        return self.outcomes[getattr(self.library, f"kem_{function}")(context, *arguments)]

    def on_job(self, function, job):
        return self.outcomes[getattr(self.library, f"kem_{function}")(job)]

    def buffers(self, *kinds):
        """Room for frames, with no zeros in it."""
        sizes = [getattr(self.sizes, kind) for kind in kinds]
        return [ctypes.create_string_buffer(b"\xee" * size, size) for size in sizes]

    def get(self, offset):
        self.bench.send("bus.ar", [offset])
        (answer,) = self.bench.wait("bus.r", limit=1000)
        assert answer.payload >> 32 == 0
        return answer.payload

    def put(self, offset, value):
        self.bench.send("bus.aw", [offset])
        self.bench.send("bus.w", [0xF << 32 | value])
        (answer,) = self.bench.wait("bus.b", limit=1000)
        assert answer.payload == 0

    def _read(self, _user, offset):
        value = self.get(offset)
        if offset == STATUS.offset and value & 0xFFFF == STATUS["BUSY"].mask:
            self.bench.run(50)  # polls are slow, cycles are not
        return value

    def _write(self, _user, offset, value):
        self.put(offset, value)

    def _random(self, _user, address, size):
        self.requests.append(size)
        drawn = self.draw(size)
        ctypes.memmove(address, drawn, len(drawn))
        return len(drawn) != size

    def _dma_start(self, _user, source, source_size, target, target_size):
        if source_size:
            frame = ctypes.string_at(source, source_size)
            self.bench.send("public_in", pack_frame(frame, self.core.width))
        self._target = target, target_size
        return 0

    def _dma_finish(self, _user, cancel):
        unsent = self.bench.cancel("public_in")
        words = [word.payload for word in self.bench.collect("public_out")]
        if cancel:
            return 0
        frame = unpack_frame(words, self.core.width) if words else b""
        if unsent or len(frame) != self._target[1]:
            return 1
        if frame:
            ctypes.memmove(self._target[0], frame, len(frame))
        return 0
