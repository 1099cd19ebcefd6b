"""Masks from Trivium, many steps in a cycle."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...checks import check_choice, check_range
from ...spec.trivium import IV_BITS, KEY_BITS, WARM_UP_STEPS
from ..prim.logic import count_up, gate, named
from ..prim.wipe import Wipeable
from .gadgets import FRESH

SEED_BITS = 128
_NUMBER_BITS = KEY_BITS + IV_BITS - SEED_BITS
# No tap is nearer than this to its register's input, so these steps do not depend on each other.
_STRIDE = 64
# The last bit of each of the three shift registers, as the cipher numbers them.
ENDS = (93, 177, 288)


def _advance(m: Module, registers: Sequence[Value], steps: int) -> tuple[Value, list[Value]]:
    """The output of so many steps, and the registers then. Their oldest bits are the lowest."""

    def tap(number: int) -> Value:
        end, register = next(
            pair for pair in zip(ENDS, registers, strict=True) if number <= pair[0]
        )
        return register[end - number :][:steps]

    a, b, c = tap(66) ^ tap(93), tap(162) ^ tap(177), tap(243) ^ tap(288)
    entering = [
        c ^ tap(286) & tap(287) ^ tap(69),
        a ^ tap(91) & tap(92) ^ tap(171),
        b ^ tap(175) & tap(176) ^ tap(264),
    ]
    pairs = zip(registers, entering, strict=True)
    return a ^ b ^ c, [named(m, Cat(old[steps:], new), "advanced") for old, new in pairs]


def key_stream(
    m: Module, width: int, number: int, seed: Value, load: Value, warm: Value
) -> tuple[Signal, Value]:
    """The cipher without control: a register of masks, and what it takes next if ``warm``."""
    sizes = [end - start for start, end in zip((0, *ENDS), ENDS, strict=False)]
    state = [Signal(size, name=f"state{index}") for index, size in enumerate(sizes)]
    outputs, advanced = list[Value](), list[Value](state)
    for _ in range(0, width, _STRIDE):
        output, advanced = _advance(m, advanced, min(width, _STRIDE))
        outputs.append(output)
    upcoming = named(m, Cat(outputs), "upcoming")
    masks = Signal(width, name="fresh", attrs={"keep": 1, FRESH: f"#{number}"})
    m.d.sync += [Cat(state).eq(Cat(advanced)), masks.eq(gate(warm, upcoming))]
    with m.If(load):
        iv = Cat(seed[KEY_BITS:], Const(number, _NUMBER_BITS))
        loaded = [Cat(seed[:KEY_BITS], Const(0, 13)), Cat(iv, Const(0, 4))]
        m.d.sync += [old.eq(new[::-1]) for old, new in zip(state, loaded, strict=False)]
        m.d.sync += state[2].eq(0b111)
    return masks, upcoming


class Trivium(Wipeable):
    """Fresh masks for the gadgets, from the stream cipher Trivium.

    It is not masked itself. An LFSR would not do, as sums of its outputs cancel.

    Model: ``spec.trivium.key_stream``.
    Proofs: ``masked/trivium/*``.
    Latency, a seed's transfer to ``running``: ``1152 // width + 2`` cycles.
    Throughput: ``width`` bits in every cycle. It cannot stall.

    Parameters
    ----------
    width : int
        8, 16, 32, 64 or 128.
    number : int
        The IV's top 32 bits, which tell apart generators that have one seed. Give each its own.

    Attributes
    ----------
    seed : In(stream), secret
        80 bits of key, and then the IV's low 48. Always ready; each seed starts it anew.
    masks : Out(128), secret
        ``width`` bits of the key stream, the earliest at the bottom. Zero unless ``running``.
    running : Out(1), public
        It has warmed up. While it is low, the gadgets must hold only zeros.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.
    """

    def __init__(self, width: int = 128, *, number: int = 0) -> None:
        check_choice("width", width, (8, 16, 32, 64, 128))
        check_range("number", number, 0, (1 << _NUMBER_BITS) - 1)
        self._number = number
        super().__init__(
            {"seed": In(stream.Signature(SEED_BITS)), "masks": Out(width), "running": Out(1)}
        )

    def _build(self, m: Module) -> None:
        width, seed = len(self.masks), self.seed
        warming = Signal()
        warm = Signal()
        turn, final = count_up(m, WARM_UP_STEPS // width, warming, "turn")
        masks, _ = key_stream(m, width, self._number, seed.payload, seed.valid, warm)
        m.d.comb += [seed.ready.eq(1), self.masks.eq(masks)]
        m.d.sync += self.running.eq(warm)
        with m.If(warming & final):
            m.d.sync += [warming.eq(0), warm.eq(1)]
        with m.If(seed.valid):
            m.d.sync += [warming.eq(1), warm.eq(0), turn.eq(0), final.eq(0)]
