"""All masks of the masked core, from eight Triviums that are watched for faults."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...spec.trivium import WARM_UP_STEPS
from ..prim.declassify import declassify
from ..prim.logic import count_up, delay
from ..prim.wipe import Wipeable
from .redundancy import doubled
from .trivium import SEED_BITS, key_stream

SEED_WORDS, WORD_BITS = 4, SEED_BITS // 2
WIDTHS = (128,) * 7 + (64,)
MASK_BITS = sum(WIDTHS)
_TURNS = WARM_UP_STEPS // min(WIDTHS)
# From the cycle of the last word to the first in which `running` is high.
WARM_UP_CYCLES = _TURNS + 3
# Of each output. Fewer would repeat by chance, and a stuck generator repeats them all.
_WATCHED_BITS = 64
# So many pairs of bits are compared by two levels of LUTs.
_PAIRS = 16


def _equal_parts(m: Module, a: Value, b: Value, name: str) -> Signal:
    """All ones if the two were equal a cycle ago."""
    parts = (a[low : low + _PAIRS] == b[low : low + _PAIRS] for low in range(0, len(a), _PAIRS))
    return delay(m, Cat(parts), name, reset=True)


class _Cipher(Wipeable):
    """One generator. ``repeats`` says that the masks are those of the cycle before."""

    def __init__(self, width: int, number: int) -> None:
        self._number = number
        inputs = {"seed": In(SEED_BITS), "load": In(1), "warm": In(1)}
        super().__init__({**inputs, "masks": Out(width), "repeats": Out(1)})

    def _build(self, m: Module) -> None:
        width = len(self.masks)
        masks, upcoming = key_stream(m, width, self._number, self.seed, self.load, self.warm)
        same = _equal_parts(m, masks[:_WATCHED_BITS], upcoming[:_WATCHED_BITS], "same")
        m.d.comb += [self.masks.eq(masks), self.repeats.eq(same.all())]


class _Control(wiring.Component):
    """Each generator has a bit of ``seeding`` and of ``warm``, as both reach hundreds of LUTs."""

    def __init__(self) -> None:
        each = {"seeding": Out(len(WIDTHS)), "warm": Out(len(WIDTHS))}
        flags = dict.fromkeys(("taken", "compared", "running", "watching"), Out(1))
        super().__init__({"load": In(SEED_WORDS), **each, **flags})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        warming = Signal()
        turn, final = count_up(m, _TURNS, warming, "turn")
        m.d.sync += [
            self.taken.eq(self.load.any()),
            self.compared.eq(delay(m, self.load[1:].any(), "comparing", reset=True)),
            self.seeding.eq(Cat(self.load[1], self.load[3]).replicate(len(WIDTHS) // 2)),
            self.warm.eq(self.warm[0].replicate(len(WIDTHS))),
            self.running.eq(self.warm[0]),
            self.watching.eq(self.running),
        ]
        with m.If(warming & final):
            m.d.sync += [warming.eq(0), self.warm.eq(-1)]
        with m.If(self.seeding[-1]):
            m.d.sync += warming.eq(1)
        with m.If(self.load.any()):
            m.d.sync += [each.eq(0) for each in (warming, turn, final, self.warm, self.running)]
        return m


class Generators(Wipeable):
    """The 960 fresh masks that the masked core needs in each cycle.

    Words 0 and 1 seed the Triviums of even number, and words 2 and 3 the others. The narrow one is
    the last.

    Model: ``spec.trivium.key_stream``.
    Proofs: ``masked/generators``, ``masked/trivium/*``.
    Latency, ``load[3]`` to ``running``: 21 cycles.

    Attributes
    ----------
    word : In(64), secret
        A word of the seed.
    load : In(4), public
        Bit k is high for one cycle, with word k. They come in order, with any gaps.
    masks : Out(960), secret
        Fresh while ``running``. Zero from the second cycle after ``load[0]`` until then.
    running : Out(1), public
        Low from the cycle after ``load[0]`` until all generators are warm. A register that is
        reset by ``wipe`` and while this is low is zero in every cycle without fresh masks.
    alarm : Out(1), public
        A word equalled the one before it, which is told before ``running``; or an output
        repeated, or a bit of the control flipped, at most three cycles ago. It is not held.
    wipe : In(1), public
        Resets and erases it. The masks are zero from the next cycle on.
    """

    def __init__(self) -> None:
        inputs = {"word": In(WORD_BITS), "load": In(SEED_WORDS)}
        super().__init__({**inputs, "masks": Out(MASK_BITS), "running": Out(1), "alarm": Out(1)})

    def _build(self, m: Module) -> None:
        control, flipped = doubled(m, "control", _Control)
        latest = delay(m, self.word, "latest", reset=True)
        earlier = Signal(WORD_BITS)
        with m.If(control.taken):
            m.d.sync += earlier.eq(latest)
        ciphers = [self._add(m, f"cipher{n}", _Cipher(width, n)) for n, width in enumerate(WIDTHS)]
        for cipher, load, warm in zip(ciphers, control.seeding, control.warm, strict=True):
            m.d.comb += cipher.seed.eq(Cat(earlier, latest))
            m.d.comb += [cipher.load.eq(load), cipher.warm.eq(warm)]
        m.d.comb += [
            control.load.eq(self.load),
            self.masks.eq(Cat(cipher.masks for cipher in ciphers)),
            self.running.eq(control.running),
        ]

        are_equal = control.compared & _equal_parts(m, earlier, latest, "same_words").all()
        any_repeats = control.watching & Cat(cipher.repeats for cipher in ciphers).any()
        tied = delay(m, are_equal, "tied", reset=True)
        stuck = delay(m, any_repeats, "stuck", reset=True)
        m.d.sync += self.alarm.eq(
            flipped
            | declassify(m, tied, "two neighbours among the words of the masks' seed are equal")
            | declassify(m, stuck, "a generator of masks repeats its output")
        )
