"""The proof of a whole HQC core: which contracts it has, and what its programs must compute."""

from collections.abc import Callable, Iterator

from mc_hw.kem import HQC

from ..contract import Contract
from ..contracts.framer import Framer
from ..contracts.scatter import Scatter
from ..contracts.scratchpad import Scratchpad
from ..contracts.sponge import Sponge
from ..contracts.verdict import Verdict
from ..core import Core
from ..design import Program
from ..execution import Execution
from ..network import Network
from ..whole import WholeCore
from .adder import Adder
from .design import HQCDesign
from .distinct import ConstantWeightSampler, RemainderSampler
from .equivalence import Equivalence
from .multiplier import Multiplier
from .reed_muller import ReedMullerDecoder, ReedMullerEncoder
from .reed_solomon import ReedSolomonDecoder, ReedSolomonEncoder
from .rejection import RejectionSampler
from .segment_multiplier import SegmentMultiplier
from .serial_rm import ByteReedMullerEncoder, SerialReedMullerDecoder
from .serial_rs import SerialReedSolomonDecoder, SerialReedSolomonEncoder
from .serial_sampler import SerialSampler


def _verdict(design: HQCDesign) -> Verdict:
    key_words = 8 * design.sizes.shared_secret // design.datapath.secret_bits
    code_words = 8 * design.params.code_bytes // design.word_bits
    return Verdict(key_words, compared=design.ring_words + code_words)


def unit_contracts(design: HQCDesign) -> Iterator[Contract]:
    config, datapath = design.config, design.datapath
    has_bytes, has_serial_rs = design.has_byte_datapath, config.rs_digit_bits == 0
    stores = (datapath.public, datapath.secret, datapath.keys)
    yield from (Scratchpad(design, store) for store in stores if design.jobs(store.writer.name))
    yield from (Sponge(design), Framer(design, "sponge_out", width=datapath.hash_bits))
    yield SegmentMultiplier(design) if has_bytes else Multiplier(design)
    yield from (Scatter(design.params.n, design.word_bits), Adder(design))
    if design.jobs("random"):
        yield Framer(design, "random")
    if design.jobs("secret_words"):
        yield Framer(design, "secret_words", asked=True)
    optional: dict[str, list[Callable[[HQCDesign], Contract]]] = {
        "rejection": [RejectionSampler],
        "constant_weight": [ConstantWeightSampler],
        "remainder": [RemainderSampler],
        "positions": [SerialSampler],
        "encoder": [
            SerialReedSolomonEncoder if has_serial_rs else ReedSolomonEncoder,
            ByteReedMullerEncoder if has_bytes else ReedMullerEncoder,
        ],
        "decoder": [
            SerialReedMullerDecoder if config.rm_points == 1 else ReedMullerDecoder,
            SerialReedSolomonDecoder if has_serial_rs else ReedSolomonDecoder,
            _verdict,
        ],
    }
    for unit, contracts in optional.items():
        if design.jobs(unit):
            yield from (contract(design) for contract in contracts)


class WholeHQC(WholeCore[HQCDesign]):
    def __init__(self, component: HQC, seconds: float) -> None:
        super().__init__(HQCDesign.of(component), Core.of(component), seconds)

    def _units(self, design: HQCDesign) -> Iterator[Contract]:
        return unit_contracts(design)

    def _executions(self, design: HQCDesign, network: Network) -> dict[Program, Execution]:
        return Equivalence(design, network).executions
