"""Parts of a core's netlist as a machine, with the signals under their names."""

from collections.abc import Collection, Mapping, Sequence

from mc_hw.tools.netlist import Bit, Cell

from ..logic.cells import evaluate
from ..logic.gates import FALSE, TRUE
from ..logic.machine import Access, Ghost, Machine
from ..logic.word import Number, Word, choose
from .core import SHELL, Core
from .verdicts import Refuted


class Monitor(Machine):
    """The cells of ``parts``, between two wipes. Nets that other parts drive are free inputs.

    Cells are translated in the order in which the claims reach them. So the circuit does not
    depend on how the netlist is numbered, nor on any other part.
    """

    def __init__(self, core: Core, parts: Collection[str]) -> None:
        super().__init__()
        self.core = core
        self.registers: dict[Bit, int] = {}
        self.explained: set[str] = set()
        self._bits: dict[Bit, int] = {"0": FALSE, "1": TRUE}
        low = [] if SHELL in parts else [net for part in parts for net in core.wipe_nets(part)]
        self._bits |= dict.fromkeys([*core.inputs["rst"], *low], FALSE)
        if SHELL not in parts:
            self._bits |= {net: TRUE if high else FALSE for net, high in core.level_nets.items()}
        cells = [cell for part in parts for cell in core.parts[part]]
        self._drivers = {
            net: (cell, place)
            for cell in cells
            for nets in cell.outputs.values()
            for place, net in enumerate(nets)
        }
        self._beyond: dict[str, Word] = {}
        self._writers: dict[str, list[Cell]] = {}
        for cell in cells:
            if cell.type == "$memwr_v2":
                self._writers.setdefault(cell.memory, []).append(cell)

    def twin(self, core: Core, part: str, known: Mapping[Bit, int]) -> "Monitor":
        """The part in a changed copy of the core, with the same inputs.

        It has the same state too, but for the registers that are ``known``.
        """
        twin = Monitor(core, [part])
        twin.circuit, twin.reads, twin._beyond = self.circuit, self.reads, self._beyond
        for ours, theirs in zip(self.core.parts[part], core.parts[part], strict=False):
            inputs = [n for nets in ours.inputs.values() for n in nets if n not in self._drivers]
            twin._bits |= dict(zip(inputs, self.of_nets(inputs).bits, strict=True))
            if ours.type == "$dff":
                state = zip(theirs.outputs["Q"], self.of_nets(ours.outputs["Q"]).bits, strict=True)
                twin._bits |= {net: known.get(net, bit) for net, bit in state}
        return twin

    def scope(self, path: str) -> "Scope":
        return Scope(self, path)

    def drive(self, port: str) -> Ghost:
        """Give an input of the core the value of a new ghost."""
        nets = self.core.inputs[port]
        ghost = self.ghost(port, len(nets))
        self._bits |= dict(zip(nets, ghost.bits, strict=True))
        return ghost

    def signal(self, name: str) -> Word:
        if name not in self.names:
            self.names[name] = self.of_nets(self.core.nets(name))
        return self.names[name]

    def becomes(self, label: str, register: Word, value: Number, *, when: Number = 1) -> None:
        """Promise that a register has ``value`` in the next cycle."""
        self.promise(label, register == self.past(value), when=self.past(when))

    def declassified(self, label: str, meaning: Word) -> None:
        """Claim that each bit that is declassified under ``label`` is ``meaning``."""
        markers = dict.fromkeys(tuple(nets) for nets, each in self.core.markers if each == label)
        if not markers:
            raise Refuted(f"no bit is declassified to say that {label}")
        bits = (self.of_nets(nets) == meaning for nets in markers)
        self.promise(f"The declassified bit says just that {label}", *bits)
        self.explained.add(label)

    def of_nets(self, nets: Sequence[Bit]) -> Word:
        pending = [net for net in reversed(nets) if net not in self._bits]
        while pending:
            if pending[-1] in self._bits:
                pending.pop()
            else:
                pending += self._translate(pending[-1])
        return Word(self.circuit, [self._bits[net] for net in nets])

    def _translate(self, net: Bit) -> list[Bit]:
        """Returns the nets that have to be translated first, if there are any."""
        cell, _ = self._drivers.get(net, (None, 0))
        if cell is None or cell.type == "$dff":
            self._bits[net] = self.circuit.variable()
            if cell is not None:
                self.registers[net] = self._bits[net]
            return []
        ports = ["ADDR"] if cell.type == "$memrd_v2" else sorted(cell.inputs)
        if missing := [n for port in ports for n in cell.inputs[port] if n not in self._bits]:
            return missing[::-1]
        inputs = {port: self.of_nets(cell.inputs[port]) for port in ports}
        if cell.type == "$memrd_v2":
            bits = self.content(cell.memory, inputs["ADDR"]).bits
        else:
            bits = evaluate(cell, inputs)
        [nets] = cell.outputs.values()
        self._bits |= dict(zip(nets, bits, strict=True))
        return []

    def content(self, memory: str, address: Number) -> Word:
        """A word of a memory."""
        if memory not in self._writers:
            raise LookupError(f"the proof expects a memory {memory} in the part")
        ports = self._writers[memory][0].inputs
        address, width = self.word(address)[: len(ports["ADDR"])], len(ports["DATA"])
        word = self.read(memory, address.bits, width)
        if memory not in self.core.trimmed:
            return word
        return choose(address < self.core.trimmed[memory], word, self._outside(memory, width))[
            :width
        ]

    def _outside(self, memory: str, width: int) -> Word:
        """What a trimmed memory gives where it has no word: anything. No write may go there."""
        if memory not in self._beyond:
            self._beyond[memory] = Word.unknown(self.circuit, width)
            for cell in self._writers[memory]:
                address, enable = (self.of_nets(cell.inputs[port]) for port in ("ADDR", "EN"))
                inside = address < self.core.trimmed[memory]
                self.promise("A memory is written only where it has words", ~enable | inside)
        return self._beyond[memory]

    def close(self) -> None:
        """Translate what drives the registers and memories that have been mentioned, and so on."""
        while True:
            registers = [net for net, bit in self.registers.items() if bit not in self.next]
            memories = [r.memory for r in self.reads.values() if r.memory not in self.writes]
            if not registers and not memories:
                return
            for net in registers:
                cell, place = self._drivers[net]
                [self.next[self.registers[net]]] = self.of_nets([cell.inputs["D"][place]]).bits
            for memory in dict.fromkeys(memories):
                self.writes[memory] = [
                    Access(
                        memory, *(self.of_nets(c.inputs[p]).bits for p in ("ADDR", "DATA", "EN"))
                    )
                    for c in sorted(self._writers[memory], key=lambda c: c.number("PORTID"))
                ]

    def start(self, state: Mapping[Bit, int]) -> dict[int, int]:
        """``state``, by variable instead of by net. Registers that it lacks start at any value."""
        return {variable: state[net] for net, variable in self.registers.items() if net in state}


class Scope:
    """The signals of a submodule: ``scope.busy``, or ``scope["buffer.o.valid"]``."""

    def __init__(self, monitor: Monitor, path: str) -> None:
        self._monitor, self._prefix = monitor, f"{path}." if path else ""

    def __getitem__(self, name: str) -> Word:
        return self._monitor.signal(self._prefix + name)

    def __getattr__(self, name: str) -> Word:
        return self[name]

    def __contains__(self, name: str) -> bool:
        """Yosys drops a register that nothing reads."""
        return self._prefix + name in self._monitor.core.names

    def __truediv__(self, name: str) -> "Scope":
        return Scope(self._monitor, self._prefix + name)

    def zeroed(self, memory: str) -> None:
        """The proof uses that the wipe has cleared one of its memories."""
        self._monitor.zeroed.add(self._prefix + memory)

    def __call__(self, memory: str, address: Number) -> Word:
        """A word of one of its memories."""
        return self._monitor.content(self._prefix + memory, address)
