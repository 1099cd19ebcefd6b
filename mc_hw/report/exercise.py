"""Each command of a core, run once beside the reference model."""

import secrets
from functools import partial
from io import BytesIO
from random import Random
from typing import NamedTuple

from ..host import Driver
from ..kem import Op
from ..kem.choice import CoreChoice
from ..spec import model
from ..spec.schemes import Draw


class Disagreement(Exception):
    """The core gave another answer than the reference model."""


class Result(NamedTuple):
    cycles: int
    matches: bool


def exercise(
    choice: CoreChoice,
    driver: Driver,
    random: tuple[bytes, bytes] | None = None,
    *,
    level: int | None = None,
) -> dict[str, Result]:
    """Run each command of the core beside the reference model, on fresh randomness unless given."""
    params, seed = choice.at(level).params, secrets.randbits(128)
    wipe = driver.zeroize if level is None else partial(driver.set_level, level)

    def draw(purpose: str) -> Draw:
        """The same bytes each time, for the model and for the core."""
        if random is None:
            return Random(f"{purpose} {seed}").randbytes
        return BytesIO(random[purpose == "encap"]).read

    public_key, secret_key = model.keygen(params, draw("keygen"))
    ciphertext, shared_secret = model.encap(params, public_key, draw("encap"))
    secret_key = secret_key[: choice.sizes.secret_key]
    results = {}
    if level is not None:
        driver.set_level(level)
    if Op.KEYGEN in choice.ops:
        matches = driver.keygen(draw("keygen")) == (
            public_key,
            secret_key if choice.export_key else None,
        )
        results["keygen"] = Result(driver.cycles, matches)
    if choice.batch:  # the second key of a batch, whose seed is that of the first
        expected = (public_key, secret_key if choice.export_key else None)
        keys = [driver.keygen_ahead(lambda size: draw("keygen")(size)) for _ in range(2)]
        results["keygen_ahead"] = Result(driver.cycles, keys == [expected] * 2)
    if Op.ENCAP in choice.ops:
        matches = driver.encap(public_key, draw("encap")) == (ciphertext, shared_secret)
        results["encap"] = Result(driver.cycles, matches)
    if choice.peer_key:
        driver.load_peer(public_key)
        load_cycles = driver.cycles
        matches = driver.encap_peer(draw("encap")) == (ciphertext, shared_secret)
        results["load_peer"] = Result(load_cycles, matches)
        results["encap_peer"] = Result(driver.cycles, matches)
    if Op.DECAP in choice.ops:
        wipe()
        driver.load_key(secret_key)
        load_cycles = driver.cycles
        matches = driver.decap(ciphertext) == shared_secret
        results["load_key"] = Result(load_cycles, matches)
        results["decap"] = Result(driver.cycles, matches)
        forged = bytes([ciphertext[0] ^ 1]) + ciphertext[1:]
        matches = driver.decap(forged) == model.decap(params, secret_key, forged)
        results["decap_forged"] = Result(driver.cycles, matches)
    return results


def require_agreement(results: dict[str, Result]) -> None:
    if not all(result.matches for result in results.values()):
        raise Disagreement("the core and the reference model differ")
