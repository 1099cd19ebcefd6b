"""That public frames pass the masked core's shell unchanged, and that no word outruns an alarm.

Each proof follows one piece, which the solver picks. What they assume of the shell's control is
among the claims of the proof in ``masked_ports``.
"""

from amaranth import Cat, Mux, Signal, Value

from mc_hw.gates.prim.logic import ceil_div, gate, or_all, select
from mc_hw.gates.prim.streams import final_keep, kept_bytes, transfer
from mc_hw.kem import Op
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.masked.shell_commands import ALARM_CYCLES
from mc_hw.kem.masked.shell_inputs import ENGINE_WIDTH
from mc_hw.kem.masked.shell_outputs import QUEUE_WORDS

from ..harness import Harness
from .masked_open_shell import OpenShell

# That may come from the latest cycle with `public_room` on.
WORDS_IN_FLIGHT = QUEUE_WORDS * 3 // 4 - 3


def _count(h: Harness, event: Value, restart: Value, most: int) -> Signal:
    count = Signal(range(2 * most + 2))
    h.m.d.sync += count.eq(gate(~restart, count + event))
    return count


def _of_start(h: Harness, start: Value, values: list[int]) -> Signal:
    """The value of the frame that has started last."""
    value = Signal(range(max(values) + 1))
    with h.m.If(start.any()):
        h.m.d.sync += value.eq(or_all(gate(bit, n) for bit, n in zip(start, values, strict=True)))
    return value


def _follow(h: Harness, arrives: Value, value: Value) -> Signal:
    followed = Signal(len(value))
    with h.m.If(arrives):
        h.m.d.sync += followed.eq(value)
    return followed


def _piece(word: Value, bits: int, index: Value) -> Value:
    """Piece ``index`` of a frame, from the word that has it."""
    count = len(word) // bits
    pieces = [word.word_select(n, bits) for n in range(count)]
    return select(index[: (count - 1).bit_length()], pieces)


