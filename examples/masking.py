"""Mask a component of your own, check it in three ways, and see two usual mistakes caught."""

from operator import and_

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from mc_hw.formal import check_probes, check_shares, sample_probes

from mc_hw.gates import Shared, masked_product


class AllOf(wiring.Component):
    """Whether three secret bits are all set, two cycles later."""

    x: In(Shared(3))
    fresh: In(4)
    y: Out(Shared(1))

    def __init__(self, mistake=None):
        self.mistake = mistake
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        a, b, c = ([share[n] for share in self.x] for n in range(3))
        first = masked_product(m, and_, a, b, self.fresh[:2], "first")
        later = [Signal(name=f"later{i}") for i in range(2)]
        m.d.sync += [later[i].eq(c[i]) for i in range(2)]
        if self.mistake == "a shortcut":
            m.d.sync += later[0].eq(c[0] ^ c[1])
        fresh = self.fresh[:2] if self.mistake == "thrift" else self.fresh[2:]
        m.d.comb += self.y.eq(masked_product(m, and_, later, first, fresh, "second"))
        return m


for mistake in (None, "a shortcut", "thrift"):
    rules = check_shares(AllOf(mistake), random=["fresh"])
    probes = check_probes(AllOf(mistake), random=["fresh"])
    samples = sample_probes(AllOf(mistake), random=["fresh"])
    print(f"With {mistake or 'no mistake'}:")
    print("  the rules:", rules.result, rules.detail)
    print("  every probe:", probes.result, probes.detail)
    print("  sampled probes:", samples.result, samples.detail)
    assert rules.result == probes.result == samples.result == ("fail" if mistake else "pass")
