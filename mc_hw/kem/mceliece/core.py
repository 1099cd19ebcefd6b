"""The Classic McEliece core: the shared shell round McEliece's engine."""

from collections.abc import Iterable, Mapping

from ...spec import FrameSizes, McElieceParameters
from ...spec.catalog import set_of
from ..shell.commands import KEM, Engine, choose_profile
from ..shell.framing import Frame
from ..shell.ports import KEM_OPS, Op
from .config import PROFILES, McElieceConfig
from .engine import McElieceEngine
from .program import Programs


class McEliece(KEM):
    """A complete, constant-time Classic McEliece key encapsulation core.

    ``params`` names one of the twenty sets, such as ``"mceliece348864f"``. ``profile`` is
    ``"fast"`` or a :class:`McElieceConfig`. Only the logic for ``ops`` is built; ``Op.DECAP``
    brings ``Op.LOAD_KEY`` with it. ``width`` is the bits in a word of the public streams. Without
    ``export_key``, a generated secret key never leaves the core. ``key_format`` is ``"standard"``,
    the specification's whole secret key, or ``"compact"``, its prefix (δ, c, g).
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
    ) -> None:
        try:
            self._config = choose_profile(profile, PROFILES)
            self._set = set_of(McElieceParameters, params)
            self._sizes, self._key_format = self._set.sizes_for(key_format), key_format
            super().__init__(self._set, ops=ops, width=width, export_key=export_key)
            if Op.ENCAP in self.ops and self._set.columns <= width:
                raise ValueError(f"width must be below k = {self._set.columns}, not {width}")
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
    def sizes(self) -> FrameSizes:
        return self._sizes

    def __repr__(self) -> str:
        return (
            f"McEliece({self.params.name!r}, profile={self.config!r}, {self._arguments()}, "
            f"key_format={self.key_format!r})"
        )

    def _engine(self) -> Engine:
        programs = Programs(
            self.params,
            self.ops,
            export_key=self.export_key,
            compact=self.key_format == "compact",
            look_ahead=self._config.look_ahead,
        )
        return McElieceEngine(self.params, self._config, programs.of(self._commands), self.width)

    def _input_frames(self) -> Mapping[Op, Frame]:
        params, sizes, row = self.params, self.sizes, self.params.row_bytes
        return {
            Op.ENCAP: Frame(sizes.public_key, -params.columns % 8, padded=row - 1, period=row),
            Op.LOAD_KEY: Frame(sizes.secret_key),
            Op.DECAP: Frame(sizes.ciphertext, -params.rows % 8, padded=params.syndrome_bytes - 1),
        }
