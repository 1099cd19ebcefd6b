"""A random generator for a core's ``random`` port."""

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...checks import check_range
from ...spec.randomness import DEFAULT_MIN_ENTROPY, STARTUP_SAMPLES, NoiseSource
from ..prim.logic import delay, gate
from ..prim.streams import transfer
from ..prim.wipe import Wipeable
from .drbg import WORD_BITS, HashDRBG
from .health import HealthTests

_MOST_REQUESTS = 1 << 20


class RandomGenerator(Wipeable):
    """Random words from a raw noise source: health tests, then Hash_DRBG over SHA3-256.

    The tests are the two of NIST SP 800-90B, and the generator is that of SP 800-90A. Nothing is
    certified, and nothing here can tell how much entropy your source has: measure that.

    Model: ``spec.randomness.HashDRBG``.
    Proofs: ``generator/*``, ``constant-time/generator``, ``wipe/bus/generator/*``.
    Throughput: 32 bytes in 758 cycles. It makes them before they are asked for.

    Parameters
    ----------
    sample_bits : int
        1 to 8. A sample enters the seed as one byte.
    min_entropy : float
        The bits of min-entropy that you claim for a sample, from 0.125 to ``sample_bits``. It sets
        the tests' cutoffs, and a seed has ``ceil(384 / min_entropy)`` samples.
    reseed_interval : int
        Requests of 32 bytes from one seed, 1 to 2^20.

    Attributes
    ----------
    entropy : In(stream), secret
        Raw samples. Always ready, but during a wipe and for a cycle after that or a reset.
    random : Out(stream), secret
        Words of 64 bits, for the port of that name of a core.
    alarm : Out(1), public
        A health test has failed. It stays until a reset or a wipe, and so long ``random`` is not
        valid: even a word on offer is withdrawn.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    Every sample is tested, whether it is needed or not. The first 1,024 are only tested, and the
    next are the first seed. A later seed has those that come once the last word of the one before
    is on offer. A sound source fails a test with probability 2^-40 for each sample or window.
    """

    def __init__(
        self,
        *,
        sample_bits: int = 8,
        min_entropy: float = DEFAULT_MIN_ENTROPY,
        reseed_interval: int = 1024,
    ) -> None:
        try:
            source = NoiseSource(sample_bits, min_entropy)
            check_range("reseed_interval", reseed_interval, 1, _MOST_REQUESTS)
        except (TypeError, ValueError):
            self._MustUse__silence = True  # one error is enough
            raise
        self._source, self._requests = source, reseed_interval
        super().__init__(
            {
                "entropy": In(stream.Signature(sample_bits)),
                "random": Out(stream.Signature(WORD_BITS)),
                "alarm": Out(1),
            },
            deepest_memory=HashDRBG.deepest_memory(source.seed_samples),
        )

    def _build(self, m: Module) -> None:
        tests = self._add(m, "tests", HealthTests(self._source))
        drbg = HashDRBG(seed_bytes=self._source.seed_samples, requests=self._requests)
        self._add(m, "drbg", drbg)
        wiring.connect(m, drbg.random, wiring.flipped(self.random))

        awake = Signal()
        m.d.sync += awake.eq(1)
        m.d.comb += self.entropy.ready.eq(awake & ~self.wipe)
        taken = delay(m, transfer(self.entropy), "taken", reset=True)
        sample = delay(m, gate(self.entropy.valid, self.entropy.payload), "sample", reset=True)
        tested = Signal(range(STARTUP_SAMPLES + 1))
        with m.If(taken & ~tested[-1]):
            m.d.sync += tested.eq(tested + 1)
        m.d.comb += [
            tests.valid.eq(taken),
            tests.sample.eq(sample),
            drbg.entropy.valid.eq(taken & tested[-1]),
            drbg.entropy.payload.eq(sample),
            drbg.wipe.eq(self.wipe | tests.failed),
        ]
        m.d.sync += self.alarm.eq(tests.failed)
