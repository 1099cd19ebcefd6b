"""A RAMB18E1 or RAMB36E1 as the halves that it takes, wired as Vivado wires them.

A RAMB36 keeps the even bits of each word in its lower half and the odd ones in the upper.
"""

from itertools import product

from .circuit import HIGH, LOW, Cell, Kind, Net, numbered
from .source import Source, defined

_PINS = {
    "A": {"clock": "CLKARDCLK", "enable": "ENARDEN", "reset": "RSTRAMARSTRAM"},
    "B": {"clock": "CLKBWRCLK", "enable": "ENBWREN", "reset": "RSTRAMB"},
}
_ADDRESSES = {"A": "ADDRARDADDR", "B": "ADDRBWRADDR"}
_WRITES = {"A": "WEA", "B": "WEBWE"}
_PLAIN = {"RAM_EXTENSION_A": "NONE", "RAM_EXTENSION_B": "NONE"}
_PLAIN |= {"EN_ECC_READ": "FALSE", "EN_ECC_WRITE": "FALSE"}
_FIRST_PARITY = 16


def is_plain_block_ram(source: Source) -> bool:
    """Whether it does without output registers, a cascade and error correction."""
    parameters = source.cell.parameters
    registered = any(source.cell.number(f"DO{port}_REG") for port in _PINS)
    return not registered and all(parameters.get(n, v) == v for n, v in _PLAIN.items())


def halves_of(source: Source) -> dict[str, Cell]:
    if source.type == "RAMB18E1":
        return {source.name: _Half(source, 0, 1).cell}
    return {f"{source.name}/{half}": _Half(source, half, 2).cell for half in (0, 1)}


class _Half:
    """Half ``number`` of a RAM that has ``count`` of them."""

    def __init__(self, source: Source, number: int, count: int) -> None:
        self._source, self._number, self._count = source, number, count
        self.cell = cell = Cell(Kind.BLOCK_RAM, {}, {}, {})
        for name, parameter, rows in (("contents", "INIT", 64), ("parity contents", "INITP", 8)):
            rows_of_bits = (source.digits(f"{parameter}_{n:02X}", 256) for n in range(rows * count))
            cell.settings[name] = source.bits("".join(rows_of_bits)[number::count])
        self._widths = {
            (port, way): source.cell.number(f"{way.upper()}_WIDTH_{port}")
            for port, way in product(_PINS, ("read", "write"))
        }
        for port in _PINS:
            self._add_port(port)

    def _add_port(self, port: str) -> None:
        source, cell = self._source, self.cell
        reads, writes = self._widths[port, "read"], self._widths[port, "write"]
        if not writes:
            if self._widths["B", "write"] != 36 * self._count:
                cell.inputs |= numbered(f"{port} write", [LOW] * 4)
            if not reads:
                return
        controls = {name: source.net(pin) for name, pin in _PINS[port].items()}
        if not reads:
            del controls["reset"]
        cell.inputs |= defined({f"{port} {name}": net for name, net in controls.items()})

        # A RAMB18 lacks the lowest bit. Below the narrower side's words, no bit matters.
        skipped = min(filter(None, (reads, writes))).bit_length() - 1
        address = source.vector(_ADDRESSES[port], 13 + self._count)[skipped:]
        cell.inputs |= numbered(f"{port} address", [*address, HIGH], skipped + 2 - self._count)

        for way, width in (("read", reads), ("write", writes)):
            if width:
                cell.settings[f"{port} {way} width"] = max(1, width // self._count)
                cell.settings[f"{port} paired {way}"] = self._is_paired(width)
        if reads:
            self._add_reads(port, reads)
        if writes:
            self._add_writes(port, writes)

    def _is_paired(self, width: int) -> bool:
        return self._count == 2 and width in (1, 9)

    def _data_ports(self, port: str, width: int) -> tuple[str, int]:
        """The ports whose data pins a word of this width takes, and its bits on each."""
        return ("AB", width // 2) if width == 36 * self._count else (port, width)

    def _places(self, width: int, *, writing: bool) -> dict[int, int]:
        """For each pin of this half, its bit of a word that has its parity bits on top."""
        parity = width // 9
        groups = ((0, 0, width - parity), (_FIRST_PARITY, width - parity, parity))
        places: dict[int, int] = {}
        for pin, first, bits in groups:
            ours = range(first + self._number, first + bits, self._count)
            # The halves take turns to store an odd bit, and it always leaves by the lower one.
            places |= dict(enumerate([first] if writing and bits == 1 else ours, pin))
        return places

    def _word(self, way: str, port: str, width: int) -> list[Net | None]:
        parity = self._source.vector(f"{way}P{port}{way}P", width // 9)
        return self._source.vector(f"{way}{port}{way}", width - width // 9) + parity

    def _add_reads(self, port: str, width: int) -> None:
        ports, width = self._data_ports(port, width)
        places = self._places(width, writing=False)
        for each in ports:
            word = self._word("DO", each, width)
            self.cell.outputs |= defined(
                {f"{each} out {pin}": word[n] for pin, n in places.items()}
            )
            for name, parameter in (("first value", "INIT"), ("reset value", "SRVAL")):
                digits = self._source.digits(f"{parameter}_{each}", width)
                latch = "".join(digits[places[pin]] if pin in places else "x" for pin in range(18))
                self.cell.settings[f"{each} {name}"] = self._source.bits(latch)

    def _add_writes(self, port: str, width: int) -> None:
        source, cell = self._source, self.cell
        # An enable serves four bits of each half's row, whichever word they belong to.
        lanes = 8 if width == 36 * self._count else 4
        enables = source.vector(_WRITES[port], max(1, width // 9))
        spread = [enables[lane * self._count // 2 % len(enables)] for lane in range(lanes)]
        cell.inputs |= numbered(f"{port} write", spread)

        mode = source.cell.parameters.get(f"WRITE_MODE_{port}", "WRITE_FIRST")
        # A port that only writes has no first or last. Vivado then keeps its outputs unchanged.
        idle = source.cell.parameters.get("RAM_MODE") == "SDP" and mode == "WRITE_FIRST"
        ports, width = self._data_ports(port, width)
        for each in ports:
            cell.settings[f"{each} write mode"] = "NO_CHANGE" if idle else mode
            word, places = self._word("DI", each, width), self._places(width, writing=True)
            cell.inputs |= defined({f"{each} in {pin}": word[n] for pin, n in places.items()})
