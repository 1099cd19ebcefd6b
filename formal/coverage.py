"""How much the proof of a whole core sees: what becomes of random faults in its netlist."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from mc_hw.kem.choice import CoreChoice
from mc_hw.workers import Workers, in_order

from .claims.whole import whole_core
from .kem.faults import Fault, random_faults
from .kem.harmless import difference
from .kem.verdicts import Refuted
from .kem.whole import WholeCore, refute
from .logic.induction import answers


@dataclass(frozen=True)
class Fate:
    """``detail`` is the claim that caught a fault, or why none did."""

    fault: str
    part: str
    result: Literal["caught", "harmless", "survived"]
    detail: str = ""


@lru_cache(maxsize=1)
def _sound(choice: CoreChoice, seconds: float) -> WholeCore[Any]:
    return whole_core(choice, seconds)


def _prove(choice: CoreChoice, seconds: float) -> None:
    """A core that fails anyway would catch anything."""
    _sound(choice, seconds).prove()


def _judge(choice: CoreChoice, seconds: float, count: int, seed: int, number: int) -> Fate:
    whole = _sound(choice, seconds)
    return judge(whole, random_faults(whole.core, count, seed)[number])


def judge(whole: WholeCore[Any], fault: Fault) -> Fate:
    """Only the proof of the fault's part runs again, and the wipe's if that lets it pass."""
    name, faulty = fault.part(whole.core), fault.planted(whole.core)
    described, part = fault.describe(whole.core), whole.part(name)
    try:
        p = whole.monitor(part, faulty)
        refute(part, p, answers(p, [], whole.deadline))
        states = [wipe(faulty, whole.deadline) for wipe in whole.wipes.values()]
        refute(part, p, answers(p, list(map(p.start, states)), whole.deadline, step=False))
        wiped = list(zip(map(whole.wiped, whole.wipes), states, strict=True))
        cells = whole.core.parts[name]
        ours = {net for cell in cells for net in cell.outputs.get("Q", ())}
        for sound, changed_state in wiped:
            if others := [n for n in sound.keys() - ours if sound[n] != changed_state.get(n)]:
                return Fate(described, name, "survived", f"{whole.core.name_of(others[0])} differs")
        changed = difference(whole.monitor(part), faulty, name, wiped, whole.deadline)
    except Refuted as error:
        return Fate(described, name, "caught", str(error))
    except TimeoutError:
        return Fate(described, name, "survived", "timed out")
    if changed is None:
        return Fate(described, name, "harmless")
    return Fate(described, name, "survived", f"{changed} differs")


def fates(
    choice: CoreChoice, count: int, *, seed: int, seconds: float, executor: Executor | None = None
) -> Iterator[Fate]:
    """Raises ``Refuted`` or ``TimeoutError`` if the core's proof does not pass without a fault."""
    with nullcontext(executor) if executor else Workers(tasks=count) as pool:
        pool.submit(_prove, choice, seconds).result()
        tasks = ((choice, seconds, count, seed, number) for number in range(count))
        yield from in_order(pool, _judge, tasks, count)


def summary(all_fates: list[Fate]) -> dict[str, Any]:
    results = [fate.result for fate in all_fates]
    return {
        "planted": len(results),
        "caught": results.count("caught"),
        "harmless": results.count("harmless"),
        "survivors": [
            {"fault": fate.fault, "part": fate.part, "detail": fate.detail}
            for fate in all_fates
            if fate.result == "survived"
        ],
    }
