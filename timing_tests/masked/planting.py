"""Changes the loaded key y, so that one ciphertext decrypts to whatever a test wants.

DECAP decodes v + u·y. Adding e / u to y adds e to that word. Such a key is not sparse, which the
masked core's dense y allows.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import fft

from mc_hw.sim.bench import SimulationError
from mc_hw.sim.sliced import Circuit, SlicedBench
from mc_hw.sim.sliced.lanes import to_planes
from mc_hw.text import matches

from ..moments import Rows


@cache
def _inverse(n: int, element: int) -> int:
    """By Euclid, modulo X^n - 1. HQC's n lets any of odd weight have one, but for all ones."""
    a, b, a_factor, b_factor = element, 1 << n | 1, 1, 0
    while a > 1:
        if (shift := a.bit_length() - b.bit_length()) < 0:
            a, b, a_factor, b_factor, shift = b, a, b_factor, a_factor, -shift
        a, a_factor = a ^ b << shift, a_factor ^ b_factor << shift
    if not a:
        raise ValueError("the ciphertext's u has no inverse; choose another seed")
    return a_factor


def _bits(element: int, count: int) -> Rows:
    packed = np.frombuffer(element.to_bytes(-(-count // 8), "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little")


def _number(bits: Rows) -> int:
    return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")


def quotients(n: int, words: Sequence[int], u: int) -> list[int]:
    """For each word, what gives it when multiplied by ``u``, but for the top bit, which is cut."""
    # All ones times anything of even weight is zero. So they can mend u, if that bit mends a word.
    inverse = _inverse(n, u if u.bit_count() % 2 else u ^ (1 << n) - 1)
    size = fft.next_fast_len(2 * n, real=True)
    spectrum = fft.rfft(_bits(inverse, n), size)

    @cache
    def divided(word: int) -> int:
        even = _bits(word | word.bit_count() % 2 << n - 1, n)
        sums = np.rint(fft.irfft(fft.rfft(even, size) * spectrum, size)).astype(np.int32)
        return _number((sums[:n] ^ sums[n : 2 * n]) & 1)

    return [divided(word) for word in words]


def _slots_of_y(circuit: Circuit, n: int, share: int) -> Rows:
    """It starts the multiplier's secret memory, whose words go to the banks in turn."""
    banks = [
        np.arange(memory.width * memory.depth).reshape(memory.depth, -1) + memory.first
        for name, memory in sorted(circuit.memories.items())
        if matches(name, f"engine.multiplier*.secret_bank*.share{share}*")
    ]
    return np.hstack(banks).ravel()[:n]


def plant(bench: SlicedBench, n: int, y: Sequence[int], changes: Sequence[int]) -> None:
    """Add each lane's change to one share of the key. The first lane must have the positions y."""
    planes, (first, second) = bench.planes(), (_slots_of_y(bench.circuit, n, i) for i in (0, 1))
    if np.flatnonzero((planes[first, 0] ^ planes[second, 0]) & 1).tolist() != sorted(y):
        raise SimulationError("the loaded key is not where it belongs in the multiplier's memory")
    planes[first] ^= to_planes(changes, n, "y")
