"""Classic McEliece's classes. The model makes the inputs; all that is measured is the hardware."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from random import Random

from mc_hw.host import Response
from mc_hw.kem import Op
from mc_hw.spec import McElieceParameters, mceliece
from mc_hw.spec.mceliece.kem import ciphertext_of, open_key
from mc_hw.spec.mceliece.key_generation import (
    attempts_until,
    expand,
    field_ordering,
    prepare,
    succeed,
)
from mc_hw.spec.mceliece.parameters import SEED_BYTES

from ..contrast import Contrast, Stimulus

Positions = Callable[[Random], Sequence[int]]

_POOL = 3  # a seed of a rare kind takes a search, so a class has only so many
_SAMPLES, _KEYGEN_SAMPLES = 40, 10
_SAFE_SPARES = 16  # with so many spare columns, a failing matrix is too rare to search for


def _keygen(params: McElieceParameters, rng: Random) -> Iterator[Contrast]:
    def good_seed(rng: Random) -> bytes:
        """One that succeeds at once: failed attempts cannot be chosen apart from the key."""
        return succeed(params, rng.randbytes(SEED_BYTES)).seed

    def pooled(wanted: Callable[[bytes], bool], size: int = _POOL) -> Callable[[Random], Stimulus]:
        search = Random(rng.random())

        @cache
        def pool() -> list[bytes]:
            seeds = filter(wanted, iter(partial(good_seed, search), None))
            return [next(seeds) for _ in range(size)]

        return lambda rng: Stimulus(random=rng.choice(pool()))

    def exchanges(seed: bytes) -> bool:
        return succeed(params, seed).pivots != (1 << params.mu) - 1

    def next_fails(seed: bytes) -> bool:
        return isinstance(prepare(params, expand(params, seed).next_seed), str)

    def with_bit_of_s(bit: int, rng: Random) -> Stimulus:
        while succeed(params, seed := rng.randbytes(SEED_BYTES)).s[0] % 2 != bit:
            pass
        return Stimulus(random=seed)

    def attempts(stimulus: Stimulus, response: Response) -> int:
        final = response.secret or succeed(params, stimulus.random).seed
        return attempts_until(params, stimulus.random, final[:SEED_BYTES])

    topics: dict[str, dict[str, Callable[[Random], Stimulus]]] = {
        "fixed": {
            "fixed": pooled(lambda _: True, 1),
            "random": lambda rng: Stimulus(random=good_seed(rng)),
        },
        "retries": {f"s begins with {bit}": partial(with_bit_of_s, bit) for bit in (0, 1)},
    }
    if params.semi_systematic:
        topics["pivots"] = {
            "moved": pooled(exchanges),
            "in place": pooled(lambda s: not exchanges(s)),
        }
    else:
        topics["next"] = {
            "would fail": pooled(next_fails),
            "would not": pooled(lambda s: not next_fails(s)),
        }
    for topic, classes in topics.items():
        samples = _SAMPLES if topic == "retries" else _KEYGEN_SAMPLES  # χ² needs the larger number
        yield Contrast(Op.KEYGEN, topic, classes, attempts=attempts, samples=samples)


def _keygen_ahead(params: McElieceParameters) -> Contrast:
    """The first key of a batch, whose time must not tell of the seed that it leaves pending."""

    def stimulus(first_attempt_fails: bool, rng: Random) -> Stimulus:
        older, newer = (succeed(params, rng.randbytes(SEED_BYTES)).seed for _ in range(2))
        while first_attempt_fails and not is_flawed(newer):
            newer = rng.randbytes(SEED_BYTES)
        return Stimulus(random=older + newer, before=(Op.NONE, b""))

    def is_flawed(seed: bytes) -> bool:
        if params.spare_columns >= _SAFE_SPARES:
            return not field_ordering(expand(params, seed).ordering)[1]
        return isinstance(prepare(params, seed), str)

    classes = {"will fail": partial(stimulus, True), "will not": partial(stimulus, False)}
    return Contrast(Op.KEYGEN_AHEAD, "pending", classes, samples=_KEYGEN_SAMPLES)


def _to_stored_key(encap: Contrast) -> Contrast:
    def stimulus(make: Callable[[Random], Stimulus], rng: Random) -> Stimulus:
        plain = make(rng)
        return Stimulus(random=plain.random, before=(Op.LOAD_PEER, plain.frame))

    classes = {label: partial(stimulus, make) for label, make in encap.classes.items()}
    return replace(encap, op=Op.ENCAP_PEER, classes=classes)


def _errors(params: McElieceParameters, rng: Random) -> dict[str, dict[str, Positions]]:
    n, t = params.n, params.t
    fixed = rng.sample(range(n), t)

    def anywhere(rng: Random) -> list[int]:
        return rng.sample(range(n), t)

    return {
        "fixed": {"fixed": lambda _: fixed, "random": anywhere},
        "ends": {
            "positions 0 and n-1": lambda rng: [0, n - 1, *rng.sample(range(1, n - 1), t - 2)],
            "random": anywhere,
        },
    }


def _encap(params: McElieceParameters, public_key: bytes, rng: Random) -> Iterator[Contrast]:
    size, surplus = 2 * params.tau, params.tau - params.t

    def stimulus(draws: Positions, rng: Random) -> Stimulus:
        """Rounds fail as often as they would; the one that succeeds is the class's own."""
        rounds = b""
        while mceliece.fixed_weight(params, failed := rng.randbytes(size)) is None:
            rounds += failed
        chosen = b"".join(draw.to_bytes(2, "little") for draw in draws(rng))
        return Stimulus(
            random=rounds + chosen + rng.randbytes(size - len(chosen)), frame=public_key
        )

    topics = _errors(params, rng)
    anywhere = topics["fixed"]["random"]
    if surplus:
        topics["surplus"] = {
            "out of range, first": lambda rng: [params.n] * surplus + [*anywhere(rng)],
            "repeats, last": lambda rng: [*anywhere(rng)] * 2,
        }
    for topic, classes in topics.items():
        yield Contrast(
            Op.ENCAP,
            topic,
            {label: partial(stimulus, draws) for label, draws in classes.items()},
            attempts=lambda _, response: response.random_taken // (size + -size % 8),
            samples=_SAMPLES,
        )


