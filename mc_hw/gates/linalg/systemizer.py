"""The systematic form of a matrix over GF(2)."""

from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...checks import check_choice, check_range
from ..prim.declassify import declassify
from ..prim.logic import Pipeline, count_up, gate, named
from ..prim.ram import WipedMemory
from ..prim.streams import SkidBuffer, transfer
from ..prim.wipe import Wipeable, address_bits
from .eliminator import Eliminator
from .systemizer_schedule import SCHEDULES, Plan


class _Place(NamedTuple):
    """Where a walk through a part of the matrix stands."""

    address: Value
    row: Value
    mask: Value  # the word's bits that lie inside the part
    final_word: Value
    last: Value


class Systemizer(Wipeable):
    """Brings a matrix (A | B) over GF(2) to the form (I | T), unless the square A is singular.

    1. Send the ``rows`` rows of A to ``i``.
    2. Take a word from ``verdict``. If its ``singular`` is set, send no B: the next A is due.
    3. Send the rows of B, of ``columns - rows`` bits each, to ``i``.
    4. Take the rows of T = A⁻¹B from ``o``.

    A square matrix ends with its verdict. Each row of A, B and T begins a new word of ``width``
    bits, and has its first column in bit 0. The spare bits of a row's final word are ignored in A
    and B, and zero in T.

    Model: Gaussian elimination.
    Proofs: ``systemizer/*``.
    Latency: with a = ⌈rows / width⌉ and b words in a row of B, the check takes about a³·width / 3
    cycles, or half as many again with ``"spea"``. The finish takes about a²·b·width, and
    a³·width / 2 more with ``"hea"``. Neither depends on the matrix.
    Throughput: words move at one a cycle, one matrix at a time.

    Parameters
    ----------
    rows : int
        Rows of the matrix, at least 1.
    columns : int
        Columns of A and B together, at least ``rows``.
    width : int
        Bits in a word, at least 2. The processor array is ``width`` by ``width``.
    schedule : str
        ``"hea"``, ``"spea"`` or ``"dpea"``, as described below.

    Attributes
    ----------
    i : In(stream), secret
        Words of ``width`` bits. Ready for A when idle, and for B once a good verdict is taken.
    verdict : Out(stream), public
        ``singular``, the only bit that is declassified. Valid when the check has run to its end.
        May stall.
    o : Out(stream), secret
        T in ``data``, with ``last`` on the final word. May stall.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    The schedules are the early-abort ones of Chen et al., "Complete and Improved FPGA
    Implementation of Classic McEliece" (TCHES 2022):

    - ``"hea"`` checks by forward elimination, and then eliminates the whole matrix afresh.
    - ``"spea"`` checks by full elimination, and repeats its row operations on B.
    - ``"dpea"`` checks by forward elimination, repeats that on B, and substitutes back.

    The phases are ``taking_left``, ``padding`` A to whole tiles, ``checking``, the verdict,
    ``taking_right``, the finish, and ``sending``.
    """

    def __init__(self, *, rows: int, columns: int, width: int, schedule: str) -> None:
        check_range("rows", rows, 1)
        check_range("columns", columns, rows)
        check_range("width", width, 2)
        check_choice("schedule", schedule, SCHEDULES)
        self._rows, self._columns = rows, columns
        self._plan = Plan(rows=rows, columns=columns, width=width, schedule=schedule)
        self._depth = self._plan.blocks * self._plan.height
        super().__init__(
            {
                "i": In(stream.Signature(width)),
                "verdict": Out(stream.Signature(data.StructLayout({"singular": 1}))),
                "o": Out(stream.Signature(data.StructLayout({"data": width, "last": 1}))),
            },
            deepest_memory=self._depth,
        )
        # Zeros enter the array only once the memory is clear.
        self.wipe_cycles += 2 * width

    def _build(self, m: Module) -> None:
        plan, rows = self._plan, self._rows
        matrix = self._add(m, "matrix", WipedMemory(shape=plan.width, depth=self._depth))
        engine = self._add(m, "engine", Eliminator(plan))
        m.d.comb += [
            matrix.read.addr.eq(engine.address),
            matrix.read.en.eq(1),
            engine.word.eq(matrix.read.data),
            matrix.write.addr.eq(engine.write.address),
            matrix.write.data.eq(engine.write.word),
            matrix.write.en.eq(engine.write.enable),
        ]

        # Rows and columns of the identity fill A up to whole tiles.
        taking_left, padding, checking = Signal(init=1), Signal(), Signal()
        step = named(m, taking_left & self.i.valid | padding, "left_step")
        left = self._walk(m, "left", step, first_block=0, rows=plan.height, columns=rows)
        unit = Const(1) << (left.row - (plan.height - plan.width))[: address_bits(plan.width)]
        word = Mux(padding, gate(left.final_word, unit), self.i.payload & left.mask)
        with m.If(step):
            m.d.comb += [
                matrix.write.addr.eq(left.address),
                matrix.write.data.eq(word),
                matrix.write.en.eq(1),
                engine.check.eq(left.last),
            ]
            with m.If(left.last):
                m.d.sync += [taking_left.eq(0), padding.eq(0), checking.eq(1)]
            with m.Elif(left.final_word & (left.row == rows - 1)):
                m.d.sync += [taking_left.eq(0), padding.eq(1)]

        # Until the check has ended, the engine's bit would tell which phase failed.
        singular = declassify(m, self.verdict.valid & engine.singular, "the matrix is singular")
        m.d.comb += [self.i.ready.eq(taking_left), self.verdict.p.singular.eq(singular)]
        with m.If(checking & engine.done):
            m.d.sync += [checking.eq(0), self.verdict.valid.eq(1)]
        with m.If(transfer(self.verdict)):
            m.d.sync += [self.verdict.valid.eq(0), taking_left.eq(singular | (plan.right == 0))]
        if plan.right:
            self._finish(m, matrix, engine, transfer(self.verdict) & ~singular, checking)
            with m.If(transfer(self.o) & self.o.p.last):
                m.d.sync += taking_left.eq(1)

    def _finish(
        self, m: Module, matrix: WipedMemory, engine: Eliminator, start: Value, checking: Value
    ) -> None:
        """Take B, and give T from the same place."""
        buffer = self._add(m, "buffer", SkidBuffer(self.o.payload.shape()))
        wiring.connect(m, buffer.o, wiring.flipped(self.o))
        pipe, taking_right, sending = Pipeline(m, buffer.i), Signal(), Signal()
        step = named(m, taking_right & self.i.valid | sending & pipe.advance, "right_step")
        # The rows that pad A are never added to others, so B needs none.
        size = {"rows": self._rows, "columns": self._columns - self._rows}
        right = self._walk(m, "right", step, first_block=self._plan.bands, **size)
        with m.If(start):
            m.d.sync += taking_right.eq(1)
        with m.If(engine.done & ~checking):
            m.d.sync += sending.eq(1)
        with m.If(step & right.last):
            m.d.sync += [taking_right.eq(0), sending.eq(0)]

        with m.If(taking_right):
            m.d.comb += [
                self.i.ready.eq(1),
                matrix.write.addr.eq(right.address),
                matrix.write.data.eq(self.i.payload & right.mask),
                matrix.write.en.eq(self.i.valid),
                engine.finish.eq(self.i.valid & right.last),
            ]
        with m.If(sending):
            m.d.comb += matrix.read.addr.eq(right.address)
        m.d.comb += [
            matrix.read.en.eq(pipe.advance),
            buffer.i.valid.eq(pipe.control(sending, "fetched")),
            buffer.i.payload.eq(Cat(matrix.read.data, pipe.control(right.last, "fetched_last"))),
        ]

    def _walk(
        self, m: Module, name: str, step: Value, *, first_block: int, rows: int, columns: int
    ) -> _Place:
        """Go row by row through a part of the matrix, which is stored block by block."""
        height, width = self._plan.height, self._plan.width
        whole_words, final_bit = divmod(columns - 1, width)
        _, final_word = count_up(m, whole_words + 1, step, f"{name}_word")
        row, final_row = count_up(m, rows, step & final_word, f"{name}_row")
        origin = first_block * height
        address = Signal(address_bits(self._depth), init=origin, name=f"{name}_address")
        with m.If(step):
            next_row = Mux(final_row, origin, origin + row + 1)
            m.d.sync += address.eq(Mux(final_word, next_row, address + height))
        mask = Mux(final_word, (2 << final_bit) - 1, (1 << width) - 1)
        return _Place(address, row, mask, final_word, final_word & final_row)
