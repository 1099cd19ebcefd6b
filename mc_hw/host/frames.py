"""Bytes as the payloads of a frame stream, and back."""

from collections.abc import Sequence


def pack_words(data: bytes, width: int) -> list[int]:
    """Words of ``width`` bits, byte 0 in the low bits of the first."""
    size = width // 8
    return [int.from_bytes(data[i : i + size], "little") for i in range(0, len(data), size)]


def pack_frame(data: bytes, width: int) -> list[int]:
    """Payloads for a frame stream. An empty frame is one word that keeps nothing."""
    size = width // 8
    *body, tail = pack_words(data, width) or [0]
    full, kept = (1 << size) - 1, (1 << len(data) - size * len(body)) - 1
    return [word | full << width for word in body] + [tail | (kept | 1 << size) << width]


def unpack_frame(payloads: Sequence[int], width: int) -> bytes:
    """Raises ``ValueError`` unless the payloads are one frame with zeros in the bytes not kept."""
    size = width // 8
    words = b"".join((payload & (1 << width) - 1).to_bytes(size, "little") for payload in payloads)
    kept = (payloads[-1] >> width & (1 << size) - 1).bit_length() if payloads else 0
    data = words[: len(words) - size + kept]
    if pack_frame(data, width) != list(payloads):
        raise ValueError("the words do not form one frame")
    return data
