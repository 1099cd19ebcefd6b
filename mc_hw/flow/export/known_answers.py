"""The commands of the C driver's self-test and of the testbench, with the model's answers.

They are small whatever the set: a peer's key is a pattern, and an answer is a CRC-32.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from hashlib import shake_256
from io import BytesIO
from itertools import islice
from zlib import crc32

from ...bus.levels import sets_of
from ...gates.prim.levels import PerLevel
from ...kem import KEM, Op, Status, frame_sizes
from ...spec.catalog import Parameters
from ...spec.randomness import STARTUP_SAMPLES, HashDRBG, NoiseSource
from ...spec.schemes import Draw, scheme_of

PATTERN_SEED = 0x2545F491
_WORD_BYTES, _RANDOM_BYTES = 8, 1 << 18


def pattern() -> Iterator[int]:
    """The low bytes of Marsaglia's 32-bit xorshift, which needs no multiplier."""
    state = PATTERN_SEED
    while True:
        state ^= state << 13 & 0xFFFFFFFF
        state ^= state >> 17
        state ^= state << 5 & 0xFFFFFFFF
        yield state & 0xFF


@dataclass(frozen=True)
class PatternKey:
    """``size`` bytes of the pattern. The last of each ``row`` is cut to ``mask``: its padding."""

    size: int
    row: int
    mask: int

    def __bytes__(self) -> bytes:
        key, ends = bytearray(islice(pattern(), self.size)), slice(self.row - 1, None, self.row)
        key[ends] = bytes(byte & self.mask for byte in key[ends])
        return bytes(key)


@dataclass(frozen=True)
class Known:
    """``random`` has each request. If ``forged``, bit 0 of ``frame`` is to be inverted.

    ``outputs`` has the size and the CRC-32 of each stream's frame.
    """

    op: Op
    random: tuple[bytes, ...] = ()
    frame: bytes | PatternKey = b""
    forged: bool = False
    status: Status = Status.OK
    outputs: Mapping[str, tuple[int, int]] = field(default_factory=dict)


def _summed(**frames: bytes) -> dict[str, tuple[int, int]]:
    return {name: (len(frame), crc32(frame)) for name, frame in frames.items()}


_keygen = cache(lambda params, seed: scheme_of(params).keygen(params, seed))


class _Script:
    """With ``generated``, that gives the randomness. Otherwise it is chosen to need no retry."""

    def __init__(self, core: KEM, level: int, generated: Draw | None) -> None:
        self._core, self._params, self._generated = core, sets_of(core)[level], generated
        self._scheme = scheme_of(self._params)
        self._chosen = BytesIO(shake_256(b"mc-hw").digest(_RANDOM_BYTES)).read
        frames = PerLevel.of(core._input_frames()[Op.ENCAP]).values
        frame = frames[list(sets_of(core)).index(level)]
        self._peer = PatternKey(frame.size, frame.period or frame.size, 0xFF >> frame.padding)

    def _keys(self, draw: Draw) -> tuple[tuple[bytes, ...], bytes, bytes]:
        params: Parameters = self._params
        requests = tuple(map(draw, params.keygen_requests))
        public, secret = _keygen(params, b"".join(requests))
        if self._scheme.retries and draw is self._chosen:
            requests = (secret[: len(requests[0])],)  # a key begins with its last attempt's seed
        return requests, public, secret

    def _stored(self, secret: bytes) -> bytes:
        return secret[: frame_sizes(self._params, self._core.key_format).secret_key]

    def _encap(self, op: Op) -> Known:
        requests: list[bytes] = []

        def draw(size: int) -> bytes:
            requests.append((self._generated or self._chosen)(size))
            return requests[-1]

        ciphertext, shared = self._scheme.encap(self._params, bytes(self._peer), draw)
        used = requests if self._generated else requests[-len(self._params.encap_requests) :]
        frame = self._peer if op is Op.ENCAP else b""
        return Known(
            op, tuple(used), frame, outputs=_summed(public_out=ciphertext, shared_out=shared)
        )

    def _decap(self, secret: bytes, ciphertext: bytes, *, forged: bool = False) -> Known:
        given = bytes([ciphertext[0] ^ forged]) + ciphertext[1:]
        shared = self._scheme.decap(self._params, secret, given)
        return Known(Op.DECAP, frame=ciphertext, forged=forged, outputs=_summed(shared_out=shared))

    def __iter__(self) -> Iterator[Known]:
        core, commands = self._core, self._core._commands
        if Op.KEYGEN in commands or Op.DECAP in commands:
            draw = self._generated if self._generated and Op.KEYGEN in commands else self._chosen
            seed, public, secret = self._keys(draw)
            ciphertext, _ = self._scheme.encap(self._params, public, self._chosen)
        if Op.KEYGEN in commands:
            yield (made := self._made(Op.KEYGEN, seed, public, secret))
            yield from [self._decap(secret, ciphertext)] if Op.DECAP in commands else []
        if Op.ENCAP in commands:
            yield self._encap(Op.ENCAP)
        if core.peer_key:
            yield from (Known(Op.LOAD_PEER, frame=self._peer), self._encap(Op.ENCAP_PEER))
        if core.batch and self._generated:
            first, *keys = self._keys(self._generated)
            yield self._made(Op.KEYGEN_AHEAD, (*first, self._generated(len(first[0]))), *keys)
        elif core.batch:
            yield Known(Op.KEYGEN_AHEAD, 2 * seed, outputs=made.outputs)
        if Op.DECAP in commands:
            yield Known(Op.LOAD_KEY, frame=self._stored(secret))
            yield from (self._decap(secret, ciphertext, forged=flag) for flag in (False, True))

    def _made(self, op: Op, random: tuple[bytes, ...], public: bytes, secret: bytes) -> Known:
        exported = {"secret_out": self._stored(secret)} if self._core.export_key else {}
        return Known(op, random, outputs=_summed(public_out=public, **exported))


def _generator(source: NoiseSource) -> Draw:
    """What the built-in one gives before it reseeds, if the pattern is its noise."""
    samples = islice(pattern(), STARTUP_SAMPLES, STARTUP_SAMPLES + source.seed_samples)
    drbg = HashDRBG(bytes(samples))
    stream = (byte for block in iter(drbg.generate, None) for byte in block)
    return lambda size: bytes(islice(stream, size + -size % _WORD_BYTES))[:size]


def known_answers(core: KEM, level: int, source: NoiseSource | None = None) -> list[Known]:
    """Each command that the core runs, in an order in which all end OK."""
    return list(_Script(core, level, _generator(source) if source else None))
