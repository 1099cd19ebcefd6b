"""The features of pads that nextpnr leaves out of its FASM, or gets wrong."""

import json
import re
from collections.abc import Iterable, Sequence

from .constraints import Pin
from .fasm import Fabric, fasm_lines
from .parts import Part

_PULLED_UP_INPUT = (
    "LVCMOS12_LVCMOS15_LVCMOS18_LVCMOS25_LVCMOS33_LVDS_25_LVTTL_SSTL135_SSTL15_TMDS_33.IN_ONLY",
    "LVCMOS25_LVCMOS33_LVTTL.IN",
    "PULLTYPE.PULLUP",
)
_STEPDOWN = "LVCMOS12_LVCMOS15_LVCMOS18_SSTL135_SSTL15.STEPDOWN"
# nextpnr takes the one that is a step too weak for each of these currents.
_LVCMOS33_DRIVES = {
    "12": ("LVCMOS33_LVTTL.DRIVE.I12_I8", "LVCMOS33_LVTTL.DRIVE.I12_I16"),
    "16": ("LVCMOS33_LVTTL.DRIVE.I12_I16", "LVCMOS33.DRIVE.I16"),
}
_ENABLE_ROUTE = re.compile(r"(\w+)\.[LR]IOI_T(\d)\.[LR]IOI_OLOGIC\d_TQ")


def _buffer(tile: str, site: str) -> str:
    return f"{tile}.IOB_Y{int(site[-1]) % 2}"


def with_pads_in_place(fabric: Fabric, fasm: str) -> str:
    """nextpnr sorts a tile's two pads as text, and so swaps the settings of Y9 and Y10."""

    def swapped(pad: re.Match[str]) -> str:
        sites = fabric.tiles[pad[1]]["sites"]
        is_wrong = len({len(site) for site in sites}) > 1
        return f"{pad[1]}.IOB_Y{int(pad[2]) ^ is_wrong}"

    return re.sub(r"^([LR]IOB33_X\d+Y\d+)\.IOB_Y([01])", swapped, fasm, flags=re.M)


def part_features(part: Part, fabric: Fabric, lines: Sequence[str]) -> list[str]:
    """What the part requires, and the settings of the pins that ``lines`` do not use."""
    required = part.folder() / "required_features.fasm"
    features = fasm_lines(required.read_text()) if required.exists() else []
    settings = [line.split(".", 2) for line in lines if "IOB33" in line.partition(".")[0]]
    used = {".".join(setting[:2]) for setting in settings}
    pins = part.pins()

    floats = part.pull_up_pin()
    for buffer in {
        _buffer(pin["tile"], pin["site"]) for pin in pins if pin["pin"] == floats
    } - used:
        features += [f"{buffer}.{feature}" for feature in _PULLED_UP_INPUT]

    # A bank at 1.8 V or less has the setting on every buffer, and once for itself.
    low_tiles = {setting[0] for setting in settings if setting[-1].endswith("STEPDOWN")}
    places = json.loads((part.folder() / "part.json").read_text())["iobanks"]
    for bank in sorted({pin["bank"] for pin in pins if pin["tile"] in low_tiles}):
        tiles = sorted({pin["tile"] for pin in pins if pin["bank"] == bank})
        buffers = [_buffer(tile, site) for tile in tiles for site in fabric.tiles[tile]["sites"]]
        features += [f"{buffer}.{_STEPDOWN}" for buffer in buffers if buffer not in used]
        features.append(f"HCLK_IOI3_{places[bank]}.STEPDOWN")
    return features


def output_enable_features(fabric: Fabric, lines: Sequence[str]) -> list[str]:
    """A pin's enable is inverted unless told otherwise, and Amaranth gives every output one."""
    pin_logic = [line for line in lines if "IOI3" in line.partition(".")[0]]
    features = []
    for route in filter(None, map(_ENABLE_ROUTE.fullmatch, pin_logic)):
        tile, half = route.groups()
        if alias := fabric.tiles[tile]["bits"]["CLB_IO_CLK"].get("alias"):
            half = "0" if alias["start_offset"] else "1"
        site = f"{tile}.OLOGIC_Y{half}"
        # A register or a serializer on the way has its own settings.
        if not {f"{site}.OSERDES.IN_USE", f"{site}.ODDR_TDDR.IN_USE"} & set(pin_logic):
            features.append(f"{site}.ZINV_T1")
    return features


def drive_corrections(part: Part, pins: Iterable[Pin]) -> dict[str, str]:
    """By each feature that may be wrong, the right one."""
    buffers = {pin["pin"]: _buffer(pin["tile"], pin["site"]) for pin in part.pins()}
    corrections = {}
    for pin in pins:
        wanted = {"IOSTANDARD": "LVCMOS33", "DRIVE": "12"} | pin.properties()
        if wanted["IOSTANDARD"] == "LVCMOS33" and pin.name in buffers:
            for wrong, right in filter(None, [_LVCMOS33_DRIVES.get(str(wanted["DRIVE"]))]):
                corrections[f"{buffers[pin.name]}.{wrong}"] = f"{buffers[pin.name]}.{right}"
    return corrections