def _decap(
    params: McElieceParameters, public_key: bytes, secret_key: bytes, rng: Random
) -> Iterator[Contrast]:
    n, t = params.n, params.t

    def of_weight(weight: int, rng: Random) -> list[int]:
        return rng.sample(range(n), weight)

    def stimulus(positions: Positions, rng: Random) -> Stimulus:
        return Stimulus(
            frame=ciphertext_of(params, public_key, sum(1 << p for p in positions(rng)))
        )

    honest = partial(of_weight, t)
    topics = _errors(params, rng) | {
        "validity": {"valid": honest, "invalid": partial(of_weight, n // 2)},
        "errors": {"no errors": partial(of_weight, 0), "t errors": honest},
        "weight-below": {"t-1": partial(of_weight, t - 1), "t": honest},
        "weight-above": {"t+1": partial(of_weight, t + 1), "t": honest},
    }
    support = open_key(params, secret_key)[1]
    others = [position for position in range(n) if support[position]]
    topics["zero"] = {
        "error at 0": lambda rng: [support.index(0), *rng.sample(others, t - 1)],
        "none there": lambda rng: rng.sample(others, t),
    }
    for topic, classes in topics.items():
        stimuli = {label: partial(stimulus, positions) for label, positions in classes.items()}
        yield Contrast(Op.DECAP, topic, stimuli, secret_key, samples=_SAMPLES)


def contrasts(params: McElieceParameters, key_format: str, rng: Random) -> Iterator[Contrast]:
    size = params.sizes_for(key_format).secret_key
    # A key with zero in its support, so that an error can fall there.
    while 0 not in (attempt := succeed(params, rng.randbytes(SEED_BYTES))).pi[: params.n]:
        pass
    public_key, secret_key = mceliece.keygen(params, attempt.seed)
    secret_key, ciphertext = secret_key[:size], mceliece.encap(params, public_key, rng.randbytes)[0]
    yield from _keygen(params, rng)
    yield _keygen_ahead(params)
    yield from (encaps := list(_encap(params, public_key, rng)))
    yield from map(_to_stored_key, encaps)
    # Any bytes route some permutation, and the hardware treats any g alike.
    for topic, key in (("fixed", secret_key), ("zeros", bytes(size))):
        loads: dict[str, Callable[[Random], Stimulus]] = {
            topic: partial(lambda key, _: Stimulus(frame=key), key),
            "random": lambda rng: Stimulus(frame=rng.randbytes(size)),
        }
        yield Contrast(Op.LOAD_KEY, topic, loads, samples=_SAMPLES)
    yield from _decap(params, public_key, secret_key, rng)
    keys: dict[str, Callable[[Random], Stimulus]] = {
        "fixed": lambda _: Stimulus(frame=ciphertext, key=secret_key),
        "random": lambda rng: Stimulus(frame=ciphertext, key=rng.randbytes(size)),
    }
    yield Contrast(Op.DECAP, "key", keys, samples=_SAMPLES)
