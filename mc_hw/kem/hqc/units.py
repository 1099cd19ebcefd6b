"""HQC's stores and units, beside those that both schemes have."""

from dataclasses import dataclass

from ..engine.stores import Store
from ..engine.units import FRAME_JOB, PART_JOB, Command, Sink, Source
from .config import HQCConfig

# The multiplier's slots.
DENSE, SPARSE = Store("dense", public=True, slotted=True), Store("sparse", slotted=True)

MULTIPLIER_CMD = Command("multiplier_cmd", "the start of a product", job=("dense", "sparse"))
ADDER_CMD = Command("adder_cmd", "the start of a sum", job=("scattered", "code", "stored", "low"))
ADDEND = Sink("addend", "a stored vector to add")
ADDER = Source("adder", "the sum")

ENCODER = Sink("encoder", "a message, whose codeword goes to the adder")
DECODER = Sink("decoder", "a noisy codeword")
DECODED = Source("decoded", "its message")

# The samplers of revision v5.1.
REJECTION_DRAWS = Sink("rejection_draws", "the draws for y and x")
REJECTION = Source("rejection", "the positions of y, then those of x")
WEIGHT_DRAWS = Sink("weight_draws", "the draws for r2, e or r1")
CONSTANT_WEIGHT = Source("constant_weight", "the positions of r2, e or r1")

# The serial sampler, for both revisions. The draws are those for a `key` or for encryption.
DRAWS = Sink("draws", "the draws for a sparse vector, or in v5.1 for y and x", job=("key",))
POSITIONS = Source("positions", "the positions of a vector")

# Round 4 has one sampler for all vectors, and a secret key of three parts.
REMAINDER_DRAWS = Sink("remainder_draws", "the draws for a sparse vector")
REMAINDER = Source("remainder", "its positions")
SECRET_WORDS = Source("secret_words", "a part of a secret key", job=FRAME_JOB)
SECRET_PARTS = Sink("secret_parts", "a part of a secret key", job=PART_JOB)


@dataclass(frozen=True)
class Datapath:
    """The stores of a core, and the bits in a word of its units.

    ``public`` has keys and ciphertexts. A core with several key slots has its own keys in ``keys``,
    which needs no second copy.
    """

    public: Store
    secret: Store
    keys: Store
    word_bits: int
    secret_bits: int
    hash_bits: int

    @classmethod
    def of(cls, config: HQCConfig) -> "Datapath":
        word_bits, secret_bits = config.datapath_bits, min(config.datapath_bits, 64)
        return cls(
            public=Store(
                "public",
                word_bytes=word_bits // 8,
                public=True,
                chained=True,
                two_readers=config.store_readers == 2,
            ),
            secret=Store("secret", word_bytes=secret_bits // 8, chained=True),
            keys=Store("keys", word_bytes=word_bits // 8, public=True, chained=True),
            word_bits=word_bits,
            secret_bits=secret_bits,
            hash_bits=64 if config.keccak_slices == 64 else secret_bits,
        )
