"""The masked core's tests. The first class is one reference run, which gives all public data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from random import Random

from mc_hw.kem import Op
from mc_hw.spec import HQCParameters, hqc
from mc_hw.spec.hqc.codes import rm_block

_FIXED = ("fixed", "random")


@dataclass(frozen=True, kw_only=True)
class Case:
    """A command with its ``secret``: a seed, or ENCAP's randomness. DECAP's is loaded before it.

    The second class has another ``secret`` if it ``draws`` one. Or it has a key with which the word
    that DECAP decodes is off by ``damage``. With ``resets``, what is measured are the wipes that
    resets begin in mid-command. ``outputs`` are the reference's frames, by stream.
    """

    op: Op
    topic: str
    classes: tuple[str, str] = _FIXED
    secret: bytes = field(repr=False)
    frame: bytes = field(default=b"", repr=False)
    outputs: dict[str, bytes] = field(repr=False)
    draws: Callable[[Random], bytes] | None = None
    damage: Callable[[Random], int] | None = None
    resets: bool = False

    @property
    def name(self) -> str:
        return f"{self.op.name.lower()}/{self.topic}"


def _decryptions(params: HQCParameters, valid: Case, rng: Random) -> Iterator[Case]:
    """One ciphertext, so whatever else differs between the classes must come from the key."""
    block = params.rm.length * params.rm.copies
    forged = bytearray(valid.frame)
    forged[params.ring_bytes] ^= 1
    rejection = {"shared_out": hqc.decap(params, valid.secret, bytes(forged))}

    def codeword(rng: Random) -> int:
        return hqc.encode(params, rng.randbytes(params.k))

    def wrong_symbols(rng: Random) -> int:
        places = rng.sample(range(params.rs.length), params.rs.errors)
        return sum(rm_block(params.rm, rng.randrange(1, 256)) << block * at for at in places)

    other = codeword(rng)
    yield replace(valid, topic="message", frame=bytes(forged), outputs=rejection, damage=codeword)
    yield replace(valid, topic="verdict", classes=("accepted", "rejected"), damage=lambda _: other)
    yield replace(valid, topic="errors", classes=("no errors", "δ errors"), damage=wrong_symbols)


def cases(params: HQCParameters, rng: Random) -> Iterator[Case]:
    seed, coins = rng.randbytes(params.seed_bytes), rng.randbytes(sum(params.encap_requests))
    public_key, _ = hqc.keygen(params, seed)
    ciphertext, shared_secret = hqc.encap(params, public_key, coins)
    shared = {"shared_out": shared_secret}

    def any_seed(rng: Random) -> bytes:
        return rng.randbytes(len(seed))

    def any_message(rng: Random) -> bytes:
        return rng.randbytes(params.k) + coins[params.k :]  # the salt is public

    keygen = Case(
        op=Op.KEYGEN, topic="fixed", secret=seed, outputs={"public_out": public_key}, draws=any_seed
    )
    encap = Case(
        op=Op.ENCAP,
        topic="fixed",
        secret=coins,
        frame=public_key,
        outputs={"public_out": ciphertext, **shared},
        draws=any_message,
    )
    valid = Case(op=Op.DECAP, topic="key", secret=seed, frame=ciphertext, outputs=shared)
    decap = replace(valid, draws=any_seed)
    yield from (keygen, encap, replace(keygen, op=Op.LOAD_KEY, outputs={}), decap)
    yield from _decryptions(params, valid, rng)
    yield from (replace(each, topic="reset", resets=True) for each in (keygen, encap, decap))
