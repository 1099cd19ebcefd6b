"""HQC's datapath: the units that its programs name."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from amaranth import Module, ResetInserter, Signal
from amaranth.lib import data, wiring

from ... import gates
from ...gates._logic import ceil_div, count_up
from ...gates._scatter import Scatter
from ...gates._streams import transfer
from ...gates._wipe import Wipeable
from ...spec import HQCParameters
from .._buffer import Buffer, Framer
from .._ports import INPUTS, OUTPUTS, Op
from .._router import Router, Unit
from .._schedule import End, Region, Schedule, Step, Store
from .._shell import Engine
from .._verdict import Verdict
from ._adder import Adder
from ._config import HQCConfig
from ._steps import PUBLIC, SECRET, WORD_BITS

_Part = TypeVar("_Part", bound=Wipeable)


def _words(port: Any) -> Unit:
    """A sink that takes plain words."""
    return Unit(port=port, data=port.payload)


def _positions(port: Any) -> Unit:
    return Unit(port=port, data=port.p.position, last=port.p.last)


def _command(port: Any) -> Unit:
    return Unit(port=port, job=port.payload)


def _slotted(port: Any, field: str) -> Unit:
    """One of the multiplier's inputs; the job is the slot."""
    job = data.View(data.StructLayout({"slot": len(port.p.slot)}), port.p.slot)
    return Unit(port=port, data=port.p[field], job=job)


class HQCEngine(Engine):
    """Builds the units that ``programs`` use, and runs the programs on them."""

    def __init__(
        self,
        params: HQCParameters,
        config: HQCConfig,
        programs: Mapping[Op, Sequence[Step]],
        width: int,
    ) -> None:
        super().__init__(programs, width)
        self._params, self._config = params, config
        self._wires = Module()
        self._parts: dict[str, Wipeable] = {}
        self._schedule = self._part(
            "schedule", Schedule(list(programs.values()), in_turn=("random", *INPUTS))
        )
        self._units = {name: Unit.of_frames(getattr(self, name)) for name in (*INPUTS, *OUTPUTS)}
        self._add_buffer(PUBLIC)
        self._add_buffer(SECRET)
        self._add_sponge()
        adder = self._add_arithmetic()
        if self._uses("random"):
            self._add_framer("random", wiring.flipped(self.random))
        if self._uses("rejection"):
            self._add_key_sampler()
        if self._uses("encoder"):
            self._add_encryption(adder)
        if self._uses("decoder"):
            self._add_decryption()
        self.wipe_cycles = max(part.wipe_cycles for part in self._parts.values()) + 1

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for name, part in self._parts.items():
            m.submodules[name] = part
            m.d.comb += part.wipe.eq(self._local_wipe(m, name))
        Router(self._wires, self._schedule, self._units).build()
        m.submodules.links = ResetInserter(self._schedule.wipe)(self._wires)
        m.d.comb += [self._schedule.start.eq(self.start), self.busy.eq(self._schedule.busy)]
        return m

    def _part(self, name: str, part: _Part) -> _Part:
        self._parts[name] = part
        return part

    def _uses(self, unit: str) -> bool:
        return unit in self._schedule.units

    def _settings(self, unit: str, name: str) -> list[Any]:
        return [end.job[name] for end in self._schedule.ends(unit)]

    def _add_buffer(self, store: Store) -> None:
        def region(end: End | None) -> list[Region]:
            return [end.region] if end and end.region and end.region.store == store else []

        writes = [r for step in self._schedule.steps for r in region(step.sink)]
        reads: dict[str, list[Region]] = {}
        for step in self._schedule.steps:
            if step.source and region(step.source):
                reads.setdefault(step.source.unit, []).extend(region(step.source))
        buffer = self._part(store.name, Buffer(store, writes, reads))
        self._units[f"{store.name}_writer"] = Unit.of_frames(
            buffer.i, job=buffer.job, load=buffer.load, finished=buffer.finished
        )
        for name, reader in buffer.readers.items():
            self._units[name] = Unit.of_frames(reader.o, job=reader.job, load=reader.load)

    def _add_framer(self, name: str, words: Any) -> None:
        framer = self._part(name, Framer(len(words.payload)))
        wiring.connect(self._wires, words, framer.i)
        self._units[name] = Unit.of_frames(framer.o, job=framer.job, load=framer.load)

    def _add_sponge(self) -> None:
        sponge = gates.Sponge(
            functions=dict.fromkeys(self._settings("sponge_cmd", "function")),
            rounds_per_cycle=self._config.keccak_rounds,
            max_words=max(self._settings("sponge_cmd", "words")),
        )
        self._part("sponge", sponge)
        self._add_framer("sponge_out", sponge.o)
        # A message may come in parts. Only the final one's `last` ends it.
        job = Signal(data.StructLayout({"final": 1}))
        part_ends = Signal()
        self._wires.d.comb += sponge.i.p.last.eq(part_ends & job.final)
        self._units["sponge_cmd"] = _command(sponge.cmd)
        self._units["sponge_in"] = Unit(
            port=sponge.i, data=sponge.i.p.data, keep=sponge.i.p.keep, last=part_ends, job=job
        )

    def _add_arithmetic(self) -> Adder:
        params = self._params
        multiplier = gates.SparseMultiplier(
            length=params.n,
            weights=[params.w] * self._uses("rejection") + [params.wr] * self._uses("encoder"),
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
            "multiplier_cmd": _command(multiplier.cmd),
            "scatter": _positions(scatter.i),
            "adder_cmd": _command(adder.cmd),
            "addend": _words(adder.stored),
            "adder": Unit.of_frames(adder.o),
        }
        return adder

    def _add_key_sampler(self) -> None:
        params = self._params
        sampler = gates.RejectionSampler(
            length=params.n, weight=params.w, draws=params.draws, vectors=2
        )
        self._part("rejection", sampler)
        self._units |= {"rejection_draws": _words(sampler.i), "rejection": _positions(sampler.o)}

    def _add_encryption(self, adder: Adder) -> None:
        params = self._params
        sampler = self._part(
            "constant_weight", gates.ConstantWeightSampler(length=params.n, weight=params.wr)
        )
        outer = self._part("rs_encoder", gates.ReedSolomonEncoder(params.rs))
        inner = self._part("rm_encoder", gates.ReedMullerEncoder(params.rm))
        wiring.connect(self._wires, outer.o, inner.i)
        wiring.connect(self._wires, inner.o, adder.code)
        self._units |= {
            "weight_draws": _words(sampler.i),
            "constant_weight": _positions(sampler.o),
            "encoder": _words(outer.i),
        }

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
        verdict = self._part("verdict", Verdict(width=WORD_BITS, words=words))
        self._units |= {
            "decoder": _words(inner.i),
            "decoded": Unit(port=outer.o, data=outer.o.payload, last=message_end),
            "candidates": _words(verdict.candidates),
            "differences": _words(verdict.differences),
            "chosen": Unit.of_frames(verdict.o),
        }
