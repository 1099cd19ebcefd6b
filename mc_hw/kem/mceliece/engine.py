"""Classic McEliece's datapath: the units that its programs name."""

from collections.abc import Mapping, Sequence
from typing import Any

from amaranth import Cat, Const, Signal
from amaranth.lib import data, stream, wiring

from ... import gates
from ...gates.goppa.columns import Columns
from ...gates.goppa.power_sequence import PowerSequence
from ...gates.linalg.transposer import Transposer
from ...gates.prim.logic import count_up, delay, or_all
from ...gates.prim.resize import Joiner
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
from .config import McElieceConfig
from .key_matrix import KeyMatrix
from .point_demux import PointDemux
from .program import ATTEMPT, FINISH
from .retries import SORT_KEY_BITS, RetryController
from .root_finder import RootFinder
from .support_tables import SupportTables
from .syndrome_feed import SyndromeFeed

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
        self._part("fixed_weight", sampler)
        self._part("encoder", encoder)
        self._tap(self.random, sampler.i)
        self.ports |= {
            units.FIXED_WEIGHT_CMD: UnitPort.of_commands(sampler.cmd),
            units.FIXED_WEIGHT: UnitPort.of_vectors(sampler.o),
            units.ENCODER_E: UnitPort.of_words(encoder.e),
            units.ENCODER_KEY: UnitPort.of_words(encoder.key),
            units.ENCODER: UnitPort.of_frames(encoder.o),
        }

    def _add_code(self) -> None:
        """The tables, what fills them, and Berlekamp-Massey."""
        params, m = self._params, self._wires
        spans = {
            units.RECEIVED: range(params.rows),
            units.INVERT: range(params.rows + params.spare_columns),
            units.MULTIPLY: range(params.rows, params.n),
            units.LIST_ORDER: range(params.q),
        }
        spans = {unit: span for unit, span in spans.items() if self._uses(unit)}
        ahead = self._uses(units.INVERT) and self._config.look_ahead
        self._tables = tables = SupportTables(params, list(spans.values()), ahead=ahead)
        self._walks = dict(zip(spans, tables.walk, strict=True))
        self._evaluator = evaluator = gates.PolynomialEvaluator(
            params.field, degree=params.t, folds=self._config.folds
        )
        self._recurrence = recurrence = gates.BerlekampMassey(
            params.field, t=params.t, digit_bits=self._config.bm_digit_bits
        )
        self._part("tables", tables)
        self._part("evaluator", evaluator)
        self._part("berlekamp_massey", recurrence)
        self._add_point_demux()

        # The evaluator's values are weights for the tables, or else searched for roots.
        job = Signal(data.StructLayout({"roots": 1}))
        self._finding_roots = delay(m, job.roots, "finding_roots")
        self._roots_found = Signal()
        m.d.comb += [
            evaluator.o.ready.eq(1),
            tables.values.valid.eq(evaluator.o.valid & ~self._finding_roots),
            tables.values.payload.eq(evaluator.o.payload),
            tables.lookup.eq(evaluator.o.p.point),
        ]
        finished = tables.weighed | self._roots_found
        self.ports |= {
            units.POLYNOMIAL: UnitPort.of_words(
                evaluator.i, job=job, finished=finished, word_bits=_ELEMENT_BITS
            ),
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

    def _add_point_demux(self) -> None:
        """A walk's points go straight to their consumer: the crossbar would add cycles."""
        m, points = self._wires, self._tables.points
        consumers: dict[str, list[Unit]] = {
            "syndrome": [units.RECEIVED],
            "columns": [units.INVERT, units.MULTIPLY],
            "control_bits": [units.LIST_ORDER],
        }
        walks = {name: walkers for name, walkers in consumers.items() if self._uses(walkers[0])}
        demux = self._link("point_demux", PointDemux(points.payload.shape(), len(walks)))
        wiring.connect(m, points, demux.i)
        for select, walkers in zip(demux.select, walks.values(), strict=True):
            m.d.comb += select.eq(or_all(self._walks[unit] for unit in walkers))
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
        roots = self._part("roots", RootFinder(params))
        m.d.comb += [
            roots.values.valid.eq(self._evaluator.o.valid & self._finding_roots),
            roots.values.payload.eq(self._evaluator.o.payload),
            roots.position.eq(tables.position),
            roots.weight.eq(tables.weight),
            self._roots_found.eq(roots.finished),
        ]
        self._feed_syndrome(syndrome, roots)

        self._add_rejection(ImplicitRejection(width=_ELEMENT_BITS, words=difference_words(params)))
        self.ports |= {
            units.SYNDROME: UnitPort.of_vectors(syndrome.o, word_bits=_ELEMENT_BITS),
            units.ROOTS: UnitPort.of_vectors(roots.positions),
            units.WEIGHT: UnitPort.of_vectors(roots.missing, word_bits=_ELEMENT_BITS),
        }
        if params.confirmation:
            self._add_comparison()

    def _feed_syndrome(self, syndrome: gates.DoubleSyndrome, roots: RootFinder) -> None:
        m, feed = self._wires, self._link("syndrome_feed", SyndromeFeed(self._params.m))
        wiring.connect(m, self._points["syndrome"], feed.points)
        wiring.connect(m, roots.points, feed.roots)
        wiring.connect(m, feed.o, syndrome.i)
        walk = self._walks[units.RECEIVED]
        self.ports[units.RECEIVED] = UnitPort.of_words(feed.received, load=walk)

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
        points, folds = self._points["columns"], self._config.folds
        matrix = self._part("matrix", KeyMatrix(params, block, folds))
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
            matrix.room.eq(rows.room),
        ]
        pivots = stream.Signature(64).create(path=("pivots",))
        m.d.comb += [pivots.valid.eq(1), pivots.payload.eq(matrix.pivots)]
        self.ports |= {
            units.INVERT: UnitPort(load=matrix.invert, finished=matrix.inverted),
            units.PIVOTS: UnitPort.of_words(pivots, last=Const(1)),
            units.MULTIPLY: UnitPort(load=matrix.multiply),
            units.KEY: UnitPort.of_frames(joiner.o),
        }
        return matrix

    def _add_retries(self, matrix: KeyMatrix) -> None:
        retries = self._link("retries", RetryController())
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
        self._between_programs = retries.busy

    def _add_key_export(self) -> None:
        m = self._wires
        joiner = self._part("secret_joiner", Joiner(64))
        wiring.connect(m, joiner.o, wiring.flipped(self.secret_out))
        self._add_sink_in_parts(units.SECRET_PART, joiner.i)
        if self._uses(units.ROUTED):
            router = self._part("control_bits", gates.BenesControlBits(bits=self._params.m))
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


def difference_words(params: McElieceParameters) -> int:
    """What must be zero for a ciphertext to be good: the syndromes, the weight's lack, and C1."""
    return 2 * params.t + 1 + HASH_BYTES * 8 // _ELEMENT_BITS * params.confirmation
