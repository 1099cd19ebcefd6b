"""The masked core's DECAPs in the bit-sliced simulator, with all that a campaign does for them.

It takes processor time, so other work on the machine changes the result little.
"""

import pickle
import time
from importlib import import_module
from typing import Any

from mc_hw.kem import HQC
from mc_hw.kem.choice import CoreChoice

_TEST, _SAMPLES = "decap/key", 8192


def measure(name: str = "hqc-1") -> dict[str, Any]:
    core = HQC(name, profile="masked")
    campaign = import_module("mc_hw.timing_tests.core").campaign_for(
        CoreChoice.of(core), power=True, pattern=_TEST, samples=_SAMPLES
    )
    campaign._prepare(is_local=True)
    start = time.process_time()
    tally = campaign._measure(_TEST, 0, False).tally
    received = pickle.loads(pickle.dumps(tally))
    result = received.result()
    tally.merge(received)
    seconds = time.process_time() - start
    circuit, decaps = campaign.model.circuit, sum(result.samples)
    return {
        "set": name,
        "gates": circuit.gates,
        "groups": len(circuit.groups),
        "cycles": len(result.t_by_point),
        "decaps": decaps,
        "result": result.result,
        "processor_seconds": round(seconds, 1),
        "decaps_per_processor_hour": int(round(3600 * decaps / seconds, -3)),
    }
