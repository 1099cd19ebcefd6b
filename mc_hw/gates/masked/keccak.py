"""Keccak-f[1600] on two shares, a byte of each lane at a time."""

from collections.abc import Sequence
from operator import and_

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...spec.keccak import ROTATIONS
from ..keccak.serial_permutation import DEPTH, STEPS
from ..prim.logic import delay, gate, named, select, xor_all
from ..prim.ram import asynchronous_ram
from ..prim.wipe import Wipeable
from .gadgets import Shared, masked_product
from .keccak_control import PASS_CYCLES, PASSES, RATE_LANES, WORDS, KeccakControl
from .redundancy import doubled

# In cycles after the one with ``start``.
BLOCK_FREE = STEPS  # the first in which ``write.en`` may come
NEXT_START = PASSES * PASS_CYCLES
DIGEST_READY = NEXT_START + 2  # the first in which ``read.addr`` gets the new digest
DIGEST_KEPT = DIGEST_READY - STEPS  # the last in which it still gets the one before

# The state's bits that are read so many steps late, as ρ moves them by so many bytes.
LAGGING = [
    [(n, bit) for n in range(25) for bit in range(8) if (ROTATIONS[n] + bit) // 8 % STEPS == lag]
    for lag in range(STEPS)
]


class MaskedKeccak(Wipeable):
    """A permutation in ``NEXT_START`` cycles, between a buffer for a block and one for a digest.

    ``write`` sets a word of the block, which has 136 bytes and stays until it is overwritten.
    ``start`` permutes the state, which it first zeroes if ``clear`` and adds the block to if
    ``absorb``. The first after a wipe needs ``clear``. ``read`` gives a word of the state's first
    136 bytes, a cycle after its address. ``fresh`` must be new in every cycle, and zero in a wipe.
    ``alarm`` tells of a fault in the control.

    As in ``SerialKeccak``, a pass does χ and ι of one round and θ of the next. The last pass only
    fills the digest, and the first of the next permutation repeats it.

    Proofs: ``masked/keccak``.
    """

    def __init__(self) -> None:
        address, word = range(WORDS), Shared(128)
        super().__init__(
            {
                "fresh": In(400),
                "write": In(
                    wiring.Signature({"addr": Out(address), "data": Out(word), "en": Out(1)})
                ),
                **dict.fromkeys(("start", "clear", "absorb"), In(1)),
                "read": In(wiring.Signature({"addr": Out(address), "data": In(word)})),
                "alarm": Out(1),
            },
            deepest_memory=DEPTH,
        )

    def _build(self, m: Module) -> None:
        control, alarm = doubled(m, "control", KeccakControl)
        m.d.comb += [
            control.start.eq(self.start),
            control.clear.eq(self.clear),
            control.absorb.eq(self.absorb),
            control.write.eq(self.write.en),
            control.word.eq(self.write.addr),
            control.wipe.eq(self.wipe),
            self.alarm.eq(alarm),
        ]
        lanes = [Signal(200, name=f"lanes{share}") for share in (0, 1)]
        rows = [self._linear_steps(m, control, share, lanes[share]) for share in (0, 1)]
        for share, chi in enumerate(self._chi(m, rows)):
            iota = control.constant if share == 0 else 0
            m.d.comb += lanes[share].eq(chi ^ iota ^ self._block(m, control, share))
            self._digest(m, control, share, lanes[share])

    def _chi(self, m: Module, rows: Sequence[Value]) -> list[Value]:
        """The shares of χ, a cycle later."""
        inverted = [~rows[0], rows[1]]
        a, b = [_along_rows(row, 1) for row in inverted], [_along_rows(row, 2) for row in rows]
        products = masked_product(m, and_, a, b, self.fresh)
        # The gadget holds the same bits, so synthesis needs no registers for these.
        waiting = [delay(m, row, f"waiting{share}") for share, row in enumerate(inverted)]
        return [~waiting[0] ^ products[0], waiting[1] ^ products[1]]

    def _linear_steps(self, m: Module, control: KeccakControl, share: int, lanes: Value) -> Value:
        """Stores θ of ``lanes``. Returns ρ and π of the pass before, or zero if not ``reading``."""
        mixed, late = self._theta(m, control, share, _bytes(lanes))
        stored: dict[tuple[int, int], Value] = {}
        for lag, bits in enumerate(LAGGING):
            write, read = asynchronous_ram(
                m, f"share{share}_lag{lag}", shape=len(bits), depth=DEPTH
            )
            m.d.comb += [
                write.addr.eq(control.address),
                write.data.eq(Cat(mixed[lane][bit] for lane, bit in bits)),
                write.en.eq(control.storing),
                read.addr.eq(control.sources[lag]),
            ]
            stored |= dict(zip(bits, read.data, strict=True))
        moved: dict[int, Value] = {}
        for lane, rotation in enumerate(ROTATIONS):
            y, x = divmod(lane, 5)
            stored[lane, 0] ^= late[(x + 1) % 5] & control.steps[rotation // 8]
            byte = Cat(stored[lane, bit] for bit in range(8))
            moved[y + 5 * ((2 * x + 3 * y) % 5)] = byte.rotate_left(rotation % 8)
        return named(m, gate(control.reading, Cat(moved[n] for n in range(25))), f"rows{share}")

    def _theta(
        self, m: Module, control: KeccakControl, share: int, lanes: Sequence[Value]
    ) -> tuple[list[Value], Value]:
        """θ of a lane's first bit needs its last. That comes ``late``, and is added on reading."""
        columns = [named(m, xor_all(lanes[x::5]), f"column{share}_{x}") for x in range(5)]
        tops = Cat(column[-1] for column in columns)
        # Before a pass the lanes are shares of zero, so the carries into it are too.
        carries = delay(m, tops, f"carries{share}")
        with m.If(control.closing):
            late = delay(m, tops, f"late{share}")
        rotated = [Cat(carry, column[:-1]) for carry, column in zip(carries, columns, strict=True)]
        mixed = [lane ^ columns[(n - 1) % 5] ^ rotated[(n + 1) % 5] for n, lane in enumerate(lanes)]
        return _bytes(named(m, Cat(mixed), f"mixed{share}")), late

    def _block(self, m: Module, control: KeccakControl, share: int) -> Value:
        """The bytes to add to the lanes."""
        pending = delay(m, gate(~self.wipe, self.write.data[share]), f"pending{share}")
        added = []
        for lane in range(RATE_LANES):
            with m.If(control.loading[lane // 2]):
                held = delay(m, pending.word_select(lane % 2, 64), f"block{share}_{lane}")
            added.append(select(control.sources[0][:3], _bytes(held)))
        return delay(m, gate(control.absorbing, Cat(added)), f"added{share}")

    def _digest(self, m: Module, control: KeccakControl, share: int, lanes: Value) -> None:
        steps = []
        for step, enable in enumerate(control.unloading):
            with m.If(enable):
                steps.append(_bytes(delay(m, lanes[: 8 * RATE_LANES], f"digest{share}_{step}")))
        digest = Cat(*(step[lane] for lane in range(RATE_LANES) for step in steps), Const(0, 64))
        word = select(self.read.addr, [digest.word_select(n, 128) for n in range(WORDS)])
        m.d.comb += self.read.data[share].eq(delay(m, word, f"word{share}"))


def _bytes(value: Value) -> list[Value]:
    return [value.word_select(n, 8) for n in range(len(value) // 8)]


def _along_rows(lanes: Value, places: int) -> Value:
    """For each lane's byte, that of the lane so many ``places`` further along its row."""
    return Cat(lanes.word_select(y, 40).rotate_right(8 * places) for y in range(5))
