"""The masked multiplier's counters. They hold no data, so that they can be doubled."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..prim.logic import count_up, delay, gate, named, select
from ..prim.wipe import address_bits
from .multiplier_plan import PUBLIC_SLOTS, SECRET_SLOTS, Blocks, MultiplierPlan
from .toeplitz import TILE_CYCLES

# What the window of diagonals takes next: nothing, or the matrix of a square's tile.
NO_MATRIX, A, A_PLUS_B, A_PLUS_C = range(4)

_WALK_CYCLES = 3  # from a walk's ``go`` to its first address
_BUFFER_CYCLES = 3  # from a tile's turn until its operands are in registers


def _later(m: Module, value: Value, name: str, cycles: int = 1) -> Signal:
    return delay(m, value, name, cycles, reset=True)


def _lookup(m: Module, index: Value, table: Sequence[int], name: str) -> Signal:
    """A register with ``table[index]``."""
    entry = Signal(range(max(2, *table) + 1), name=name, init=table[0])
    m.d.sync += entry.eq(select(index, [Const(each, len(entry)) for each in table]))
    return entry


class _Walk(wiring.Component):
    """For each job and each place in a block, the addresses of that place in the job's blocks.

    ``go`` starts the next job, or with ``in_pairs`` the next two places. The other outputs describe
    the address: it is ``valid``, it is the ``first`` or the ``last`` of its ``place``. They are all
    zero in between. ``finishing`` comes two cycles before a job's last address.
    """

    def __init__(
        self, jobs: Sequence[Blocks], places: int, *, stride: int, blocks: int, in_pairs: bool
    ) -> None:
        self._jobs, self._places, self._in_pairs = jobs, places, in_pairs
        self._origins = [block * stride for block in range(blocks)]
        super().__init__(
            {
                "go": In(1),
                "first_block": In(range(blocks)),
                "address": Out(address_bits(blocks * stride)),
                "valid": Out(1),
                "first": Out(1),
                "last": Out(1),
                "place": Out(range(places)),
                "job": Out(range(len(jobs))),
                "finishing": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        busy, last = Signal(), Signal()
        place, final_place = count_up(m, self._places, last, "this_place")
        job, _ = count_up(m, len(self._jobs), self.finishing, "this_job")
        first = _lookup(m, job, [each.first for each in self._jobs], "job_first")
        varying = _lookup(m, job, [each.varying for each in self._jobs], "job_varying")
        term = Signal(len(varying))
        m.d.comb += [last.eq(busy & (term == varying)), self.finishing.eq(last & final_place)]
        m.d.sync += [
            busy.eq(self.go | busy & ~(last & (place[0] if self._in_pairs else final_place))),
            term.eq(gate(busy, (term | ~varying) + 1 & varying)),
        ]

        block = Signal.like(self.first_block, name="block")
        m.d.sync += block.eq(gate(busy, self.first_block | first + term))
        origin = select(block, [Const(each, len(self.address)) for each in self._origins])
        next_place = _later(m, place, "next_place")
        m.d.sync += [self.address.eq(origin + next_place), self.place.eq(next_place)]
        m.d.comb += [
            self.valid.eq(_later(m, busy, "is_valid", 2)),
            self.first.eq(_later(m, busy & (term == 0), "is_first", 2)),
            self.last.eq(_later(m, last, "is_last", 2)),
            self.job.eq(job),
        ]
        return m


def _buffer_address(places: int) -> data.StructLayout:
    """Jobs take turns at the two halves of a buffer: one is filled while the other is read."""
    return data.StructLayout({"place": range(places), "half": 1})


def _gathering(lines: int, places: int) -> wiring.Signature:
    """Reads of a memory. A cycle later each line ``adds`` to a sum, which may ``keep`` its value.

    In the cycle after that, a complete sum is to ``store`` in the buffer at ``target``.
    """
    return wiring.Signature(
        {
            "address": Out(address_bits(lines)),
            "reading": Out(1),
            "adds": Out(1),
            "keep": Out(1),
            "target": Out(_buffer_address(places)),
            "store": Out(1),
        }
    )


class MultiplierControl(wiring.Component):
    """The timetable of a product. Each output is timed for the register or memory that it steers.

    A product leaves it as a reset does, but for ``capture``.
    """

    def __init__(self, plan: MultiplierPlan) -> None:
        self._plan = plan
        buffered = _buffer_address(plan.block_lines)
        super().__init__(
            {
                "start": In(1),
                "secret_slot": In(range(SECRET_SLOTS)),
                "public_slot": In(range(PUBLIC_SLOTS)),
                # For the read port: a bit for each word of a line, and the same a cycle later.
                "wants_secret": In(plan.line_words),
                "wants_product": In(plan.line_words),
                "shows_secret": Out(plan.line_words),
                "shows_product": Out(plan.line_words),
                "secret": Out(_gathering(SECRET_SLOTS * plan.lines, plan.block_lines)),
                "public": Out(_gathering(PUBLIC_SLOTS * plan.lines, plan.block_lines)),
                # The buffers' read ports, and what the tile's operands make of their lines.
                "column": Out(buffered),
                "diagonals": Out(buffered).array(2),
                "running": Out(1),
                "reading_diagonals": Out(1),
                "matrix": Out(2),
                # The sums of a row, and their way into the product.
                "accumulate": Out(1),
                "capture": Out(1, init=1),
                "source": Out(address_bits(plan.lines)),
                "fetch": Out(1),
                "target": Out(address_bits(plan.lines)),
                "store": Out(1),
                "keep": Out(1),
                "bottom": Out(1),
            }
        )

    def _gather(self, m: Module, name: str, walk: _Walk, go: Value, slot: Value) -> None:
        m.submodules[f"{name}_walk"], port = walk, getattr(self, name)
        # The slots are powers of two apart in blocks, so they take no adder.
        shift = len(walk.first_block) - len(slot)
        half = _later(m, walk.job[0], f"{name}_half", 2)
        m.d.comb += [
            walk.go.eq(go),
            walk.first_block.eq(slot << shift),
            port.address.eq(walk.address),
            port.reading.eq(walk.valid),
            port.target.eq(_later(m, Cat(walk.place, half), f"{name}_place", 2)),
            port.store.eq(_later(m, walk.last, f"{name}_complete", 2)),
        ]
        m.d.sync += [port.adds.eq(walk.valid), port.keep.eq(walk.valid & ~walk.first)]

    def _gather_both(self, m: Module, next_job: Value, done: Value) -> Value:
        """Returns when a job's secret sums are nearly complete. The first job's are the slower."""
        plan = self._plan
        slots = Signal(len(self.secret_slot)), Signal(len(self.public_slot))
        for slot, given in zip(slots, (self.secret_slot, self.public_slot), strict=True):
            slot.name = f"held_{given.name}"
            with m.If(self.start | done):
                m.d.sync += slot.eq(gate(self.start, given))
        secret = _Walk(
            [job.secret for job in plan.jobs],
            plan.block_lines,
            stride=plan.block_lines,
            blocks=SECRET_SLOTS << plan.levels,
            in_pairs=False,
        )
        # The public memory is read two lines at a time.
        public = _Walk(
            [job.public for job in plan.jobs],
            plan.block_lines,
            stride=plan.squares,
            blocks=PUBLIC_SLOTS * 2 << plan.levels,
            in_pairs=False,
        )
        self._gather(m, "secret", secret, self.start | next_job, slots[0])
        self._gather(m, "public", public, self.start | next_job, slots[1])
        return secret.finishing

    def _multiply(self, m: Module) -> Value:
        """Goes through the tiles of each square of each row of each job. Returns a row's last."""
        squares, next_job, done = self._plan.squares, Signal(), Signal()
        tile = Signal(3, name="tile")  # one-hot: A, A + B, A + C
        column, final_column = count_up(m, squares, tile[2], "this_column")
        row_ends = _later(m, tile[1] & final_column, "row_ends")
        row, final_row = count_up(m, squares, row_ends, "row")
        job_ends = named(m, row_ends & final_row, "job_ends")
        job, final_job = count_up(m, len(self._plan.jobs), job_ends, "job")
        begins = self._gather_both(m, next_job, done) & ~self.running
        m.d.comb += done.eq(job_ends & final_job)
        m.d.sync += [
            self.running.eq(begins | self.running & ~done),
            tile.eq(Cat(begins | tile[2] & ~done, tile[:2])),
            next_job.eq(begins | job_ends & (job < len(self._plan.jobs) - 2)),
        ]

        # A square's diagonals are four lines. Its tiles read the middle, the low and the high two.
        diagonal = Signal(range(2 * squares), name="diagonal", init=squares - 1)
        with m.If(tile[2]):
            next_row = Mux(final_row, squares - 1, row + squares)
            m.d.sync += diagonal.eq(Mux(final_column, next_row, diagonal - 1))
        for address, is_high in zip(self.diagonals, (tile[0] | tile[2], tile[2]), strict=True):
            m.d.sync += [
                address.place.eq(gate(self.running, diagonal + is_high)),
                address.half.eq(job[0]),
            ]
        matrix = gate(tile[0], A) | gate(tile[1], A_PLUS_B) | gate(tile[2], A_PLUS_C)
        is_later = self.running & column.any()
        m.d.sync += self.reading_diagonals.eq(self.running)
        m.d.comb += [
            self.column.place.eq(Cat(tile[1], column)),
            self.column.half.eq(job[0]),
            self.matrix.eq(_later(m, matrix, "next_matrix", _BUFFER_CYCLES - 1)),
            self.accumulate.eq(_later(m, is_later, "adding", _BUFFER_CYCLES + TILE_CYCLES)),
        ]
        return row_ends

    def _scatter(self, m: Module, row_ends: Value) -> None:
        plan = self._plan
        m.submodules.product_walk = walk = _Walk(
            [job.product for job in plan.jobs],
            plan.block_lines,
            stride=plan.block_lines,
            blocks=1 << plan.levels,
            in_pairs=True,
        )
        until_summed = _BUFFER_CYCLES + TILE_CYCLES + 1
        go = _later(m, row_ends, "scatters", until_summed - _WALK_CYCLES)
        keeps = _lookup(m, walk.job, [not job.overwrites for job in plan.jobs], "job_keeps")
        m.d.comb += [walk.go.eq(go), self.source.eq(walk.address), self.fetch.eq(walk.valid)]
        m.d.sync += [
            self.capture.eq(_later(m, go, "captures", _WALK_CYCLES - 1)),
            self.target.eq(walk.address),
            self.store.eq(walk.valid),
            self.keep.eq(walk.valid & _later(m, keeps[0], "keeps")),
            self.bottom.eq(walk.place[0]),
        ]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._scatter(m, self._multiply(m))
        m.d.sync += [
            self.shows_secret.eq(self.wants_secret),
            self.shows_product.eq(self.wants_product),
        ]
        return m
