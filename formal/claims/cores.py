"""Whole cores: constant time, the wipe, and that commands end."""

import json
from collections.abc import Callable, Iterator
from functools import partial

from amaranth import ClockSignal, Instance, Signal
from amaranth.back import rtlil
from amaranth.lib import wiring

from mc_hw.gates.prim.ram import WipedMemory
from mc_hw.gates.prim.streams import transfer
from mc_hw.host import pack_frame, pack_words
from mc_hw.kem import KEM, Op
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.shell.framing import FrameCheck
from mc_hw.kem.shell.ports import INPUT_OF, OUTPUTS
from mc_hw.mutants import Mutant
from mc_hw.tools.netlist import FLATTEN, Bit, Netlist, flat_netlist, flat_ports

from ..constant_time import timing_ports
from ..harness import Harness
from ..independence import Ports, require_independence
from ..kem.wipe import AT_REST
from ..proof import Bounded, Induction, Proof
from .toys import (
    ADDITIONS_TOY,
    HQC_TOY,
    MCELIECE_TOY,
    ROUND_4_TOY,
    SMALL_HQC_TOY,
    SMALL_MCELIECE_TOY,
    Toy,
    toy_of,
)

MakeCore = Callable[[], KEM]

_CYCLES_TO_ISSUE = 2


def constant_time(h: Harness, make: MakeCore) -> None:
    core = make()
    secret = ["random.payload", "public_in.payload.data", "secret_in.payload.data"]
    secret += ["masks.payload"] * core.masked
    framing = [f"{name}.payload.{part}" for name in OUTPUTS for part in ("keep", "last")]
    require_independence(h, core, timing_ports(core, secret, [*framing, "status.payload"]))


def registered(h: Harness, make: MakeCore) -> None:
    core = make()
    inputs, outputs = (
        {name: value for name, (way, value) in flat_ports(core).items() if way == flow}
        for flow in (wiring.In, wiring.Out)
    )
    require_independence(h, core, Ports(inputs, outputs), within_a_cycle=True)


def _at_rest(netlist: Netlist) -> dict[Bit, str]:
    nets = {name.replace("__", "."): bits for name, bits in netlist.nets.items()}
    return {
        bit: str(value >> place & 1)
        for name, value in AT_REST.items()
        for place, bit in enumerate(nets.get(name, ()))
    }


def _wipe(h: Harness, make: MakeCore, *, reset: bool) -> None:
    """Two copies start from any two states, and have the same one when the wipe is over.

    Without the ``reset``, both shells start at rest and are given ZEROIZE.
    """
    netlist = flat_netlist(rtlil.convert(make(), emit_src=False), [*FLATTEN, "memory_map"])
    module, state = netlist.module, []
    start = {} if reset else _at_rest(netlist)
    for net in module["netnames"].values():
        net["attributes"].pop("init", None)
    for cell in (cell for cell in netlist.cells if cell.type == "$dff"):
        state += (bits := cell.outputs["Q"])
        if any(bit in start for bit in bits):
            value = "".join(start.get(bit, "x") for bit in reversed(bits))
            module["netnames"][f"$start{len(state)}"] = {
                "bits": bits,
                "attributes": {"init": value},
            }
    driven = {
        "clk": ClockSignal(),
        "rst": h.first & reset,
        "cmd__valid": h.first & (not reset),
        "cmd__payload": h.let(Op.ZEROIZE.value, len(netlist.inputs["cmd__payload"])),
        "status__ready": 0,
    }
    inputs = [bit for name, bits in netlist.inputs.items() if name not in driven for bit in bits]
    module["ports"] = {
        **{name: module["ports"][name] for name in driven},
        "over": module["ports"]["cmd__ready" if reset else "status__valid"],
        "others": {"direction": "input", "bits": inputs},
        "state": {"direction": "output", "bits": state},
    }
    module["attributes"] = {}
    h.files["core.json"] = json.dumps({"modules": {"core": module}})
    h.script.append("read_json core.json")
    states = [Signal(len(state), name=f"state_{copy}") for copy in "ab"]
    over = Signal(2)
    for index, copy in enumerate("ab"):
        h.m.submodules[copy] = Instance(
            "core",
            **{f"i_{name}": value for name, value in driven.items()},
            i_others=h.any(len(inputs)),
            o_over=over[index],
            o_state=states[index],
        )
    h.require(states[0] == states[1], when=over.any() & ~h.first)
    h.cover(over.all() & ~h.first)


