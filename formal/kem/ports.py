"""Ports, as contracts speak of them: each carries one frame of words in each of its turns.

What is here runs on integers, for the whole core, and on symbolic values, for a part's proof.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol

from ..logic.word import choose, every, some
from .core import Core
from .verdicts import Refuted

Job = Mapping[str, Any]
JOB = "job"
_DATA_NAMES = ("data", "position", "element")


@dataclass(frozen=True, eq=False)
class Port:
    """The stream ``name``, such as ``engine.adder.o``, which the crossbar knows as ``unit``.

    A frame has ``words`` words, or ends at ``last`` within ``longest``. The final word has
    ``keep``. Both may be functions of the turn's job, which comes by the port in the role ``job``;
    or, if the words have settings of their own, such as a slot, of those. ``last`` is set on the
    final word, and also every ``last_every`` words. ``also`` is a further rule of form.

    A port with ``jobs`` has frames of one word, each one of those. With ``pulse`` it is no stream
    but ``name.load`` and ``name.job``. The giver of a stream that is ``asked`` waits for ``ready``.

    A pulse that names the unit of a ``task`` starts one. What a port gives ``at_once`` depends on
    the part's inputs of the same cycle. A word has ``word_bytes``, or as many as its data needs.

    Any word of a frame with ``gaps`` may keep only its low bytes, and it has that many in all. A
    ``shared`` stream has several takers. A port that ``overhears`` a source gets a copy of its
    frame for each job, and has only the rules that its contract gives it.
    """

    name: str
    _: KW_ONLY
    gives: bool = False
    unit: str = ""
    words: int | Callable[[Job], Any] | None = None
    longest: int = (1 << 14) - 1
    keep: int | Callable[[Job], Any] = -1
    last_every: int | None = None
    job: str | None = None
    jobs: Sequence[Job] | None = None
    also: Callable[[Any, Job, Job], Any] = lambda index, word, job: True
    pulse: bool = False
    asked: bool = False
    task: str = ""
    at_once: bool = False
    word_bytes: int = 0
    gaps: int = 0
    shared: bool = False
    overhears: str = ""

    def length(self, job: Job) -> Any:
        """The words in a frame, if that does not depend on ``last``."""
        if self.jobs is not None:
            return 1
        return self.words(job) if callable(self.words) else self.words

    def final_keep(self, job: Job) -> Any:
        return self.keep(job) if callable(self.keep) else self.keep

    def handshake(self) -> tuple[str, str | None]:
        """The names of ``valid`` and of ``ready``."""
        if self.pulse:
            return f"{self.name}.load", None
        return f"{self.name}.valid", f"{self.name}.ready"

    def fields(self, core: Core) -> dict[str, str]:
        """The signals of a word, by field. Whatever it carries is called ``data``."""
        payload = f"{self.name}.{'job' if self.pulse else 'payload'}"
        members = core.members(payload)
        fields = {"data" if name in _DATA_NAMES else name: f"{payload}.{name}" for name in members}
        return fields or {"data": payload}

    def data_bits(self, core: Core) -> int:
        return len(core.nets(self.fields(core)["data"]))

    def bytes_in_a_word(self, core: Core) -> int:
        return self.word_bytes or -(-self.data_bits(core) // 8)

    def is_last(self, index: Any, job: Job) -> Any:
        """That word ``index`` has ``last``, in a frame whose length is known."""
        length = self.length(job)
        ends = range(self.last_every, length + 1, self.last_every) if self.last_every else [length]
        return some(index + 1 == end for end in ends)

    def well_formed(self, index: Any, word: Job, job: Job, all_kept: int) -> Any:
        """That ``word`` may be the frame's word number ``index``, whatever its data."""
        if self.jobs is not None:
            return some(every(word[f] == each.get(f, 0) for f in word) for each in self.jobs)
        length, keep = self.length(job), word.get("keep", all_kept)
        if length is None:
            low_bytes = (keep != 0) & (keep & keep + 1 == 0)
            if self.gaps:
                return low_bytes
            kept = choose(word["last"], low_bytes, keep == all_kept) if "keep" in word else True
            ends_in_time = choose(word["last"], True, index + 1 < self.longest)
            return kept & ends_in_time & self.also(index, word, job)
        final, last = index + 1 == length, self.is_last(index, job)
        return (
            (index < length)
            & self.also(index, word, job)
            & (word.get("last", last) == last)
            & (keep == choose(final, self.final_keep(job) & all_kept, all_kept))
        )


def extent(size: int, word_bytes: int) -> tuple[int, int]:
    """The words in a frame of ``size`` bytes, and the final one's ``keep``."""
    return -(-size // word_bytes), (2 << (size - 1) % word_bytes) - 1


def size_of(job: Job, word_bytes: int) -> int:
    """The bytes in the frame that a job asks for."""
    if not job["keep"] or job["keep"] & job["keep"] + 1:
        raise Refuted(f"a job keeps the bytes {job['keep']:b}, which are not a word's low ones")
    return (job["words"] - 1) * word_bytes + job["keep"].bit_count()


class Place(Protocol):
    """How far a port has come: ``word`` words of the frame have moved. ``job`` is the turn's.

    In a frame with gaps, it counts bytes instead.
    """

    @property
    def word(self) -> Any: ...

    @property
    def valid(self) -> Any: ...

    @property
    def job(self) -> Job: ...

    def lead(self, other: Any) -> Any:
        """Its turn, less that of ``other``."""


@dataclass(frozen=True)
class Need:
    """That the port in ``role`` has moved ``words`` words of a frame, and all frames before.

    The frame is ``turn`` turns after that of the word that has the need. With ``offered``, the
    final one of those words need only be valid. Nothing is needed unless ``when``.
    """

    role: str
    words: Any = 0
    _: KW_ONLY
    turn: Any = 0
    offered: bool = False
    when: Any = True

    def met(self, places: Mapping[str, Place], by: Place) -> Any:
        there = places[self.role]
        lead, level = there.lead(by), there.word + (there.valid if self.offered else 0)
        reached = (lead > self.turn) | (lead == self.turn) & (level >= self.words)
        return choose(self.when, reached, True)


def whole(role: str, *, turn: Any = 0, when: Any = True) -> Need:
    """That a frame has moved to its end."""
    return Need(role, turn=turn + 1, when=when)
