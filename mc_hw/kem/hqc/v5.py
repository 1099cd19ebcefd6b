"""The operations of revision v5.1 as programs, to be read beside the specification.

Each names the algorithm that it follows, and says where it departs from it. ``spec.hqc.v5`` is the
same in plain Python. The bytes are those of the reference code v5.1.0.
"""

from collections.abc import Collection
from dataclasses import replace
from itertools import count

from ...gates import HashFunction
from ...spec.hqc.parameters import SALT_BYTES
from ..engine.microcode import (
    Destination,
    Steps,
    into,
    move,
    take_random,
)
from ..engine.stores import Region
from ..engine.units import (
    CANDIDATES,
    CHOSEN,
    DIFFERENCES,
    PUBLIC_IN,
    PUBLIC_OUT,
    SCATTER,
    SECRET_IN,
    SECRET_OUT,
    SHARED_OUT,
)
from ..shell.ports import Op
from . import units
from .program import Programs
from .steps import add, multiply

XOF, SHA3_256, SHA3_512 = HashFunction.SHAKE256, HashFunction.SHA3_256, HashFunction.SHA3_512
DOMAIN_G, DOMAIN_H, DOMAIN_I, DOMAIN_J = range(4)


def _in_whole_words(region: Region) -> Region:
    """Writing a few bytes too many saves the store its byte enables."""
    return replace(region, size=region.size + -region.size % region.store.word_bytes)


