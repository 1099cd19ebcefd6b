"""The encoder's phases, and the ring in which each bit of e waits for its column of the key."""

from mc_hw.spec import McElieceParameters

from ...logic.word import Word, choose, select
from ..contract import Watches
from ..contracts.shapes import counter, stored
from ..monitor import Monitor, Scope


class Progress:
    """The key's next word begins in byte ``column`` of a ``row``.

    The turn at work may be the ``tracked`` one, and is the one after that of ``o`` while its final
    byte is ``leaving``. The ring has ``loaded`` words of e, out of ``steps``.
    """

    def __init__(self, p: Monitor, hw: Scope, ports: Watches, params: McElieceParameters) -> None:
        self.e, self.key, self.o = e, key, o = ports["e"], ports["key"], ports["o"]
        size = len(key.data.bits) // 8
        self.row = row = p.ghost("row", params.rows.bit_length())
        self.column = column = p.ghost("column", (params.row_bytes - 1).bit_length())
        wraps = column + size >= params.row_bytes
        row.set(choose(key.final, 0, row + wraps), key.moves)
        column.set(choose(key.final, 0, column + size - (params.row_bytes & -wraps)), key.moves)
        p.invariant(column < params.row_bytes, row * params.row_bytes + column == key.word * size)

        self.steps = -(-(params.rows + 8 * params.row_bytes) // (8 * size))
        self.loaded = counter(p, hw, "loaded", self.steps)
        self.leaving = o.valid & o.final
        self.tracked = o.turns_since_tracked + self.leaving == 0
        taking = hw.loading & (self.loaded < e.port.length({}))
        draining = ~hw.loading & ~hw.streaming
        self.rows_passed = choose(draining, params.rows, row)
        p.invariant(
            ~(hw.loading & hw.streaming),
            e.lead(o) == self.leaving + ~taking,
            e.word == choose(taking, self.loaded, 0),
            key.lead(o) == self.leaving + draining,
            counter(p, hw, "key_word", key.port.length({})) == key.word,
        )
        p.invariant(self.loaded == 0, when=~hw.loading)
        p.invariant(key.word == 0, when=~hw.streaming)


def _bit_in_ring(p: Monitor, hw: Scope, depth: int, place: Word) -> Word:
    """Of ``depth`` words, the oldest first."""
    line, (word, bit) = hw / "line", divmod(place, len(hw.oldest.bits))
    if "tail" not in line:
        stages = [line[f"stage{age}"] for age in reversed(range(depth - 1))]
        return select(word, [hw.oldest, *stages]).pick(bit)
    ring, bits = line / "ring", len(line.tail.bits)
    p.invariant(ring.address == (line.tail + depth - 3)[:bits], when=ring.enable)
    deeper = stored(ring, (line.tail + word - 2)[:bits])
    return choose(word == 0, hw.oldest, choose(word == 1, line.o, deeper)).pick(bit)


def check_ring(p: Monitor, hw: Scope, at: Progress, params: McElieceParameters) -> None:
    """Claims that ``tail`` has, for each bit of the key's word, e's bit for that column."""
    e, key, width, length = at.e, at.key, len(at.key.data.bits), 8 * params.row_bytes
    column, depth = p.index("tracked_column", length), -(-length // width)
    is_real, position = column < params.columns, params.rows + column
    word, lane = divmod(position, width)
    bit = is_real & e.capture("bit", word, e.data.pick(lane))

    # While it loads, the ring's words are e's, shifted so that the final column ends one.
    shifted = position + (at.steps * width - params.rows - length)
    distance = column - 8 * at.column
    distance = choose(distance < 0, distance + length, distance)[: length.bit_length()]
    place = choose(
        hw.loading, shifted + (depth - at.loaded) * width, distance + (depth * width - length)
    )
    entered = choose(hw.loading, shifted < at.loaded * width, hw.streaming)
    held = _bit_in_ring(p, hw, depth, place[: (depth * width).bit_length()])
    p.invariant(held == bit, when=at.tracked & entered)
    if "previous" in hw:
        is_previous = hw.loading & is_real & (word + 1 == at.loaded)
        p.invariant(hw.previous.pick(lane) == bit, when=at.tracked & is_previous)
    p.require("the key comes after the whole of e", e.lead(key) > 0, when=key.moves)
    p.require(
        "each bit of the key meets its bit of e, and padding meets zero",
        hw.tail.pick(distance % width) == bit,
        when=key.moves & key.tracked & (distance < width),
    )
