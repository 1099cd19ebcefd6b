from dataclasses import replace
from types import SimpleNamespace

import pytest
from mc_hw.formal.claims import masked_machine as claims
from mc_hw.formal.kem.core import Core
from mc_hw.formal.kem.verdicts import Refuted
from mc_hw.formal.masked.alu import check_alu, check_operation
from mc_hw.formal.masked.machine import check_machine
from mc_hw.formal.runner import run_proof

from mc_hw.gates.masked.operation import Operation, Product, Spread, Terms
from mc_hw.kem import HQC, Op
from mc_hw.kem.masked.engine import MaskedEngine
from mc_hw.kem.masked.instructions import Array, Instruction, Run, Space

from support import TOY

[ALU], [PLAIN, SHARES] = claims.proofs(), claims.proofs_for(TOY)
REASONS = claims.ALU_MUTANTS | claims.ROUTE_MUTANTS | claims.ISSUE_MUTANTS | claims.SHARES_MUTANTS


def test_the_alu_is_the_model(tmp_path):
    outcome = run_proof(ALU, tmp_path, seconds=600)
    assert outcome.result == "pass", outcome.detail


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("proof", "mutant"),
    [pytest.param(p, m, id=m.old) for p in (ALU, PLAIN, SHARES) for m in p.mutants],
)
def test_each_mutant_is_refuted_for_its_own_reason(proof, mutant):
    with pytest.raises(Refuted, match=REASONS[mutant]):
        proof.method.check(600, mutant)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "options",
    [{}, {"secret_shares": 2}, {"ops": [Op.ENCAP]}, {"ops": [Op.DECAP], "export_key": False}],
    ids=str,
)
def test_the_checks_hold_of_the_engine_within_a_core(options):
    component = HQC(TOY, profile="masked", **options)
    engine = component._masked_engine()
    component._masked_engine = lambda: engine
    core = Core.of(component)
    check_machine(core, engine.firmware, engine.commands, "engine")
    check_alu(core, TOY.rs.field, "engine.alu")


@pytest.mark.exhaustive
def test_a_program_that_the_hardware_cannot_run_is_refused():
    engine = MaskedEngine(TOY, [Op.ENCAP], export_key=False, secret_shares=1)
    core, firmware = Core.of(engine), engine.firmware

    def word(space, address=0):
        return Run(Array(space, 1), address, 0, 1)

    faults = {
        "SPONGE does not have": Instruction(x=word(Space.SPONGE, 9)),
        "two words of a memory": Instruction(x=word(Space.PUBLIC), y=word(Space.PUBLIC, 1)),
        "address is wrong": Instruction(x=word(Space.PUBLIC), y=word(Space.CONSTANTS)),
        "cannot be read": Instruction(x=word(Space.FACTOR)),
        "cannot be written": Instruction(result=word(Space.PRODUCT)),
        "two ports": Instruction(x=word(Space.PUBLIC_PORT), result=word(Space.PUBLIC_PORT)),
    }
    for reason, instruction in faults.items():
        image = SimpleNamespace(instructions=[instruction])
        with pytest.raises(Refuted, match=reason):
            check_machine(core, replace(firmware, image=image), engine.commands)
    with pytest.raises(Refuted, match="ROM of constants"):
        check_machine(core, replace(firmware, constants=firmware.constants[1:]), engine.commands)


@pytest.mark.parametrize(
    ("operation", "shift"),
    [
        (Operation(unzip=True), 1),
        (Operation(), 128),
        (Operation(q=Terms(y=True)), 0),
        (Operation(product=Product.PUSH, spread=Spread.BIT), 0),
    ],
)
def test_an_operation_that_the_alu_is_not_proven_for_is_refused(operation, shift):
    with pytest.raises(Refuted, match="the ALU"):
        check_operation(operation, shift)
