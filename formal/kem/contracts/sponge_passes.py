"""Why each pass of the serial Keccak shows the reference's state, a byte of each lane at a time."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import xor

from mc_hw.spec import keccak

from ...logic.word import Word, choose, join, select
from ..monitor import Monitor, Scope
from .shapes import counter
from .sponge_reference import LANES, ROUNDS, Reference

STEPS = 8
CYCLES = STEPS * ROUNDS


class Passes:
    """The reference adds a block just before the first pass, and does a round as each pass ends.

    The memories' one half then has θ of the state before that round. The other half is being
    filled with θ of the state after it.
    """

    def __init__(self, p: Monitor, hw: Scope, reference: Reference, busy: Word) -> None:
        self._p, self._hw, self._ref, self._busy = p, hw, reference, busy
        self.count = counter(p, hw, "count", CYCLES)
        self.running, self.exchanging = hw.running, hw.exchanging
        self.begins = hw.running & (self.count == 0)
        self._live = busy & reference.permuting
        self._step = (self.count - 1)[:3]
        self._pass_ends = self._live & (self._step == STEPS - 1)
        # The block, during the first pass.
        self._added = [p.ghost(f"added{n}", 64) for n in range(reference.widest)]

    def prove(self, block: Sequence[Word]) -> None:
        ref = self._ref
        ref.add(block, when=self.begins)
        ref.permute(ref.state, [ref.constant(0)], when=self._pass_ends)
        self._control()
        self._writing()
        self._reading()
        self._exchange(block)

    def _control(self) -> None:
        p, hw, ref, count = self._p, self._hw, self._ref, self.count
        p.invariant(
            hw.running | (count == 0),
            hw.exchanging == (count > 0) & (count <= STEPS),
            ~hw.blank | (count <= STEPS),
            ~hw.working | ~self.begins,
        )
        # The count is a cycle ahead, and `clear` leaves one cycle of work that has no meaning.
        now = choose(count == 0, CYCLES - 1, count - 1)[:8]
        p.invariant(
            ref.permuting == (count != 0) | hw.working & ~hw.blank,
            ref.round == choose(ref.permuting, now // STEPS, 0),
            when=self._busy,
        )
        p.invariant(
            hw.working,
            hw.steps == 1 << self._step,
            hw.constant == self._byte(ref.constant(-1)),
            *self._addresses(now),
            when=self._live,
        )

    def _addresses(self, now: Word) -> Iterator[Word]:
        yield self._hw.address == now[:4]
        for lag in range(STEPS):
            yield self._hw[f"source{lag}"] == (now - lag)[:3] | ~now[3] << 3

    def _word(self, lag: int, step: int, age: int) -> Word:
        """What a step wrote to a memory, ``age`` passes before this one."""
        halves = (self._hw(f"lag{lag}", step + first) for first in (0, STEPS))
        return select(self._ref.round[0] ^ age, halves)

    def _will_show(self, lane: Word, expected: Word) -> None:
        self._p.invariant(lane == expected, when=self._busy)

    def _byte(self, lane: Word) -> Word:
        """That of this step."""
        return lane[:64].pick(self._step, 8)

    def _stored(self, age: int) -> list[Word]:
        """The lanes of ``age`` passes ago. A bit's memory is by how far ρ moves it."""
        homes = [(n, bit) for n in range(LANES) for bit in range(8)]
        bits: dict[tuple[int, int], Word] = {}
        for lag in range(STEPS):
            here = [(n, bit) for n, bit in homes if (keccak.ROTATIONS[n] + bit) // 8 % STEPS == lag]
            for step in range(STEPS):
                word = self._word(lag, step, age)
                bits |= {(n, 8 * step + bit): word[k] for k, (n, bit) in enumerate(here)}
        return [join([bits[n, place] for place in range(64)]) for n in range(LANES)]

    def _writing(self) -> None:
        """What is stored lacks the one term of θ that wraps round from a lane's last bit."""
        p, hw, state, live = self._p, self._hw, self._ref.state, self._live
        columns = [reduce(xor, state[x::5]) for x in range(5)]
        mixed = [lane ^ columns[(n + 1) % 5][63] for n, lane in enumerate(keccak.theta(state))]
        for name, lanes in (("lane", state), ("column", columns), ("mixed", mixed)):
            for n, lane in enumerate(lanes):
                is_right = hw[f"{name}{n}"] == self._byte(lane)
                p.require("a pass goes over the state", is_right, when=live)

        carries = hw["$signal"]  # Amaranth finds no name for it
        p.invariant(carries == join([self._byte(column << 1)[0] for column in columns]), when=live)
        for stored, lane in zip(self._stored(age=0), mixed, strict=True):
            for step, differences in enumerate((stored ^ lane).pieces(8)[:-1]):
                p.invariant(differences == 0, when=live & (self._step > step))

    def _reading(self) -> None:
        hw, ref = self._hw, self._ref
        stored = self._stored(age=1)
        mixed = [lane ^ hw.late[(n + 1) % 5] for n, lane in enumerate(stored)]
        finished = keccak.after_theta(mixed, ref.constant(-1))
        shown = keccak.add_block([choose(hw.blank, 0, lane) for lane in finished], self._added)
        for lane, expected in zip(shown, ref.state, strict=True):
            self._will_show(lane, expected)

    def _exchange(self, block: Sequence[Word]) -> None:
        """The block leaves its register at the low end of each lane, as the state comes in."""
        p = self._p
        for ghost, lane, state in zip(self._added, block, self._ref.state, strict=False):
            ghost.set(lane, self.begins)
            ghost.set(0, self._pass_ends)
            p.invariant(ghost == 0, when=~self.exchanging)
            both = join([ghost, state], 64)
            p.invariant(lane == (both >> 8 * self._step)[:64], when=self.exchanging)


class PassesInPlace(Passes):
    """Each memory has what this pass has written, and what it has yet to read."""

    def _addresses(self, now: Word) -> Iterator[Word]:
        for lag in range(STEPS):
            yield self._hw[f"address{lag}"] == (now - now[3:6] * lag)[:3]

    def _word(self, lag: int, step: int, age: int) -> Word:
        places = ((step - lag * (number - age)) % STEPS for number in range(STEPS))
        return select(self._ref.round[:3], (self._hw(f"lag{lag}", place) for place in places))

    def _will_show(self, lane: Word, expected: Word) -> None:
        for step, differences in enumerate((lane ^ expected)[:64].pieces(8)):
            is_to_come = self._busy & (~self._live | (self._step <= step))
            self._p.invariant(differences == 0, when=is_to_come)
