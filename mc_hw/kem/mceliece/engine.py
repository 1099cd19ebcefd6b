"""Classic McEliece's datapath: the units that its programs name."""

from collections.abc import Mapping, Sequence
from typing import Any

from amaranth import Cat, Const, Signal, Value
from amaranth.lib import data, stream, wiring

from ... import gates
from ...gates.goppa.columns import Columns
from ...gates.goppa.power_sequence import PowerSequence
from ...gates.goppa.stored_key import StoredKey
from ...gates.goppa.wide_evaluator import WideEvaluator
from ...gates.linalg.transposer import Transposer
from ...gates.permute.control_bits import quickest_width
from ...gates.prim.logic import count_up, delay, or_all
from ...gates.prim.resize import Joiner
from ...gates.prim.sieve import flags_layout
from ...gates.prim.streams import transfer
from ...gates.sampling.scatter import Scatter
from ...spec import McElieceParameters
from ...spec.mceliece.parameters import HASH_BYTES
from ..engine.crossbar import UnitPort
from ..engine.microcode import Step
from ..engine.microcoded import MicrocodedEngine
from ..engine.rejection import ImplicitRejection
from ..engine.units import RANDOM, SCATTER, Unit
from ..shell.ports import Op
from . import units
from .ciphertext_bits import EveryBit, FewerBits
from .complement import Complement
from .config import McElieceConfig
from .key_matrix import KeyMatrix
from .point_demux import PointDemux
from .program import ATTEMPT, FINISH, FINISH_AHEAD
from .retries import SORT_KEY_BITS, RetryController
from .root_finder import RootFinder
from .support_tables import SupportTables

_ELEMENT_BITS = 16  # as in a secret key


