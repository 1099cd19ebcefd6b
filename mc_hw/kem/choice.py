"""A core's arguments as a value, which can be described, sent to another process, and built."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

from ..spec import FrameSizes
from ..spec.catalog import Parameters
from ..spec.hqc.parameters import ROUND_4
from ..spec.schemes import HQC_SCHEME, MCELIECE_SCHEME, Scheme, scheme_of
from .hqc import HQC, HQCConfig
from .hqc.config import MASKED, MaskedConfig, hqc_profiles
from .hqc.levels import level_sets
from .mceliece import McEliece, McElieceConfig
from .mceliece.config import mceliece_profiles
from .shell.ports import ADDITIONS, KEM_OPS, Op, frame_sizes

Config = HQCConfig | MaskedConfig | McElieceConfig


class _Core(NamedTuple):
    component: Callable[..., HQC | McEliece]
    profiles: Callable[[Any, Collection[Op], Collection[int]], Mapping[str, Config]]


CORES = {
    HQC_SCHEME: _Core(HQC, hqc_profiles),
    MCELIECE_SCHEME: _Core(McEliece, lambda params, *_: mceliece_profiles(params)),
}


def flag_of(argument: str) -> str:
    """How the command line spells it."""
    return f"--{argument.replace('_', '-')}"


def profiles_of(
    params: Parameters, ops: Collection[Op] = KEM_OPS, levels: Collection[int] = ()
) -> Mapping[str, Config]:
    """The presets of the knobs, from the largest core to the smallest."""
    return CORES[scheme_of(params)].profiles(params, ops, levels)


def can_be_masked(params: Parameters) -> bool:
    return scheme_of(params) == HQC_SCHEME and params.revision != ROUND_4


@dataclass(frozen=True, kw_only=True)
class CoreChoice:
    params: Parameters
    config: Config
    ops: tuple[Op, ...] = KEM_OPS
    width: int = 64
    export_key: bool = True
    key_format: str = "standard"
    levels: tuple[int, ...] = ()
    key_slots: int = 0
    peer_key: bool = False
    batch: bool = False
    secret_shares: int = 1

    @classmethod
    def of(cls, core: HQC | McEliece) -> Self:
        if type(core) not in (HQC, McEliece):
            raise TypeError(f"core must be an HQC or a McEliece, not {type(core).__name__}")
        core._MustUse__used = True  # or Amaranth warns that it was never elaborated
        return cls(
            params=core.params,
            config=core.config,
            ops=tuple(op for op in KEM_OPS if op in core.ops),
            width=core.width,
            export_key=core.export_key,
            key_format=getattr(core, "key_format", "standard"),
            levels=core.levels,
            key_slots=core.key_slots,
            peer_key=core.peer_key,
            batch=core.batch,
            secret_shares=core.secret_shares,
        )

    def build(self) -> HQC | McEliece:
        options: dict[str, Any] = {
            "profile": self.config,
            "ops": self.ops,
            "width": self.width,
            "export_key": self.export_key,
        }
        if self.scheme.has_key_formats:
            options["key_format"] = self.key_format
        if self.levels:
            options["levels"] = self.levels
        if self.key_slots:
            options["key_slots"] = self.key_slots
        if self.secret_shares != 1:
            options["secret_shares"] = self.secret_shares
        options |= dict.fromkeys(self.additions, True)
        return CORES[self.scheme].component(self.params, **options)

    @property
    def masked(self) -> bool:
        return isinstance(self.config, MaskedConfig)

    @property
    def additions(self) -> list[str]:
        """The arguments that are set, of those that add commands to McEliece."""
        return [name for name in ADDITIONS if getattr(self, name)]

    def at(self, level: int | None) -> Self:
        """The core without levels that does what this one does at ``level``, if that is given."""
        if level is None:
            return self
        return replace(self, params=level_sets(self.params, self.levels)[level], levels=())

    @property
    def each_level(self) -> tuple[int | None, ...]:
        """The levels to check, with the highest last; just ``None`` if there are none."""
        return self.levels or (None,)

    @property
    def scheme(self) -> Scheme:
        return scheme_of(self.params)

    @property
    def sizes(self) -> FrameSizes:
        return frame_sizes(self.params, self.key_format)

    @property
    def profiles(self) -> Mapping[str, Config]:
        return profiles_of(self.params, self.ops, self.levels)

    @property
    def profile(self) -> str:
        if self.masked:
            return MASKED
        profiles = self.profiles
        return next((name for name in profiles if profiles[name] == self.config), "custom")

    @property
    def title(self) -> str:
        params = self.params
        ops = "" if self.ops == KEM_OPS else f", {' and '.join(self.facts['ops'])} only"
        key = "" if self.key_format == "standard" else f", {self.key_format} key"
        is_tuned = self.masked and self.config != MaskedConfig()
        tuning = "".join(f",{k}={value}" for k, value in asdict(self.config).items()) * is_tuned
        build = f"profile {self.profile}{tuning}, width {self.width}{key}{ops}"
        levels = f", levels {self.level_list}" if self.levels else ""
        added = "".join(f", {name.replace('_', ' ')}" for name in self.additions)
        added += f", key slots {self.key_slots}" * bool(self.key_slots)
        added += f", {self.secret_shares} secret shares" * (self.secret_shares != 1)
        return f"{params.name} ({params.revision}){levels}, {build}{added}"

    @property
    def level_list(self) -> str:
        return ",".join(map(str, self.levels))

    @property
    def options(self) -> str:
        """The set, and the command line's options that build exactly this core."""
        knobs = ",".join(f"{knob}={value}" for knob, value in asdict(self.config).items())
        knobs = f"{MASKED},{knobs}" if self.masked else knobs
        return (
            f"{self.params.name} ({self.params.revision}) --profile {knobs} --width {self.width} "
            f"--ops {','.join(self.facts['ops'])}{'' if self.export_key else ' --no-export-key'}"
            f"{'' if self.key_format == 'standard' else f' --key-format {self.key_format}'}"
            f"{f' --levels {self.level_list}' if self.levels else ''}"
            f"{f' --key-slots {self.key_slots}' if self.key_slots else ''}"
            f"{f' --secret-shares {self.secret_shares}' if self.secret_shares != 1 else ''}"
        ) + "".join(f" {flag_of(name)}" for name in self.additions)

    def by_level(self, found: Mapping[int | None, Mapping[str, Any]]) -> list[dict[str, Any]]:
        """What was ``found`` at each level, for JSON. It is empty for a core without levels."""
        levels = (level for level in self.levels if level in found)
        return [{"level": n, "set": self.at(n).params.name, **found[n]} for n in levels]

    @property
    def facts(self) -> dict[str, Any]:
        return {
            "set": self.params.name,
            "revision": self.params.revision,
            "profile": self.profile,
            "config": asdict(self.config),
            "ops": [op.name.lower() for op in self.ops],
            "key_format": self.key_format,
            "levels": list(self.levels),
            "key_slots": self.key_slots,
            "peer_key": self.peer_key,
            "batch": self.batch,
            "width": self.width,
            "export_key": self.export_key,
        } | ({"secret_shares": self.secret_shares} if self.masked else {})
