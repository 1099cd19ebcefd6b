"""Each step reads and writes the places that it names, at the stages of ``pipeline``, and no other.

This is about the datapath, the two stores and the wires between the parts. One step is followed
at a time, with any addresses and words. The steps around it and all the state are unknown.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, product
from typing import NamedTuple

from mc_hw.gates.masked.keccak_control import WORDS
from mc_hw.gates.masked.operation import LANES, Operation
from mc_hw.kem.masked import pipeline
from mc_hw.kem.masked.instructions import ABSORB, CLEAR, PORTS, REVEALED, Space
from mc_hw.kem.masked.pipeline import OPERANDS, READ, RESULT, WRITE
from mc_hw.kem.shell.ports import SECRET_WIDTH
from mc_hw.tools.netlist import Bit, Cell

from ..kem.core import Core
from ..kem.verdicts import Refuted
from ..logic.ternary import READ_PORT, WRITE_PORT
from ..logic.word import Number, Word, join
from .alu import encoded
from .part import Part, Signals, ports_of
from .script import Script
from .symbolic import secret

ISSUE, _LAST = -1, pipeline.REVEALED + 2
_ALU_OPERANDS = ("alu.x", "alu.y", "alu.z")
_SEQUENCER = ("issuing", "step", "wanted", "busy")
_STREAMS = ("public_in", "secret_in", "public_out", "secret_out")
# What the other parts give, and what they take.
_GIVEN = (
    *(f"sequencer.{name}" for name in _SEQUENCER),
    *("alu.result", "keccak.read.data", "multiplier.read.data"),
    *("generators.running", "generators.masks"),
)
_OTHER_ALARMS = (
    *(f"{part}.alarm" for part in ("sequencer", "alu", "keccak", "multiplier", "generators")),
    *("registers.alarm", "public.alarm", "datapath.control_check.alarm"),
)
_WIPES = [f"{part}.wipe" for part in ("sequencer", "alu", "keccak", "multiplier", "generators")]
_TAKEN = (
    *(*_ALU_OPERANDS, "alu.operation", "alu.shift", "alarm", "datapath.revealed", *_WIPES),
    *(f"keccak.{name}" for name in ("start", "clear", "absorb", "read.addr")),
    *(f"multiplier.{name}" for name in ("start", "secret_slot", "public_slot")),
    *(f"multiplier.read.{name}" for name in ("addr", "product", "en")),
    *(f"{port}.{name}" for port in _STREAMS for name in ("valid", "payload")),
)
_WIRES = {
    "sequencer.start": ["start"],
    "sequencer.masked": ["generators.running"],
    "sequencer.available": ["public_in.valid", "secret_in.valid", "public_room", "secret_room"],
    "sequencer.wanted": ["public_in.ready", "secret_in.ready"],
    "sequencer.busy": ["busy"],
    "generators.word": ["seed"],
    "generators.load": ["seeding"],
}


class Target(NamedTuple):
    """At ``stage``, ``enable`` is high just if the result is for this place.

    ``data`` is then the result's low bits, or else their two shares if it ``is_shared``.
    """

    stage: int
    enable: Sequence[Bit]
    address: Sequence[Bit] = ()
    data: Sequence[Bit] = ()
    is_shared: bool = False


class Routes:
    """The engine at ``scope``. ``sizes`` has the number of addresses that each space has."""

    def __init__(self, core: Core, scope: str) -> None:
        self._core, self._scope = core, scope
        self._registers = [[f"registers.share{s}_copy{n}" for s in (0, 1)] for n in range(3)]
        plain = {Space.PUBLIC: "public.share0_copy0", Space.CONSTANTS: "datapath.constants"}
        self._register_reads = [
            [self._port(n, READ_PORT) for n in each] for each in self._registers
        ]
        self._plain_reads = {space: self._port(name, READ_PORT) for space, name in plain.items()}
        self.constants = core.roms.get(self._plain_reads[Space.CONSTANTS].memory)
        self._targets = list(self._find_targets(plain[Space.PUBLIC]))
        reads = [*chain(*self._register_reads), *self._plain_reads.values()]
        cut = [*_GIVEN, *_OTHER_ALARMS, *(port.outputs["DATA"] for port in reads)]
        watch: list[Signals] = [*_TAKEN, *(port.inputs["ADDR"] for port in reads)]
        watch += [[*each.enable, *each.address, *each.data] for _, each in self._targets]
        self._part = Part(core, scope, cut=cut, watch=watch)
        self.address_bits = len(self._nets("sequencer.step.addresses")) // 4
        self.sizes = {
            space: 1 << len(each.address) for space, each in self._targets if each.address
        }
        self.sizes |= {Space.SPONGE: WORDS, Space.CONSTANTS: len(self.constants or ())}
        self.sizes[Space.PRODUCT] = 1 << len(self._nets("multiplier.read.addr"))

    def _nets(self, *names: str) -> list[Bit]:
        return [
            bit for name in names for bit in self._core.nets(f"{self._scope}.{name}".lstrip("."))
        ]

    def _port(self, memory: str, kind: str) -> Cell:
        ports = ports_of(self._core, self._scope, memory, kind)
        if len(ports) != 1:
            raise Refuted(f"{memory} must have one {kind} port, not {len(ports)}")
        return ports[0]

    def _stored(self, space: Space, shares: Sequence[str]) -> Target:
        """A store has a register before its memories."""
        ports = [self._port(name, WRITE_PORT).inputs for name in shares]
        if any(port["ADDR"] != ports[0]["ADDR"] for port in ports):
            raise Refuted(f"{shares[0]} is written at another address than its other share")
        enable, data = ([bit for port in ports for bit in port[pin]] for pin in ("EN", "DATA"))
        if len(data) != LANES * len(shares):
            raise Refuted(f"{shares[0]} does not hold whole words")
        return Target(WRITE[space] + 1, enable, ports[0]["ADDR"], data, len(shares) == 2)

    def _find_targets(self, public: str) -> Iterator[tuple[Space, Target]]:
        nets = self._nets
        for copy in self._registers:
            yield Space.REGISTERS, self._stored(Space.REGISTERS, copy)
        yield Space.PUBLIC, self._stored(Space.PUBLIC, [public])
        ports = {Space.SPONGE: "keccak.write", Space.KEPT: "multiplier.secret"}
        for space, port in (ports | {Space.FACTOR: "multiplier.public"}).items():
            enable, address, data = (nets(f"{port}.{pin}") for pin in ("en", "addr", "data"))
            yield space, Target(WRITE[space], enable, address, data, is_shared=space in ports)
        flags = [f"keccak.{name}" for _, name in sorted([(CLEAR, "clear"), (ABSORB, "absorb")])]
        yield Space.PERMUTE, Target(WRITE[Space.PERMUTE], nets("keccak.start"), nets(*flags))
        slots = nets("multiplier.secret_slot", "multiplier.public_slot")
        yield Space.MULTIPLY, Target(WRITE[Space.MULTIPLY], nets("multiplier.start"), slots)
        valid, word = nets("public_out.valid"), nets("public_out.payload")
        yield Space.PUBLIC_PORT, Target(pipeline.REVEALED, valid, (), word)
        valid, word = nets("secret_out.valid"), nets("secret_out.payload")
        yield (
            Space.SECRET_PORT,
            Target(pipeline.HELD + 1, valid, (), word, len(word) > SECRET_WIDTH),
        )

    def _script(self, what: str) -> Script:
        held = {"rst": 0, "wipe": 0, "generators.running": 1, **dict.fromkeys(_OTHER_ALARMS, 0)}
        # It begins a cycle early, as the parts get `wipe` a cycle late.
        step = Script(self._part, held, range(ISSUE - 1, _LAST + 1), what)
        for stage in (ISSUE, pipeline.HELD):
            step.give(stage, "generators.masks")
        return step

    def check_wires(self) -> None:
        for name, others in _WIRES.items():
            if self._nets(name)[: len(theirs := self._nets(*others))] != theirs:
                raise Refuted(f"{name} is not wired to {' and '.join(others)}")

    def check_rest(self) -> None:
        """Without a step nothing is written: after a reset of the pipeline, and between steps."""
        step = self._script("a cycle without a step")
        step.run.hold("generators.running", None)
        step.give(ISSUE, "sequencer.issuing", 0)
        step.expect(OPERANDS, "alu.operation", encoded(Operation()))
        self._result(step, Space.NOWHERE, step.symbols(0))
        step.follow()

        step = self._script("a pipeline that was without masks")
        step.run.hold("generators.running", None)
        step.run.hold("sequencer.issuing", 0)
        step.give(ISSUE, "generators.running", 0)
        for stage, (_, target) in product(range(ISSUE + 2, _LAST + 1), self._targets):
            step.expect(stage, target.enable, 0)
        step.follow()

    def check_step(self, spaces: Sequence[Space], need: int) -> None:
        """``spaces`` are those of the operands and the result. One space has one address."""
        step = self._script(f"a step on {', '.join(space.name for space in spaces)}")
        bits = self.address_bits
        shared = defaultdict[Space, Word](lambda: step.symbols(bits))
        addresses = [step.symbols(bits) if s == Space.REGISTERS else shared[s] for s in spaces[:-1]]
        addresses.append(step.symbols(bits))
        codes = [Word.of(step.run.logic, space.value) for space in spaces]
        space_bits = len(self._nets("sequencer.step.spaces")) // len(spaces)
        step.give(ISSUE, "sequencer.issuing", 1)
        step.give(ISSUE, "sequencer.wanted", need)
        step.give(ISSUE, "sequencer.step.spaces", join(codes, space_bits))
        step.give(ISSUE, "sequencer.step.addresses", join(addresses, bits))
        for name in ("operation", "shift"):
            step.expect(OPERANDS, f"alu.{name}", step.give(ISSUE, f"sequencer.step.{name}"))
        words = {s: self._bus_word(step, s, a) for s, a in shared.items()}
        if words.keys().isdisjoint((Space.KEPT, Space.PRODUCT)):
            step.expect(READ[Space.KEPT], "multiplier.read.en", 0)
            step.give(OPERANDS, "multiplier.read.data", 0)  # as the multiplier's contract has it
        for n, (operand, space) in enumerate(zip(_ALU_OPERANDS, spaces, strict=False)):
            word = (
                self._register(step, n, addresses[n]) if space == Space.REGISTERS else words[space]
            )
            step.expect(OPERANDS, operand, word, is_shared=True)
        self._result(step, spaces[-1], addresses[-1])
        for stage in range(ISSUE, _LAST):
            step.expect(stage, self._nets(*_WIPES), 0)
        step.follow()

    def _read(self, step: Script, stage: int, port: Cell, address: Word) -> Word:
        step.expect(stage, port.inputs["ADDR"], address)
        return step.give(stage, port.outputs["DATA"])

    def _register(self, step: Script, operand: int, address: Word) -> Word:
        stage, ports = READ[Space.REGISTERS], self._register_reads[operand]
        return secret(join([self._read(step, stage, port, address) for port in ports], LANES))

    def _bus_word(self, step: Script, space: Space, address: Word) -> Number:
        if space in self._plain_reads:
            return self._read(step, READ[Space.PUBLIC], self._plain_reads[space], address)
        if space in PORTS:
            port = "public_in" if space == Space.PUBLIC_PORT else "secret_in"
            step.give(ISSUE, f"{port}.valid", 1)
            word = step.give(ISSUE, f"{port}.payload")
            is_shared = space == Space.SECRET_PORT and len(word.bits) > SECRET_WIDTH
            return secret(word) if is_shared else word
        if space == Space.SPONGE:
            step.expect(READ[space], "keccak.read.addr", address)
            return secret(step.give(READ[space] + 1, "keccak.read.data"))
        if space in (Space.KEPT, Space.PRODUCT):
            pins: dict[str, Number] = {"addr": address, "en": 1, "product": space == Space.PRODUCT}
            for pin, value in pins.items():
                step.expect(READ[space], f"multiplier.read.{pin}", value)
            return secret(step.give(READ[space] + 2, "multiplier.read.data"))
        if space != Space.NOWHERE:
            raise Refuted(f"a step reads from {space.name}, which cannot be read")
        return 0

    def _result(self, step: Script, space: Space, address: Word) -> None:
        if space in (Space.CONSTANTS, Space.PRODUCT):
            raise Refuted(f"a step writes to {space.name}, which cannot be written")
        result = secret(step.give(RESULT, "alu.result"))
        for place, target in self._targets:
            step.expect(target.stage, target.enable, -(place == space))
            if place == space:
                step.expect(target.stage, target.address, address)
                step.expect(target.stage, target.data, result, is_shared=target.is_shared)
            elif place == Space.SECRET_PORT:
                step.expect(target.stage, target.data, 0)
        step.expect(pipeline.REVEALED, "datapath.revealed", result if space in REVEALED else 0)
        step.expect(_LAST, "alarm", result != 0 if space == Space.ALARM else 0)
