"""NIST's known-answer tests, and the ``.rsp`` files that hold them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..kem import Op
from ..spec import model, parameter_set
from ..spec.catalog import Parameters
from ..spec.schemes import scheme_of
from .digests import official_count
from .drbg import SEED_BYTES, generator
from .driver import Driver
from .sizes import explain_size

_FIELDS = ("seed", "pk", "sk", "ct", "ss")


@dataclass(frozen=True, kw_only=True)
class KnownAnswer:
    """One record. ``seed`` starts the generator that gives key generation and encapsulation."""

    count: int
    seed: bytes = field(repr=False)
    pk: bytes = field(repr=False)
    sk: bytes = field(repr=False)
    ct: bytes = field(repr=False)
    ss: bytes = field(repr=False)


def known_answers(params: str | Parameters, count: int | None = None) -> Iterator[KnownAnswer]:
    """The first ``count`` records of the official file, or all, computed by the reference model."""
    params = parameter_set(params)
    seeds = generator(params, bytes(range(SEED_BYTES)))
    for index in range(official_count(params) if count is None else count):
        seed = seeds(SEED_BYTES)
        random = generator(params, seed)
        pk, sk = model.keygen(params, random)
        ct, ss = model.encap(params, pk, random)
        yield KnownAnswer(count=index, seed=seed, pk=pk, sk=sk, ct=ct, ss=ss)


def check_answer(driver: Driver, answer: KnownAnswer) -> list[str]:
    """Run a record on a core, and return the names of the results that differ from it.

    Each operation gets its input from the record. Those that the core lacks are left out.
    """
    ops = driver.device.ops
    random = generator(driver.device.params, answer.seed)
    keygen_random = b"".join(map(random, driver.device.params.keygen_requests))
    secret_key = answer.sk[: driver.device.sizes.secret_key]  # a compact key is a prefix
    agrees: dict[str, bool] = {}
    if Op.KEYGEN in ops:
        pk, sk = driver.keygen(keygen_random)
        agrees |= {"pk": pk == answer.pk, "sk": sk in (secret_key, None)}
    if Op.ENCAP in ops:
        ct, ss = driver.encap(answer.pk, random)
        agrees |= {"ct": ct == answer.ct, "ss": ss == answer.ss}
    if Op.DECAP in ops:
        driver.load_key(secret_key)
        agrees["decapsulated ss"] = driver.decap(answer.ct) == answer.ss
    return [name for name, same in agrees.items() if not same]


def format_rsp(params: str | Parameters, answers: Iterable[KnownAnswer]) -> str:
    """Records in the form of the official file."""
    params = parameter_set(params)
    lines = [f"# {scheme_of(params).rsp_title(params.name)}", ""]
    for answer in answers:
        lines.append(f"count = {answer.count}")
        lines += [f"{name} = {getattr(answer, name).hex().upper()}" for name in _FIELDS]
        lines.append("")
    return "\n".join(lines) + "\n"


def parse_rsp(params: str | Parameters, text: str) -> list[KnownAnswer]:
    """The records in the text of an ``.rsp`` file. A ``ValueError`` names the line at fault."""
    params = parameter_set(params)
    records: list[tuple[int, int, dict[str, bytes]]] = []
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        content = line.partition("#")[0].strip()
        if not content:
            continue
        name, equals, value = (part.strip() for part in content.lower().partition("="))
        try:
            if not equals or name not in ("count", *_FIELDS):
                raise ValueError(f"expected count, {', '.join(_FIELDS)}, then '=' and a value")
            if name == "count":
                if not re.fullmatch(r"[0-9]{1,9}", value):
                    raise ValueError("count is not a number")
                records.append((number, int(value), {}))
            elif not records or name in records[-1][2]:
                raise ValueError(f"{name} comes without a count line of its own")
            else:
                records[-1][2][name] = _parse_field(params, name, value)
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
    if not records:
        raise ValueError("there are no records")
    for number, count, fields in records:
        if missing := [name for name in _FIELDS if name not in fields]:
            raise ValueError(f"line {number}: record {count} has no {', '.join(missing)}")
    return [KnownAnswer(count=count, **fields) for _, count, fields in records]


def first_public_key_bytes(text: str) -> int:
    """What tells the sets of one revision apart in an ``.rsp`` file; 0 if it has no ``pk``."""
    found = re.search(r"^[ \t]*pk[ \t]*=(.*)", text, re.IGNORECASE | re.MULTILINE)
    return len("".join(found[1].partition("#")[0].split())) // 2 if found else 0


def _parse_field(params: Parameters, name: str, value: str) -> bytes:
    kinds = {"pk": "public_key", "sk": "secret_key", "ct": "ciphertext", "ss": "shared_secret"}
    expected = getattr(params.sizes, kinds[name]) if name in kinds else SEED_BYTES
    if not value:
        raise ValueError(f"{name} is empty, as in a request file (.req); expected {expected} bytes")
    try:
        data = bytes.fromhex(value)
    except ValueError:
        raise ValueError(f"{name} is not whole bytes in hex; expected {expected} bytes") from None
    if len(data) != expected:
        if name not in kinds:
            raise ValueError(f"{name} has {len(data)} bytes; expected {expected}")
        raise ValueError(f"{name} {explain_size(params, kinds[name], len(data))}")
    return data
