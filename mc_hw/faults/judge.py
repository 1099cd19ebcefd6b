"""Whether a run was harmless, detected, wrong or leaking."""

from collections.abc import Sequence
from typing import NamedTuple

from .golden import Golden
from .scenario import Reply, Step
from .secrets import Secrets
from .target import Target

OUTCOMES = HARMLESS, DETECTED, WRONG, LEAKING = "harmless", "detected", "wrong", "leaking"
# The flipped bit itself may outlast a wipe, in each copy of a memory.
STRAY_ONES = 8


class Verdict(NamedTuple):
    outcome: str
    detail: str = ""


class Judge:
    """Compares runs with a golden one. Shares are added up first, as other masks do no harm."""

    def __init__(self, target: Target, golden: Golden) -> None:
        self._target, self._steps = target, golden.scenario.steps
        self._secrets = Secrets(golden.scenario.secrets)
        self._expected = [self._values(reply) for reply in golden.replies]
        self._allowed = [
            {stream: self._pieces(reply, stream) for stream in target.outputs}
            for reply in self._expected
        ]

    def __call__(self, replies: Sequence[Reply], aftermath: Reply | None = None) -> Verdict:
        """``replies`` are those of the steps that were run. An alarm may have an ``aftermath``."""
        replies = [self._values(reply) for reply in replies]
        last = [] if aftermath is None else [(len(self._steps) - 1, self._values(aftermath))]
        for index, reply in (*enumerate(replies), *last):
            if leak := self._leak(reply, index):
                return Verdict(LEAKING, leak)
        for step, expected, reply in zip(self._steps, self._expected, replies, strict=False):
            if self._target.is_alarmed(reply):
                breach = self._target.breach(reply, expected, aftermath)
                return Verdict(WRONG, breach) if breach else Verdict(DETECTED)
            if difference := _difference(step, reply, expected):
                return Verdict(WRONG, difference)
        return Verdict(HARMLESS)

    def _values(self, reply: Reply) -> Reply:
        words, glimpses = (
            {name: tuple(map(self._target.outputs[name].value, each)) for name, each in by.items()}
            for by in (reply.words, reply.glimpses)
        )
        return reply._replace(words=words, glimpses=glimpses)

    def _pieces(self, reply: Reply, stream: str) -> set[bytes]:
        shown = (*reply.words[stream], *reply.glimpses.get(stream, ()))
        return self._secrets.pieces_in(self._target.outputs[stream].contents(shown))

    def _leak(self, reply: Reply, index: int) -> str | None:
        for stream, expected in self._expected[index].words.items():
            unusual = reply.words[stream] != expected or reply.glimpses.get(stream)
            if unusual and (pieces := self._pieces(reply, stream) - self._allowed[index][stream]):
                return f"{self._secrets.name_of(pieces)} on {stream}"
        return None


def _difference(step: Step, reply: Reply, expected: Reply) -> str | None:
    if not reply.finished:
        return "hang"
    for stream, words in expected.words.items():
        if reply.words[stream] != words:
            return f"other words on {stream}"
    for stream, left in expected.left.items():
        if reply.left[stream] != left:
            return f"another number of words taken from {stream}"
    if step.wipes and reply.ones > expected.ones + STRAY_ONES:
        return "data left after the wipe"
    return None
