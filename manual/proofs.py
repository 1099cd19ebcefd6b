"""The table of proofs."""

from formal.catalog import left_to_all, listed_catalog
from formal.proof import Proof
from mc_hw.spec import PARAMETER_SETS

_HEADING = f"""\
# What is proven

<!-- Written by `make docs`. -->

These are the proofs of a default run of `mc-hw prove`. [Proofs](proofs.md) explains the columns,
and what none of this covers. `SET` stands for each set in the column "for";
`--all` takes all {len(PARAMETER_SETS)}. A name that ends in `/small`, `/tiny` or `/masked` is about
that profile, one that ends in `/shares` about `secret_shares=2`, one that ends in `/levels` about
the core that chooses its level at run time, one that ends in `/slots` about HQC with three key
slots, and one that ends in `/additions` about McEliece with `peer_key` and `batch`.
"""
_COLUMNS = """
| name | kind | claim | for | size | depth | assumes |
|---|---|---|---|---|---|---|
"""


def _row(name: str, proofs: list[Proof]) -> str:
    proof = proofs[0]
    sets = ", ".join(p for each in proofs for p in each.name.split("/") if p in PARAMETER_SETS)
    assumptions = dict.fromkeys(line for each in proofs for line in each.assumptions)
    depths = dict.fromkeys(str(each.depth) for each in proofs)
    scope = sets if "/SET" in name else proof.config
    cells = [proof.kind, proof.claim, scope, proof.size, ", ".join(depths), "; ".join(assumptions)]
    note = " (only with `--all`)" if left_to_all(proof.name) else ""
    return f"| `{name}`{note} | {' | '.join(cells)} |\n"


def _proof_table() -> str:
    families: dict[str, list[Proof]] = {}
    for proof in listed_catalog():
        name = "/".join("SET" if p in PARAMETER_SETS else p for p in proof.name.split("/"))
        families.setdefault(name, []).append(proof)
    sections: dict[str, str] = {}
    for name, proofs in families.items():
        title = name.partition("/")[0]
        sections[title] = sections.get(title, f"\n## {title}\n{_COLUMNS}") + _row(name, proofs)
    return _HEADING + "".join(sections.values())


def pages() -> dict[str, str]:
    return {"docs/proof-table.md": _proof_table()}
