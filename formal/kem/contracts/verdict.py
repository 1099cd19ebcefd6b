"""The contract of the implicit rejection."""

from collections.abc import Iterator

from mc_hw.kem.engine.rejection import ImplicitRejection
from mc_hw.mutants import Mutant

from ...logic.word import choose
from ..algebra import Algebra
from ..contract import Contract, Frames, Patience, Results, Watches, follows
from ..monitor import Monitor, Scope
from ..ports import Need, Place, Port, whole
from .shapes import counter, stored


class Verdict(Contract):
    claim = "It gives the first candidate if every difference is zero, and else the second"
    mutants = (
        Mutant(
            ImplicitRejection._build,
            'checking & delay(m, groups, "groups").any()',
            'checking & comparing & delay(m, groups, "groups").any()',
        ),
    )

    def __init__(self, key: int, *, compared: int) -> None:
        """The words in a candidate, and those of the differences."""
        self._key, self._compared = key, compared
        name = "engine.verdict"
        ports = {
            "candidates": Port(f"{name}.candidates", unit="candidates", words=2 * key),
            "differences": Port(f"{name}.differences", unit="differences", words=self._compared),
            "o": Port(f"{name}.o", gives=True, unit="chosen", words=key),
        }
        super().__init__("verdict", ports)

    def transact(self, algebra: Algebra, frames: Frames) -> Results:
        differs, keys = algebra.any_set(frames["differences"].words), frames["candidates"].words
        return {"o": [choose(differs, keys[self._key + i], keys[i]) for i in range(self._key)]}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        yield from (
            map(whole, ("candidates", "differences")) if role == "o" else [whole("o", turn=-1)]
        )

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        candidates, differences, o = ports["candidates"], ports["differences"], ports["o"]
        leaving = o.valid & o.final  # the next turn has begun behind it
        sent = counter(p, hw, "sent", self._key)
        p.invariant(
            sent == choose(leaving, 0, o.word + o.valid),
            candidates.lead(o) == leaving + ~hw.storing,
            differences.lead(o) == leaving + ~hw.comparing,
            counter(p, hw, "stored", 2 * self._key) == candidates.word,
            counter(p, hw, "compared", self._compared) == differences.word,
        )
        p.invariant(candidates.word == 0, when=~hw.storing)
        p.invariant(differences.word == 0, when=~hw.comparing)
        p.invariant(~hw.storing, ~hw.comparing, ~hw.checking, ~hw["keys.enable"], when=sent)
        p.invariant((hw["keys.address"] + 1) % (2 * self._key) == hw.stored, when=hw["keys.enable"])

        differs = p.ghost("differs", 1)
        so_far = differs & (differences.word != 0)
        differs.set(so_far | (differences.data != 0), differences.moves & differences.tracked)
        index = p.index("tracked_key_word", 2 * self._key)
        key_word = candidates.capture("key_word", index, candidates.data)
        rejected = hw.rejected | hw.checking & (hw.groups != 0)
        at_work = o.turns_since_tracked + leaving == 0
        p.invariant(~rejected, when=hw.comparing & (differences.word == 0))
        p.invariant(rejected == differs, when=at_work & differences.passed(0))
        p.invariant(stored(hw / "keys", index) == key_word, when=at_work & candidates.passed(index))

        follows(p, o, ports, whole("candidates"), whole("differences"))
        chosen = o.word + choose(differs, self._key, 0) == index
        p.promise(self.claim, ~chosen | (o.data == key_word), when=o.valid & o.tracked)
        return Patience(3)
