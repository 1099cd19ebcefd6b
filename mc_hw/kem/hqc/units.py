"""HQC's stores and units, beside those that both schemes have."""

from ..engine.stores import Store
from ..engine.units import FRAME_JOB, PART_JOB, Command, Sink, Source

WORD_BITS = 128
# Keys and ciphertexts. Only this store has a link to `public_out`.
PUBLIC = Store("public", word_bytes=WORD_BITS // 8, public=True, chained=True, two_readers=True)
SECRET = Store("secret", word_bytes=8, chained=True)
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

# Round 4 has one sampler for all vectors, and a secret key of three parts.
REMAINDER_DRAWS = Sink("remainder_draws", "the draws for a sparse vector")
REMAINDER = Source("remainder", "its positions")
SECRET_WORDS = Source("secret_words", "a part of a secret key", job=FRAME_JOB)
SECRET_PARTS = Sink("secret_parts", "a part of a secret key", job=PART_JOB)
