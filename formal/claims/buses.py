"""The bus front ends: constant time, the wipe of their buffers, and their level."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from amaranth import Cat, ClockSignal, Const, Instance, Module, Signal
from amaranth.back import rtlil

from mc_hw.bus import APB, AXI4Lite, Wishbone
from mc_hw.bus.levels import follow_level, sets_of
from mc_hw.bus.mmio.controller import CommandController
from mc_hw.bus.mmio.ports import SidePorts
from mc_hw.bus.mmio.register_map import COMMAND, CONTROL, WORD_BITS, WORD_BYTES, Register
from mc_hw.bus.mmio.registers import FrontEnd, RegisterFile
from mc_hw.bus.mmio.windows import OutputWindow, RandomWindow
from mc_hw.gates.prim.declassify import DECLASSIFIED
from mc_hw.gates.prim.levels import PerLevel
from mc_hw.gates.prim.logic import gate, or_all
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import HQC, KEM, McEliece, Op
from mc_hw.kem.hqc.levels import level_sets
from mc_hw.kem.shell.commands import Engine
from mc_hw.kem.shell.framing import Frame
from mc_hw.kem.shell.ports import INPUTS, KEM_OPS, LEVEL_OPS, OUTPUTS
from mc_hw.mutants import Mutant
from mc_hw.spec import parameter_set
from mc_hw.tools.netlist import FLATTEN, flat_netlist

from ..constant_time import timing_ports
from ..harness import Harness
from ..independence import Ports, require_independence
from ..proof import Bounded, Induction, Proof

_STAND_IN = "the real shell round an engine that only mixes its inputs"
_BUSY = "registers.station.busy"
_NOT_IDLE = (_BUSY, "registers.station.restart", "registers.station.cmd__valid")
_ACCESS_CYCLES, _WIPE_CYCLES, _WIPE_CYCLES_OF_GENERATOR = 6, 84, 116
_WAKE_CYCLES = 5  # until the stand-in takes commands after a reset
_LEVELS = tuple(LEVEL_OPS)
_CHOICE = COMMAND, Op.LEVEL_3.value


class _Mixer(Engine):
    """The least engine in which every input reaches every output."""

    wipe_cycles = 2

    def elaborate(self, platform: object) -> Module:
        m = Module()
        inputs, outputs = ([getattr(self, name) for name in names] for names in (INPUTS, OUTPUTS))
        mixed = Signal(len(self.public_out.p.data))
        m.d.sync += mixed.eq(mixed ^ self.random.payload ^ or_all(port.p.data for port in inputs))
        m.d.sync += self.random.ready.eq(
            self.start.any() | (self.random.ready & ~self.random.valid)
        )
        m.d.comb += [port.ready.eq(1) for port in inputs]
        for port in outputs:
            m.d.comb += [port.valid.eq(~transfer(self.random)), port.p.data.eq(mixed)]
            m.d.comb += [port.p.keep.eq(-1), port.p.last.eq(1)]
        with m.If(self.wipe):
            m.d.sync += [mixed.eq(0), self.random.ready.eq(0)]
        return m


class StandIn(KEM):
    """A core with next to nothing in it, so that a proof is about what is round it."""

    def __init__(
        self, *, width: int, export_key: bool = True, levels: tuple[int, ...] = ()
    ) -> None:
        params = parameter_set(f"hqc-{max(levels, default=1)}")
        self._levels = level_sets(params, levels)
        super().__init__(params, ops=KEM_OPS, width=width, export_key=export_key)

    @property
    def levels(self) -> tuple[int, ...]:
        return tuple(sorted(self._levels))

    def _engine(self) -> Engine:
        return _Mixer(self._commands, self.width, lower=len(self.levels[1:]))

    def _input_frames(self) -> Mapping[Op, Frame | PerLevel[Frame]]:
        sizes = PerLevel(tuple(params.sizes for params in sets_of(self).values()))
        return {
            Op.ENCAP: sizes.map(lambda each: Frame(each.public_key)),
            Op.LOAD_KEY: Frame(self.sizes.secret_key),
            Op.DECAP: sizes.map(lambda each: Frame(each.ciphertext)),
        }


def _data_inputs(dut: FrontEnd) -> list[str]:
    """Whatever data comes by the bus or by a port, but for public frames."""
    written = {AXI4Lite: "bus.w.payload.data", Wishbone: "bus.dat_w", APB: "bus.pwdata"}
    ports = ("random.payload", "entropy.payload", "secret_in.payload.data")
    return [written[type(dut)], *(p for p in ports if p.partition(".")[0] in dut.signature.members)]


def _constant_time(h: Harness, make: Callable[[], FrontEnd]) -> None:
    dut = make()
    secret = _data_inputs(dut) + ["public_in.payload.data"] * ("public_in" in dut.signature.members)
    watch = {
        AXI4Lite: ["bus.b.payload", "bus.r.payload.resp"],
        Wishbone: ["bus.ack", "bus.err"],
        APB: ["bus.pready", "bus.pslverr"],
    }
    ports = timing_ports(dut, secret, [*watch[type(dut)], "irq"])
    watched = {**ports.watched, "registers": dut._registers.plain}
    require_independence(h, dut, Ports(ports.secret, watched))


def _unseen(h: Harness, make: Callable[[], KEM], port: str) -> None:
    """As ``_constant_time``, but with all that the bus gives, and with ``public_out`` public."""
    core: Any = make()
    elaborate = core.elaborate

    def published(platform: object) -> Module:
        m, data = elaborate(platform), core.public_out.p.data
        marker = Signal(len(data), attrs={DECLASSIFIED: "the core's public keys and ciphertexts"})
        m.d.comb += marker.eq(data)
        return m

    core.elaborate = published
    dut = AXI4Lite(core, secret_ports=True, **{port: True})
    watch = ["bus.r.payload", "bus.b.payload", "irq"]
    require_independence(h, dut, timing_ports(dut, _data_inputs(dut), watch))


def _unseen_proofs() -> Iterator[Proof]:
    cores: dict[str, tuple[Callable[[], KEM], str]] = {
        "hqc-1": (partial(HQC, "hqc-1", profile="small", key_slots=2), "entropy_port"),
        "mceliece348864f": (partial(McEliece, "mceliece348864f", profile="small"), "random_port"),
    }
    outputs = CommandController._connect_outputs
    for name, (make, port) in cores.items():
        yield Proof(
            name=f"constant-time/bus/secret-ports/{name}",
            kind="constant-time",
            claim="No bit that the bus reads depends on a secret, other than through `public_out`",
            config=f"AXI4-Lite with `secret_ports` and `{port}`, round the whole of `small`",
            build=partial(_unseen, make=make, port=port),
            shallow=partial(_unseen, make=partial(StandIn, width=64), port=port),
            method=Induction(0),
            mutants=(
                Mutant(outputs, "eq(buffer.word)", "eq(buffer.word | core.shared_out.p.data)"),
            ),
        )


def _wipe(
    h: Harness, write: tuple[Register, int] | None, levels: tuple[int, ...], ports: dict[str, Any]
) -> None:
    """Two copies start from any two states, and have the same one when BUSY is low again.

    Without a ``write`` there is a reset. With one, the bus starts at rest and the registers that
    software sets start equal; a command also needs a front end that is not busy. One that
    chooses a level does not reset the core, so the cores start equal, and have time to wake.
    """
    dut = AXI4Lite(StandIn(width=128, levels=levels), **ports)
    chooses = write == _CHOICE
    netlist = flat_netlist(rtlil.convert(dut, emit_src=False), [*FLATTEN, "memory_map"])
    module, state = netlist.module, []
    initially_high = netlist.initially_high
    for net in module["netnames"].values():
        net["attributes"].pop("init", None)
    for cell in (cell for cell in netlist.cells if cell.type == "$dff"):
        bits = cell.outputs["Q"]
        state += bits
        names = {name for name, net in netlist.nets.items() if net == bits}
        idle = write is not None and write[0] is COMMAND and not names.isdisjoint(_NOT_IDLE)
        in_core = chooses and cell.scope.startswith("registers.station.kem")
        idle |= bool(ports) and any(name.endswith((".sweep", ".forgetting")) for name in names)
        if idle or in_core or (write is not None and cell.scope in ("", "registers")):
            value = "".join(str(int(not idle and bit in initially_high)) for bit in reversed(bits))
            module["netnames"][f"$start{len(state)}"] = {
                "bits": bits,
                "attributes": {"init": value},
            }
    module["ports"] |= {
        "state": {"direction": "output", "bits": state},
        "busy": {"direction": "output", "bits": netlist.nets[_BUSY]},
    }
    module["attributes"] = {}
    h.files["front_end.json"] = json.dumps({"modules": {"front_end": module}})
    h.script.append("read_json front_end.json")

    awake = h.count(1, _WAKE_CYCLES) == _WAKE_CYCLES if chooses else Const(1)
    age = h.count(awake, _ACCESS_CYCLES)
    inputs = dict.fromkeys(netlist.inputs, 0) | {"rst": h.first & (write is None)}
    if write is not None:
        inputs |= dict.fromkeys(("bus__aw__valid", "bus__w__valid"), awake & (age < 2))
        inputs["bus__aw__payload"] = write[0].offset
        inputs["bus__w__payload"] = Cat(Const(write[1], WORD_BITS), Const(-1, WORD_BYTES))
        inputs["bus__b__ready"] = 1
    wires = {f"i_{n}": h.let(value, len(netlist.inputs[n])) for n, value in inputs.items()}
    wires["i_clk"] = ClockSignal()
    states, busy = [Signal(len(state), name=f"state_{copy}") for copy in "ab"], Signal(2)
    for index, copy in enumerate("ab"):
        h.m.submodules[copy] = Instance(
            "front_end", **wires, o_state=states[index], o_busy=busy[index]
        )
    begun = age == _ACCESS_CYCLES
    h.require(states[0] == states[1], when=begun & ~busy.all())
    h.cover(begun & ~busy.any())


def _apb(h: Harness) -> None:
    dut, s = h.add(APB(StandIn(width=32)))
    bus, age = dut.bus, Signal(2)
    h.free(bus.paddr, bus.pwrite, bus.pwdata, bus.pstrb)
    h.m.d.comb += [
        bus.psel.eq(h.any() | (age != 0)),
        bus.penable.eq(h.any() & ~bus.psel | (age != 0)),
    ]
    h.m.d.sync += age.eq(gate(bus.psel & ~bus.pready, age + 1))
    h.require(bus.pready == (age == 2), s.registers.port.acting == (age == 1), inductive=True)
    h.require(bus.prdata == 0, ~bus.pslverr, when=~bus.pready, inductive=True)
    h.invariant(age != 3)
    h.cover(bus.pready & bus.pslverr)


def _same_level(h: Harness) -> None:
    """The controller's ``level`` chooses the identity registers and the windows' frame sizes."""
    dut, inner = h.add(CommandController(StandIn(width=32, levels=_LEVELS), SidePorts()))
    h.free(dut.start, dut.op, dut.abort, dut.wipe, h.reset)
    core = inner["kem.core"]
    h.require(dut.level == core.level, inductive=True)
    issued = Cat(core[LEVEL_OPS[level].name.lower()] for level in reversed(_LEVELS))
    h.invariant(issued == gate(inner["kem.level_chosen"], inner["kem.level_asked"]))
    h.invariant(issued.any() == inner["kem.level_chosen"])
    h.invariant(inner.restart, when=core.zeroize)
    h.cover(dut.level == 0b10)


def _wipe_proofs(levels: tuple[int, ...] = (), **ports: Any) -> Iterator[Proof]:
    connect_random, connect_outputs = (
        CommandController._connect_random,
        CommandController._connect_outputs,
    )
    causes = {
        "reset": (
            "one cycle of reset",
            None,
            Mutant(CommandController._sequence, "swept == wipe_cycles", "swept == 16"),
        ),
        "wipe": (
            "a write of WIPE at any moment",
            (CONTROL, CONTROL["WIPE"].mask),
            Mutant(connect_random, "buffer.wipe.eq(discarding & ~draining),", ""),
        ),
        "zeroize": (
            "a write of ZEROIZE",
            (COMMAND, Op.ZEROIZE.value),
            Mutant(connect_outputs, "buffer.wipe.eq(discarding),", ""),
        ),
    }
    if levels:  # reset and ZEROIZE take WIPE's path
        forgets = Mutant(CommandController._sequence, "m.If(level_chosen)", "m.If(0)")
        causes = {"wipe": causes["wipe"], "level": ("a write of LEVEL_3", _CHOICE, forgets)}
    if ports:
        keeps = Mutant(CommandController._connect_generator, "wipes | generator.wipe", "wipes")
        deaf = Mutant(CommandController.elaborate, "restart | chosen", "restart")
        mutants = {"level": deaf} if levels else {"reset": keeps, "wipe": keeps}
        causes = {name: (*causes[name][:2], mutant) for name, mutant in mutants.items()}
    variant = "generator/" if ports else "levels/" * bool(levels)
    options = "three levels, " * bool(levels) + "secret ports, a generator, " * bool(ports)
    cycles = _WIPE_CYCLES_OF_GENERATOR if ports else _WIPE_CYCLES
    for name, (cause, write, mutant) in causes.items():
        kept = ["the bus starts at rest, and the flags and IRQ_ENABLE at zero"] if write else []
        kept += ["the core starts as after a reset"] * (write == _CHOICE)
        kept += ["no wipe is under way already"] * bool(ports)
        yield Proof(
            name=f"wipe/bus/{variant}{name}",
            kind="wipe",
            claim=f"After {cause}, no register or buffer of a front end depends on what it held",
            config=f"AXI4-Lite, width 128, {options}{_STAND_IN}",
            size="reduced",
            build=partial(_wipe, write=write, levels=levels, ports=ports),
            method=Bounded(cycles + (_WAKE_CYCLES + 2) * (write == _CHOICE)),
            assumptions=("no other access", *kept),
            mutants=(mutant,),
        )


def proofs() -> Iterator[Proof]:
    yield from _wipe_proofs()
    yield from _wipe_proofs(_LEVELS)
    for levels in ((), _LEVELS):
        yield from _wipe_proofs(levels, secret_ports=True, entropy_port=True, min_entropy=8)
    yield from _unseen_proofs()
    yield Proof(
        name="protocol/bus/apb",
        kind="protocol",
        claim="Each transfer is one access, and ends after one wait state; else outputs are zero",
        config=f"APB, {_STAND_IN}",
        size="reduced",
        build=_apb,
        method=Induction(3),
        assumptions=("the requester keeps to APB's phases",),
        mutants=(Mutant(APB._serve, "bus.psel & ~bus.penable", "bus.psel"),),
    )
    yield Proof(
        name="protocol/bus/level",
        kind="protocol",
        claim="A front end is always at its core's level, whatever commands, aborts and wipes come",
        config=f"three levels, {_STAND_IN}",
        size="reduced",
        build=_same_level,
        method=Induction(),
        mutants=(Mutant(follow_level, "asked[1:]", "asked[:-1]"),),
    )
    claim = "No handshake, error, interrupt or register outside the windows depends on any data"
    yield Proof(
        name="constant-time/bus/axi-lite",
        kind="constant-time",
        claim=claim,
        config="AXI4-Lite round the whole of hqc-1",
        build=partial(_constant_time, make=lambda: AXI4Lite(HQC("hqc-1"))),
        shallow=partial(_constant_time, make=lambda: AXI4Lite(StandIn(width=64))),
        method=Induction(0),
        mutants=(
            Mutant(OutputWindow._build, "stores & ~more", "stores & (~more | (data == 0))"),
            Mutant(RandomWindow._build, "o.valid.eq(count == 1)", "o.valid.eq(count == word[0])"),
        ),
    )
    yield Proof(
        name="constant-time/bus/wishbone",
        kind="constant-time",
        claim=claim,
        config=f"Wishbone with DMA and a `random` port, width 128, {_STAND_IN}",
        size="reduced",
        build=partial(
            _constant_time, make=lambda: Wishbone(StandIn(width=128, export_key=False), dma=True)
        ),
        method=Induction(0),
        mutants=(Mutant(RegisterFile._read, "station.cycles", "station.readable"),),
    )
    yield Proof(
        name="constant-time/bus/apb",
        kind="constant-time",
        claim=claim,
        config=f"APB with secret ports and a generator, {_STAND_IN}",
        size="reduced",
        build=partial(
            _constant_time,
            make=lambda: APB(StandIn(width=64), secret_ports=True, entropy_port=True),
        ),
        method=Induction(0),
        mutants=(Mutant(RegisterFile._read, "station.total_cycles", "station.readable"),),
    )
    yield Proof(
        name="constant-time/bus/levels",
        kind="constant-time",
        claim=claim,
        config=f"AXI4-Lite, three levels, {_STAND_IN}",
        size="reduced",
        build=partial(_constant_time, make=lambda: AXI4Lite(StandIn(width=64, levels=_LEVELS))),
        method=Induction(0),
        mutants=(
            Mutant(CommandController._starts, "start & bit", "start & bit & self.written[0]"),
        ),
    )
