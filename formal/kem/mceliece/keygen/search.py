"""The matrix's bookkeeping: ``matrix_route.invert``'s candidates, pivots, terms and verdict."""

from mc_hw.spec import McElieceParameters

from ....logic.word import Word, choose, every, join
from ...contracts.memories import Access, Line, is_written, reads, writes
from ...contracts.shapes import counter
from ...monitor import Monitor, Scope
from .finder import kept_rule
from .schedule import DRAIN, Schedule
from .table_product import Shape

_ORDER = "The order lists the candidates that are left as they came, and each column's pivot"
_TERMS = "A word's terms are the finder's, and a pivot's are those of its unit vector"
_ROWS = "The finder gets each word's bits of the panel, and then the unit vectors"
_VERDICT = "It fails if a column has no pivot, or a word that is none lies before the window"
_ENTERS = 7  # cycles from a sweep's step until its word is offered


class Search:
    """``word`` is the one that the schedule named two cycles before, and ``terms`` follow it."""

    def __init__(
        self, p: Monitor, hw: Scope, params: McElieceParameters, shape: Shape, schedule: Schedule
    ) -> None:
        self._p, self._hw, self._params, self._shape, self._at = p, hw, params, shape, schedule
        self._bits, block, phase = len(hw.word.bits), shape.block, schedule.phase
        panel, is_final = schedule.panel, schedule.panel == schedule.panels - 1
        self._width = choose(is_final, params.rows - block * (schedule.panels - 1), block)
        is_over = panel == schedule.panels
        self.left = choose(is_over, params.spare_columns, schedule.words - panel * block)
        closing = phase("search") & (phase.clock >= DRAIN) & (phase.clock < DRAIN + block)
        p.invariant(
            hw.panel == panel[: len(hw.panel.bits)],
            hw.final_panel == (p.past(hw.panel) == schedule.panels - 1),
            hw.closing == closing,
            counter(p, hw, "unit", block) == choose(closing, phase.clock - DRAIN, 0),
        )
        p.invariant(hw.left == self.left, when=(panel != 0) | ~phase("idle") & ~schedule.finishing)
        self._rows(closing)
        self._order()

    def _rows(self, closing: Word) -> None:
        """What goes through the finder, and beside it through the line of tags."""
        p, hw, at, block, folds = self._p, self._hw, self._at, self._shape.block, self._shape.folds
        i, finder, phase, clock = hw / "i", hw / "finder", at.phase, at.phase.clock
        unit, candidate = (clock - DRAIN)[: (block - 1).bit_length()], i["payload.candidate"]
        p.require(_ROWS, ~(i.valid & closing), finder.clear == at.begins | at.advances)
        p.becomes(_ROWS, finder.row, choose(closing, p.word(1) << unit, i["payload.bits"]))
        p.promise(_ROWS, finder.candidate == p.past(i.valid & candidate))
        kept_rule(p, block, ours=False)

        tags = hw["tags.i"]
        p.require(_ROWS, tags[: self._bits] == i["payload.word"], when=i.valid)
        Line(p, hw / "tags", block + 1).delays(tags)
        for age in range(1, block + 2):
            word, (is_candidate, valid, is_unit, ends) = self._split(p.past(tags, age))
            number, since = clock - (DRAIN + age), clock - (_ENTERS + age)
            in_sweep = ~at.finishing & (since >= 0) & (since % folds == at.panel % folds)
            in_search = phase("search") & (since < 0)
            facts = [
                is_unit == phase("search") & (number >= 0) & (number < self._width),
                ~is_unit | (word == number),
                ends == phase("search") & (number == block - 1),
                ~valid | phase("load") | phase("sweep") & in_sweep | in_search,
                age == 1 or p.past(finder.candidate, age - 1) == valid & is_candidate,
            ]
            p.invariant(every(facts))
        p.invariant(finder.candidate == p.past(tags)[self._bits] & p.past(tags)[self._bits + 1])
        self._out, (is_candidate, self._valid, self._is_unit, self._ends) = self._split(
            p.past(tags, block + 1)
        )
        self._is_candidate = self._valid & is_candidate

    def _split(self, tags: Word) -> tuple[Word, list[Word]]:
        return tags[: self._bits], list(tags[self._bits :])

    def _order(self) -> None:
        p, hw, at, shape = self._p, self._hw, self._at, self._shape
        finder, order, phase, upper = hw / "finder", hw / "order", at.phase, 1 << self._bits
        survives, first = self._is_candidate & ~finder.kept, upper + at.panel * shape.block
        survivors = p.ghost("survivors", self._bits)
        survivors.set((survivors + 1)[: self._bits], survives)
        survivors.set(0, finder.clear)
        p.invariant(hw.survivors == survivors)
        writes(
            p,
            _ORDER,
            order,
            Access(survives, survivors, self._out),
            Access(finder.kept, first + finder.column, self._out),
        )
        since = phase.clock - (_ENTERS + shape.block + 1) - at.panel % shape.folds
        p.invariant(
            survivors * shape.folds < choose(since > 0, since, 0) + shape.folds, when=phase("sweep")
        )
        is_behind = ~phase("sweep") | (survivors < at.index)
        p.require("A survivor takes a place that the sweep has left", is_behind, when=survives)

        place = choose(at.index < self.left, at.index, at.index - self.left + upper)
        p.invariant(hw.cursor == place, when=phase("sweep"))
        by_column, fills = phase("select", "gather"), phase("fill_pivots") & at.fill.asks
        found = reads(
            p,
            _ORDER,
            order,
            Access(phase("sweep"), place),
            Access(by_column, upper + at.index),
            Access(fills, first + p.signal("engine.matrix.tables.row")),
            Access(self._is_unit, first + self._out),
        )
        is_fresh = by_column | fills | self._is_unit | phase.at("sweep", 0)
        p.require(_ORDER, ~is_written(p, order), when=is_fresh)
        self.word = p.past(found)
        p.promise(_ORDER, hw.word == self.word)

        terms, own = hw / "terms_of", p.word(1) << self._out[: (shape.block - 1).bit_length()]
        in_range = (1 << len(terms["write.addr"].bits)) - 1
        writes(
            p,
            _TERMS,
            terms,
            Access(p.past(self._valid), p.past(self._out) & in_range, p.past(finder.terms)),
            Access(p.past(self._is_unit), found & in_range, p.past(finder.terms ^ own)),
        )
        self.terms = reads(
            p, _TERMS, terms, Access(p.past(phase("sweep"), 2), self.word & in_range)
        )
        p.require(_TERMS, ~is_written(p, terms), when=phase.at("sweep", 0))
        self._judge(survives)

    def _judge(self, survives: Word) -> None:
        p, hw, params, at = self._p, self._hw, self._params, self._at
        filled = hw["finder.filled"]
        lacks = self._ends & ~every(bit | (self._width <= n) for n, bit in enumerate(filled))
        failed, skipped = p.ghost("failed", 1), p.ghost("skipped", params.nu)
        failed.set(1, p.past(lacks))
        if params.semi_systematic:
            is_spare = p.past(survives & (at.panel == at.panels - 1))
            offset = p.past(self._out) - (params.rows - params.mu)
            failed.set(1, is_spare & (offset < 0))
            skipped.set(skipped | join([offset == n for n in range(params.nu)]), is_spare)
        for ghost in (failed, skipped):
            ghost.set(0, at.begins)
        window = (1 << (params.nu if params.semi_systematic else params.mu)) - 1
        self.pivots = p.signal("engine.matrix.pivots")
        p.promise(
            _VERDICT, p.signal("engine.matrix.failed") == failed, self.pivots == window ^ skipped
        )
        is_open = at.phase("load", "sweep", "search") & ~at.finishing
        p.require(
            "The verdict stands once INVERT has ended", is_open, when=p.past(lacks | survives)
        )
