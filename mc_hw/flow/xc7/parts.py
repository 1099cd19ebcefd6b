"""The Artix-7 parts: their names, what they hold, and their pins."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from .artix7 import database
from .errors import BuildError
from .synthesis import Synthesized


@dataclass(frozen=True, kw_only=True)
class Device:
    """The data sheet's limits. ``lut_ram`` counts the LUTs of SLICEMs."""

    fabric: str
    lut: int
    lut_ram: int
    ff: int
    bram: int


# The 35t is the die of the 50t, so nextpnr does not know its limits.
DEVICES = {
    "xc7a35t": Device(fabric="xc7a50t", lut=20_800, lut_ram=6_400, ff=41_600, bram=50),
    "xc7a50t": Device(fabric="xc7a50t", lut=32_600, lut_ram=9_600, ff=65_200, bram=75),
    "xc7a100t": Device(fabric="xc7a100t", lut=63_400, lut_ram=19_000, ff=126_800, bram=135),
    "xc7a200t": Device(fabric="xc7a200t", lut=134_600, lut_ram=46_200, ff=269_200, bram=365),
}


class DoesNotFit(BuildError):
    def __init__(self, message: str, netlist: Synthesized) -> None:
        super().__init__(message)
        self.netlist = netlist


@dataclass(frozen=True)
class Part:
    device: str
    package: str
    speed: str

    @classmethod
    def parse(cls, name: str) -> "Part":
        """The database has no temperature grades, so ``xc7a35ticsg324-1L`` is a plain -1."""
        match = re.fullmatch(r"(xc7a\d+t)[il]?([a-z]{3}\d+)-(\d)[a-z]*", name.strip().lower())
        if not match or match[1] not in DEVICES:
            raise ValueError(
                f"a part is one of {', '.join(DEVICES)} with its package and speed grade, "
                f"such as xc7a200tsbg484-1, not {name!r}"
            )
        return cls(*match.groups())

    def __str__(self) -> str:
        return f"{self.device}{self.package}-{self.speed}"

    @property
    def fabric(self) -> str:
        return DEVICES[self.device].fabric

    def folder(self) -> Path:
        """The part's files in the database."""
        folder = database() / str(self)
        if not folder.is_dir():
            known = sorted(path.name for path in folder.parent.glob(f"{self.device}*-1"))
            raise ValueError(f"the database has no part {self}, but {', '.join(known)}")
        return folder

    def pins(self) -> list[dict[str, str]]:
        """Each general I/O pin's ``pin``, ``bank``, ``site``, ``tile`` and ``pin_function``."""
        rows = csv.DictReader((self.folder() / "package_pins.csv").read_text().splitlines())
        return [row for row in rows if "IOB33" in row["tile"]]

    def pull_up_pin(self) -> str:
        """PUDC_B, which switches the pull-ups of all other pins during configuration."""
        return next(pin["pin"] for pin in self.pins() if "PUDC_B" in pin["pin_function"])

    def shortages(self, netlist: Synthesized) -> list[str]:
        area, device = netlist.area, DEVICES[self.device]
        resources = {
            "LUTs": (area.lut, device.lut),
            "LUTs as RAM": (netlist.lut_ram, device.lut_ram),
            "flip-flops": (area.ff, device.ff),
            "block RAMs": (area.bram, device.bram),
        }
        return [
            f"{used:,g} {resource} of {limit:,}"
            for resource, (used, limit) in resources.items()
            if used > limit
        ]

    def check_fit(self, netlist: Synthesized) -> None:
        if shortages := self.shortages(netlist):
            needs = " and ".join(shortages)
            raise DoesNotFit(
                f"the design does not fit the {self.device}: it needs {needs}", netlist
            )
