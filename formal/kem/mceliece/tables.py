"""The decoder's tables: what fills them, and the walks that read them."""

from typing import NamedTuple

from mc_hw.spec import McElieceParameters

from ...logic.word import Number, Word, choose, join, some
from ..contracts.shapes import ahead_of, counter, falling, stored
from ..monitor import Monitor, Scope
from ..watch import Watch
from .exchange import Exchanges
from .lemmas import check_inverse
from .wiring import Tasks


class Entry(NamedTuple):
    """Any one ``address`` of a table, and the ``value`` written last, if one is ``known``."""

    address: Word
    value: Word
    known: Word

    def gives(self, address: Word, value: Word) -> Word:
        return ~self.known | (address != self.address) | (value == self.value)


class Walk(NamedTuple):
    """It is ``open`` from its load until its final point has moved."""

    open: Word
    rank: list[Word]


def _entry(p: Monitor, name: str, bits: int, address: Word, value: Word, writes: Word) -> Entry:
    tracked = p.constant(f"tracked_{name}", bits)
    latest, known = p.ghost(name, bits), p.ghost(f"{name}_known", 1)
    latest.set(value, writes & (address == tracked))
    known.set(1, writes & (address == tracked))
    return Entry(tracked, latest, known)


def fill_order(
    p: Monitor, hw: Scope, order: Watch, tasks: Tasks, exchanges: Exchanges | None
) -> tuple[Entry, Entry]:
    """An entry of the support, and one of its inverse."""
    m, read = len(order.data.bits), hw["support.reads.0.data"]
    place, element, writes = order.word[:], join(list(order.data)[::-1]), order.moves
    if exchanges:
        place = choose(exchanges.writes, exchanges.target, place)
        element, writes = choose(exchanges.writes, read, element), writes | exchanges.writes
    support = _entry(p, "support", m, place, element, writes)
    positions = _entry(p, "positions", m, element, place, writes)
    p.invariant(counter(p, hw, "index", 1 << m) == order.word, hw.placing == p.past(writes))
    if exchanges:
        p.invariant(hw.placing == p.past(order.moves), when=exchanges.phase == 0)
        exchanges.moves(p, support.address, support.value, support.known, read)
    elif "busy" in hw:
        p.invariant(~hw.busy, ~hw.phase_final)
    for name, entry, address, value in (
        ("support", support, hw.place, hw.element),
        ("positions", positions, hw.element, hw.place),
    ):
        is_next = hw.placing & (address == entry.address)
        held = choose(is_next, value, stored(hw / name, entry.address))
        p.invariant(entry.gives(entry.address, held), ~hw[f"{name}.enable"] | p.past(hw.placing))
    reading = tasks.search | tasks.terms.under_way | tasks.summing_ones
    if tasks.exchange:
        reading |= tasks.exchange.under_way & ~tasks.exchange.fed
    p.invariant(~hw.placing, ~p.past(hw.placing), when=reading)
    return support, positions


def fill_weights(
    p: Monitor, hw: Scope, params: McElieceParameters, tasks: Tasks, scanned: Word
) -> tuple[Entry, list[Word]]:
    """An entry of the inverses of the evaluator's values, and the rank of those on their way."""
    inverter, values = hw / "inverter", hw / "values"
    cycles = 1 + sum(f"valid_in{age}" in inverter for age in range(1, 4 * params.m))
    inverse, point = inverter["o.payload.value"], values["payload.point"]
    check_inverse(p, params.field, values["payload.value"], inverse, cycles)
    ages = range(1, cycles + 1)
    ends = [p.past(values.valid & values["payload.last"], age) for age in ages]
    for age, flag in zip(ages, ends, strict=True):
        valid = p.past(values.valid, age)
        p.invariant(
            ahead_of(inverter, "valid", cycles - age) == valid,
            ahead_of(hw, "written", cycles - age) == flag,
            valid | ~flag,
        )
        tag = ahead_of(inverter, "tag", cycles - age)
        p.invariant(
            tag == p.past(point, age), tasks.weighing, ~p.word(some(ends[age:])), when=valid
        )
    p.invariant(some(ends) == tasks.weighing & scanned)
    arrives = p.past(values.valid, cycles)
    entry = _entry(p, "weight", params.m, p.past(point, cycles), inverse, arrives)
    p.invariant(entry.gives(entry.address, stored(hw / "weights", entry.address)))
    p.invariant(
        p.past(tasks.polynomial.on & ~tasks.polynomial.job["roots"]), when=hw["weights.enable"]
    )
    p.invariant(
        ~tasks.weighing, ~hw["weights.enable"], when=tasks.terms.under_way | tasks.summing_ones
    )
    return entry, ends[::-1]


