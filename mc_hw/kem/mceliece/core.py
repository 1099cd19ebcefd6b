"""The Classic McEliece core: the shared shell round McEliece's engine."""

from collections.abc import Iterable, Mapping, Sequence

from ...checks import check_choice
from ...spec import FrameSizes, McElieceParameters
from ...spec.mceliece.parameters import mceliece_set
from ..engine.microcode import Step
from ..shell.commands import KEM, Engine, choose_profile
from ..shell.framing import Frame
from ..shell.ports import ADDITIONS, KEM_OPS, Op
from .config import McElieceConfig, mceliece_profiles
from .engine import McElieceEngine
from .program import Programs


class McEliece(KEM):
    """A complete, constant-time Classic McEliece key encapsulation core.

    Model: ``spec.mceliece.keygen``, ``spec.mceliece.encap``, ``spec.mceliece.decap``.
    Proofs: ``kem/*``, ``constant-time/mceliece*``, ``protocol/*/mceliece*``, ``wipe/*/mceliece*``.
    Latency: ``docs/results.md`` has the cycles of each command. They depend on no secret, but do
    show how many attempts KEYGEN has discarded, and how many rounds ENCAP has.
    Throughput: one command at a time. Any stream may stall for any time.

    Parameters
    ----------
    params : str or McElieceParameters
        One of the twenty sets, such as ``"mceliece348864f"``.
    profile : str or McElieceConfig
        ``"fast"``, ``"small"``, or a :class:`McElieceConfig` of your own. None changes a result.
    ops : Iterable[Op]
        Some of ``Op.KEYGEN``, ``Op.ENCAP`` and ``Op.DECAP``, by default all. Only their logic is
        built. ``Op.DECAP`` brings ``Op.LOAD_KEY`` with it.
    width : int
        Bits in a word of the public streams: 32, 64, 128, 256 or 512.
    export_key : bool
        Without it, a generated secret key never leaves the core.
    key_format : str
        ``"standard"``, the specification's whole secret key, or ``"compact"``, its prefix
        (δ, c, g).
    peer_key : bool
        Adds ``Op.LOAD_PEER`` and ``Op.ENCAP_PEER``, and memory for a public key. Needs ENCAP.
    batch : bool
        Adds ``Op.KEYGEN_AHEAD``, which prepares the next key while one leaves. Needs KEYGEN.

    Attributes
    ----------
    cmd : In(stream), public
        An :class:`Op`. Ready when idle, so not during the wipe that follows reset.
    random : In(stream), secret
        Words of 64 random bits. Ready only when a command needs one.
    public_in : In(stream), public
        A frame of ``width``-bit words: the public key of ENCAP or LOAD_PEER, or DECAP's
        ciphertext. Ready only during that command, which takes it up to ``last`` whatever the
        status.
    secret_in : In(stream), secret
        A frame of 64-bit words: the secret key. Ready only during LOAD_KEY.
    public_out : Out(stream), public
        A frame of ``width``-bit words: KEYGEN's public key, or ENCAP's ciphertext. Like the other
        two frames, valid only in a command that ends OK.
    secret_out : Out(stream), secret
        A frame of 64-bit words: the secret key, after KEYGEN's public key. Never valid without
        ``export_key``.
    shared_out : Out(stream), secret
        A frame of 64-bit words: the shared secret, at the end of ENCAP and DECAP.
    status : Out(stream), public
        A :class:`Status` for each command, valid after its frames.

    Notes
    -----
    A shell that both schemes share checks the frames and runs the wipe. Behind it, an engine runs
    each command as a program of steps between its units. ``docs/core.md`` has the ports' rules.
    """

    def __init__(
        self,
        params: str | McElieceParameters,
        *,
        profile: str | McElieceConfig = "fast",
        ops: Iterable[Op] = KEM_OPS,
        width: int = 64,
        export_key: bool = True,
        key_format: str = "standard",
        peer_key: bool = False,
        batch: bool = False,
    ) -> None:
        try:
            self._set = mceliece_set(params)
            self._config = choose_profile(profile, mceliece_profiles(self._set))
            self._peer_key, self._batch = peer_key, batch
            self._sizes, self._key_format = self._set.sizes_for(key_format), key_format
            super().__init__(self._set, ops=ops, width=width, export_key=export_key)
            if Op.ENCAP in self.ops and self._set.columns <= width:
                raise ValueError(f"width must be below k = {self._set.columns}, not {width}")
            for (name, op), added in zip(ADDITIONS.items(), (peer_key, batch), strict=True):
                check_choice(name, added, (True, False))
                if added and op not in self.ops:
                    raise ValueError(f"{name} needs Op.{op.name} among the ops")
        except (TypeError, ValueError):
            self._MustUse__silence = True  # one error is enough
            raise

    @property
    def params(self) -> McElieceParameters:
        return self._set

    @property
    def config(self) -> McElieceConfig:
        return self._config

    @property
    def key_format(self) -> str:
        return self._key_format

    @property
    def peer_key(self) -> bool:
        return self._peer_key

    @property
    def batch(self) -> bool:
        return self._batch

    @property
    def sizes(self) -> FrameSizes:
        return self._sizes

    def __repr__(self) -> str:
        added = ", peer_key=True" * self.peer_key + ", batch=True" * self.batch
        return (
            f"McEliece({self.params.name!r}, profile={self.config!r}, {self._arguments()}, "
            f"key_format={self.key_format!r}{added})"
        )

    @property
    def _programs(self) -> Mapping[Op | str, Sequence[Step]]:
        programs = Programs(
            self.params,
            self.ops,
            export_key=self.export_key,
            compact=self.key_format == "compact",
            look_ahead=self._config.look_ahead,
            half_syndrome=self._config.half_syndrome,
        )
        return programs.of(self._commands)

    def _engine(self) -> Engine:
        return McElieceEngine(self.params, self._config, self._programs, self.width)

    def _input_frames(self) -> Mapping[Op, Frame]:
        params, sizes, row = self.params, self.sizes, self.params.row_bytes
        return {
            Op.ENCAP: Frame(sizes.public_key, -params.columns % 8, padded=row - 1, period=row),
            Op.LOAD_KEY: Frame(sizes.secret_key),
            Op.DECAP: Frame(sizes.ciphertext, -params.rows % 8, padded=params.syndrome_bytes - 1),
        }
