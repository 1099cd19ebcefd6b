"""How components forget secrets: the ``wipe`` port, and a memory that obeys it."""

from abc import ABCMeta, abstractmethod
from collections.abc import Mapping
from typing import Any, TypeVar

from amaranth import Module, ResetInserter
from amaranth.lib import wiring
from amaranth.lib.wiring import In
from amaranth.utils import ceil_log2

# No pipeline is deeper, so zeros have reached the end of each by then.
_FLUSH_CYCLES = 40

_Part = TypeVar("_Part", bound="Wipeable")


def address_bits(depth: int) -> int:
    return max(1, ceil_log2(depth))


class Wipeable(wiring.Component, metaclass=ABCMeta):
    """A component with a ``wipe`` input.

    ``wipe`` resets the component. Held for ``wipe_cycles`` cycles, it also leaves no trace of
    earlier data in any register or memory. Leave it unconnected if you need neither.

    Wide datapath registers have no reset, which would cost timing. Zeros flow through them instead.
    """

    def __init__(self, members: Mapping[str, Any], *, deepest_memory: int = 1) -> None:
        super().__init__({**members, "wipe": In(1)})
        self.wipe_cycles = (1 << address_bits(deepest_memory)) + _FLUSH_CYCLES

    @abstractmethod
    def _build(self, m: Module) -> None:
        """Add the component's logic to ``m``."""

    def _add(self, m: Module, name: str, part: _Part) -> _Part:
        """Add a submodule that is wiped along with this component, and so must not need longer."""
        if part.wipe_cycles > self.wipe_cycles:
            raise ValueError(
                f"{type(self).__name__} declares a wipe of {self.wipe_cycles} cycles, "
                f"but its part {name!r} needs {part.wipe_cycles}"
            )
        m.submodules[name] = part
        m.d.comb += part.wipe.eq(self.wipe)
        return part

    def elaborate(self, platform: object) -> Any:
        m = Module()
        self._build(m)
        return ResetInserter(self.wipe)(m)
