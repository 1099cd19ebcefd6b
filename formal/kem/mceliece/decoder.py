"""The contract of the submodules that share the key's tables and a running syndrome."""

from collections.abc import Callable, Iterator
from typing import Any

from mc_hw.kem import Op

from ...logic.word import Word, choose, join, least
from ..board import Board
from ..contract import Contract, Frames, Patience, Results, Watches
from ..monitor import Monitor, Scope
from ..ports import Need, Place, Port, whole
from .algebra import McElieceAlgebra
from .ciphertext_bits import COUNTED_BITS, SIFTED_BITS, every_bit, fewer_bits
from .decoder_mutants import mutants_of
from .design import ELEMENT_BYTES, McElieceDesign
from .exchange import exchanges
from .keygen.asked import COME, Asked
from .keygen.columns import give_columns
from .roots import list_roots
from .scan import Scan
from .sums import Sums
from .tables import Entry, fill_order, fill_weights
from .walk import Walk, walk
from .wide_scan import WideScan
from .wiring import Tasks, wiring

HELD = "held sums"
"""The space of the sums that the next walk adds to."""

_OF_A_SEARCH = ("errors", "root_terms", "missing")
_AT_MOST_T_ROOTS = "A monic polynomial of degree t has at most t roots in a field (Lagrange)"


