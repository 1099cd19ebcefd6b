"""The proof of a whole Classic McEliece core: the wipe of any, and the function of ENCAP alone."""

from collections.abc import Iterator

from mc_hw.kem import McEliece, Op
from mc_hw.kem.mceliece.units import SCATTERED, TEXT

from ..contract import Contract
from ..contracts.framer import Framer
from ..contracts.scatter import Scatter
from ..contracts.scratchpad import Scratchpad
from ..contracts.sponge import Sponge
from ..core import Core
from ..execution import Execution
from ..network import Network
from ..whole import WholeCore
from .design import WORD_BITS, McElieceDesign
from .encoder import SyndromeEncoder
from .equivalence import run_encap
from .fixed_weight import FixedWeight


def unit_contracts(design: McElieceDesign) -> Iterator[Contract]:
    yield from (Scratchpad(design, TEXT), Sponge(design), Framer(design, "sponge_out"))
    yield from (Scatter(design.params.n, WORD_BITS), Framer(design, SCATTERED.name))
    yield from (FixedWeight(design.params), SyndromeEncoder(design.params, design.width))


class WholeMcEliece(WholeCore[McElieceDesign]):
    """``prove`` refutes a core with other commands than ENCAP, whose units have no contracts."""

    def __init__(self, component: McEliece, seconds: float) -> None:
        super().__init__(McElieceDesign.of(component), Core.of(component, may_trim=True), seconds)

    def _units(self, design: McElieceDesign) -> Iterator[Contract]:
        return unit_contracts(design)

    def _executions(self, design: McElieceDesign, network: Network) -> dict[Op, Execution]:
        return {Op.ENCAP: run_encap(design.params, network)}
