"""The features that a bitstream needs and that nextpnr leaves out of its FASM."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from ._fasm import Fabric, Frames, fasm_lines
from ._parts import Part
from ._tools import BuildError

BlockRAMs = Mapping[tuple[int, int], Mapping[str, int]]

_PULLED_UP_INPUT = (
    "LVCMOS12_LVCMOS15_LVCMOS18_LVCMOS25_LVCMOS33_LVDS_25_LVTTL_SSTL135_SSTL15_TMDS_33.IN_ONLY",
    "LVCMOS25_LVCMOS33_LVTTL.IN",
    "PULLTYPE.PULLUP",
)
_STEPDOWN = "LVCMOS12_LVCMOS15_LVCMOS18_SSTL135_SSTL15.STEPDOWN"
_ENABLE_ROUTE = re.compile(r"(\w+)\.[LR]IOI_T(\d)\.[LR]IOI_OLOGIC\d_TQ")


def _buffer(tile: str, site: str) -> str:
    return f"{tile}.IOB_Y{int(site[-1]) % 2}"


def part_features(part: Part, fabric: Fabric, lines: Sequence[str]) -> list[str]:
    """What the part requires, and the settings of the pins that ``lines`` do not use."""
    required = part.folder() / "required_features.fasm"
    features = fasm_lines(required.read_text()) if required.exists() else []
    settings = [line.split(".", 2) for line in lines if "IOB33" in line.partition(".")[0]]
    used = {".".join(setting[:2]) for setting in settings}
    pins = part.pins()

    # PUDC_B switches the pull-ups of all other pins, so it must not float.
    for pin in pins:
        buffer = _buffer(pin["tile"], pin["site"])
        if "PUDC_B" in pin["pin_function"] and buffer not in used:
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


def _odd_widths(fabric: Fabric, block_rams: BlockRAMs) -> Iterator[tuple[str, str, int]]:
    """For each port of each RAMB36: the feature that makes its width odd, its name, its width."""
    tiles = {(tile["grid_x"], tile["grid_y"]): name for name, tile in fabric.tiles.items()}
    for position, widths in block_rams.items():
        tile = tiles[position]
        for port, width in widths.items():
            yield f"{tile}.RAMB36.BRAM36_{port}_1", f"{port} of {tile}", width


def block_ram_features(fabric: Fabric, block_rams: BlockRAMs) -> list[str]:
    """A RAMB36 is two halves. Without these, its widths of 1 and 9 act as 2 and 8."""
    return [feature for feature, _, width in _odd_widths(fabric, block_rams) if width % 2]


def check_block_rams(fabric: Fabric, block_rams: BlockRAMs, frames: Frames) -> None:
    for feature, port, width in _odd_widths(fabric, block_rams):
        if width and fabric.has(frames, feature) != (width in (1, 9)):
            raise BuildError(f"the bitstream does not set {port} to {width}, so it would lose data")
