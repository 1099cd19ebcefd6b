"""Commands, statuses and the streams."""

from collections.abc import Collection

from amaranth.hdl import ShapeLike
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...checks import check_choice
from ...gates.masked.gadgets import Shared
from ...gates.prim.enum import Enum
from ...gates.prim.streams import frame_stream
from ...spec import FrameSizes, parameter_set
from ...spec.catalog import Parameters
from ...spec.schemes import scheme_of

WIDTHS = (32, 64, 128, 256, 512)
SECRET_WIDTH = 64
MASK_WORDS = 4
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
    FAULT = 5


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


def secret_word(shares: int) -> ShapeLike:
    return SECRET_WIDTH if shares == 1 else Shared(SECRET_WIDTH)


def data_members(width: int, secret_shares: int = 1) -> dict[str, wiring.Member]:
    """The six streams that every core has between ``cmd`` and ``status``."""
    word = secret_word(secret_shares)
    secrets = data.StructLayout({"data": word, "keep": SECRET_WIDTH // 8, "last": 1})
    return {
        "random": In(stream.Signature(word)),
        "public_in": In(frame_stream(width)),
        "secret_in": In(stream.Signature(secrets)),
        "public_out": Out(frame_stream(width)),
        "secret_out": Out(stream.Signature(secrets)),
        "shared_out": Out(stream.Signature(secrets)),
    }


def mask_members(masked: bool) -> dict[str, wiring.Member]:
    """The stream that only a masked core has."""
    return {"masks": In(stream.Signature(SECRET_WIDTH))} if masked else {}


class KEMSignature(wiring.Signature):
    """The ports of every core. ``width`` is the bits in a word of the two public streams.

    A ``masked`` core has the stream ``masks`` too, and may have 2 ``secret_shares``.
    """

    def __init__(self, width: int = 64, *, masked: bool = False, secret_shares: int = 1) -> None:
        check_choice("width", width, WIDTHS)
        check_choice("masked", masked, (True, False))
        check_choice("secret_shares", secret_shares, (1, 2))
        if secret_shares != 1 and not masked:
            raise ValueError(f"secret_shares={secret_shares} needs the profile 'masked'")
        self._width, self._masked, self._secret_shares = width, masked, secret_shares
        super().__init__(
            {
                "cmd": In(stream.Signature(Op)),
                **mask_members(masked),
                **data_members(width, secret_shares),
                "status": Out(stream.Signature(Status)),
            }
        )

    @property
    def width(self) -> int:
        return self._width

    @property
    def masked(self) -> bool:
        return self._masked

    @property
    def secret_shares(self) -> int:
        return self._secret_shares

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.members == self.members

    def __repr__(self) -> str:
        masking = f", masked=True, secret_shares={self.secret_shares}" * self.masked
        return f"KEMSignature({self.width}{masking})"


def frame_sizes(params: str | Parameters, key_format: str = "standard") -> FrameSizes:
    """The bytes in the keys, the ciphertext and the shared secret of a parameter set."""
    params = parameter_set(params)
    return scheme_of(params).sizes(params, key_format)
