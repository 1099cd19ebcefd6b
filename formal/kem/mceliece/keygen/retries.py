"""KEYGEN's loop, which is logic in the crossbar: what starts when, and the declassified bit."""

from mc_hw.kem import Op
from mc_hw.kem.mceliece.engine import McElieceEngine
from mc_hw.kem.mceliece.program import ATTEMPT, FINISH, FINISH_AHEAD
from mc_hw.kem.mceliece.retries import RetryController
from mc_hw.mutants import Mutant

from ....logic.word import Word, join, some
from ...board import Board
from ...contract import Behaviour
from ...core import SEQUENCER
from ...design import Program
from ...monitor import Monitor
from ...premises import G_FIRST
from ...watch import seed_is_pending
from ..design import McElieceDesign
from ..locator import is_solving

_PREPARING = (Op.KEYGEN, ATTEMPT, FINISH_AHEAD)
_BUILD = RetryController._build
_OF_LOOKING_AHEAD = Mutant(
    _BUILD, "(flawed | self.singular)", "(flawed | next_flawed | self.singular)"
)
_OF_A_BATCH = Mutant(_BUILD, "m.If(self.finish_ahead)", "m.If(self.finish)")


class Retries(Behaviour):
    """A flaw is two equal numbers in the sorter's frame, or a recurrence whose length is not t.

    An attempt's flaws are those seen in its own program or, looking ahead, in the one before.
    """

    claim = "ATTEMPT follows KEYGEN, and runs again just if it has a flaw or a singular matrix"
    mutants: tuple[Mutant, ...] = (
        Mutant(_BUILD, "Cat(ordered.p.key, ~ordered.p.last)", "Cat(ordered.p.key, 1)"),
        Mutant(_BUILD, "self.promote | self.keygen", "self.promote"),
        Mutant(McElieceEngine._add_retries, "g.valid & ~g.p.exact", "0"),
    )

    def __init__(self, design: McElieceDesign) -> None:
        super().__init__(SEQUENCER, {})
        self._design, self._batch = design, Op.KEYGEN_AHEAD in design.programs
        self.mutants += (_OF_LOOKING_AHEAD,) * design.config.look_ahead
        self.mutants += (_OF_A_BATCH,) * (self._batch and design.config.look_ahead)

    def starts(self, p: Monitor, board: Board, start: Word, busy: Word) -> tuple[Word, Word]:
        names, hw = list(self._design.programs), p.scope("engine.links.retries")
        inner, runs = board.flags.start, board.flags.busy

        def flag(word: Word, *programs: Program) -> Word:
            return p.word(some(word[names.index(name)] for name in programs if name in names))

        def is_over(*programs: Program) -> Word:
            return p.past(runs) & ~runs & flag(board.started, *programs)

        ahead, in_batch = flag(start, Op.KEYGEN_AHEAD), p.ghost("in_batch", 1)
        in_batch.set(ahead, ahead | flag(start, Op.KEYGEN))
        flawed = self._flaws(p, board, flag(inner, *_PREPARING), flag(inner, ATTEMPT), in_batch)
        failed = is_over(ATTEMPT) & (flawed | p.signal("engine.matrix.failed"))
        p.declassified("this keygen attempt failed and is discarded", failed)
        succeeded, waits = is_over(ATTEMPT) & ~failed, p.past(ahead) & ~runs
        due: dict[Program, Word] = {
            Op.KEYGEN_AHEAD: waits | is_over(Op.KEYGEN) & in_batch,
            ATTEMPT: is_over(Op.KEYGEN) & ~in_batch | is_over(Op.KEYGEN_AHEAD) | failed,
            FINISH: succeeded & ~in_batch,
            FINISH_AHEAD: succeeded & in_batch,
        }
        expected = [due.get(name, start[number]) for number, name in enumerate(names)]
        p.promise(self.claim, inner == join(expected), busy == runs | some(due.values()))
        p.require(self.claim, ~runs, inner & inner - 1 == 0, when=inner)

        def is_on(*programs: Program) -> Word:
            return (runs | p.past(runs)) & flag(board.started, *programs)

        p.invariant(
            hw.preparing == is_on(Op.KEYGEN, Op.KEYGEN_AHEAD) | waits,
            hw.attempting == is_on(ATTEMPT),
            runs | ~p.past(inner != 0),
            p.past(runs) | ~runs | p.past(inner != 0),
            p.past(busy) | ~p.past(runs),
        )
        p.invariant(~p.past(runs), ~p.past(start != 0) | p.past(ahead), when=waits)
        p.invariant(hw.in_batch == in_batch, hw.undrawn == (is_on(Op.KEYGEN) & in_batch | waits))
        if self._batch:
            p.invariant(
                seed_is_pending(p, self._design.commands) == in_batch,
                when=hw.preparing | hw.attempting,
            )
            is_pending = seed_is_pending(p, self._design.commands) & ~hw.attempting
            resumes = waits | ~hw.preparing & is_pending
            p.invariant(flag(board.started, FINISH_AHEAD), in_batch, when=resumes)
            p.invariant(in_batch, when=flag(board.started, Op.KEYGEN_AHEAD, FINISH_AHEAD))
        else:
            p.invariant(~in_batch)
        return inner, runs

    def _flaws(
        self, p: Monitor, board: Board, prepares: Word, attempts: Word, in_batch: Word
    ) -> Word:
        """That the attempt which runs, or ran last, has one."""
        names, hw, engine = (
            list(self._design.programs),
            p.scope("engine.links.retries"),
            p.scope("engine"),
        )
        entry, g = engine / "sorter.o", engine / "berlekamp_massey.o"
        moves, key = entry.valid & entry.ready, entry["payload.key"]
        earlier, is_first = p.ghost("earlier", len(key.bits)), p.ghost("is_first", 1, 1)
        earlier.set(key, moves)
        is_first.set(entry["payload.last"], moves)
        p.invariant(hw.previous == earlier | ~is_first << len(key.bits))
        flaw = moves & ~is_first & (key == earlier) | g.valid & ~g["payload.exact"]
        solving = self._solves_in_its_steps(p, board)

        seen, before = p.ghost("seen", 1), p.ghost("seen_before", 1)
        seen.set(seen | flaw)
        seen.set(0, prepares)
        before.set(seen, attempts)
        p.require("No flaw shows between programs", ~flaw, when=~board.flags.busy)
        p.invariant(hw.flaw == p.past(flaw))
        waiting, in_attempt = hw.next_flawed | hw.flaw, board.started[names.index(ATTEMPT)]
        is_past = board.any("ended", "promote", ATTEMPT) | ~board.flags.busy
        others = (Op.KEYGEN, Op.KEYGEN_AHEAD, FINISH_AHEAD)
        around = some(board.started[names.index(name)] for name in others if name in names)
        p.invariant(waiting == seen, when=around)
        p.invariant(~hw.flaw, when=~board.flags.busy)
        if self._design.config.look_ahead:
            for flag in ("begun", "ended"):
                p.invariant(
                    board.any(flag, "promote", ATTEMPT), when=board.any(flag, "sequence", ATTEMPT)
                )
            p.invariant(hw.next_flawed == before, ~hw.flaw, ~seen, when=in_attempt & ~is_past)
            p.invariant(hw.flawed == before, waiting == seen, when=in_attempt & is_past)
            return before
        is_solved = board.any("ended", "sequence", ATTEMPT) & ~solving
        p.assume(G_FIRST, is_solved, when=board.any("ended", "polynomial", ATTEMPT))
        p.invariant(is_solved, when=board.any("begun", "promote", ATTEMPT))
        p.invariant(~seen, when=around)
        p.invariant(waiting == seen, when=in_attempt & ~is_past)
        p.invariant(hw.flawed == seen, ~waiting, when=in_attempt & is_past)
        p.invariant(~hw.flaw, when=board.any("begun", "promote", ATTEMPT))
        return seen

    @staticmethod
    def _solves_in_its_steps(p: Monitor, board: Board) -> Word:
        """Berlekamp-Massey has a frame from the end of one step until the next has taken it."""
        links = (link for (source, _), link in board.links.items() if source == "recurrence")
        taking = some(link.taking for link in links)
        pairs = zip(board.steps("sequence"), board.steps("recurrence"), strict=True)
        flags = board.flags
        has = (
            flags.ended[fed] & (~flags.begun[read] | flags.active[read] & taking)
            for fed, read in pairs
        )
        solving = is_solving(p, ours=False)
        p.invariant(solving == some(has))
        for fed, read in zip(board.steps("sequence"), board.steps("recurrence"), strict=True):
            p.invariant(flags.ended[fed], when=flags.begun[read] & ~(flags.active[read] & taking))
        return solving
