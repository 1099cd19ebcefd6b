"""The frames that each command has on the core's streams, as the specification sizes them."""

from collections.abc import Mapping
from typing import Any

from mc_hw.kem import Op
from mc_hw.kem.shell.ports import LIKE

from ...logic.word import choose, some
from ..contract import Part
from ..core import SHELL
from ..design import Design
from ..ports import Job, Port, extent


class ShellPorts(Part):
    """``sizes`` has, for each stream, the bytes that each command has on it."""

    def __init__(self, design: Design) -> None:
        self.design, sizes = design, design.sizes
        self.sizes: dict[str, dict[Op, int]] = {
            "public_in": {Op.ENCAP: sizes.public_key, Op.DECAP: sizes.ciphertext},
            "secret_in": {Op.LOAD_KEY: sizes.secret_key},
            "public_out": {Op.KEYGEN: sizes.public_key, Op.ENCAP: sizes.ciphertext},
            "secret_out": {Op.KEYGEN: sizes.secret_key} if design.export_key else {},
            "shared_out": dict.fromkeys((Op.ENCAP, Op.DECAP), sizes.shared_secret),
        }
        added = {Op.LOAD_PEER: Op.ENCAP, **LIKE}
        for name, ops in self.sizes.items():
            for op in (op for op in design.commands if added.get(op) in ops):
                if name.endswith("_in") == (op is Op.LOAD_PEER):
                    ops[op] = ops[added[op]]
        built = [name for name, ops in self.sizes.items() if ops.keys() & design.programs.keys()]
        super().__init__(SHELL, {name: self.port(name, "engine.") for name in built})

    def port(self, name: str, side: str = "") -> Port:
        """A stream of the core, or on the ``side`` of the engine. Its job is the ``op``."""
        word_bytes = self.design.width // 8 if name.startswith("public") else 8
        sizes = {op: size for op, size in self.sizes[name].items() if op in self.design.programs}

        def by_op(job: Job, values: Mapping[Op, int]) -> Any:
            return some(choose(job["op"] == op.value, value, 0) for op, value in values.items())

        words, keeps = dict[Op, int](), dict[Op, int]()
        for op, size in sizes.items():
            words[op], keeps[op] = extent(size, word_bytes)
        in_parts = name == "secret_out" and self.design.jobs("secret_parts")
        has_framer = name == "secret_in" and any(self.design.jobs(name))
        return Port(
            side + name,
            gives=name.endswith("_in") == bool(side),
            unit="secret_parts" if in_parts else "" if has_framer else name,
            words=lambda job: by_op(job, words),
            keep=lambda job: by_op(job, keeps),
            longest=max(words.values(), default=0),
            asked=name.endswith("_in"),
        )

    def outputs(self, op: Op) -> list[str]:
        return [name for name in self.sizes if name.endswith("_out") and op in self.sizes[name]]

    def before(self, op: Op | None, output: Port) -> list[Port]:
        """The ports whose frames must be over before it takes a word at ``output``."""
        ports = [port for name, port in self.ports.items() if op in self.sizes[name]]
        return ports[: ports.index(output)]
