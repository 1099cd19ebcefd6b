"""The operations of revision 2023-04-30 as programs, to be read beside the specification.

Each names the algorithm that it follows, and says where it departs from it. ``spec.hqc.round4`` is
the same in plain Python.

This revision hashes far more than v5.1, so the order of steps is chosen to keep the sponge busy.
"""

from collections.abc import Collection
from dataclasses import replace
from math import lcm

from ...gates import HashFunction
from ...spec.hqc.parameters import SALT_BYTES
from ..engine.microcode import (
    Destination,
    Endpoint,
    Steps,
    cut,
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
    SHARED_OUT,
)
from ..shell.ports import Op
from . import units
from .program import Programs
from .steps import add, multiply

SHAKE256 = HashFunction.SHAKE256
DOMAIN_XOF, DOMAIN_G, DOMAIN_K = 2, 3, 4
_WORD_BYTES, _DRAW_BYTES, _POSITION_BYTES = 8, 4, 2
# The order in which a seed's stream gives its vectors.
_X, _Y = range(2)
_R1, _R2, _E = range(3)


def _whole_words(size: int) -> int:
    return size + -size % _WORD_BYTES


def _head_weight(weight: int, lanes: int) -> int:
    """About half, and if it can be in whole passes of the multiplier and whole words of memory."""
    unit = lcm(lanes, _WORD_BYTES // _POSITION_BYTES)
    return round(weight / 2 / unit) * unit or weight // 2


def _salted(key: Region) -> Region:
    """A key and the salt, which is kept right behind it because G takes the two without a gap."""
    return replace(key, size=key.size + SALT_BYTES)


class Round4Programs(Programs):
    def _place_secrets(self, ops: Collection[Op]) -> None:
        params, config = self._params, self._config
        self._secret_bytes = 0
        self.seed, self.theta = (self._allot(params.seed_bytes) for _ in range(2))
        self.sigma = [self._allot(params.k) for _ in range(self._slots)][self._slot]
        self.message = self._allot(params.k)
        self.fresh_salt = self._allot(SALT_BYTES)
        self.rejection_key = self._allot(params.sizes.shared_secret)
        self.draws = [self._allot(_DRAW_BYTES * max(params.w, params.wr)) for _ in range(3)]
        self.u_and_v = self.ciphertext[:-SALT_BYTES]

        # Only encapsulation has these: r2 in two parts, and the share of v that the first makes.
        self._head = _head_weight(params.wr, config.lanes)
        self.r2_head = self._sparse_slot(self._head, used=Op.ENCAP in ops)
        self.r2_tail = self._sparse_slot(params.wr - self._head, used=Op.ENCAP in ops)
        self.positions = self._allot(_POSITION_BYTES * params.wr)
        self.v_head = self._allot(params.code_bytes)

    def _allot(self, size: int) -> Region:
        region = Region(self._secret, self._secret_bytes, _whole_words(size))
        self._secret_bytes += region.size
        return region

    def _keygen(self) -> Steps:
        """The KEM's key generation: pk = seed ‖ (x + h·y), and sk = seed ‖ σ ‖ pk.

        Departures: y is sampled before x, each from its own place in the stream. A core with DECAP
        keeps the key, as if it had been loaded.
        """
        key, w, pk_seed = self.own_key, self._params.w, self.theta
        for request in (self.seed, self.sigma, pk_seed):
            yield from take_random(request)
        yield from self._draw(self.seed, w, up_to=_Y)
        yield from move(pk_seed, self._as_key(self._seed_of(key)))
        yield from self._sample(_Y, w, to=self.y)
        yield from self._sample(_X, w, to=SCATTER)
        # s = x + h·y
        yield from self._expand_h(key)
        yield from multiply(self.h, self.y)
        yield from add(scattered=True, to=self._as_key(self._s_of(key)))
        yield from move(key, PUBLIC_OUT)
        if self._export_key:
            for part in (self.seed, self.sigma, key):
                yield from move(part, Endpoint(units.SECRET_PARTS, {"final": part is key}))

    def _load_key(self) -> Steps:
        """The parsing of the secret key with which decapsulation begins, and y from its seed.

        Departure: it is done once for a key, not once for each ciphertext. x is not sampled.
        """
        fields = [into(self.seed), into(self.sigma), into(self._as_key(self.own_key))]
        yield from cut(units.SECRET_WORDS, fields)
        yield from self._draw(self.seed, self._params.w, up_to=_Y)
        yield from self._sample(_Y, self._params.w, to=self.y)

    def _encap(self) -> Steps:
        """The KEM's encapsulation: θ = G(m ‖ pk ‖ salt), the PKE's encryption, and K(m ‖ u ‖ v).

        Departures: the shell refuses a key with padding bits set. And s·r2 is made in two parts,
        since K takes u before v, and u needs h. One runs while the sponge expands h, and the other
        while it hashes u.
        """
        key, wr = self.peer_key, self._params.wr
        yield from take_random(self.message)
        yield from take_random(self.fresh_salt)
        yield from move(self.fresh_salt, self._as_ciphertext(_salted(key)[key.size :]))
        yield from move(PUBLIC_IN, key)
        yield from self._hash_g(key)
        yield from move(self.fresh_salt, self._as_ciphertext(self.salt))
        yield from move(self._s_of(key), self.other)
        yield from self._draw(self.theta, wr, up_to=_R2)
        yield from self._expand_h(key)
        yield from self._sample(_R2, wr, to=self.positions)
        r2, split = self.positions[: _POSITION_BYTES * wr], _POSITION_BYTES * self._head
        yield from move(r2[:split], self.r2_head)
        yield from multiply(self.other, self.r2_head)
        yield from move(r2, self.r2)
        yield from move(r2[split:], self.r2_tail)
        yield from move(self.message, units.ENCODER)
        yield from add(code=True, low=True, to=self.v_head)

        # u = r1 + h·r2. Meanwhile the sponge has time to go through θ's stream again, as far as e.
        yield from self._sample(_R1, wr, to=SCATTER)
        yield from multiply(self.h, self.r2)
        yield from add(scattered=True, to=self._as_ciphertext(self.u))
        yield from self._draw(self.theta, wr, up_to=_E)
        yield from self._sample(_E, wr, to=SCATTER)

        # ss = K(m ‖ u ‖ v), with v = Code(m) + low(s·r2 + e)
        shared = into(SHARED_OUT, self._params.sizes.shared_secret)
        seam = self.v.start - self.v.start % max(self._public.word_bytes, self._hash_bytes)
        parts = [self.message, self.u_and_v[:seam], self.u_and_v[seam:]]
        *absorb_u, absorb_v = self._absorb(SHAKE256, parts, DOMAIN_K, self._words_of(shared))
        yield from absorb_u
        yield from multiply(self.other, self.r2_tail)
        yield from add(scattered=True, stored=self.v_head, low=True, to=self._as_ciphertext(self.v))
        yield absorb_v
        yield from move(self.ciphertext, PUBLIC_OUT)
        yield from self._squeeze(shared)

    def _decap(self) -> Steps:
        """The KEM's decapsulation: decrypt, encrypt again, and K(m' ‖ u ‖ v) or K(σ ‖ u ‖ v).

        Departures: the rejection key is hashed first, and v' is made before u'. Those two are
        not stored, but compared as they are made. Rejection gives PQClean's secrets from December
        2024 on: the submission's own code misreads the secret key there.
        """
        key, wr = self.own_key, self._params.wr
        yield from move(PUBLIC_IN, self.ciphertext)
        yield from self._hash_k(self.sigma, to=self.rejection_key)  # now, while the sponge is idle
        # m' = Decode(v + low(u·y))
        yield from move(self.u, self.other)
        yield from multiply(self.other, self.y)
        yield from move(self.salt, _salted(key)[key.size :])
        yield from add(stored=self.v, low=True, to=units.DECODER)
        yield from move(units.DECODED, self.message)

        yield from self._hash_g(key)
        yield from self._draw(self.theta, wr, up_to=_E)
        # v' = Code(m') + low(s·r2 + e) comes first: s is at hand, while h waits for the sponge.
        yield from move(self._s_of(key), self.other)
        yield from self._expand_h(key)
        yield from self._sample(_R2, wr, to=self.r2)
        yield from self._sample(_E, wr, to=SCATTER)
        yield from multiply(self.other, self.r2)
        yield from move(self.message, units.ENCODER)
        yield from add(scattered=True, code=True, stored=self.v, low=True, to=DIFFERENCES)
        # u' = r1 + h·r2
        yield from self._sample(_R1, wr, to=SCATTER)
        yield from multiply(self.h, self.r2)
        yield from add(scattered=True, stored=self.u, to=DIFFERENCES)

        yield from self._hash_k(self.message, to=CANDIDATES)
        yield from move(self.rejection_key, CANDIDATES)
        yield from move(CHOSEN, SHARED_OUT)

    def _draw(self, seed: Region, weight: int, *, up_to: int) -> Steps:
        """The seed expander: keep the draws of a seed's vectors, to sample in any order.

        Each vector's draws begin on a new word, as the expander gives whole words.
        """
        size = _whole_words(_DRAW_BYTES * weight)
        outputs = [into(draws[:size]) for draws in self.draws[: up_to + 1]]
        yield from self._hash(SHAKE256, seed, domain=DOMAIN_XOF, to=outputs)

    def _sample(self, vector: int, weight: int, *, to: Destination) -> Steps:
        """The constant-weight-word sampler, in which draw i gives i + draw mod (n - i)."""
        is_key = weight != self._params.wr
        draws, positions = self._sampler(units.REMAINDER_DRAWS, units.REMAINDER, key=is_key)
        yield from move(self.draws[vector][: _DRAW_BYTES * weight], draws)
        yield from move(positions, to)

    def _expand_h(self, key: Region) -> Steps:
        """h from the public key's seed, as in key generation and encryption."""
        h = into(self._as_h, self._params.ring_bytes)
        yield from self._hash(SHAKE256, self._seed_of(key), domain=DOMAIN_XOF, to=[h])

    def _hash_g(self, key: Region) -> Steps:
        """The hash function G of encapsulation and decapsulation, which gives θ."""
        theta = into(self.theta)
        yield from self._hash(SHAKE256, self.message, _salted(key), domain=DOMAIN_G, to=[theta])

    def _hash_k(self, prefix: Region, *, to: Destination) -> Steps:
        """The hash function K, of m' or σ and then u ‖ v. It does not take the salt."""
        digest = into(to, self._params.sizes.shared_secret)
        yield from self._hash(SHAKE256, prefix, self.u_and_v, domain=DOMAIN_K, to=[digest])
