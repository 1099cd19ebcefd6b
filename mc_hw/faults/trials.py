"""Runs a scenario with one flip after another, each only as far as it differs from the golden."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

from .golden import Golden
from .judge import HARMLESS, Judge, Verdict
from .lanes import BATCH, Batch, Lanes, Run
from .player import Moment, Player
from .scenario import Flip, Reply
from .sites import CONTROL
from .target import Target

# Most flips are overwritten, or leave their pipeline, within so many cycles.
_FIRST_LOOK = 24
# A step hangs if it takes twice its time and so many cycles, which leave room for a wipe.
_GRACE = 10_000
# Fewer runs are quicker on their own than in a batch, whose circuit must be compiled too.
FEWEST_FOR_LANES = 40


def evenly(flips: Sequence[Flip], most: int) -> list[Sequence[Flip]]:
    """In as few parts as can be, of about one length."""
    parts = -(-len(flips) // most)
    return [flips[len(flips) * n // parts : len(flips) * (n + 1) // parts] for n in range(parts)]


class Trials:
    """The runs of one scenario."""

    def __init__(
        self, target: Target, player: Player, lanes: Callable[[], Lanes], scenario: str
    ) -> None:
        self._target, self._player, self._lanes = target, player, lanes
        self.golden = Golden(target, player, target.scenarios[scenario])
        self._steps, self._judge = self.golden.scenario.steps, Judge(target, self.golden)
        self._start = self._soon_after = self.golden.moments[0][0]
        self._looked_from: int | None = None

    def run(self, flips: Iterable[Flip]) -> dict[Flip, Verdict]:
        verdicts: dict[Flip, Verdict] = {}
        lasting = []
        for flip in sorted(flips, key=attrgetter("cycle")):
            if self._fades(flip):
                verdicts[flip] = Verdict(HARMLESS)
            elif self._suits_lanes(flip):
                lasting.append(flip)
            else:
                verdicts[flip] = self._finish([])
        for batch in evenly(lasting, BATCH):
            if len(batch) < FEWEST_FOR_LANES:
                runs: Iterable[Run] = [Run(flip, [], None) for flip in batch]
            else:
                runs = Batch(self._lanes(), self.golden, batch).run()
            verdicts |= {run.flip: self._take_over(run) for run in runs}
        return verdicts

    def _suits_lanes(self, flip: Flip) -> bool:
        """They see only transfers, and not what a wipe leaves."""
        target = self._target
        return target.quiet and target.kind_of(flip) != CONTROL and not self._steps[0].wipes

    def _take_over(self, run: Run) -> Verdict:
        if run.moment is not None:
            self._player.return_to(self._steps[len(run.replies)], run.moment)
        elif run.replies:
            return self._judge(run.replies)
        else:
            self._fades(run.flip)
        return self._finish(run.replies)

    def _approach(self, cycle: int) -> None:
        """Find the golden moments at ``cycle`` and a little later."""
        if cycle == self._looked_from:
            return
        player, start = self._player, self.golden.before(cycle)
        nearer = start.cycle < self._start.cycle <= cycle
        player.return_to(self._steps[0], self._start if nearer else start)
        player.play(cycle)
        self._start = player.moment()
        player.play(cycle + _FIRST_LOOK)
        self._soon_after, self._looked_from = player.moment(), cycle

    def _fades(self, flip: Flip) -> bool:
        """Begin a run. Returns whether the flip is soon gone, and has changed no port."""
        self._approach(flip.cycle)
        player, golden = self._player, self._soon_after
        player.return_to(self._steps[0], self._start)
        player.flip(flip)
        player.play(golden.cycle)
        return player.has_rejoined(golden) and player.has_shown_only(golden)

    def _finish(self, earlier: list[Reply]) -> Verdict:
        """Run on from the middle of a step. The ``earlier`` replies are of those before it."""
        target, player = self._target, self._player
        replies = earlier + self._finish_step(len(earlier))
        while replies[-1].finished:
            if target.aftermath is not None and target.is_alarmed(replies[-1]):
                player.begin(target.aftermath)
                player.play(2 * max(self.golden.cycles) + _GRACE)
                return self._judge(replies, player.reply())
            if len(replies) == len(self._steps):
                break
            player.begin(self._steps[len(replies)])
            replies += self._finish_step(len(replies))
        return self._judge(replies)

    def _finish_step(self, index: int) -> list[Reply]:
        """Its reply. If the run rejoins the golden one, also those of the steps to come."""
        player, golden = self._player, self.golden
        for moment in golden.moments[index]:
            if moment.cycle >= player.now:
                player.play(moment.cycle)
                if player.has_rejoined(moment):
                    return [self._completed(index, moment), *golden.replies[index + 1 :]]
            if player.finished:
                break
        player.play(2 * golden.cycles[index] + _GRACE)
        return [player.reply()]

    def _completed(self, index: int, moment: Moment) -> Reply:
        """The reply so far, and what the golden run gives after ``moment``."""
        own, golden = self._player.reply(), self.golden.replies[index]
        words = {
            stream: so_far + golden.words[stream][len(moment.words[stream]) :]
            for stream, so_far in own.words.items()
        }
        return golden._replace(words=words, glimpses=own.glimpses)
