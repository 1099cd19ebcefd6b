"""Shows that the programs give the specification's bytes, after any history of commands."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from mc_hw.kem import Op
from mc_hw.spec import HQCParameters

from ...logic.word import Word, branches, choose
from ..design import Program
from ..execution import Execution
from ..network import Network
from ..order import check_keys_stay
from ..replay import Bytes, compare
from ..verdicts import Refuted
from .algebra import HQCAlgebra
from .design import HQCDesign
from .specification import Specification

_Memory = Mapping[tuple[str, int], Any]


class AgainstSpecification(ABC):
    """Each command starts from a memory of which nothing is known, but for DECAP's key."""

    def __init__(
        self, algebra: HQCAlgebra, params: HQCParameters, commands: Collection[Op]
    ) -> None:
        self._algebra, self._params, self._commands = algebra, params, commands
        self._spec = Specification(algebra, params)
        if Op.ENCAP in commands:
            self._encap()
        for secret_key, memory in list(self._keys()):
            if Op.DECAP in commands:
                self._decap(secret_key, memory)
                self._decap_that_may_decode_otherwise(secret_key, memory)

    @abstractmethod
    def _execute(self, op: Op, inputs: Mapping[str, list[Word]]) -> dict[str, list[Word]]:
        """Runs it on the algebra's memory. Both ways, these are the bytes at each port."""

    def _bytes(self, size: int, *, unpadded: int | None = None) -> Bytes:
        """Any bytes. With ``unpadded``, a ring element ends before that one, and has no padding."""
        values = self._algebra.unknown(8 * size).pieces(8)
        if unpadded is not None:
            values[unpadded - 1] &= 0xFF >> -self._params.n % 8
        return Bytes(self._algebra, values)

    def _run(self, op: Op, memory: _Memory, **inputs: Bytes) -> dict[str, list[Word]]:
        self._algebra.memory = dict(memory)
        return self._execute(op, {name: text.values for name, text in inputs.items()})

    def _encap(self) -> None:
        size = self._params.sizes.public_key
        key = self._bytes(size, unpadded=size)  # the shell refuses any other
        random = self._bytes(sum(self._params.encap_requests))
        outputs = self._run(Op.ENCAP, {}, random=random, public_in=key)
        ciphertext, shared = self._spec.encap(key, random)
        compare(self._algebra, "ENCAP", outputs, public_out=ciphertext, shared_out=shared)

    def _keys(self) -> Iterator[tuple[Bytes, _Memory]]:
        """Each way to come by a secret key, and the memory that it leaves."""
        params, programs = self._params, self._commands
        if Op.KEYGEN in programs:
            random = self._bytes(sum(params.keygen_requests))
            outputs = self._run(Op.KEYGEN, {}, random=random)
            public_key, secret_key = self._spec.keygen(random)
            compare(self._algebra, "KEYGEN", outputs, public_out=public_key, secret_out=secret_key)
            yield secret_key, self._algebra.memory
        if Op.LOAD_KEY in programs:
            size = params.sizes.secret_key
            ends_in_public_key = size > params.sizes.public_key
            secret_key = self._bytes(size, unpadded=size if ends_in_public_key else None)
            self._run(Op.LOAD_KEY, {}, secret_in=secret_key)
            yield secret_key, self._algebra.memory

    def _outcomes(self, spec: Specification, key: Bytes, text: Bytes) -> tuple[Word, Bytes, Bytes]:
        """That the specification accepts, and its secret if it does and if it does not."""
        (accepts, real), (_, rejection) = branches(lambda: spec.decap(key, text))
        # Round 4 hashes the ciphertext that it has made again, and the core the one that came.
        return accepts, Bytes(self._algebra, self._algebra.given(accepts, real.values)), rejection

    def _compare_decap(self, outputs: Any, accepts: Word, real: Bytes, rejection: Bytes) -> None:
        chosen = [choose(accepts, a, b) for a, b in zip(real, rejection, strict=True)]
        compare(self._algebra, "DECAP", outputs, shared_out=chosen)

    def _decap(self, key: Bytes, memory: _Memory) -> None:
        """Where u has no padding bit set, and the two Reed-Solomon decoders agree."""
        text = self._bytes(self._params.sizes.ciphertext, unpadded=self._params.ring_bytes)
        outputs = self._run(Op.DECAP, memory, public_in=text)
        self._compare_decap(outputs, *self._outcomes(self._spec, key, text))

    def _decap_that_may_decode_otherwise(self, key: Bytes, memory: _Memory) -> None:
        """Whatever message the core finds, it goes on as the specification would with that one.

        So both reject a ciphertext that encrypts no message, and give the same rejection key. One
        with a padding bit set in u is such. Any other on which the decoders differ has more than δ
        errors, so it is an honest ciphertext that fails to decode.
        """
        params, algebra = self._params, self._algebra
        text = self._bytes(params.sizes.ciphertext)
        outputs = self._run(Op.DECAP, memory, public_in=text)
        found, other = Bytes(algebra, algebra.decoded), self._bytes(params.k)
        outcomes = [
            self._outcomes(Specification(algebra, params, decrypt=lambda *_, m=m: m), key, text)
            for m in (found, other)
        ]
        self._compare_decap(outputs, *outcomes[0])
        accepts, _, rejection = outcomes[1]
        compare(self._algebra, "DECAP", {"rejection": outcomes[0][2].values}, rejection=rejection)
        padding = text.values[params.ring_bytes - 1] >> 8 - -params.n % 8
        if not algebra.follows_from(~accepts, padding):
            raise Refuted("the specification may accept a ciphertext with padding bits set in u")


class Equivalence(AgainstSpecification):
    """For a microcoded engine. ``executions`` has a run of each program."""

    def __init__(self, design: HQCDesign, network: Network) -> None:
        self._network = network
        self.executions: dict[Program, Execution] = {}
        super().__init__(
            HQCAlgebra(design.params, design.word_bits), design.params, design.commands
        )
        check_keys_stay([self.executions])

    def _execute(self, op: Op, inputs: Mapping[str, list[Word]]) -> dict[str, list[Word]]:
        self.executions[op] = Execution(self._network, self._algebra, op, inputs)
        return self.executions[op].outputs