class V5Programs(Programs):
    def _place_secrets(self, ops: Collection[Op]) -> None:
        params, config = self._params, self._config
        starts, secret = count(0, 32), self._secret
        self.seed, self.own_hash, self.peer_hash, self.theta, self.shared = (
            Region(secret, next(starts), 32) for _ in range(5)
        )
        self.sigma, self.message = (Region(secret, next(starts), params.k) for _ in range(2))
        self.seed_pke, self.seed_dk = self.peer_hash, self.theta  # never in use together
        self.fresh_salt = Region(secret, next(starts), SALT_BYTES)
        # With `queue_draws`: the draws for y and x, or those for e and r1.
        queue = next(starts)
        self.key_draws = Region(secret, queue, 3 * params.draws)
        self.e_draws, self.r1_draws = (
            Region(secret, queue + start, 4 * params.wr) for start in (0, 4 * params.wr)
        )
        self._keeps_h = config.keep_h and self._keeps_key
        queue_end = max(3 * params.draws, 8 * params.wr)
        end = queue + queue_end + -queue_end % 8
        self.own_h = Region(secret, end, params.ring_bytes)
        if self._slots > 1:
            ours = Region(secret, (end if config.queue_draws else queue) + 64 * self._slot, 64)
            self.own_hash, self.sigma = ours[:32], ours[32:][: params.k]
            self.own_h = self._in_key_store(params.ring_bytes)

    def _keygen(self) -> Steps:
        """HQC-KEM.Keygen. The secret key is the bare seed.

        Departure: a core with DECAP keeps the expanded key, as if it had been loaded.
        """
        yield from take_random(self.seed)
        yield from self._expand()
        yield from move(self.own_key, PUBLIC_OUT)
        if self._export_key:
            yield from move(self.seed, SECRET_OUT)

    def _load_key(self) -> Steps:
        """The expansion of the secret key with which HQC-KEM.Decaps begins.

        Departure: it is done once for a key, not once for each ciphertext.
        """
        yield from move(SECRET_IN, self.seed)
        yield from self._expand()

    def _encap(self) -> Steps:
        """HQC-KEM.Encaps: (K, θ) = G(H(pk) ‖ m ‖ salt), and the ciphertext u ‖ v ‖ salt.

        Departure: the shell refuses a key with padding bits set, which the reference code takes.
        """
        yield from take_random(self.message)
        yield from take_random(self.fresh_salt)
        yield from move(PUBLIC_IN, self.peer_key)
        yield from self._hash_key(self.peer_key, self.peer_hash)
        yield from move(self.fresh_salt, self._as_ciphertext(self.salt))
        yield from self._hash_g(self.peer_hash, self.fresh_salt, self.shared)
        yield from self._encrypt(self.peer_key, compare=False)
        yield from move(self.ciphertext, PUBLIC_OUT)
        yield from move(self.shared, SHARED_OUT)

    def _decap(self) -> Steps:
        """HQC-KEM.Decaps: HQC-PKE.Decrypt, G, HQC-PKE.Encrypt again, and K or J(H(pk) ‖ σ ‖ c).

        Departure: the second ciphertext is never stored. Its words are compared as they are made.
        """
        yield from move(PUBLIC_IN, self.ciphertext)
        if self._keeps_h:
            yield from self._hash_key(self.own_key, self.own_hash)
        # m' = Decode(v + low(u·y))
        yield from move(self.u, self.other)
        if self._keeps_h:
            yield from self._recall_h()
        else:
            yield from self._expand_h(self.own_key)  # now, while the sponge is idle
        yield from multiply(self.other, self.y)
        salt_is_late = self._config.datapath_bits == 8  # so v must not wait behind it
        if not salt_is_late:
            yield from move(self.salt, self.fresh_salt)
        yield from add(stored=self.v, low=True, to=units.DECODER)
        if salt_is_late:
            yield from move(self.salt, self.fresh_salt)
        yield from move(units.DECODED, self.message)

        yield from self._hash_g(self.own_hash, self.fresh_salt, CANDIDATES)
        yield from self._encrypt(self.own_key, compare=True)
        if not self._config.queue_draws:
            yield from self._hash_j()
        yield from move(CHOSEN, SHARED_OUT)

    def _expand(self) -> Steps:
        """HQC-KEM.Keygen from its seed on, with HQC-PKE.Keygen from I to s.

        Gives the public key, and y, σ and either H(pk) or h for decapsulation.

        Departure: y and x together always take ``params.draws`` draws, where the specification
        draws until it has enough. The results differ only if those run out.
        """
        params, key = self._params, self.own_key
        secrets = [into(self.seed_pke)] + [into(self.sigma)] * self._keeps_key
        yield from self._hash(XOF, self.seed, domain=params.k, to=secrets)
        seeds = [into(self.seed_dk), into(self._as_key(self._seed_of(key)))]
        yield from self._hash(SHA3_512, self.seed_pke, domain=DOMAIN_I, to=seeds)
        draws, positions = self._sampler(units.REJECTION_DRAWS, units.REJECTION, key=True)
        if self._config.queue_draws:
            yield from self._hash(XOF, self.seed_dk, to=[into(_in_whole_words(self.key_draws))])
            yield from move(self.key_draws, draws)
        else:
            yield from self._hash(XOF, self.seed_dk, to=[into(draws, 3 * params.draws)])
        yield from move(positions, self.y)
        yield from move(positions, SCATTER)  # x
        # s = x + h·y
        if self._keeps_h:
            kept = _in_whole_words(self.own_h)
            place = self._as_hashed_seed(kept) if kept.store.public else kept
            yield from self._hash(XOF, self._seed_of(key), to=[into(place)])
            yield from self._recall_h()
        else:
            yield from self._expand_h(key)
        yield from multiply(self.h, self.y)
        yield from add(scattered=True, to=self._as_key(self._s_of(key)))
        if self._keeps_key and not self._keeps_h:
            yield from self._hash_key(key, self.own_hash)

    def _encrypt(self, key: Region, *, compare: bool) -> Steps:
        """HQC-PKE.Encrypt: make u and v, or with ``compare`` their differences from those stored.

        Departure: v comes first, as s is at hand while h has to wait for the sponge. θ's stream
        still gives r2, e and r1 in that order.
        """
        queues = self._config.queue_draws
        draws, positions = self._sampler(units.WEIGHT_DRAWS, units.CONSTANT_WEIGHT, key=False)
        r2 = into(draws, 4 * self._params.wr)
        e, r1 = (into(self.e_draws), into(self.r1_draws)) if queues else (r2, r2)
        yield from self._absorb(XOF, [self.theta], None, self._words_of(r2, e, r1))
        yield from self._squeeze(r2)
        yield from move(positions, self.r2)
        yield from self._squeeze(e)
        if not queues:
            yield from move(positions, SCATTER)  # e
        yield from self._squeeze(r1)
        # v = Code(m) + low(s·r2 + e)
        yield from move(self._s_of(key), self.other)
        if not compare:
            yield from self._expand_h(key)
        elif queues:
            yield from self._hash_j()  # now, as the queue's draws will keep its reader busy
        yield from multiply(self.other, self.r2)
        yield from move(self.message, units.ENCODER)
        if queues:
            yield from move(self.e_draws, draws)
            yield from move(positions, SCATTER)  # e
            yield from move(self.r1_draws, draws)
        yield from self._finish(self.v, compare=compare, code=True, low=True)
        # u = r1 + h·r2
        yield from move(positions, SCATTER)  # r1
        yield from multiply(self.h, self.r2)
        yield from self._finish(self.u, compare=compare)

    def _finish(
        self, part: Region, *, compare: bool, code: bool = False, low: bool = False
    ) -> Steps:
        """The sum that ends u or v in HQC-PKE.Encrypt: into the ciphertext, or against it."""
        stored, to = (part, DIFFERENCES) if compare else (None, self._as_ciphertext(part))
        yield from add(scattered=True, code=code, stored=stored, low=low, to=to)

    def _expand_h(self, key: Region) -> Steps:
        """h from the public key's seed, as in HQC-PKE.Keygen and HQC-PKE.Encrypt."""
        yield from self._hash(
            XOF, self._seed_of(key), to=[into(self._as_h, self._params.ring_bytes)]
        )

    def _recall_h(self) -> Steps:
        """In place of expanding h again, as HQC-PKE.Encrypt does."""
        yield from move(self.own_h, self.h if self.own_h.store.public else self._as_h)

    def _hash_key(self, key: Region, digest: Region) -> Steps:
        """The hash function H, of a public key."""
        yield from self._hash(SHA3_256, key, domain=DOMAIN_H, to=[into(digest)])

    def _hash_j(self) -> Steps:
        """The hash function J of Decaps, which gives the rejection key."""
        parts = (self.own_hash, self.sigma, self.ciphertext)
        yield from self._hash(SHA3_256, *parts, domain=DOMAIN_J, to=[into(CANDIDATES, 32)])

    def _hash_g(self, key_hash: Region, salt: Region, shared: Destination) -> Steps:
        """The hash function G of Encaps and Decaps. Its halves are the shared secret and θ."""
        outputs = [into(shared, 32), into(self.theta)]
        yield from self._hash(SHA3_512, key_hash, self.message, salt, domain=DOMAIN_G, to=outputs)
