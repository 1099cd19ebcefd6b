"""The syndrome of the error vector."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Const, Mux, Signal, Value

from mc_hw.gates import SyndromeEncoder
from mc_hw.gates.prim.logic import ceil_div, gate, xor_all
from mc_hw.gates.prim.streams import transfer
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters, mceliece

from ...harness import Harness, Scope
from ...proof import Bounded, Induction, Proof
from ..assumptions import FIRST_USE
from .shared import counts, cut_memories, split, toy


def _open(h: Harness, params: McElieceParameters, width: int) -> Scope:
    dut, s = h.add(SyndromeEncoder(rows=params.rows, columns=params.columns, width=width))
    h.free(dut.e.valid, dut.e.payload, dut.key.valid, dut.key.payload, dut.o.ready)
    cut_memories(h)
    return s


def _load(h: Harness, s: Scope, params: McElieceParameters, width: int) -> None:
    """Follows one column, which the solver picks. A padded row ends with the last word loaded."""
    e, line, length = s.port.e, s.line.port, 8 * params.row_bytes
    steps = ceil_div(params.rows + length, width)
    wanted = s.loaded < ceil_div(params.n, width)
    step = h.let(s.loading & (e.valid | ~wanted))
    counts(h, s, "loaded", steps, step)
    h.require(transfer(e) == step & wanted, line.step == step | transfer(s.port.key))

    column, value = h.constant(range(length)), h.constant()
    h.assume(column < length)
    source, target = h.let(column + params.rows), h.let(column + (steps * width - length))
    used, word, bit = column < params.columns, source // width, source % width
    h.assume(e.payload.bit_select(bit, 1) == value, when=transfer(e) & (s.loaded == word))
    h.invariant(s.previous.bit_select(bit, 1) == value, when=used & (s.loaded == word + 1))
    due = step & (s.loaded == target // width)
    h.require(line.i.bit_select(target % width, 1) == value & used, when=due)


def _lap(h: Harness, s: Scope, length: int, width: int) -> None:
    """Follows one word round the ring, which the solver picks."""
    line, ring, depth = s.line.port, s.line.ring, ceil_div(length, width)
    h.require(line.i == s.tail, when=~s.loading)
    age, word, address = Signal(range(depth + 2)), Signal(width), Signal.like(ring.address)
    with h.m.If(line.step & Mux(age == 0, h.any(), age <= depth)):
        h.m.d.sync += age.eq(age + 1)
    with h.m.If(age == 0):
        h.m.d.sync += [word.eq(line.i), address.eq(ring.port.write.addr)]
    for index, bit in enumerate(word):
        steps, tap = divmod(index + length, width)
        h.require(s.tail[tap] == bit, when=age == steps)
    h.cover(age == depth)

    # Of the memory, only the word's own cell is kept.
    cell, read = Signal(width), ring.port.read
    written = h.let(ring.enable & (ring.address == address))
    h.m.d.sync += cell.eq(Mux(written, ring.port.pending, cell))
    fetched = Signal(width + 1)
    with h.m.If(read.en):
        h.m.d.sync += fetched.eq(Cat(cell, (read.addr == address) & (age > 1)))
    h.assume(read.data == fetched[:-1], when=fetched[-1])

    stored = (age > 0) & (age < depth - 1)
    h.invariant(address == (read.addr + (depth - 1) - age - 1)[: len(address)], when=stored)
    h.invariant(Mux(written, ring.port.pending, cell) == word, when=stored)
    h.invariant(~written, when=stored & (age > 1))
    h.invariant(fetched == Cat(word, 1), when=age == depth - 1)
    h.invariant(s.oldest == word, when=age == depth)


def _ring(h: Harness, params: McElieceParameters, width: int) -> None:
    s = _open(h, params, width)
    _load(h, s, params, width)
    _lap(h, s, 8 * params.row_bytes, width)


def _parities(h: Harness, params: McElieceParameters, width: int) -> None:
    s, size = _open(h, params, width), params.row_bytes
    key, o = s.port.key, s.port.o
    step = transfer(key)
    h.invariant(s.left <= size, s.loading | (s.left > 0))
    # Where in its row the word starts.
    start = h.let(size - s.left)
    ends = h.let(start + width // 8 >= size)
    moved = start + width // 8 - gate(ends, size)
    h.require(start == h.past(Mux(s.loading, 0, Mux(step, moved, start))))

    sums = [byte.xor() for byte in split(h.let(key.payload & s.tail), 8)]
    this_row, next_row = (
        h.past(Cat(bit & ((start + at < size) == own) for at, bit in enumerate(sums)).xor(), 3)
        for own in (True, False)
    )
    adding, ending = h.past(step, 3), h.past(step & ends, 3)
    total = h.let(s.parity ^ this_row)
    following = Mux(ending, next_row, Mux(adding, total, s.parity))
    h.require(s.parity == h.past(gate(~s.loading, following)))
    counts(h, s, "row", params.rows, ending)
    for index, bit in enumerate(s.byte):
        h.require(bit == h.past(Mux(ending & (s.row % 8 == index), total, bit)))
    queue = s.queue.port
    complete = ending & ((s.row % 8 == 7) | (s.row == params.rows - 1))
    h.require(queue.i.valid == h.past(complete), queue.i.payload == s.byte)

    sends, head = transfer(queue.o), s.head.port.o
    counts(h, s, "sent", params.syndrome_bytes, sends)
    byte = queue.o.payload ^ head.payload.word_select(s.sent % (width // 8), 8)
    used = Cat(8 * s.sent + bit < params.rows for bit in range(8))
    word = Cat(byte & used, 1, s.sent == params.syndrome_bytes - 1)
    h.require(o.valid, o.payload.as_value() == h.past(word), when=h.past(sends))
    h.cover(queue.i.valid & h.past(ending & total))


def _syndrome(h: Harness, params: McElieceParameters, key: Value, e: Value) -> Value:
    """The model's syndrome, expanded by linearity in e and in the key."""

    def encode(key_bits: int, e_bits: int) -> int:
        packed = key_bits.to_bytes(params.sizes.public_key, "little")
        return int.from_bytes(mceliece.encode(params, packed, e_bits), "little")

    width, row_bits = 8 * params.syndrome_bytes, 8 * params.row_bytes
    unpadded = [k for k in range(params.rows * row_bits) if k % row_bits < params.columns]
    total: Value = Const(0, width)
    for j in range(params.rows + params.columns):
        base = encode(0, 1 << j)
        terms = [gate(key[k], more) for k in unpadded if (more := encode(1 << k, 1 << j) ^ base)]
        total = h.let(total ^ gate(e[j], xor_all([Const(base), *terms])), width)
    return total


