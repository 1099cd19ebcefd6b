"""What a part's proof may assume, beside another part's promise and an axiom."""

# Checked on the programs, in `execution` and `order`.
FORM = "the frames that it gets have the form that it expects"
OPERANDS_STAY = "a product's operands are complete, and stay until it has read them"
READS_STAY = "while bytes are read, only a write that began before and no lower touches them"
# Checked on the programs, in `mceliece.equivalence`.
ONE_DECODING = (
    "a command decodes at most once, from its ciphertext on, has no other walk through the tables "
    "if it does, and leaves nothing of that"
)
ONE_KEY = "a program has one INVERT or one MULTIPLY, and that follows an INVERT, with all its key"
G_FIRST = "the step that weighs g has all of it from the step that it reads behind"
ONE_SUM = "a program stores a peer's key or sums its columns, once, and leaves nothing of that"
# The wipe's proof takes over.
NO_WIPE = "the command is not ZEROIZE"

# Why the programs' one order of steps stands for every timing.
KAHN = (
    "A network of deterministic processes joined by streams computes the same at any timing "
    '(G. Kahn, "The semantics of a simple language for parallel programming", IFIP Congress, 1974)'
)
