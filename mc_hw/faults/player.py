"""A bench that plays steps, can go back in time, and flips bits."""

import ctypes
import struct
from collections.abc import Mapping
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from amaranth.lib import wiring
from numpy.typing import NDArray

from ..sim.bench import Bench
from ..sim.expressions import LIMB
from .scenario import Flip, Reply, Step, Words
from .sites import Ram, Sites, short_name

Limbs = NDArray[np.uint64]


class Moment(NamedTuple):
    """All that the rest of a step depends on, after ``cycle`` of its cycles.

    The step will ``end`` after that many, which is known once its outputs are complete.
    """

    cycle: int
    end: int | None
    taken: Mapping[str, int]
    words: Mapping[str, Words]
    registers: bytes
    memories: bytes


class Player(Bench):
    """``now`` counts the cycles of the current step."""

    def __init__(self, component: wiring.Component, sites: Sites) -> None:
        super().__init__(component)
        self._inputs = [name for name in self._streams if self._is_input(name)]
        self._outputs = [name for name in self._streams if not self._is_input(name)]
        state, count = self._layout["state"], self._layout["registers"]
        self._registers, self._memories = self._span(state[:count]), self._span(state[count:])
        self._flip_flops = {
            (each.name, each.bit): LIMB * state[each.cell][1] + each.place
            for each in sites.flip_flops
        }
        sizes = [size for *_, size in state[count:]]
        spans = zip(state[count:], accumulate(sizes, initial=0), strict=False)
        self._firsts = {short_name(name): (first, size) for (name, _, size), first in spans}
        self._rams = {}
        for ram in sites.rams:
            first, size = self._firsts[ram.name]
            self._rams[ram.name] = self._memories[first : first + size].reshape(ram.depth, -1)
        self._step: Step | None = None
        self._packed = cache(self._pack_inputs)
        self._initial = self._registers.tobytes(), self._memories.tobytes()

    def _span(self, places: list[tuple[str, int, int]]) -> Limbs:
        """The model's own limbs, of neighbouring registers or memories."""
        first, count = places[0][1] if places else 0, sum(size for *_, size in places)
        limbs = (ctypes.c_uint64 * count).from_address(self._limb(first))
        return np.frombuffer(memoryview(limbs), np.uint64)

    def power_on(self) -> None:
        self._load(*self._initial)

    def _load(self, registers: bytes, memories: bytes) -> None:
        self._registers[:] = np.frombuffer(registers, np.uint64)
        self._memories[:] = np.frombuffer(memories, np.uint64)
        self._call("wake")

    def begin(self, step: Step) -> None:
        self._offer(step, dict.fromkeys(self._inputs, 0))
        self._words: dict[str, Words] = dict.fromkeys(self._outputs, ())
        self.now, self._end = 0, None if step.outputs else step.cycles

    def _offer(self, step: Step, taken: Mapping[str, int]) -> None:
        self._step = step
        for stream_id in range(len(self._streams)):
            self._call("cancel", stream_id)
            self._call("collect", stream_id)
        for name, packed in self._packed(step).items():
            rest = packed[taken[name] * self._size(f"{name}.payload") :]
            self._call("send", self._id(name), rest, len(rest) // 8)
        self._call("watch")
        self._taken = dict(taken)
        self._glimpses: dict[str, Words] = dict.fromkeys(self._outputs, ())

    def _pack_inputs(self, step: Step) -> dict[str, bytes]:
        return {
            name: b"".join(self._pack(f"{name}.payload", word) for word in words)
            for name, words in step.inputs.items()
        }

    @property
    def finished(self) -> bool:
        return self.now == self._end

    def play(self, until: int) -> None:
        """Run up to that cycle of the step, or to its end."""
        assert self._step is not None
        origin = self.cycle - self.now
        if self._end is None:
            for name, count in self._step.outputs.items():
                stream_id, due = self._id(name), max(0, count - len(self._words[name]))
                while self._call("logged", stream_id) < due and self.cycle < origin + until:
                    self._advance(origin + until, stream_id, due)
                if self._call("logged", stream_id) < due:
                    break
            else:
                self._end = self.cycle - origin + self._step.cycles
        if self._end is not None:
            self._run(origin + min(until, self._end))
        self.now = self.cycle - origin

    def _gather(self) -> None:
        for stream_id, name in enumerate(self._streams):
            if not (count := self._call("logged", stream_id)):
                continue
            if name in self._taken:
                self._taken[name] += count
                self._call("collect", stream_id)
            else:
                self._words[name] += tuple(word.payload for word in self.collect(name))

    def moment(self) -> Moment:
        self._gather()
        state = self._registers.tobytes(), self._memories.tobytes()
        return Moment(self.now, self._end, dict(self._taken), dict(self._words), *state)

    def return_to(self, step: Step, moment: Moment) -> None:
        self._load(moment.registers, moment.memories)
        self._offer(step, moment.taken)
        self.now, self._end, self._words = moment.cycle, moment.end, dict(moment.words)

    def has_rejoined(self, moment: Moment) -> bool:
        """Whether all from here on will be as after ``moment``. Words so far may have differed."""
        if self._registers.tobytes() != moment.registers:
            return False
        self._gather()
        return (
            (self.now, self._end, self._taken) == (moment.cycle, moment.end, moment.taken)
            and all(len(self._words[name]) == len(moment.words[name]) for name in self._outputs)
            and self._memories.tobytes() == moment.memories
        )

    def has_shown_only(self, moment: Moment) -> bool:
        """Whether the outputs gave the words of ``moment``, and showed nothing besides."""
        self._gather()
        return self._words == moment.words and not any(self._gather_glimpses().values())

    def place(self, name: str, bit: int, word: int | None = None) -> int:
        """Where a bit lies in a moment's registers, followed by its memories."""
        if word is None:
            return self._flip_flops[name, bit]
        limb = len(self._registers) + self._firsts[name][0] + word * self._rams[name].shape[1]
        return LIMB * limb + bit

    def flip(self, flip: Flip) -> None:
        limb, bit = divmod(self.place(flip.name, flip.bit, flip.word), LIMB)
        if flip.word is None:
            self._registers[limb] ^= np.uint64(1 << bit)
        else:
            self._memories[limb - len(self._registers)] ^= np.uint64(1 << bit)
        self._call("wake")

    def occupied(self, ram: Ram) -> NDArray[np.bool_]:
        """Which words are not zero."""
        return np.asarray(self._rams[ram.name].any(axis=1))

    def reply(self) -> Reply:
        assert self._step is not None
        self._gather()
        left = {name: len(self._step.inputs.get(name, ())) - n for name, n in self._taken.items()}
        return Reply(self.finished, dict(self._words), left, self._gather_glimpses(), self._ones())

    def _ones(self) -> int:
        used = b"".join(limbs[limbs != 0].tobytes() for limbs in self._rams.values())
        return int.from_bytes(used).bit_count()

    def _gather_glimpses(self) -> dict[str, Words]:
        for name in self._outputs:
            length, size = ctypes.c_uint64(), self._size(f"{name}.payload")
            address = self._call("glimpses", self._id(name), ctypes.byref(length))
            shown = ctypes.string_at(address, 8 * length.value) if length else b""
            words = (word for (word,) in struct.iter_unpack(f"{size}s", shown) if any(word))
            self._glimpses[name] += tuple(int.from_bytes(word, "little") for word in words)
        return dict(self._glimpses)
