"""When the matrix does what. Only its inputs' handshakes have a say in that."""

from mc_hw.spec import McElieceParameters

from ....logic.word import Word, choose, some
from ...contracts.phases import Phases
from ...contracts.shapes import counter, delay_line, falling
from ...monitor import Monitor, Scope
from ..chunks import chunk_number
from .asked import Asked
from .table_product import Fill, Shape

DRAIN = 12
"""Cycles after a walk through the words, until the next thing may begin."""

_CLAIM = "It keeps to the schedule"
_FILLS = ("fill_pivots", "fill_selection", "fill_band")
_WALKS = ("load", "sweep", "select", "gather")
_STATES = (
    ("idle",),
    ("load", "sweep", "search", "drain"),
    ("fill_pivots",),
    ("select", "selected"),
    ("fill_selection", "gather", "gathered"),
    ("fill_band",),
    ("room",),
)


class Schedule:
    """INVERT loads the words, and for each ``panel`` searches them and sweeps its pivots out.

    MULTIPLY makes the last of those sweeps. Then for each band it selects the pivots that are its
    rows, gathers those bits of the inverse, and has the columns stream past them. So many ``bands``
    have been asked for, and ``given`` columns of the latest.
    """

    def __init__(
        self, p: Monitor, hw: Scope, params: McElieceParameters, shape: Shape, asked: Asked
    ) -> None:
        self._p, self._hw, self._params, self._shape = p, hw, params, shape
        self.panels, self.words = -(-params.rows // shape.block), params.rows + params.spare_columns
        folds, self.fill = shape.folds, Fill(p, shape, ours=False)
        lengths = {
            "idle": 1,
            **dict.fromkeys(("load", "sweep"), self.words * folds),
            "search": DRAIN + 2 * shape.block + 4,
            "fill_pivots": shape.fill_cycles,
            "drain": DRAIN,
            "select": params.rows * folds,
            "selected": DRAIN + 1,
            "fill_selection": shape.fill_cycles,
            "gather": params.rows * folds,
            "gathered": DRAIN,
            "fill_band": shape.fill_cycles,
            "room": 1,
        }
        self.phase = phase = Phases(p, lengths, max(lengths.values()))
        self.index, self.chunk = divmod(phase.clock[:], folds)
        self.column_chunk = chunk_number(p, asked.comes, folds)
        self.arrives = asked.comes | (self.column_chunk != 0)
        self.panel, self.bands = (p.ghost(n, self.panels.bit_length()) for n in ("panel", "bands"))
        self.streaming = p.ghost("streaming", 1)
        self.given = p.ghost("given", params.columns.bit_length())
        self._go(asked)
        self._follows(asked)

    def _go(self, asked: Asked) -> None:
        p, hw, phase, panel, bands = self._p, self._hw, self.phase, self.panel, self.bands
        phase.waits("load", unless=self.arrives)
        self.begins = phase.go("idle", "load", hw.invert)
        phase.go("load", "search", self.arrives)
        is_final = panel == self.panels - 1
        inverted = phase.go("search", "idle", is_final)
        fills = phase.go("search", "fill_pivots", ~is_final)
        fills |= phase.go("idle", "fill_pivots", hw.multiply)
        self.advances = phase.go("fill_pivots", "sweep")
        phase.go("sweep", "search", panel != self.panels)
        phase.go("sweep", "drain", panel == self.panels)
        phase.go("drain", "select")
        phase.go("select", "selected")
        fills |= phase.go("selected", "fill_selection", ~self.streaming)
        phase.go("fill_selection", "gather")
        phase.go("gather", "gathered")
        fills |= phase.go("gathered", "fill_band")
        phase.go("fill_band", "room")
        asks = phase.go("room", "select", hw.room & (bands != self.panels - 1))
        asks |= phase.go("room", "idle", hw.room & (bands == self.panels - 1))
        panel.set(panel + 1, self.advances)
        panel.set(0, self.begins)
        bands.set(bands + 1, asks)
        bands.set(0, hw.multiply)

        self.passes = self.streaming & self.arrives & (self.column_chunk == self._shape.folds - 1)
        gives, is_last = p.past(self.passes, 4), self.given == self._params.columns - 1
        self.given.set(choose(is_last, 0, self.given + 1), gives)
        self.streaming.set(0, gives & is_last)
        self.streaming.set(1, asks)
        multiplied = gives & is_last & (bands == self.panels)
        p.require(
            _CLAIM,
            asked.left == self.begins,
            asked.right == asks,
            hw["tables.fill"] == fills,
            hw.inverted == inverted,
            hw.multiplied == multiplied,
        )
        p.promise(_CLAIM, hw["o.valid"] == gives)

    def _follows(self, asked: Asked) -> None:
        """The invariants that tie the hardware's control to it."""
        p, hw, phase, params, folds = self._p, self._hw, self.phase, self._params, self._shape.folds
        panel, bands, panels = self.panel, self.bands, self.panels
        walks, by_column = phase(*_WALKS), phase("select", "gather")
        chosen = phase("fill_selection", "gather", "gathered", "fill_band", "room")
        in_bands = chosen | phase("select", "selected")
        self.finishing = in_bands | phase("drain") | phase("sweep") & (panel == panels)
        self.finishing |= phase("fill_pivots") & (panel == panels - 1)
        p.invariant(
            hw.fsm_state == some(choose(phase(*names), n, 0) for n, names in enumerate(_STATES)),
            hw["$signal"] == choose(walks, self.index, 0),  # the index, which has no name
            hw.final_index
            == walks & (self.index + 1 == choose(by_column, params.rows, self.words)),
            counter(p, hw, "chunk", folds) == choose(walks, self.chunk, 0),
            counter(p, hw, "column_chunk", folds) == self.column_chunk,
            counter(p, hw, "column", params.columns) == self.given,
            counter(p, hw, "band", panels) == choose(bands + chosen == panels, 0, bands + chosen),
            hw.selected == phase.at("selected", DRAIN),
            hw.streaming == self.streaming,
            self.fill.under_way == phase(*_FILLS),
            self.fill.clock == choose(phase(*_FILLS), phase.clock, 0),
            panel <= panels,
            bands <= panels,
        )
        for register, name in zip(
            ("loading", "sweeping", "selecting", "gathering"), _WALKS, strict=True
        ):
            p.invariant(hw[register] == phase(name))
        for behind, flag in delay_line(hw, "drained", DRAIN):
            after = phase("search", "drain", "selected", "gathered")
            p.invariant(flag == after & (phase.clock == behind - 1))
        p.invariant(hw.finishing == self.finishing, hw.staged == in_bands, when=~phase("idle"))
        p.invariant(panel == 0, when=phase("load"))
        p.invariant(panel != 0, when=phase("sweep"))
        p.invariant(panel < panels, when=phase("search", "fill_pivots"))
        p.invariant(panel == panels, when=in_bands | phase("drain"))
        p.invariant(bands < panels, when=in_bands)
        p.invariant(bands == 0, when=self.finishing & ~in_bands)
        p.invariant((bands == 0) | (bands == panels), when=~self.finishing)
        p.invariant(bands != 0, phase("select", "selected", "idle"), when=self.streaming)

        passing = sum(p.past(self.passes, age) for age in range(1, 5))
        begun = self.given + passing + (self.column_chunk != 0)
        loaded = self.index + (self.chunk != 0)
        owed = choose(
            phase("load"), self.words - loaded, choose(self.streaming, params.columns - begun, 0)
        )
        p.invariant(asked.owed == owed, self.streaming | (self.given + passing == 0))
        p.invariant(self.column_chunk == choose(phase("load"), self.chunk, 0), when=~self.streaming)

    @property
    def rank(self) -> list[Word]:
        return [*self.phase.rank, *falling(self.bands), *falling(self.panel)]
