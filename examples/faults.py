"""Flip bits in a component of your own: as it is, with its control doubled, and with it voted."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from mc_hw.faults import Scenario, Step, inject_faults
from mc_hw.gates import doubled, voted


class Rounds(wiring.Component):
    """The control: it is ``busy`` for eight cycles from ``start``, and then ``done`` for one."""

    start: In(1)
    busy: Out(1)
    done: Out(1)

    def elaborate(self, platform):
        m = Module()
        count = Signal(3)
        last = self.busy & (count == 7)
        m.d.sync += [count.eq(count + self.busy), self.done.eq(last)]
        m.d.sync += self.busy.eq((self.start | self.busy) & ~last)
        return m


class Scrambler(wiring.Component):
    """Scrambles a key. If its result left too early, that would be the key itself."""

    key: In(stream.Signature(64))
    o: Out(stream.Signature(64, always_ready=True))
    alarm: Out(1)

    def __init__(self, protection):
        self._protection = protection
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        if self._protection == "doubled":
            rounds, alarm = doubled(m, "rounds", Rounds)
            m.d.comb += self.alarm.eq(alarm)
        else:
            rounds = Rounds()
            m.submodules.rounds = voted(rounds) if self._protection == "voted" else rounds
        state = Signal(64)
        m.d.sync += state.eq(
            Mux(rounds.busy, state.rotate_left(7) + (state >> 3), self.key.payload)
        )
        m.d.comb += [rounds.start.eq(self.key.valid), self.key.ready.eq(~rounds.busy)]
        m.d.comb += [self.o.valid.eq(rounds.done), self.o.payload.eq(Mux(rounds.done, state, 0))]
        return m


KEY = 0x0123_4567_89AB_CDEF
# Two more cycles give an alarm its time.
step = Step(inputs={"key": [KEY]}, outputs={"o": 1}, cycles=2)
scenario = Scenario("scramble", step, secrets={"the key": KEY.to_bytes(8, "little")})

verdicts = {}
for protection in ("none", "doubled", "voted"):
    result = inject_faults(Scrambler(protection), [scenario], count=1000, alarm="alarm")
    print(f"{protection}: control {result.counts(kind='control')}")
    for run in result.findings[:1]:
        print(f"  {run.flip.name} in cycle {run.flip.cycle}: {run.detail}")
    verdicts[protection] = result.verdict

# The alarm comes a cycle after the word, so a doubled control must also hold back its outputs.
assert verdicts == {"none": "leaking", "doubled": "leaking", "voted": "none-found"}
