"""The operations of revision v5.1 for the masked machine, to be read beside ``spec.hqc.v5``.

Work is written where it overlaps a product or a hash; the scheduler moves it only a little.
"""

from ...gates import HashFunction
from ...gates.masked.multiplier_plan import MultiplierPlan
from ...gates.masked.operation import LANES
from ...spec import HQCParameters
from ...spec.hqc.parameters import SALT_BYTES
from . import reed_muller, reed_solomon, samplers
from .assembler import Assembler, place
from .expander import expand
from .expressions import ZERO, Words, shifted
from .hashing import SPONGE, absorb, shake, shake_in_parts
from .instructions import Space
from .integrity import CHECKSUM_WORDS, Comparison, checksum, chosen
from .ring import Ring
from .text import WORD_BYTES, Text, copy, words_for

SHA3_256, SHA3_512 = HashFunction.SHA3_256, HashFunction.SHA3_512
DOMAIN_G, DOMAIN_H, DOMAIN_I, DOMAIN_J = (bytes([domain]) for domain in range(4))
U, S, H = range(3)  # the multiplier's slots for public factors
Y, R2 = range(2)  # and for secret ones

_SEED_WORDS = 2  # also those of a hash, and of a shared secret
_KEY = "it is part of the public key, or a hash of that"
_CIPHERTEXT = "it is part of the ciphertext"
_INPUT = "it came by the public port"


