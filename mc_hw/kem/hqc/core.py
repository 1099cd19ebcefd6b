"""The HQC core: the shared shell round HQC's engine."""

from collections.abc import Iterable, Mapping

from ...spec import HQCParameters
from ...spec.hqc.parameters import ROUND_4, hqc_set
from ..engine.microcode import Step
from ..shell.commands import KEM, Engine, choose_profile
from ..shell.framing import Frame
from ..shell.ports import KEM_OPS, Op
from .config import PROFILES, HQCConfig
from .engine import HQCEngine
from .program import Programs
from .round4 import Round4Programs
from .v5 import V5Programs


class HQC(KEM):
    """A complete, constant-time HQC key encapsulation core.

    Model: ``spec.hqc.keygen``, ``spec.hqc.encap``, ``spec.hqc.decap``.
    Proofs: ``kem/*``, ``constant-time/hqc-*``, ``protocol/*/hqc*``, ``wipe/*/hqc*``.
    Latency: ``docs/results.md`` has the cycles of each command. They depend on no secret.
    Throughput: one command at a time. Any stream may stall for any time.

    Parameters
    ----------
    params : str or HQCParameters
        The parameter set: ``"hqc-1"``, ``"hqc-3"`` or ``"hqc-5"`` of revision v5.1, or
        ``"hqc-128"``, ``"hqc-192"`` or ``"hqc-256"`` of round 4 (2023-04-30).
    profile : str or HQCConfig
        ``"fast"``, ``"small"``, or an :class:`HQCConfig` of your own. None changes a result.
    ops : Iterable[Op]
        Some of ``Op.KEYGEN``, ``Op.ENCAP`` and ``Op.DECAP``, by default all. Only their logic is
        built. ``Op.DECAP`` brings ``Op.LOAD_KEY`` with it.
    width : int
        Bits in a word of the public streams: 32, 64, 128, 256 or 512.
    export_key : bool
        Without it, a generated secret key never leaves the core.

    Attributes
    ----------
    cmd : In(stream), public
        An :class:`Op`. Ready when idle, so not during the wipe that follows reset.
    random : In(stream), secret
        Words of 64 random bits. Ready only when KEYGEN or ENCAP needs one.
    public_in : In(stream), public
        A frame of ``width``-bit words: ENCAP's public key, or DECAP's ciphertext. Ready only during
        that command, which takes it up to ``last`` whatever the status.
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
        params: str | HQCParameters,
        *,
        profile: str | HQCConfig = "fast",
        ops: Iterable[Op] = KEM_OPS,
        width: int = 64,
        export_key: bool = True,
    ) -> None:
        try:
            self._config = choose_profile(profile, PROFILES)
            self._set = hqc_set(params)
            super().__init__(self._set, ops=ops, width=width, export_key=export_key)
            self._programs = self._plan()
        except (TypeError, ValueError):
            self._MustUse__silence = True  # one error is enough
            raise

    @property
    def params(self) -> HQCParameters:
        return self._set

    @property
    def config(self) -> HQCConfig:
        return self._config

    def __repr__(self) -> str:
        return f"HQC({self.params.name!r}, profile={self.config!r}, {self._arguments()})"

    def _plan(self) -> Programs:
        if self.params.revision == ROUND_4:
            lanes = self._config.lanes
            return Round4Programs(self.params, self.ops, export_key=self.export_key, lanes=lanes)
        return V5Programs(self.params, self.ops, export_key=self.export_key)

    def _engine(self) -> Engine:
        programs: dict[Op | str, list[Step]] = {op: self._programs.of(op) for op in self._commands}
        return HQCEngine(self.params, self._config, programs, self._programs.weights, self.width)

    def _input_frames(self) -> Mapping[Op, Frame]:
        return {
            Op.ENCAP: Frame(
                self.sizes.public_key, padding=-self.params.n % 8, padded=self.sizes.public_key - 1
            ),
            Op.LOAD_KEY: Frame(self.sizes.secret_key),
            Op.DECAP: Frame(self.sizes.ciphertext),
        }
