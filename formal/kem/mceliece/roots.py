"""The decoder's last step: from σ's roots to t probes."""

from collections.abc import Sequence

from mc_hw.spec import McElieceParameters

from ...logic.word import Word, choose, select
from ..contract import Watches, follows
from ..contracts.shapes import Queue, ahead_of, counter
from ..monitor import Monitor, Scope
from ..ports import whole
from ..premises import ONE_DECODING
from .field import product
from .sieve import Sieve
from .tables import Entry
from .wiring import Tasks

_LOOKS_UP = "Each word of the sieve is looked up as its tag times its lane's offset"
_CYCLES = 4  # from the sieve to the queues


def list_roots(
    p: Monitor,
    hw: Scope,
    ports: Watches,
    params: McElieceParameters,
    *,
    tasks: Tasks,
    scanned: Word,
    offsets: Sequence[int],
    positions: Entry,
) -> list[Word]:
    """Returns the rank. σ has no more than t roots, which the sieve's claims need."""
    job, missing, t, root = ports["polynomial_job"], ports["missing"], params.t, hw / "sieve.o"
    sieve = Sieve(p, hw / "sieve", "roots", count=t, depth=t)
    p.require("the sieve gets the flags", hw["sieve.i.payload"] == hw["zeros.payload"])
    p.becomes(_LOOKS_UP, hw.base, root["payload.tag"])
    p.promise(
        _LOOKS_UP,
        hw.offset == p.past(select(root["payload.lane"], offsets)),
        when=p.past(root.valid & (root["payload.lane"] < len(offsets))),
    )
    p.becomes(_LOOKS_UP, hw.lookup, product(params.field, hw.base, hw.offset))

    due = [ahead_of(hw, "due", _CYCLES - age) for age in range(1, _CYCLES + 1)]
    valid, real = due[-1][0], due[-1][1]
    pushed = p.ghost("pushed", t.bit_length())
    pushed.set(pushed + 1, valid)
    pushed.set(0, job.valid)
    index: Word = pushed
    for age, flags in reversed(list(enumerate(due, 1))):
        p.invariant(flags[0] == p.past(root.valid, age))
        p.invariant(
            tasks.search,
            flags[1] == p.past(root["payload.real"], age),
            flags[2] == (index == t - 1),
            when=flags[0],
        )
        index += flags[0]
    p.invariant(
        pushed < t, index == choose(scanned & ~sieve.closed, t, sieve.given), when=tasks.search
    )
    p.invariant(tasks.search, scanned, when=sieve.closed)
    p.invariant(positions.gives(p.past(hw.lookup), hw.position, tasks.bank), when=due[-2][0])
    claim = "a root's position is that in the table"
    p.promise(claim, positions.gives(p.past(hw.lookup, 2), hw.found, tasks.bank), when=valid)

    is_error = real & (hw.found < params.n)
    number, probe = p.index("tracked_root", t), p.ghost("root_probe", params.m + 1)
    lacks = p.ghost("lacks", 1)
    probe.set((hw.found | params.q) & -is_error, valid & (pushed == number))
    lacks.set(1, valid & ~is_error)
    lacks.set(0, job.valid)
    p.invariant(probe[: params.m] < params.n, hw.too_few == missing.has_job & lacks)
    for role in ("errors", "root_terms", "missing"):
        port = ports[role]
        p.assume(ONE_DECODING, ~port.has_job, when=job.valid)
        p.invariant(job.lead(port) <= 1, port.has_job | ~tasks.search)
        p.invariant(job.latest_job["roots"], tasks.search | (pushed == t), when=port.has_job)
        follows(p, port, ports, whole("polynomial"))
    for role, name in (("errors", "errors"), ("root_terms", "terms")):
        port, queue = ports[role], Queue(p, hw / f"{name}_queue")
        p.invariant(
            counter(p, hw, f"{name}_sent", t) == port.word,
            port.word + queue.count == choose(port.has_job, pushed, 0),
        )
        queue.each(lambda ahead, word, at=port.word: (at + ahead != number) | (word == probe))  # type: ignore[misc]
        is_right = port.data == probe[: len(port.data.bits)]
        claim = "word k is the k-th root's position if that is in the support, and else zero"
        p.promise(
            claim,
            is_right,
            port.data[: params.m] < params.n,
            when=port.valid & (port.word == number),
        )
    p.invariant(missing.valid == missing.has_job & ~tasks.search)
    p.promise("it says whether a word was no error", missing.data == lacks, when=missing.valid)
    return [*(flags[0] for flags in due[::-1]), *sieve.rank]
