"""One run of the whole core under all its monitors, which shows that no claim is empty.

It starts where the wipe after power-up ends, or that which chooses the level, and gives each
command once, with stalls. Every claim must come to apply, and no claim or assumption may break.
"""

from collections.abc import Mapping, Sequence

from mc_hw.kem import Op
from mc_hw.kem.shell.ports import SLOT_OPS
from mc_hw.tools.netlist import Bit

from ..logic.gates import FALSE
from ..logic.simulation import final_values
from ..logic.word import Word, choose, join, select
from .contract import Part
from .monitor import Monitor
from .network import Network
from .verdicts import Refuted

_TAPS, _SEED = 0xD8 << 56, 0x9E3779B97F4A7C15  # of a maximal shift register
_CYCLE_BITS = 26


def _draws(p: Monitor, step: Word) -> Word:
    """Marsaglia's xorshift. The pieces of a shift register would recur, and fail every round."""
    state = p.ghost("draws", 64, _SEED)
    word = (state ^ state << 13)[:64]
    word ^= word >> 7
    state.set((word ^ word << 17)[:64], step)
    return state


def _use(p: Monitor, network: Network) -> Word:
    """Drive the core's inputs, all from registers. Returns that the final status has come."""
    last_slot = SLOT_OPS[: network.design.key_slots][-1:]
    commands = network.design.commands
    again = [op for op in commands if op is Op.KEYGEN_AHEAD]  # with a seed pending
    ops = [op.value for op in (*last_slot, *commands, *again)]
    noise = p.ghost("noise", 64, _SEED)
    noise.set(noise >> 1 ^ _TAPS & -noise[0])
    mostly = (piece != 0 for piece in noise.pieces(3))
    unpadded = min((rows.bits % 8 for rows in network.design.padded.values()), default=8)
    inputs = {n: p.drive(n) for n in p.core.inputs if n not in ("clk", "rst")}

    def moves(stream: str) -> Word:
        return p.signal(f"{stream}.valid") & p.signal(f"{stream}.ready")

    def count(stream: str, step: Word) -> Word:
        """Its value in the next cycle."""
        ghost = p.ghost(f"{stream}.count", _CYCLE_BITS)
        ghost.set(upcoming := choose(moves(stream), (ghost + 1)[:_CYCLE_BITS] & -step, ghost))
        return upcoming

    # After a command that wipes, the first status is still that one's.
    has_begun = p.ghost("has_begun", 1)
    has_begun.set(1, moves("cmd"))
    issued, ended = count("cmd", p.word(1)), count("status", has_begun)
    inputs["cmd__valid"].set(issued < len(ops))
    inputs["cmd__payload"].set(select(issued[:3], ops))
    for name in ("status", "public_out", "secret_out", "shared_out"):
        inputs[f"{name}__ready"].set(next(mostly))
    for name in ("random", "public_in", "secret_in"):
        valid, payload = inputs[f"{name}__valid"], inputs[f"{name}__payload"]
        wanted = next(mostly)
        free = ~valid | moves(name) | (name != "random") & moves("status")
        if name == "random":
            word = _draws(p, free)
        else:
            port, job = network.shell.port(name), {"op": select(ended[:3], ops)}
            size, length = len(p.core.nets(f"{name}.payload.keep")), port.length(job)
            last = count(name, ~payload[9 * size]) + 1 == length
            keep = choose(last, port.final_keep(job), (1 << size) - 1)
            data = join([byte[:unpadded] for byte in noise.pieces(8)] * 8, 8)[: 8 * size]
            word = data | keep << 8 * size | last << 9 * size
            wanted &= (length != 0) & ~p.signal("status.valid")
        valid.set(wanted, free)
        payload.set(word[: len(payload.bits)], free)
    return p.past(ended == len(ops), 2)  # what is noted of a cycle shows in the next


def check_witness(
    network: Network, parts: Sequence[Part], state: Mapping[Bit, int], deadline: float
) -> int:
    """Returns the cycles that the run takes."""
    p = Monitor(network.core, network.core.parts)
    done = _use(p, network)
    faults: dict[str, Word] = {}

    def ever(bit: int) -> Word:
        seen = p.ghost("seen", 1)
        seen.set(1, Word(p.circuit, [bit]))
        return seen

    def note(fault: str, found: Word) -> None:
        faults[fault] = found | faults.get(fault, 0)

    for part in parts:
        claims, assumptions, progress = len(p.claims), len(p.assumptions), len(p.progress)
        part.watch(p)
        for claim in (claim for claim in p.claims[claims:] if claim.kind != "invariant"):
            broken = p.circuit.and_(claim.when, claim.holds ^ 1)
            note(f"{part.part} breaks its claim: {claim.label}", ever(broken))
            if claim.when != FALSE:
                note(f"a claim about {part.part} never applies: {claim.label}", ~ever(claim.when))
        for premise, holds in p.assumptions[assumptions:]:
            note(f"what {part.part} assumes is broken: {premise}", ever(holds ^ 1))
        for each in p.progress[progress:]:
            note(f"{part.part} is never quiet", ~ever(each.quiet))
    cycles = p.ghost("cycles", _CYCLE_BITS + 1)
    cycles.set((cycles + 1)[: _CYCLE_BITS + 1])
    late = cycles[_CYCLE_BITS]
    faults = {"the commands do not end": late, **faults}
    p.close()
    flags = [found.nonzero for found in faults.values()]
    values = final_values(p, p.start(state), (done | late).nonzero, flags + cycles.bits, deadline)
    if found := [fault for fault, value in zip(faults, values, strict=False) if value]:
        raise Refuted(f"in a simulated run, {'; '.join(found[:5])}")
    return sum(bit << place for place, bit in enumerate(values[len(flags) :]))
