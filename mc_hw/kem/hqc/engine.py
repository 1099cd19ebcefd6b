"""HQC's datapath: the units that its programs name."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from operator import attrgetter
from typing import Any

from amaranth.lib import data, stream, wiring

from ... import gates
from ...gates.hqc.byte_rm_encoder import ByteReedMullerEncoder
from ...gates.hqc.segment_multiplier import SegmentMultiplier
from ...gates.hqc.serial_rm_decoder import SerialReedMullerDecoder
from ...gates.hqc.serial_rs_decoder import SerialReedSolomonDecoder
from ...gates.hqc.serial_rs_encoder import SerialReedSolomonEncoder
from ...gates.prim.levels import PerLevel
from ...gates.prim.logic import ceil_div, count_up
from ...gates.prim.streams import transfer
from ...gates.sampling.remainder import RemainderSampler
from ...gates.sampling.scatter import Scatter
from ...gates.sampling.serial import SerialSampler
from ...spec import HQCParameters
from ..engine.crossbar import UnitPort
from ..engine.microcoded import MicrocodedEngine
from ..engine.rejection import ImplicitRejection
from ..engine.units import RANDOM, SCATTER
from ..shell.ports import Op
from . import units
from .adder import Adder
from .config import HQCConfig
from .program import Programs
from .units import DENSE, SPARSE, Datapath


def _with_setting(port: stream.Interface, field: str, setting: str) -> UnitPort:
    """An input whose words carry the job beside their data."""
    job = data.View(data.StructLayout({setting: len(port.p[setting])}), port.p[setting])
    return UnitPort(port=port, data=port.p[field], job=job)


class HQCEngine(MicrocodedEngine):
    """Builds the units that the programs of ``commands`` use, and runs those programs on them.

    At each level, ``programs`` has those of each key slot.
    """

    def __init__(
        self,
        sets: PerLevel[HQCParameters],
        config: HQCConfig,
        programs: PerLevel[Sequence[Programs]],
        commands: Sequence[Op],
        width: int,
    ) -> None:
        steps: list[Any] = [{op: each.of(op) for op in commands} for each in chain(*programs)]
        super().__init__(steps[0], width, steps[1:], slots=len(programs.highest))
        self._sets, self._config, self._datapath = sets, config, Datapath.of(config)
        self._add_scratchpad(self._datapath.public)
        self._add_scratchpad(self._datapath.secret)
        if self._uses(self._datapath.keys.writer):
            self._add_scratchpad(self._datapath.keys)
        self._add_sponge(config, self._datapath.hash_bits)
        adder = self._add_arithmetic(programs.map(lambda slots: slots[0].weights))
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
            self._add_remainder_sampler(max(programs.highest[0].weights))
        if self._uses(units.POSITIONS):
            self._add_serial_sampler()
        if self._uses(units.ENCODER):
            self._add_encryption(adder)
        if self._uses(units.DECODER):
            self._add_decryption()

    def _sets_of(self, part: str) -> PerLevel[HQCParameters]:
        return replace(self._sets, level=self._local_level(part))

    def _constants(self, part: str, *names: str) -> list[PerLevel[Any]]:
        sets = self._sets_of(part)
        return [sets.map(attrgetter(name)) for name in names]

    def _add_multiplier(self, weights: PerLevel[Sequence[int]]) -> Any:
        [n] = self._constants("multiplier", "n")
        arguments: dict[str, Any] = {
            "length": n,
            "weights": [replace(n, values=slot) for slot in zip(*weights, strict=True)],
            "lanes": self._config.lanes,
            "dense_slots": max(self._settings(DENSE.writer, "slot")) + 1,
        }
        kind = SegmentMultiplier if self._datapath.word_bits == 8 else gates.SparseMultiplier
        return self._part("multiplier", kind(**arguments))

    def _add_arithmetic(self, weights: PerLevel[Sequence[int]]) -> Adder:
        width, [n] = self._datapath.word_bits, self._constants("scatter", "n")
        multiplier = self._add_multiplier(weights)
        scatter = self._part("scatter", Scatter(length=n, width=width))
        adder = self._part("adder", Adder(self._sets_of("adder"), width))
        wiring.connect(self._wires, scatter.o, adder.scattered)
        self._wires.d.comb += [
            adder.product.valid.eq(multiplier.o.valid),
            adder.product.payload.eq(multiplier.o.p.data),
            multiplier.o.ready.eq(adder.product.ready),
        ]
        self.ports |= {
            DENSE.writer: _with_setting(multiplier.dense, "data", "slot"),
            SPARSE.writer: _with_setting(multiplier.sparse, "position", "slot"),
            units.MULTIPLIER_CMD: UnitPort.of_commands(multiplier.cmd),
            SCATTER: UnitPort.of_vectors(scatter.i),
            units.ADDER_CMD: UnitPort.of_commands(adder.cmd),
            units.ADDEND: UnitPort.of_words(adder.stored),
            units.ADDER: UnitPort.of_frames(adder.o),
        }
        return adder

    def _add_key_sampler(self) -> None:
        n, w, draws = self._constants("rejection", "n", "w", "draws")
        sampler = gates.RejectionSampler(length=n, weight=w, draws=draws, vectors=2)
        self._part("rejection", sampler)
        self.ports |= {
            units.REJECTION_DRAWS: UnitPort.of_words(sampler.i),
            units.REJECTION: UnitPort.of_vectors(sampler.o),
        }

    def _add_constant_weight_sampler(self) -> None:
        n, wr = self._constants("constant_weight", "n", "wr")
        sampler = self._part("constant_weight", gates.ConstantWeightSampler(length=n, weight=wr))
        self.ports |= {
            units.WEIGHT_DRAWS: UnitPort.of_words(sampler.i),
            units.CONSTANT_WEIGHT: UnitPort.of_vectors(sampler.o),
        }

    def _add_remainder_sampler(self, weight: int) -> None:
        sampler = RemainderSampler(length=self._sets.highest.n, weight=weight)
        self._part("remainder", sampler)
        self.ports |= {
            units.REMAINDER_DRAWS: UnitPort.of_vectors(sampler.i),
            units.REMAINDER: UnitPort.of_vectors(sampler.o),
        }

    def _add_serial_sampler(self) -> None:
        kinds = set(self._settings(units.DRAWS, "key"))
        sampler = SerialSampler(self._sets_of("sampler"), keys=True in kinds, noise=False in kinds)
        self._part("sampler", sampler)
        self.ports |= {
            units.DRAWS: _with_setting(sampler.i, "data", "key"),
            units.POSITIONS: UnitPort.of_vectors(sampler.o),
        }

    def _add_encryption(self, adder: Adder) -> None:
        [rs], [rm] = self._constants("rs_encoder", "rs"), self._constants("rm_encoder", "rm")
        is_serial, has_bytes = self._config.rs_digit_bits == 0, self._datapath.word_bits == 8
        outer: Any = (SerialReedSolomonEncoder if is_serial else gates.ReedSolomonEncoder)(rs)
        inner: Any = (ByteReedMullerEncoder if has_bytes else gates.ReedMullerEncoder)(rm)
        self._part("rs_encoder", outer)
        self._part("rm_encoder", inner)
        wiring.connect(self._wires, outer.o, inner.i)
        wiring.connect(self._wires, inner.o, adder.code)
        self.ports[units.ENCODER] = UnitPort.of_words(outer.i)

    def _add_decoders(self) -> tuple[Any, Any]:
        [rm], [rs] = self._constants("rm_decoder", "rm"), self._constants("rs_decoder", "rs")
        points, digit_bits = self._config.rm_points, self._config.rs_digit_bits
        inner = (
            gates.ReedMullerDecoder(rm, points=points)
            if points > 1
            else SerialReedMullerDecoder(rm)
        )
        outer = (
            gates.ReedSolomonDecoder(rs, digit_bits=digit_bits)
            if digit_bits
            else SerialReedSolomonDecoder(rs)
        )
        return self._part("rm_decoder", inner), self._part("rs_decoder", outer)

    def _add_decryption(self) -> None:
        inner, outer = self._add_decoders()
        wiring.connect(self._wires, inner.o, outer.i)
        sets, width, key_width = (
            self._sets_of("verdict"),
            self._datapath.word_bits,
            self._datapath.secret_bits,
        )
        _, message_end = count_up(
            self._wires, sets.map(attrgetter("k")), transfer(outer.o), "decoded"
        )
        words = sets.map(lambda params: ceil_div(params.n, width) + 8 * params.code_bytes // width)
        key_words = 8 * sets.highest.sizes.shared_secret // key_width
        self._add_rejection(
            ImplicitRejection(width=width, words=words, key_words=key_words, key_width=key_width)
        )
        self.ports |= {
            units.DECODER: UnitPort.of_words(inner.i),
            units.DECODED: UnitPort(port=outer.o, data=outer.o.payload, last=message_end),
        }
