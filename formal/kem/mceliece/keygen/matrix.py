"""The contract of the matrix, with the transposer behind it: it follows ``matrix_route``."""

from collections.abc import Callable, Iterator
from typing import Any

from mc_hw.gates.linalg import transposer
from mc_hw.kem.mceliece.key_matrix import KeyMatrix
from mc_hw.kem.mceliece.pivot_tracker import PivotTracker
from mc_hw.mutants import Mutant

from ....logic.word import join
from ...board import Board
from ...contract import Contract, Frames, Patience, Results, Watches
from ...contracts.joiner import joined_port
from ...contracts.memories import Memories
from ...monitor import Monitor, Scope
from ...ports import Need, Place, Port, whole
from ...premises import ONE_KEY
from ...task import Task
from ...verdicts import Refuted
from ...watch import Wires
from ..algebra import McElieceAlgebra
from ..design import PIVOTS, McElieceDesign
from .asked import COME, Asked, listed_first
from .finder import PivotFinder
from .matrix_route import THEOREM
from .schedule import Schedule
from .search import Search
from .table_product import Shape, TableProduct
from .transposer import Transposer
from .words import Words

SINGULAR, INVERSE = "singular", "inverse"
"""The spaces of its verdict, and of the code whose inverse it holds."""

_WIRED = "the matrix gets its steps, and hears of room two cycles after the order is listed"
_DEPTH = 13
_TASKS = ("invert", "multiply")
_OF_PIVOTS = Mutant(PivotTracker._judge, "m.If(offset < 0)", "m.If(offset < -1)")
_OF_PADDING = Mutant(
    transposer.Transposer._build, "gate(self.i.valid, self.i.payload)", "self.i.payload"
)


