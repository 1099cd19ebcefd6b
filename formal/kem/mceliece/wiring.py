"""What the decoder's submodules get from the crossbar's logic, beside their streams."""

from collections.abc import Mapping
from typing import NamedTuple

from ...logic.word import Word, join, some
from ..monitor import Monitor
from ..ports import Port
from ..task import Task
from ..watch import Wires

_WIRED = "the decoder's submodules are joined as its proof takes them to be"
_IN_TURN = "the tables are read only while nothing fills them, and by one walk at a time"


class Tasks(NamedTuple):
    """The polynomial is ``searching`` for roots, or else gives weights.

    The points are ``routed`` to the syndrome from the first walk on. The ``closing`` cycle is that
    after a walk's final point.
    """

    polynomial: Task
    terms: Task
    all_ones: Task | None
    exchange: Task | None
    searching: Word
    routed: Word
    closing: Word

    @property
    def summing_ones(self) -> Word:
        return self.all_ones.under_way if self.all_ones else self.routed[:0]

    @property
    def search(self) -> Word:
        return self.polynomial.under_way & self.searching

    @property
    def weighing(self) -> Word:
        return self.polynomial.under_way & ~self.searching


def wiring(p: Monitor, ports: Mapping[str, Port], known: Mapping[str, Task]) -> Tasks:
    """The sequencer promises it, to which the tasks are ``known``, and the decoder assumes it."""
    ours = bool(known)

    def task(unit: str) -> Task:
        frames = Wires(p, ports[unit]) if unit in ports else None
        return known.get(unit) or Task(p, Wires(p, ports[f"{unit}_job"]), frames, ours="finished")

    clause, hw, order = p.promise if ours else p.assume, p.scope("engine"), Wires(p, ports["order"])
    polynomial, terms = task("polynomial"), task("terms")
    all_ones, exchange = (
        task(n) if f"{n}_job" in ports else None for n in ("all_ones", "exchange")
    )
    walks = [terms, all_ones] if all_ones else [terms]
    points, values = hw / "tables.points", hw / "evaluator.o"
    routed, searching = p.ghost("routed", 1), p.past(polynomial.job["roots"])
    routed.set(1, some(walk.job.valid for walk in walks))
    closing = p.past(points.valid & routed & hw["syndrome.i.ready"] & points["payload.last"])
    tasks = Tasks(polynomial, terms, all_ones, exchange, searching, routed, closing)
    if ours:
        p.invariant(hw["links.point_demux.route"] == routed, hw["links.terms_taken"] == closing)
        p.invariant(hw["links.finding_roots"] == searching)

    clause(
        _WIRED,
        hw["tables.values.valid"] == values.valid & ~searching,
        hw["tables.values.payload"] == values.payload,
        hw["syndrome.i.payload"][: len(points.payload.bits)] == points.payload,
        polynomial.finished == hw["tables.weighed"] | hw["roots.finished"],
        hw["syndrome.i.valid"] == points.valid & routed,
        hw["syndrome.i.payload.hold"] == p.past(terms.job["hold"]),
        points.ready == ~routed | hw["syndrome.i.ready"],
        terms.finished == closing,
    )
    if "evaluator.search" in hw:
        clause(_WIRED, hw["evaluator.search"] == searching)
        clause(_WIRED, hw["roots.zeros.payload"] == hw["evaluator.zeros.payload"])
    else:
        is_root = values["payload.value"] == 0
        word = join([is_root, *values["payload.point"], values["payload.last"]])
        clause(_WIRED, hw["roots.zeros.valid"] == values.valid & searching)
        clause(_WIRED, hw["roots.zeros.payload"] == word)
    if all_ones:
        clause(_WIRED, hw["complement.learning"] == p.past(all_ones.on))
        clause(_WIRED, hw["complement.complemented"] == hw["ciphertext_bits.complemented"])
        clause(_IN_TURN, ~(all_ones.on & terms.on))

    walking = some(walk.on for walk in walks)
    weighing = polynomial.on & ~polynomial.job["roots"]
    clause(_IN_TURN, ~weighing, ~p.past(weighing), when=walking)
    reading = walking | polynomial.on & polynomial.job["roots"]
    if exchange:
        clause(_IN_TURN, ~exchange.on, when=reading)
        clause(_WIRED, exchange.finished == hw["tables.exchanged"])
        reading |= exchange.on
    clause(_IN_TURN, ~order.valid, ~p.past(order.valid), when=reading)
    is_whole = hw["tables.ordered"] == order.valid & order["last"]
    (p.assume if ours else p.require)("the tables are ordered with π's last word", is_whole)
    return tasks
