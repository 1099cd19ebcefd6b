"""A job that lasts until the unit says that it has finished, however long after its frame."""

from typing import Literal

from .monitor import Monitor
from .watch import Wires


class Task:
    """The rules between the sequencer's ``load`` and a unit's ``finished``; one is ``ours``.

    It is ``under_way`` from the cycle after its load to that in which it ``ends``, and ``on`` with
    the load too. It is ``fed`` from the cycle after its frame, if it has one.
    """

    def __init__(
        self, p: Monitor, job: Wires, frames: Wires | None, *, ours: Literal["load", "finished"]
    ) -> None:
        name, loads = job.port.name, ours == "load"
        self.job, self.finished = job, p.signal(f"{name}.finished")
        self.under_way = under_way = p.ghost(f"{name}.under_way", 1)
        self.fed = fed = p.ghost(f"{name}.fed", 1)
        self.on, self.ends = job.valid | under_way, under_way & self.finished
        fed.set(1, job.valid if frames is None else frames.moves & frames["last"])
        fed.set(0, self.ends)
        under_way.set(0, self.ends)
        under_way.set(1, job.valid)
        p.invariant(under_way | ~fed if frames else under_way == fed)

        job.clause("comes between tasks", ~under_way, when=job.valid, ours=loads)
        same = job.payload == p.past(job.payload)
        job.clause("keeps its job during the task", same, when=under_way, ours=loads)
        job.clause("has no job between tasks", job.payload == 0, when=~self.on, ours=loads)
        if frames is not None:
            job.clause("has one frame", under_way & ~fed, when=frames.valid, ours=loads)
        in_turn = f"{name} is finished only after its frame"
        (p.assume if loads else p.require)(in_turn, ~self.finished | fed, when=self.on)
