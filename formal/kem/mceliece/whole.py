"""The proof of a whole Classic McEliece core: which contracts it has."""

from collections.abc import Iterator
from dataclasses import replace

from mc_hw.kem import McEliece, Op
from mc_hw.kem.mceliece.units import SCATTERED, SECRET_PART, TEXT
from mc_hw.spec.mceliece.parameters import HASH_BYTES

from ..contract import Behaviour, parts_of
from ..contracts.framer import Framer
from ..contracts.joiner import Joiner
from ..contracts.scatter import Scatter
from ..contracts.scratchpad import Scratchpad
from ..contracts.sponge import Sponge
from ..contracts.verdict import Verdict
from ..core import Core
from ..design import Program
from ..execution import Execution
from ..network import Network
from ..whole import WholeCore
from .benes import BenesNetwork
from .comparison import Comparison
from .decoder import Decoder
from .design import ELEMENT_BYTES, WORD_BITS, McElieceDesign
from .encoder import SyndromeEncoder
from .equivalence import Equivalence
from .fixed_weight import FixedWeight
from .keygen.control_bits import ControlBits
from .keygen.matrix import Matrix
from .keygen.powers import PowerSequence
from .keygen.retries import Retries
from .locator import BerlekampMassey
from .signals import port_names
from .sorter import Sorter
from .stored_key import StoredKey


def unit_contracts(design: McElieceDesign) -> Iterator[Behaviour]:
    params, config, uses = design.params, design.config, design.jobs
    shared = {Op.KEYGEN, Op.ENCAP} <= design.programs.keys()
    yield from (Scratchpad(design, TEXT), Sponge(design), Framer(design, "sponge_out"))
    if uses("scatter"):
        yield from (Scatter(params.n, WORD_BITS), Framer(design, SCATTERED.name))
    if Op.ENCAP in design.programs:
        yield from (FixedWeight(params, shared=shared), SyndromeEncoder(params, design.width))
    if Op.LOAD_PEER in design.programs:
        yield StoredKey(design)
    if uses("sorted"):
        yield Sorter(params, config.mergers)
    if uses("permuted"):
        yield BenesNetwork(params, config.switches)
    if uses("polynomial"):
        yield Decoder(design)
        has_keygen = Op.KEYGEN in design.programs
        yield BerlekampMassey(params, config.bm_digit_bits, tells_length=has_keygen)
    if Op.DECAP in design.programs:
        yield Framer(design, "secret_in", asked=True)
        yield from [Comparison()] * params.confirmation
        c1_words = HASH_BYTES // ELEMENT_BYTES * params.confirmation
        yield Verdict(8 * HASH_BYTES // WORD_BITS, compared=2 * params.t + 1 + c1_words)
    if Op.KEYGEN in design.programs:
        yield from (Framer(design, "random", shared=shared), Retries(design))
        yield from (PowerSequence(params, config.folds), Matrix(design))
    if uses("routed"):
        yield ControlBits(params)
    if uses(SECRET_PART.name):
        yield Joiner("secret_joiner", SECRET_PART.name, design.sizes.secret_key, WORD_BITS // 8)


class WholeMcEliece(WholeCore[McElieceDesign]):
    def __init__(self, component: McEliece, seconds: float) -> None:
        design, core = McElieceDesign.of(component), Core.of(component, may_trim=True)
        parts = parts_of(unit_contracts(design))
        joined = {module: part.part for part in parts for module in part.modules}
        core = replace(core, names=core.names | port_names(core, design), joined=joined)
        super().__init__(design, core, seconds)

    def _units(self, design: McElieceDesign) -> Iterator[Behaviour]:
        return unit_contracts(design)

    def _executions(self, design: McElieceDesign, network: Network) -> dict[Program, Execution]:
        return Equivalence(design, network).executions
