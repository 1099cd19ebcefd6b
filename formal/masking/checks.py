"""The checks, for any component."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence

from amaranth.lib import wiring

from mc_hw.checks import check_range, check_type
from mc_hw.garbage import uncollected
from mc_hw.tools.netlist import Bit

from ..kem.verdicts import Refuted
from ..runner import Outcome
from ..sby import TIMED_OUT
from .copies import check_redundancy, groups_of
from .graph import Graph, netlist_of
from .probes import check_every_probe
from .rules import check_rules
from .stopping import check_stopping
from .wiring import Wiring

SEEDED = "the generators have secret seeds"
RUNNING = f"{SEEDED}, and are running whenever a gadget holds a secret"
NEW_SHARES = "the inputs' shares and masks are uniform, and new in each cycle"
_FEWEST_SAMPLES = 1000


def unprotected(port: str) -> str:
    return f"unprotected until it is concealed: {port}"


def _check_component(component: wiring.Component) -> None:
    check_type("component", component, wiring.Component, "an Amaranth component")


def _names(argument: str, ports: Iterable[str]) -> list[str]:
    if isinstance(ports, str):
        raise TypeError(f"{argument} must be a list of port names, not a string")
    return list(ports)


def _outcome(check: Callable[[float], Iterable[str]], timeout: float) -> Outcome:
    """``check`` takes a deadline, and returns what it assumed."""
    start = time.monotonic()
    try:
        with uncollected():
            notes = tuple(check(start + timeout))
    except Refuted as error:
        return Outcome(result="fail", detail=str(error))
    except TimeoutError:
        return Outcome(result="unknown", detail=TIMED_OUT)
    return Outcome(result="pass", notes=notes, seconds=round(time.monotonic() - start, 1))


def _levels(wires: Wiring, hold: Mapping[str, int]) -> dict[Bit, int]:
    held = dict.fromkeys(wires.netlist.inputs.get("rst", ()), 0)
    for port, value in hold.items():
        check_range(f"the value of {port}", value, 0, (1 << len(bits := wires.input(port))) - 1)
        held |= {bit: value >> place & 1 for place, bit in enumerate(bits)}
    if any(bit in held for pair in wires.secrets for bit in pair):
        raise ValueError("hold must not name a port with shares, whose secret would go unchecked")
    if not held.keys().isdisjoint(wires.plain):
        raise ValueError("hold must not name a plain secret, which would go unchecked")
    return held


def check_shares(
    component: wiring.Component,
    *,
    random: Iterable[str] = (),
    plain: Iterable[str] = (),
    gated: bool = False,
    synthesized: bool = False,
    timeout: float = 600,
) -> Outcome:
    """Check that a masked component of any size keeps the rules under which gadgets compose.

    Its secrets are the inputs of shape :class:`Shared`, and those named in ``plain``, which may go
    only to :func:`conceal`. ``random`` names the inputs that are fresh in every cycle, as the masks
    of a :class:`Trivium` inside it are. With ``gated``, it also proves that no gadget takes a
    secret while such a generator is stopped, which it otherwise assumes. It includes
    :func:`check_copies`. With ``synthesized``, the check is of the netlist that Yosys makes for the
    Artix-7; run both.

    The outcome's ``detail`` names the wires that break a rule, and its ``notes`` have the reason of
    each :func:`unmask`. ``docs/masking.md`` has the rules.
    """
    _check_component(component)
    random, plain = _names("random", random), _names("plain", plain)
    with uncollected():
        wires = Wiring(netlist_of(component, synthesized=synthesized), component, random, plain)

    def check(deadline: float) -> Iterable[str]:
        check_rules(wires, deadline)
        check_redundancy(wires, deadline)
        if gated:
            check_stopping(wires, deadline)
        return [
            *sorted({f"unmasked: {role.reason}" for role in wires.roles.values() if role.reason}),
            *map(unprotected, plain),
            *[SEEDED if gated else RUNNING] * bool(wires.generators),
        ]

    return _outcome(check, timeout)


def check_copies(
    component: wiring.Component, *, synthesized: bool = False, timeout: float = 600
) -> Outcome:
    """Check the registers of each :func:`doubled` and :func:`voted` part of a component.

    Each copy is a register of its own, and stays equal or inverse to the others. Each alarm
    compares all its pairs and reaches an output, and a flip of a voted bit changes nothing that is
    stored or shown. With ``synthesized``, the check is of Yosys's netlist for the Artix-7.
    """
    _check_component(component)
    with uncollected():
        graph = Graph(netlist_of(component, synthesized=synthesized))
    if not groups_of(graph):
        raise ValueError("the component has no register that is doubled or voted")

    def check(deadline: float) -> Iterable[str]:
        check_redundancy(graph, deadline)
        return ()

    return _outcome(check, timeout)


def check_probes(
    component: wiring.Component,
    *,
    random: Iterable[str] = (),
    plain: Iterable[str] = (),
    hold: Mapping[str, int] | None = None,
    cycles: int = 3,
    timeout: float = 600,
) -> Outcome:
    """Try every probe on a small masked component, for all shares and masks.

    A probe sees all registers and inputs that feed one wire, in two cycles in a row. In the first
    ``cycles`` cycles, the distribution of what it sees must not depend on the secrets. Those are
    the inputs of shape :class:`Shared`, with new shares in each cycle. ``random`` names the fresh
    inputs, and ``hold`` those that keep one value; all others are public. Those in ``plain`` are
    secrets in the clear, and a probe that sees one of them directly is left out.

    It raises ``ValueError`` if a probe depends on more than 24 input bits.
    """
    _check_component(component)
    check_range("cycles", cycles, 2)
    random, plain = _names("random", random), _names("plain", plain)
    wires = Wiring(netlist_of(component), component, random, plain)
    held = _levels(wires, hold or {})

    def check(deadline: float) -> Iterable[str]:
        check_every_probe(wires, cycles, held, deadline)
        notes = [f"the first {cycles} cycles", NEW_SHARES, *map(unprotected, plain)]
        return notes + [RUNNING] * bool(wires.generators)

    return _outcome(check, timeout)


def sample_probes(
    component: wiring.Component,
    *,
    random: Iterable[str] = (),
    hold: Mapping[str, int | Sequence[int]] | None = None,
    cycles: int = 10,
    samples: int = 20_000,
    seed: int = 0,
    timeout: float = 600,
) -> Outcome:
    """Test every probe of :func:`check_probes` in ``samples`` simulated runs of a larger design.

    The secrets are zero in half of the runs and random in the rest. It fails if a G-test tells the
    halves apart for any probe in any cycle, which chance does once in 100,000 checks. A pass is
    evidence and no proof: of a probe that sees over 8 bits, only the number of ones is tested.

    A value in ``hold`` may be a list, with one for each cycle, of which the last stays. ``wipe`` is
    low unless it is named there. Other public inputs are drawn by ``seed``, alike for all runs.
    """
    from .samples import Simulated, check_sampled_probes  # SciPy is slow to import

    _check_component(component)
    check_range("cycles", cycles, 2)
    check_range("samples", samples, _FEWEST_SAMPLES)
    check_range("seed", seed, 0)
    wires = Simulated(component, _names("random", random))
    given = {**({"wipe": 0} if "wipe" in wires.netlist.inputs else {}), **(hold or {})}
    lists = {port: each if isinstance(each, Sequence) else [each] for port, each in given.items()}
    if not all(lists.values()):
        raise ValueError("a list in hold must have a value")
    held = [
        _levels(wires, {port: each[min(cycle, len(each) - 1)] for port, each in lists.items()})
        for cycle in range(cycles)
    ]

    def check(deadline: float) -> Iterable[str]:
        check_sampled_probes(wires, held, samples, seed, deadline)
        return [f"{samples:,} sampled runs of the first {cycles} cycles", NEW_SHARES]

    return _outcome(check, timeout)
