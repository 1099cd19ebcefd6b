"""The two checks, for any component."""

import time
from collections.abc import Callable, Iterable, Mapping

from amaranth.lib import wiring

from mc_hw.checks import check_range, check_type

from ..kem.verdicts import Refuted
from ..runner import Outcome
from ..sby import TIMED_OUT
from .probes import check_every_probe
from .rules import check_rules
from .wiring import Wiring

RUNNING = "the generators have secret seeds, and are running whenever a gadget holds a secret"
NEW_SHARES = "the inputs' shares and masks are uniform, and new in each cycle"


def _names(component: wiring.Component, random: Iterable[str]) -> list[str]:
    check_type("component", component, wiring.Component, "an Amaranth component")
    if isinstance(random, str):
        raise TypeError("random must be a list of port names, not a string")
    return list(random)


def _outcome(wires: Wiring, check: Callable[[], object], notes: list[str]) -> Outcome:
    start = time.monotonic()
    notes = [*notes, *[RUNNING] * bool(wires.generated)]
    try:
        check()
    except Refuted as error:
        return Outcome(result="fail", detail=str(error))
    except TimeoutError:
        return Outcome(result="unknown", detail=TIMED_OUT)
    return Outcome(result="pass", notes=tuple(notes), seconds=round(time.monotonic() - start, 1))


def check_shares(
    component: wiring.Component,
    *,
    random: Iterable[str] = (),
    synthesized: bool = False,
    timeout: float = 600,
) -> Outcome:
    """Check that a masked component of any size keeps the rules under which gadgets compose.

    Its secrets are the inputs of shape :class:`Shared`. ``random`` names the inputs that are fresh
    in every cycle, as the masks of a :class:`Trivium` inside it are. With ``synthesized``, the
    check is of the netlist that Yosys makes for the Artix-7; run both.

    The outcome's ``detail`` names the wires that break a rule, and its ``notes`` have the reason of
    each :func:`unmask`. ``docs/masking.md`` has the rules.
    """
    names = _names(component, random)
    wires = (Wiring.synthesized if synthesized else Wiring.of)(component, names)
    reasons = sorted({f"unmasked: {role.reason}" for role in wires.roles.values() if role.reason})
    return _outcome(wires, lambda: check_rules(wires, time.monotonic() + timeout), reasons)


def check_probes(
    component: wiring.Component,
    *,
    random: Iterable[str] = (),
    hold: Mapping[str, int] | None = None,
    cycles: int = 3,
    timeout: float = 600,
) -> Outcome:
    """Try every probe on a small masked component, for all shares and masks.

    A probe sees all registers and inputs that feed one wire, in two cycles in a row. In the first
    ``cycles`` cycles, the distribution of what it sees must not depend on the secrets. Those are
    the inputs of shape :class:`Shared`, with new shares in each cycle. ``random`` names the fresh
    inputs, and ``hold`` those that keep one value; all others are public.

    It raises ``ValueError`` if a probe depends on more than 24 input bits.
    """
    check_range("cycles", cycles, 2)
    wires = Wiring.of(component, _names(component, random))
    held = dict.fromkeys(wires.netlist.inputs.get("rst", ()), 0)
    for port, value in (hold or {}).items():
        check_range(f"the value of {port}", value, 0, (1 << len(bits := wires.input(port))) - 1)
        held |= {bit: value >> place & 1 for place, bit in enumerate(bits)}
    if any(bit in held for pair in wires.secrets for bit in pair):
        raise ValueError("hold must not name a port with shares, whose secret would go unchecked")
    deadline, notes = time.monotonic() + timeout, [f"the first {cycles} cycles", NEW_SHARES]
    return _outcome(wires, lambda: check_every_probe(wires, cycles, held, deadline), notes)