def public_input(h: Harness, choice: CoreChoice) -> None:
    shell = OpenShell(h, choice)
    port, sink, scope = shell.core.public_in, shell.engine.public_in, shell.scope
    check, gears = scope.public_in, scope.gears.port
    inlet, width = check.port, choice.width
    bits = min(width, ENGINE_WIDTH)
    per_word, per_engine_word = width // bits, ENGINE_WIDTH // bits
    sizes = {Op.ENCAP: choice.sizes.public_key, Op.DECAP: choice.sizes.ciphertext}
    sizes = {op: size for op, size in sizes.items() if op in choice.ops}
    shell.state_control(h.assume)

    def of_frame(width: int) -> list[int]:
        return [ceil_div(size, width // 8) for size in sizes.values()]

    starts, is_live = inlet.start.any(), Signal()
    h.m.d.sync += is_live.eq((is_live | starts) & ~inlet.wipe & ~inlet.clear)
    words, due = (_of_start(h, inlet.start, of_frame(n)) for n in (width, ENGINE_WIDTH))
    most = max(of_frame(bits))
    came = _count(h, transfer(port) & check.feeding, starts, most)
    given = _count(h, transfer(sink), starts, most)
    index = h.constant(range(most))
    followed = _follow(
        h,
        transfer(port) & (came == index // per_word) & check.feeding,
        _piece(port.p.data, bits, index),
    )
    has_come = index // per_word < came
    offered = sink.valid & (given == index // per_engine_word)
    h.require(_piece(sink.payload, bits, index) == followed, when=offered & has_come)
    h.require(is_live & (given < due), when=sink.valid)
    h.require(given == due, when=is_live & ~check.feeding & ~sink.valid)
    h.require(check.feeding, when=is_live & transfer(port) & (came < words))

    entered = words - check.remaining
    chosen = [check.chosen == 1 << n for n in range(len(sizes))]
    pairs = zip(chosen, of_frame(width), of_frame(ENGINE_WIDTH), strict=True)
    h.invariant(~check.feeding, ~sink.valid, gears.slot == 0, when=~is_live)
    h.invariant(shell.has_consumed, when=is_live)
    h.invariant(
        or_all(bit & (words == ours) & (due == theirs) for bit, ours, theirs in pairs),
        check.remaining <= words,
        check.feeding == (check.remaining != 0),
        check.final == (check.remaining == 1),
        came <= entered,
        ~inlet.taking | (came == entered),
        when=is_live,
    )
    if width <= ENGINE_WIDTH:
        filled = (given + sink.valid) * per_engine_word + gears.slot
        is_full = given + sink.valid == due
        h.invariant(Mux(check.feeding, filled == entered, is_full), when=is_live)
        h.invariant(gears.slot == 0, when=sink.valid | ~check.feeding)
        waits = given == index // per_engine_word
    else:
        ahead, at = scope.gears.ahead, (entered - sink.valid) * per_word + gears.slot
        h.invariant(Mux(sink.valid | check.feeding, given == at, given == due), when=is_live)
        later = Cat((given + n < due) & (gears.slot + n < per_word) for n in range(1, per_word))
        h.invariant(ahead == later, entered != 0, given < due, when=sink.valid)
        h.invariant(gears.slot == 0, when=~sink.valid)
        waits = sink.valid & (index // per_word == entered - 1)
    h.invariant(_piece(scope.gathered, bits, index) == followed, when=is_live & waits & has_come)
    h.cover(offered & has_come & sink.payload.any())


def public_output(h: Harness, choice: CoreChoice) -> None:
    shell = OpenShell(h, choice)
    port, engine, scope, m = shell.core.public_out, shell.engine, shell.scope, h.m
    source, framer, counts, queue = engine.public_out, scope.public_out, scope.counts, scope.queue
    bits, drop = min(choice.width, ENGINE_WIDTH), framer.port.drop
    slots, per_engine_word = choice.width // bits, ENGINE_WIDTH // bits
    sizes = list(shell.frames("public_out").values())
    start, owes, staged = framer.port.start, framer.port.owes, counts.port.staged
    flying = Cat(counts.aged_in2, counts.aged_in1, counts.aged)  # not yet counted as checked
    shell.state_control(h.assume)

    pieces, due = (
        _of_start(h, start, [ceil_div(size, width // 8) for size in sizes])
        for width in (bits, ENGINE_WIDTH)
    )
    tail = _of_start(h, start, [final_keep(size, bits) for size in sizes])
    most = ceil_div(max(sizes), bits // 8)
    arrived = _count(h, source.valid & owes, start.any(), most)
    shown = _count(h, transfer(port), start.any(), most)
    unheeded = _count(h, source.valid, ~owes, QUEUE_WORDS)
    with m.If(engine.public_room & owes):
        m.d.sync += unheeded.eq(source.valid)
    h.assume((arrived < due) & (unheeded < WORDS_IN_FLIGHT), when=source.valid & owes)
    h.assume(~source.valid & ~flying.any(), when=start.any())

    index = h.constant(range(most))
    word = index // per_engine_word
    arrives = source.valid & owes & (arrived == word)
    followed = _follow(h, arrives, _piece(source.payload, bits, index))
    expected = kept_bytes(followed, Mux(index == pieces - 1, tail, 2 ** (bits // 8) - 1))
    # Since it came: the cycles, and whether an alarm came in time to concern it.
    age, is_suspect = Signal(range(ALARM_CYCLES + 3)), Signal()
    is_young = age <= ALARM_CYCLES
    m.d.sync += age.eq(Mux(arrives, 1, age + (age <= ALARM_CYCLES + 1)))
    m.d.sync += is_suspect.eq(Mux(arrives, engine.alarm, is_suspect | (is_young & engine.alarm)))
    has_come = word < arrived
    is_sound = has_come & ~is_young & ~is_suspect
    is_shown = port.valid & port.p.keep.any() & (shown == index // slots) & (index < pieces)
    h.require(is_sound, _piece(port.p.data, bits, index) == expected, when=is_shown)

    taken = pieces - framer.remaining
    fetched, checked = h.let(taken + staged), h.let(arrived - sum(flying))
    chosen = (
        (framer.chosen == 1 << n)
        & (pieces == ceil_div(size, bits // 8))
        & (due == ceil_div(size, ENGINE_WIDTH // 8))
        & (tail == final_keep(size, bits))
        for n, size in enumerate(sizes)
    )
    place = Cat(counts.next_piece if per_engine_word > 1 else Cat(), counts.port.tail)
    stored, head = h.let(arrived - fetched // per_engine_word), counts.port.head
    h.invariant(
        or_all(chosen),
        (framer.remaining != 0) & (framer.remaining <= pieces),
        framer.final == (framer.remaining == 1),
        taken == (shown + port.valid) * slots + framer.port.slot,
        (arrived <= due) & (sum(flying) <= arrived) & (fetched <= checked * per_engine_word),
        (head == arrived[: len(head)]) & (counts.checked == checked[: len(head)]),
        place == fetched[: len(place)],
        stored <= QUEUE_WORDS // 4 + 1 + unheeded,
        unheeded <= WORDS_IN_FLIGHT,
        when=owes,
    )
    h.invariant(framer.port.slot == 0, when=~framer.port.busy | (port.valid & owes))
    h.invariant(taken[: len(counts.port.piece)] == counts.port.piece, when=owes & staged)
    h.invariant(~staged, when=~owes & ~h.past(owes))
    is_here = owes & has_come
    h.invariant(age != 0, ~is_suspect | drop, when=is_here)
    for cycles in range(1, len(flying) + 1):
        h.invariant(age > cycles, when=is_here & (word < arrived - sum(flying[:cycles])))
    h.invariant(age >= ALARM_CYCLES + 1, when=is_here & (index < fetched))
    in_memory = _piece(queue["share0_copy0"].word(word), bits, index)
    h.invariant(in_memory == followed, when=is_here & (index >= fetched) & (age > 1) & ~drop)
    is_staged = is_here & staged & (index == taken) & ~drop
    h.invariant(_piece(queue.port.read.data, bits, index) == followed, when=is_staged)
    is_leaving = is_shown | (owes & (index < taken) & (shown == index // slots))
    h.invariant(is_sound, _piece(scope.leaving, bits, index) == expected, when=is_leaving)
    h.cover(is_shown & port.p.data.any())
