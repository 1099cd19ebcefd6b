"""The contract of the store of a peer's key: one bit of the key, and one of the sum."""

from collections.abc import Callable, Iterator
from typing import Any

from mc_hw.gates.goppa import stored_key
from mc_hw.kem.mceliece.engine import McElieceEngine
from mc_hw.mutants import Mutant

from ...logic.word import Word, choose, join, select, some
from ..board import Board
from ..contract import Contract, Frames, Patience, Results, Watches
from ..contracts.shapes import counted, counter, delay_line, falling, stored
from ..monitor import Monitor, Scope
from ..ports import Need, Place, Port, whole
from ..premises import FORM, ONE_SUM
from ..task import Task
from ..watch import Watch, Wires
from .algebra import McElieceAlgebra
from .design import McElieceDesign

PEER_KEY = "peer's key"
"""The space of its bytes."""

_HARDWARE = stored_key.StoredKey
_SLAB = 256
_ADDS = 6  # cycles from the step of a position until its column is added
_OF_GLUE = Mutant(
    McElieceEngine._add_stored_key, "eq(listening & ", "eq((listening | drawn.p.last) & "
)


class StoredKey(Contract):
    claim = "Each bit of the frame is the sum, over the positions, of its row of (I | T)"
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
        self._row_words, self._group = bits // banks, -(-min(params.rows, _SLAB) // banks)
        self._slabs, name = -(-params.rows // _SLAB), "engine.stored_key"
        words, keep = (
            -(-params.rows // banks),
            (2 << (params.syndrome_bytes - 1) % (banks // 8)) - 1,
        )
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
        slab, turn, bit = (
            p.index(f"tracked_{name}", count)
            for name, count in (("slab", self._slabs), ("group", self._banks), ("row", self._group))
        )
        place, column = turn * self._group + bit, p.index("tracked_column", params.columns)
        row = slab * _SLAB + place
        entry = self._keep(p, hw, key, task, row=row, column=column, place=(slab, turn, bit))

        heard, position = p.ghost("heard", params.t.bit_length()), hw["positions.payload"]
        hears = hw["positions.valid"]
        heard.set(heard + 1, hears)
        heard.set(0, asked.valid)
        p.assume(FORM, o.has_job, heard < params.t, position < params.n, when=hears)
        steps, rank = self._list(p, hw, o, heard)
        fetched, is_ours = p.past(hw.step), p.past(hw.step & (steps == slab), _ADDS)
        position = p.past(hw["listed.reads.0.data"], _ADDS - 1)
        adds = (hw.added ^ hw.partial).pick(place)
        for age in range(1, _ADDS + 1):
            p.invariant(o.has_job, when=p.past(hw.step, age))
        with p.looking_back(_ADDS + 1):
            is_still = ~p.word(some(p.past(key.valid, age) for age in range(1, _ADDS + 3)))
            p.promise(self.claim, ~adds, when=~p.past(fetched, _ADDS - 1))
            is_read = (position == params.rows + column) & (row < params.rows) & is_still
            in_identity = (position >= params.rows) | (adds == (position == row))
            p.promise(self.claim, in_identity, ~is_read | (adds == entry), when=is_ours)
        p.promise(self.claim, is_still, when=is_ours)
        for age in range(1, _ADDS + 1):
            writing = some(p.past(key.valid, n) for n in range(1, age + 3))
            p.invariant(~p.word(writing), when=p.past(hw.step, age))
        self._send(p, hw, o, steps, adds=adds & is_ours, row=row, place=(slab, place))
        return Patience(
            _ADDS + 4,
            rank=join(rank),
            tasks={"key_job": task.under_way},
            quiet=~hears,
            waits=o.has_job & (heard < params.t),
        )

    def _keep(
        self,
        p: Monitor,
        hw: Scope,
        key: Watch,
        task: Task,
        *,
        row: Word,
        column: Word,
        place: tuple[Word, Word, Word],
    ) -> Word:
        """Returns the key's bit in the ``row`` and the ``column``."""
        params, banks, row_words = self._params, self._banks, self._row_words
        (slab, turn, bit), (word, lane) = place, divmod(column, banks)
        entry = p.ghost("entry", 1)
        with p.looking_back(_ADDS + 1):
            at, row_ends = counted(p, hw, "row_word", row_words, key.moves)
            current, _ = counted(p, hw, "row", params.rows, row_ends)
            within = current % _SLAB
            p.invariant(
                hw.bit == 1 << (within % self._group)[: self._group.bit_length()],
                hw.turn == within // self._group,
                hw.first == current // _SLAB * row_words,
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
        return entry

    def _list(self, p: Monitor, hw: Scope, o: Watch, heard: Word) -> tuple[Word, list[Word]]:
        """Each slab takes the positions in turn. Returns the slab of a step, and the rank."""
        t, hears = self._params.t, hw["positions.valid"]
        with p.looking_back(_ADDS + 1):
            index, ends = counted(p, hw, "index", t, hw.step)
            slab, is_over = counted(p, hw, "slab", self._slabs, ends)
        self._is_listing = is_listing = p.ghost("is_listing", 1)
        is_listing.set(0, is_over)
        is_listing.set(1, p.signal("engine.peer_columns.valid"))
        p.invariant(
            heard <= t,
            hw.arrived == choose(is_listing, heard, 0),
            hw.readable == hw.arrived - p.past(hears),
            index <= hw.readable,
            is_listing | (slab == 0),
            o.has_job | ~is_listing,
        )
        p.invariant(heard == t, ~p.past(hears), when=(slab != 0) | o.has_job & ~is_listing)
        number, position = p.index("tracked_position", t), p.ghost("position", self._params.m)
        position.set(hw["positions.payload"], hears & (heard == number))
        listed = hw / "listed"
        p.invariant(stored(listed, number) == position, when=is_listing & (heard > number))
        p.invariant(listed.enable == p.past(hears), ~listed.enable | (listed.address + 1 == heard))
        is_read = hw.step & (index == number)
        p.becomes("A step has the next position", listed["reads.0.data"], position, when=is_read)
        self._ends = ends
        return slab, [*falling(index), *falling(slab), is_listing]

    def _send(
        self,
        p: Monitor,
        hw: Scope,
        o: Watch,
        slab: Word,
        *,
        adds: Word,
        row: Word,
        place: tuple[Word, Word],
    ) -> None:
        params, group, (own_slab, bit) = self._params, self._group, place
        ending = [p.past(self._ends, age) for age in range(1, _ADDS + 2)]
        for behind, flag in delay_line(hw, "summed", len(ending)):
            p.invariant(flag == ending[behind - 1])
        for behind, flag in delay_line(hw, "ending", _ADDS - 1):
            p.invariant(flag == ending[behind - 1])
        length, made = o.port.length({}), o.word + o.valid
        stepped = choose(o.has_job & ~self._is_listing, self._slabs, slab)
        sent = stepped - hw.due
        p.invariant(
            hw.closing == ending[_ADDS - 1],
            hw.due == sum(ending) + hw.sending,
            counter(p, hw, "sent", length) == choose(made == length, 0, made),
            hw.part < group if group > 1 else 1,
            sent >= 0,
        )
        part = hw.part if group > 1 else p.word(0)
        p.invariant(
            made == choose(sent == self._slabs, length, sent * group + part),
            hw.sending | (part == 0),
        )
        p.invariant(made < length, when=hw.due)

        total = p.ghost("total", 1)
        total.set(total ^ adds)
        total.set(0, p.signal("engine.peer_columns.valid"))
        # The slab whose columns are being added, and that whose sum is held.
        adding = stepped - sum(ending[:_ADDS])
        for age in range(1, _ADDS + 1):
            is_same = p.past(slab, age) == stepped - sum(ending[:age])
            p.invariant(is_same, self._is_listing | some(ending[:age]), when=p.past(hw.step, age))
            p.invariant(p.past(hw.step, age), when=ending[age - 1])
            p.invariant(
                p.past(hw.step & (slab == own_slab), age)
                == p.past(hw.step, age) & (p.past(slab, age) == own_slab)
            )
        p.invariant(~total, when=o.has_job & (adding < own_slab))
        p.invariant(hw.partial.pick(bit) == total, when=o.has_job & (adding == own_slab))
        p.invariant(~hw.partial.pick(bit), when=~o.has_job | (adding == self._slabs))
        is_held = (ending[-1] | hw.sending) & (sent == own_slab)
        p.invariant(hw.total.pick(bit) == total, when=is_held)
        word, lane = divmod(row, self._banks)
        is_right = o.data.pick(lane) == total & (row < params.rows)
        p.promise(self.claim, is_right, when=o.valid & (o.word == word))
