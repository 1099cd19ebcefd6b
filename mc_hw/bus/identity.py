"""What a front end tells its host about the core behind it."""

import struct
from dataclasses import dataclass
from typing import Self

from ..kem import KEM, Op
from ..kem.shell.ports import KEM_OPS, LEVEL_OPS

_NAME_BYTES, _REVISION_BYTES = 20, 12
_RECORD = struct.Struct(f"<{_NAME_BYTES}s{_REVISION_BYTES}sHB?BBBB")
_KEY_FORMATS = ("standard", "compact")

IDENTITY_BYTES = _RECORD.size


@dataclass(frozen=True, kw_only=True)
class Identity:
    name: str
    revision: str
    width: int
    ops: frozenset[Op]
    export_key: bool
    key_format: str
    levels: tuple[int, ...]
    peer_key: bool = False
    batch: bool = False
    key_slots: int = 0
    masked: bool = False

    @classmethod
    def of(cls, core: KEM) -> Self:
        return cls(
            name=core.params.name,
            revision=core.params.revision,
            width=core.width,
            ops=core.ops,
            export_key=core.export_key,
            key_format=core.key_format,
            levels=core.levels,
            peer_key=core.peer_key,
            batch=core.batch,
            key_slots=core.key_slots,
            masked=core.masked,
        )

    def pack(self) -> bytes:
        name = self.name.encode()
        if len(name) > _NAME_BYTES:
            raise ValueError(f"a set's name must fit {_NAME_BYTES} bytes, unlike {self.name!r}")
        ops = sum(1 << op.value for op in self.ops)
        key_format = _KEY_FORMATS.index(self.key_format)
        levels = sum(1 << level for level in self.levels)
        added, slots = self.peer_key | self.batch << 1 | self.masked << 2, self.key_slots
        revision = self.revision.encode()
        return _RECORD.pack(
            name, revision, self.width, ops, self.export_key, key_format, levels, added, slots
        )

    @classmethod
    def unpack(cls, record: bytes) -> Self:
        fields = _RECORD.unpack(record)
        name, revision, width, ops, export_key, key_format, levels, added, key_slots = fields
        return cls(
            name=name.rstrip(b"\0").decode(),
            revision=revision.rstrip(b"\0").decode(),
            width=width,
            ops=frozenset(op for op in KEM_OPS if ops >> op.value & 1),
            export_key=export_key,
            key_format=_KEY_FORMATS[key_format],
            levels=tuple(level for level in LEVEL_OPS if levels >> level & 1),
            peer_key=bool(added & 1),
            batch=bool(added & 2),
            key_slots=key_slots,
            masked=bool(added & 4),
        )