def walk(
    p: Monitor, hw: Scope, rows: int, terms: Watch, tasks: Tasks, support: Entry, weights: Entry
) -> Walk:
    """One probe, of a frame or of the first ``rows`` positions, on its way to its point."""
    m, points, skid, ones = len(support.value.bits), hw / "points", hw / "skid", tasks.summing_ones
    moves = points.valid & points.ready
    starts = tasks.terms.job.valid | (tasks.all_ones.job.valid if tasks.all_ones else 0)
    is_open, taken, given = (
        p.ghost("open", 1),
        *(p.ghost(n, rows.bit_length()) for n in ("taken", "given")),
    )
    is_open.set(0, moves & points["payload.last"])
    is_open.set(1, starts)
    for count, step in ((taken, terms.moves), (given, moves)):
        count.set(count + 1, step)
        count.set(0, starts)
    number, probe = p.index("tracked_probe", rows), p.ghost("probe", m + 1)
    probe.set(terms.data, terms.moves & (taken == number))
    position, real = choose(ones, number, probe[:m]), ones | probe[m]

    walking = hw.walking if tasks.all_ones else p.word(0)
    cursor, at_end = (hw.cursor, hw.cursor == rows - 1) if tasks.all_ones else (p.word(0), 0)
    issued = choose(ones, choose(walking, cursor + 1, rows), taken)
    closed = choose(ones, ~walking | at_end, tasks.terms.fed)
    if tasks.all_ones:
        p.invariant(ones, is_open, hw.end == rows - 1, cursor < rows, when=walking)
        p.invariant(~hw.probe[0], ~skid["o.valid"], ~tasks.terms.under_way, when=ones)
    elif "walking" in hw:
        p.invariant(~hw.walking)

    def is_point(point: Word) -> Word:
        return ~real | support.gives(position, point)

    def is_probe(word: Word) -> Word:
        return word[: m + 1] == probe

    point, weight = points["payload.point"], points["payload.weight"]
    weighed = weights.gives(point, weight)
    first = choose(walking, cursor, hw.probed_position)
    stages: list[tuple[Word, Number, Word]] = [
        (points.valid, hw.last, is_point(point) & choose(real, weighed, weight == 0)),
        (
            hw.valid_in1,
            hw.last_in1,
            is_point(hw.points_in1)
            & (hw.weighty == real)
            & weights.gives(hw.points_in1, hw["weights.reads.0.data"]),
        ),
        (hw.valid_in2, hw.last_in2, is_point(hw.point) & (hw.weighty_in1 == real)),
        (
            hw.valid_in3,
            hw.last_in3,
            is_point(hw["support.reads.0.data"]) & (hw.weighty_in2 == real),
        ),
        (
            walking | hw.probe[0],
            choose(walking, at_end, hw.probe[2]),
            (first == position) & (walking | hw.probe[1] == real),
        ),
        (skid["o.valid"], skid["o.payload"][m + 1], is_probe(skid["o.payload"])),
        (~skid.spare_free, skid.spare[m + 1], is_probe(skid.spare)),
    ]
    index: Word = given
    for valid, last, is_right in stages:
        p.invariant(is_open, last == closed & (index + 1 == issued), when=valid)
        p.invariant(is_right, when=valid & (index == number))
        index += valid
    p.invariant(skid["o.valid"] | skid.spare_free)
    p.invariant(index == issued, issued <= rows, ~closed | (given < issued), when=is_open)
    p.invariant(tasks.routed, when=is_open)
    p.invariant(taken == terms.word, when=terms.has_job)
    p.invariant(tasks.terms.under_way == ~ones & (is_open | tasks.closing))
    p.invariant(~is_open, tasks.terms.fed | ones, when=tasks.closing)
    claim = "each probe gives its point of the support, with its weight if it is real and else zero"
    p.promise(claim, stages[0][2], when=points.valid & (given == number))
    rank = [*(valid for valid, _, _ in stages), *(falling(cursor) & -walking)[:m], walking]
    return Walk(is_open, rank)
