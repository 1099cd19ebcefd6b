"""The register map. The hardware, the C header and the manual's table all come from here.

Software depends on it: add registers and bits where there are none, and change nothing else.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ...kem import KEM, Status, frame_sizes
from ..identity import Identity
from ..levels import sets_of
from .ports import STREAMS, WRITTEN_STREAMS, SidePorts

ADDRESS_BITS = 12
WORD_BYTES = 4
WORD_BITS = 8 * WORD_BYTES
WINDOW_WORDS = 64
MAGIC_WORD = int.from_bytes(b"MCHW", "little")
MAJOR_VERSION, MINOR_VERSION = 1, 3

# The core's statuses, and from 0x80 on those of the front end.
RESULTS = {status.name: status.value for status in Status} | {"ABORTED": 0x80, "WIPED": 0x81}


@dataclass(frozen=True)
class Field:
    name: str
    low: int
    meaning: str
    bits: int = 1

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1 << self.low


@dataclass(frozen=True)
class Register:
    """``words`` is a power of two, and the register is aligned to its size."""

    name: str
    offset: int
    access: str
    meaning: str
    fields: tuple[Field, ...] = ()
    words: int = 1

    def __getitem__(self, name: str) -> Field:
        return {field.name: field for field in self.fields}[name]

    def pack(self, **values: int) -> int:
        return sum(value << self[name].low for name, value in values.items())


MAGIC = Register("MAGIC", 0x000, "r", f"0x{MAGIC_WORD:08X}, the bytes `MCHW`")
VERSION = Register(
    "VERSION",
    0x004,
    "r",
    "the version of this map",
    (
        Field("MINOR", 0, f"{MINOR_VERSION}; it rises when registers or bits are added", 16),
        Field("MAJOR", 16, f"{MAJOR_VERSION}", 16),
    ),
)
OPS = Register("OPS", 0x008, "r", "bit n is set if the core runs the `Op` with code n")
FEATURES = Register(
    "FEATURES",
    0x00C,
    "r",
    "how the core was built",
    (
        Field("EXPORT_KEY", 0, "KEYGEN gives the secret key"),
        Field("COMPACT_KEY", 1, "secret keys have McEliece's compact format"),
        Field("RANDOM_PORT", 2, "`random` has no window: it is a port, or the generator's"),
        Field("DMA", 3, "`public_in` and `public_out` are ports, not windows"),
        Field("MASKS_PORT", 4, "the core is masked, and `masks` is a port"),
        Field("SECRET_PORTS", 5, "secret keys and shared secrets have ports, not windows"),
        Field("ENTROPY_PORT", 6, "a generator is built in"),
        Field("LEVEL", 8, "the current level, or 0 if the core has none", 8),
        Field("WIDTH", 16, "the core's `width`", 16),
    ),
)
SIZES = {
    kind: Register(
        f"{kind.upper()}_BYTES", 0x010 + WORD_BYTES * index, "r", f"of a {kind.replace('_', ' ')}"
    )
    for index, kind in enumerate(("public_key", "secret_key", "ciphertext", "shared_secret"))
}
SET = Register("SET", 0x020, "r", "the parameter set's name in ASCII, then zeros", words=8)
REVISION = Register("REVISION", 0x040, "r", "its revision, likewise", words=4)
IDENTITY = (MAGIC, VERSION, OPS, FEATURES, *SIZES.values(), SET, REVISION)

COMMAND = Register(
    "COMMAND", 0x100, "w", "starts a command, unless BUSY", (Field("OP", 0, "its code", 8),)
)
CONTROL = Register(
    "CONTROL",
    0x104,
    "w",
    "acts at any time",
    (Field("ABORT", 0, "give up the command"), Field("WIPE", 1, "erase all secrets now")),
)
STATUS = Register(
    "STATUS",
    0x108,
    "rw",
    "a 1 written to DONE or ERROR clears it",
    (
        Field("BUSY", 0, "a command or a wipe is under way, or output is still to be read"),
        Field("DONE", 1, "BUSY has fallen, other than after reset. A command or a wipe clears it"),
        Field("ERROR", 2, "an access has failed"),
        Field(
            "ALARM", 3, "the generator's noise source has failed a health test. A wipe clears it"
        ),
        *(
            Field(name.upper(), 8 + index, "this window has a word, or room for one")
            for index, name in enumerate(STREAMS)
        ),
        Field("RESULT", 24, "how the latest command or wipe ended, once BUSY is low", 8),
    ),
)
CLEARED_FLAGS = ("DONE", "ERROR")
EVENTS = tuple(field for field in STATUS.fields if field.name not in ("BUSY", "RESULT"))
IRQ_ENABLE = Register(
    "IRQ_ENABLE", 0x10C, "rw", "the bits of STATUS that raise `irq`: any but BUSY and RESULT"
)
CYCLES = Register("CYCLES", 0x110, "r", "the latest command's cycles, less those spent waiting")
TOTAL_CYCLES = Register(
    "TOTAL_CYCLES", 0x114, "r", "all cycles with BUSY high since the latest command or wipe began"
)

COUNTS = {
    name: Register(
        f"{name.upper()}_COUNT",
        0x200 + WORD_BYTES * index,
        "r",
        f"words that can be {'written' if name in WRITTEN_STREAMS else 'read'} now",
    )
    for index, name in enumerate(STREAMS)
}
WINDOWS = {
    name: Register(
        name.upper(),
        0x800 + WORD_BYTES * WINDOW_WORDS * index,
        "w" if name in WRITTEN_STREAMS else "r",
        f"the window of `{name}`",
        words=WINDOW_WORDS,
    )
    for index, name in enumerate(STREAMS)
}
REGISTERS = (
    *IDENTITY,
    *(COMMAND, CONTROL, STATUS, IRQ_ENABLE, CYCLES, TOTAL_CYCLES),
    *COUNTS.values(),
    *WINDOWS.values(),
)


def identity_words(core: KEM, ports: SidePorts, level: int | None = None) -> Iterator[int]:
    """What the ``IDENTITY`` registers hold from offset 0 on, at ``level`` or else the highest."""
    identity, sets = Identity.of(core), sets_of(core)
    level = level or max(sets)
    params = sets[level]
    yield MAGIC_WORD
    yield VERSION.pack(MAJOR=MAJOR_VERSION, MINOR=MINOR_VERSION)
    yield sum(1 << op.value for op in core._known_commands)
    yield FEATURES.pack(
        EXPORT_KEY=identity.export_key,
        COMPACT_KEY=identity.key_format == "compact",
        RANDOM_PORT="random" not in ports.windows(core),
        DMA=ports.dma,
        MASKS_PORT=identity.masked,
        SECRET_PORTS=ports.secret_ports,
        ENTROPY_PORT=ports.entropy_port,
        LEVEL=level,
        WIDTH=identity.width,
    )
    yield from (getattr(frame_sizes(params, core.key_format), kind) for kind in SIZES)
    for register, text in ((SET, params.name), (REVISION, params.revision)):
        size = WORD_BYTES * register.words
        padded = text.encode().ljust(size, b"\0")
        if len(padded) > size:
            raise ValueError(f"{register.name} has room for {size} bytes, not for {text!r}")
        for start in range(0, size, WORD_BYTES):
            yield int.from_bytes(padded[start : start + WORD_BYTES], "little")
