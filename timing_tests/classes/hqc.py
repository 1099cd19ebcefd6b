"""HQC's classes. The reference model makes the inputs; all that is measured is the hardware."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from random import Random

import numpy as np
from numpy.typing import NDArray

from mc_hw.kem import Op
from mc_hw.spec import HQCParameters, hqc
from mc_hw.spec.hqc import round4, v5
from mc_hw.spec.hqc.parameters import ROUND_4, SALT_BYTES
from mc_hw.spec.hqc.samplers import Read, xof

from ..contrast import Contrast, Stimulus

Draw = Callable[[Random], bytes]

_POOL = 4  # rare inputs take a search, so a class has only so many of each kind


def _integers(stream: bytes, size: int) -> list[int]:
    return [int.from_bytes(stream[i : i + size], "little") for i in range(0, len(stream), size)]


def _words(read: Read, weight: int, count: int) -> NDArray[np.uint32]:
    """A row of draws for each vector. In NumPy, since a search takes many thousands."""
    return np.frombuffer(b"".join(read(4 * weight) for _ in range(count)), "<u4").reshape(count, -1)


def _remainders(seed: bytes, n: int, weight: int, count: int) -> list[list[int]]:
    """Round 4's vectors, before any duplicate is repaired."""
    i = np.arange(weight, dtype=np.int64)
    return (i + _words(round4.expander(seed), weight, count) % (n - i)).tolist()


def _key_draws(params: HQCParameters, random: bytes) -> list[list[int]]:
    """The candidates for y, before any is rejected or repaired."""
    if params.revision == ROUND_4:
        return _remainders(random[: params.seed_bytes], params.n, params.w, 2)[1:]
    read = xof(v5.key_seeds(params, random)[0])
    return [[draw % params.n for draw in _integers(read(3 * params.w), 3)]]


def _encryption_draws(params: HQCParameters, public_key: bytes, coins: bytes) -> list[list[int]]:
    """The positions of r2, e and r1, before any duplicate is repaired."""
    n = params.n
    if params.revision == ROUND_4:
        r1, r2, e = _remainders(round4.encryption_seed(params, public_key, coins), n, params.wr, 3)
        return [r2, e, r1]
    read = xof(v5.encryption_seed(public_key, coins)[1])
    i = np.arange(params.wr, dtype=np.int64)
    return (i + (_words(read, params.wr, 3) * (n - i) >> 32)).tolist()


def _secret_classes(
    n: int, size: int, vectors: Callable[[bytes], list[list[int]]], rng: Random
) -> dict[str, dict[str, Draw]]:
    """Classes of ``size`` secret bytes, by the ``vectors`` of positions that they lead to."""
    fixed, search_seed = rng.randbytes(size), rng.random()

    def anything(rng: Random) -> bytes:
        return rng.randbytes(size)

    def such_that(condition: Callable[[list[list[int]]], bool], rng: Random) -> bytes:
        while not condition(vectors(secret := anything(rng))):
            pass
        return secret

    def collides(drawn: list[list[int]]) -> bool:
        return any(len(set(vector)) < len(vector) for vector in drawn)

    @cache
    def at_the_ends() -> list[bytes]:
        search = Random(search_seed)
        conditions = [lambda drawn: 0 in drawn[0], lambda drawn: n - 1 in drawn[0]]
        return [such_that(condition, search) for condition in conditions * _POOL]

    return {
        "fixed": {"fixed": lambda _: fixed, "random": anything},
        "collisions": {
            "collision": partial(such_that, collides),
            "none": partial(such_that, lambda drawn: not collides(drawn)),
        },
        "ends": {"position 0 or n-1": lambda rng: rng.choice(at_the_ends()), "random": anything},
    }


def _contrasts(
    op: Op,
    topics: dict[str, dict[str, Draw]],
    stimulus: Callable[[bytes], Stimulus],
    key: bytes | None = None,
) -> Iterator[Contrast]:
    def stimulate(draw: Draw, rng: Random) -> Stimulus:
        return stimulus(draw(rng))

    for topic, draws in topics.items():
        classes = {label: partial(stimulate, draw) for label, draw in draws.items()}
        yield Contrast(op, topic, classes, key)


def _forgeries(params: HQCParameters, valid: Draw) -> dict[str, dict[str, Draw]]:
    rs, block = params.rs, params.rm.length * params.rm.copies

    def flipped(rng: Random) -> bytes:
        ciphertext = bytearray(valid(rng))
        ciphertext[rng.randrange(len(ciphertext))] ^= 1 << rng.randrange(8)
        return bytes(ciphertext)

    def with_errors(count: int, rng: Random) -> bytes:
        """With u = 0 the decoder sees v itself: a codeword with ``count`` wrong symbols."""
        v = hqc.encode(params, rng.randbytes(params.k))
        for symbol in rng.sample(range(rs.length), count):
            v ^= (1 << block) - 1 << block * symbol
        salt = rng.randbytes(SALT_BYTES)
        return bytes(params.ring_bytes) + v.to_bytes(params.code_bytes, "little") + salt

    def tampered(symbols: int, rng: Random) -> bytes:
        """A valid ciphertext with its last symbols, those of the message, inverted."""
        ciphertext = valid(rng)
        end = len(ciphertext) - SALT_BYTES
        start = end - symbols * block // 8
        return (
            ciphertext[:start] + bytes(b ^ 0xFF for b in ciphertext[start:end]) + ciphertext[end:]
        )

    return {
        "validity": {"valid": valid, "invalid": flipped},
        "errors": {
            "no errors": partial(with_errors, 0),
            "δ errors": partial(with_errors, rs.errors),
        },
        "message": {"kept": partial(tampered, 1), "changed": partial(tampered, rs.errors + 1)},
    }


def contrasts(params: HQCParameters, rng: Random) -> Iterator[Contrast]:
    seed_bytes, coin_bytes = sum(params.keygen_requests), sum(params.encap_requests)
    public_key, secret_key = hqc.keygen(params, rng.randbytes(seed_bytes))
    seeds = _secret_classes(params.n, seed_bytes, partial(_key_draws, params), rng)
    coins = _secret_classes(
        params.n, coin_bytes, partial(_encryption_draws, params, public_key), rng
    )

    def key_from(seed: bytes) -> bytes:
        return hqc.keygen(params, seed)[1] if params.revision == ROUND_4 else seed

    def encapsulated(coins: bytes) -> bytes:
        return hqc.encap(params, public_key, coins)[0]

    def valid(rng: Random) -> bytes:
        return encapsulated(rng.randbytes(coin_bytes))

    yield from _contrasts(Op.KEYGEN, seeds, lambda seed: Stimulus(random=seed))
    yield from _contrasts(Op.ENCAP, coins, lambda c: Stimulus(random=c, frame=public_key))
    yield from _contrasts(Op.LOAD_KEY, seeds, lambda seed: Stimulus(frame=key_from(seed)))
    yield from _contrasts(Op.DECAP, coins, lambda c: Stimulus(frame=encapsulated(c)), secret_key)
    yield from _contrasts(
        Op.DECAP, _forgeries(params, valid), lambda c: Stimulus(frame=c), secret_key
    )
    stranger = valid(rng)
    yield from _contrasts(
        Op.DECAP, {"key": seeds["fixed"]}, lambda s: Stimulus(frame=stranger, key=key_from(s))
    )
