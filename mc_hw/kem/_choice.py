"""A core's arguments as a value, which can be described, sent to another process, and built."""

from dataclasses import asdict, dataclass
from typing import Any

from ..spec import HQCParameters
from ._ports import KEM_OPS, Op
from .hqc import HQC, HQCConfig
from .hqc._config import PROFILES


@dataclass(frozen=True, kw_only=True)
class CoreChoice:
    params: HQCParameters
    config: HQCConfig
    ops: tuple[Op, ...] = KEM_OPS
    width: int = 64
    export_key: bool = True

    def build(self) -> HQC:
        return HQC(
            self.params,
            profile=self.config,
            ops=self.ops,
            width=self.width,
            export_key=self.export_key,
        )

    @property
    def profile(self) -> str:
        return next((name for name, config in PROFILES.items() if config == self.config), "custom")

    @property
    def title(self) -> str:
        params = self.params
        ops = "" if self.ops == KEM_OPS else f", {' and '.join(self.facts['ops'])} only"
        return f"{params.name} ({params.revision}), profile {self.profile}, width {self.width}{ops}"

    @property
    def options(self) -> str:
        """The set, and the command line's options that build exactly this core."""
        knobs = ",".join(f"{knob}={value}" for knob, value in asdict(self.config).items())
        return (
            f"{self.params.name} ({self.params.revision}) --profile {knobs} --width {self.width} "
            f"--ops {','.join(self.facts['ops'])}{'' if self.export_key else ' --no-export-key'}"
        )

    @property
    def facts(self) -> dict[str, Any]:
        return {
            "set": self.params.name,
            "revision": self.params.revision,
            "profile": self.profile,
            "config": asdict(self.config),
            "ops": [op.name.lower() for op in self.ops],
            "width": self.width,
            "export_key": self.export_key,
        }