def _whole(h: Harness, rows: int, columns: int, width: int, runs: int, stalls: bool) -> None:
    row_bytes, size = ceil_div(columns, 8), ceil_div(rows, 8)
    sizes = toy(public_key=rows * row_bytes)
    params = toy(rows=rows, columns=columns, row_bytes=row_bytes, syndrome_bytes=size, sizes=sizes)
    dut, _ = h.add(SyndromeEncoder(rows=rows, columns=columns, width=width))
    errors, keys = (
        [h.constant(width * ceil_div(bits, width)) for _ in range(runs)]
        for bits in (rows + columns, 8 * rows * row_bytes)
    )
    h.send(dut.e, split(Cat(errors), width), stalls=stalls)
    h.send(dut.key, split(Cat(keys), width), stalls=stalls)
    words = [
        Cat(byte, 1, index == size - 1)
        for key, e in zip(keys, errors, strict=True)
        for index, byte in enumerate(split(_syndrome(h, params, key, e), 8))
    ]
    h.expect(dut.o, words, stalls=stalls)


def proofs() -> Iterator[Proof]:
    claim = "the syndrome of `spec.mceliece.encode`, whatever the padding bits"
    yield Proof(
        name="syndrome-encoder/whole",
        claim=f"Any two keys and errors in a row each give {claim}",
        config="10 rows, 19 columns, 16 bits",
        size="reduced",
        build=partial(_whole, rows=10, columns=19, width=16, runs=2, stalls=False),
        method=Bounded(56),
        assumptions=("no stalls",),
        sweep=True,
        mutants=(Mutant(SyndromeEncoder._ring, " & ~padding", ""),),
    )
    yield Proof(
        name="syndrome-encoder/whole-stalled",
        claim=f"Any key and any e give {claim}, under any stalls",
        config="2 rows, 9 columns, 8 bits",
        size="reduced",
        build=partial(_whole, rows=2, columns=9, width=8, runs=1, stalls=True),
        method=Bounded(19),
        assumptions=(FIRST_USE,),
        mutants=(
            Mutant(SyndromeEncoder._ring, "step | transfer(self.key)", "step | self.key.ready"),
        ),
    )


def proofs_for(params: McElieceParameters, width: int) -> Iterator[Proof]:
    size = f"{params.rows} rows, {params.columns} columns, {width} bits"
    yield Proof(
        name=f"syndrome-encoder/ring/{params.name}",
        claim="Each bit of e that meets T enters the ring at its column, and padding as zero; "
        "whatever enters is at the taps exactly a row of key bits later, and enters again",
        config=size,
        build=partial(_ring, params=params, width=width),
        method=Induction(1),
        assumptions=("a memory reads what was last written",),
        mutants=(
            Mutant(SyndromeEncoder._ring, "depth=depth - 1", "depth=depth"),
            Mutant(SyndromeEncoder._ring, "[width - shift :]", "[width - shift - 1 :]"),
        ),
    )
    yield Proof(
        name=f"syndrome-encoder/parities/{params.name}",
        claim="Each byte of a key word, masked by the ring's taps, adds to the parity of its own "
        "row; the parities are packed into bytes, and go out added to the head of e",
        config=size,
        build=partial(_parities, params=params, width=width),
        method=Induction(4),
        sweep=True,
        mutants=(Mutant(SyndromeEncoder._parities, "left > byte", "left > byte + 1"),),
    )