class Program:
    """One command's instructions, which go to ``m``. ``keeps_key`` if the core can decapsulate."""

    def __init__(
        self, m: Assembler, params: HQCParameters, plan: MultiplierPlan, *, keeps_key: bool
    ) -> None:
        self._m, self._params, self._keeps_key = m, params, keeps_key
        sizes = params.sizes
        self._ring = ring = Ring(m, plan)
        self._code_words = params.code_bytes // WORD_BYTES
        self.public_words = 0

        def public(count: int) -> Words:
            self.public_words += count
            return place(Space.PUBLIC, self.public_words - count, count)

        self.own_key, self.own_h = public(words_for(sizes.public_key)), public(ring.words)
        self.own_hash = public(_SEED_WORDS)
        # What came in, and what is made of it. Neither outlives the command.
        self._frame, self._v = public(words_for(sizes.ciphertext)), public(self._code_words)
        self.sigma = place(Space.KEPT, 2 * plan.words, words_for(params.k))
        self.checksum = place(Space.KEPT, 2 * plan.words + _SEED_WORDS, CHECKSUM_WORDS)

    def keygen(self, *, gives_public: bool, gives_secret: bool) -> None:
        """HQC-KEM.Keygen. LOAD_KEY is all that comes before its first output.

        Departure: y and x together always take ``params.draws`` draws, where the specification
        draws until it has enough. The results differ only if those run out.
        """
        m, params, ring, key = self._m, self._params, self._ring, self.own_key
        seed = self._take_secret(params.seed_bytes)
        secrets = shake(
            m, Text.of(seed) + bytes([params.k]), m.array(_SEED_WORDS + len(self.sigma))
        )
        seeds = absorb(m, SHA3_512, Text.of(secrets[:_SEED_WORDS]) + DOMAIN_I)
        m.let(seeds[_SEED_WORDS : 2 * _SEED_WORDS], key[:_SEED_WORDS], why_public=_KEY)
        m.let(secrets[_SEED_WORDS:], self.sigma)
        with m.background():
            draws = shake(m, Text.of(seeds[:_SEED_WORDS]), m.array(words_for(3 * params.draws)))
            shake(m, Text.of(key[:_SEED_WORDS]), self.own_h, why_public=_KEY)
        y, rest = samplers.first_key_vector(m, params, draws)
        expand(m, params, y, ring.padded_slot(Y))
        # s = x + h·y
        ring.set_factor(H, [self.own_h])
        ring.multiply(H, Y)
        x = m.array(ring.words)
        expand(m, params, samplers.second_key_vector(m, params, draws, rest), x)
        for words, into in zip(ring.plus_product(x), (key[_SEED_WORDS:-1], key[-1]), strict=True):
            m.let(words, into, why_public=_KEY)
        if self._keeps_key:
            with m.background(urgent=True):
                m.let(self._hash_key(key), self.own_hash, why_public=_KEY)
            m.let(self._refreshed_checksum(), self.checksum)
        if gives_public:
            m.let(key, place(Space.PUBLIC_PORT, 0, len(key)), why_public=_KEY)
        if gives_secret:
            self._give_secret(seed)

    def encap(self) -> None:
        """HQC-KEM.Encaps: (K, θ) = G(H(pk) ‖ m ‖ salt), and the ciphertext u ‖ v ‖ salt."""
        m, params, ring = self._m, self._params, self._ring
        message, salt = self._take_secret(params.k), self._take_secret(SALT_BYTES)
        key = self._frame[: len(self.own_key)]
        self._take_public(key[: len(SPONGE)])
        self._take_public(key[len(SPONGE) :])
        with m.background(urgent=True):
            key_hash = self._hash_key(key)
        shared, draws = self._hash_g(key_hash, message, salt)
        ring.set_factor(S, [key[_SEED_WORDS:]])
        symbols = reed_solomon.encode(m, params, message)
        self._start_encryption(draws)
        with m.background():
            ring.set_factor(H, shake_in_parts(m, Text.of(key[:_SEED_WORDS]), ring.words))
        v = self._noisy_codeword(draws, symbols)
        v = m.let(ring.product[: len(v)] ^ v, self._v, why_public=_CIPHERTEXT)
        ring.multiply(H, R2)
        u, last = ring.plus_product(self._noise(draws, 2))
        m.let(u, place(Space.PUBLIC_PORT, 0, len(u)), why_public=_CIPHERTEXT)
        rest = Text.of(last, params.ring_bytes - WORD_BYTES * len(u)) + Text.of(v) + Text.of(salt)
        copy(m, rest, place(Space.PUBLIC_PORT, 0, words_for(rest.size)), why_public=_CIPHERTEXT)
        self._give_secret(shared)

    def decap(self) -> None:
        """HQC-KEM.Decaps: HQC-PKE.Decrypt, G, HQC-PKE.Encrypt again, and K or J(H(pk) ‖ σ ‖ c).

        Departure: the second ciphertext is never unmasked. Its differences are ORed up twice.
        """
        m, params, ring, frame = self._m, self._params, self._ring, self._frame
        sigma = Text.of(m.let(self.sigma), params.k)
        u = m.let(place(Space.PUBLIC_PORT, 0, ring.words))
        ring.set_factor(U, [u])
        ring.multiply(U, Y)
        m.let(u, frame[: ring.words], why_public=_INPUT)
        self._take_public(frame[ring.words :])
        ciphertext = Text.of(frame, params.sizes.ciphertext)
        with m.background():
            digest = absorb(m, SHA3_256, Text.of(self.own_hash) + sigma + ciphertext + DOMAIN_J)
            rejection = m.let(digest[:_SEED_WORDS])
        v = copy(m, ciphertext[params.ring_bytes : -SALT_BYTES], self._v, why_public=_INPUT)
        salt = copy(m, ciphertext[-SALT_BYTES:])
        ring.set_factor(S, [self.own_key[_SEED_WORDS:]])
        ring.set_factor(H, [self.own_h])
        # m' = Decode(v + low(u·y))
        symbols = reed_muller.decode(m, params, ring.product[: len(v)] ^ v)
        message = reed_solomon.decode(m, params, symbols)
        shared, draws = self._hash_g(self.own_hash, message, salt)
        # The key is checked after its last use, so that no fault slips in between.
        changes = self._refreshed_checksum() ^ self.checksum
        why = "it is zero without a fault"
        m.let(changes, place(Space.ALARM, 0, CHECKSUM_WORDS), why_public=why)
        m.let(self.checksum, self.checksum)

        symbols = reed_solomon.encode(m, params, message)
        self._start_encryption(draws)
        differences = self._noisy_codeword(draws, symbols)
        m.let(differences ^ v, differences)
        m.let(ring.product[: len(v)] ^ differences, differences)
        ring.multiply(H, R2)
        comparisons = Comparison(m), Comparison(m)
        for comparison in comparisons:
            comparison.add(differences)
        r1 = self._noise(draws, 2)
        m.let(r1[:-1] ^ frame[: ring.words - 1], r1[:-1])
        m.let(
            r1[-1] ^ copy(m, ciphertext[WORD_BYTES * (ring.words - 1) : params.ring_bytes]), r1[-1]
        )
        for comparison in comparisons:
            for words in ring.plus_product(r1):
                comparison.add(words)
        self._give_secret(chosen(m, comparisons, shared, rejection))

    def _start_encryption(self, draws: Words) -> None:
        """HQC-PKE.Encrypt up to s·r2. Departure: v comes before u, as h may need the sponge."""
        self._noise(draws, 0, self._ring.padded_slot(R2))
        self._ring.multiply(S, R2)

    def _noise(self, draws: Words, number: int, into: Words | None = None) -> Words:
        """r2, e or r1, in the order in which θ's stream gives them."""
        m, params, size = self._m, self._params, 4 * self._params.wr
        first, skew = divmod(number * size, WORD_BYTES)
        ours = (
            copy(m, Text.of(draws)[number * size :][:size])
            if skew
            else draws[first:][: words_for(size)]
        )
        into = m.array(self._ring.words) if into is None else into
        expand(m, params, samplers.constant_weight(m, params, ours), into)
        return into

    def _noisy_codeword(self, draws: Words, symbols: Words) -> Words:
        """Code(m) + low(e)."""
        m, params = self._m, self._params
        words = self._noise(draws, 1)[: self._code_words]
        reed_muller.add_codeword(m, params, symbols, words)
        return words

    def _hash_key(self, key: Words) -> Words:
        """The hash function H."""
        text = Text.of(key, self._params.sizes.public_key)
        return absorb(self._m, SHA3_256, text + DOMAIN_H)[:_SEED_WORDS]

    def _hash_g(self, key_hash: Words, message: Words, salt: Words) -> tuple[Words, Words]:
        """The hash function G. Returns the shared secret, and the draws that θ gives."""
        m = self._m
        text = Text.of(key_hash) + Text.of(message, self._params.k) + Text.of(salt)
        with m.background(urgent=True):
            digest = absorb(m, SHA3_512, text + DOMAIN_G)
            shared, theta = m.let(digest[:_SEED_WORDS]), digest[_SEED_WORDS : 2 * _SEED_WORDS]
            return shared, shake(m, Text.of(theta), m.array(words_for(12 * self._params.wr)))

    def _refreshed_checksum(self) -> Words:
        """Gives y and σ new shares, and returns the checksum of all that the key has."""
        secrets = [self._m.let(words, words) for words in (self._ring.secret_slot(Y), self.sigma)]
        return checksum(self._m, [*secrets, self.own_h, self.own_key, self.own_hash])

    def _take_public(self, into: Words) -> None:
        self._m.let(place(Space.PUBLIC_PORT, 0, len(into)), into, why_public=_INPUT)

    def _take_secret(self, size: int) -> Words:
        """The port's words are half as wide as the machine's."""
        m = self._m
        halves = m.let(ZERO, m.array(2 * words_for(size)))
        m.let(place(Space.SECRET_PORT, 0, count := 2 * size // WORD_BYTES), halves[:count])
        return m.let(shifted(ZERO, halves[1::2], LANES // 2) ^ halves[::2])

    def _give_secret(self, words: Words) -> None:
        for word in words:
            for half in (word, shifted(word, ZERO, LANES // 2)):
                self._m.let(half, place(Space.SECRET_PORT))
