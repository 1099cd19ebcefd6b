"""The public key from the parity-check matrix, of which only the left square is ever held.

A word of the memory is a column of that square. Read as the rows of a matrix, the words are
inverted in place, a panel of ``block`` bits in each sweep. Pivots stay where they are, so the
inverse comes out with its words and its bits permuted. The key is then the inverse times the other
columns, which stream past ``block`` rows of it at a time.

With ``folds``, a word passes in that many chunks. Panel p is tile p // folds of chunk p % folds.
"""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ...gates.linalg.four_russians import TABLE_DEPTH, TableProduct
from ...gates.prim.logic import ceil_div, count_up, delay, gate, named, or_all, select
from ...gates.prim.ram import WipedMemory
from ...gates.prim.wipe import Wipeable, address_bits
from ...spec import McElieceParameters
from .pivot_tracker import PivotTracker

# Cycles from an index into the order of the words until its word is there, and until it is used up.
_FETCH, _DRAIN = 5, 12


class KeyMatrix(Wipeable):
    """``invert`` asks for the left columns and ends with ``inverted``, ``failed`` and ``pivots``.

    After a success, ``multiply`` asks for the right columns once for each band of the key, when
    there is ``room`` for it, and gives the band's columns on ``o``. It ends with ``multiplied``.
    A column must stay for ``folds`` cycles. ``paired`` is that of the ``TableProduct``.

    Proofs: ``matrix/*``, ``pivots/*``, ``table-product/*``.
    """

    def __init__(
        self, params: McElieceParameters, block: int, folds: int = 1, *, paired: bool = False
    ) -> None:
        self._params, self._block, self._folds, self._paired = params, block, folds, paired
        self._panels = ceil_div(params.rows, block)
        self._tiles, self._chunk_bits = ceil_div(self._panels, folds), exact_log2(folds)
        self._words = params.rows + params.spare_columns
        self._staging = self._words + -self._words % block
        super().__init__(
            {
                **dict.fromkeys(("invert", "multiply", "room"), In(1)),
                **dict.fromkeys(("wants_left", "wants_right", "inverted", "failed"), Out(1)),
                "multiplied": Out(1),
                "pivots": Out(64),
                "columns": In(stream.Signature(params.rows, always_ready=True)),
                "o": Out(stream.Signature(block, always_ready=True)),
            },
            deepest_memory=max(TABLE_DEPTH, max(2, folds) * (self._staging + block)),
        )
        self.wipe_cycles += 2 * block

    def _build(self, m: Module) -> None:
        block = self._block
        self._search = search = self._add(m, "search", PivotTracker(self._params, block))
        tables = TableProduct(
            size=block,
            tiles=self._tiles,
            fetch_cycles=_FETCH,
            folds=self._folds,
            paired=self._paired,
        )
        self._tables = self._add(m, "tables", tables)
        depth = self._folds * (self._staging + block)
        self._banks = [
            self._add(m, f"bank{tile}", WipedMemory(shape=block, depth=depth))
            for tile in range(self._tiles)
        ]
        m.d.comb += [self.failed.eq(search.failed), self.pivots.eq(search.pivots)]
        self._loading = Signal(name="loading")
        self._sweeping = Signal(name="sweeping")
        self._selecting = Signal(name="selecting")
        self._gathering = Signal(name="gathering")
        self._streaming = Signal(name="streaming")
        self._staged = Signal(name="staged")  # the tables are filled from beyond the words
        self._arriving = Signal(name="arriving")  # a chunk of a column is there
        self._column_chunk, self._column_ends = self._count_chunks(
            m, self._arriving, "column_chunk"
        )
        m.d.comb += self._arriving.eq(self.columns.valid | (self._column_chunk != 0))
        self._control(m)

    def _count_chunks(self, m: Module, step: Value, name: str) -> tuple[Value, Value]:
        chunk, final = count_up(m, self._folds, step, name)
        return chunk[: self._chunk_bits], final

    def _control(self, m: Module) -> None:
        params, search, tables = self._params, self._search, self._tables
        walks = Cat(self._sweeping, self._selecting, self._gathering)
        index, final_index = Signal(range(self._words)), Signal()
        step = walks.any() | (self._loading & self._arriving)
        self._chunk, self._word_ends = self._count_chunks(m, step, "chunk")
        with m.If(step & self._word_ends):
            limit = Mux(self._selecting | self._gathering, params.rows, self._words)
            m.d.sync += [
                index.eq(gate(~final_index, index + 1)),
                final_index.eq(index == limit - 2),
            ]
        walked = final_index & self._word_ends & (~self._loading | self._arriving)
        with m.If(walked):
            m.d.sync += [walks.eq(0), self._loading.eq(0)]
        drained = delay(m, walked, "drained", _DRAIN, reset=True)
        selected = Signal()
        _, final_column = count_up(m, params.columns, self.o.valid, "column")
        next_band = Signal()
        band, _ = count_up(m, self._panels, next_band, "band")
        finishing = Signal()

        with m.FSM():
            with m.State("idle"):
                m.d.sync += [finishing.eq(self.multiply), self._staged.eq(0)]
                with m.If(self.invert):
                    m.d.comb += [self.wants_left.eq(1), search.begin.eq(1)]
                    m.d.sync += self._loading.eq(1)
                    m.next = "sweep"
                with m.If(self.multiply):
                    m.d.comb += tables.fill.eq(1)
                    m.next = "fill_pivots"
            with m.State("sweep"):
                with m.If(drained & finishing):
                    m.d.sync += [self._selecting.eq(1), self._staged.eq(1)]
                    m.next = "select"
                with m.Elif(drained):
                    m.d.comb += search.close.eq(1)
                with m.If(search.closed & search.final_panel):
                    m.d.comb += self.inverted.eq(1)
                    m.next = "idle"
                with m.Elif(search.closed):
                    m.d.comb += tables.fill.eq(1)
                    m.next = "fill_pivots"
            with m.State("fill_pivots"):
                with m.If(tables.filled):
                    m.d.comb += search.advance.eq(1)
                    m.d.sync += self._sweeping.eq(1)
                    m.next = "sweep"
            # A band: the tables first pick its bits out of the inverse, and then hold those.
            with m.State("select"):
                with m.If(drained):
                    m.d.sync += selected.eq(1)
                with m.If(selected & ~self._streaming):
                    m.d.comb += [tables.fill.eq(1), next_band.eq(1)]
                    m.d.sync += selected.eq(0)
                    m.next = "gather"
            with m.State("gather"):
                with m.If(tables.filled):
                    m.d.sync += self._gathering.eq(1)
                with m.If(drained):
                    m.d.comb += tables.fill.eq(1)
                    m.next = "fill_band"
            with m.State("fill_band"):
                with m.If(tables.filled):
                    m.next = "stream"
            with m.State("stream"):
                with m.If(self.room):
                    m.d.comb += self.wants_right.eq(1)
                    m.d.sync += [self._streaming.eq(1), self._selecting.eq(band != 0)]
                    with m.If(band != 0):
                        m.next = "select"
                    with m.Else():
                        m.next = "idle"
        with m.If(self.o.valid & final_column):
            m.d.sync += self._streaming.eq(0)
            m.d.comb += self.multiplied.eq(band == 0)
        self._datapath(m, index, band, finishing)

    def _datapath(self, m: Module, index: Value, band: Value, finishing: Value) -> None:
        block, search, tables, banks = self._block, self._search, self._tables, self._banks
        low, chunk_bits = exact_log2(block), self._chunk_bits
        by_column = self._selecting | self._gathering
        filling = ~self._sweeping & ~by_column
        m.d.comb += [
            search.walk.eq(self._sweeping),
            search.step.eq(self._word_ends),
            search.column.eq(Mux(by_column, index, Cat(tables.row, search.panel))),
        ]
        # `search.word` comes two cycles behind the index, and `search.terms` three.
        staged = delay(m, Mux(self._staged & filling, Cat(tables.row, 1), 0), "staged_row", 3)
        fetched = delay(m, search.word, "fetched")
        address = Mux(staged[-1], Cat(staged[:low], Const(self._staging >> low)), fetched)
        chunk = delay(m, Mux(filling, tables.row_chunk, self._chunk), "fetched_chunk", 3)
        address = delay(m, Cat(chunk, address), "read_address")
        return_address = delay(m, address, "write_address")
        words = Cat(bank.read.data for bank in banks)

        # The pivots go into the tables with the identity added, which leaves in a word's panel
        # the terms that cleared it: that is the inverse, growing in place.
        def in_panel(address: Value) -> Value:
            return address[:chunk_bits] == search.panel[:chunk_bits]

        unit = 1 << delay(m, tables.row, "unit_row", _FETCH - 1)
        unit = delay(m, gate(~self._staged & in_panel(address), unit), "unit")
        panels = delay(m, Cat(search.panel[chunk_bits:] == n for n in range(self._tiles)), "panels")
        gathering = delay(m, self._gathering, "gathered", _FETCH, reset=True)
        column = self._chunk_of_column(m)
        streamed = Cat(self._column_chunk, column)
        others = Mux(self._streaming, streamed, Cat(chunk, search.terms.replicate(self._tiles)))
        passed = self._streaming & self._arriving & self._column_ends
        m.d.comb += [
            tables.rows.eq(words ^ Cat(gate(chosen, unit) for chosen in panels)),
            Cat(tables.chunk, tables.vectors).eq(
                Mux(gathering, Cat(return_address[:chunk_bits], words), others)
            ),
            self.o.valid.eq(delay(m, passed, "valid", 4, reset=True)),
            self.o.payload.eq(tables.total),
        ]

        place, bits, placing = self._stage(m, index, band, by_column & self._word_ends)
        arrives = self._loading & self._arriving
        updating = delay(m, self._sweeping, "updating", _FETCH, reset=True)
        target = Mux(self._loading, Cat(self._chunk, index), return_address)
        fresh = Mux(self._loading, column, words ^ tables.products)
        staging = Cat(place[low:][:chunk_bits], Const(0, chunk_bits))[:chunk_bits]
        staging = Cat(staging, place[:low], Const(self._staging >> low))
        for tile, bank in enumerate(banks):
            m.d.comb += [
                bank.read.addr.eq(address),
                bank.write.addr.eq(Mux(placing, staging, target)),
                bank.write.data.eq(Mux(placing, bits, fresh.word_select(tile, block))),
                bank.write.en.eq(
                    arrives | updating | (placing & (place[low + chunk_bits :] == tile))
                ),
            ]
        # What is written goes on to the search of the next panel.
        candidate = arrives | delay(m, search.walks_candidate, "candidate", _FETCH, reset=True)
        written = (arrives | updating) & ~finishing & in_panel(target)
        m.d.comb += [
            search.i.valid.eq(delay(m, written, "written", 2, reset=True)),
            search.i.p.word.eq(delay(m, target[chunk_bits:], "written_word", 2)),
            search.i.p.candidate.eq(delay(m, candidate, "written_candidate", 2, reset=True)),
            search.i.p.bits.eq(
                delay(m, or_all(map(gate, panels, (bank.pending for bank in banks))), "panel_bits")
            ),
        ]

    def _chunk_of_column(self, m: Module) -> Value:
        size = self._block * self._tiles * self._folds
        column = Cat(self.columns.payload, Const(0, size - self._params.rows))
        panels = [column[start : start + self._block] for start in range(0, size, self._block)]
        chunks = [Cat(panels[chunk :: self._folds]) for chunk in range(self._folds)]
        return named(m, select(self._column_chunk, chunks), "column_bits")

    def _stage(
        self, m: Module, index: Value, band: Value, active: Value
    ) -> tuple[Value, Value, Value]:
        """The tables' next contents, a row of one tile at a time: where, what, and whether."""
        low = exact_log2(self._block)
        rank = delay(m, self._rank(m, self._search.word), "rank", _FETCH - 1)
        chosen = named(m, gate(rank[low:] == band, 1 << rank[:low]), "chosen")
        chosen = delay(m, chosen, "selection")
        lag = _FETCH + 4
        gathered = delay(m, self._gathering, "summed", lag, reset=True)
        return (
            delay(m, index, "place", lag + 1),
            delay(m, Mux(gathered, self._tables.total, chosen), "staged_bits"),
            delay(m, active, "placing", lag + 1, reset=True),
        )

    def _rank(self, m: Module, word: Value) -> Value:
        """A pivot column's row of the key, two cycles later: its number among the pivot columns."""
        params = self._params
        bits = max(address_bits(params.rows), exact_log2(self._block))
        word = Cat(word, Const(0, bits))[: max(bits, len(word))]
        if not params.semi_systematic:
            return delay(m, word, "unmoved", 2)
        first = params.rows - params.mu
        skipped = Cat(~self.pivots[j] & (word > first + j) for j in range(params.nu))
        skipped = delay(m, skipped, "skipped")
        counts = [
            delay(m, sum(skipped[start : start + 8]), f"skips{start // 8}")
            for start in range(0, params.nu, 8)
        ]
        return (delay(m, word, "unmoved", 2) - sum(counts))[:bits]
