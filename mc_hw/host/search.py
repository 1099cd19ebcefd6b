"""The order in which the host tries baud rates, and what it says if none is answered."""

from collections.abc import Collection, Iterator, Sequence

from ..bus.serial.wire import DEFAULT_BAUD

# The first rate is the likeliest, so it has another turn after this many others.
_OTHERS_IN_A_ROW = 7
# The most that macOS's driver for FTDI bridges gives.
_PORTABLE_BAUD = 3_000_000


def one_pass(rates: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Each rate to try, and the factor on its wait."""
    first, *others = rates
    for turn, start in enumerate(range(0, max(1, len(others)), _OTHERS_IN_A_ROW)):
        yield first, 2**turn
        yield from ((rate, 1) for rate in others[start : start + _OTHERS_IN_A_ROW])


def advice(rates: Sequence[int], refused: Collection[int]) -> str:
    """What became of ``rates``, and what the user can do."""
    tried = [rate for rate in rates if rate not in refused]
    lines = [f"Tried {_listed(tried)} baud."] if tried else []
    if refused:
        lines.append(f"The port's driver refused {_listed(sorted(refused))} baud.")
    lines.append("Check that this is the board's port, and that its bitstream is by `mc-hw build`.")
    if len(rates) > 1:
        lines.append("A bitstream built for another rate needs `--baud` with that rate.")
    if DEFAULT_BAUD in refused:
        lines.append(f"This port cannot give the default: build with `--baud {_PORTABLE_BAUD}`.")
    return " ".join(lines)


def _listed(rates: Sequence[int]) -> str:
    return " / ".join(f"{rate:,}" for rate in rates)
