"""What the decoder's submodules get from the crossbar's logic, beside their streams."""

from collections.abc import Mapping
from typing import NamedTuple

from ...logic.word import Word, join, some
from ..board import Board
from ..monitor import Monitor
from ..ports import Port
from ..task import Task
from ..watch import Wires
from .design import McElieceDesign
from .keygen.asked import listed_first, was_working

_WIRED = "the decoder's submodules are joined as its proof takes them to be"
_IN_TURN = "the tables are read only while nothing fills them, and by one walk at a time"


class Source(NamedTuple):
    """A kind of walk. It ``starts`` on a pulse, and has a ``span`` of positions, or else probes."""

    starts: Word
    consumer: str
    span: range | None


class Tasks(NamedTuple):
    """The polynomial is ``searching`` for roots, or else gives weights.

    The ``closing`` cycle is that after the syndrome's final point. The ``matrix`` may ask for
    walks. With two sets of tables, ``bank`` is the current one.
    """

    polynomial: Task
    terms: Task | None
    all_ones: Task | None
    exchange: Task | None
    listing: Task | None
    searching: Word
    closing: Word
    matrix: Word
    bank: Word
    sources: Mapping[str, Source]

    def under_way(self, *tasks: Task | None) -> Word:
        return self.bank[:0] | some(task.under_way for task in tasks if task)

    @property
    def summing_ones(self) -> Word:
        return self.under_way(self.all_ones)

    @property
    def search(self) -> Word:
        return self.polynomial.under_way & self.searching

    @property
    def weighing(self) -> Word:
        return self.polynomial.under_way & ~self.searching

    @property
    def walking(self) -> Word:
        return self.under_way(self.terms, self.all_ones, self.listing) | self.matrix

    @property
    def next_bank(self) -> Word:
        return (self.bank ^ 1)[: len(self.bank.bits)]


def _sources(p: Monitor, design: McElieceDesign, tasks: Mapping[str, Task]) -> dict[str, Source]:
    """In the order of the tables' spans."""
    params, sources = design.params, dict[str, Source]()
    if "terms" in tasks:
        sources["terms"] = Source(tasks["terms"].job.valid, "syndrome", None)
    if "all_ones" in tasks:
        sources["all_ones"] = Source(tasks["all_ones"].job.valid, "syndrome", range(params.rows))
    if design.jobs("invert"):
        for side, span in (
            ("left", range(params.rows + params.spare_columns)),
            ("right", range(params.rows, params.n)),
        ):
            sources[side] = Source(p.signal(f"engine.matrix.wants_{side}"), "columns", span)
    if "list_order" in tasks:
        sources["list_order"] = Source(tasks["list_order"].job.valid, "router", range(params.q))
    return sources


def consumers(sources: Mapping[str, Source]) -> list[str]:
    return list(dict.fromkeys(source.consumer for source in sources.values()))


def wiring(p: Monitor, design: McElieceDesign, ports: Mapping[str, Port], board: Board) -> Tasks:
    """The sequencer promises it, whose ``board`` has the tasks, and the decoder assumes it."""
    ours, hw = bool(board.tasks), p.scope("engine")

    def task(unit: str) -> Task:
        frames = Wires(p, ports[unit]) if unit in ports else None
        job = Wires(p, ports[f"{unit}_job"])
        return board.tasks.get(unit) or Task(p, job, frames, ours="finished")

    units = ("polynomial", "terms", "all_ones", "exchange", "list_order")
    found = {unit: task(unit) for unit in units if f"{unit}_job" in ports}
    polynomial, (terms, all_ones, exchange, listing) = (
        found["polynomial"],
        map(found.get, units[1:]),
    )

    def ends(consumer: str) -> Word:
        return (
            hw[f"{consumer}.i.valid"] & hw[f"{consumer}.i.ready"] & hw["tables.points.payload.last"]
        )

    promote = Wires(p, ports["promote"]).valid
    bank = p.ghost("bank", int(design.has_two_banks))
    bank.set((bank ^ 1)[: len(bank.bits)], promote)
    tasks = Tasks(
        polynomial,
        terms,
        all_ones,
        exchange,
        listing,
        searching=p.past(polynomial.job["roots"]),
        closing=p.past(ends("syndrome") if terms else p.word(0)),
        matrix=was_working(p, board),
        bank=bank,
        sources=_sources(p, design, found),
    )
    if ours:
        p.invariant(hw["links.finding_roots"] == tasks.searching)
        p.invariant(not terms or hw["links.terms_taken"] == tasks.closing)
    clause = p.promise if ours else p.assume
    clause(_WIRED, *_joints(p, tasks), hw["tables.promote"] == promote if bank.bits else 1)
    if listing:
        clause(
            _WIRED,
            listing.finished == ends("control_bits"),
            listing.on == board.during("list_order"),
        )
    order = Wires(p, ports["order"])
    for when, conditions in _turns(p, board, tasks, order.valid, promote):
        clause(_IN_TURN, *conditions, when=when)
    if "left" in tasks.sources:
        clause(_WIRED, board.during("invert"), ~tasks.matrix, when=hw["matrix.invert"])
        listed_first(p, board, ours=ours)
    is_whole = hw["tables.ordered"] == order.valid & order["last"]
    (p.assume if ours else p.require)("the tables are ordered with π's last word", is_whole)
    return tasks


