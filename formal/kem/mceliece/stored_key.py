"""The contract of the store of a peer's key: one bit of it, from its word to its bank."""

from collections.abc import Callable, Iterator
from typing import Any

from mc_hw.gates.goppa import stored_key
from mc_hw.kem.mceliece.engine import McElieceEngine
from mc_hw.mutants import Mutant

from ...logic.word import join, select, some
from ..board import Board
from ..contract import Contract, Frames, Patience, Results, Watches
from ..contracts.shapes import counted, delay_line, stored
from ..monitor import Monitor, Scope
from ..ports import Need, Place, Port, extent, whole
from ..premises import ONE_SUM
from ..task import Task
from ..watch import Watch, Wires
from .algebra import McElieceAlgebra
from .design import McElieceDesign
from .stored_sum import ADDS, CLAIM, SLAB, Entry, Sum

PEER_KEY = "peer's key"
"""The space of its bytes."""

_HARDWARE = stored_key.StoredKey
_OF_GLUE = Mutant(
    McElieceEngine._add_stored_key, "eq(listening & ", "eq((listening | drawn.p.last) & "
)


class StoredKey(Contract):
    claim = CLAIM
    mutants = (
        Mutant(
            _HARDWARE._build, "(index != readable)", "((index != readable) | self.positions.valid)"
        ),
        Mutant(_HARDWARE._access, "bank.read.data & ~bit)", "bank.read.data)"),
        Mutant(_HARDWARE._sum, "position >= self._rows", "position > self._rows"),
    )
    glue_mutants = (_OF_GLUE,)
    yields_to = ("fixed_weight",)

    def __init__(self, design: McElieceDesign) -> None:
        self._params = params = design.params
        bits = 8 * params.row_bytes
        self._banks = banks = next(n for n in (32, 16, 8) if bits % n == 0 and bits >= 3 * n)
        self._row_words, self._group = bits // banks, -(-min(params.rows, SLAB) // banks)
        self._slabs, name = -(-params.rows // SLAB), "engine.stored_key"
        words, keep = extent(params.syndrome_bytes, banks // 8)
        ports = {
            "key_job": Port("engine.peer_key_job", jobs=[{}], pulse=True, task="peer_key"),
            "key": Port(
                "engine.peer_key",
                unit="peer_key",
                job="key_job",
                words=params.rows * self._row_words,
            ),
            "asked": Port("engine.peer_columns", unit="peer_columns", jobs=[{}]),
            "positions": Port(
                f"{name}.positions", job="asked", words=params.t, overhears="fixed_weight"
            ),
            "o": Port(
                f"{name}.o", gives=True, unit="peer_sum", job="asked", words=words, keep=keep
            ),
        }
        super().__init__("stored_key", ports)

    def transactions(self) -> Iterator[tuple[list[str], Callable[[Any, Frames], Results]]]:
        yield from ((["key_job", "key"], self._store), (["asked", "positions"], self.transact))

    def _store(self, algebra: McElieceAlgebra, frames: Frames) -> Results:
        algebra.write(PEER_KEY, 0, [join(frames["key"].words, self._banks)])
        return {}

    def transact(self, algebra: McElieceAlgebra, frames: Frames) -> Results:
        """FixedWeight's positions differ, so their columns add up to the product with e."""
        [key], e = algebra.read(PEER_KEY, 0, 1), algebra.sparse(frames["positions"].words)
        return {"o": algebra.words(algebra.encode(key, e), self._banks // 8)}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        yield from {"key": [whole("key_job")], "o": [whole("asked")]}.get(role, [])

    def needs_to_end(self, role: str) -> list[Need]:
        return [whole("key", turn=-1)]

    def glue(self, p: Monitor, board: Board) -> None:
        hw, drawn = p.scope("engine"), Wires(p, Port("engine.fixed_weight.o", gives=True))
        [asks], flags = board.steps("peer_columns"), board.flags
        step = next(number for number in board.steps("fixed_weight") if number > asks)
        taking = flags.active[step] & board.links["fixed_weight", "scatter"].taking
        p.invariant(
            flags.begun[asks] == flags.begun[step],
            flags.active[asks] == flags.active[step] & ~p.past(flags.active)[step],
            hw["links.listening"] == taking & ~flags.active[asks],
        )
        p.promise(
            "The stored key overhears the positions of ENCAP_PEER, and no others",
            hw["stored_key.positions.valid"]
            == drawn.moves & flags.active[step] & flags.ended[asks],
            hw["stored_key.positions.payload"] == drawn.data,
            ~(drawn.moves & flags.active[asks]),
        )
        self._wiring(p, board.tasks["peer_key"], ours=True)

    @staticmethod
    def _wiring(p: Monitor, task: Task, *, ours: bool) -> None:
        is_wired = task.finished == p.signal("engine.stored_key.stored")
        (p.promise if ours else p.assume)("LOAD_PEER ends when the key is stored", is_wired)

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        params, key, asked, o = self._params, ports["key"], ports["asked"], ports["o"]
        task = Task(p, ports["key_job"], key, ours="finished")
        self._wiring(p, task, ours=False)
        p.assume(ONE_SUM, ~o.has_job, ~task.on, when=asked.valid)
        p.assume(ONE_SUM, ~o.has_job, when=task.on)
        p.invariant(ports["key_job"].lead(key) == task.under_way & ~task.fed, asked.lead(o) <= 1)
        p.invariant(~task.under_way, when=o.has_job)
        total = Sum(p, hw, params, asked.valid, o, self._keep(p, hw, key, task))
        return Patience(
            ADDS + 4,
            rank=join(total.rank),
            tasks={"key_job": task.under_way},
            quiet=~hw["positions.valid"],
            waits=o.has_job & (total.heard < params.t),
        )

    def _keep(self, p: Monitor, hw: Scope, key: Watch, task: Task) -> Entry:
        """A slab's rows form a group for each bank."""
        params, banks, row_words = self._params, self._banks, self._row_words
        counts = {"slab": self._slabs, "group": banks, "row": self._group, "column": params.columns}
        slab, turn, bit, column = (p.index(f"tracked_{name}", n) for name, n in counts.items())
        entry, (word, lane) = p.ghost("entry", 1), divmod(column, banks)
        tracked = Entry(slab, turn * self._group + bit, column, entry)
        row = tracked.row
        with p.looking_back(ADDS + 1):
            at, row_ends = counted(p, hw, "row_word", row_words, key.moves)
            current, _ = counted(p, hw, "row", params.rows, row_ends)
            within = current % SLAB
            p.invariant(
                hw.bit == 1 << (within % self._group)[: self._group.bit_length()],
                hw.turn == within // self._group,
                hw.first == current // SLAB * row_words,
            )
            entry.set(key.data.pick(lane), key.moves & (current == row) & (at == word))
            address = (slab * row_words + word) * banks + lane
            memories = [hw / f"bank{n}" for n in range(banks)]
            for memory in memories:
                memory.zeroed("copy0")
            held = select((lane + turn) % banks, [stored(each, address) for each in memories])
            p.invariant(held.pick(bit) == p.past(entry, 2), when=row < params.rows)
        p.invariant(key.word == current * row_words + at)
        ending = [p.past(key.ends, age) for age in (1, 2, 3)]
        p.invariant(join([flag for _, flag in delay_line(hw, "written", 3)]) == join(ending))
        p.invariant(task.fed == sum(ending))
        for age in (1, 2, 3):
            is_on = task.under_way & ~p.word(some(ending[age:]))
            p.invariant(is_on, when=p.past(key.valid, age))
        return tracked
