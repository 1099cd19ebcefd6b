"""The two ends of a stream. Each lane goes through an input's words at its own pace."""

from collections.abc import Iterable
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from .circuit import Circuit
from .lanes import ALL, Planes, Word, from_mask, from_planes, to_mask, to_planes
from .machine import Machine


class Transfers(NamedTuple):
    """The ``lanes``, as a mask, that moved a word in one cycle, and what all lanes offered."""

    cycle: int
    lanes: int
    planes: Planes

    @property
    def payloads(self) -> list[int]:
        return from_planes(self.planes)

    def payload(self, lane: int) -> int:
        return to_mask(np.packbits(self.planes[:, lane // 8] >> lane % 8 & 1, bitorder="little"))


class Stream:
    def __init__(self, circuit: Circuit, name: str) -> None:
        self.name = name
        self.valid, self.ready, self.payload = (
            circuit.ports[f"{name}.{part}"] for part in ("valid", "ready", "payload")
        )
        self.log: list[Transfers] = []
        self._words: list[Planes] = []
        self._places = {0: ALL}  # the lanes by the index of their next word

    def copy(self) -> Self:
        other = copy(self)
        other.log, other._words = list(self.log), list(self._words)
        return other

    def send(self, machine: Machine, words: Iterable[Word]) -> None:
        width, name = len(self.payload.slots), f"{self.name}.payload"
        self._words += [to_planes(word, width, name) for word in words]
        self._offer(machine)

    def cancel(self, machine: Machine) -> None:
        self._words, self._places = [], {0: ALL}
        self._offer(machine)

    def _offer(self, machine: Machine) -> None:
        machine.set(self.valid, 0)
        machine.set(self.payload, 0)
        for place, lanes in self._places.items():
            if place < len(self._words):
                machine.get(self.valid)[:] |= from_mask(lanes)
                machine.get(self.payload)[:] |= self._words[place] & from_mask(lanes)

    def observe(self, machine: Machine) -> int:
        """Take note of the latest cycle. Returns the lanes that moved a word in it."""
        moved = to_mask(machine.get(self.valid)) & to_mask(machine.get(self.ready))
        if moved:
            self.log.append(
                Transfers(machine.fields.cycle - 1, moved, machine.get(self.payload).copy())
            )
        if moved and self.valid.is_input:
            places: dict[int, int] = {}
            for place, lanes in self._places.items():
                for new, some in ((place, lanes & ~moved), (place + 1, lanes & moved)):
                    if some:
                        places[new] = places.get(new, 0) | some
            self._places = places
            self._offer(machine)
        return moved
