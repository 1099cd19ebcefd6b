"""HQC's datapath: the units that its programs name."""

from collections.abc import Mapping, Sequence
from typing import Any

from amaranth.lib import data, wiring

from ... import gates
from ...gates._logic import ceil_div, count_up
from ...gates._remainder import RemainderSampler
from ...gates._scatter import Scatter
from ...gates._streams import transfer
from ...spec import HQCParameters
from .._datapath import Datapath
from .._ports import Op
from .._router import Unit
from .._schedule import Step
from .._verdict import Verdict
from ._adder import Adder
from ._config import HQCConfig
from ._steps import PUBLIC, SECRET, WORD_BITS


def _slotted(port: Any, field: str) -> Unit:
    """One of the multiplier's inputs; the job is the slot."""
    job = data.View(data.StructLayout({"slot": len(port.p.slot)}), port.p.slot)
    return Unit(port=port, data=port.p[field], job=job)


class HQCEngine(Datapath):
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
        self._add_buffer(PUBLIC)
        self._add_buffer(SECRET)
        self._add_sponge(config)
        adder = self._add_arithmetic(weights)
        if self._uses("random"):
            self._add_framer("random", self.random)
        if self._uses("secret_words"):
            self._add_framer("secret_words", self.secret_in)
        if self._uses("secret_parts"):
            self._add_sink_in_parts("secret_parts", self.secret_out)
        if self._uses("rejection"):
            self._add_key_sampler()
        if self._uses("constant_weight"):
            self._add_constant_weight_sampler()
        if self._uses("remainder"):
            self._add_remainder_sampler(max(weights))
        if self._uses("encoder"):
            self._add_encryption(adder)
        if self._uses("decoder"):
            self._add_decryption()

    def _add_arithmetic(self, weights: Sequence[int]) -> Adder:
        params = self._params
        multiplier = gates.SparseMultiplier(
            length=params.n,
            weights=weights,
            lanes=self._config.lanes,
            width=WORD_BITS,
            dense_slots=max(self._settings("dense", "slot")) + 1,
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
        self._units |= {
            "dense": _slotted(multiplier.dense, "data"),
            "sparse": _slotted(multiplier.sparse, "position"),
            "multiplier_cmd": Unit.of_commands(multiplier.cmd),
            "scatter": Unit.of_vectors(scatter.i),
            "adder_cmd": Unit.of_commands(adder.cmd),
            "addend": Unit.of_words(adder.stored),
            "adder": Unit.of_frames(adder.o),
        }
        return adder

    def _add_key_sampler(self) -> None:
        params = self._params
        sampler = gates.RejectionSampler(
            length=params.n, weight=params.w, draws=params.draws, vectors=2
        )
        self._part("rejection", sampler)
        self._units |= {
            "rejection_draws": Unit.of_words(sampler.i),
            "rejection": Unit.of_vectors(sampler.o),
        }

    def _add_constant_weight_sampler(self) -> None:
        params = self._params
        sampler = self._part(
            "constant_weight", gates.ConstantWeightSampler(length=params.n, weight=params.wr)
        )
        self._units |= {
            "weight_draws": Unit.of_words(sampler.i),
            "constant_weight": Unit.of_vectors(sampler.o),
        }

    def _add_remainder_sampler(self, weight: int) -> None:
        sampler = self._part("remainder", RemainderSampler(length=self._params.n, weight=weight))
        self._units |= {
            "remainder_draws": Unit.of_vectors(sampler.i),
            "remainder": Unit.of_vectors(sampler.o),
        }

    def _add_encryption(self, adder: Adder) -> None:
        params = self._params
        outer = self._part("rs_encoder", gates.ReedSolomonEncoder(params.rs))
        inner = self._part("rm_encoder", gates.ReedMullerEncoder(params.rm))
        wiring.connect(self._wires, outer.o, inner.i)
        wiring.connect(self._wires, inner.o, adder.code)
        self._units["encoder"] = Unit.of_words(outer.i)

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
        verdict = self._part("verdict", Verdict(width=WORD_BITS, words=words, key_words=key_words))
        self._units |= {
            "decoder": Unit.of_words(inner.i),
            "decoded": Unit(port=outer.o, data=outer.o.payload, last=message_end),
            "candidates": Unit.of_words(verdict.candidates),
            "differences": Unit.of_words(verdict.differences),
            "chosen": Unit.of_frames(verdict.o),
        }
