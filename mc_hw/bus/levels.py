"""The level that a core is at, as a front end learns it from the commands that it gives."""

from collections.abc import Mapping

from amaranth import Cat, Module, Signal

from ..gates.prim.logic import delay
from ..gates.prim.streams import transfer
from ..kem import KEM
from ..kem.shell.ports import LEVEL_OPS
from ..spec.catalog import Parameters

NO_LEVEL = 0


def sets_of(core: KEM) -> Mapping[int, Parameters]:
    """The set of each level, the highest first. A core without levels has ``NO_LEVEL``."""
    return getattr(core, "_levels", None) or {NO_LEVEL: core.params}


def follow_level(m: Module, core: KEM, level: Signal) -> Signal:
    """Keep ``level`` as the core's, with a bit for each lower one. Returns a pulse for a choice.

    ``m`` must be reset with the core, and for ZEROIZE too.
    """
    codes = Cat(core.cmd.payload == LEVEL_OPS[each] for each in sets_of(core))
    asked = delay(m, codes, "level_asked", reset=True)
    chosen = delay(m, transfer(core.cmd) & codes.any(), "level_chosen", reset=True)
    with m.If(chosen):
        m.d.sync += level.eq(asked[1:])
    return chosen
