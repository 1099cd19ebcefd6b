"""The constant-time check, for any component."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from amaranth import Value
from amaranth.lib import wiring

from mc_hw.tools.netlist import flat_ports

from .independence import Ports, require_independence
from .proof import Induction, Proof
from .runner import Outcome, run_proof


def _port(component: wiring.Component, name: str) -> Value:
    """A port or a field of one, such as ``i.payload.data``."""
    ports = flat_ports(component)
    port = next((port for port in ports if f"{name}.".startswith(f"{port}.")), None)
    if port is None:
        raise ValueError(f"a port must be one of {', '.join(ports)}, not {name!r}")
    value = component
    try:
        for part in name.split("."):
            value = value[int(part)] if part.isdecimal() else getattr(value, part)
    except (AttributeError, IndexError):
        raise ValueError(f"the port {port} has no part {name!r}") from None
    return Value.cast(value)


def timing_ports(
    component: wiring.Component, secret: Iterable[str], watch: Iterable[str] = ()
) -> Ports:
    """The ``secret`` ports, and every ``valid`` and ``ready`` output with those in ``watch``."""
    if isinstance(secret, str) or isinstance(watch, str):
        raise TypeError("secret and watch must be lists of port names, not strings")
    handshakes = [
        name
        for name, (flow, _) in flat_ports(component).items()
        if flow == wiring.Out and name.rpartition(".")[2] in ("valid", "ready")
    ]
    ports = Ports(
        secret={name: _port(component, name) for name in secret},
        watched={name: _port(component, name) for name in [*handshakes, *watch]},
    )
    if not ports.secret:
        raise ValueError("name at least one secret port")
    if not ports.watched:
        raise ValueError("the component has no valid or ready output: name the ports to watch")
    return ports


def check_constant_time(
    component: wiring.Component,
    *,
    secret: Iterable[str],
    watch: Iterable[str] = (),
    workdir: str | os.PathLike[str] | None = None,
    timeout: float = 600,
) -> Outcome:
    """Prove that a component's handshakes never depend on its ``secret`` inputs.

    Ports go by names such as ``"key"`` or ``"i.payload.data"``. Every ``valid`` and ``ready``
    output is watched, and so are the outputs in ``watch``. All other inputs are public.

    The outcome's ``result`` is ``"pass"``, ``"fail"``, or ``"unknown"`` after ``timeout`` seconds.
    On a failure, ``detail`` is the path from the secret to the port, and ``waveform`` is a file
    under ``workdir`` with a cycle in which two runs differ. The check is conservative: it lets a
    register that a secret can reach hold any value.
    """
    ports = timing_ports(component, secret, watch)
    proof = Proof(
        name="constant-time",
        kind="constant-time",
        claim="The watched ports do not depend on the secret ones",
        config=type(component).__name__,
        build=lambda h: require_independence(h, component, ports),
        method=Induction(0),
    )
    if workdir is not None:
        Path(workdir).mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix="mc-hw-constant-time-", dir=workdir))
    return run_proof(proof, scratch, seconds=timeout)
