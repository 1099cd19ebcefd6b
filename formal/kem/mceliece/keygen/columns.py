"""The decoder's columns of the parity-check matrix, from the points of a walk."""

from mc_hw.spec import McElieceParameters

from ....logic.word import Word, choose, join
from ...contracts.shapes import counter
from ...monitor import Monitor, Scope
from ..chunks import Chunks
from .asked import Asked

_CLAIM = "Bit b·t + j of a column is bit b of weight · point^j, and stays for all its chunks"


def give_columns(
    p: Monitor, hw: Scope, params: McElieceParameters, folds: int, asked: Asked, *, left: Word
) -> list[Word]:
    """The walk has so many points ``left``. Returns the rank."""
    moves = hw["probe.valid"] & (hw["probe.ready"] if folds > 1 else 1)
    chunks = Chunks(p, hw, params, folds, "column", count=folds, start=moves)
    chunks.step(hw["probe.payload.point"], hw["probe.payload.weight"])
    first = chunks.latency + 1
    flight = [p.past(moves, age) for age in range(1, first + folds * (folds > 1) + 1)]
    p.invariant(asked.owed == left + sum(flight), asked.comes == flight[-1])
    column, t = p.signal("engine.matrix.columns.payload"), params.t
    if folds == 1:
        p.promise(_CLAIM, column == hw["powers.column.payload"])
        return flight[::-1]

    p.invariant(*(p.past(asked.comes, age) == p.past(flight[-1], age) for age in range(1, folds)))
    collected, newest = counter(p, hw, "collected", folds), hw["powers.column.payload"]
    p.invariant(collected == chunks.number(first))
    for age in range(1, folds):
        p.invariant(hw[f"earlier{age}"] == p.past(newest, age), when=collected >= age)
    pasts = [p.past(newest, folds - 1 - chunk) for chunk in range(folds)]
    places = ((bit, *divmod(j, folds)) for bit in range(params.m) for j in range(t))
    whole = join([pasts[chunk][bit * chunks.lanes + lane] for bit, lane, chunk in places])
    p.becomes(_CLAIM, column, choose(flight[-2], whole, column))
    return flight[::-1]
