"""A command on the model of the machine, with its ports and its coprocessors."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from mc_hw.gates.masked.keccak_control import WORDS
from mc_hw.gates.masked.multiplier_plan import MultiplierPlan
from mc_hw.kem.masked.instructions import ABSORB, CLEAR, PORTS, REVEALED, Run, Space
from mc_hw.spec import Field

from ..kem.verdicts import Refuted
from .model import Model, cell_of

LASTING = (Space.PUBLIC, Space.KEPT, Space.FACTOR)
"""The memories in which a command may leave something for the next."""


class Command(Model, ABC):
    """Starts with nothing in the registers, the sponge and the product.

    ``given`` has the words that went to each port and to the alarm, and ``revealed`` all that were
    unmasked, other than at the secret port.
    """

    def __init__(self, field: Field, constants: Sequence[int], plan: MultiplierPlan) -> None:
        super().__init__(field, constants)
        self.plan, self.given, self.revealed = (
            plan,
            defaultdict[Space, list[Any]](list),
            list[Any](),
        )
        self._block: dict[int, Any] = {}
        self._has_state = False

    @abstractmethod
    def take(self, port: Space) -> Any:
        """The next word that comes by it."""

    @abstractmethod
    def load(self, space: Space, address: int) -> Any: ...

    @abstractmethod
    def store(self, space: Space, address: int, value: Any) -> None: ...

    @abstractmethod
    def permuted(self, clears: bool, block: Sequence[Any] | None) -> Sequence[Any]:
        """The digest."""

    @abstractmethod
    def multiplied(self, factor: range, secret: range) -> Sequence[Any]:
        """The product of the words at these addresses."""

    def read(self, run: Run, step: int) -> Any:
        if run.space in PORTS:
            return self.take(run.space)
        if run.space in LASTING:
            return self.load(run.space, run.address(step))
        if run.space != Space.NOWHERE and cell_of(run, step) not in self.memory:
            raise Refuted(f"a step reads what was left in {run.space.name}")
        return super().read(run, step)

    def write(self, run: Run, step: int, value: Any) -> None:
        space, address = run.space, run.address(step)
        self.revealed += [value] * (space in REVEALED)
        if space in (*PORTS, Space.ALARM):
            self.given[space].append(value)
        elif space in LASTING:
            self.store(space, address, value)
        elif space == Space.SPONGE:
            self._block[address] = value
        elif space == Space.PERMUTE:
            self._fill(Space.SPONGE, self._permute(address))
        elif space == Space.MULTIPLY:
            (factor, secret), words = divmod(address, 2), self.plan.words
            slots = (
                range(2 * factor * words, 2 * (factor + 1) * words),
                range(secret * words, (secret + 1) * words),
            )
            self._fill(Space.PRODUCT, self.multiplied(*slots))
        elif space == Space.REGISTERS:
            super().write(run, step, value)
        elif space != Space.NOWHERE:
            raise Refuted(f"a step writes to {space.name}")

    def _fill(self, space: Space, words: Sequence[Any]) -> None:
        self.memory |= {(space, address): word for address, word in enumerate(words)}

    def _permute(self, flags: int) -> Sequence[Any]:
        self._has_state |= bool(flags & CLEAR)
        if not self._has_state or (flags & ABSORB and self._block.keys() != set(range(WORDS))):
            raise Refuted("a hash takes what was left in the sponge")
        block = [self._block[n] for n in range(WORDS)] if flags & ABSORB else None
        return self.permuted(bool(flags & CLEAR), block)
