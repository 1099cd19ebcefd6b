"""The HQC core: the shared shell round HQC's engine."""

from collections.abc import Collection, Iterable, Mapping
from functools import partial

from amaranth import Module
from amaranth.hdl import ShapeLike

from ...checks import check_range
from ...gates.prim.levels import PerLevel
from ...gates.prim.streams import HalfRateBuffer, SkidBuffer
from ...spec import HQCParameters
from ...spec.hqc.parameters import ROUND_4, hqc_set
from ..masked.engine import MaskedEngine
from ..masked.shell import shell_around
from ..shell.commands import KEM, Engine, choose_profile
from ..shell.framing import Frame
from ..shell.ports import KEM_OPS, SLOT_OPS, Op
from .config import MASKED, HQCConfig, MaskedConfig, hqc_profiles
from .engine import HQCEngine
from .levels import level_sets
from .program import Programs
from .round4 import Round4Programs
from .v5 import V5Programs


def _checked_slots(key_slots: int | None, ops: Collection[Op]) -> int:
    if key_slots is None:
        return 0
    check_range("key_slots", key_slots, 1, len(SLOT_OPS))
    if Op.DECAP not in ops:
        raise ValueError("key_slots needs Op.DECAP among ops")
    return key_slots


def _check_maskable(params: HQCParameters, levels: Collection[int], key_slots: int) -> None:
    if params.revision == ROUND_4:
        raise ValueError(f"the profile 'masked' is for hqc-1, hqc-3 and hqc-5, not {params.name}")
    for name, value in {"levels": levels, "key_slots": key_slots}.items():
        if value:
            raise ValueError(f"the profile 'masked' cannot have {name}")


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
    profile : str, HQCConfig or MaskedConfig
        ``"fast"``, ``"small"``, ``"tiny"``, or an :class:`HQCConfig` of your own. ``"masked"`` or a
        :class:`MaskedConfig` gives a core that is masked at first order and detects simple faults,
        for v5.1 and without ``levels`` or ``key_slots``. None changes a result.
    ops : Iterable[Op]
        Some of ``Op.KEYGEN``, ``Op.ENCAP`` and ``Op.DECAP``, by default all. Only their logic is
        built. ``Op.DECAP`` brings ``Op.LOAD_KEY`` with it.
    width : int
        Bits in a word of the public streams: 32, 64, 128, 256 or 512.
    export_key : bool
        Without it, a generated secret key never leaves the core.
    levels : Iterable[int]
        Some of 1, 3 and 5, to choose among at run time by ``Op.LEVEL_1``, ``Op.LEVEL_3`` and
        ``Op.LEVEL_5``. Only for v5.1; ``params`` names the highest, which a reset chooses.
    key_slots : int
        1 to 8 loaded keys, to choose among by ``Op.SLOT_0`` and those after it. It needs
        ``Op.DECAP``. Without it the core holds one key, and knows no such command.
    secret_shares : int
        With 2, which needs ``"masked"``, the data of ``random``, ``secret_in``, ``secret_out`` and
        ``shared_out`` is ``Shared(64)``: two words, whose XOR is the usual one.

    Attributes
    ----------
    cmd : In(stream), public
        An :class:`Op`. Ready when idle, so not during the wipe that follows reset.
    masks : In(stream), secret
        Only with ``"masked"``: words of 64 fresh random bits. KEYGEN, ENCAP, LOAD_KEY and DECAP
        take four before any other data.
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
        profile: str | HQCConfig | MaskedConfig = "fast",
        ops: Iterable[Op] = KEM_OPS,
        width: int = 64,
        export_key: bool = True,
        levels: Iterable[int] = (),
        key_slots: int | None = None,
        secret_shares: int = 1,
    ) -> None:
        try:
            self._set = hqc_set(params)
            profile = MaskedConfig() if profile == MASKED else profile
            self._masking = profile if isinstance(profile, MaskedConfig) else None
            super().__init__(
                self._set,
                ops=ops,
                width=width,
                export_key=export_key,
                masked=self._masking is not None,
                secret_shares=secret_shares,
            )
            self._levels = self._level_sets(levels)
            self._key_slots = _checked_slots(key_slots, self.ops)
            self._sets = PerLevel(tuple(self._levels.values()) or (self._set,))
            if self.masked:
                _check_maskable(self._set, self.levels, self.key_slots)
            else:
                profiles = hqc_profiles(self._set, self.ops, self.levels)
                self._config = choose_profile(profile, profiles, MASKED)
                self._programs = self._sets.map(self._plan)
        except (TypeError, ValueError):
            self._MustUse__silence = True  # one error is enough
            raise

    @property
    def params(self) -> HQCParameters:
        return self._set

    @property
    def config(self) -> HQCConfig | MaskedConfig:
        return self._masking or self._config

    @property
    def levels(self) -> tuple[int, ...]:
        return tuple(sorted(self._levels))

    @property
    def key_slots(self) -> int:
        return self._key_slots

    def __repr__(self) -> str:
        shares = f", secret_shares={self.secret_shares}" * self.masked
        return f"HQC({self.params.name!r}, profile={self.config!r}, {self._arguments()}{shares})"

    def elaborate(self, platform: object) -> Module:
        if self.masked:
            return shell_around(self, self._masked_engine())
        return super().elaborate(platform)

    def _masked_engine(self) -> MaskedEngine:
        assert self._masking is not None
        return MaskedEngine(
            self._set,
            self._commands,
            export_key=self.export_key,
            secret_shares=self.secret_shares,
            tile_bits=self._masking.tile_bits,
        )

    def _level_sets(self, levels: Iterable[int]) -> Mapping[int, HQCParameters]:
        return level_sets(self._set, levels)

    def _plan(self, params: HQCParameters) -> list[Programs]:
        """For each key slot."""
        revision = Round4Programs if params.revision == ROUND_4 else V5Programs
        slots = max(1, self.key_slots)
        plan = partial(revision, params, self._config, self.ops, export_key=self.export_key)
        return [plan(slot=slot, slots=slots) for slot in range(slots)]

    def _engine(self) -> Engine:
        return HQCEngine(self._sets, self._config, self._programs, self._commands, self.width)

    def _input_frames(self) -> Mapping[Op, PerLevel[Frame]]:
        def public_key(params: HQCParameters) -> Frame:
            size = params.sizes.public_key
            return Frame(size, padding=-params.n % 8, padded=size - 1)

        return {
            Op.ENCAP: self._sets.map(public_key),
            Op.LOAD_KEY: PerLevel.of(Frame(self.sizes.secret_key)),  # the same at all levels
            Op.DECAP: self._sets.map(lambda params: Frame(params.sizes.ciphertext)),
        }

    def _output_buffer(self, shape: ShapeLike) -> SkidBuffer | HalfRateBuffer:
        """A datapath of bytes needs several cycles for each word anyway."""
        return HalfRateBuffer(shape) if self._config.datapath_bits == 8 else SkidBuffer(shape)
