"""A port under a monitor: its counters, and the rules that bind the parts at its two ends."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal

from mc_hw.kem import Op

from ..logic.word import Number, Word, choose, every, join
from .monitor import Monitor
from .ports import Job, Port

TURN_BITS = 6
_FRAMING = ("data", "keep", "last")


class Wires:
    """A port's signals in this cycle."""

    def __init__(self, p: Monitor, port: Port) -> None:
        self.port, self._p = port, p
        valid, ready = port.handshake()
        self.valid = p.signal(valid)
        self.ready = p.word(1) if ready is None else p.signal(ready)
        self.moves = self.valid & self.ready
        self.fields = {field: p.signal(name) for field, name in port.fields(p.core).items()}

    def __getitem__(self, field: str) -> Word:
        return self.fields[field]

    @property
    def data(self) -> Word:
        return self["data"]

    @property
    def word_bytes(self) -> int:
        return self.port.bytes_in_a_word(self._p.core)

    @cached_property
    def payload(self) -> Word:
        return Word(self._p.circuit, [bit for field in self.fields.values() for bit in field.bits])

    @cached_property
    def waited(self) -> Word:
        """That a word was offered in the cycle before, and not taken."""
        return self._p.past(self.valid & ~self.ready)

    @property
    def still(self) -> Word:
        """That no word moves, and none is newly offered."""
        return ~self.moves & (self.valid == self.waited)

    def split(self, payload: Word) -> dict[str, Word]:
        """The fields of a word that is on its way to this port."""
        fields, start = {}, 0
        for field, value in self.fields.items():
            fields[field] = payload[start : start + len(value.bits)]
            start += len(value.bits)
        return fields

    def kept_bytes(self) -> Word:
        """The data, with zeros in the bytes that are not kept."""
        return join([b & -k for b, k in zip(self.data.pieces(8), self["keep"], strict=True)], 8)

    def clause(self, rule: str, holds: Word, *, when: Number, ours: bool) -> None:
        """A rule that one part promises and another assumes, under the same name."""
        premise = f"{self._p.core.name_of_stream(self.port.handshake()[0])} {rule}"
        (self.claim if ours else self._p.assume)(premise, holds, when=when)

    def claim(self, label: str, *conditions: Number, when: Number) -> None:
        """About what it gives: a promise, unless that depends on the inputs of its own cycle."""
        (self._p.require if self.port.at_once else self._p.promise)(label, *conditions, when=when)

    def hold(self, *, ours: bool) -> None:
        """The rule of streams."""
        same = self.valid & (self.payload == self._p.past(self.payload))
        offered = self.waited | self._p.past(self.valid)
        self.clause("holds a word until it is taken", ~self.waited | same, when=offered, ours=ours)


def pace(p: Monitor, job: Wires, frames: Wires, *, ours: bool) -> Word:
    """The rule between a unit's ``load`` and its frame. Returns that the frame is under way."""
    ends = frames.moves & frames["last"]
    under_way = p.ghost(f"{job.port.name}.under_way", 1)
    under_way.set(0, ends)
    under_way.set(1, job.valid)
    same = job.payload == p.past(job.payload)
    job.clause("comes between frames", ~under_way & ~p.past(ends), when=job.valid, ours=ours)
    job.clause("keeps its job during the frame", same, when=under_way, ours=ours)
    if not frames.port.gives:
        job.clause("comes before its frame", under_way, when=frames.valid, ours=ours)
    return under_way


def finish(p: Monitor, frames: Wires, finished: Word, *, ours: bool) -> None:
    """The rule for a sink that says when it has ``finished``."""
    on_time = finished == p.past(frames.moves & frames["last"])
    frames.clause("is finished a cycle after its frame", on_time, when=1, ours=ours)


def run_rules(
    p: Monitor, commands: Sequence[Op], *, ours: Literal["start", "busy"]
) -> tuple[Word, Word]:
    """The rules between the shell's ``start`` and the sequencer's ``busy``. Returns the two."""
    start, busy = p.signal("engine.start"), p.signal("engine.busy")
    started = p.past(start != 0)
    rests = ~p.past(busy) & ~started
    of_shell, alone = p.promise if ours == "start" else p.assume, start
    if Op.KEYGEN_AHEAD in commands:
        keygen, ahead = (start[commands.index(op)] for op in (Op.KEYGEN, Op.KEYGEN_AHEAD))
        alone ^= (keygen & ahead) << commands.index(Op.KEYGEN)
        is_pending = seed_is_pending(p, commands)
        of_shell("KEYGEN starts too unless a seed is pending", keygen | is_pending, when=ahead)
    of_shell(
        "one command starts, and only when none runs", alone & alone - 1 == 0, rests, when=start
    )
    (p.promise if ours == "busy" else p.assume)(
        "busy rises with a start, and only then", ~started | busy, ~rests | ~busy
    )
    return start, busy


def seed_is_pending(p: Monitor, commands: Sequence[Op]) -> Word:
    """That the command which the engine ran last was KEYGEN_AHEAD."""
    if "proof.ran_ahead" not in p.names:
        start = p.signal("engine.start")
        p.ghost("ran_ahead", 1).set(start[commands.index(Op.KEYGEN_AHEAD)], start)
    return p.names["proof.ran_ahead"]


def chosen_slot(p: Monitor, slots: int, *, ours: bool) -> Word:
    """The key slot, by which the shell tells the sequencer whose jobs to give."""
    if slots == 1:
        return p.word(0)
    slot, start, busy = (p.signal(f"engine.{name}") for name in ("slot", "start", "busy"))
    rests = ~p.past(busy) & ~p.past(start != 0)
    (p.promise if ours else p.assume)(
        "the core has the key slot, which stays while a program runs",
        slot < slots,
        rests | (slot == p.past(slot)),
    )
    return slot


