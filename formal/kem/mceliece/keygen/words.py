"""The matrix's words: what is read, multiplied and written, as in ``matrix_route``."""

from mc_hw.spec import McElieceParameters

from ....logic.word import Word, choose, join, select
from ...contracts.memories import Access, is_written, pending, reads, writes
from ...monitor import Monitor, Scope
from .matrix_route import is_skipped
from .schedule import Schedule
from .search import Search
from .table_product import FETCH, Shape

_READS = "It reads the words of a sweep, the pivots of a panel or of all, and what it has staged"
_WRITES = "It writes the columns, each word plus its product, and the tables' next rows"
_TABLES = "The tables get the pivots with the identity added, or else what has been staged"
_VECTORS = "The vectors are a word's terms, a word of the inverse, or a column; never during a fill"
_SEARCHED = "The search gets the panel's bits of each word that is written"
_RANK = "A pivot's row of the key is its number, less the columns before it that have no pivot"
_STAGED = 10  # cycles from a step until its row is staged


class Words:
    """A word's chunks lie side by side. Beyond the words, the tables' next rows are staged."""

    def __init__(
        self,
        p: Monitor,
        hw: Scope,
        params: McElieceParameters,
        shape: Shape,
        at: Schedule,
        search: Search,
    ) -> None:
        self._p, self._hw, self._params, self._shape = p, hw, params, shape
        self._at, self._search, self._tables = at, search, hw / "tables"
        self._banks = [hw / f"bank{tile}" for tile in range(shape.tiles)]
        self._staging = at.words + -at.words % shape.block
        self._words = join([bank["reads.0.data"] for bank in self._banks], shape.block)
        panels = hw["columns.payload"][: shape.block * shape.tiles * shape.folds].pieces(
            shape.block
        )
        chunks = [join(panels[chunk :: shape.folds], shape.block) for chunk in range(shape.folds)]
        self._column = select(at.column_chunk, chunks)
        self._read()
        self._multiply()
        self._write()

    def _address(self, word: Word, chunk: Word) -> Word:
        return (word * self._shape.folds + chunk)[: len(self._banks[0]["write.addr"].bits)]

    def _read(self) -> None:
        p, at, shape, tables, lag = self._p, self._at, self._shape, self._tables, FETCH - 1
        phase, word = at.phase, p.past(self._search.word, lag - 2)
        row, chunk = tables.row, tables.row_chunk
        pivots, staged = (at.fill.asks & phase("fill_pivots"), at.fill.asks & ~phase("fill_pivots"))
        accesses = (
            Access(
                p.past(phase("sweep", "gather"), lag), self._address(word, p.past(at.chunk, lag))
            ),
            Access(p.past(pivots, lag), self._address(word, p.past(chunk, lag))),
            Access(
                p.past(staged, lag),
                self._address(p.past(row, lag) + self._staging, p.past(chunk, lag)),
            ),
        )
        # Within a sweep each word comes once, and a gather writes only what is staged.
        is_fresh = at.fill.asks | phase.at("sweep", 0) | phase.at("gather", 0)
        for bank in self._banks:
            reads(p, _READS, bank, *accesses)
            p.require(_READS, ~is_written(p, bank), when=is_fresh)

        tile, own_chunk = divmod(at.panel[:], shape.folds)
        unit = p.past(choose(pivots & (chunk == own_chunk), p.word(1) << row, 0), FETCH)
        takes, hw = p.past(at.fill.asks, FETCH), self._hw
        # The narrow signals first: a solver would find that anew for each bit of a word.
        p.require(_TABLES, hw.unit == unit, when=takes)
        p.require(_TABLES, hw.panels == p.word(1) << tile, when=takes & (unit != 0))
        units = join([choose(chosen, hw.unit, 0) for chosen in hw.panels], shape.block)
        p.require(_TABLES, tables.rows == self._words ^ units)

    def _multiply(self) -> None:
        p, at, shape, tables = self._p, self._at, self._shape, self._tables
        terms = join([self._search.terms] * shape.tiles, shape.block)
        uses = (
            (p.past(at.phase("sweep"), 3), p.past(at.chunk, 3), terms),
            (p.past(at.phase("gather"), FETCH), p.past(at.chunk, FETCH), self._words),
            (at.streaming & at.arrives, at.column_chunk, self._column),
        )
        for when, chunk, vectors in uses:
            is_right = [tables.vectors == vectors, ~at.fill.under_way, ~tables.fill]
            p.require(_VECTORS, *is_right, tables.chunk == chunk, when=when)
        p.promise(_VECTORS, self._hw["o.payload"] == tables.total)

    def _rank(self) -> Word:
        """That of the search's word two cycles ago, in the hardware's groups of eight."""
        p, hw, params, word = self._p, self._hw, self._params, self._search.word
        if not params.semi_systematic:
            return p.past(word, 2)
        p.becomes(_RANK, hw.skipped, join(is_skipped(params, self._search.pivots, word)))
        counts = [hw[f"skips{n}"] for n in range(-(-params.nu // 8))]
        for count, group in zip(counts, hw.skipped.pieces(8), strict=True):
            p.becomes(_RANK, count, sum(group))
        p.invariant(hw.unmoved == p.past(word, 2), when=p.past(1, 3))
        return hw.unmoved - sum(counts)

    def _write(self) -> None:
        p, hw, at, shape = self._p, self._hw, self._at, self._shape
        phase, block, folds = at.phase, shape.block, shape.folds
        loads, sweeps = phase("load") & at.arrives, p.past(phase("sweep"), FETCH)
        word, chunk = p.past(self._search.word, FETCH - 2), p.past(at.chunk, FETCH)
        swept = self._words ^ self._tables.products

        bits = max((self._params.rows - 1).bit_length(), (block - 1).bit_length())
        band, row = divmod(p.past(self._rank()[:bits], _STAGED - 4), block)
        selected = choose(band == at.bands, p.word(1) << row, 0)
        panel, place = divmod(p.past(at.index, _STAGED), block)
        staged = self._address(place + self._staging, panel % folds)
        selects, gathers = (
            p.past(phase(name) & (at.chunk == folds - 1), _STAGED) for name in ("select", "gather")
        )
        for tile, bank in enumerate(self._banks):
            is_ours = panel // folds == tile
            writes(
                p,
                _WRITES,
                bank,
                Access(loads, self._address(at.index, at.chunk), self._column.pick(tile, block)),
                Access(sweeps, self._address(word, chunk), swept.pick(tile, block)),
                Access(selects & is_ours, staged, selected),
                Access(gathers & is_ours, staged, p.past(self._tables.total)),
            )
            pending(p, bank, ours=False)

        own_tile, own_chunk = divmod(at.panel[:], folds)
        is_swept = sweeps & ~at.finishing & (chunk == own_chunk)
        is_candidate = loads | p.past(at.index < self._search.left, FETCH)
        fresh = select(own_tile, [bank["write.data"] for bank in self._banks])
        i, enters = hw / "search.i", p.past(loads & (at.chunk == 0) | is_swept, 2)
        number = choose(loads, at.index, word)[
            : len(self._banks[0]["write.addr"].bits) - (folds - 1).bit_length()
        ]
        p.promise(_SEARCHED, i.valid == enters)
        p.promise(
            _SEARCHED,
            i["payload.word"] == p.past(number, 2)[: len(i["payload.word"].bits)],
            i["payload.candidate"] == p.past(is_candidate, 2),
            i["payload.bits"] == p.past(fresh[:block], 2),
            when=enters,
        )
