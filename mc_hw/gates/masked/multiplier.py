"""The product of a public polynomial and a shared one. It is linear, so it needs no masks."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..prim.logic import delay, gate, select
from ..prim.wipe import Wipeable, address_bits
from .gadgets import Shared
from .multiplier_control import NO_MATRIX, A, MultiplierControl
from .multiplier_plan import PUBLIC_SLOTS, SECRET_SLOTS, TILES_PER_SQUARE, WORD_BITS, MultiplierPlan
from .redundancy import doubled
from .store import Store
from .toeplitz import ToeplitzTile

_SHARED_WORD = Shared(WORD_BITS)


def _write_port(shape: ShapeLike, depth: int) -> wiring.Signature:
    return wiring.Signature({"addr": Out(address_bits(depth)), "data": Out(shape), "en": Out(1)})


def _write(m: Module, store: Store, address: Any, word: Any, enable: Value) -> None:
    port = store.write
    m.d.comb += [port.addr.eq(address), port.data.eq(word), port.en.eq(enable)]


def _read(m: Module, store: Store, address: Any, enable: Value) -> Value:
    m.d.comb += [store.read.addr.eq(address), store.read.en.eq(enable)]
    return Value.cast(store.read.data)


def _gather(m: Module, steps: Any, word: Value, buffer: Store, name: str) -> None:
    """Adds up the words that a memory gives, and stores each sum."""
    total = Signal(len(word), name=name, reset_less=True)
    m.d.sync += total.eq(gate(steps.keep, total) ^ gate(steps.adds, word))
    _write(m, buffer, steps.target, total, steps.store)


class MaskedMultiplier(Wipeable):
    """Multiplies a shared x by a public a modulo X^n - 1, in a fixed number of cycles.

    Each share is multiplied alone, as a dense vector, by the Toeplitz matrix of a. ``plan`` has the
    sizes and the ``cycles``; S is its ``words``. A word has 128 bits.

    Proofs: ``masked/multiplier/*``.

    Parameters
    ----------
    length : int
        n.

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

    def __init__(self, *, length: int) -> None:
        self.plan = plan = MultiplierPlan(length)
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
            deepest_memory=max(plan.secret_depth, plan.public_depth // 2),
        )

    def _diagonals(self, m: Module, control: MultiplierControl, stores: dict[str, Store]) -> Value:
        """The tile's matrix. Even and odd words lie in two banks, which are read together."""
        port, steps, words = self.public, control.public, []
        for parity, bank in enumerate(("even", "odd")):
            memory, buffer = stores[f"{bank}_words"], stores[f"{bank}_sums"]
            _write(m, memory, port.addr[1:], port.data, port.en & (port.addr[0] == parity))
            _gather(m, steps, _read(m, memory, steps.address, steps.reading), buffer, f"{bank}_sum")
            words.append(_read(m, buffer, control.diagonals[parity], control.reading_diagonals))
        # Of a square's four words, A is (w1, w2). A + B is (w0 + w1, w1 + w2), and so on.
        even, odd = words
        low, high = (Signal(WORD_BITS, name=name, reset_less=True) for name in ("low", "high"))
        windows = [0, Cat(odd, even), Cat(even ^ odd, low ^ high), Cat(high, even ^ odd)]
        m.d.sync += Cat(low, high).eq(select(control.matrix, windows))
        return Cat(low[1:], high)

    def _vector(self, m: Module, control: MultiplierControl, buffer: Store) -> Value:
        """p + q, q and p, from a buffer that gives p, q and p."""
        word = _read(m, buffer, control.column, control.running)
        total = delay(m, word, "previous") ^ gate(control.matrix == A, word)
        return delay(m, gate(control.matrix != NO_MATRIX, total), "vector")

    def _row(self, m: Module, control: MultiplierControl, product: Value) -> Value:
        """The top or the bottom word of the last row. A ring adds up its three kinds of tile."""
        total = Signal(len(product), name="row_sum", reset_less=True)
        previous = delay(m, total, "row_sum_before")
        oldest = delay(m, previous, "row_sum_oldest", TILES_PER_SQUARE - 2)
        m.d.sync += total.eq(product ^ gate(control.accumulate, oldest))
        with m.If(control.capture):
            both = delay(m, oldest, "for_both")
            top = delay(m, previous, "for_top")
            bottom = delay(m, total, "for_bottom")
        return both ^ Mux(control.bottom, bottom, top)

    def _stores(self, m: Module) -> dict[str, Store]:
        plan = self.plan
        buffer = 2 << address_bits(plan.block_words)
        stores = {
            "secrets": Store(_SHARED_WORD, plan.secret_depth),
            "secret_sums": Store(_SHARED_WORD, buffer),
            "even_words": Store(WORD_BITS, plan.public_depth // 2),
            "odd_words": Store(WORD_BITS, plan.public_depth // 2),
            "even_sums": Store(WORD_BITS, buffer),
            "odd_sums": Store(WORD_BITS, buffer),
            "products": Store(_SHARED_WORD, plan.words),
        }
        return {name: self._add(m, name, store) for name, store in stores.items()}

    def _build(self, m: Module) -> None:
        m.submodules.tile = tile = ToeplitzTile(WORD_BITS)
        control, alarm = doubled(m, "control", lambda: MultiplierControl(self.plan, tile.latency))
        stores, read = self._stores(m), self.read
        m.d.comb += [
            control.start.eq(self.start),
            control.secret_slot.eq(self.secret_slot),
            control.public_slot.eq(self.public_slot),
            control.wants_secret.eq(read.en & ~read.product),
            control.wants_product.eq(read.en & read.product),
            tile.diagonals.eq(self._diagonals(m, control, stores)),
            tile.vector.eq(self._vector(m, control, stores["secret_sums"])),
        ]

        steps = control.secret
        _write(m, stores["secrets"], self.secret.addr, self.secret.data, self.secret.en)
        address = Mux(steps.reading, steps.address, read.addr)
        secret = _read(m, stores["secrets"], address, steps.reading | control.wants_secret)
        _gather(m, steps, secret, stores["secret_sums"], "secret_sum")

        address = Mux(control.fetch, control.source, read.addr)
        product = _read(m, stores["products"], address, control.fetch | control.wants_product)
        total = gate(control.keep, product) ^ self._row(m, control, Value.cast(tile.product))
        _write(m, stores["products"], control.target, total, control.store)

        shown = gate(control.shows_secret, secret) | gate(control.shows_product, product)
        m.d.comb += read.data.eq(delay(m, shown, "shown"))
        m.d.sync += self.alarm.eq(Cat(alarm, *(each.alarm for each in stores.values())).any())
