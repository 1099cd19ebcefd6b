"""A slice, after Xilinx's UG474: LUTs and LUT-RAM, wide multiplexers, carries and flip-flops."""

from functools import cached_property
from itertools import product

from ..circuit import HIGH, LOW, MUX, XOR, Cell, Kind, Net, numbered
from ..logic import depends_on, fix_input
from .chip import Check, Chip, Launch, Lut, Relay, Site, Tap
from .database import Delay, Tile, timings

LETTERS = "ABCD"
_LUT_PINS = {letter: [letter, *(f"{letter}{n}" for n in range(1, 7))] for letter in LETTERS}
_LOWER_HALF = (1 << 32) - 1
# The wide multiplexer that each letter can show, with its two inputs and the pin that chooses.
_WIDE = {"A": "F7AMUX", "B": "F8MUX", "C": "F7BMUX"}
_WIDE_INPUTS = {
    "F7AMUX": ("B6LUT", "A6LUT", "AX"),
    "F7BMUX": ("D6LUT", "C6LUT", "CX"),
    "F8MUX": ("F7BMUX", "F7AMUX", "BX"),
}
# The database has no setup time for a synchronous reset. These are from Vivado's reports.
_RESET_SETUP = {"SLICEL": 0.429, "SLICEM": 0.524}


def decode_slices(chip: Chip) -> None:
    for tile in chip.die.starting("CLBL"):
        for column in (0, 1):
            _Slice(chip, tile, column).decode()


