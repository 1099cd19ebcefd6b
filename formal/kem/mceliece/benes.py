"""The contract of the Beneš network."""

from mc_hw.gates.permute import benes
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters

from ...logic.word import Word, choose, join, parity, select, some
from ..contract import FrameByFrame, Frames, Patience, Results, Watches, follows
from ..contracts.shapes import ahead_of, counter, stored
from ..monitor import Monitor, Scope
from ..ports import Port, whole
from ..watch import Watch
from .algebra import McElieceAlgebra

_HARDWARE = benes.BenesNetwork
_DRAIN = 4  # cycles from a group's read until its write waits at the memory


def _switch(place: Word, level: Word) -> Word:
    return place >> level + 1 << level | place & (1 << level) - 1


class BenesNetwork(FrameByFrame):
    """Follows one entry, which each layer moves by its distance if the entry's switch is set."""

    claim = "Each entry leaves at the place to which the switches of `spec.permutation` take it"
    mutants = (
        Mutant(_HARDWARE._build, "layer < bits - 1,", "layer < bits - 2,"),
        Mutant(_HARDWARE._build, "Mux(layer == 0,", "Mux((layer == 0) & (group != 3),"),
        Mutant(_HARDWARE._send, "read.en.eq(pipe.advance)", "read.en.eq(1)"),
    )

    def __init__(self, params: McElieceParameters, switches: int) -> None:
        self._m, self._switches = params.m, min(switches, params.q // 4)
        self._lane_bits, self._layers = self._switches.bit_length() - 1, 2 * params.m - 1
        self._groups = params.q // 2 // self._switches
        ports = {
            "i": Port("engine.benes.i", unit="control_bits", words=params.control_bytes),
            "o": Port("engine.benes.o", gives=True, unit="permuted", words=params.q),
        }
        super().__init__("benes", ports)

    def transact(self, algebra: McElieceAlgebra, frames: Frames) -> Results:
        return {"o": algebra.permutation(join(frames["i"].words, 8))}

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        i, o, m = ports["i"], ports["o"], self._m
        group, layer = counter(p, hw, "group", self._groups), counter(p, hw, "layer", self._layers)
        step = hw.routing & i.valid
        ends = [p.past(step & (group == self._groups - 1), age + 1) for age in range(_DRAIN)]
        draining, leaving = some(ends), hw.sending | hw.valid_in1 | o.valid
        level = select(layer, (min(n, 2 * m - 2 - n) for n in range(self._layers)))
        switches_done = (
            layer * self._groups + choose(draining, self._groups, group)
        ) << self._lane_bits
        is_whole = switches_done >> 3 == i.port.length({})
        p.invariant(
            hw.routing + sum(ends) + leaving == 1,
            hw.distance == 1 << level,
            hw.low == self._words_of(group, level)[0],
            i.word == choose(is_whole, 0, switches_done >> 3),
            i.lead(o) == is_whole | leaving,
        )
        p.invariant(group == 0, when=~hw.routing)
        p.invariant(layer == 0, when=leaving)
        for age, flag in enumerate(ends, 1):
            p.invariant(ahead_of(hw, "drained", _DRAIN - age) == flag)
            younger = (~p.past(step, each) for each in range(1, age))
            p.invariant(p.past(step, age), *younger, when=flag)

        entry = p.constant("tracked_entry", m)
        place = p.ghost("place", m, entry)
        switch = _switch(place, level)
        meets = step & (group == switch >> self._lane_bits)
        is_set = i.data.pick(switch % 8)
        place.set((place ^ is_set << level)[:m], meets)
        place.set(entry, o.ends)
        p.require(
            "a switch takes its own bit", i.word == (layer << m - 1 | switch) >> 3, when=meets
        )
        has_met = draining | (group > switch >> self._lane_bits)
        is_placed = leaving | (layer != 0) | has_met
        p.invariant(place == entry, when=~is_placed)

        for age in range(1, _DRAIN + 1):
            self._group_in_flight(p, hw, age, step, choose(draining, self._groups, group), level)
            its_group = p.past(group, age) == switch >> self._lane_bits
            p.invariant(p.past(meets, age) == p.past(step, age) & its_group)
        self._entry_in_flight(p, hw, meets, entry, place, level, is_set)
        in_flight = some(p.past(meets, age) for age in range(1, _DRAIN))
        word, lane = divmod(place, self._switches)
        held = [stored(hw / f"bank{n}", word >> 1).pick(lane, m) for n in range(2)]
        p.invariant(select(parity(word), held) == entry, when=is_placed & ~in_flight)

        self._send(p, hw, o, entry, place)
        follows(p, o, ports, whole("i"))
        return Patience(_DRAIN + 2 + 8 // self._switches)

    def _words_of(self, group: Word, level: Word) -> tuple[Word, Word]:
        """The two that a group of switches meets."""
        gap = choose(level < self._lane_bits, 0, level - self._lane_bits)[: len(level.bits)]
        low = (group >> gap << gap + 1 | group & (1 << gap) - 1)[: self._m - self._lane_bits]
        return low, (low | 1 << gap)[: self._m - self._lane_bits]

    def _group_in_flight(
        self, p: Monitor, hw: Scope, age: int, step: Word, done: Word, level: Word
    ) -> None:
        """It is among the layer's that are ``done``, and goes back to its own words."""
        stepped, group = p.past(step, age), p.past(hw.group, age)
        younger = sum(p.past(step, each) for each in range(1, age))
        p.invariant(group + younger + 1 == done, when=stepped)
        words = self._words_of(group, level)
        crossed = parity(words[0])
        for n in range(2):
            bank, address = hw / f"bank{n}", choose(crossed, words[1 - n], words[n]) >> 1
            if age == _DRAIN:
                p.invariant(bank.enable == stepped, ~stepped | (bank.address == address))
            else:
                p.invariant(ahead_of(hw, f"address{n}", 3 - age) == address, when=stepped)
        if age < _DRAIN:
            flag = hw.fetched_crossed if age == 1 else ahead_of(hw, "write_crossed", 3 - age)
            p.invariant(ahead_of(hw, "writing", 3 - age) == stepped, ~stepped | (flag == crossed))
        if age == 1:
            for number in range(2 * self._switches):
                start = hw[f"start#{number + 1}"]
                p.invariant(start == words[number // self._switches], when=stepped)

    def _entry_in_flight(
        self,
        p: Monitor,
        hw: Scope,
        meets: Word,
        entry: Word,
        place: Word,
        level: Word,
        is_set: Word,
    ) -> None:
        def among_two_words(x: Word) -> Word:
            side = x.pick(choose(level < self._lane_bits, self._lane_bits, level))
            return side << self._lane_bits | x % self._switches

        m, switch = self._m, _switch(place, level)
        for age, settings in ((1, hw.settings_in1), (2, hw.settings)):
            was_set = p.past(is_set, age)
            before = (place ^ was_set << level)[:m]
            p.invariant(settings.pick(switch % self._switches) == was_set, when=p.past(meets, age))
            if age == 2:
                found = hw.entries.pick(among_two_words(before), m)
            else:
                word, lane = divmod(before, self._switches)
                read = [hw[f"bank{n}.reads.0.data"].pick(lane, m) for n in range(2)]
                found = choose(hw.layer == 0, before, select(parity(word), read))
            p.invariant(found == entry, when=p.past(meets, age))
        p.invariant(hw.switched.pick(among_two_words(place), m) == entry, when=p.past(meets, 3))

    def _send(self, p: Monitor, hw: Scope, o: Watch, entry: Word, place: Word) -> None:
        m, fetched = self._m, o.word + o.valid
        sent = counter(p, hw, "sent", 1 << m)
        p.invariant(
            choose(hw.sending, sent, 1 << m) == fetched + hw.valid_in1,
            when=fetched + hw.valid_in1 + hw.sending,
        )
        p.invariant(sent == 0, when=~hw.sending)
        p.invariant(hw.sending | hw.valid_in1 | o.valid, when=o.word)
        p.invariant(hw.last_in1 == (fetched == (1 << m) - 1), when=hw.valid_in1)
        read = join([hw[f"bank{n}.reads.0.data"] for n in range(2)], m * self._switches)
        p.invariant(read.pick(hw.place, m) == entry, when=hw.valid_in1 & (fetched == place))
        p.promise(self.claim, o.data == entry, when=o.valid & (o.word == place))
