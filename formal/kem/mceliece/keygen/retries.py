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
from ...watch import seed_is_pending
from ..design import McElieceDesign
from .flaws import is_flawed

_BUILD = RetryController._build
_OF_LOOKING_AHEAD = Mutant(
    _BUILD, "(flawed | self.singular)", "(flawed | next_flawed | self.singular)"
)
_OF_A_BATCH = Mutant(_BUILD, "m.If(self.finish_ahead)", "m.If(self.finish)")


class Retries(Behaviour):
    claim = "ATTEMPT follows KEYGEN, and runs again just if it has a flaw or a singular matrix"
    glue_mutants: tuple[Mutant, ...] = (
        Mutant(_BUILD, "Cat(ordered.p.key, ~ordered.p.last)", "Cat(ordered.p.key, 1)"),
        Mutant(_BUILD, "self.promote | self.keygen", "self.promote"),
        Mutant(McElieceEngine._add_retries, "g.valid & ~g.p.exact", "0"),
    )

    def __init__(self, design: McElieceDesign) -> None:
        super().__init__(SEQUENCER, {})
        self._design, self._batch = design, Op.KEYGEN_AHEAD in design.programs
        self.glue_mutants += (_OF_LOOKING_AHEAD,) * design.config.look_ahead
        self.glue_mutants += (_OF_A_BATCH,) * (self._batch and design.config.look_ahead)

    def starts(self, p: Monitor, board: Board, start: Word, busy: Word) -> tuple[Word, Word]:
        names, hw = list(self._design.programs), p.scope("engine.links.retries")
        inner, runs = board.flags.start, board.flags.busy

        def is_over(*programs: Program) -> Word:
            return p.past(runs) & ~runs & board.among(board.started, *programs)

        ahead, in_batch = board.among(start, Op.KEYGEN_AHEAD), p.ghost("in_batch", 1)
        in_batch.set(ahead, ahead | board.among(start, Op.KEYGEN))
        flawed = is_flawed(p, board, look_ahead=self._design.config.look_ahead)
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
            return (runs | p.past(runs)) & board.among(board.started, *programs)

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
            is_pending, loops = (
                seed_is_pending(p, self._design.commands),
                hw.preparing | hw.attempting,
            )
            p.invariant(is_pending == in_batch, when=loops)
            resumes = waits | ~loops & is_pending
            p.invariant(board.among(board.started, FINISH_AHEAD), in_batch, when=resumes)
            p.invariant(in_batch, when=board.among(board.started, Op.KEYGEN_AHEAD, FINISH_AHEAD))
        else:
            p.invariant(~in_batch)
        return inner, runs