class _Slice(Site):
    """``_outputs`` has what each bel gives, by the name that the database's delays use."""

    def __init__(self, chip: Chip, tile: Tile, column: int) -> None:
        self._type = "SLICEM" if column == 0 and tile.type.name.startswith("CLBLM") else "SLICEL"
        super().__init__(chip, tile, f"SLICE_X{column}Y0", f"{self._type}_X{column}")
        self._outputs: dict[str, Net] = {}

    def decode(self) -> None:
        names = self.names()
        routed = [letter for letter in LETTERS if any(map(self.is_routed, _LUT_PINS[letter]))]
        if not names and not routed:
            return
        self._delays = timings(self.chip.die.folder / f"timings/{self._type.lower()}.sdf")
        self._tables = {letter: self.take(f"{letter}LUT.INIT") for letter in LETTERS}
        self._luts: dict[str, list[Tap]] = {}
        # The D LUT gives all of them their write address.
        memories = [c for c in LETTERS if "DLUT.RAM" in names and self.take(f"{c}LUT.RAM")]
        for letter in memories:
            self._add_memory(letter)
        has_carry = any(name.startswith(("PRECY", "CARRY4")) for name in names)
        if has_carry or any(name.endswith((".XOR", ".CY")) for name in names):
            self._add_carry()
        for letter in LETTERS:
            self._add_outputs(letter)
        for letter in LETTERS:
            if letter not in memories and (self._tables[letter] or letter in routed):
                self._add_lut(letter)

    def _add_lut(self, letter: str) -> None:
        self.chip.luts[f"{self.name}.{letter}LUT"] = Lut(
            self._tables[letter],
            self._address(letter),
            [self.pin_delay(f"{letter}{n}").late for n in range(1, 7)],
            self._output(f"{letter}6LUT"),
            f"{letter}5LUT" in self._outputs,
        )

    def _wire(self, source: str, sink: str) -> Delay:
        return self._delays["ROUTING_BEL", sink, "INTERCONNECT", source.lower(), sink.lower()]

    def _output(self, bel: str) -> Net:
        if bel not in self._outputs:
            self._outputs[bel] = self._wide(bel) if bel in _WIDE_INPUTS else self._lut(bel)
        return self._outputs[bel]

    def _inside(self, bel: str, sink: str) -> Tap:
        return Tap(self._output(bel), *self._wire(bel, sink))

    def _address(self, letter: str) -> list[Tap]:
        if letter not in self._luts:
            self._luts[letter] = [self.input(f"{letter}{n}") for n in range(1, 7)]
        return self._luts[letter]

    def _through(self, bel: str, place: int) -> Tap:
        kind = f"LUT_OR_MEM{bel[1]}LRAM" if self._type == "SLICEM" else f"LUT{bel[1]}"
        delay = self._delays[kind, bel, "IOPATH", f"A{place + 1}", f"O{bel[1]}"]
        return self._address(bel[0])[place].after(delay)

    def _lut(self, bel: str) -> Net:
        letter, lower = bel[0], bel[1] == "5"
        nets = [tap.net for tap in self._address(letter)]
        table = fix_input(self._tables[letter], 5, 0) if lower else self._tables[letter]
        for place, net in enumerate(nets):
            table = fix_input(table, place, net) if net in (LOW, HIGH) else table
        # One half of a LUT may feed the other, on a pin that it ignores itself. That is no loop.
        places = [place for place in range(6) if depends_on(table, place)]
        nets = [net if place in places else LOW for place, net in enumerate(nets)]
        output = self.chip.circuit.gate(table, *nets, output=None if lower else self.node(letter))
        self.chip.arcs += [(self._through(bel, place), output) for place in places]
        return output

    def _wide(self, bel: str) -> Net:
        *sources, pin = _WIDE_INPUTS[bel]
        taps = [Tap(self._output(s)) if bel == "F8MUX" else self._inside(s, bel) for s in sources]
        delays = (self._delays["SELMUX2_1", bel, "IOPATH", way, "OUT"] for way in ("0", "1", "S0"))
        return self.chip.gate(MUX, *map(Tap.after, [*taps, self.input(pin)], delays)).net

    @cached_property
    def _clock(self) -> Tap:
        return self.chip.invert(self.input("CLK"), self.take("CLKINV"))

    def _launch(self, output: Net, kind: str, bel: str, pin: str) -> None:
        own, before = self._delays[kind, bel, "IOPATH", "CLK", pin], self._wire("CLK", "AFF")
        delay = Delay(own.early + before.early, own.late + before.late)
        self.chip.launches.append(Launch(output, self._clock, delay))

    def _check(self, cell: str, pin: str, tap: Tap, setup: float, hold: float) -> None:
        before = self._wire("CLK", "AFF")
        times = setup - before.early, hold + before.late
        self.chip.checks.append(Check(cell, pin, tap, self._clock, *times))

    def _window(self, kind: str, bel: str, pin: str) -> tuple[float, float]:
        setup, hold = (self._delays[kind, bel, way, pin, "CLK"].late for way in ("SETUP", "HOLD"))
        return setup, hold

    @cached_property
    def _write_controls(self) -> dict[str, Tap]:
        """The write enable, and the address bits above the LUT's six that choose among LUTs."""
        controls = {"WE": self.input("CE" if self.take("WEMUX.CE") else "WE")}
        for name, pin in (("WA7", "CX"), ("WA8", "BX")):
            if self.take(f"{name}USED"):
                controls[name] = self.input(pin)
        return controls

    @cached_property
    def _write_pins(self) -> dict[str, str]:
        """The pin that each LUT is written from: its own, or that of the next up a chain."""
        pins = {"D": "DI"}
        for letter, otherwise in ("CD", "BD", "AB"):
            own = self.take(f"{letter}LUT.DI1MUX.{letter}I")
            pins[letter] = f"{letter}I" if own else pins[otherwise]
        return pins

    def _add_memory(self, letter: str) -> None:
        table, pin = self._tables[letter], self._write_pins[letter]
        if not self.take(f"{letter}LUT.SMALL"):
            self._add_column(f"{letter}6LUT", 6, table, pin, self.node(letter))
            return
        lower, upper = self.chip.circuit.net(), self.chip.circuit.net()
        self._add_column(f"{letter}5LUT", 5, table & _LOWER_HALF, pin, lower)
        self._add_column(f"{letter}6LUT", 5, table >> 32, f"{letter}X", upper)
        chooser = self._through(f"{letter}6LUT", 5)
        halves = Tap(lower), Tap(upper)
        if chooser.net in (LOW, HIGH):
            self.drive(letter, halves[chooser.net])
        else:
            self.chip.gate(MUX, *halves, chooser, output=self.node(letter))
        self._outputs[f"{letter}6LUT"] = self.node(letter)

    def _add_column(self, bel: str, bits: int, contents: int, pin: str, output: Net) -> None:
        name, kind, controls = f"{self.name}.{bel}", f"LUT_OR_MEM{bel[1]}LRAM", self._write_controls
        reads = [self._through(bel, place) for place in range(bits)]
        writes, data = self._address("D")[:bits], self.input(pin).after(self._wire(pin, bel))
        rank = LETTERS[::-1].index(bel[0])
        above = [(tap.net, rank >> int(name[2]) - 7 & 1) for name, tap in [*controls.items()][1:]]
        value = sum(bit << place for place, (_, bit) in enumerate(above))
        enable = self.chip.circuit.selected(controls["WE"].net, [net for net, _ in above], value)
        inputs = {"D": data.net, "clock": self._clock.net, "enable": enable}
        inputs |= numbered("read address", [tap.net for tap in reads])
        inputs |= numbered("write address", [tap.net for tap in writes])
        cell = Cell(Kind.LUT_RAM, inputs, {"Q": output}, {"contents": contents})
        self.chip.circuit.cells[name], self._outputs[bel] = cell, output

        self.chip.arcs += [(tap, output) for tap in reads]
        self._launch(output, kind, bel, f"O{bel[1]}")
        self._check(name, "D", data, *self._window(kind, bel, "DI2" if pin[1] == "X" else "DI1"))
        for control, tap in (controls | {f"WA{n}": t for n, t in enumerate(writes, 1)}).items():
            self._check(name, control, tap, *self._window("LUT_OR_MEM6LRAM", "", control))

    def _add_carry(self) -> None:
        circuit = self.chip.circuit
        start = self.choice("PRECYINIT.", ("AX", "CIN", "C1"))
        first = self.input(start) if start in ("AX", "CIN") else Tap(HIGH if start else LOW)
        timed = [("CARRY4", "CIN" if start == "CIN" else "CYINIT", first)]
        carry = first.net
        for n, letter in enumerate(LETTERS):
            passes = self._inside(f"{letter}6LUT", "CARRY4")
            if self.take(f"CARRY4.{letter}CY0"):
                kind, other = "CARRY4_O5", self._inside(f"{letter}5LUT", "CARRY4")
            else:
                kind, other = f"CARRY4_{letter}X", self.input(f"{letter}X")
            timed += [("CARRY4", f"S{n}", passes), (kind, f"DI{n}", other)]
            total = circuit.gate(XOR, passes.net, carry)
            carry = circuit.gate(
                MUX, other.net, carry, passes.net, output=self.node("COUT") if n == 3 else None
            )
            self._outputs |= {f"CARRY4_O{n}": total, f"CARRY4_CO{n}": carry}
            for (kind, pin, tap), out in product(timed, (f"O{n}", f"CO{n}")):
                if delay := self._delays.get((kind, "", "IOPATH", pin, out)):
                    self.chip.arcs.append((tap.after(delay), self._outputs[f"CARRY4_{out}"]))

    def _add_outputs(self, letter: str) -> None:
        n = LETTERS.index(letter)
        bels = {"O6": f"{letter}6LUT", "O5": f"{letter}5LUT"}
        bels |= {"XOR": f"CARRY4_O{n}", "CY": f"CARRY4_CO{n}"}
        bels |= {_WIDE[letter][:2]: _WIDE[letter]} if letter in _WIDE else {}
        bypass, spare = f"{letter}X", f"{letter}5FF"

        def source(chosen: str, sink: str) -> Tap:
            if chosen in bels:
                return self._inside(bels[chosen], sink)
            return self.input(bypass).after(self._wire(bypass, sink))

        if chosen := self.choice(f"{letter}FFMUX.", (*bels, bypass)):
            self._add_flop(f"{letter}FF", source(chosen, f"{letter}FF"), self.node(f"{letter}Q"))
        if chosen := self.choice(f"{spare}MUX.IN_", "AB"):
            data = source("O5" if chosen == "A" else bypass, spare)
            self._add_flop(spare, data, self.chip.circuit.net())
            bels[f"{letter}5Q"] = spare
        if chosen := self.choice(f"{letter}OUTMUX.", bels):
            self.drive(f"{letter}MUX", source(chosen, f"{letter}MUX"))
        if chosen == "O6":
            feature = f"{self.name}.{letter}OUTMUX.O6"
            self.chip.relays[self.node(f"{letter}MUX")] = Relay(self.node(letter), [feature], [])

    @cached_property
    def _flop_controls(self) -> tuple[Tap, Tap, bool]:
        enable, reset = (
            self.optional("CE", "CEUSEDMUX", HIGH),
            self.optional("SR", "SRUSEDMUX", LOW),
        )
        delays = self._wire("CE", "AFF"), self._wire("SR", "AFF")
        return enable.after(delays[0]), reset.after(delays[1]), bool(self.take("FFSYNC"))

    def _add_flop(self, bel: str, data: Tap, output: Net) -> None:
        name, (enable, reset, synchronous) = f"{self.name}.{bel}", self._flop_controls
        settings = {"first value": 1 - self.take(f"{bel}.ZINI"), "synchronous": synchronous}
        settings["reset value"] = 1 - self.take(f"{bel}.ZRST")
        inputs = {"D": data.net, "clock": self._clock.net, "enable": enable.net, "reset": reset.net}
        self.chip.circuit.cells[name] = Cell(Kind.FLOP, inputs, {"Q": output}, settings)
        self._outputs[bel] = output

        kind = "FF_INIT" if "5" in bel else "REG_INIT_FF"
        self._launch(output, kind, "", "Q")
        self._check(name, "D", data, *self._window(kind, "", "DIN"))
        if enable.net != HIGH:
            self._check(name, "enable", enable, *self._window(kind, "", "CE"))
        if reset.net != LOW:
            # Vivado's figure starts at the slice's pins. It also covers a reset's recovery.
            inside = self._wire("CLK", "AFF").early - self._wire("SR", "AFF").late
            removal = self._delays[f"{kind}_QL", "", "REMOVAL", "SR", "CLK"].late
            self._check(name, "reset", reset, _RESET_SETUP[self._type] + inside, removal)
