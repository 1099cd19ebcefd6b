"""The C driver's cycles on the VexRiscv of ``examples/soc``, beside those of a plain loop."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from examples.soc import soc
from mc_hw.kem.choice import CoreChoice, profiles_of
from mc_hw.spec import parameter_set

FIRMWARE = Path(__file__).absolute().with_suffix(".c")
RAM_BITS = 19


def parse(printed: str) -> dict[str, Any]:
    """The cycles of each way and operation. All must have ended well, and with the same secret."""
    lines = re.findall(r"^(\w+) (\w+) (\d+) (\d+) (\d+)$", printed, re.M)
    secrets = {secret for _, op, _, _, secret in lines if op.endswith("cap")}
    if len(secrets) != 1 or {error for *_, error, _ in lines} != {"0"}:
        raise RuntimeError(f"the firmware has failed:\n{printed}")
    found: dict[str, Any] = {}
    for way, op, cycles, *_ in lines:
        found.setdefault(way, {})[op] = int(cycles)
    return found


def measure(name: str) -> dict[str, Any]:
    params = parameter_set(name)
    choice = CoreChoice(params=params, config=profiles_of(params)["small"], width=32)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        soc.export(choice.build(), folder)
        soc.compile_firmware(FIRMWARE, folder, RAM_BITS)
        soc.verilate(folder, RAM_BITS)
        return parse(soc.simulate(folder))
