"""The masked engine's ALU, sequencer and datapath."""

import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial

from mc_hw.gates.masked import alu
from mc_hw.gates.masked.alu import MaskedALU
from mc_hw.gates.masked.store import Store
from mc_hw.kem import Op
from mc_hw.kem.masked import sequencer
from mc_hw.kem.masked.datapath import Datapath
from mc_hw.kem.masked.engine import MaskedEngine
from mc_hw.kem.masked.image import Image
from mc_hw.kem.masked.routing import Routing
from mc_hw.mutants import Mutant
from mc_hw.spec import HQCParameters, hqc
from mc_hw.workers import ELABORATING

from ..kem.core import Core
from ..kem.whole import Stage
from ..masked.alu import check_alu
from ..masked.direct import on_netlist
from ..masked.machine import check_machine
from ..proof import Direct, Proof

_COMMANDS = (Op.KEYGEN, Op.ENCAP, Op.LOAD_KEY, Op.DECAP)
_PREMISES = (
    "a command starts only while the engine is not busy, and the masks last until it ends",
    "Keccak and the multiplier keep their contracts",
)

# Each with the words of its refutation.
ALU_MUTANTS = {
    Mutant(MaskedALU._linear, "pair[1::2], y", "pair[::2], y"): "unzips wrongly",
    Mutant(alu._shifted, "LANES + unit - 1", "LANES + max(0, unit - 2)"): "shifts by 3 wrongly",
    Mutant(MaskedALU._linear, "if share == 0 else", "if share >= 0 else"): "p is wrong",
    Mutant(MaskedALU._rows, "Cat(rows[LANES:], p)", "Cat(p, rows[LANES:])"): "rows are wrong",
    Mutant(MaskedALU._spread, "(x[0] &", "(x[1] &"): "result is wrong",
    Mutant(alu._doubled_bytes, "0xFE", "0xFF"): "rows are wrong for Product.FIELD",
}
ROUTE_MUTANTS = {
    Mutant(Routing._result, "gate(self.issuing, ", "gate(1, "): "of a cycle without a step",
    Mutant(Datapath._operands, '"arrived", 2', '"arrived", 3'): "alu.x is wrong at stage 2",
    Mutant(Datapath._build, "self.revealed.any()", "self.revealed[1:].any()"): "alarm is wrong",
    Mutant(
        Store._build, "write_port.addr.eq(writing.address)", "write_port.addr.eq(0)"
    ): "is wrong",
    Mutant(MaskedEngine._connect_results, "& ABSORB", "& CLEAR"): "PERMUTE",
}
ISSUE_MUTANTS = {
    Mutant(sequencer._Control.elaborate, "m.Elif(self.issuing)", "m.Elif(due)"): "a stall changes",
    Mutant(sequencer._Control.elaborate, "pause != 1", "pause > 2"): "is not at rest",
    Mutant(Image._word, "each.shift,", "each.shift % 127,"): "issues another step",
    Mutant(sequencer._Control._fetch, "draining != 1", "draining > 3"): "in the pipeline",
}
SHARES_MUTANTS = {
    Mutant(Datapath._results, "gate(leaves, share)", "share"): "leaving0 is wrong",
    Mutant(Datapath._entering, "in self.secret_word)", "in [self.secret_word[0]] * 2)"): "alu.x",
}


def _on_engine(params: HQCParameters, secret_shares: int) -> Direct:
    def run(seconds: float, mutant: Mutant | None) -> Sequence[Stage]:
        with ELABORATING, mutant.planted() if mutant else nullcontext():
            engine = MaskedEngine(params, _COMMANDS, export_key=True, secret_shares=secret_shares)
            core = Core.of(engine)
        check_machine(core, engine.firmware, engine.commands, deadline=time.monotonic() + seconds)
        return ()

    return Direct(run)


def proofs_for(params: HQCParameters) -> Iterator[Proof]:
    """The engine alone. The proof of a whole core makes the same check of the engine in it."""
    for shares, mutants in ((1, ROUTE_MUTANTS | ISSUE_MUTANTS), (2, SHARES_MUTANTS)):
        yield Proof(
            name=f"masked/machine/{params.name}{'/shares' * (shares == 2)}",
            claim="However the ports stall, it issues just the programs' steps, and each reads and "
            "writes only its own places, at the stages that the scheduler counts on",
            config=f"all commands, secret_shares={shares}",
            method=_on_engine(params, shares),
            assumptions=_PREMISES,
            mutants=tuple(mutants),
        )


def proofs() -> Iterator[Proof]:
    field = hqc.HQC_1.rs.field
    yield Proof(
        name="masked/alu",
        claim="For all operations, shares and masks, the XOR of the result's shares is the model's",
        config="128 lanes",
        method=on_netlist(partial(MaskedALU, field), partial(check_alu, field=field)),
        assumptions=("an operation without a product has no q, and one that unzips no shift",),
        mutants=tuple(ALU_MUTANTS),
    )
