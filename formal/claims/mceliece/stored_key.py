"""Encode on a stored public key."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Mux, Value
from amaranth.utils import exact_log2

from mc_hw.gates.goppa.stored_key import StoredKey
from mc_hw.gates.prim.logic import ceil_div, gate, select, xor_all
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import McElieceConfig
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters

from ...harness import Harness, Scope
from ...proof import Bounded, Induction, Proof
from ..assumptions import FIRST_USE
from .shared import counts, cut_memories

_UNSKEWED = Mutant(StoredKey._access, "n - turn", "n + turn")
_NO_IDENTITY = Mutant(StoredKey._sum, "(position[slab_bits:] == slab)", "(slab == 0)")
_ROWS, _COLUMNS, _SLAB = 34, 20, 32


def _whole(h: Harness) -> None:
    """Follows one row, which the solver picks."""
    rows, columns = _ROWS, _COLUMNS
    dut, _ = h.add(StoredKey(rows=rows, columns=columns, weight=2, slab=_SLAB))
    row, bits, words = h.constant(range(rows)), h.constant(24), 3
    positions = [h.constant(range(rows + columns)) for _ in range(2)]
    h.assume(Cat(row < rows, *(position < rows + columns for position in positions)).all())
    word = h.count(dut.key.valid, words, wrap=True)
    sent = h.count(dut.key.valid & (word == words - 1), rows)
    drawn = h.count(dut.positions.valid, 2)
    h.m.d.comb += [
        dut.key.valid.eq(sent != rows),
        dut.key.payload.eq(Mux(sent == row, bits.word_select(word, 8), h.any(8))),
        dut.positions.valid.eq(h.count(dut.stored, 1) & (drawn != 2)),
        dut.positions.payload.eq(Mux(drawn, *positions[::-1])),
    ]
    # Long enough for the second slab's sum to wait for the first.
    h.m.d.comb += dut.o.ready.eq(h.count(dut.o.valid, 4) == 4)
    whole_row = Cat(h.let(1 << row, rows), bits)
    expected = xor_all(whole_row.bit_select(position, 1) for position in positions)
    received, size, o = h.count(transfer(dut.o), 5), 5, dut.o
    h.require(o.p.data.bit_select(row[:3], 1) == expected, when=o.valid & (received == row[3:]))
    h.require(received < size, o.p.keep, o.p.last == (received == size - 1), when=o.valid)
    h.require(o.p.data[rows % 8 :] == 0, when=o.valid & o.p.last)
    h.cover((received == size) & expected)


def _rows_go_in(h: Harness, s: Scope, rows: int, row_bits: int, slab: int) -> None:
    key, banks = s.port.key, [bank.port for bank in s.series("bank", s.port.banks)]
    count, group, words = len(banks), len(s.bit), row_bits // len(banks)
    counts(h, s, "row_word", words, key.valid)
    counts(h, s, "row", rows, key.valid & s.row_word_final)
    h.invariant(s.bit == 1 << s.row % group, s.turn == s.row // group % count)
    h.invariant(s.first == s.row // slab * words)
    loaded, word, turn, bit = (h.past(each, 2) for each in (key.valid, key.payload, s.turn, s.bit))
    first = h.past((s.first + s.row_word) * count, 2)
    for n, bank in enumerate(banks):
        lane = h.let(n - turn, len(turn))
        h.require(bank.write.en == loaded)
        h.require(h.past(bank.read.addr) == first + lane, when=loaded)
        h.require(bank.write.addr == first + lane, when=loaded)
        changed = bank.read.data & ~bit | gate(word.bit_select(lane, 1), bit)
        h.require(bank.write.data == changed, when=loaded)


def _columns_come_out(h: Harness, s: Scope, rows: int, columns: int, slab: int) -> Value:
    """Returns what a step adds to the sum, six cycles later."""
    banks, row_bits = [bank.port for bank in s.series("bank", s.port.banks)], columns + -columns % 8
    position, number = h.past(s.listed.port.read.data, 5), h.past(s.slab, 6)
    h.assume(s.listed.port.read.data < rows + columns)
    stepped, column = h.past(s.step, 6), h.let(position - rows, range(columns))
    in_key = h.let(stepped & (position >= rows))
    for bank in banks:
        h.require(h.past(bank.read.addr, 3) == number * row_bits + column, when=in_key)
    words, lane = [h.past(bank.read.data, 2) for bank in banks], column[: exact_log2(len(banks))]
    groups = Cat(select(lane, words[g:] + words[:g]) for g in range(len(banks)))
    unit = Cat(position == number * slab + row for row in range(len(groups)))
    return h.let(Mux(in_key, groups, gate(stepped, unit)))


def _steps(h: Harness, rows: int, columns: int, weight: int, slab: int = 256) -> None:
    dut, s = h.add(StoredKey(rows=rows, columns=columns, weight=weight, slab=slab))
    h.free(dut.key.valid, dut.key.payload, dut.positions.valid, dut.positions.payload, dut.o.ready)
    cut_memories(h)
    h.assume(~dut.key.valid, when=h.past(s.step, 2))
    _rows_go_in(h, s, rows, columns + -columns % 8, slab)
    counts(h, s, "index", weight, s.step)
    counts(h, s, "slab", ceil_div(rows, slab), s.step & s.index_final)
    listed, closes = s.listed.port, h.past(s.step & s.index_final, 6)
    h.require(listed.read.addr == s.index, listed.write.addr == s.arrived[: len(s.index)])
    h.require(listed.write.en == dut.positions.valid, listed.write.data == dut.positions.payload)
    added = h.let(s.partial ^ _columns_come_out(h, s, rows, columns, slab))
    h.require(s.partial == h.past(gate(~closes, added)))
    h.require(s.total == h.past(Mux(closes, added, s.total)))
    h.cover(h.past(closes) & s.total.any())


def proofs() -> Iterator[Proof]:
    yield Proof(
        name="stored-key/whole",
        claim="For any T and any positions, each bit of the result is that of (I | T) e, and its "
        "padding is zero",
        config="34 x 20, weight 2, slabs of 32 rows",
        size="reduced",
        build=_whole,
        method=Bounded(138),
        assumptions=(FIRST_USE, "one pattern of stalls"),
        sweep=True,
        mutants=(_UNSKEWED, _NO_IDENTITY, Mutant(StoredKey._build, " & ~(final_index & due)", "")),
    )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    yield Proof(
        name=f"stored-key/steps/{params.name}",
        claim="Each bit of T goes to its group's bit in bank (c + g) mod banks at its column's "
        "address. A step reads a column from there, or makes one of I, and adds it to its "
        "slab's sum",
        config=f"{params.rows} x {params.columns}, weight {params.t}",
        build=partial(_steps, rows=params.rows, columns=params.columns, weight=params.t),
        shallow=partial(_steps, rows=_ROWS, columns=_COLUMNS, weight=2, slab=_SLAB),
        method=Induction(8),
        assumptions=("no word of a key comes during a sum", "each position is below n"),
        mutants=(_UNSKEWED, _NO_IDENTITY),
    )
