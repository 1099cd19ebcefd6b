"""Classic McEliece's operations as programs, to be read beside the specification.

Each names the algorithm of the round-4 specification that it follows, and says where it departs
from it. ``spec.mceliece`` is the same in plain Python.

Steps overlap wherever they can (see ``hazards``), and each unit takes its own in the order given.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial

from ...gates import HashFunction
from ...spec import McElieceParameters
from ...spec.mceliece.parameters import (
    CONFIRMATION,
    EXPANSION,
    HASH_BYTES,
    PIVOT_BYTES,
    REJECTION,
    SEED_BYTES,
    SHARED_SECRET,
)
from ..engine.microcode import (
    Destination,
    Endpoint,
    Origin,
    Output,
    Step,
    Steps,
    cut,
    hash_,
    into,
    move,
    published,
    take_random,
)
from ..engine.stores import Region, Store
from ..engine.units import (
    CANDIDATES,
    CHOSEN,
    DIFFERENCES,
    PUBLIC_IN,
    PUBLIC_OUT,
    SCATTER,
    SHARED_OUT,
    Source,
)
from ..shell.ports import Op
from . import units
from .units import TEXT

# Key generation is three programs: KEYGEN, then ATTEMPT until one succeeds, then FINISH.
# In a batch, KEYGEN_AHEAD comes before the first ATTEMPT, and FINISH_AHEAD at the end. KEYGEN then
# runs only if no seed is pending.
ATTEMPT, FINISH, FINISH_AHEAD = "attempt", "finish", "finish_ahead"

# The code's tables, and what is in the matrix unit: regions only for the order of steps.
_TABLES = Region(Store("tables"), 0, 4)
_NEXT_ORDER, _NEXT_WEIGHTS, _CURRENT, _MATRIX = (_TABLES[i : i + 1] for i in range(4))


@dataclass(frozen=True)
class Message:
    """An input to SHAKE256: a prefix byte, and a ``body`` that starts on a word."""

    whole: Region

    @property
    def body(self) -> Region:
        return self.whole[1:]

    def prefix(self, byte: int) -> Steps:
        yield from move(Endpoint(units.CONSTANT, {"byte": byte}), self.whole[:1])

    def hash(self, size: int, *to: Output, early: int = 0) -> Steps:
        """Hash ``size`` bytes of the body. The first ``early`` need not wait for the others."""
        split, end = (1 + early) // 8 * 8, 1 + size
        parts = [self.whole[:split], self.whole[split:end]] if split else [self.whole[:end]]
        yield from hash_(HashFunction.SHAKE256, *parts, to=to)


class Programs:
    """The places where a core with these ``ops`` keeps things, and its steps for each command."""

    def __init__(
        self,
        params: McElieceParameters,
        ops: Collection[Op],
        *,
        export_key: bool,
        compact: bool,
        look_ahead: bool,
        half_syndrome: bool = False,
    ) -> None:
        self._look_ahead = look_ahead
        self._halves = half_syndrome and Op.DECAP in ops
        self._params, self._export_key, self._compact = params, export_key, compact
        self._keeps_s = Op.DECAP in ops or (export_key and not compact)
        self._free = 0
        self._e_bytes = e_bytes = params.n // 8
        self._text_bytes = text_bytes = e_bytes + params.sizes.ciphertext

        self.accepted = self._message(text_bytes)  # e ‖ ciphertext
        self.e, self.ciphertext = self.accepted.body[:e_bytes], self.accepted.body[e_bytes:]
        self.digest = self._region(HASH_BYTES)
        self.rejected = self._message(text_bytes)  # s ‖ ciphertext
        self.s = self.rejected.body[:e_bytes]
        self.key = self._message(params.sizes_for("compact").secret_key)  # δ ‖ c ‖ g
        self.seed = self.key.body[:SEED_BYTES]
        self.pivots = self.key.body[SEED_BYTES:][:PIVOT_BYTES]
        self.g = self.key.body[SEED_BYTES + PIVOT_BYTES :]
        # The attempt that is being prepared. Its s borrows e's place.
        self.next_seed = self._message(SEED_BYTES)
        self.next_g, self.next_s = self._region(2 * params.t), self.e
        self.seed_after = self.digest
        self.newer_seed = self._region(SEED_BYTES)  # of a batch

    def _region(self, size: int, *, lead: int = 0) -> Region:
        start = self._free + lead + -(self._free + lead) % 8
        self._free = start + size + -size % 8
        return Region(TEXT, start - lead, lead + size)

    def _message(self, size: int) -> Message:
        return Message(self._region(size, lead=1))

    def of(self, commands: Iterable[Op]) -> dict[Op | str, list[Step]]:
        programs: dict[Op, Callable[[], Steps]] = {
            Op.KEYGEN: self._keygen,
            Op.ENCAP: self._encap,
            Op.LOAD_KEY: self._load_key,
            Op.DECAP: self._decap,
            Op.LOAD_PEER: self._load_peer,
            Op.ENCAP_PEER: partial(self._encap, stored=True),
            Op.KEYGEN_AHEAD: self._keygen_ahead,
        }
        chosen: dict[Op | str, list[Step]] = {op: list(programs[op]()) for op in commands}
        if Op.KEYGEN in chosen:
            chosen |= {ATTEMPT: list(self._attempt()), FINISH: list(self._finish())}
        if Op.KEYGEN_AHEAD in chosen:
            chosen[FINISH_AHEAD] = list(self._finish(ahead=True))
        return chosen

    def _load_peer(self) -> Steps:
        """Keep T for later calls of Encap. The shell refuses one with padding bits set."""
        yield from move(PUBLIC_IN, units.PEER_KEY)

    def _encap(self, *, stored: bool = False) -> Steps:
        """Encap: FixedWeight, C0 = Encode(e, T), with ``pc`` also C1, and K = H(1, e, C).

        The shell refuses a key with padding bits set: inputs are narrowly decoded. With a stored
        key, Encode adds up the t columns that e names.
        """
        params, message = self._params, self.accepted
        if stored:
            yield Step(None, Endpoint(units.PEER_COLUMNS))
        yield Step(None, Endpoint(units.FIXED_WEIGHT_CMD))
        yield from self._scatter(units.FIXED_WEIGHT)
        if not stored:
            yield from move(self.e, units.ENCODER_E)
            yield from move(PUBLIC_IN, units.ENCODER_KEY)
        if params.confirmation:
            yield from self._confirmation(self.ciphertext[params.syndrome_bytes :])
        yield from message.prefix(SHARED_SECRET)
        # Listed before C0 is written, e is hashed while C0 is made.
        start, first, *rest = message.hash(self._text_bytes, into(self.digest), early=self._e_bytes)
        yield from (start, first)
        encoded = units.PEER_SUM if stored else units.ENCODER
        yield from move(encoded, self.ciphertext[: params.syndrome_bytes])
        yield from rest
        yield from move(self.ciphertext, published(PUBLIC_OUT, "it is the ciphertext"))
        yield from move(self.digest, SHARED_OUT)

    def _decap(self) -> Steps:
        """Decap: e = Decode(C0), and K = H(1, e, C), or H(0, s, C) if that or C1 fails.

        Departures: both keys are always hashed, and one is chosen at the end. Decode checks e by
        its weight and by its syndrome for g², so it needs no public key. The shell refuses a
        ciphertext with padding bits set.
        """
        params, received = self._params, self.rejected.body[self._e_bytes :]
        yield from move(PUBLIC_IN, received)
        if self._halves:
            yield from move(received[: params.syndrome_bytes], units.COUNTED)
        yield from move(received[: params.syndrome_bytes], units.RECEIVED)
        yield from move(units.RECEIVED_TERMS, Endpoint(units.TERMS, {"hold": 1}))
        yield from self.rejected.prefix(REJECTION)
        yield from self.rejected.hash(self._text_bytes, into(self.digest))
        yield from move(received, self.ciphertext)
        # e = Decode(C0). The roots go back to the syndrome unit, which adds theirs to that of C0.
        yield from move(units.SYNDROME, units.SEQUENCE)
        yield from move(units.RECURRENCE, Endpoint(units.POLYNOMIAL, {"roots": 1}))
        yield from move(units.ROOT_TERMS, units.TERMS)
        yield from self._scatter(units.ROOTS)
        yield from move(units.SYNDROME, DIFFERENCES)
        yield from move(units.WEIGHT, DIFFERENCES)
        if params.confirmation:
            yield from self._confirmation(units.COMPUTED)
            yield from move(received[params.syndrome_bytes :], units.CLAIMED)
            yield from move(units.MISMATCH, DIFFERENCES)
        yield from self.accepted.prefix(SHARED_SECRET)
        yield from self.accepted.hash(self._text_bytes, into(CANDIDATES, HASH_BYTES))
        yield from move(self.digest, CANDIDATES)
        yield from move(CHOSEN, SHARED_OUT)

    def _load_key(self) -> Steps:
        """What Decap and Decode take from the secret key: s, g, the support, and 1 / g(α).

        Departures: it is done once for a key, not once for each ciphertext. A compact key lacks s
        and the control bits, so SeededKeyGen's expansion of δ, FieldOrdering and MatGen's exchanges
        are repeated.
        """
        params = self._params
        if self._compact:
            yield from cut(units.SECRET_WORDS, [into(self.key.body)])
            yield from self.key.prefix(EXPANSION)
            yield from self.key.hash(SEED_BYTES, into(self.s), into(units.UNSORTED, 4 * params.q))
            yield from move(units.SORTED, Endpoint(units.ORDER, region=_NEXT_ORDER))
        else:
            fields = [
                into(self.key.body),
                into(units.CONTROL_BITS, params.control_bytes),
                into(self.s),
            ]
            yield from cut(units.SECRET_WORDS, fields)
            yield from move(units.PERMUTED, Endpoint(units.ORDER, region=_NEXT_ORDER))
        yield from self._weigh(self.g)
        yield from self._promote()
        if self._compact:
            yield from self._exchange()
        yield from self._sum_all_ones()

    def _keygen(self) -> Steps:
        """KeyGen: draw δ. SeededKeyGen follows as ``_attempt``, repeated, and ``_finish``."""
        yield from take_random(self.next_seed.body)
        yield from self.next_seed.prefix(EXPANSION)
        if self._look_ahead:
            yield from self._prepare()

    def _keygen_ahead(self) -> Steps:
        """KeyGen in a batch: draw the δ of the next call. This call's has been drawn before."""
        yield from take_random(self.newer_seed)

    def _attempt(self) -> Steps:
        """One pass of SeededKeyGen, up to MatGen's verdict. The next δ is kept for a restart.

        Departures: MatGen only inverts the pivot columns here, which settles whether it fails. An
        attempt goes on to that point even if FieldOrdering or Irreducible has failed. Looking
        ahead, the next attempt is prepared meanwhile in case this one fails.
        """
        if not self._look_ahead:
            yield from self._prepare()
        yield from self._promote()
        yield Step(None, Endpoint(units.INVERT, region=_MATRIX), operands=(_CURRENT,))
        yield from move(self.next_seed.body, self.seed)
        yield from move(self.seed_after, self.next_seed.body)
        yield from move(self.next_g, self.g)
        if self._keeps_s:
            yield from move(self.next_s, self.s)
        if self._look_ahead:
            yield from self._prepare()

    def _finish(self, *, ahead: bool = False) -> Steps:
        """The rest of MatGen, and SeededKeyGen's output: T, and (δ, c, g, α, s).

        Departures: T is the inverse times the other columns, made band by band as it leaves and
        never stored whole. A compact key ends after g. In a batch, the next call's first attempt is
        prepared meanwhile.
        """
        yield from move(units.PIVOTS, self.pivots)
        yield from self._exchange()
        standard = self._export_key and not self._compact
        if standard:  # the control bits are worked out while the public key leaves
            yield Step(None, Endpoint(units.LIST_ORDER), operands=(_CURRENT,))
        yield Step(None, Endpoint(units.MULTIPLY, region=_MATRIX), operands=(_CURRENT,))
        yield from move(units.KEY, published(PUBLIC_OUT, "it is the public key"))
        yield from self._sum_all_ones()
        if ahead:
            yield from move(self.newer_seed, self.next_seed.body)
            if self._look_ahead:
                yield from self._prepare()
        if self._export_key:
            parts: list[Origin] = [self.key.body]
            if standard:
                parts += [units.ROUTED, self.s]
            for part in parts:
                yield from move(part, Endpoint(units.SECRET_PART, {"final": part is parts[-1]}))

    def _prepare(self) -> Steps:
        """SeededKeyGen before MatGen: expand δ, then FieldOrdering and Irreducible.

        Gives s, the field ordering, g with 1 / g(α) for each α, and the seed after.

        Departure: g is the shortest recurrence of the traces of β's powers, by Berlekamp-Massey.
        That is β's minimal polynomial, without a linear system.
        """
        params = self._params
        fields = [into(units.UNSORTED, 4 * params.q), into(units.BETA, 2 * params.t)]
        yield from self.next_seed.hash(
            SEED_BYTES, into(self.next_s), *fields, into(self.seed_after)
        )
        yield from move(units.SORTED, Endpoint(units.ORDER, region=_NEXT_ORDER))
        yield from move(units.POWERS, units.SEQUENCE)
        yield from move(units.RECURRENCE, self.next_g)
        yield from self._weigh(self.next_g)

    def _scatter(self, positions: Source) -> Steps:
        """e as the n-bit vector that Encode and H take, from its positions."""
        yield from move(positions, SCATTER)
        yield from cut(units.SCATTERED, [into(self.e)])

    def _confirmation(self, to: Destination) -> Steps:
        """The plaintext confirmation of the ``pc`` sets: C1 = H(2, e)."""
        yield from self.accepted.prefix(CONFIRMATION)
        yield from self.accepted.hash(self._e_bytes, into(to, HASH_BYTES))

    def _weigh(self, g: Region) -> Steps:
        """1 / g(α) for each α: the factor of a column in MatGen and, squared, in Decode."""
        yield from move(g, Endpoint(units.POLYNOMIAL, region=_NEXT_WEIGHTS))

    def _sum_all_ones(self) -> Steps:
        """What turns the syndrome of C0's zeros into that of its ones, for Decode."""
        if self._halves:  # the matrix's columns come from the same multipliers
            yield Step(None, Endpoint(units.ALL_ONES, region=_MATRIX), operands=(_CURRENT,))

    def _promote(self) -> Steps:
        """The tables just written become the current ones."""
        yield Step(None, Endpoint(units.PROMOTE, region=_TABLES[:3]))

    def _exchange(self) -> Steps:
        """MatGen's exchanges of pivot columns in the semi-systematic form, on the support."""
        if self._params.semi_systematic:
            yield from move(self.pivots, Endpoint(units.EXCHANGE, region=_TABLES[:3]))
