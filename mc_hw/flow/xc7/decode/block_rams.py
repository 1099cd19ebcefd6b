"""Block RAM, after Xilinx's UG473. A tile is two halves of 18 kbits, also when used as a RAMB36."""

from ..circuit import Cell, Kind, numbered
from .chip import Check, Chip, Launch, Site, Tap
from .database import Tile, timings

_LATCH_BITS = 18
_ROW_BITS = 256
# Each port's pins: clock, enable, reset, address, write enables and their number.
_PINS = {
    "A": ("CLKARDCLK", "ENARDEN", "RSTRAMARSTRAM", "ADDRARDADDR", "WEA", 4),
    "B": ("CLKBWRCLK", "ENBWREN", "RSTRAMB", "ADDRBWRADDR", "WEBWE", 8),
}
_OF_OUTPUT_REGISTERS = {
    "A": ("REGCLKARDRCLK", "RSTREGARSTREG", "REGCEAREGCE"),
    "B": ("REGCLKB", "RSTREGB", "REGCEB"),
}
_CELL = "RAMBFIFO36E1"


def decode_block_rams(chip: Chip) -> None:
    for tile in chip.die.starting("BRAM_L", "BRAM_R"):
        halves = [_Half(chip, tile, n) for n in (0, 1)]
        if not (used := [half for half in halves if half.take("IN_USE")]):
            continue
        # At the widths 1 and 9 of a RAMB36, its halves take turns with the odd bit.
        whole = Site(chip, tile, "RAMB36_X0Y0", "RAMB36")
        paired = {
            f"{port} paired {way}": bool(whole.take(f"BRAM36_{way.upper()}_WIDTH_{port}_1"))
            for port in _PINS
            for way in ("read", "write")
        }
        for half in used:
            half.decode(paired)


class _Half(Site):
    def __init__(self, chip: Chip, tile: Tile, number: int) -> None:
        super().__init__(chip, tile, f"RAMB18_X0Y{number}", f"RAMB18_Y{number}")
        if number == 0:
            # This half can also be a FIFO, and its pins have those names. Its wires do not.
            wires = list(tile.type.wires)
            self._pins = {wires[pin.wire].rpartition("_")[2]: pin for pin in self._pins.values()}

    def decode(self, paired: dict[str, bool]) -> None:
        self._delays = timings(self.chip.die.folder / "timings/BRAM_L.sdf")
        self._cell = cell = Cell(Kind.BLOCK_RAM, {}, {}, dict(paired))
        self.chip.circuit.cells[self.name] = cell
        for name, feature, rows in (("contents", "INIT", 64), ("parity contents", "INITP", 8)):
            parts = (self.take(f"{feature}_{row:02X}") << _ROW_BITS * row for row in range(rows))
            cell.settings[name] = sum(parts)
        for port in _PINS:
            self._read_settings(port)
        self._widen("read", "A")
        self._widen("write", "B")
        clocks = {port: self._control(pins[0]) for port, pins in _PINS.items()}
        for port in _PINS:
            self._connect(port, clocks)

    def _read_settings(self, port: str) -> None:
        settings = self._cell.settings
        for way in ("read", "write"):
            width = self.choice(f"{way.upper()}_WIDTH_{port}_", (2, 4, 9, 18))
            settings[f"{port} {way} width"] = int(width or 1)
        mode = self.choice(f"WRITE_MODE_{port}_", ("READ_FIRST", "NO_CHANGE"))
        settings[f"{port} write mode"] = mode or "WRITE_FIRST"
        for name, feature in (("first value", "ZINIT"), ("reset value", "ZSRVAL")):
            # The database numbers these bits from the top.
            digits = f"{self.take(f'{feature}_{port}'):0{_LATCH_BITS}b}"
            settings[f"{port} {name}"] = int(digits[::-1], 2) ^ (1 << _LATCH_BITS) - 1

    def _widen(self, way: str, port: str) -> None:
        """At 36 bits, one port takes over the data pins of the other."""
        if self.take(f"SDP_{way.upper()}_WIDTH_36"):
            a, b = (self._cell.settings[f"{each} {way} width"] for each in _PINS)
            if b != 18 or a not in ((1, 18) if way == "read" else (18,)):
                self.fault(f"is set to {way} 36 bits, but its ports to {a} and {b}")
            self._cell.settings |= {f"{p} {way} width": 36 if p == port else 0 for p in _PINS}

    def _control(self, pin: str) -> Tap:
        return self.chip.invert(self.input(pin), not self.take(f"ZINV_{pin}"))

    def _connect(self, port: str, clocks: dict[str, Tap]) -> None:
        _, enable, reset, address, write, lanes = _PINS[port]
        cell, clock, settings = self._cell, clocks[port], self._cell.settings
        cell.inputs[f"{port} clock"] = clock.net

        def add(name: str, tap: Tap, kind: str, pin: str, timed_by: str = port) -> None:
            cell.inputs[f"{port} {name}"] = tap.net
            key = pin, f"{_PINS[timed_by][0]}U"
            setup, hold = (self._delays[_CELL + kind, "", w, *key].late for w in ("SETUP", "HOLD"))
            check = Check(self.name, f"{port} {name}", tap, clocks[timed_by], setup, hold)
            self.chip.checks.append(check)

        add("enable", self._control(enable), "_ISFIFO_FALSE", f"{enable}U")
        add("reset", self._control(reset), "_ISFIFO_FALSE", f"RSTRAM{port}U")
        # A RAMB36's lowest address bit, the 14 of a RAMB18, and the one that chooses in a cascade.
        ends = [f"ADDR{port}TIEHIGH{n}" for n in (0, 1)]
        for n, pin in enumerate([ends[0], *(f"{address}{n}" for n in range(14)), ends[1]]):
            add(f"address {n}", self.input(pin), "", f"ADDR{port}U")
        for n in range(lanes):
            add(f"write {n}", self.input(f"{write}{n}"), "", f"WE{port}U")

        wide = settings["B write width"] == 36
        writer = "B" if wide else port
        mode = "RF" if settings[f"{writer} write mode"] == "READ_FIRST" else "WF"
        kind = f"RAM_MODE_RAMB18{'SDP' if wide else 'TDP'}_U_WRITE_MODE_U_{mode}"
        kind += "_EN_ECC_READ_FALSE_EN_ECC_WRITE_FALSE"
        for n, pin in enumerate(_data_pins("DI", port)):
            add(f"in {n}", self.input(pin), kind, f"DI{port}DIU", writer)

        outputs = [self.node(pin) for pin in _data_pins("DO", port)]
        cell.outputs |= numbered(f"{port} out", outputs)
        kind = f"{_CELL}RAM_MODE_U_RAMB18TDP_U_DOA_REG_U_0_EN_ECC_READ_FALSE"
        delay = self._delays[kind, "", "IOPATH", "CLKARDCLKU", "DOADOU"]
        reader = clocks["A"] if settings["A read width"] == 36 else clock
        self.chip.launches += [Launch(output, reader, delay) for output in outputs]

        # These have no effect without DOA_REG or DOB_REG, which would stay behind as faults.
        for pin in _OF_OUTPUT_REGISTERS[port]:
            self._control(pin)


def _data_pins(way: str, port: str) -> list[str]:
    """Sixteen bits, and two of parity."""
    parity = [f"{way}P{port}{way}P{n}" for n in range(2)]
    return [*(f"{way}{port}{way}{n}" for n in range(16)), *parity]
