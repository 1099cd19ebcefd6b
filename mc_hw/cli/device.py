"""``--device``: the core that a command runs on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..host import Driver, LinkError, SerialDevice
from ..kem import Op
from ..kem.choice import CoreChoice, flag_of
from ..kem.hqc.config import MASKED
from ..kem.shell.ports import KEM_OPS
from .common import SIMULATOR, BadInput, simulate, working

# In the board's seconds: enough for dozens of attempts at the slowest KEYGEN.
_SIMULATED_TIMEOUT = 0.5


@dataclass(frozen=True)
class Target:
    """A running core, and how reports describe it."""

    driver: Driver
    title: str
    facts: dict[str, Any]


@contextmanager
def open_target(
    choice: CoreChoice, device: str, baud: int, needs: Iterable[Op]
) -> Iterator[Target]:
    """The simulator of ``choice``, or a board that can stand in for it in the operations ``needs``.

    A board with levels stands in for the set of each. A board is wiped afterwards.
    """
    if device == SIMULATOR:
        yield Target(simulate(choice), choice.title, choice.facts)
        return
    try:
        with _open_board(choice, device, baud) as board:
            ops = tuple(op for op in KEM_OPS if op in board.ops)
            built = replace(
                choice,
                ops=ops,
                width=board.width,
                export_key=board.export_key,
                key_format=board.key_format,
                key_slots=board.key_slots,
                peer_key=board.peer_key,
                batch=board.batch,
            )
            _check_board(f"the board on {device}", built, choice, tuple(needs))
            _check_levels(f"the board on {device}", board.levels, choice)
            if choice.masked and not board.masked:
                raise BadInput(f"the board on {device} was built without --profile masked")
            if choice.secret_shares != 1:
                raise BadInput("--secret-shares 2 is not for a board, whose link has no shares")
            title = (
                f"{built.params.name} ({built.params.revision}) on {device}, width {built.width}"
            )
            title += ", masked" * board.masked
            # A board tells no other profile.
            facts = built.facts | {
                "profile": MASKED if board.masked else None,
                "config": None,
                "levels": list(board.levels),
                "device": device,
                "baud": board.baud,
            }
            yield Target(Driver(board), title, facts)
    except LinkError as error:
        raise BadInput(str(error)) from error


def _open_board(choice: CoreChoice, device: str, baud: int) -> SerialDevice:
    if Path(device).suffix.lower() != ".bit":
        return SerialDevice(device, choice.params, baud=baud)
    from .simulated_board import simulated_port  # SciPy is slow to load

    with working(f"Decoding {device}"):
        port = simulated_port(Path(device))
    return SerialDevice(port, choice.params, baud=baud, timeout=_SIMULATED_TIMEOUT)


def _check_board(board: str, built: CoreChoice, choice: CoreChoice, needs: tuple[Op, ...]) -> None:
    if missing := [op.name.lower() for op in needs if op not in built.ops]:
        raise BadInput(
            f"{board} has no {' or '.join(missing)}: "
            f"it was built with --ops {','.join(built.facts['ops'])}"
        )
    if lacking := [name for name in choice.additions if name not in built.additions]:
        raise BadInput(f"{board} was built without {flag_of(lacking[0])}")
    if built.key_slots < choice.key_slots:
        raise BadInput(f"{board} has {built.key_slots} key slots, not {choice.key_slots}")
    if needs != (Op.ENCAP,) and built.key_format != choice.key_format:
        raise BadInput(
            f"{board} was built with --key-format {built.key_format}, not {choice.key_format}"
        )


def _check_levels(board: str, levels: tuple[int, ...], choice: CoreChoice) -> None:
    if missing := [str(level) for level in choice.levels if level not in levels]:
        built = f"with --levels {','.join(map(str, levels))}" if levels else "without --levels"
        raise BadInput(f"{board} has no level {' or '.join(missing)}: it was built {built}")
