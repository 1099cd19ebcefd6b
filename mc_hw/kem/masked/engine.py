"""The masked engine: a vector machine with two coprocessors, on a fixed timetable."""

from collections.abc import Mapping, Sequence
from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...gates.masked.alu import MaskedALU
from ...gates.masked.gadgets import Shared
from ...gates.masked.generators import SEED_WORDS, Generators
from ...gates.masked.keccak import MaskedKeccak
from ...gates.masked.multiplier import MaskedMultiplier
from ...gates.masked.operation import LANES
from ...gates.masked.redundancy import voted
from ...gates.masked.store import Store
from ...gates.prim.streams import transfer
from ...gates.prim.wipe import Wipeable
from ...spec import HQCParameters
from ..shell.ports import Op
from .datapath import Datapath, port_members
from .firmware import firmware_for
from .instructions import ABSORB, CLEAR
from .sequencer import Sequencer

# These hold gadgets, which must hold zeros whenever there are no masks.
_NEEDING_MASKS = ("keccak", "alu", "datapath")


class _Relay(wiring.Component):
    """``wipe`` a cycle later, once for each part, and the parts' ``alarms`` as one."""

    def __init__(self, parts: Sequence[str]) -> None:
        self._parts = parts
        each = len(parts)
        super().__init__({"wipe": In(1), "wipes": Out(each), "alarms": In(each), "alarm": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        copies = [Signal(name=f"{part}_wipe") for part in self._parts]
        m.d.sync += [*(copy.eq(self.wipe) for copy in copies), self.alarm.eq(self.alarms.any())]
        m.d.comb += self.wipes.eq(Cat(copies))
        return m


def _write(m: Module, port: Any, address: Any, word: Any, enable: Any) -> None:
    m.d.comb += [port.addr.eq(address), port.data.eq(word), port.en.eq(enable)]


class MaskedEngine(wiring.Component):
    """Runs the program of each of ``commands``, from its bit of ``start`` until ``busy`` falls.

    Before that, the four pulses of ``seeding`` bring the generators' ``seed``. The streams have
    plain words. Those that leave cannot stall, so each waits for its kind of room in the shell.
    """

    def __init__(
        self,
        params: HQCParameters,
        commands: Sequence[Op],
        *,
        export_key: bool,
        secret_shares: int,
        tile_bits: int = 128,
    ) -> None:
        self.commands = tuple(commands)
        self._keccak = MaskedKeccak()
        self._multiplier = MaskedMultiplier(length=params.n, tile_bits=tile_bits)
        self.plan = plan = self._multiplier.plan
        self.firmware = firmware = firmware_for(params, plan, self.commands, export_key=export_key)
        self._sequencer = Sequencer(firmware.image, self.commands)
        self._datapath = Datapath(firmware.image.address_bits, firmware.constants, secret_shares)
        self._alu, self._generators = MaskedALU(params.rs.field), Generators()
        self._registers = Store(Shared(LANES), firmware.registers, reads=3)
        self._public = Store(LANES, firmware.public_words)
        self.wipe_cycles = max(part.wipe_cycles for part in self.parts.values()) + 1
        super().__init__(
            {
                "start": In(len(self.commands)),
                **dict.fromkeys(("wipe", "public_room", "secret_room"), In(1)),
                **dict.fromkeys(("busy", "alarm"), Out(1)),
                "seed": In(len(self._generators.word)),
                "seeding": In(SEED_WORDS),
                **port_members(secret_shares),
            }
        )

    @property
    def parts(self) -> Mapping[str, Wipeable]:
        parts = vars(self).items()
        return {name[1:]: part for name, part in parts if isinstance(part, Wipeable)}

    def elaborate(self, platform: object) -> Module:
        m = Module()
        generators, parts = self._generators, self.parts
        m.submodules.relay = relay = voted(_Relay(list(parts)))
        m.d.comb += [relay.wipe.eq(self.wipe), self.alarm.eq(relay.alarm)]
        for (name, part), wipe, alarm in zip(parts.items(), relay.wipes, relay.alarms, strict=True):
            m.submodules[name] = part
            m.d.comb += part.wipe.eq(wipe | ~generators.running if name in _NEEDING_MASKS else wipe)
            m.d.comb += alarm.eq(part.alarm)
        m.d.comb += [
            generators.word.eq(self.seed),
            generators.load.eq(self.seeding),
            Cat(parts[name].fresh for name in _NEEDING_MASKS).eq(generators.masks),
        ]
        self._connect_ports(m)
        self._connect_operands(m)
        self._connect_results(m)
        return m

    def _connect_ports(self, m: Module) -> None:
        sequencer, datapath, running = self._sequencer, self._datapath, self._generators.running
        inputs = self.public_in, self.secret_in
        available = *(port.valid for port in inputs), self.public_room, self.secret_room
        m.d.comb += [
            sequencer.start.eq(self.start),
            sequencer.masked.eq(running),
            sequencer.available.eq(Cat(available)),
            Cat(port.ready for port in inputs).eq(sequencer.wanted),
            self.busy.eq(sequencer.busy),
            datapath.issuing.eq(sequencer.issuing),
            datapath.step.eq(sequencer.step),
            datapath.public_word.eq(self.public_in.payload),
            datapath.secret_word.eq(self.secret_in.payload),
            datapath.takes_secret.eq(transfer(self.secret_in) & running),
        ]
        wiring.connect(m, datapath.public_out, wiring.flipped(self.public_out))
        wiring.connect(m, datapath.secret_out, wiring.flipped(self.secret_out))

    def _connect_operands(self, m: Module) -> None:
        datapath, routes, alu = self._datapath, self._datapath.routing, self._alu
        for n, (read, operand) in enumerate(zip(self._registers.reads, "xyz", strict=True)):
            m.d.comb += [
                read.addr.eq(routes.register_addresses[n]),
                datapath.register_words[n].eq(read.data),
                getattr(alu, operand).eq(datapath.operands[n]),
            ]
        multiplier = self._multiplier.read
        m.d.comb += [
            self._public.read.addr.eq(routes.plain_address),
            self._keccak.read.addr.eq(routes.digest_address),
            multiplier.addr.eq(routes.shared_address),
            multiplier.product.eq(routes.reads.product),
            multiplier.en.eq(routes.reads.product | routes.reads.kept),
            datapath.stored_word.eq(self._public.read.data),
            datapath.digest.eq(self._keccak.read.data),
            datapath.multiplier_word.eq(multiplier.data),
            alu.operation.eq(routes.operation),
            alu.shift.eq(routes.shift),
        ]

    def _connect_results(self, m: Module) -> None:
        datapath, keccak, multiplier = self._datapath, self._keccak, self._multiplier
        routes, writes, result = datapath.routing, datapath.routing.writes, self._alu.result
        held, revealed = (
            (routes.held_address, datapath.held),
            (routes.revealed_address, datapath.revealed),
        )
        _write(m, self._registers.write, routes.result_address, result, writes.registers)
        _write(m, keccak.write, *held, writes.sponge)
        _write(m, multiplier.secret, *held, writes.kept)
        _write(m, multiplier.public, *revealed, writes.factor)
        _write(m, self._public.write, *revealed, writes.public)
        m.d.comb += [
            datapath.result.eq(result),
            keccak.start.eq(writes.permute),
            keccak.clear.eq((routes.held_address & CLEAR).any()),
            keccak.absorb.eq((routes.held_address & ABSORB).any()),
            multiplier.start.eq(writes.multiply),
            Cat(multiplier.secret_slot, multiplier.public_slot).eq(routes.revealed_address),
        ]
