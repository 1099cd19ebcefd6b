"""The sponge of ``spec.keccak`` as a machine of ghosts, which takes its steps when it is told to.

Its claims allow only the order of steps that ``spec.keccak.sponge`` has. So the hardware may set
the pace, and has no say in the result.
"""

from collections.abc import Sequence

from mc_hw.gates import HashFunction
from mc_hw.spec import keccak

from ...logic.word import Number, Word, choose, join, select
from ..contract import Watches
from ..monitor import Monitor
from ..ports import JOB
from ..watch import Watch

LANES = 25
ROUNDS = len(keccak.ROUND_CONSTANTS)
_FUNCTIONS = [keccak.FUNCTIONS[HashFunction(n).name] for n in range(len(keccak.FUNCTIONS))]


class Reference:
    """The hash for the latest job. It is ``closed`` once the final block has been added.

    The blocks so far had ``absorbed`` lanes. The result of the latest permutation, if that is
    output, comes after ``squeezed`` lanes. A block has ``rate`` lanes, and at most ``widest``.
    A word of a port has ``word_bytes``: a lane's, or one.
    """

    def __init__(self, p: Monitor, ports: Watches, word_bytes: int) -> None:
        self._word_bytes = word_bytes
        self._p, self.jobs, self.i, self.o = p, ports[JOB], ports["i"], ports["o"]
        self.job, listed = self.jobs.latest_job, self.jobs.port.jobs or ()
        self.function = keccak.Function(
            rate=select(self.job["function"], (each.rate for each in _FUNCTIONS)),
            suffix=select(self.job["function"], (each.suffix for each in _FUNCTIONS)),
        )
        self.rate: Word = self.function.rate // 8
        self.widest: int = max(_FUNCTIONS[job["function"]].rate for job in listed) // 8
        most_lanes = -(-max(job["words"] for job in listed) * word_bytes // 8)
        self._most_bytes = word_bytes * self.i.port.longest

        self.state = [p.ghost(f"lane{n}", 64) for n in range(LANES)]
        self.permuting = p.ghost("permuting", 1)
        self.round = p.ghost("round", (ROUNDS - 1).bit_length())
        self.closed = p.ghost("closed", 1, initial=1)
        self.absorbed = p.ghost("absorbed", (self._most_bytes // 8 + LANES).bit_length())
        self.squeezed = p.ghost("squeezed", (most_lanes + LANES).bit_length())
        self.tracked_byte = p.index("tracked_byte", 8)
        self._follow_message()
        self._follow_output(most_lanes)
        self._restart()

    def _follow_message(self) -> None:
        """``size`` bytes of the frame have come. With the domain byte, that makes ``length``.

        One byte is tracked: in ``tracked_lane`` of a block that starts at lane ``tracked_start``.
        """
        p, i, job = self._p, self.i, self.job
        self.size = p.ghost("size", self._most_bytes.bit_length())
        self.size.set(self._word_bytes * i.word + sum(i["keep"]), i.moves)
        self.length = self.size + job["has_domain"]
        p.invariant(self.jobs.lead(i) == i.has_job, self.size <= self._most_bytes)
        p.invariant(self.size == self._word_bytes * i.word, ~self.closed, when=i.has_job)
        p.invariant(self.size != 0, when=~i.has_job & ~self.closed)
        p.invariant(
            8 * self.absorbed <= choose(i.has_job, self.size, self.length), when=~self.closed
        )

        self.tracked_start = p.constant("tracked_start", len(self.absorbed.bits))
        self.tracked_lane = p.index("tracked_lane", LANES)
        self.tracked_word = self.tracked_start + self.tracked_lane
        self.tracked_place = 8 * self.tracked_lane | self.tracked_byte
        self.frame_byte = p.ghost("frame_byte", 8)
        is_here, byte = self._on_port(i, self.tracked_word)
        self.frame_byte.set(byte, i.moves & is_here)

    def _follow_output(self, most_lanes: int) -> None:
        """``output_byte`` is in the lane ``tracked_output``, once that has been ``produced``."""
        p = self._p
        at_rest = self.closed & ~self.permuting
        self.produced = self.squeezed + choose(at_rest, self.rate, 0)
        p.invariant(self.squeezed == 0, when=~self.closed)

        self.tracked_output = p.index("tracked_output", most_lanes)
        shown, lane = self.output_among(self.squeezed)
        kept = p.ghost("output_byte", 8)
        self.output_byte = choose(at_rest & shown, self.byte_of(select(lane, self.state)), kept)
        kept.set(self.output_byte)

    def _restart(self) -> None:
        p, starts = self._p, self.jobs.moves
        for ghost in (self.size, self.permuting, self.round, self.closed):
            ghost.set(0, starts)
        for ghost in (self.absorbed, self.squeezed, *self.state):
            ghost.set(0, starts)
        p.require("a hash ends before the next starts", self.is_complete, when=starts)

    @property
    def is_complete(self) -> Word:
        return self.closed & (self._words_in(self.produced) >= self.job["words"])

    @property
    def is_final(self) -> Word:
        """That the next block is the final one, if all of it has come."""
        return self._p.word(self.function.is_final(self.length - 8 * self.absorbed))

    @property
    def block_is_tracked(self) -> Word:
        return self.closed | (self.absorbed == self.tracked_start)

    @property
    def block_byte(self) -> Word:
        """What the tracked byte of the next block has to be. Squeezing adds nothing."""
        start, place = 8 * self.tracked_start, self.tracked_place
        in_frame = (8 * self.tracked_word | self.tracked_byte) < self.size
        byte = choose(in_frame, self.frame_byte, self.job["domain"])
        padded = self.function.padded_byte(self.length - start, place, byte)
        return self._p.word(choose(self.closed, 0, padded))

    def byte_of(self, word: Word) -> Word:
        return word[:64].pick(self.tracked_byte, 8)

    def _words_in(self, lanes: Word) -> Word:
        return lanes * (8 // self._word_bytes)

    def _on_port(self, port: Watch, lane: Word) -> tuple[Word, Word]:
        """That a port is at the word with the tracked byte of a frame's ``lane``, and that byte."""
        if self._word_bytes == 1:
            return port.word == 8 * lane | self.tracked_byte, port.data
        return port.word == lane, self.byte_of(port.data)

    def output_among(self, start: Word) -> tuple[Word, Word]:
        """Whether this job has the tracked output in the block at lane ``start``, and its lane."""
        lane = self.tracked_output - start
        return (self.jobs.turns_since_tracked == 1) & (lane >= 0) & (lane < self.rate), lane[:5]

    def constant(self, offset: int) -> Word:
        """That of the round ``offset`` after the next."""
        constants = keccak.ROUND_CONSTANTS
        return select(self.round, (constants[(n + offset) % ROUNDS] for n in range(ROUNDS)))

    def add(self, block: Sequence[Word], *, when: Word) -> None:
        """Add a block, which starts a permutation. Any byte of it may be the tracked one."""
        p, absorbs = self._p, when & ~self.closed
        has_come = ~self.i.has_job | (self.i.word >= self._words_in(self.absorbed + self.rate))
        p.require("blocks come between permutations", ~self.permuting, ~self.jobs.moves, when=when)
        p.require("a block is added only after its words have come", has_come, when=when)
        is_right = self.byte_of(select(self.tracked_lane, block)) == self.block_byte
        p.require("the blocks are the padded message", ~self.block_is_tracked | is_right, when=when)
        self._become(keccak.add_block(self.state, block), when)
        self.permuting.set(1, when)
        self.closed.set(self.is_final, absorbs)
        self.absorbed.set(self.absorbed + self.rate, absorbs)
        self.squeezed.set(self.squeezed + self.rate, when & self.closed)

    def permute(self, lanes: Sequence[Word], constants: Sequence[Word], *, when: Word) -> None:
        """Do a round for each of ``constants``. They and ``lanes`` are claimed to be its own.

        So they may be the hardware's registers, which gives both rounds the same gates.
        """
        p, done = self._p, self.round + len(constants)
        in_turn = self.permuting & (done <= ROUNDS) & ~self.jobs.moves
        p.require("a permutation has its rounds and no more", in_turn, when=when)
        same_lanes = (a == b for a, b in zip(lanes, self.state, strict=True))
        same_constants = (each == self.constant(n) for n, each in enumerate(constants))
        p.require("a round has the right inputs", *same_lanes, *same_constants, when=when)
        for constant in constants:
            lanes = keccak.keccak_round(lanes, constant)
        self._become(lanes, when)
        self.round.set(choose(done == ROUNDS, 0, done), when)
        self.permuting.set(done != ROUNDS, when)

    def _become(self, lanes: Sequence[Word], when: Word) -> None:
        for ghost, lane in zip(self.state, lanes, strict=True):
            ghost.set(lane, when)

    def promise_output(self, claim: str) -> None:
        p, o = self._p, self.o
        is_known = (self.jobs.lead(o) > 1) | (o.word < self._words_in(self.produced))
        p.promise("a word is offered only after its permutation", is_known, when=o.valid)
        is_here, byte = self._on_port(o, self.tracked_output)
        p.promise(claim, byte == self.output_byte, when=o.valid & o.tracked & is_here)

    def rank(self, filled: Word, cycles_left: Word) -> Number:
        """Falls with each block, as the next is ``filled``, and as a permutation goes on."""
        rising = [filled, self.squeezed, self.absorbed]
        falling = [cycles_left, *(each ^ (1 << len(each.bits)) - 1 for each in rising)]
        return join([bit for each in falling for bit in each])
