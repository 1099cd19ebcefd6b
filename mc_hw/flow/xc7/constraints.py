"""What a platform asks of a design's pins and clocks, and how nextpnr is told."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

TRUTHS = ("TRUE", "YES", "1")
_PULLS = ("PULLUP", "PULLDOWN", "KEEPER")
# nextpnr reads these only in capitals.
_KEYWORDS = ("IOSTANDARD", "PULLTYPE", "SLEW", "DRIVE", "IN_TERM", *_PULLS)


class Pin(NamedTuple):
    """Where one bit of a port lies on the package, and with which attributes."""

    port: str
    name: str
    attributes: Mapping[str, object]

    def properties(self) -> dict[str, object]:
        """The attributes as nextpnr understands them. It knows a pull only as ``PULLTYPE``."""
        found: dict[str, object] = {"LOC": self.name}
        for name, value in self.attributes.items():
            keyword = name.upper() in _KEYWORDS
            found |= {name.upper(): str(value).upper()} if keyword else {name: value}
        pulls = {pull for pull in _PULLS if found.pop(pull, None) in TRUTHS}
        pulls |= {str(found["PULLTYPE"])} if "PULLTYPE" in found else set()
        if len(pulls) > 1:
            raise ValueError(f"the pin {self.name} cannot have both {' and '.join(sorted(pulls))}")
        return found | ({"PULLTYPE": pulls.pop()} if pulls else {})


@dataclass(frozen=True, kw_only=True)
class Constraints:
    """``port_mhz`` has the clocks that come from a port. All others are held to ``mhz``."""

    pins: list[Pin]
    mhz: float
    port_mhz: Mapping[str, float] = field(default_factory=dict)

    def pin_mhz(self) -> dict[str, float]:
        return {pin.name: self.port_mhz[pin.port] for pin in self.pins if pin.port in self.port_mhz}

    def xdc(self) -> str:
        return "".join(f"{line}\n" for line in self._lines())

    def _lines(self) -> Iterator[str]:
        for pin in self.pins:
            for name, value in pin.properties().items():
                yield f"set_property {name} {value} [get_ports {{{pin.port}}}]"
        for port, mhz in self.port_mhz.items():
            yield f"create_clock -period {1000 / mhz} [get_ports {{{port}}}]"
