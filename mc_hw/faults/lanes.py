"""Flips of data, hundreds at a time in the bit-sliced simulator.

Lane 0 has no flip. Data steers no control, so the others keep step with it until they raise an
alarm. Such a lane leaves as a moment, from which the scalar simulator goes on.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..sim.expressions import LIMB
from ..sim.sliced import LANES, SlicedBench, Transfers, compile_circuit
from ..sim.sliced.lanes import ALL, Planes, to_mask
from .golden import Golden
from .player import Moment, Player
from .scenario import Flip, Reply, Words
from .sites import CONTROL
from .target import Target

BATCH = LANES - 1
_CYCLES_BETWEEN_LOOKS = 128


class Run(NamedTuple):
    """The ``replies`` of the steps that a flip's lane has finished, and where it left the next.

    With neither, the lane left too late, and the run must start again.
    """

    flip: Flip
    replies: list[Reply]
    moment: Moment | None


class Lanes:
    """A design's circuit, and where its bits lie in the two simulators."""

    def __init__(self, target: Target, player: Player) -> None:
        self.circuit = circuit = compile_circuit(target.component)
        flip_flops = target.sites.flip_flops
        self._slots = {(each.name, each.bit): circuit.bits[each.net] for each in flip_flops}
        self.control = [circuit.bits[each.net] for each in flip_flops if each.kind == CONTROL]
        slots = [np.array(list(self._slots.values()))]
        places = [np.array([player.place(*bit) for bit in self._slots])]
        for ram in target.sites.rams:
            first, stride = player.place(ram.name, 0, 0), LIMB * -(-ram.width // LIMB)
            slots.append(circuit.memories[ram.name].first + np.arange(ram.depth * ram.width))
            places.append(np.add.outer(first + stride * np.arange(ram.depth), range(ram.width)))
        self._all_slots, self._all_places = (np.concatenate(x, axis=None) for x in (slots, places))

    def slot(self, flip: Flip) -> int:
        if flip.word is None:
            return self._slots[flip.name, flip.bit]
        memory = self.circuit.memories[flip.name]
        return memory.first + flip.word * memory.width + flip.bit

    def load(self, planes: Planes, moment: Moment) -> None:
        """Into all lanes."""
        bits = _bits(moment)[self._all_places]
        planes[self._all_slots] = (bits * np.uint8(255))[:, None]

    def state(self, planes: Planes, lane: int, like: Moment) -> tuple[bytes, bytes]:
        """A lane's registers and memories."""
        bits = _bits(like)
        bits[self._all_places] = planes[self._all_slots, lane // 8] >> lane % 8 & 1
        packed = np.packbits(bits, bitorder="little").tobytes()
        return packed[: len(like.registers)], packed[len(like.registers) :]


def _bits(moment: Moment) -> Planes:
    packed = np.frombuffer(moment.registers + moment.memories, np.uint8)
    return np.unpackbits(packed, bitorder="little")


def _members(lanes: int) -> list[int]:
    return [lane for lane in range(LANES) if lanes >> lane & 1]


def _unlike_first(lanes: int) -> int:
    return lanes ^ ALL if lanes & 1 else lanes


class Batch:
    """Up to ``BATCH`` flips of a scenario, in the order of their cycles."""

    def __init__(self, lanes: Lanes, golden: Golden, flips: Sequence[Flip]) -> None:
        self._lanes, self._golden = lanes, golden
        self._bench = SlicedBench(lanes.circuit, lockstep=False)
        self._due = deque(enumerate(flips, 1))
        self._runs = {lane: Run(flip, [], None) for lane, flip in self._due}
        self._present = (1 << len(flips)) - 1 << 1

    def run(self) -> Iterator[Run]:
        start = self._golden.before(self._due[0][1].cycle)
        self._lanes.load(self._bench.planes(), start)
        for index, moments in enumerate(self._golden.moments):
            if self._present:
                yield from self._step(index, moments[0] if index else start)
        yield from (self._runs[lane] for lane in _members(self._present))

    def _step(self, index: int, start: Moment) -> Iterator[Run]:
        bench, step = self._bench, self._golden.scenario.steps[index]
        for stream, taken in start.taken.items():
            bench.cancel(stream)
            bench.send(stream, step.inputs.get(stream, ())[taken:])
        self._start, self._now = start, start.cycle
        self._moved: dict[str, list[int]] = {stream: [] for stream in (*start.taken, *start.words)}
        self._payloads: dict[str, list[list[int]]] = {stream: [] for stream in start.words}
        while self._present and self._now < self._golden.cycles[index]:
            self._play(min(self._now + _CYCLES_BETWEEN_LOOKS, self._golden.cycles[index]))
            out_of_step = self._gather()
            leaving = (out_of_step | self._with_other_control()) & self._present
            self._present ^= leaving
            yield from (self._leave(lane, index, out_of_step) for lane in _members(leaving))
        for lane in _members(self._present):
            reply = self._golden.replies[index]._replace(words=self._words(lane), glimpses={})
            self._runs[lane].replies.append(reply)

    def _play(self, until: int) -> None:
        while self._due and self._due[0][1].cycle < until:
            lane, flip = self._due.popleft()
            self._bench.run(flip.cycle - self._now)
            self._bench.planes()[self._lanes.slot(flip), lane // 8] ^= 1 << lane % 8
            self._now = flip.cycle
        self._bench.run(until - self._now)
        self._now = until

    def _gather(self) -> int:
        """Returns the lanes whose latest transfers were not those of lane 0."""
        out_of_step = 0
        for stream, moved in self._moved.items():
            transfers: list[Transfers] = self._bench.collect(stream)
            for each in transfers:
                out_of_step |= _unlike_first(each.lanes)
                moved.append(each.lanes)
                if stream in self._payloads:
                    self._payloads[stream].append(each.payloads)
        return out_of_step

    def _with_other_control(self) -> int:
        control = self._bench.planes()[self._lanes.control]
        first = (control[:, :1] & 1) * np.uint8(255)
        return to_mask(np.bitwise_or.reduce(control ^ first, axis=0))

    def _words(self, lane: int) -> dict[str, Words]:
        def given(stream: str) -> Iterator[int]:
            transfers = zip(self._moved[stream], self._payloads[stream], strict=True)
            return (payloads[lane] for lanes, payloads in transfers if lanes >> lane & 1)

        return {stream: (*before, *given(stream)) for stream, before in self._start.words.items()}

    def _leave(self, lane: int, index: int, out_of_step: int) -> Run:
        run, words, start = self._runs[lane], self._words(lane), self._start
        outputs = self._golden.scenario.steps[index].outputs
        complete = all(len(words[stream]) >= count for stream, count in outputs.items())
        if complete and out_of_step >> lane & 1:
            return Run(run.flip, [], None)
        taken = {
            stream: before + sum(lanes >> lane & 1 for lanes in self._moved[stream])
            for stream, before in start.taken.items()
        }
        end = self._golden.cycles[index] if complete else None
        state = self._lanes.state(self._bench.planes(), lane, start)
        return run._replace(moment=Moment(self._now, end, taken, words, *state))
