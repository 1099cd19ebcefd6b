"""The KEM's operations on bytes, whatever device runs them."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from ..checks import check_choice, check_range, check_size, check_type
from ..kem import Op, Status
from ..kem.shell.ports import LEVEL_OPS, LIKE, SLOT_OPS, inputs_of
from ..spec import FrameSizes
from ..spec.catalog import Parameters
from ..spec.schemes import scheme_of
from .random import Random, requests_of


@dataclass(frozen=True, kw_only=True)
class Response:
    """What a command gave: the frames of ``public_out``, ``secret_out`` and ``shared_out``.

    ``cycles`` runs from the transfer of ``cmd`` to that of ``status``, and each of ``word_cycles``
    to that of an output word. ``random_taken`` counts the bytes that left ``random``.
    """

    status: Status
    cycles: int
    public: bytes | None = field(default=None, repr=False)
    secret: bytes | None = field(default=None, repr=False)
    shared: bytes | None = field(default=None, repr=False)
    word_cycles: tuple[int, ...] = field(default=(), repr=False)
    random_taken: int = 0


@runtime_checkable
class Device(Protocol):
    """A core that takes one command at a time. ``params`` and ``sizes`` follow its level."""

    @property
    def params(self) -> Parameters: ...

    @property
    def sizes(self) -> FrameSizes: ...

    @property
    def ops(self) -> frozenset[Op]: ...

    def execute(self, op: Op | int, *, random: Random = b"", frame: bytes = b"") -> Response:
        """Run a command with this randomness, and these bytes on its input stream, unchecked."""


def code_of(op: Op | int) -> int:
    code = op.value if isinstance(op, Op) else op
    check_range("a command code", code, 0, 255)
    return code


def input_of(code: int, commands: Collection[Op]) -> str | None:
    """The stream from which a command takes a frame, on a core that runs ``commands``."""
    return next((name for op, name in inputs_of(commands).items() if op.value == code), None)


def drop_made_up_seed(device: Device, code: int) -> None:
    """After a command whose randomness has failed, and for which the system's stood in."""
    if code == Op.KEYGEN_AHEAD.value:
        device.execute(Op.NONE)


_CAUSES = {
    Status.BAD_LENGTH: "the input has the wrong number of bytes",
    Status.BAD_PADDING: "the padding bits of the input are not zero",
    Status.NO_KEY: "no key is loaded",
    Status.UNSUPPORTED: "the core was built without this operation",
    Status.FAULT: "the core detected a fault or repeated masks, and has erased its key",
}
_NO_PEER_KEY = "the core was built without peer_key"
_SPECIAL_CAUSES = {
    **{
        (op, Status.UNSUPPORTED): "the core was built without this level"
        for op in LEVEL_OPS.values()
    },
    **{(op, Status.UNSUPPORTED): "the core was built without this key slot" for op in SLOT_OPS},
    (Op.LOAD_PEER, Status.UNSUPPORTED): _NO_PEER_KEY,
    (Op.ENCAP_PEER, Status.UNSUPPORTED): _NO_PEER_KEY,
    (Op.ENCAP_PEER, Status.NO_KEY): "no public key is stored",
    (Op.KEYGEN_AHEAD, Status.UNSUPPORTED): "the core was built without batch",
}


class CommandError(Exception):
    """The core ended ``op`` with a ``status`` other than OK."""

    def __init__(self, op: Op, status: Status) -> None:
        super().__init__(op, status)
        self.op, self.status = op, status

    def __str__(self) -> str:
        cause = _SPECIAL_CAUSES.get((self.op, self.status)) or _CAUSES[self.status]
        return f"{self.op.name} ended with {self.status.name}: {cause}"


