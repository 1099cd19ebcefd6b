"""A walk through the decoder's tables: one position, on its way to its point and its weight."""

from typing import NamedTuple

from mc_hw.spec import McElieceParameters

from ...logic.word import Word, choose, join, select, some
from ..contracts.shapes import ahead_of, falling
from ..monitor import Monitor, Scope
from ..watch import Watch
from .tables import Entry
from .wiring import Tasks, consumers

_CLAIM = "each probe gives its point of the support, with its weight if it is real and else zero"


class Walk(NamedTuple):
    """One of a source is ``open`` from its start until its final point has moved.

    It has ``given`` points, and a span has so many ``left``.
    """

    open: dict[str, Word]
    given: Word
    left: Word
    rank: list[Word]

    def of(self, *sources: str) -> Word:
        return self.given[:0] | some(self.open[name] for name in sources if name in self.open)


def walk(
    p: Monitor,
    hw: Scope,
    params: McElieceParameters,
    terms: Watch | None,
    tasks: Tasks,
    support: Entry,
    weights: Entry,
) -> Walk:
    m, points, skid, sources = params.m, hw / "points", hw / "skid", tasks.sources
    moves, starts = points.valid & points.ready, some(each.starts for each in sources.values())
    spans = [source.span or range(params.rows) for source in sources.values()]
    longest = max(map(len, spans))
    is_open, kind = p.ghost("open", 1), p.ghost("source", len(sources).bit_length(), len(sources))
    for number, source in enumerate(sources.values()):
        kind.set(number, source.starts)
    is_from = {name: kind == number for number, name in enumerate(sources)}
    spanning = ~is_from.get("terms", p.word(0))
    first, length = (select(kind, map(of, spans)) for of in (min, len))
    routes = (
        some(is_from[n] for n in sources if sources[n].consumer == c) for c in consumers(sources)
    )
    p.invariant(p.signal("engine.links.point_demux.route") == join(list(routes)))
    p.invariant(kind < len(sources), when=is_open)

    taken, given = (p.ghost(name, longest.bit_length()) for name in ("taken", "given"))
    tracked, probe = p.index("tracked_probe", longest), p.ghost("probe", m + 1)
    given.set(given + 1, moves)
    if terms:
        taken.set(taken + 1, terms.moves)
        probe.set(terms.data, terms.moves & (taken == tracked))
        p.invariant(taken == terms.word, when=terms.has_job)
    for count in (taken, given):
        count.set(0, starts)
    position, real = choose(spanning, first + tracked, probe[:m]), spanning | probe[m]

    has_spans = any(source.span for source in sources.values())
    walking, cursor = (hw.walking, hw.cursor) if has_spans else (p.word(0), p.word(0))
    at_end = cursor + 1 == first + length
    issued = choose(spanning, choose(walking, cursor + 1 - first, length), taken)
    closed = choose(spanning, ~walking | at_end, tasks.terms.fed if tasks.terms else 0)
    is_open.set(0, moves & closed & (given + 1 == issued))
    is_open.set(1, starts)
    if has_spans:
        p.invariant(spanning, is_open, hw.end + 1 == first + length, when=walking)
        p.invariant(cursor >= first, cursor <= hw.end, when=walking)
        p.invariant(~hw.probe[0], ~skid["o.valid"], when=spanning)
    elif "walking" in hw:
        p.invariant(~hw.walking)

    def is_point(point: Word) -> Word:
        return ~real | support.gives(position, point, tasks.bank)

    def is_probe(word: Word) -> Word:
        return word[: m + 1] == probe

    point, weight = points["payload.point"], points["payload.weight"]
    weighed = weights.gives(point, weight, tasks.bank)
    stages = [
        (points.valid, is_point(point) & choose(real, weighed, weight == 0)),
        (
            hw.valid_in1,
            is_point(hw.points_in1)
            & (hw.weighty == real)
            & weights.gives(hw.points_in1, hw["weights.reads.0.data"], tasks.bank),
        ),
        (hw.valid_in2, is_point(hw.point) & (hw.weighty_in1 == real)),
        (hw.valid_in3, is_point(hw["support.reads.0.data"]) & (hw.weighty_in2 == real)),
        (
            walking | hw.probe[0],
            (choose(walking, cursor, hw.probed_position) == position)
            & (walking | hw.probe[1] == real),
        ),
        (skid["o.valid"], is_probe(skid["o.payload"])),
        (~skid.spare_free, is_probe(skid.spare)),
    ]
    # The columns have no use for `last`.
    lasts = [ahead_of(hw, "last", n) if terms or tasks.listing else None for n in range(4)]
    lasts += [choose(walking, at_end, hw.probe[2]), skid["o.payload"][m + 1], skid.spare[m + 1]]
    index: Word = given
    for (valid, is_right), last in zip(stages, lasts, strict=True):
        p.invariant(is_open, last is None or last == closed & (index + 1 == issued), when=valid)
        p.invariant(is_right, when=valid & (index == tracked))
        index += valid
    p.invariant(skid["o.valid"] | skid.spare_free)
    p.invariant(index == issued, issued <= length, ~closed | (given < issued), when=is_open)
    p.invariant(~is_open, when=tasks.closing)
    if tasks.terms:
        p.invariant(tasks.terms.under_way == ~spanning & (is_open | tasks.closing))
        p.invariant(tasks.terms.fed | tasks.summing_ones, when=tasks.closing)
    p.promise(_CLAIM, stages[0][1], when=points.valid & (given == tracked))
    rank = [*(valid for valid, _ in stages), *(falling(cursor) & -walking)[:m], walking]
    opens = {name: is_open & flag for name, flag in is_from.items()}
    return Walk(opens, given, length - given, rank)
