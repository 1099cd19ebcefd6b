"""The HQC core: the shared shell round HQC's engine."""

from collections.abc import Iterable, Mapping

from ...spec import HQCParameters
from ...spec.catalog import set_of
from ...spec.hqc.parameters import ROUND_4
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

    ``params`` names the parameter set: ``"hqc-1"``, ``"hqc-3"`` or ``"hqc-5"`` of revision v5.1,
    or ``"hqc-128"``, ``"hqc-192"`` or ``"hqc-256"`` of round 4 (2023-04-30). ``profile`` is
    ``"fast"`` or an :class:`HQCConfig`. Only the logic for ``ops`` is built; ``Op.DECAP`` brings
    ``Op.LOAD_KEY`` with it. ``width`` is the bits in a word of the public streams. Without
    ``export_key``, a generated secret key never leaves the core.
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
            self._set = set_of(HQCParameters, params)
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