class Watch(Wires):
    """Counts a port's frames in ``turn``, modulo 64, and the words of this one in ``word``.

    Claims about data follow the frames of the ``tracked`` turn, which is any one of the 64.
    """

    def __init__(self, p: Monitor, port: Port, tracked: Word, jobs: "Watch | None") -> None:
        super().__init__(p, port)
        most = port.gaps or (port.words if isinstance(port.words, int) else port.longest)
        self.word = p.ghost(f"{port.name}.word", 0 if port.jobs else (most - 1).bit_length())
        self.turn = p.ghost(f"{port.name}.turn", TURN_BITS)
        self.tracked_turn = tracked
        self.tracked = self.turn == tracked
        self.turns_since_tracked = (self.turn - tracked).signed(TURN_BITS)
        self._leads: dict[Watch, Word] = {}
        self.settings = {f: v for f, v in self.fields.items() if port.jobs or f not in _FRAMING}
        self.job: Job = self.settings if jobs is None else jobs.job_of(self.turn)
        self.has_job = p.word(1) if jobs is None else jobs.lead(self) > 0
        length = port.length(self.job)
        self.final = self["last"] if length is None else self.word + 1 == length
        self.ends = self.moves & self.final
        self.next_word = self.word + (sum(self["keep"]) if port.gaps else 1)
        self.word.set(choose(self.final, 0, self.next_word), self.moves)
        self.turn.set((self.turn + 1)[:TURN_BITS], self.ends)
        if jobs is not None:
            self._follow(jobs)
        elif self.settings and port.jobs is None:
            p.invariant(self.word < port.length(self.frame_settings), when=self.word)
        elif port.jobs is None:
            p.invariant(self.word < most)

    def _follow(self, jobs: "Watch") -> None:
        p, port, behind = self._p, self.port, jobs.lead(self)
        p.promise(f"{port.name} is at most two jobs behind", (behind >= 0) & (behind <= 2))
        p.require(f"{port.name} moves only for a job", self.has_job, when=self.moves)
        p.invariant(self.word == 0, when=~self.has_job)
        p.invariant(jobs.is_listed(self.job), jobs.is_listed(jobs.latest_job), when=self.has_job)
        length = port.length(self.job)
        p.invariant(self.word < (port.longest if length is None else length), when=self.has_job)
        if callable(port.words):
            empty = jobs.moves & (port.length(jobs.settings) == 0)
            p.require(f"{port.name} has caught up when it skips a turn", ~empty | ~self.has_job)
            self.turn.set((self.turn + 1)[:TURN_BITS], empty)

    def lead(self, other: "Watch") -> Word:
        """Its turn, less that of ``other``. That the difference never wraps round is proven."""
        if other not in self._leads:
            self._leads[other] = lead = (self.turn - other.turn).signed(TURN_BITS)
            self._p.invariant(lead != -(1 << TURN_BITS - 1))
        return self._leads[other]

    def ahead(self, count: Number) -> tuple[Word, Word]:
        """Whether the word ``count`` words on is in the next frame, and its number there."""
        index, length = self.word + count, self.port.length(self.job)
        return index >= length, choose(index >= length, index - length, index)

    def passed(self, index: Number) -> Word:
        """That word ``index`` of the tracked frame has moved, within the last 32 turns."""
        return (self.turns_since_tracked > 0) | self.tracked & (self.word > index)

    def capture(self, name: str, index: Number, value: Word) -> Word:
        """``value``, as it was when word ``index`` of the tracked frame moved."""
        ghost = self._p.ghost(name, len(value.bits))
        ghost.set(value, self.moves & self.tracked & (self.word == index))
        return ghost

    @cached_property
    def recent_jobs(self) -> list[Mapping[str, Word]]:
        """The latest job of an even turn, and that of an odd one."""
        return [self._remember(f"job{odd}", self.moves & (self.turn[0] == odd)) for odd in (0, 1)]

    @cached_property
    def frame_settings(self) -> Mapping[str, Word]:
        """Those of the word that moved last."""
        return self._remember("frame", self.moves)

    def _remember(self, name: str, when: Word) -> dict[str, Word]:
        ghosts: dict[str, Word] = {}
        for field, value in self.settings.items():
            ghosts[field] = ghost = self._p.ghost(
                f"{self.port.name}.{name}.{field}", len(value.bits)
            )
            ghost.set(value, when)
        return ghosts

    def job_of(self, turn: Word) -> Job:
        """The job of one of the two latest turns."""
        even, odd = self.recent_jobs
        return {field: choose(turn[0], odd[field], even[field]) for field in even}

    @property
    def latest_job(self) -> Job:
        return self.job_of(self.turn - 1)

    def is_listed(self, job: Job) -> Word:
        """That ``job`` is one that this port may be given."""
        return self._p.word(self.port.well_formed(0, job, job, 0))

    def fits(self, index: Number, word: Job, job: Job) -> Word:
        """That ``word`` has the framing of word ``index`` of a frame for ``job``."""
        all_kept = (1 << len(self["keep"].bits)) - 1 if "keep" in self.fields else 0
        return self._p.word(self.port.well_formed(index, word, job, all_kept))

    @property
    def well_formed(self) -> Word:
        formed = self.fits(self.word, self.fields, self.job)
        if size := self.port.gaps:
            formed &= choose(self.final, self.next_word == size, self.next_word < size)
        if self.port.jobs is None and self.settings:
            same = every(self[field] == held for field, held in self.frame_settings.items())
            formed &= (self.word == 0) | same
        return formed
