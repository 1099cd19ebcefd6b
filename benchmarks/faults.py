"""A campaign of ``mc-hw faults``, which fails for a core that is not hardened."""

import json
import subprocess
import sys
from typing import Any

_FINDINGS = 1


def measure(*arguments: str) -> dict[str, Any]:
    command = [sys.executable, "-m", "mc_hw", "faults", *arguments, "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE)
    if done.returncode != _FINDINGS or "masked" in arguments:
        done.check_returncode()
    return json.loads(done.stdout)
