"""The features of memories that nextpnr leaves out of its FASM, or writes as zeros."""

from collections.abc import Iterator, Mapping

from ...tools.netlist import Cell, Netlist

_LATCH_BITS = 18


def _latch(value: int, width: int, half: int, halves: int) -> int:
    """One half's share of a port's first or reset value, which has its parity bits on top."""
    data = width - width // 9
    whole = value & (1 << data) - 1 | (value >> data & (1 << width // 9) - 1) << 16 * halves
    return sum((whole >> halves * n + half & 1) << n for n in range(_LATCH_BITS))


def _block_ram(cell: Cell, places: list[str]) -> Iterator[str]:
    widths = {
        f"{way}_WIDTH_{port}": cell.number(f"{way}_WIDTH_{port}")
        for way in ("READ", "WRITE")
        for port in "AB"
    }
    if len(places) == 2:
        # Without these, a RAMB36's widths of 1 and 9 act as 2 and 8.
        tile = places[0].partition(".")[0]
        yield from (f"{tile}.RAMB36.BRAM36_{name}_1" for name in widths if widths[name] % 2)
    full = _LATCH_BITS * len(places)
    for port in "AB":
        width = full if widths["READ_WIDTH_A"] > full else widths[f"READ_WIDTH_{port}"]
        for name in (f"INIT_{port}", f"SRVAL_{port}"):
            for half, place in enumerate(places):
                latch = _latch(cell.number(name), width, half, len(places))
                # Inverted, and numbered from the top.
                digits = "".join("10"[latch >> n & 1] for n in range(_LATCH_BITS))
                yield f"{place}.Z{name}[17:0] = 18'b{digits}"


def _quad_ram(cell: Cell, places: Mapping[str, str]) -> Iterator[str]:
    for n, letter in enumerate("ABCD"):
        digits = f"{cell.number(f'INIT_{letter}'):064b}"
        # A RAM32M has the high bits of its words in the LUT's upper half.
        digits = digits[::2] + digits[1::2] if cell.type == "RAM32M" else digits
        place = places[f"{cell.name}/DPR{n}{'_1' * (cell.type == 'RAM32M')}"]
        yield f"{place.removesuffix('6LUT')}LUT.INIT[63:0] = 64'b{digits}"


def memory_features(netlist: Netlist, places: Mapping[str, str]) -> Iterator[str]:
    for cell in netlist.cells:
        if cell.type == "RAMB18E1":
            yield from _block_ram(cell, [places[cell.name]])
        elif cell.type == "RAMB36E1":
            yield from _block_ram(cell, [places[f"{cell.name}/{half}"] for half in (0, 1)])
        elif cell.type in ("RAM32M", "RAM64M"):
            yield from _quad_ram(cell, places)
