"""The rules by which the matrix asks the tables for columns, and gets them."""

from typing import Literal

from mc_hw.spec import McElieceParameters

from ....logic.word import Word, choose
from ...board import Board
from ...monitor import Monitor

COME = "the columns that are asked for come"
_ASKS = "The matrix asks for columns in its steps, and for more once it has them all"
_GIVES = "Only those columns come, each after the chunks of the one before"
_LISTED = "The matrix has no room until the order has been listed"


class Asked:
    """It asks for the ``left`` columns or the ``right`` ones, and so many are still ``owed``."""

    def __init__(
        self,
        p: Monitor,
        board: Board,
        params: McElieceParameters,
        folds: int,
        *,
        ours: Literal["asks", "gives"],
    ) -> None:
        hw = p.scope("engine.matrix")
        self.left, self.right, self.comes = hw.wants_left, hw.wants_right, hw["columns.valid"]
        self.owed = owed = p.ghost("owed", params.n.bit_length())
        owed.set((owed - 1)[: len(owed.bits)], self.comes)
        owed.set(
            choose(self.left, params.rows + params.spare_columns, params.columns),
            self.left | self.right,
        )
        of_matrix, of_tables = (p.promise, p.assume) if ours == "asks" else (p.assume, p.promise)
        of_matrix(_ASKS, hw.invert, ~self.right, when=self.left)
        of_matrix(_ASKS, has_room(p, board), owed == 0, when=self.right)
        of_matrix(_ASKS, was_working(p, board), when=owed)
        earlier = (~p.past(self.comes, age) for age in range(1, folds))
        of_tables(_GIVES, owed != 0, *earlier, when=self.comes)


def was_working(p: Monitor, board: Board) -> Word:
    """That one of the matrix's steps was active in the cycle before."""
    return p.past(board.during("invert")) | p.past(board.during("multiply"))


def has_room(p: Monitor, board: Board) -> Word:
    """That it is told so after MULTIPLY's first two cycles."""
    multiplies = board.during("multiply")
    return p.signal("engine.matrix.room") & p.past(multiplies) & p.past(multiplies, 2)


def listed_first(p: Monitor, board: Board, *, ours: bool) -> None:
    """The two steps begin together, and take the tables one after the other."""
    clause, lists = p.promise if ours else p.assume, board.during("list_order")
    multiplies = board.during("multiply")
    if ours:
        pairs = zip(board.steps("list_order"), board.steps("multiply"), strict=False)
        for listing, product in pairs:
            p.invariant(board.flags.begun[listing] == board.flags.begun[product])
            p.invariant(board.flags.ended[listing], when=board.flags.ended[product])
        p.invariant(p.past(lists, 2), when=lists & p.past(multiplies) & p.past(multiplies, 2))
    clause(_LISTED, p.past(lists), when=lists & p.past(multiplies))
    clause(_LISTED, ~lists, when=has_room(p, board))