class Decoder(Contract):
    """Its transactions are the first functions of ``route``."""

    claim = (
        "The tables have the support, its inverse and 1 / g; each walk gives the sums of its "
        "probes, their columns or π; and a search gives the positions of σ's roots"
    )

    def __init__(self, design: McElieceDesign) -> None:
        self._design, self._params, config = design, design.params, design.config
        self._decodes, self._generates = (op in design.programs for op in (Op.DECAP, Op.KEYGEN))
        self._folds, self._halves = config.folds, config.half_syndrome and self._decodes
        is_wide = design.has_wide_search
        self._scan = WideScan(design.params) if is_wide else Scan(design.params, config.folds)
        self._exchanges, self._lists = (bool(design.jobs(n)) for n in ("exchange", "list_order"))
        self.axioms = (_AT_MOST_T_ROOTS,) * self._decodes
        self.mutants = mutants_of(design)
        of_decap = ["roots", "syndrome", "ciphertext_bits", *["complement"] * self._halves]
        self.modules = ["tables", "evaluator", "links.point_demux"]
        self.modules += of_decap if self._decodes else ["powers"]
        super().__init__("decoder", dict(self._ports(design)))

    def _ports(self, design: McElieceDesign) -> Iterator[tuple[str, Port]]:
        params, rows = self._params, self._params.rows

        def port(role: str, unit: str = "", name: str = "", **others: Any) -> tuple[str, Port]:
            return role, Port(f"engine.{name or role}", unit=unit or role, **others)

        def task(unit: str, /, **others: Any) -> tuple[str, Port]:
            name, jobs = f"{unit}_job", design.jobs(unit)
            return name, Port(f"engine.{name}", jobs=jobs, pulse=True, task=unit, **others)

        def of_search(words: int) -> dict[str, Any]:
            return {
                "gives": True,
                "job": "polynomial_job",
                "words": lambda job: choose(job["roots"], words, 0),
            }

        yield port("order", words=params.q)
        yield port("promote", jobs=[{}])
        yield task("polynomial")
        yield port("polynomial", job="polynomial_job", words=params.t, word_bytes=ELEMENT_BYTES)
        if self._exchanges:
            yield task("exchange")
            yield port("exchange", job="exchange_job", words=1)
        if self._lists:
            yield task("list_order", unit="list_order")
            yield port(
                "listed", "", "control_bits.i", gives=True, job="list_order_job", words=params.q
            )
        if not self._decodes:
            return
        yield port("errors", "roots", **of_search(params.t))
        yield port("root_terms", **of_search(params.t))
        yield port("missing", "weight", "roots.missing", word_bytes=ELEMENT_BYTES, **of_search(1))
        yield task("terms")
        yield port("terms", job="terms_job", longest=rows)
        yield port(
            "sums",
            "syndrome",
            gives=True,
            job="terms_job",
            words=2 * params.t,
            word_bytes=ELEMENT_BYTES,
        )
        if self._halves:
            yield task("all_ones", unit="all_ones")
            yield port("counted", name="ciphertext_bits.counted", words=-(-rows // COUNTED_BITS))
        bits, probes = (SIFTED_BITS, rows // 2) if self._halves else (8, rows)
        yield port("received", name="ciphertext_bits.i", words=-(-rows // bits))
        yield port("received_terms", gives=True, words=probes, at_once=not self._halves)

    def transactions(self) -> Iterator[tuple[list[str], Callable[[Any, Frames], Results]]]:
        yield ["order"], self._order
        yield ["promote"], self._promote
        yield ["polynomial_job", "polynomial"], self._polynomial
        if self._exchanges:
            yield ["exchange_job", "exchange"], self._exchange
        if self._lists:
            yield ["list_order_job"], lambda algebra, _: {"listed": algebra.current("order")}
        if self._halves:
            yield ["all_ones_job"], self._all_ones
        if self._decodes:
            yield ["terms_job", "terms"], self.transact
            yield ["counted"] * self._halves + ["received"], self._probes

    def _order(self, algebra: McElieceAlgebra, frames: Frames) -> Results:
        algebra.fill("order", frames["order"].words)
        return {}

    def _promote(self, algebra: McElieceAlgebra, frames: Frames) -> Results:
        for table in ("order", "weights"):
            algebra.promote(table)
        return {}

    def _exchange(self, algebra: McElieceAlgebra, frames: Frames) -> Results:
        [pivots] = frames["exchange"].words
        algebra.write("order", 0, [algebra.exchange(algebra.current("order"), pivots)])
        return {}

    @staticmethod
    def _support(algebra: McElieceAlgebra) -> list[Word]:
        return algebra.support_of(algebra.current("order"))

    def _polynomial(self, algebra: McElieceAlgebra, frames: Frames) -> Results:
        coefficients, m = frames["polynomial"].words, self._params.m
        if not frames["polynomial_job"].settings["roots"]:
            algebra.fill("weights", coefficients)
            return {role: [] for role in _OF_A_SEARCH if self._decodes}
        probes = algebra.errors(self._support(algebra), coefficients)
        missing = algebra.any_set(~probe[m] for probe in probes)
        return {"errors": [p[:m] for p in probes], "root_terms": probes, "missing": [missing]}

    def _walk(self, algebra: McElieceAlgebra, probes: Any, *, hold: bool) -> list[Word]:
        [g], [held] = (algebra.read(space, 0, 1) for space in ("weights", HELD))
        support = self._support(algebra)
        sums = [a ^ b for a, b in zip(algebra.sums(g, support, probes), held, strict=True)]
        algebra.write(HELD, 0, [sums if hold else [0] * len(sums)])
        return sums

    def transact(self, algebra: McElieceAlgebra, frames: Frames) -> Results:
        sums = self._walk(algebra, frames["terms"].words, hold=frames["terms_job"].settings["hold"])
        if not self._halves:
            return {"sums": sums}
        [ones], flip = algebra.read("ones", 0, 1), algebra.complemented
        return {"sums": [each ^ one & -flip for each, one in zip(sums, ones, strict=True)]}

    def _all_ones(self, algebra: McElieceAlgebra, frames: Frames) -> Results:
        probes = [position | self._params.q for position in range(self._params.rows)]
        algebra.write("ones", 0, [self._walk(algebra, probes, hold=False)])
        return {}

    def _probes(self, algebra: McElieceAlgebra, frames: Frames) -> Results:
        rows, q = self._params.rows, self._params.q
        c0 = join(frames["received"].words, SIFTED_BITS if self._halves else 8)[:rows]
        if not self._halves:
            return {"received_terms": [(x | q) & -bit for x, bit in enumerate(c0)]}
        algebra.complemented = algebra.has_more_ones(join(frames["counted"].words, COUNTED_BITS))
        return {"received_terms": algebra.set_bits((c0 ^ -algebra.complemented)[:rows])}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        causes = {
            "polynomial": [whole("polynomial_job")],
            **{each: [whole("polynomial")] for each in _OF_A_SEARCH},
            "listed": [whole("list_order_job")],
            "terms": [whole("terms_job"), whole("sums", turn=-1)],
            "exchange": [whole("exchange_job")],
            "sums": [whole("terms")],
            "counted": [whole("received_terms", turn=-1)],
            "received": [whole("counted")],
            "received_terms": [whole("received")],
        }
        if self._halves or not role.startswith("received"):
            yield from causes.get(role, ())
        elif role == "received":
            yield Need("received_terms", least(8 * (at.word + 1), self._params.rows))
        else:
            yield Need("received", at.word // 8 + 1, offered=True)

    def needs_to_end(self, role: str) -> list[Need]:
        return {
            "polynomial_job": [whole("polynomial", turn=-1)],
            "exchange_job": [whole("exchange", turn=-1)],
            "list_order_job": [whole("listed", turn=-1)],
            "terms_job": [whole("terms", turn=-1), whole("sums", turn=-2)],
        }.get(role, [])

    def glue(self, p: Monitor, board: Board) -> None:
        wiring(p, self._design, self.ports, board)

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> list[Patience]:
        params, engine, board = self._params, p.scope("engine"), Board(p, self._design)
        tasks = wiring(p, self._design, self.ports, board)
        fed = {"polynomial": tasks.polynomial, "terms": tasks.terms, "exchange": tasks.exchange}
        for unit, task in ((unit, task) for unit, task in fed.items() if task):
            job, frames = ports[f"{unit}_job"], ports[unit]
            p.invariant(job.lead(frames) == task.under_way & ~task.fed)
            before = job.split(p.past(job.payload))
            p.invariant(*(before[f] == job.latest_job[f] for f in before), when=task.under_way)
        scanned = self._scanned(p, engine, tasks)

        tables = engine / "tables"
        patiences, swaps = [Patience(0, roles=["order", "promote"])], None
        if exchange := tasks.exchange:
            swaps = exchanges(p, tables, params, exchange, ports["exchange"])
            patiences += [
                Patience(1, join(swaps.rank), ["exchange"], {"exchange_job": exchange.under_way})
            ]
        support, positions = fill_order(p, tables, ports["order"], tasks, swaps)
        weights, weighing = fill_weights(p, tables, params, tasks, scanned)
        scanning = self._scan.prove(p, engine / "evaluator", ports["polynomial"], tasks, scanned)
        walking = walk(p, tables, params, ports.get("terms"), tasks, support, weights)
        listing: list[Word] = []
        if self._decodes:
            listing, others = self._decode(p, ports, tasks, walking, positions, scanned)
            patiences += others
        if self._generates:
            patiences += self._generate(p, ports, board, tasks, walking)
        roles = ["polynomial", *_OF_A_SEARCH * self._decodes]
        under_way = {"polynomial_job": tasks.polynomial.under_way}
        return [*patiences, Patience(3, join([*listing, *weighing, *scanning]), roles, under_way)]

    def _decode(
        self,
        p: Monitor,
        ports: Watches,
        tasks: Tasks,
        walking: Walk,
        positions: Entry,
        scanned: Word,
    ) -> tuple[list[Word], list[Patience]]:
        """Returns the rank of the roots too."""
        params, engine = self._params, p.scope("engine")
        listing = list_roots(
            p,
            engine / "roots",
            ports,
            params,
            tasks=tasks,
            scanned=scanned,
            offsets=self._scan.offsets,
            positions=positions,
        )
        sums = Sums(p, engine / "syndrome", params, self._folds)
        sums.deliver(ports["sums"], ports["terms_job"], tasks, walking, engine)
        sifting = (fewer_bits if self._halves else every_bit)(
            p, engine / "ciphertext_bits", ports, params
        )
        walks = {"terms_job": tasks.under_way(tasks.terms)}
        walks |= {"all_ones_job": tasks.summing_ones} if self._halves else {}
        return listing, [
            Patience(2, join([*sums.rank, *walking.rank]), ["terms", "sums"], walks),
            Patience(1, join(sifting), ["counted"] * self._halves + ["received", "received_terms"]),
        ]

    def _generate(
        self, p: Monitor, ports: Watches, board: Board, tasks: Tasks, walking: Walk
    ) -> list[Patience]:
        asked = Asked(p, board, self._params, self._folds, ours="gives")
        left = choose(walking.of("left", "right"), walking.left, 0)
        hw = p.scope("engine.syndrome" if self._decodes else "engine.powers")
        rank = join(
            [*give_columns(p, hw, self._params, self._folds, asked, left=left), *walking.rank]
        )
        p.settles(
            quiet=~(asked.comes | asked.left | asked.right),
            owed=asked.owed,
            cycles=1,
            rank=rank,
            label=COME,
        )
        if not tasks.listing:
            return []
        job, listed, under_way = ports["list_order_job"], ports["listed"], tasks.listing.under_way
        p.invariant(job.lead(listed) == under_way, under_way == walking.of("list_order"))
        p.invariant(listed.word == walking.given, when=under_way)
        point = p.signal("engine.tables.points.payload.point")
        p.promise("π is the support with its bits reversed", listed.data == join(list(point)[::-1]))
        return [Patience(1, join(walking.rank), ["listed"], {"list_order_job": under_way})]

    @staticmethod
    def _scanned(p: Monitor, engine: Scope, tasks: Tasks) -> Word:
        """That the evaluator has given the final word of the latest task."""
        scanned = p.ghost("scanned", 1)
        for stream in [engine / "tables.values", *[engine / "roots.zeros"] * bool(tasks.terms)]:
            scanned.set(1, stream.valid & stream["payload.last"])
        scanned.set(0, tasks.polynomial.job.valid)
        p.invariant(tasks.polynomial.fed, when=scanned & tasks.polynomial.under_way)
        return scanned