class Driver:
    """Runs the KEM on a device. ``cycles`` is the count of the latest command.

    ``random`` is all the bytes that an operation needs, or a function that is called with the size
    of each of the specification's requests; McEliece's ENCAP makes one for each round. Inputs of
    the wrong size raise ``ValueError`` before they reach the core, so a loaded key survives them.
    """

    device: Device
    cycles: int

    def __init__(self, device: Device) -> None:
        check_type("device", device, Device, "a Simulator, a SerialDevice or another Device")
        self.device = device
        self.cycles = 0

    def keygen(self, random: Random = os.urandom) -> tuple[bytes, bytes | None]:
        """The public key, and the secret key unless the core keeps it in. It stays loaded."""
        response = self._run(Op.KEYGEN, random=random)
        assert response.public is not None
        return response.public, response.secret

    def keygen_ahead(self, random: Random = os.urandom) -> tuple[bytes, bytes | None]:
        """As ``keygen``, on a core with ``batch``, which meanwhile begins the next call's key.

        It draws two seeds if the command before was not this one, and otherwise only one. The keys
        are those that ``keygen`` gives for the seeds in turn. As bytes, two seeds always begin a
        new batch. If the randomness fails, no seed stays pending.
        """
        if not callable(random):
            self._check_random(Op.KEYGEN_AHEAD, random)
            if len(random) > sum(self.device.params.keygen_requests):
                self.device.execute(Op.NONE)
        response = self._run(Op.KEYGEN_AHEAD, random=random)
        assert response.public is not None
        return response.public, response.secret

    def encap(self, public_key: bytes, random: Random = os.urandom) -> tuple[bytes, bytes]:
        """The ciphertext and the shared secret."""
        params = self.device.params
        check_size(f"a public key of {params.name}", public_key, self.device.sizes.public_key)
        response = self._run(Op.ENCAP, random=random, frame=public_key)
        assert response.public is not None and response.shared is not None
        return response.public, response.shared

    def load_peer(self, public_key: bytes) -> None:
        """Store a public key in a core with ``peer_key``. After a failure none is stored."""
        params = self.device.params
        check_size(f"a public key of {params.name}", public_key, self.device.sizes.public_key)
        self._run(Op.LOAD_PEER, frame=public_key)

    def encap_peer(self, random: Random = os.urandom) -> tuple[bytes, bytes]:
        """What ``encap`` gives for the stored public key."""
        response = self._run(Op.ENCAP_PEER, random=random)
        assert response.public is not None and response.shared is not None
        return response.public, response.shared

    def load_key(self, secret_key: bytes) -> None:
        params = self.device.params
        check_size(f"a secret key of {params.name}", secret_key, self.device.sizes.secret_key)
        self._run(Op.LOAD_KEY, frame=secret_key)

    def decap(self, ciphertext: bytes) -> bytes:
        """The shared secret under the loaded key. A forged ciphertext gives a useless one."""
        params = self.device.params
        check_size(f"a ciphertext of {params.name}", ciphertext, self.device.sizes.ciphertext)
        response = self._run(Op.DECAP, frame=ciphertext)
        assert response.shared is not None
        return response.shared

    def zeroize(self) -> None:
        """Erase all secrets. A device with levels goes back to the set that it was opened with."""
        self._run(Op.ZEROIZE)

    def set_level(self, level: int) -> None:
        """Use level 1, 3 or 5 of a core that was built with it. This erases all secrets too."""
        check_choice("level", level, LEVEL_OPS)
        self._run(LEVEL_OPS[level])

    def set_slot(self, slot: int) -> None:
        """Make, load and use the key in this slot from now on, on a core with ``key_slots``."""
        check_range("slot", slot, 0, len(SLOT_OPS) - 1)
        self._run(SLOT_OPS[slot])

    def _run(self, op: Op, *, random: Random = b"", frame: bytes = b"") -> Response:
        if not callable(random):
            self._check_random(op, random)
        response = self.device.execute(op, random=random, frame=frame)
        self.cycles = response.cycles
        if response.status is not Status.OK:
            raise CommandError(op, response.status)
        return response

    def _check_random(self, op: Op, random: bytes) -> None:
        size = sum(requests_of(self.device.params, op))
        if op is Op.KEYGEN_AHEAD:
            if len(random) not in (size, 2 * size):
                raise ValueError(
                    f"the randomness must be one or two seeds of {size} bytes, not {len(random)}"
                )
        elif LIKE.get(op, op) is not Op.ENCAP or not scheme_of(self.device.params).retries:
            check_size("the randomness", random, size)
        elif not random or len(random) % size:
            raise ValueError(f"the randomness must be rounds of {size} bytes, not {len(random)}")
