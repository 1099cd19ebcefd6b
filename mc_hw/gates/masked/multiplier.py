"""The product of a public polynomial and a shared one. It is linear, so it needs no masks."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..prim.logic import delay, gate, or_all, select
from ..prim.wipe import Wipeable, address_bits
from .gadgets import Shared
from .multiplier_control import NO_MATRIX, A, MultiplierControl
from .multiplier_plan import PUBLIC_SLOTS, SECRET_SLOTS, WORD_BITS, MultiplierPlan
from .redundancy import doubled
from .store import Store
from .toeplitz import ToeplitzTile

_SHARED_WORD = Shared(WORD_BITS)
# Synthesis makes shallower buffers of LUTs. Those are scarcer, unless a line has several words.
_BLOCK_RAM_LINES = 128


def _write_port(shape: ShapeLike, depth: int) -> wiring.Signature:
    return wiring.Signature({"addr": Out(address_bits(depth)), "data": Out(shape), "en": Out(1)})


def _write(m: Module, store: Store, address: Any, word: Any, enable: Value) -> None:
    port = store.write
    m.d.comb += [port.addr.eq(address), port.data.eq(word), port.en.eq(enable)]


def _read(m: Module, store: Store, address: Any, enable: Value) -> Any:
    m.d.comb += [store.read.addr.eq(address), store.read.en.eq(enable)]
    return store.read.data


def _split(address: Value, banks: int) -> tuple[Value, Value]:
    """The address within a bank, and a bit for each bank. Words go to the banks in turn."""
    bits = banks.bit_length() - 1
    return address[bits:], Cat(address[:bits] == bank for bank in range(banks))


def _gather(m: Module, steps: Any, line: Value, buffer: Store, name: str) -> None:
    """Adds up the lines that a memory gives, and stores each sum."""
    total = Signal(len(line), name=name, reset_less=True)
    m.d.sync += total.eq(gate(steps.keep, total) ^ gate(steps.adds, line))
    _write(m, buffer, steps.target, total, steps.store)


def _row(m: Module, control: MultiplierControl, tile: Value) -> Value:
    """The top or the bottom line of the last row. A ring adds up its three kinds of tile."""
    newest = Signal(len(tile), name="newest_sum", reset_less=True)
    older = delay(m, newest, "older_sum")
    oldest = delay(m, older, "oldest_sum")
    m.d.sync += newest.eq(tile ^ gate(control.accumulate, oldest))
    with m.If(control.capture):
        both = delay(m, oldest, "for_both")
        top = delay(m, older, "for_top")
        bottom = delay(m, newest, "for_bottom")
    return both ^ Mux(control.bottom, bottom, top)


def _shown(chosen: Value, words: Sequence[Value]) -> Value:
    return or_all(gate(bit, Value.cast(word)) for bit, word in zip(chosen, words, strict=True))


class MaskedMultiplier(Wipeable):
    """Multiplies a shared x by a public a modulo X^n - 1, in a fixed number of cycles.

    Each share is multiplied alone, as a dense vector, by the Toeplitz matrix of a. ``plan`` has the
    sizes and the ``cycles``; S is its ``words``. A word has 128 bits.

    Proofs: ``masked/multiplier/*``.

    Parameters
    ----------
    length : int
        n.
    tile_bits : int
        128, or 256 for a third of the cycles at two and a half times the size.

    Attributes
    ----------
    secret : write port, shared
        ``addr``, ``data`` and ``en``. Slot 0 or 1 begins at word S times its number, and holds x
        with zeros from bit n on. Words from 2S on are the user's. Nothing else changes this memory.
    public : write port, public
        Slot 0, 1 or 2 begins at word 2S times its number. Its bit 128S + d is a[d mod n], for d
        from 1 - n to n - 1. The other bits do not matter.
    start, secret_slot, public_slot : In, public
        Starts a product of these slots, which must not be written from this cycle until
        ``plan.cycles`` later. Then bits 0 to n - 1 of the product memory are a·x, and it is idle.
    read : read port, shared
        While it is idle, ``data`` is word ``addr`` two cycles after ``en``, and otherwise zero. It
        is of the product memory if ``product``, or else of the secret memory. A read sees a write
        made two cycles before it.
    alarm : Out(1), public
        High at most three cycles after a control register flips.
    wipe : In(1), public
        Held for ``wipe_cycles``, erases it.
    """

    def __init__(self, *, length: int, tile_bits: int = WORD_BITS) -> None:
        self.plan = plan = MultiplierPlan(length, tile_bits)
        read = {
            "addr": Out(address_bits(plan.secret_depth)),
            "product": Out(1),
            "en": Out(1),
            "data": In(_SHARED_WORD),
        }
        super().__init__(
            {
                "secret": In(_write_port(_SHARED_WORD, plan.secret_depth)),
                "public": In(_write_port(WORD_BITS, plan.public_depth)),
                "start": In(1),
                "secret_slot": In(range(SECRET_SLOTS)),
                "public_slot": In(range(PUBLIC_SLOTS)),
                "read": In(wiring.Signature(read)),
                "alarm": Out(1),
            },
            deepest_memory=max(plan.secret_depth, plan.public_depth // 2) // plan.line_words,
        )

    def _store(self, m: Module, name: str, shape: ShapeLike, depth: int) -> Store:
        store = self._add(m, name, Store(shape, depth))
        self._alarms.append(store.alarm)
        return store

    def _buffer(self, m: Module, name: str, shape: ShapeLike) -> Store:
        plan = self.plan
        least = min(_BLOCK_RAM_LINES, 2 * plan.lines) if plan.line_words == 1 else 0
        return self._store(m, name, shape, max(2 << address_bits(plan.block_lines), least))

    def _banks(self, m: Module, name: str, count: int, depth: int) -> list[Store]:
        """The memory behind the write port ``name``, which gives ``count`` words at a time."""
        port = getattr(self, name)
        address, chosen = _split(port.addr, count)
        shape = port.data.shape()
        banks = [self._store(m, f"{name}_bank{n}", shape, depth // count) for n in range(count)]
        for bank, is_chosen in zip(banks, chosen, strict=True):
            _write(m, bank, address, port.data, port.en & is_chosen)
        return banks

    def _diagonals(self, m: Module, control: MultiplierControl) -> Value:
        """The tile's matrix. Even and odd lines are gathered together, in two buffers."""
        plan, steps, lines = self.plan, control.public, []
        banks = self._banks(m, "public", 2 * plan.line_words, plan.public_depth)
        both = Cat(_read(m, bank, steps.address, steps.reading) for bank in banks)
        for parity, name in enumerate(("even", "odd")):
            buffer = self._buffer(m, f"{name}_sums", plan.tile_bits)
            _gather(m, steps, both.word_select(parity, plan.tile_bits), buffer, f"{name}_sum")
            lines.append(_read(m, buffer, control.diagonals[parity], control.reading_diagonals))
        # Of a square's four lines, A is (t1, t2), A + B is (t0 + t1, t1 + t2), and so on.
        even, odd = lines
        low, high = (Signal(len(even), name=name, reset_less=True) for name in ("low", "high"))
        windows = [0, Cat(odd, even), Cat(even ^ odd, low ^ high), Cat(high, even ^ odd)]
        m.d.sync += Cat(low, high).eq(select(control.matrix, windows))
        return Cat(low[1:], high)

    def _vector(self, m: Module, control: MultiplierControl, words: Sequence[Any]) -> Value:
        """The tile's p + q, q and p, from a buffer that gives p, q and p."""
        buffer = self._buffer(m, "secret_sums", Shared(self.plan.tile_bits))
        line = Cat(word[share] for share in range(2) for word in words)
        _gather(m, control.secret, line, buffer, "secret_sum")
        line = Value.cast(_read(m, buffer, control.column, control.running))
        total = delay(m, line, "previous") ^ gate(control.matrix == A, line)
        return delay(m, gate(control.matrix != NO_MATRIX, total), "vector")

    def _secret_words(self, m: Module, control: MultiplierControl, wanted: Value) -> list[Any]:
        plan, steps = self.plan, control.secret
        address = Mux(steps.reading, steps.address, wanted)
        banks = self._banks(m, "secret", plan.line_words, plan.secret_depth)
        return [
            _read(m, bank, address, steps.reading | control.wants_secret.any()) for bank in banks
        ]

    def _product_words(
        self, m: Module, control: MultiplierControl, wanted: Value, row: Value
    ) -> list[Value]:
        """Adds the row to the product memory, and returns the words that this reads."""
        store = self._store(m, "products", Shared(self.plan.tile_bits), self.plan.lines)
        address = Mux(control.fetch, control.source, wanted)
        line = _read(m, store, address, control.fetch | control.wants_product.any())
        _write(m, store, control.target, gate(control.keep, line.as_value()) ^ row, control.store)
        places = range(self.plan.line_words)
        return [Cat(share.word_select(place, WORD_BITS) for share in line) for place in places]

    def _build(self, m: Module) -> None:
        m.submodules.tile = tile = ToeplitzTile(self.plan.tile_bits)
        control, alarm = doubled(m, "control", lambda: MultiplierControl(self.plan))
        self._alarms, read = [alarm], self.read
        wanted, chosen = _split(read.addr, self.plan.line_words)
        secrets = self._secret_words(m, control, wanted)
        products = self._product_words(
            m, control, wanted, _row(m, control, tile.product.as_value())
        )
        shown = _shown(control.shows_secret, secrets) | _shown(control.shows_product, products)
        m.d.comb += [
            control.start.eq(self.start),
            control.secret_slot.eq(self.secret_slot),
            control.public_slot.eq(self.public_slot),
            control.wants_secret.eq(gate(read.en & ~read.product, chosen)),
            control.wants_product.eq(gate(read.en & read.product, chosen)),
            tile.diagonals.eq(self._diagonals(m, control)),
            tile.vector.eq(self._vector(m, control, secrets)),
            read.data.eq(delay(m, shown, "shown")),
        ]
        m.d.sync += self.alarm.eq(Cat(self._alarms).any())
