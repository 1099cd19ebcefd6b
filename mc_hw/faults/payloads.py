"""What the words of a stream mean."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from amaranth import Shape
from amaranth.hdl import ShapeLike
from amaranth.lib import data, wiring

from ..gates.masked.gadgets import Shared

_FRAMING = ("keep", "last")


class Payload(NamedTuple):
    """A payload's ``fields``, each with its offset, its width and whether it has two shares.

    ``keep`` and ``last`` are control, and not among them.
    """

    fields: tuple[tuple[int, int, bool], ...]

    @classmethod
    def of(cls, shape: ShapeLike) -> Self:
        if not isinstance(shape, data.StructLayout):
            shape = data.StructLayout({"data": shape})
        return cls(
            tuple(
                (field.offset, Shape.cast(field.shape).width, isinstance(field.shape, Shared))
                for name, field in shape
                if name not in _FRAMING
            )
        )

    @property
    def is_shared(self) -> bool:
        return any(shared for *_, shared in self.fields)

    @property
    def data_bits(self) -> list[int]:
        return [bit for offset, width, _ in self.fields for bit in range(offset, offset + width)]

    def value(self, word: int) -> int:
        """The word with each pair of shares added up in the first."""
        for offset, width, shared in self.fields:
            if shared:
                second = word >> offset + width // 2 & (1 << width // 2) - 1
                word ^= second << offset | second << offset + width // 2
        return word

    def contents(self, values: Iterable[int]) -> bytes:
        """The data of words, without their framing."""
        widths = [(offset, width // (1 + shared)) for offset, width, shared in self.fields]
        return b"".join(
            (value >> offset & (1 << width) - 1).to_bytes(-(-width // 8), "little")
            for value in values
            for offset, width in widths
        )


def streams_of(component: wiring.Component, flow: wiring.Flow) -> dict[str, Payload]:
    """The streams whose words flow that way."""
    members = {
        ".".join(map(str, path)): member
        for path, member, _ in component.signature.flatten(component)
    }
    names = (name.removesuffix(".payload") for name in members if name.endswith(".payload"))
    return {
        name: Payload.of(members[f"{name}.payload"].shape)
        for name in names
        if {f"{name}.valid", f"{name}.ready"} <= members.keys()
        and members[f"{name}.payload"].flow == flow
    }
