"""The matrix's last step: one bit of the key, from its column to its row."""

from mc_hw.spec import McElieceParameters

from ....logic.word import Word, choose, join
from ...contracts.joiner import joins
from ...contracts.memories import Line
from ...contracts.shapes import counter, falling, stored
from ...monitor import Monitor
from ...watch import Watch

_CLAIM = "The words are the key's rows in turn, with zeros for padding"


class Transposer:
    """Of this key, so many ``bands`` have been asked for, and ``given`` columns of the latest.

    While that is ``streaming``, more are to come. The next key ``begins`` when this has left.
    """

    def __init__(
        self,
        p: Monitor,
        params: McElieceParameters,
        o: Watch,
        *,
        overlap: bool,
        begins: Word,
        bands: Word,
        streaming: Word,
        given: Word,
    ) -> None:
        self._p, self._params, self._hw = p, params, p.scope("engine.transposer")
        hw, self._overlap = self._hw, int(overlap)
        self._size = size = len(hw["i.payload"].bits)
        self._chunks = -(-params.columns // size)
        self._latency = size - 1 + (size - 1).bit_length()
        total = size * self._chunks + self._latency

        # The bands that have been pushed through the squares, are in memory, and may be read.
        pushes, taken = hw["i.valid"] | hw.flushing, counter(p, hw, "taken", total)
        ending = [p.past(pushes & (taken == total - 1), age) for age in (1, 2)]
        pushed = bands - (streaming | hw.flushing)
        self._written, self._counted = pushed - ending[0], pushed - sum(ending)
        p.invariant(
            hw.flushing == (taken >= params.columns),
            hw.flushing | (taken == given),
            ~(hw.flushing & streaming),
            hw.step == p.past(pushes),
            hw["count"] == choose(ending[0], total - 1, taken - hw.step),
            join([hw.stored_in1, hw.stored]) == join(ending),
            self._counted >= 0,
            sum(ending) <= 1,
        )
        p.invariant(~streaming, taken == 0, hw.step == ending[0], when=ending[0] | ending[1])

        self._row = p.index("tracked_row", params.rows)
        self._column = p.index("tracked_column", 8 * params.row_bytes)
        self._band, self._bit = self._row // size, p.ghost("key_bit", 1)
        is_ours = hw["i.valid"] & (bands == self._band + 1) & (given == self._column)
        self._bit.set(hw["i.payload"].pick(self._row % size), is_ours)
        self._bit.set(0, begins)
        p.invariant(~self._bit, when=self._column >= params.columns)
        self._first_half = p.ghost("first_half", self._overlap)
        if overlap:
            self._first_half.set(hw.half, begins)
        self._squares()
        self.rank = [
            *self._send(o, begins, bands),
            *falling(taken)[: len(taken.bits)] & -hw.flushing,
            hw.flushing,
        ]

    def _place(self, level: int) -> tuple[Word, Word]:
        """The bit's word and lane, after so many levels have exchanged a bit of each."""
        low, row, column = (1 << level) - 1, self._row % self._size, self._column
        return column >> level << level | row & low, row >> level << level | column & low

    def _squares(self) -> None:
        p, hw, count, lag = self._p, self._hw, self._hw["count"], 0
        is_ours, word = self._written == self._band, hw.column
        for level in range((self._size - 1).bit_length()):
            distance, line = 1 << level, Line(p, hw / f"line{level}", 1 << level)
            (time, lane), (later, other_lane) = self._place(level), self._place(level + 1)
            is_here = is_ours & (count == lag + time) & (hw.step if level == 0 else 1)
            p.invariant(word.pick(lane) == self._bit, when=is_here)
            for waits, entered, place in (
                (~time[level], time, lane),
                (later[level], later, other_lane),
            ):
                age = count - (lag + entered)
                held = line.at(age[: level + 1]).pick(place)
                p.invariant(held == self._bit, when=is_ours & waits & (age > 0) & (age <= distance))
            word, lag = hw[f"square{level}"], lag + distance + 1
        self._time, lane = self._place((self._size - 1).bit_length())
        p.invariant(word.pick(lane) == self._bit, when=is_ours & (count == lag + self._time))

    def _send(self, o: Watch, begins: Word, bands: Word) -> list[Word]:
        p, hw, params, size, chunks = self._p, self._hw, self._params, self._size, self._chunks
        advance, joiner = ~hw["o.valid"] | hw["o.ready"], p.scope("engine.key_joiner")
        step = (hw.waiting != 0) & advance
        chunk, row = counter(p, hw, "chunk", chunks), p.ghost("row", params.rows.bit_length())
        row.set(row + 1, step & (chunk == chunks - 1))
        row.set(0, begins)
        is_over = row == params.rows
        read = choose(is_over, -(-params.rows // size), row // size)
        p.invariant(
            row <= params.rows,
            counter(p, hw, "row", params.rows) == choose(is_over, 0, row),
            hw.waiting == self._counted - read,
            bands - read <= 1 + self._overlap,
        )
        p.invariant(row % size == 0, chunk == 0, when=(hw.waiting == 0) & ~is_over)
        p.invariant(chunk == 0, when=is_over)
        if self._overlap:
            halves = (self._first_half ^ each[0] for each in (self._counted, read))
            p.invariant(join([hw.half, hw.read_half]) == join(list(halves)))

        word, lane = divmod(self._column, size)
        half = (self._first_half ^ self._band[0])[: self._overlap]
        address = self._row % size | (half | word << self._overlap) * size
        memory, is_unread = hw / "bands", (row < self._row) | (row == self._row) & (chunk <= word)
        is_stored = (self._written > self._band) | (self._written == self._band) & (
            hw["count"] > self._latency + self._time
        )
        p.invariant(stored(memory, address).pick(lane) == self._bit, when=is_stored & is_unread)
        is_readable = (self._counted > self._band) & is_unread
        p.invariant(~memory.enable | (memory.address != address), when=is_readable)

        full, ours = size // 8, (row == self._row) & (chunk == word)
        tail = params.row_bytes - (chunks - 1) * full
        taken = p.ghost("joined", (params.rows * params.row_bytes).bit_length())
        moves, offset = hw["o.valid"] & hw["o.ready"], taken[:]
        taken.set(choose(hw["o.payload.last"], 0, taken + sum(hw["o.payload.keep"])), moves)
        p.invariant(taken < params.rows * params.row_bytes)
        has_all = joins(p, joiner, o, params.rows * params.row_bytes, taken)
        flags = [p.ghost("is_tracked", 1) for _ in range(2)]
        for flag, source in zip(flags, (flags[1], step & ours), strict=True):
            flag.set(source, advance)
        stages = (
            (hw["o.valid"], hw.row_ends, hw.last, hw["o.payload.data"]),
            (hw.valid_in1, hw.row_ends_in1, hw.last_in1, memory["reads.0.data"]),
        )
        for flag, (valid, row_ends, last, data) in zip(flags, stages, strict=True):
            offset += choose(valid, choose(row_ends, tail, full), 0)
            p.invariant(last == (offset == params.rows * params.row_bytes), when=valid)
            p.invariant(~is_unread, self._counted > self._band, when=flag)
            p.promise(_CLAIM, valid, data.pick(lane) == self._bit, when=flag)
        keep = choose(hw.row_ends, (1 << tail) - 1, (1 << full) - 1)
        p.promise(_CLAIM, hw["o.payload.keep"] == keep)
        has_left = has_all | ~o.has_job
        p.invariant(offset == choose(has_left, 0, row * params.row_bytes + chunk * full))
        p.invariant(is_over | (bands == 0) & ~o.has_job & (row == 0), when=has_left)
        p.invariant(o.has_job, when=has_all)
        return [*falling(chunk), *falling(row)]
