"""The duplicated Reed-Muller code's decoder, one value of the transform at a time."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...checks import check_range
from ...spec.hqc import ReedMullerCode
from ..prim.levels import PerLevel
from ..prim.logic import count_up, delay, named, select
from ..prim.ram import asynchronous_ram
from ..prim.streams import transfer
from ..prim.sweep import just_wiped, sweeping_counter
from ..prim.wipe import Wipeable

READ_CYCLES = 2  # from a tick to its point's value
LONGEST_IN_REGISTERS = 2  # of the delay lines


class SerialReedMullerDecoder(Wipeable):
    """As ``ReedMullerDecoder``, but it takes bytes and transforms one value a cycle.

    Model: ``spec.hqc.rm_decode``.
    Proofs: ``kem/*``.
    Latency, last input to output: ``2 * code.length + code.order + 7`` cycles if it was idle.
    Throughput: a block takes ``code.length + 1`` cycles.

    Parameters
    ----------
    code : ReedMullerCode or PerLevel
        The code, such as ``hqc.HQC_1.rm``, of order 4 to 7 and with at most 7 copies. Levels differ
        only in ``copies``.

    Attributes
    ----------
    i : In(stream), secret
        A block: the bytes of ``code.copies`` copies, low bits first. Not ready while a whole block
        waits for the transform.
    o : Out(stream), secret
        The nearest symbol, of ``code.order + 1`` bits; ties go to the smallest low bits. May stall.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    The Hadamard transform is a pipeline with one adder for each level. It runs in laps of
    ``code.length`` ticks, and stands still between them. A block is read in one lap, searched for
    its peak in the next, and decided early in the third.
    """

    def __init__(self, code: ReedMullerCode | PerLevel[ReedMullerCode]) -> None:
        self._codes = PerLevel.of(code)
        self._code = code = self._codes.highest
        check_range("order", code.order, 4, 7)
        check_range("the serial decoder's copies", code.copies, 1, 7)
        super().__init__(
            {"i": In(stream.Signature(8)), "o": Out(stream.Signature(code.order + 1))},
            deepest_memory=code.length,  # two in a row of half that depth
        )

    def _build(self, m: Module) -> None:
        code = self._code
        # A reset leaves it in the last tick of an empty lap, so that it runs during a wipe.
        running = Signal(init=1)
        tick = Signal(code.order, init=code.length - 1)
        reading = Signal()
        searching = Signal()
        deciding = Signal()
        bank = Signal()
        wiped = just_wiped(m)
        restart = named(m, self.wipe ^ wiped, "restart")
        bits, filled_bank = self._store(m, Cat((~tick ^ code.flip)[: code.order], bank), restart)
        slot = sweeping_counter(m, code.order - 1, "slot", step=running, restart=restart)

        with m.If(wiped):
            m.d.sync += self.i.ready.eq(1)
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(running):
            m.d.sync += [tick.eq(tick + 1), running.eq(~tick.all())]
        with m.Elif(~self.o.valid & (~self.i.ready | reading | searching)):
            m.d.sync += [
                running.eq(1),
                bank.eq(filled_bank),
                Cat(reading, searching, deciding).eq(Cat(~self.i.ready, reading, searching)),
            ]
            with m.If(~self.i.ready):
                m.d.sync += self.i.ready.eq(1)

        value = self._centred_count(m, bits, running)
        for level in range(code.order):
            value = self._butterfly(m, level, value, tick, slot, running)
        with m.If(running):
            symbol, is_final = self._search(m, value)
            with m.If(is_final & deciding):
                m.d.sync += [self.o.valid.eq(1), self.o.payload.eq(symbol)]

    def _store(self, m: Module, place: Value, restart: Value) -> tuple[list[Value], Value]:
        """Keep two blocks. Returns each copy's bit at ``place``, and the bank of the newer block.

        One counter runs through both banks, so the odd copies are in the other bank.
        """
        code, taken = self._code, transfer(self.i)
        byte = Signal(8)
        writes = Signal(code.copies, init=(1 << code.copies) - 1)
        address = sweeping_counter(
            m, code.order - 2, "address", step=taken | self.wipe, restart=restart, first=-1
        )
        copy_ends = taken & (address[:-1] == code.length // 8 - 2)
        copy, final = count_up(m, self._codes.map(lambda each: each.copies), copy_ends, "copy")
        m.d.sync += writes.eq(Cat(taken & (copy == n) for n in range(code.copies)))
        with m.If(taken):
            m.d.sync += byte.eq(self.i.payload)
        with m.If(copy_ends & final):
            m.d.sync += self.i.ready.eq(0)

        bits = []
        for n in range(code.copies):
            write, read = asynchronous_ram(m, f"copy{n}", shape=8, depth=1 << len(address))
            m.d.comb += [
                write.addr.eq(address),
                write.data.eq(byte),
                write.en.eq(writes[n]),
                read.addr.eq(Cat(place[3:-1], place[-1] ^ n % 2)),
            ]
            bits.append(select(place[:3], read.data))
        return bits, address[-1]

    def _centred_count(self, m: Module, bits: list[Value], running: Value) -> Signal:
        """The ones among a point's copies, less half the copies, rounded down.

        A level with fewer copies makes them up with as many zeros as ones.
        """
        copies = self._code.copies
        votes = Signal(copies)
        counts = [n.bit_count() - (copies + 1) // 2 for n in range(1 << copies)]
        value = Signal(range(min(counts), max(counts) + 1), name="value0")
        used = self._codes.now(lambda each: (1 << each.copies) - 1)
        with m.If(running):
            m.d.sync += [
                votes.eq(Cat(Mux(used >> n & 1, bit, n % 2) for n, bit in enumerate(bits))),
                value.eq(select(votes, [Const(count, value.shape()) for count in counts])),
            ]
        return value

    def _butterfly(
        self, m: Module, level: int, value: Signal, tick: Value, slot: Value, running: Value
    ) -> Signal:
        """For two runs of ``span`` values: their sums, and then the later less the earlier."""
        code = self._code
        span = code.length >> level + 1
        middle = _delay_line(m, value, f"middle{level}", span, slot, running)
        oldest = _delay_line(m, middle, f"oldest{level}", span, slot, running)

        def subtracts_at(now: int) -> bool:
            return not (now - READ_CYCLES - level) & span

        subtracts = Signal(name=f"subtracts{level}", init=subtracts_at(-1))
        schedule = [Const(subtracts_at(now + 1)) for now in range(2 * span)]
        bound = code.copies << level
        result = Signal(range(-bound, bound + 1), name=f"value{level + 1}")
        # The counts were rounded down by a half each.
        carry = subtracts if level else Const(1)
        with m.If(running):
            m.d.sync += [
                subtracts.eq(select(tick[: code.order - level], schedule)),
                result.eq(_sum(middle, Mux(subtracts, ~oldest, value), carry, len(result))),
            ]
        return result

    def _search(self, m: Module, value: Signal) -> tuple[Value, Value]:
        """The symbol of the highest peak so far, and that this is a whole transform's."""
        code = self._code
        height = Signal(len(value) - 1)
        positive = Signal()
        index = Signal(code.order, init=-(READ_CYCLES + code.order + 1) % code.length)
        first = Signal()
        m.d.sync += [
            height.eq(Mux(value[-1], ~value, value) + value[-1]),
            positive.eq(~value[-1]),
            index.eq(index + 1),
            first.eq(index.all()),
        ]
        best_height = Signal.like(height, name="best_height")
        best_symbol = Signal.like(self.o.payload, name="best_symbol")
        with m.If(first | (height > best_height)):
            m.d.sync += [best_height.eq(height), best_symbol.eq(Cat(index, positive))]
        return best_symbol, first


def _sum(a: Value, b: Value, carry: Value, bits: int) -> Value:
    """``a + b + carry`` on one carry chain."""
    wide = [Cat(carry, each, each[-1].replicate(bits - len(each))) for each in (a, b)]
    return (wide[0] + wide[1])[1:]


def _delay_line(
    m: Module, value: Value, name: str, steps: int, slot: Value, running: Value
) -> Value:
    """``value``, so many cycles of ``running`` ago. ``slot`` counts those."""
    if steps <= LONGEST_IN_REGISTERS:
        with m.If(running):
            return delay(m, value, name, steps)
    write, read = asynchronous_ram(m, name, shape=value.shape(), depth=steps)
    m.d.comb += [write.addr.eq(slot), write.data.eq(value), write.en.eq(running)]
    m.d.comb += read.addr.eq(slot)
    return read.data
