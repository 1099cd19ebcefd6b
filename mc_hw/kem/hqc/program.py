"""What the programs of all revisions share. Read each revision's beside its specification.

Steps overlap wherever they can (see ``hazards``), and each unit takes its own in the order given.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection
from functools import partial

from ...spec import HQCParameters
from ...spec.hqc.parameters import SALT_BYTES, V5
from ..engine.microcode import Endpoint, Step, Steps, absorb, hash_, published, squeeze, words_of
from ..engine.stores import Region
from ..engine.units import Sink, Source
from ..shell.ports import Op
from .config import HQCConfig
from .units import DENSE, DRAWS, POSITIONS, SPARSE, Datapath


def _check_layout(params: HQCParameters) -> None:
    """The standard sets meet all of this; a set of the user's own may not."""
    rules = {
        "k must be 8, 16, 24 or 32": params.k in (8, 16, 24, 32),
        "wr must be even": params.wr % 2 == 0 or params.revision != V5,
        "the codes must have 8-bit symbols": params.rs.field.bits == 8 == params.rm.order + 1,
    }
    for rule, holds in rules.items():
        if not holds:
            raise ValueError(f"the core cannot run the parameter set {params.name!r}: {rule}")


class Programs(ABC):
    """The places where a core with these ``ops`` keeps things, and its steps for each command.

    ``weights`` are those of the sparse vectors in the multiplier's slots. The steps use the key
    in ``slot``, of so many ``slots``.
    """

    def __init__(
        self,
        params: HQCParameters,
        config: HQCConfig,
        ops: Collection[Op],
        *,
        export_key: bool,
        slot: int = 0,
        slots: int = 1,
    ) -> None:
        _check_layout(params)
        self._params, self._config, self._export_key = params, config, export_key
        datapath = Datapath.of(config)
        self._public, self._secret = datapath.public, datapath.secret
        width, self._hash_bytes = datapath.hash_bits, datapath.hash_bits // 8
        self._hash, self._absorb = partial(hash_, width=width), partial(absorb, width=width)
        self._squeeze, self._words_of = (
            partial(squeeze, width=width),
            partial(words_of, width=width),
        )
        self._keeps_key, self._slot, self._slots = Op.DECAP in ops, slot, slots
        self._keys, self._key_bytes = datapath.keys, 0
        sizes = params.sizes

        # The ciphertext overwrites the peer's key as it is made; the loaded key lies beyond both.
        self.ciphertext = Region(self._public, 0, sizes.ciphertext)
        self.u = self.ciphertext[: params.ring_bytes]
        self.v = self.ciphertext[params.ring_bytes : -SALT_BYTES]
        self.salt = self.ciphertext[-SALT_BYTES:]
        self.peer_key = Region(self._public, 0, sizes.public_key)
        key_word = self.ciphertext.words.stop if self._keeps_key else 0
        self.own_key = Region(self._public, key_word * self._public.word_bytes, sizes.public_key)
        if slots > 1:  # round 4 puts a salt behind the key
            self.own_key = self._in_key_store(sizes.public_key + SALT_BYTES)[: sizes.public_key]

        self.h, self.other = Region(DENSE, 0, 1), Region(DENSE, 1, 1)
        self.weights: list[int] = []
        self.y = [self._sparse_slot(params.w, used=ops != {Op.ENCAP}) for _ in range(slots)][slot]
        self.r2 = self._sparse_slot(params.wr, used=ops != {Op.KEYGEN})
        self._place_secrets(ops)

    @abstractmethod
    def _place_secrets(self, ops: Collection[Op]) -> None:
        """Lay out the secret store, and whatever else only this revision has."""

    def _in_key_store(self, size: int) -> Region:
        """This slot's share of a place that has ``size`` bytes for each."""
        stride, start = size + -size % self._keys.word_bytes, self._key_bytes
        self._key_bytes += self._slots * stride
        return Region(self._keys, start + self._slot * stride, size)

    def _sparse_slot(self, weight: int, *, used: bool) -> Region:
        slot = Region(SPARSE, len(self.weights), 1)
        self.weights += [weight] * used
        return slot

    def _sampler(self, draws: Sink, positions: Source, *, key: bool) -> tuple[Endpoint, Source]:
        """A sampler's two ends, or those of the serial one that stands in for all."""
        if self._config.serial_sampler:
            return Endpoint(DRAWS, {"key": key}), POSITIONS
        return Endpoint(draws), positions

    def _seed_of(self, key: Region) -> Region:
        return key[: self._params.seed_bytes]

    def _s_of(self, key: Region) -> Region:
        return key[self._params.seed_bytes :]

    def _as_key(self, part: Region) -> Endpoint:
        return published(part, "it is part of the public key")

    def _as_ciphertext(self, part: Region) -> Endpoint:
        return published(part, "it is part of the ciphertext")

    def _as_hashed_seed(self, h: Region) -> Endpoint:
        return published(h, "h is the hash of a public seed")

    @property
    def _as_h(self) -> Endpoint:
        return self._as_hashed_seed(self.h)

    def of(self, op: Op) -> list[Step]:
        programs = {
            Op.KEYGEN: self._keygen,
            Op.ENCAP: self._encap,
            Op.LOAD_KEY: self._load_key,
            Op.DECAP: self._decap,
        }
        return list(programs[op]())

    @abstractmethod
    def _keygen(self) -> Steps: ...

    @abstractmethod
    def _load_key(self) -> Steps: ...

    @abstractmethod
    def _encap(self) -> Steps: ...

    @abstractmethod
    def _decap(self) -> Steps: ...
