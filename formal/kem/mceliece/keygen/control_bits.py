"""The contract of the unit that finds the control bits: it follows ``control_route``."""

from mc_hw.gates.permute import control_bits, walks
from mc_hw.gates.permute.switch_table import SwitchTable
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters

from ....logic.machine import Ghost
from ....logic.word import Number, Word, choose, join, select, some
from ...contract import FrameByFrame, Frames, Patience, Results, Watches, follows
from ...contracts.phases import Phases
from ...contracts.shapes import counter, delay_line, falling, stored
from ...monitor import Monitor, Scope
from ...ports import Port, whole
from ...watch import Watch
from ..algebra import McElieceAlgebra
from .control_route import THEOREM, Walk, lanes_of, laps, switch_of
from .switch_table import switch_table

_LAP, _DRAIN, _SETTLE = 5, 10, 3
_LOADS = "The tables get π and its inverse"
_STEPS = "Each walk takes a step in each lap"
_FLAGS = "A walk looks for its own switches that have not been set in this level"


class ControlBits(FrameByFrame):
    claim = "Each bit is the setting that its level's walks gave its switch last"
    axioms = (THEOREM,)
    mutants = (
        Mutant(control_bits.BenesControlBits._build, "laps[2] - 1", "laps[2] - 2"),
        Mutant(control_bits.BenesControlBits._send, "read.en.eq(pipe.advance)", "read.en.eq(1)"),
        Mutant(walks.Walks._lowest_unset, " & ~just_set", ""),
        Mutant(SwitchTable._build, "(side == self._side)", "(side == self._side) | own.all()"),
    )

    def __init__(self, params: McElieceParameters) -> None:
        self._bits, self._width = params.m, control_bits.quickest_width(params.m)
        self._words, name = params.q // 2 // self._width, "engine.control_bits"
        words = (2 * params.m - 1) * self._words
        ports = {
            "i": Port(f"{name}.i", words=params.q),
            "o": Port(f"{name}.o", gives=True, unit="routed", words=words),
        }
        super().__init__("control_bits", ports)

    def transact(self, algebra: McElieceAlgebra, frames: Frames) -> Results:
        return {"o": algebra.control_bits(frames["i"].words).pieces(self._width)}

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        i, o, bits = ports["i"], ports["o"], self._bits
        level, turn = p.ghost("level", bits.bit_length()), p.ghost("turn", 3)
        with p.looking_back(_LAP + 2):
            phase, gap = self._schedule(p, hw, i, o, level, turn)
            self._walks(p, hw / "walks", i, phase, gap, turn)
            self._record(p, hw, o, phase, level)
        p.invariant(i.lead(o) == ~phase("load"))
        follows(p, o, ports, whole("i"))
        return Patience(3, rank=join([*falling(turn), *phase.rank, *falling(level)]))

    def _schedule(
        self, p: Monitor, hw: Scope, i: Watch, o: Watch, level: Ghost, turn: Ghost
    ) -> tuple[Phases, Word]:
        """The clock of a walk counts laps. Returns the gap too."""
        bits, q = self._bits, 1 << self._bits
        lengths: dict[str, Number] = {
            "load": q,
            "settle": _SETTLE,
            "walk": select(level, [laps(bits, 1 << n, self._width) for n in range(bits)]),
            "drain": _DRAIN,
            "copy": 2 * self._words,
            "send": 1,
        }
        phase, is_final_turn = Phases(p, lengths, q), turn == _LAP - 1
        phase.waits("load", unless=i.moves)
        phase.waits("walk", unless=is_final_turn)
        phase.go("load", "settle", i.moves)
        phase.go("settle", "walk", level != bits)
        phase.go("settle", "send", level == bits)
        phase.go("walk", "drain", is_final_turn)
        phase.go("drain", "copy")
        level.set(level + 1, phase.go("copy", "settle"))
        level.set(0, phase.go("send", "load", o.ends))
        turn.set(choose(is_final_turn, 0, turn + 1), phase("walk"))
        gap = choose(phase("settle"), (1 << level) >> 1, choose(phase("load"), 0, 1 << level))[
            :bits
        ]

        def during(name: str) -> Word:
            return choose(phase(name), phase.clock, 0)

        p.invariant(
            hw.gap == gap,
            join([hw.loading, hw.walking, hw.copying])
            == join([phase(n) for n in ("load", "walk", "copy")]),
            counter(p, hw, "point", q) == during("load"),
            i.word == during("load"),
            counter(p, hw, "turn", _LAP) == turn,
            counter(p, hw / "walks", "turn", _LAP) == turn,
            hw.lap == during("walk"),
            counter(p, hw, "copied", 2 * self._words) == during("copy"),
            counter(p, hw, "level", bits) == choose(level == bits, 0, level),
            phase("walk") | (turn == 0),
            level <= choose(phase("load"), 0, choose(phase("settle", "send"), bits, bits - 1)),
        )
        p.invariant(level == bits, when=phase("send"))
        for name, flag, cycles in (("drain", "drained", _DRAIN), ("settle", "settled", _SETTLE)):
            for behind, register in delay_line(hw, flag, cycles):
                p.invariant(register == phase.at(name, behind - 1))
        return phase, gap

    def _walks(self, p: Monitor, hw: Scope, i: Watch, phase: Phases, gap: Word, turn: Word) -> None:
        bits, width, inverse, pi = self._bits, self._width, hw / "inverse", hw / "pi"
        point, image = p.past(i.word), p.past(i.data)
        for table, side, at, entry in ((inverse, 0, image, point), (pi, 1, point, image)):
            switch_table(p, table, gap, side=side)
            p.promise(_LOADS, table.load == p.past(i.moves))
            p.promise(
                _LOADS, table.point[:bits] == at, table.entry[:bits] == entry, when=table.load
            )
            loading = some(p.past(table.load, age) for age in range(4))
            p.promise(_LOADS, ~p.word(loading), when=table.visit)

        walk = Walk(hw.x[:bits], hw.start, hw.active, hw.cursor if self._words > 1 else p.word(0))
        p.invariant(phase("walk") | phase("drain") & (phase.clock < _LAP), when=walk.active)
        p.promise(_STEPS, inverse.visit == walk.active, pi.visit == p.past(walk.active, 2))
        p.promise(_STEPS, inverse.point[:bits] == walk.x, when=inverse.visit)
        p.promise(_STEPS, pi.point == inverse.partner, when=pi.visit)
        before = Walk(*(p.past(each, _LAP - 1) for each in walk))
        after = before.after(
            pi.partner[:bits], p.past(hw.unset, 2), gap, width=width, words=self._words
        )
        goes = p.past(phase("walk"), _LAP - 1)
        p.becomes(_STEPS, walk.active, goes & after.active)
        p.becomes(_STEPS, walk.cursor, choose(goes, after.cursor, 0)[:bits])
        for now, then in ((walk.x, after.x), (walk.start, after.start)):
            p.becomes(_STEPS, now, then[:bits], when=goes & after.active)

        switch, is_set = p.constant("tracked_flag", bits - 1), p.ghost("flag", 1)
        word, lane = divmod(switch, width)
        sets = walk.active & (switch_of(walk.x, gap) == switch)
        is_set.set(1, sets)
        is_set.set(0, phase("load", "copy"))
        flag = stored(hw / "flags", word).pick(lane)
        p.invariant(flag == p.past(is_set), when=phase("walk", "drain"))
        p.invariant(
            ~flag, ~is_set, when=phase("settle") | phase("load", "copy") & (phase.clock > word)
        )
        ours = p.past(lanes_of(turn, gap, width), 2).pick(lane)
        looks = p.past(phase("walk") & (walk.cursor == word), 2)
        others = p.past(sets, 3) | p.past(sets, 4)  # no other walk sets this one's switches
        p.promise(
            _FLAGS, hw.unset.pick(lane) == ours & ~p.past(is_set), when=looks & ~(ours & others)
        )

    def _record(self, p: Monitor, hw: Scope, o: Watch, phase: Phases, level: Word) -> None:
        """One bit, from its switch to its word. The innermost layer is a tail."""
        bits, words, clock = self._bits, self._words, phase.clock
        layer, switch = (
            p.index("tracked_layer", 2 * bits - 1),
            p.constant("tracked_switch", bits - 1),
        )
        is_tail, (word, lane) = layer >= bits - 1, divmod(switch, self._width)
        own = choose(is_tail, 2 * bits - 2 - layer, layer)
        inverse, pi = hw / "walks.inverse", hw / "walks.pi"
        visits, point = (choose(is_tail, pi[name], inverse[name]) for name in ("visit", "point"))
        sets = visits & (level == own) & (switch_of(point[:bits], hw.gap) == switch)
        bit, known = p.ghost("control_bit", 1), p.ghost("is_set", 1)
        bit.set((point & hw.gap != 0) ^ is_tail, sets)
        known.set(1, sets)
        known.set(0, phase("load"))
        marks = [stored(hw / name, word).pick(lane) for name in ("heads", "tails")]
        in_level = (level == own) & ~phase("load")
        p.invariant(choose(is_tail, *marks[::-1]) == p.past(bit), when=in_level & p.past(known))
        p.invariant(~known, when=~phase("load") & ((level < own) | in_level & phase("settle")))

        number, layers = layer * words + word, hw / "layers"
        is_copied = phase("copy") & (clock > word + 1 + (words & -is_tail))
        is_late = (level == own + 1) & phase.at("settle", 0) & is_tail & (word == words - 1)
        is_stored = known & ~phase("load") & (in_level & is_copied | (level > own) & ~is_late)
        p.invariant(stored(layers, number).pick(lane) == bit, when=is_stored)

        length, fetched = o.port.length({}), o.word + o.valid
        issued = fetched + hw.valid_in1
        p.invariant(
            hw.sending == phase("send") & (issued < length),
            counter(p, hw, "sent", length) == choose(hw.sending, issued, 0),
            issued <= choose(phase("send"), length, 0),
            ~o.valid | (o["last"] == o.final),
        )
        p.invariant(hw.last_in1 == (fetched == length - 1), when=hw.valid_in1)
        is_next = hw.valid_in1 & (fetched == number) & known
        p.invariant(layers["reads.0.data"].pick(lane) == bit, when=is_next)
        p.promise(self.claim, o.data.pick(lane) == bit, when=o.valid & (o.word == number) & known)