class Matrix(Contract):
    claim = "INVERT gives MatGen's verdict and c, and MULTIPLY the rows of T"
    axioms = (THEOREM,)
    mutants: tuple[Mutant, ...] = (
        Mutant(KeyMatrix._control, "selected & ~self._streaming", "selected"),
        Mutant(KeyMatrix._stage, "rank[low:] == band", "rank[low:] <= band"),
        Mutant(PivotTracker._build, "gate(~finder.clear,", "gate(~self.begin,"),
        Mutant(PivotTracker._judge, "% self._block + 1)", "% self._block)"),
        Mutant(transposer.Transposer._build, "waiting <= self._overlap", "waiting <= 2"),
    )
    yields_to = ("list_order",)

    def __init__(self, design: McElieceDesign) -> None:
        self._design, params, config = design, design.params, design.config
        tiles = -(-params.rows // (config.block * config.folds))
        self._shape = shape = Shape(config.block, tiles, config.folds, 1 + config.paired_fill)
        self.mutants += (_OF_PIVOTS,) * params.semi_systematic
        self.mutants += (_OF_PADDING,) * (params.columns % 8 != 0)
        memories = ["search.order", "search.terms_of", *(f"bank{n}" for n in range(tiles))]
        self.helpers = (
            PivotFinder(shape.block),
            TableProduct(shape),
            Memories("matrix_memories", [f"matrix.{name}" for name in memories]),
        )
        self.modules = ("matrix", "transposer", "key_joiner")
        ports = {
            unit: Port(f"engine.{unit}_job", unit=unit, jobs=[{}], pulse=True, task=unit)
            for unit in _TASKS
        }
        size, word_bytes = params.sizes.public_key, shape.block // 8
        ports["key"] = joined_port(
            "engine.key_joiner", size, word_bytes, unit="key", job="multiply"
        )
        super().__init__("matrix", ports)

    def transactions(self) -> Iterator[tuple[list[str], Callable[[Any, Frames], Results]]]:
        yield from ((["invert"], self._invert), (["multiply"], self.transact))

    def _invert(self, algebra: McElieceAlgebra, frames: Frames) -> Results:
        g, pi = algebra.current("weights"), algebra.current("order")
        is_singular, pivots = algebra.pivots(g, pi)
        for space, value in ((SINGULAR, is_singular), (PIVOTS, pivots), (INVERSE, (g, pi))):
            algebra.write(space, 0, [value])
        return {}

    def transact(self, algebra: McElieceAlgebra, frames: Frames) -> Results:
        """The theorem is about the columns that are left when the pivots have been moved."""
        [inverted], [pivots] = (algebra.read(space, 0, 1) for space in (INVERSE, PIVOTS))
        g, pi = algebra.current("weights"), algebra.current("order")
        if not inverted or not algebra.same(
            [*g, *pi], [*inverted[0], *algebra.exchange(inverted[1], pivots)]
        ):
            raise Refuted("MULTIPLY does not have the code that INVERT had, with its exchanges")
        algebra.write(INVERSE, 0, [None])
        return {"key": algebra.words(algebra.public_key(g, pi), self._shape.block // 8)}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        yield whole("multiply", when=role == "key")

    def needs_to_end(self, role: str) -> list[Need]:
        return [whole("key", turn=-1)] if role == "multiply" else []

    def _wiring(self, p: Monitor, board: Board, tasks: list[Task], *, ours: bool) -> None:
        clause, hw, lists = (
            p.promise if ours else p.assume,
            p.scope("engine"),
            board.during("list_order"),
        )
        for unit, task in zip(_TASKS, tasks, strict=True):
            clause(_WIRED, task.on == board.during(unit), hw[f"matrix.{unit}"] == task.job.valid)
        clause(_WIRED, ~(tasks[0].on & tasks[1].on))
        has_room = p.past(hw["transposer.room"]) & ~p.past(lists, 2)
        clause(_WIRED, hw["matrix.room"] == has_room, when=tasks[1].under_way)
        clause(
            _WIRED,
            tasks[0].finished == hw["matrix.inverted"],
            tasks[1].finished == hw["matrix.multiplied"],
        )
        if ours and "links.list_order_active" in hw:
            p.invariant(hw["links.list_order_active"] == p.past(lists))
        listed_first(p, board, ours=ours)
        is_listed = ~(tasks[1].ends & lists)
        (p.assume if ours else p.require)(
            "MULTIPLY ends after the order has been listed", is_listed
        )

    def glue(self, p: Monitor, board: Board) -> None:
        self._wiring(p, board, [board.tasks[unit] for unit in _TASKS], ours=True)

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        params, shape, board, key = (
            self._design.params,
            self._shape,
            Board(p, self._design),
            ports["key"],
        )
        lists = board.during("list_order")
        with p.looking_back(_DEPTH):
            tasks = [Task(p, Wires(p, self.ports[unit]), None, ours="finished") for unit in _TASKS]
            inverting, multiplying = (task.under_way for task in tasks)
            self._wiring(p, board, tasks, ours=False)
            asked = Asked(p, board, params, shape.folds, ours="asks")
            at = Schedule(p, hw, params, shape, asked)
            Words(p, hw, params, shape, at, Search(p, hw / "search", params, shape, at))
            has_inverse = at.panel == at.panels - 1
            p.assume(ONE_KEY, has_inverse, when=hw.multiply)
            p.invariant(
                inverting == ~at.phase("idle") & ~at.finishing,
                multiplying == at.finishing | at.streaming,
            )
            p.invariant(~p.past(lists), when=multiplying & (at.bands != 0))
            p.invariant(~p.past(at.streaming), when=at.phase("room"))
        p.assume(ONE_KEY, ~key.has_job, when=hw.invert | hw.multiply)
        rows = Transposer(
            p,
            params,
            key,
            overlap=shape.folds == 1,
            begins=hw.multiply,
            bands=at.bands,
            streaming=at.streaming,
            given=at.given,
        )
        room = p.signal("engine.transposer.room")
        p.invariant(room, when=p.past(room) & at.phase("room"))
        p.invariant(ports["multiply"].lead(key) <= 1, key.has_job | ~multiplying)
        p.invariant(at.bands == at.panels, ~inverting, when=key.has_job & ~multiplying)

        p.awaits(COME)
        return Patience(
            8,
            rank=join([*rows.rank, at.streaming, *at.rank]),
            tasks={"invert": inverting, "multiply": multiplying},
            quiet=~at.arrives & ~lists,
            waits=asked.owed != 0,
        )
