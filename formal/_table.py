"""Writes the manual's table of proofs: ``python -m mc_hw.formal._table > docs/proof-table.md``."""

from mc_hw.spec import PARAMETER_SETS

from ._catalog import LEFT_TO_ALL, listed_catalog
from ._proof import Proof

_HEADING = f"""\
# What is proven

<!-- Written by `make docs`. -->

These are the proofs of a default run of `mc-hw prove`. [Proofs](proofs.md) explains the columns,
and what none of this covers. `SET` stands for each set in the column "for";
`--all` takes all {len(PARAMETER_SETS)}.

| name | kind | claim | for | size | depth | assumes |
|---|---|---|---|---|---|---|
"""


def _row(name: str, proofs: list[Proof]) -> str:
    proof = proofs[0]
    sets = ", ".join(each.name.rpartition("/")[2] for each in proofs)
    assumptions = dict.fromkeys(line for each in proofs for line in each.assumptions)
    depths = dict.fromkeys(str(each.depth) for each in proofs)
    scope = sets if name.endswith("/SET") else proof.config
    cells = [proof.kind, proof.claim, scope, proof.size, ", ".join(depths), "; ".join(assumptions)]
    note = " (only with `--all`)" if name in LEFT_TO_ALL else ""
    return f"| `{name}`{note} | {' | '.join(cells)} |\n"


def proof_table() -> str:
    families: dict[str, list[Proof]] = {}
    for proof in listed_catalog():
        stem, _, leaf = proof.name.rpartition("/")
        name = f"{stem}/SET" if leaf in PARAMETER_SETS else proof.name
        families.setdefault(name, []).append(proof)
    return _HEADING + "".join(_row(name, proofs) for name, proofs in families.items())


if __name__ == "__main__":
    print(proof_table(), end="")
