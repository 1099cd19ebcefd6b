"""The masked Keccak."""

from collections.abc import Iterator

from mc_hw.gates.masked.keccak import MaskedKeccak
from mc_hw.gates.masked.keccak_control import KeccakControl
from mc_hw.mutants import Mutant

from ..masked.direct import on_netlist
from ..masked.keccak import check_keccak
from ..proof import Proof

# Each with the words of its refutation.
MUTANTS = {
    Mutant(MaskedKeccak._block, "loading[lane // 2]", "loading[lane % 9]"): "what was written",
    Mutant(MaskedKeccak._digest, "in steps)", "in steps[::-1])"): "a read gives another word",
    Mutant(MaskedKeccak._block, "gate(~self.wipe, ", "gate(1, "): "a wipe leaves data",
    Mutant(MaskedKeccak._linear_steps, "gate(control.reading,", "gate(~control.closing,"): (
        "the gadgets take a secret"
    ),
    Mutant(MaskedKeccak._build, "if share == 0 else 0", ""): "begins from another state",
    Mutant(MaskedKeccak._theta, "control.closing", "control.storing | 1"): "another state",
    Mutant(KeccakControl._constant, "S[n - 1], 64", "S[n - 1] ^ (n == 9), 64"): "round 8 gives",
    Mutant(KeccakControl.elaborate, "gate(~stores, self.steps)", "self.steps"): "before its time",
    Mutant(KeccakControl.elaborate, "~gap, step", "~gap & ~(final & step[2]), step"): (
        "the digest is not the state"
    ),
}


def proofs() -> Iterator[Proof]:
    yield Proof(
        name="masked/keccak",
        claim="For all shares and masks, the digest is Keccak-f's of the state and the block, "
        "on time and without an alarm; idle gadgets hold no secret; a wipe leaves no trace",
        config="24 rounds",
        method=on_netlist(MaskedKeccak, check_keccak),
        assumptions=("writes, starts and reads keep to the timetable", "no masks during a wipe"),
        mutants=tuple(MUTANTS),
    )
