"""The proof of the search for a panel's pivots: each stage is one of ``matrix_route._search``."""

from mc_hw.gates.linalg import pivots
from mc_hw.mutants import Mutant

from ....logic.word import choose
from ...contract import Helper
from ...monitor import Monitor
from .matrix_route import passed

FINDER = "matrix.search.finder"


def kept_rule(p: Monitor, block: int, *, ours: bool) -> None:
    hw = p.scope(f"engine.{FINDER}")
    is_candidate = p.past(hw.candidate, block)
    (p.promise if ours else p.assume)("Only a candidate is kept", is_candidate, when=hw.kept)


class PivotFinder(Helper):
    """A row that has the bit of an empty stage is kept there, or else the attempt fails."""

    claim = "A stage keeps the first candidate that has its bit, and adds it to later rows that do"
    mutants = (
        Mutant(pivots.PivotFinder._build, "row[stage] & empty", "row[stage] & (empty | row.all())"),
        Mutant(pivots.PivotFinder._build, "pivot & others)", "pivot & (others | 4))"),
    )

    def __init__(self, block: int) -> None:
        super().__init__("pivot_finder", [FINDER])
        self._block = block

    def watch(self, p: Monitor) -> None:
        hw, claim = p.scope(f"engine.{FINDER}"), self.claim
        row, candidate, kept, column = hw.row, hw.candidate, p.word(0), p.word(0)
        for stage in range(self._block):
            empty, pivot = hw[f"empty{stage}"], hw[f"pivot{stage}"]
            keeps = candidate & row[stage] & empty
            p.becomes(claim, empty, hw.clear | empty & ~keeps)
            p.becomes(claim, pivot, choose(empty, row, pivot))
            p.promise(claim, hw.filled[stage] == ~empty)
            is_known = ~empty | ~row[stage]
            p.becomes(claim, hw[f"row{stage}"], passed(stage, pivot, row), when=is_known)
            p.becomes(claim, hw[f"kept{stage}"], kept | keeps)
            p.becomes(claim, hw[f"column{stage}"], choose(keeps, stage, column))
            row, kept, column = (hw[f"{name}{stage}"] for name in ("row", "kept", "column"))
            p.invariant(kept | (column == 0))
            if stage < self._block - 1:
                p.becomes(claim, hw[f"candidate{stage}"], candidate & ~keeps)
                candidate = hw[f"candidate{stage}"]
                p.invariant(candidate + kept == p.past(hw.candidate, stage + 1))
        p.promise(claim, hw.terms == row, hw.kept == kept, hw.column == column)
        kept_rule(p, self._block, ours=True)
