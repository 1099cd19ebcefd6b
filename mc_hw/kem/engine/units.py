"""Units: the places on the crossbar that a step can name. Those of both schemes are listed here.

A unit is secret unless it says otherwise. The label adds no logic: it lets ``Step`` refuse to
move a secret to a public place without a reason.
"""

from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class Unit:
    """``name`` is also that of its signals. ``job`` names the fields that a step may set.

    Units that are ``in_turn`` read the core's inputs, so only one of them works at a time.
    """

    name: str
    carries: str
    _: KW_ONLY
    job: tuple[str, ...] = ()
    public: bool = False
    in_turn: bool = False


class Source(Unit):
    """Gives a frame for each step."""


class Sink(Unit):
    """Takes a frame for each step."""


class Command(Unit):
    """Takes no data: a step gives it a job, or just starts it."""


FRAME_JOB = ("words", "keep", "skew", "ends_held")
"""How to cut a frame from words: see ``Framer``."""

PART_JOB = ("final",)
"""For a sink whose frame comes in several steps: that this step is the last."""

RANDOM = Source("random", "fresh randomness", job=FRAME_JOB, in_turn=True)
PUBLIC_IN = Source("public_in", "a public key or a ciphertext", public=True, in_turn=True)
SECRET_IN = Source("secret_in", "a secret key", in_turn=True)
PUBLIC_OUT = Sink("public_out", "a public key or a ciphertext", public=True)
SECRET_OUT = Sink("secret_out", "a secret key")
SHARED_OUT = Sink("shared_out", "a shared secret")

SPONGE_CMD = Command(
    "sponge_cmd", "the start of a hash", job=("function", "has_domain", "domain", "words")
)
SPONGE_IN = Sink("sponge_in", "a part of the message", job=PART_JOB)
SPONGE_OUT = Source("sponge_out", "a part of the digest", job=FRAME_JOB)

CANDIDATES = Sink("candidates", "the real shared secret, then the rejection key")
DIFFERENCES = Sink("differences", "what must be zero for a ciphertext to be good")
CHOSEN = Source("chosen", "one of the two candidates")

SCATTER = Sink("scatter", "the positions of a vector's ones")
