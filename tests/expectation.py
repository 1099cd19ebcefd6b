"""Random commands, and what any core should answer to them."""

from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from itertools import combinations
from random import Random

from mc_hw.host import Response
from mc_hw.kem import HQC, Op, Status
from mc_hw.spec import model

from support import flip

ALL_OPS = (Op.KEYGEN, Op.ENCAP, Op.DECAP)
SUBSETS = [ops for size in (1, 2, 3) for ops in combinations(ALL_OPS, size)]
# Commands alone never bring FAULT.
STATUSES = set(Status) - {Status.FAULT}


class Expectation:
    """The manual's rules and the reference model."""

    def __init__(self, core):
        self.core, self.params, self.key = core, core.params, None
        self.peer = self.seed = None

    def execute(self, op, *, random, frame):
        status, frames = self._outcome(op, random, frame)
        return Response(status=status, cycles=0, **frames)

    def _outcome(self, op, random, frame):
        params, sizes = self.params, self.core.sizes
        pending, self.seed = self.seed, None
        if op is Op.ZEROIZE:
            self.key = self.peer = None
            return Status.OK, {}
        if op is Op.KEYGEN_AHEAD and self.core.batch:
            older, self.seed = pending or random(32), random(32)
            op, random = Op.KEYGEN, BytesIO(older).read
        if op is Op.LOAD_PEER and self.core.peer_key:
            status, _ = self._outcome(Op.ENCAP, random, frame)
            self.peer = frame if status is Status.OK else None
            return status, {}
        if op is Op.ENCAP_PEER and self.core.peer_key:
            return self._outcome(Op.ENCAP, random, self.peer) if self.peer else (Status.NO_KEY, {})
        if (Op.DECAP if op is Op.LOAD_KEY else op) not in self.core.ops:
            return Status.UNSUPPORTED, {}
        if op is Op.KEYGEN:
            pk, sk = model.keygen(params, random)
            self.key = sk[: sizes.secret_key]
            return Status.OK, {"public": pk, "secret": self.key if self.core.export_key else None}
        if op is Op.LOAD_KEY:
            self.key = frame if len(frame) == sizes.secret_key else None
            return Status.OK if self.key else Status.BAD_LENGTH, {}
        if op is Op.DECAP and self.key is None:
            return Status.NO_KEY, {}
        if len(frame) != (sizes.ciphertext if op is Op.DECAP else sizes.public_key):
            return Status.BAD_LENGTH, {}
        with suppress(ValueError):  # McEliece's model refuses padding
            if op is Op.DECAP:
                return Status.OK, {"shared": model.decap(params, self.key, frame)}
            if (
                not isinstance(self.core, HQC)
                or not int.from_bytes(frame[params.seed_bytes :], "little") >> params.n
            ):
                ct, ss = model.encap(params, frame, random)
                return Status.OK, {"public": ct, "shared": ss}
        return Status.BAD_PADDING, {}


def damaged(rng, frame, *, keep_content):
    damage = rng.randrange(10)
    if damage == 0:
        return frame[: rng.choice([0, 1, len(frame) - 1, rng.randrange(len(frame))])]
    if damage == 1:
        return frame + rng.randbytes(rng.choice([1, 64, 999]))
    if damage in (2, 3) and not keep_content:
        return flip(frame, rng.choice([8 * len(frame) - 1, 8 * rng.randrange(len(frame)) + 7]))
    return frame


def run_mixed_commands(simulator, count=150):
    """Run commands under stalls and without reset. Returns the statuses that came up."""
    rng, expectation, statuses = Random(count), Expectation(simulator.core), set()
    params, size = simulator.params, simulator.sizes.secret_key
    pairs = [model.keygen(params, Random(seed).randbytes) for seed in range(3)]
    public_keys = {sk[:size]: pk for pk, sk in pairs}
    added = [Op.LOAD_PEER, Op.ENCAP_PEER, Op.ENCAP_PEER] * (3 * simulator.core.peer_key)
    added += [Op.KEYGEN_AHEAD] * (30 * simulator.core.batch)
    for _ in range(count):
        for stream in simulator.core.signature.members:
            simulator.bench.set_stall(rng.choice([0, 0, 0.3, 0.8]), stream)
        op = rng.choice(
            [*ALL_OPS, Op.ENCAP, Op.DECAP, Op.DECAP, Op.LOAD_KEY] * 4
            + [Op.ZEROIZE, 0, 0x81]
            + added
        )
        sk, pk = rng.choice(list(public_keys.items()))
        ct, _ = model.encap(params, public_keys.get(expectation.key, pk), rng.randbytes)
        frames = {Op.ENCAP: pk, Op.LOAD_PEER: pk, Op.DECAP: ct}
        frame = damaged(rng, frames.get(op, sk), keep_content=op is Op.LOAD_KEY)
        seed = rng.random()
        response = simulator.execute(op, random=Random(seed).randbytes, frame=frame)
        expected = expectation.execute(op, random=Random(seed).randbytes, frame=frame)
        assert replace(response, cycles=0, word_cycles=(), random_taken=0) == expected
        if op in (Op.KEYGEN, Op.KEYGEN_AHEAD) and expected.public:
            public_keys[expectation.key] = expected.public
        statuses.add(response.status)
    return statuses