def _joints(p: Monitor, tasks: Tasks) -> list[Word]:
    hw, searching = p.scope("engine"), tasks.searching
    values, sources = hw / "evaluator.o", tasks.sources.values()
    selects = (some(s.starts for s in sources if s.consumer == c) for c in consumers(tasks.sources))
    spans = [source.starts for source in sources if source.span]
    found = hw["roots.finished"] if tasks.terms else 0
    joints = [
        hw["tables.values.valid"] == values.valid & ~searching,
        hw["tables.values.payload"] == values.payload,
        tasks.polynomial.finished == hw["tables.weighed"] | found,
        hw["links.point_demux.select"] == join(list(selects)),
        *([hw["tables.walk"] == join(spans)] if spans else []),
    ]
    if tasks.exchange:
        joints.append(tasks.exchange.finished == hw["tables.exchanged"])
    if not tasks.terms:
        return [*joints, ~searching]
    joints.append(hw["syndrome.i.payload.hold"] == p.past(tasks.terms.job["hold"]))
    joints.append(tasks.terms.finished == tasks.closing)
    if "evaluator.search" in hw:
        joints.append(hw["evaluator.search"] == searching)
        joints.append(hw["roots.zeros.payload"] == hw["evaluator.zeros.payload"])
    else:
        word = join(
            [values["payload.value"] == 0, *values["payload.point"], values["payload.last"]]
        )
        joints.append(hw["roots.zeros.valid"] == values.valid & searching)
        joints.append(hw["roots.zeros.payload"] == word)
    if tasks.all_ones:
        joints.append(hw["complement.learning"] == p.past(tasks.all_ones.on))
        joints.append(hw["complement.complemented"] == hw["ciphertext_bits.complemented"])
    return joints


def _turns(
    p: Monitor, board: Board, tasks: Tasks, orders: Word, promote: Word
) -> list[tuple[Word, list[Word]]]:
    """When something is on, and what is then not. The matrix counts for a cycle longer."""
    polynomial, nothing = tasks.polynomial, p.word(0)
    terms, all_ones, exchange, listing = (
        task.on if task else nothing
        for task in (tasks.terms, tasks.all_ones, tasks.exchange, tasks.listing)
    )
    matrix = board.during("invert", "multiply") | tasks.matrix
    weighs, searches = (polynomial.on & (polynomial.job["roots"] == flag) for flag in (0, 1))
    ordering, weighing = orders | p.past(orders), weighs | p.past(weighs)
    walks = terms | all_ones | listing | matrix
    turns = [
        (terms, [~all_ones, ~listing, ~matrix]),
        (all_ones, [~listing, ~matrix]),
        (listing, [~board.during("invert")]),
        (exchange, [~walks, ~searches]),
        (exchange | searches, [~ordering]),
    ]
    if tasks.listing:
        turns.append((tasks.listing.job.valid, [~tasks.matrix]))
    if tasks.bank.bits:
        return [*turns, (promote, [~ordering, ~weighing, ~walks, ~searches, ~exchange])]
    return [*turns, (walks, [~ordering, ~weighing])]
