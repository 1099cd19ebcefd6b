"""A core's cycles for each command, measured on inputs that make them repeatable."""

from itertools import count
from math import prod
from typing import Any

from ..host import Driver
from ..kem.choice import CoreChoice
from ..spec import McElieceParameters
from ..spec.mceliece.key_generation import attempts_until, expand, field_ordering, succeed
from .exercise import exercise, require_agreement

COMMANDS = (
    "keygen",
    "keygen_retry",
    "keygen_mean",
    "keygen_ahead",
    "encap",
    "load_peer",
    "encap_peer",
    "load_key",
    "decap",
    "load_key_and_decap",
)


def _lucky_inputs(params: McElieceParameters) -> tuple[bytes, bytes]:
    """A seed whose first attempt succeeds, and a round of FixedWeight that does."""
    draws = [*range(params.t), *[0] * (params.tau - params.t)]
    return succeed(params, bytes(32)).seed, b"".join(d.to_bytes(2, "little") for d in draws)


def _retries(params: McElieceParameters, driver: Driver, first: int) -> dict[str, int]:
    """What a failed attempt costs, measured on a seed that fails, and the mean that follows."""
    seeds = (number.to_bytes(32, "little") for number in count())
    seed = next(s for s in seeds if not field_ordering(expand(params, s).ordering)[1])
    failures = attempts_until(params, seed, succeed(params, seed).seed) - 1
    driver.keygen(seed)
    retry = (driver.cycles - first) // failures
    distinct = prod(1 - taken / 2**32 for taken in range(params.q))
    invertible = prod(1 - 0.5**i for i in range(1 + params.spare_columns, 100))
    return {
        "keygen_retry": retry,
        "keygen_mean": round(first + retry * (1 / (distinct * invertible) - 1)),
    }


def measure_cycles(choice: CoreChoice, driver: Driver, level: int | None = None) -> dict[str, int]:
    """Those of ``COMMANDS`` that the core has. Raises ``Disagreement`` on a wrong answer."""
    params: Any = choice.params
    retries = choice.scheme.retries
    results = exercise(choice, driver, _lucky_inputs(params) if retries else None, level=level)
    require_agreement(results)
    cycles = {command: results[command].cycles for command in COMMANDS if command in results}
    if retries and "keygen" in cycles:
        cycles |= _retries(params, driver, cycles["keygen"])
    if "decap" in cycles:
        cycles["load_key_and_decap"] = cycles["load_key"] + cycles["decap"]
    return cycles
