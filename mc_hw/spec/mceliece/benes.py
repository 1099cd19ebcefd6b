"""A permutation as the control bits of a Beneš network."""

from collections.abc import Sequence


def permutation(bits: int, m: int) -> list[int]:
    """What the network makes of 0, 1, ..., 2^m - 1."""
    entries, switches = list(range(1 << m)), reversed(f"{bits:0{(2 * m - 1) << m - 1}b}")
    for layer in range(2 * m - 1):
        distance = 1 << min(layer, 2 * m - 2 - layer)
        for x in range(1 << m):
            if not x & distance and next(switches) == "1":
                entries[x], entries[x + distance] = entries[x + distance], entries[x]
    return entries


def control_bits(pi: Sequence[int]) -> int:
    """The canonical bits that route a permutation of 2, 4, 8, ... points."""
    return int("".join(map(str, reversed(_bits(pi)))), 2)


def _bits(p: Sequence[int]) -> list[int]:
    if len(p) == 2:
        return [p[0]]
    inverse = {y: x for x, y in enumerate(p)}
    low: dict[int, int] = {}
    for start in range(len(p)):
        x = start
        while x not in low:
            low[x] = start
            x = p[inverse[x ^ 1] ^ 1]
    head = [low[x] % 2 for x in range(0, len(p), 2)]
    u = [y ^ head[y // 2] for y in p]
    tail = [y % 2 for y in u[::2]]
    halves = [u[x ^ tail[x // 2]] // 2 for x in range(len(p))]
    inner = zip(_bits(halves[::2]), _bits(halves[1::2]), strict=True)
    return head + [bit for pair in inner for bit in pair] + tail