def _ends(h: Harness, toy: Toy) -> None:
    dut, _ = h.add(toy.build())
    sizes = dut.sizes
    commands = [
        (Op.DECAP, sizes.ciphertext),
        (Op.NONE, 0),
        (Op.KEYGEN, 0),
        (Op.ENCAP, sizes.public_key),
        (Op.LOAD_KEY, sizes.secret_key),
        (Op.DECAP, 9),
        (Op.ZEROIZE, 0),
    ]
    h.send(dut.cmd, [op.value for op, _ in commands], stalls=False)
    for stream in ("public_in", "secret_in"):
        frames = [bytes(size) for op, size in commands if INPUT_OF.get(op) == stream]
        port = getattr(dut, stream)
        h.send(port, [w for f in frames for w in pack_frame(f, len(port.p.data))], stalls=False)
    if toy.random is None:
        h.free(dut.random.payload)
        h.m.d.comb += dut.random.valid.eq(1)
    else:
        h.send(dut.random, pack_words(toy.random, 64), stalls=False)
    h.m.d.comb += [getattr(dut, name).ready.eq(1) for name in (*OUTPUTS, "status")]
    done = h.count(transfer(dut.status), len(commands)) == len(commands)
    h.require(done, when=h.count(1, toy.work_cycles - 1) == toy.work_cycles - 1)
    h.cover(done)


def _wipe_proofs(toy: Toy) -> Iterator[Proof]:
    skipping = Mutant(
        WipedMemory._build, "Mux(self.wipe, sweep + 1, 0)", "Mux(self.wipe, sweep + 2, 0)"
    )
    ignored = Mutant(KEM.elaborate, "or_, (issued[op] for", "or_, (issued[op] & 0 for")
    for reset in (True, False):
        cause = "one cycle of reset" if reset else "the command ZEROIZE"
        yield Proof(
            name=f"wipe/{'reset' if reset else 'zeroize'}/{toy.scheme}",
            kind="wipe",
            claim=f"After {cause}, no register or memory depends on what it held before",
            config=toy.description,
            size="reduced",
            build=partial(_wipe, make=toy.build, reset=reset),
            method=Bounded(toy.wipe_cycles + (0 if reset else _CYCLES_TO_ISSUE)),
            assumptions=() if reset else ("the shell is at rest",),
            mutants=(skipping,) if reset else (toy.residue, ignored),
        )


def _ends_proof(toy: Toy) -> Proof:
    return Proof(
        name=f"protocol/ends/{toy.scheme}",
        kind="protocol",
        claim="Each kind of command, good or failing, ends with a status",
        config=toy.description,
        size="reduced",
        build=partial(_ends, toy=toy),
        method=Bounded(toy.work_cycles),
        assumptions=("one sequence of seven commands", "no stream stalls", *toy.assumptions),
        mutants=(Mutant(FrameCheck._build, "(i.valid | ~taking)", "taking & i.valid"),),
    )


def proofs() -> Iterator[Proof]:
    for toy in (HQC_TOY, ROUND_4_TOY, MCELIECE_TOY):
        yield from _wipe_proofs(toy)
        yield _ends_proof(toy)
    for toy in (SMALL_HQC_TOY, SMALL_MCELIECE_TOY, ADDITIONS_TOY):
        yield from _wipe_proofs(toy)


def proofs_for(core: CoreChoice) -> Iterator[Proof]:
    toy = toy_of(core)
    yield Proof(
        name=f"constant-time/{core.params.name}",
        kind="constant-time",
        claim="No `valid`, `ready`, `keep`, `last` or status depends on any data at the ports",
        config=core.options,
        build=partial(constant_time, make=core.build),
        shallow=partial(constant_time, make=toy.build),
        method=Induction(0),
        mutants=toy.leaks,
    )
    yield Proof(
        name=f"protocol/registered/{core.params.name}",
        kind="protocol",
        claim="No combinational path runs from an input to an output",
        config=core.options,
        build=partial(registered, make=core.build),
        shallow=partial(registered, make=toy.build),
        method=Induction(0),
        mutants=(
            Mutant(FrameCheck._build, "i.ready.eq(taking &", "i.ready.eq(i.valid & taking &"),
        ),
    )
