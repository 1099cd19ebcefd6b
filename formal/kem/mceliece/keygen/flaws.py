"""What makes an attempt fail before its matrix does, and which attempt that is."""

from mc_hw.kem import Op
from mc_hw.kem.mceliece.program import ATTEMPT, FINISH_AHEAD

from ....logic.word import Word, some
from ...board import Board
from ...monitor import Monitor
from ...premises import G_FIRST
from ..locator import is_solving


def _is_flaw(p: Monitor) -> Word:
    """Two equal numbers in the sorter's frame, or a recurrence whose length is not t."""
    entry, g = p.scope("engine.sorter.o"), p.scope("engine.berlekamp_massey.o")
    moves, key = entry.valid & entry.ready, entry["payload.key"]
    earlier, is_first = p.ghost("earlier", len(key.bits)), p.ghost("is_first", 1, 1)
    earlier.set(key, moves)
    is_first.set(entry["payload.last"], moves)
    p.invariant(p.signal("engine.links.retries.previous") == earlier | ~is_first << len(key.bits))
    return moves & ~is_first & (key == earlier) | g.valid & ~g["payload.exact"]


def _solves_in_its_steps(p: Monitor, board: Board) -> Word:
    """Berlekamp-Massey has a frame from the end of one step until the next has taken it."""
    taking = some(link.taking for names, link in board.links.items() if names[0] == "recurrence")
    flags, has_frame = board.flags, []
    for fed, read in zip(board.steps("sequence"), board.steps("recurrence"), strict=True):
        is_unread = ~flags.begun[read] | flags.active[read] & taking
        p.invariant(flags.ended[fed] | is_unread)
        has_frame.append(flags.ended[fed] & is_unread)
    solving = is_solving(p, ours=False)
    p.invariant(solving == some(has_frame))
    return solving


def is_flawed(p: Monitor, board: Board, *, look_ahead: bool) -> Word:
    """Of the latest ATTEMPT: a flaw was seen in it or, looking ahead, in the program before."""
    hw, flags = p.scope("engine.links.retries"), board.flags
    flaw, solving = _is_flaw(p), _solves_in_its_steps(p, board)
    seen, before = p.ghost("seen", 1), p.ghost("seen_before", 1)
    seen.set(seen | flaw)
    seen.set(0, board.among(flags.start, Op.KEYGEN, ATTEMPT, FINISH_AHEAD))
    before.set(seen, board.among(flags.start, ATTEMPT))
    p.require("No flaw shows between programs", ~flaw, when=~flags.busy)

    def has(flag: str, unit: str) -> Word:
        return board.any(flag, unit, ATTEMPT)

    waiting, attempts = hw.next_flawed | hw.flaw, board.among(board.started, ATTEMPT)
    promoted = attempts & (has("ended", "promote") | ~flags.busy)
    around = board.among(board.started, Op.KEYGEN, Op.KEYGEN_AHEAD, FINISH_AHEAD)
    p.invariant(hw.flaw == p.past(flaw), flags.busy | ~hw.flaw)
    p.invariant(waiting == seen, when=around)
    if look_ahead:
        for flag in ("begun", "ended"):
            p.invariant(has(flag, "promote"), when=has(flag, "sequence"))
        p.invariant(hw.next_flawed == before, ~hw.flaw, ~seen, when=attempts & ~promoted)
        p.invariant(hw.flawed == before, waiting == seen, when=promoted)
        return before
    is_solved = has("ended", "sequence") & ~solving
    p.assume(G_FIRST, is_solved, when=has("ended", "polynomial"))
    p.invariant(is_solved, ~hw.flaw, when=has("begun", "promote"))
    p.invariant(~seen, when=around)
    p.invariant(waiting == seen, when=attempts & ~promoted)
    p.invariant(hw.flawed == seen, ~waiting, when=promoted)
    return seen
