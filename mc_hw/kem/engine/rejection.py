"""Implicit rejection."""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...gates.prim.levels import PerLevel
from ...gates.prim.logic import count_up, delay
from ...gates.prim.ram import WipedMemory
from ...gates.prim.streams import frame_stream, transfer
from ...gates.prim.wipe import Wipeable

_GROUP = 32


class ImplicitRejection(Wipeable):
    """Gives the real secret if the re-encryption matched, and the rejection key if it did not.

    Proofs: ``verdict/*``.

    Parameters
    ----------
    width : int
        Bits in a word of ``differences``.
    words : int
        Words of ``differences`` in a decapsulation.
    key_words : int
        Words in a shared secret, a power of two.
    key_width : int
        Bits in a word of a shared secret.

    Attributes
    ----------
    candidates : In(stream), secret
        The real secret and then the rejection key, ``key_words`` words each. Ready while
        ``storing``.
    differences : In(stream), secret
        ``words`` words of re-encryption XOR ciphertext. Ready while ``comparing``.
    o : Out(stream), secret
        The chosen key as a frame. Valid only when both inputs have come. May stall.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    The first two phases run side by side, and either may end first:

    - ``storing``: from the start until the final word of ``candidates``.
    - ``comparing``: from the start until the final word of ``differences``.
    - ``checking``: the cycle after each word of ``differences``, in which a set bit of it sets
      ``rejected``.
    - ``sending``: when none of those is active. Reading the final word clears ``rejected`` and
      starts the first two again.

    ``rejected`` is the verdict, not a phase: it selects a memory address and nothing else.
    """

    def __init__(
        self, *, width: int, words: int | PerLevel[int], key_words: int = 4, key_width: int = 64
    ) -> None:
        self._words, self._key_words = words, key_words
        super().__init__(
            {
                "candidates": In(stream.Signature(key_width)),
                "differences": In(stream.Signature(width)),
                "o": Out(frame_stream(key_width)),
            },
            deepest_memory=2 * key_words,
        )

    def _build(self, m: Module) -> None:
        key_width = len(self.candidates.payload)
        keys = self._add(m, "keys", WipedMemory(shape=key_width, depth=2 * self._key_words))
        storing = Signal(init=1)
        comparing = Signal(init=1)
        stored, final_key = count_up(m, 2 * self._key_words, transfer(self.candidates), "stored")
        _, final_word = count_up(m, self._words, transfer(self.differences), "compared")
        m.d.comb += [
            self.candidates.ready.eq(storing),
            self.differences.ready.eq(comparing),
            keys.write.addr.eq(stored),
            keys.write.data.eq(self.candidates.payload),
            keys.write.en.eq(transfer(self.candidates)),
        ]
        with m.If(transfer(self.candidates) & final_key):
            m.d.sync += storing.eq(0)
        with m.If(transfer(self.differences) & final_word):
            m.d.sync += comparing.eq(0)

        word = self.differences.payload
        rejected = Signal()
        groups = Cat(word[start : start + _GROUP].any() for start in range(0, len(word), _GROUP))
        checking = delay(m, transfer(self.differences), "checking", reset=True)
        with m.If(checking & delay(m, groups, "groups").any()):
            m.d.sync += rejected.eq(1)

        sending = ~storing & ~comparing & ~checking
        advance = ~self.o.valid | self.o.ready
        sent, final = count_up(m, self._key_words, sending & advance, "sent")
        last = Signal()
        with m.If(advance):
            m.d.sync += [self.o.valid.eq(sending), last.eq(final)]
            with m.If(sending & final):
                m.d.sync += [storing.eq(1), comparing.eq(1), rejected.eq(0)]
        m.d.comb += [
            keys.read.addr.eq(Cat(sent, rejected)),
            keys.read.en.eq(advance),
            self.o.payload.eq(Cat(keys.read.data, [1] * (key_width // 8), last)),
        ]
