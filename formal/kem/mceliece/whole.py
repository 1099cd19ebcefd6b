"""The proof of a whole Classic McEliece core: which contracts it has."""

from collections.abc import Iterator

from mc_hw.kem import McEliece, Op
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.mceliece.units import SCATTERED, TEXT
from mc_hw.spec.mceliece.parameters import HASH_BYTES

from ..contract import Contract
from ..contracts.framer import Framer
from ..contracts.scatter import Scatter
from ..contracts.scratchpad import Scratchpad
from ..contracts.sponge import Sponge
from ..contracts.verdict import Verdict
from ..core import Core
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
from .locator import BerlekampMassey
from .signals import with_decoder
from .sorter import Sorter


def is_covered(choice: CoreChoice) -> bool:
    """KEYGEN's own units have no contracts, nor has the store of a peer's key."""
    return Op.KEYGEN not in choice.ops and not choice.peer_key


def unit_contracts(design: McElieceDesign) -> Iterator[Contract]:
    yield from (Scratchpad(design, TEXT), Sponge(design), Framer(design, "sponge_out"))
    yield from (Scatter(design.params.n, WORD_BITS), Framer(design, SCATTERED.name))
    params, config = design.params, design.config
    if Op.ENCAP in design.programs:
        yield from (FixedWeight(params), SyndromeEncoder(params, design.width))
    if Op.DECAP in design.programs:
        yield Framer(design, "secret_in", asked=True)
        sorts = design.key_format == "compact"
        yield Sorter(params, config.mergers) if sorts else BenesNetwork(params, config.switches)
        yield from (Decoder(design), BerlekampMassey(params, config.bm_digit_bits))
        yield from [Comparison()] * params.confirmation
        c1_words = HASH_BYTES // ELEMENT_BYTES * params.confirmation
        yield Verdict(8 * HASH_BYTES // WORD_BITS, compared=2 * params.t + 1 + c1_words)


class WholeMcEliece(WholeCore[McElieceDesign]):
    """``prove`` refutes a core that fails ``is_covered``."""

    def __init__(self, component: McEliece, seconds: float) -> None:
        design, core = McElieceDesign.of(component), Core.of(component, may_trim=True)
        if Op.DECAP in design.programs and is_covered(CoreChoice.of(component)):
            core = with_decoder(core, design)
        super().__init__(design, core, seconds)

    def _units(self, design: McElieceDesign) -> Iterator[Contract]:
        return unit_contracts(design)

    def _executions(self, design: McElieceDesign, network: Network) -> dict[Op, Execution]:
        return Equivalence(design, network).executions
