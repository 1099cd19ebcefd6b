"""Commands, statuses and the eight streams."""

from collections.abc import Collection

from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...checks import check_choice
from ...gates.prim.enum import Enum
from ...gates.prim.streams import frame_stream
from ...spec import FrameSizes, parameter_set
from ...spec.catalog import Parameters
from ...spec.schemes import scheme_of

WIDTHS = (32, 64, 128, 256, 512)
SECRET_WIDTH = 64
INPUTS = ("public_in", "secret_in")
OUTPUTS = ("public_out", "secret_out", "shared_out")


class Op(Enum, shape=8):
    """A command. ``NONE`` is there because an Amaranth enum needs a zero."""

    NONE = 0
    KEYGEN = 1
    ENCAP = 2
    LOAD_KEY = 3
    DECAP = 4
    ZEROIZE = 5
    LOAD_PEER = 6
    ENCAP_PEER = 7
    KEYGEN_AHEAD = 8
    LEVEL_1 = 17
    LEVEL_3 = 19
    LEVEL_5 = 21
    SLOT_0 = 24
    SLOT_1 = 25
    SLOT_2 = 26
    SLOT_3 = 27
    SLOT_4 = 28
    SLOT_5 = 29
    SLOT_6 = 30
    SLOT_7 = 31


class Status(Enum, shape=8):
    """How a command ended. A rejected ciphertext is ``OK`` too: rejection is implicit."""

    OK = 0
    BAD_LENGTH = 1
    BAD_PADDING = 2
    NO_KEY = 3
    UNSUPPORTED = 4


KEM_OPS = (Op.KEYGEN, Op.ENCAP, Op.DECAP)
LEVEL_OPS = {1: Op.LEVEL_1, 3: Op.LEVEL_3, 5: Op.LEVEL_5}
SLOT_OPS = tuple(op for op in Op if op.name.startswith("SLOT_"))
# The stream whose frame a command consumes, whatever its status.
INPUT_OF = {Op.ENCAP: "public_in", Op.LOAD_KEY: "secret_in", Op.DECAP: "public_in"}
# The arguments that add commands to McEliece, each with the operation that it needs.
ADDITIONS = {"peer_key": Op.ENCAP, "batch": Op.KEYGEN}
# The commands that draw and give what another does.
LIKE = {Op.ENCAP_PEER: Op.ENCAP, Op.KEYGEN_AHEAD: Op.KEYGEN}


def commands_of(ops: Collection[Op], *, peer_key: bool, batch: bool) -> list[Op]:
    """What the engine of a core with these arguments runs."""
    added = [Op.LOAD_KEY] * (Op.DECAP in ops) + [Op.KEYGEN_AHEAD] * batch
    added += [Op.LOAD_PEER, Op.ENCAP_PEER] * peer_key
    return [op for op in Op if op in ops or op in added]


def inputs_of(commands: Collection[Op]) -> dict[Op, str]:
    """As ``INPUT_OF``, with LOAD_PEER: a core that lacks that takes no frame for it."""
    return INPUT_OF | ({Op.LOAD_PEER: "public_in"} if Op.LOAD_PEER in commands else {})


def data_members(width: int) -> dict[str, wiring.Member]:
    """The six streams between ``cmd`` and ``status``."""
    return {
        "random": In(stream.Signature(SECRET_WIDTH)),
        "public_in": In(frame_stream(width)),
        "secret_in": In(frame_stream(SECRET_WIDTH)),
        "public_out": Out(frame_stream(width)),
        "secret_out": Out(frame_stream(SECRET_WIDTH)),
        "shared_out": Out(frame_stream(SECRET_WIDTH)),
    }


class KEMSignature(wiring.Signature):
    """The ports of every core. ``width`` is the bits in a word of the two public streams."""

    def __init__(self, width: int = 64) -> None:
        check_choice("width", width, WIDTHS)
        self._width = width
        super().__init__(
            {
                "cmd": In(stream.Signature(Op)),
                **data_members(width),
                "status": Out(stream.Signature(Status)),
            }
        )

    @property
    def width(self) -> int:
        return self._width

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.width == self.width

    def __repr__(self) -> str:
        return f"KEMSignature({self.width})"


def frame_sizes(params: str | Parameters, key_format: str = "standard") -> FrameSizes:
    """The bytes in the keys, the ciphertext and the shared secret of a parameter set."""
    params = parameter_set(params)
    return scheme_of(params).sizes(params, key_format)
