"""HQC's datapath: the units that its programs name."""

from collections.abc import Mapping, Sequence

from amaranth.lib import data, stream, wiring

from ... import gates
from ...gates.prim.logic import ceil_div, count_up
from ...gates.prim.streams import transfer
from ...gates.sampling.remainder import RemainderSampler
from ...gates.sampling.scatter import Scatter
from ...spec import HQCParameters
from ..engine.crossbar import UnitPort
from ..engine.microcode import Step
from ..engine.microcoded import MicrocodedEngine
from ..engine.rejection import ImplicitRejection
from ..engine.units import RANDOM, SCATTER
from ..shell.ports import Op
from . import units
from .adder import Adder
from .config import HQCConfig
from .units import DENSE, PUBLIC, SECRET, SPARSE, WORD_BITS


def _slotted(port: stream.Interface, field: str) -> UnitPort:
    """One of the multiplier's inputs; the job is the slot."""
    job = data.View(data.StructLayout({"slot": len(port.p.slot)}), port.p.slot)
    return UnitPort(port=port, data=port.p[field], job=job)


class HQCEngine(MicrocodedEngine):
    """Builds the units that ``programs`` use, and runs the programs on them.

    ``weights`` are those of the multiplier's sparse slots.
    """

    def __init__(
        self,
        params: HQCParameters,
        config: HQCConfig,
        programs: Mapping[Op | str, Sequence[Step]],
        weights: Sequence[int],
        width: int,
    ) -> None:
        super().__init__(programs, width)
        self._params, self._config = params, config
        self._add_scratchpad(PUBLIC)
        self._add_scratchpad(SECRET)
        self._add_sponge(config)
        adder = self._add_arithmetic(weights)
        if self._uses(RANDOM):
            self._add_framer(RANDOM, self.random)
        if self._uses(units.SECRET_WORDS):
            self._add_framer(units.SECRET_WORDS, self.secret_in)
        if self._uses(units.SECRET_PARTS):
            self._add_sink_in_parts(units.SECRET_PARTS, self.secret_out)
        if self._uses(units.REJECTION):
            self._add_key_sampler()
        if self._uses(units.CONSTANT_WEIGHT):
            self._add_constant_weight_sampler()
        if self._uses(units.REMAINDER):
            self._add_remainder_sampler(max(weights))
        if self._uses(units.ENCODER):
            self._add_encryption(adder)
        if self._uses(units.DECODER):
            self._add_decryption()

    def _add_arithmetic(self, weights: Sequence[int]) -> Adder:
        params = self._params
        multiplier = gates.SparseMultiplier(
            length=params.n,
            weights=weights,
            lanes=self._config.lanes,
            width=WORD_BITS,
            dense_slots=max(self._settings(DENSE.writer, "slot")) + 1,
        )
        self._part("multiplier", multiplier)
        scatter = self._part("scatter", Scatter(length=params.n, width=WORD_BITS))
        adder = self._part("adder", Adder(params))
        wiring.connect(self._wires, scatter.o, adder.scattered)
        self._wires.d.comb += [
            adder.product.valid.eq(multiplier.o.valid),
            adder.product.payload.eq(multiplier.o.p.data),
            multiplier.o.ready.eq(adder.product.ready),
        ]
        self.ports |= {
            DENSE.writer: _slotted(multiplier.dense, "data"),
            SPARSE.writer: _slotted(multiplier.sparse, "position"),
            units.MULTIPLIER_CMD: UnitPort.of_commands(multiplier.cmd),
            SCATTER: UnitPort.of_vectors(scatter.i),
            units.ADDER_CMD: UnitPort.of_commands(adder.cmd),
            units.ADDEND: UnitPort.of_words(adder.stored),
            units.ADDER: UnitPort.of_frames(adder.o),
        }
        return adder

    def _add_key_sampler(self) -> None:
        params = self._params
        sampler = gates.RejectionSampler(
            length=params.n, weight=params.w, draws=params.draws, vectors=2
        )
        self._part("rejection", sampler)
        self.ports |= {
            units.REJECTION_DRAWS: UnitPort.of_words(sampler.i),
            units.REJECTION: UnitPort.of_vectors(sampler.o),
        }

    def _add_constant_weight_sampler(self) -> None:
        params = self._params
        sampler = self._part(
            "constant_weight", gates.ConstantWeightSampler(length=params.n, weight=params.wr)
        )
        self.ports |= {
            units.WEIGHT_DRAWS: UnitPort.of_words(sampler.i),
            units.CONSTANT_WEIGHT: UnitPort.of_vectors(sampler.o),
        }

    def _add_remainder_sampler(self, weight: int) -> None:
        sampler = self._part("remainder", RemainderSampler(length=self._params.n, weight=weight))
        self.ports |= {
            units.REMAINDER_DRAWS: UnitPort.of_vectors(sampler.i),
            units.REMAINDER: UnitPort.of_vectors(sampler.o),
        }

    def _add_encryption(self, adder: Adder) -> None:
        params = self._params
        outer = self._part("rs_encoder", gates.ReedSolomonEncoder(params.rs))
        inner = self._part("rm_encoder", gates.ReedMullerEncoder(params.rm))
        wiring.connect(self._wires, outer.o, inner.i)
        wiring.connect(self._wires, inner.o, adder.code)
        self.ports[units.ENCODER] = UnitPort.of_words(outer.i)

    def _add_decryption(self) -> None:
        params, config = self._params, self._config
        inner = self._part(
            "rm_decoder", gates.ReedMullerDecoder(params.rm, points=config.rm_points)
        )
        outer = self._part(
            "rs_decoder", gates.ReedSolomonDecoder(params.rs, digit_bits=config.rs_digit_bits)
        )
        wiring.connect(self._wires, inner.o, outer.i)
        _, message_end = count_up(self._wires, params.k, transfer(outer.o), "decoded")
        words = ceil_div(params.n, WORD_BITS) + 8 * params.code_bytes // WORD_BITS
        key_words = params.sizes.shared_secret // 8
        self._add_rejection(ImplicitRejection(width=WORD_BITS, words=words, key_words=key_words))
        self.ports |= {
            units.DECODER: UnitPort.of_words(inner.i),
            units.DECODED: UnitPort(port=outer.o, data=outer.o.payload, last=message_end),
        }