class McElieceEngine(MicrocodedEngine):
    """Builds the units that ``programs`` use, and runs the programs on them."""

    def __init__(
        self,
        params: McElieceParameters,
        config: McElieceConfig,
        programs: Mapping[Op | str, Sequence[Step]],
        width: int,
    ) -> None:
        super().__init__(programs, width)
        self._params, self._config = params, config
        self._add_scratchpad(units.TEXT)
        self._add_sponge(config)
        self._add_constant()
        for unit in (RANDOM, units.SECRET_WORDS):
            if self._uses(unit):
                self._add_framer(unit, getattr(self, unit.name))
        if self._uses(SCATTER):
            scatter = self._part("scatter", Scatter(length=params.n, width=64))
            self.ports[SCATTER] = UnitPort.of_vectors(scatter.i)
            self._add_framer(units.SCATTERED, scatter.o)
        if self._uses(units.ENCODER):
            self._add_encoder()
        if self._uses(units.PEER_KEY):
            self._add_stored_key()
        if self._uses(units.POLYNOMIAL):
            self._add_code()
        if self._uses(units.SYNDROME):
            self._add_decoder()
        if self._uses(units.INVERT):
            self._add_goppa_polynomial()
            self._add_retries(self._add_matrix())
        if self._uses(units.SECRET_PART):
            self._add_key_export()

    def _add_constant(self) -> None:
        job = Signal(data.StructLayout({"byte": 8}))
        port = stream.Signature(64).create(path=("constant",))
        self._wires.d.comb += [port.valid.eq(1), port.payload.eq(job.byte)]
        self.ports[units.CONSTANT] = UnitPort(
            port=port, data=port.payload, keep=Const(1, 8), last=Const(1), job=job
        )

    def _add_encoder(self) -> None:
        params = self._params
        sampler = gates.FixedWeight(
            length=params.n, weight=params.t, draws=params.tau, bits=params.m
        )
        encoder = gates.SyndromeEncoder(
            rows=params.rows, columns=params.columns, width=len(self.public_in.p.data)
        )
        self._sampler = self._part("fixed_weight", sampler)
        self._part("encoder", encoder)
        self._tap(self.random, sampler.i)
        self.ports |= {
            units.FIXED_WEIGHT_CMD: UnitPort.of_commands(sampler.cmd),
            units.FIXED_WEIGHT: UnitPort.of_vectors(sampler.o),
            units.ENCODER_E: UnitPort.of_words(encoder.e),
            units.ENCODER_KEY: UnitPort.of_words(encoder.key),
            units.ENCODER: UnitPort.of_frames(encoder.o),
        }

    def _add_stored_key(self) -> None:
        """It overhears the positions on their way to the scatter."""
        params, m, drawn = self._params, self._wires, self._sampler.o
        key = StoredKey(rows=params.rows, columns=params.columns, weight=params.t)
        self._part("stored_key", key)
        asked = Signal()
        listening = Signal()
        with m.If(asked | (transfer(drawn) & drawn.p.last)):
            m.d.sync += listening.eq(asked)
        m.d.comb += [
            key.positions.valid.eq(listening & transfer(drawn)),
            key.positions.payload.eq(drawn.p.position),
        ]
        self.ports |= {
            units.PEER_KEY: UnitPort.of_words(key.key, finished=key.stored),
            units.PEER_COLUMNS: UnitPort(load=asked),
            units.PEER_SUM: UnitPort.of_frames(key.o),
        }

    def _add_code(self) -> None:
        """The tables, what fills them, and Berlekamp-Massey."""
        params = self._params
        spans = {
            units.ALL_ONES: range(params.rows),
            units.INVERT: range(params.rows + params.spare_columns),
            units.MULTIPLY: range(params.rows, params.n),
            units.LIST_ORDER: range(params.q),
        }
        spans = {unit: span for unit, span in spans.items() if self._uses(unit)}
        ahead = self._uses(units.INVERT) and self._config.look_ahead
        self._tables = tables = SupportTables(params, list(spans.values()), ahead=ahead)
        self._walks = dict(zip(spans, tables.walk, strict=True))
        self._recurrence = recurrence = gates.BerlekampMassey(
            params.field, t=params.t, digit_bits=self._config.bm_digit_bits
        )
        self._part("tables", tables)
        self._add_evaluator()
        self._part("berlekamp_massey", recurrence)
        self._add_point_demux()
        self.ports |= {
            units.ORDER: UnitPort.of_words(tables.order, finished=tables.ordered),
            units.EXCHANGE: UnitPort.of_words(tables.exchange, finished=tables.exchanged),
            units.PROMOTE: UnitPort(load=tables.promote),
            units.SEQUENCE: UnitPort.of_words(recurrence.i, word_bits=_ELEMENT_BITS),
            units.RECURRENCE: UnitPort.of_vectors(recurrence.o, word_bits=_ELEMENT_BITS),
        }
        if self._uses(units.SORTED):
            self._add_sorter()
        if self._uses(units.PERMUTED):
            switches = min(self._config.switches, params.q // 4)
            network = self._part("benes", gates.BenesNetwork(bits=params.m, switches=switches))
            self.ports[units.CONTROL_BITS] = UnitPort.of_words(network.i)
            self.ports[units.PERMUTED] = UnitPort.of_vectors(network.o)

    def _add_evaluator(self) -> None:
        """Its values are weights for the tables, or else searched for roots."""
        params, config, m, tables = self._params, self._config, self._wires, self._tables
        job = Signal(data.StructLayout({"roots": 1}))
        searching = delay(m, job.roots, "finding_roots")
        evaluator: Any
        if config.wide_search and config.folds == 1 and self._uses(units.ROOTS):
            evaluator = WideEvaluator(params.field, degree=params.t)
            m.d.comb += evaluator.search.eq(searching)
            self._zeros, self._offsets = evaluator.zeros, evaluator.offsets
        else:
            evaluator = gates.PolynomialEvaluator(params.field, degree=params.t, folds=config.folds)
            zeros = stream.Signature(flags_layout(1, params.m), always_ready=True)
            self._zeros, self._offsets, value = zeros.create(path=("zeros",)), [1], evaluator.o
            m.d.comb += [
                value.ready.eq(1),
                self._zeros.valid.eq(value.valid & searching),
                self._zeros.payload.eq(Cat(value.p.value == 0, value.p.point, value.p.last)),
            ]
        self._part("evaluator", evaluator)
        self._roots_found = Signal()
        m.d.comb += [
            tables.values.valid.eq(evaluator.o.valid & ~searching),
            tables.values.payload.eq(evaluator.o.payload),
        ]
        finished = tables.weighed | self._roots_found
        self.ports[units.POLYNOMIAL] = UnitPort.of_words(
            evaluator.i, job=job, finished=finished, word_bits=_ELEMENT_BITS
        )

    def _add_point_demux(self) -> None:
        """A walk's points go straight to their consumer: the crossbar would add cycles."""
        m, points = self._wires, self._tables.points
        consumers: dict[str, list[Unit]] = {
            "syndrome": [units.TERMS, units.ALL_ONES],
            "columns": [units.INVERT, units.MULTIPLY],
            "control_bits": [units.LIST_ORDER],
        }
        walks = {name: walkers for name, walkers in consumers.items() if self._uses(walkers[0])}
        demux = self._link("point_demux", PointDemux(points.payload.shape(), len(walks)))
        wiring.connect(m, points, demux.i)
        self._terms_begin = Signal()
        starts: dict[Any, Value] = self._walks | {units.TERMS: self._terms_begin}
        for select, walkers in zip(demux.select, walks.values(), strict=True):
            m.d.comb += select.eq(or_all(starts.get(unit, 0) for unit in walkers))
        self._points = dict(zip(walks, demux.o, strict=True))

    def _add_sorter(self) -> None:
        params, m = self._params, self._wires
        mergers = min(self._config.mergers, params.m)
        self._sorter = sorter = self._part(
            "sorter",
            gates.Sorter(
                count=params.q, key_bits=SORT_KEY_BITS, value_bits=params.m, mergers=mergers
            ),
        )
        index, _ = count_up(m, params.q, transfer(sorter.i), "unsorted_index")
        m.d.comb += sorter.i.p.value.eq(index)
        self.ports[units.UNSORTED] = UnitPort(port=sorter.i, data=sorter.i.p.key)
        self.ports[units.SORTED] = UnitPort(
            port=sorter.o, data=sorter.o.p.value, last=sorter.o.p.last
        )

    def _add_decoder(self) -> None:
        params, m, tables = self._params, self._wires, self._tables
        self._syndrome = syndrome = gates.DoubleSyndrome(
            params.field, t=params.t, folds=self._config.folds, lends=self._uses(units.INVERT)
        )
        self._part("syndrome", syndrome)
        roots = self._part("roots", RootFinder(params, self._offsets))
        wiring.connect(m, self._zeros, roots.zeros)
        points, job = self._points["syndrome"], Signal(data.StructLayout({"hold": 1}))
        m.d.comb += [
            tables.lookup.eq(roots.lookup),
            roots.position.eq(tables.position),
            self._roots_found.eq(roots.finished),
            syndrome.i.valid.eq(points.valid),
            syndrome.i.payload.eq(Cat(points.payload, delay(m, job.hold, "holding"))),
            points.ready.eq(syndrome.i.ready),
        ]
        summed = delay(m, transfer(points) & points.p.last, "terms_taken", reset=True)
        sums = self._add_ciphertext_bits(syndrome.o)
        self._add_rejection(ImplicitRejection(width=_ELEMENT_BITS, words=difference_words(params)))
        self.ports |= {
            units.TERMS: _port_of_probes(
                tables.probes, job=job, load=self._terms_begin, finished=summed
            ),
            units.SYNDROME: UnitPort.of_vectors(sums, word_bits=_ELEMENT_BITS),
            units.ROOTS: UnitPort.of_vectors(roots.errors),
            units.ROOT_TERMS: _port_of_probes(roots.terms),
            units.WEIGHT: UnitPort.of_vectors(roots.missing, word_bits=_ELEMENT_BITS),
        }
        if params.confirmation:
            self._add_comparison()

    def _add_ciphertext_bits(self, sums: stream.Interface) -> stream.Interface:
        """Takes the sums of the terms, and returns the syndrome that they stand for."""
        params, m, halves = self._params, self._wires, self._uses(units.COUNTED)
        bits: Any = (FewerBits if halves else EveryBit)(rows=params.rows, bits=params.m)
        self._part("ciphertext_bits", bits)
        self.ports[units.RECEIVED] = UnitPort.of_words(bits.i)
        self.ports[units.RECEIVED_TERMS] = _port_of_probes(bits.o)
        if not halves:
            return sums
        complement = self._part("complement", Complement(bits=params.m, length=2 * params.t))
        wiring.connect(m, sums, complement.i)
        m.d.comb += [
            complement.complemented.eq(bits.complemented),
            complement.learning.eq(self._is_active(units.ALL_ONES)),
        ]
        walk = self._walks[units.ALL_ONES]
        self.ports[units.COUNTED] = UnitPort.of_words(bits.counted)
        self.ports[units.ALL_ONES] = UnitPort(load=walk, finished=complement.learned)
        return complement.o

    def _is_active(self, unit: Unit) -> Value:
        """That a step of this unit was active in the cycle before."""
        active = self._scoreboard.during(lambda step: unit in step.units)
        return delay(self._wires, active, f"{unit.name}_active", reset=True)

    def _add_goppa_polynomial(self) -> None:
        params = self._params
        # It runs once for each attempt, against many times for the matrix, so it may be narrower.
        folds = self._config.folds**2
        powers = PowerSequence(params.field, t=params.t, extension=params.extension, folds=folds)
        self._part("goppa_polynomial", powers)
        self.ports[units.BETA] = UnitPort.of_words(powers.i, word_bits=_ELEMENT_BITS)
        self.ports[units.POWERS] = UnitPort.of_vectors(powers.o, word_bits=_ELEMENT_BITS)

    def _add_matrix(self) -> KeyMatrix:
        """Points become columns, columns become bands of the key, and those leave by rows."""
        params, m, block = self._params, self._wires, self._config.block
        points, folds, paired = (
            self._points["columns"],
            self._config.folds,
            self._config.paired_fill,
        )
        matrix = self._part("matrix", KeyMatrix(params, block, folds, paired=paired))
        # A folded matrix takes longer between two bands than one needs to leave.
        rows = Transposer(rows=params.rows, columns=params.columns, size=block, overlap=folds == 1)
        self._part("transposer", rows)
        joiner = self._part("key_joiner", Joiner(block))
        powers: Any = (
            self._syndrome
            if self._uses(units.SYNDROME)
            else self._part("powers", Columns(params.field, params.t, folds))
        )
        wiring.connect(m, powers.column, matrix.columns)
        wiring.connect(m, matrix.o, rows.i)
        wiring.connect(m, rows.o, joiner.i)
        m.d.comb += [
            self._walks[units.INVERT].eq(matrix.wants_left),
            self._walks[units.MULTIPLY].eq(matrix.wants_right),
            powers.probe.valid.eq(points.valid),
            powers.probe.payload.eq(Cat(points.p.point, points.p.weight)),
            points.ready.eq(powers.probe.ready),
            # The first band waits until the tables have listed the order.
            matrix.room.eq(delay(m, rows.room & ~self._is_active(units.LIST_ORDER), "room")),
        ]
        pivots = stream.Signature(64).create(path=("pivots",))
        m.d.comb += [pivots.valid.eq(1), pivots.payload.eq(matrix.pivots)]
        self.ports |= {
            units.INVERT: UnitPort(load=matrix.invert, finished=matrix.inverted),
            units.PIVOTS: UnitPort.of_words(pivots, last=Const(1)),
            units.MULTIPLY: UnitPort(load=matrix.multiply, finished=matrix.multiplied),
            units.KEY: UnitPort.of_frames(joiner.o),
        }
        return matrix

    def _add_retries(self, matrix: KeyMatrix) -> None:
        batch = Op.KEYGEN_AHEAD in self.commands
        retries = self._link("retries", RetryController(batch=batch))
        ordered, g = self._sorter.o, self._recurrence.o
        self._wires.d.comb += [
            retries.keygen.eq(self._starts[Op.KEYGEN]),
            retries.running.eq(self._scoreboard.busy),
            retries.promote.eq(self._tables.promote),
            retries.ordered.valid.eq(transfer(ordered)),
            retries.ordered.payload.eq(Cat(ordered.p.key, ordered.p.last)),
            retries.degenerate.eq(g.valid & ~g.p.exact),
            retries.singular.eq(matrix.failed),
            self._starts[ATTEMPT].eq(retries.attempt),
            self._starts[FINISH].eq(retries.finish),
        ]
        if batch:  # the command's own program waits for its turn
            self._wires.d.comb += [
                retries.ahead.eq(self.start[self.commands.index(Op.KEYGEN_AHEAD)]),
                self._starts[Op.KEYGEN_AHEAD].eq(retries.draw),
                self._starts[FINISH_AHEAD].eq(retries.finish_ahead),
            ]
        self._between_programs = retries.busy

    def _add_key_export(self) -> None:
        m = self._wires
        joiner = self._part("secret_joiner", Joiner(64))
        wiring.connect(m, joiner.o, wiring.flipped(self.secret_out))
        self._add_sink_in_parts(units.SECRET_PART, joiner.i)
        if self._uses(units.ROUTED):
            router = gates.BenesControlBits(
                bits=self._params.m, width=quickest_width(self._params.m)
            )
            self._part("control_bits", router)
            points = self._points["control_bits"]
            m.d.comb += [
                router.i.valid.eq(points.valid),
                router.i.payload.eq(points.p.point[::-1]),
                points.ready.eq(router.i.ready),
            ]
            listed = transfer(points) & points.p.last
            self.ports[units.LIST_ORDER] = UnitPort(
                load=self._walks[units.LIST_ORDER], finished=listed
            )
            self.ports[units.ROUTED] = UnitPort.of_frames(router.o)

    def _add_comparison(self) -> None:
        """The XOR of the computed C1 and the claimed one."""
        m, names = self._wires, ("computed", "claimed", "mismatch")
        computed, claimed, mismatch = (
            stream.Signature(_ELEMENT_BITS).create(path=(name,)) for name in names
        )
        last = Signal()
        m.d.comb += [
            mismatch.valid.eq(computed.valid & claimed.valid),
            mismatch.payload.eq(computed.payload ^ claimed.payload),
            computed.ready.eq(transfer(mismatch)),
            claimed.ready.eq(transfer(mismatch)),
        ]
        self.ports |= {
            units.COMPUTED: UnitPort.of_words(computed),
            units.CLAIMED: UnitPort.of_words(claimed, last=last),
            units.MISMATCH: UnitPort.of_words(mismatch, last=last),
        }


def _port_of_probes(port: stream.Interface, **others: Any) -> UnitPort:
    return UnitPort(port=port, data=Cat(port.p.position, port.p.real), last=port.p.last, **others)


def difference_words(params: McElieceParameters) -> int:
    """What must be zero for a ciphertext to be good: the syndromes, the weight's lack, and C1."""
    return 2 * params.t + 1 + HASH_BYTES * 8 // _ELEMENT_BITS * params.confirmation
