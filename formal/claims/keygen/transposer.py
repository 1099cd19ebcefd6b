"""The public key, from columns to rows."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Const, Mux, Signal, Value
from amaranth.utils import exact_log2

from mc_hw.gates.linalg.transposer import Transposer
from mc_hw.gates.prim.logic import ceil_div, gate
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import McElieceConfig
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters

from ...harness import Harness
from ...proof import Bounded, Induction, Proof
from ..assumptions import FIRST_USE, NO_STALLS
from ..mceliece.shared import counts, cut_memories, split

_SKEWED = Mutant(Transposer._squares, "lag + distance + 1", "lag + distance")
_CROWDED = Mutant(Transposer._build, "<= self._overlap", "<= self._overlap + 1")
_EARLY_LAST = Mutant(Transposer._send, "final_chunk & final_row", "final_row")


def _latency(size: int) -> int:
    return size - 1 + exact_log2(size)


def _square(h: Harness, rows: int, columns: int, size: int, overlap: bool) -> None:
    """Follows one bit, which the solver picks, as far as the memory."""
    dut, s = h.add(Transposer(rows=rows, columns=columns, size=size, overlap=overlap))
    h.script += ["proc", "memory_collect", "cutpoint *bands/t:$mem_v2"]
    h.m.d.comb += dut.i.valid.eq(1)
    h.free(dut.i.payload)
    row, column = h.constant(range(size)), h.constant(range(size))
    bit, write = Signal(), s.bands.port.write
    with h.m.If(h.count(1, size) == column):
        h.m.d.sync += bit.eq(dut.i.payload.bit_select(row, 1))
    written = h.count(write.en, size)
    h.require(write.data.bit_select(column, 1) == bit, when=write.en & (written == row))
    h.cover(written == size)


def _places(h: Harness, rows: int, columns: int, size: int, overlap: bool) -> None:
    dut, s = h.add(Transposer(rows=rows, columns=columns, size=size, overlap=overlap))
    h.free(dut.i.valid, dut.i.payload, dut.o.ready)
    cut_memories(h)
    o, bands, chunks, low = dut.o, s.bands.port, ceil_div(columns, size), exact_log2(size)
    h.assume(~dut.i.valid, when=s.flushing | ((s.taken == 0) & ~dut.room))
    halves = 1 + overlap
    half, read_half = (s.half, s.read_half) if overlap else (Const(0), Const(0))

    def address(row: Value, half: Value, chunk: Value) -> Value:
        return (halves * chunk + half) * size + row[:low]

    step = dut.i.valid | s.flushing
    counts(h, s, "taken", size * chunks + _latency(size), step)
    h.invariant(s.flushing == (s.taken >= columns))
    h.require(s.column == h.past(gate(dut.i.valid, dut.i.payload)))
    place = h.past(s.taken - _latency(size))
    h.require(bands.write.en == h.past(step) & (place >= 0))
    h.require(bands.write.addr == address(place, half, place[low:]), when=bands.write.en)

    # The bands that wait, and the one that comes in, lie in different halves.
    filling = (s.taken != 0) + s.stored_in1 + s.stored
    h.invariant(filling <= 1, s.waiting + filling <= halves, half ^ read_half == s.waiting % halves)
    h.require(~dut.room, when=filling)
    h.require(s.waiting < halves, when=bands.write.en)

    advance = h.let(~o.valid | o.ready)
    reads = h.let(advance & (s.waiting != 0))
    row_ends, ends = s.chunk == chunks - 1, s.row == rows - 1
    counts(h, s, "chunk", chunks, reads)
    counts(h, s, "row", rows, reads & row_ends)
    band_ends = reads & row_ends & (ends | (s.row % size == size - 1))
    h.require(s.waiting == h.past(s.waiting + s.stored - band_ends))
    h.require(bands.read.addr == address(s.row, read_half, s.chunk), bands.read.en == advance)
    keep = Cat(s.chunk * size + 8 * byte < columns for byte in range(size // 8))
    moved = h.past(advance, 2) & h.past(advance)
    h.require(o.valid == h.past(reads, 2), when=moved)
    word = Cat(h.past(bands.read.data), h.past(Cat(keep, row_ends & ends), 2))
    h.require(o.p.as_value() == word, when=moved & o.valid)
    h.require(o.valid, o.p.as_value() == h.past(o.p.as_value()), when=h.past(~advance))
    h.cover(transfer(o) & o.p.last)


def _whole(h: Harness, *, stalls: bool, overlap: bool) -> None:
    rows, columns, size = 17, 10, 8
    dut, _ = h.add(Transposer(rows=rows, columns=columns, size=size, overlap=overlap))
    bands = [[h.constant(size) for _ in range(columns)] for _ in range(ceil_div(rows, size))]
    words = [column for band in bands for column in band]
    sent, cycle = h.count(dut.i.valid, len(words)), h.count(1, 255)
    may = Mux(Cat(sent == at for at in range(0, len(words), columns)).any(), dut.room, 1)
    h.m.d.comb += [
        dut.i.valid.eq(may & (sent != len(words)) & ~(stalls & (cycle % 4 == 3))),
        dut.i.payload.eq(Cat(words).word_select(sent, size)),
    ]
    expected = []
    for row in range(rows):
        bits = Cat(*(column[row % size] for column in bands[row // size]), [0] * (-columns % size))
        expected += split(bits, size)
    # Long enough for the third band to wait for room.
    h.m.d.comb += dut.o.ready.eq((cycle > 72) & (cycle % 4 != 3) if stalls else 1)
    received = h.count(transfer(dut.o), len(expected))
    word = Cat(Cat(expected).word_select(received, size), 1, received == len(expected) - 1)
    h.require(received < len(expected), dut.o.p.as_value() == word, when=dut.o.valid)
    h.cover(received == len(expected))


def _described(rows: int, columns: int, size: int, overlap: bool) -> str:
    return f"{rows} x {columns}, in bands of {size}{'' if overlap else ', one at a time'}"


def proofs() -> Iterator[Proof]:
    for name, stalls, overlap, cycles, mutant in (
        ("whole", False, True, 100, _SKEWED),
        ("whole-stalled", True, True, 136, _CROWDED),
        ("whole-single-band", True, False, 184, _CROWDED),
    ):
        yield Proof(
            name=f"transposer/{name}",
            claim="Any matrix comes out row by row, each filled up with zeros",
            config=_described(17, 10, 8, overlap),
            size="reduced",
            build=partial(_whole, stalls=stalls, overlap=overlap),
            method=Bounded(cycles),
            assumptions=(
                FIRST_USE,
                "one pattern of stalls, which fills the memory" if stalls else NO_STALLS,
            ),
            mutants=(mutant,),
        )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    rows, columns, size = params.rows, params.columns, config.block
    overlap = config.folds == 1
    described = _described(rows, columns, size, overlap)
    yield Proof(
        name=f"transposer/square/{params.name}",
        claim="Each bit of the first square goes into the memory with row and column exchanged",
        config=described,
        build=partial(_square, rows=rows, columns=columns, size=size, overlap=overlap),
        shallow=partial(_square, rows=8, columns=64, size=8, overlap=overlap),
        method=Bounded(size + _latency(size) + 2),
        assumptions=("a column in every cycle", "the output is not ready"),
        mutants=(_SKEWED,),
    )
    yield Proof(
        name=f"transposer/places/{params.name}",
        claim="The squares' words go to their rows' places where no band waits, and "
        "the rows are read from there in order, with the right `keep` and `last`",
        config=described,
        build=partial(_places, rows=rows, columns=columns, size=size, overlap=overlap),
        method=Induction(2),
        assumptions=("a band begins only when there is room, and has no column too many",),
        mutants=(_CROWDED, _EARLY_LAST),
    )
