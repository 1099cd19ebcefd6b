"""Classic McEliece's store and units, beside those that both schemes have."""

from ..engine.stores import Store
from ..engine.units import FRAME_JOB, PART_JOB, Command, Sink, Source

TEXT = Store("text", word_bytes=8, chained=True, two_readers=True)

CONSTANT = Source("constant", "the prefix byte of a hash", job=("byte",), public=True)
SCATTERED = Source("scattered", "the vector with those ones", job=FRAME_JOB)
SECRET_WORDS = Source("secret_in", "a part of a secret key", job=FRAME_JOB, in_turn=True)
SECRET_PART = Sink("secret_part", "a part of a secret key", job=PART_JOB)

# Encapsulation.
FIXED_WEIGHT_CMD = Command("fixed_weight_cmd", "the start of FixedWeight", in_turn=True)
FIXED_WEIGHT = Source("fixed_weight", "the positions of e")
ENCODER_E = Sink("encoder_e", "e")
ENCODER_KEY = Sink("encoder_key", "the public key", public=True)
ENCODER = Source("encoder", "C0")
PEER_KEY = Sink("peer_key", "the public key to store", public=True)
PEER_COLUMNS = Command("peer_columns", "that FixedWeight's next positions pick stored columns")
PEER_SUM = Source("peer_sum", "C0, the sum of those columns")

# The Goppa code.
UNSORTED = Sink("unsorted", "the numbers that FieldOrdering sorts")
SORTED = Source("sorted", "the permutation π that sorts them")
CONTROL_BITS = Sink("control_bits", "a secret key's control bits")
PERMUTED = Source("permuted", "the permutation π that they make")
ORDER = Sink("order", "π, for the next tables")
POLYNOMIAL = Sink("polynomial", "g for the next tables, or with `roots` σ", job=("roots",))
PROMOTE = Command("promote", "that the next tables become the current ones")
EXCHANGE = Sink("exchange", "c, the pivot columns")
SEQUENCE = Sink("sequence", "2t field elements")
RECURRENCE = Source("recurrence", "the polynomial of their shortest recurrence")

# Decapsulation.
ALL_ONES = Command("all_ones", "the syndrome of mt ones, which is kept with the key")
COUNTED = Sink("counted", "C0, for its weight")
RECEIVED = Sink("received", "C0")
RECEIVED_TERMS = Source("received_terms", "the positions that make up C0's syndrome")
TERMS = Sink("terms", "positions to add to the syndrome, which with `hold` is kept", job=("hold",))
SYNDROME = Source("syndrome", "the syndrome of C0, then that of C0 plus e")
ROOTS = Source("roots", "the positions of σ's roots")
ROOT_TERMS = Source("root_terms", "those positions again")
WEIGHT = Source("weight", "whether there were fewer than t roots")
COMPUTED = Sink("computed", "C1 as computed")
CLAIMED = Sink("claimed", "C1 as received")
MISMATCH = Source("mismatch", "the XOR of the two")

# Key generation.
BETA = Sink("beta", "β, whose minimal polynomial is g")
POWERS = Source("powers", "the traces of β's first 2t powers")
INVERT = Command("invert", "the elimination of the matrix's left square")
PIVOTS = Source("pivots", "c, the pivot columns")
MULTIPLY = Command("multiply", "the product of the inverse with the other columns")
KEY = Source("key", "that product by rows: the public key")
LIST_ORDER = Command("list_order", "the start of the search for π's control bits")
ROUTED = Source("routed", "the control bits")
