"""The multiplier between products: its idle state, its ports and its alarm, in one lane."""

from fnmatch import fnmatchcase
from typing import NamedTuple

from mc_hw.gates.masked.multiplier_plan import MultiplierPlan
from mc_hw.tools.netlist import Bit, Cell

from ..kem.core import Core
from ..kem.verdicts import Refuted
from ..logic.gates import Circuit
from ..logic.solver import Solver
from ..logic.word import Number, Word, choose, join, select, some
from .multiplier_lanes import WORD_INPUTS
from .part import Part
from .symbolic import Simulation

RUNNING = {"rst": 0, "wipe": 0}
SHORTEST_WIPE = 7
ALARM_CYCLES = 3

# The control registers that follow the user's reads and writes.
_FOLLOWERS = ("control.shows_*_plain", "*_bank?.writing.held_*_plain")
_ALARMS = ("alarm", "*_check.differ", "*_check.alarm")
_OUTVOTED = ("*.sweep.all_first", "*.sweep.all_second", "*.sweep.all_third")


class Bank(NamedTuple):
    """A memory with this ``share`` of each word that leaves ``number`` if divided by ``banks``."""

    port: str
    number: int
    banks: int
    share: int

    @property
    def memory(self) -> str:
        return f"{self.port}_bank{self.number}.share{self.share}_copy0"


def banks(plan: MultiplierPlan) -> list[Bank]:
    count = plan.line_words
    secret = [Bank("secret", n, count, share) for n in range(count) for share in range(2)]
    return [*secret, *(Bank("public", n, 2 * count, 0) for n in range(2 * count))]


def product_memory(share: int) -> str:
    return f"products.share{share}_copy0"


def product_word(run: Simulation, plan: MultiplierPlan, share: int, address: int) -> Word:
    line, place = divmod(address, plan.line_words)
    return run.stored(product_memory(share), line)[place]


def port_of(lane: Core, memory: str, kind: str) -> Cell:
    ports = [cell for cell in lane.cells if cell.type == kind and cell.memory == memory]
    if len(ports) != 1:
        raise Refuted(f"{memory} must have one port of each kind")
    return ports[0]


class States:
    """*Idle* means that the control is as at power-up, but for what follows the user's ports."""

    def __init__(self, lane: Core, plan: MultiplierPlan, deadline: float) -> None:
        self.lane, self._plan, self._deadline = lane, plan, deadline
        self._part = Part(lane)
        self.control = self._part.control(*WORD_INPUTS)
        copies = self._matching("*_check.all_plain"), self._matching("*_check.all_inverted")
        self._twins = dict(zip(*copies, strict=True))

    def _matching(self, *patterns: str) -> list[Bit]:
        names = (n for n in sorted(self.lane.names) if any(fnmatchcase(n, p) for p in patterns))
        return [bit for name in names for bit in self.lane.names[name]]

    def idle(self, run: Simulation) -> Word:
        """What the ``control`` must be, for the run to be idle."""
        due = {bit: int(bit in self.lane.powered_up) for bit in self.control}
        plain = {bit: run[[bit]].bits[0] for bit in self._matching(*_FOLLOWERS)}
        plain |= dict.fromkeys(self.lane.nets("control.capture_plain"), 0)
        due |= plain | {self._twins[bit]: value ^ 1 for bit, value in plain.items()}
        return Word(run.logic, due.values())

    def _run(self, *, idle: bool) -> Simulation:
        run = Simulation(self._part, Circuit(), RUNNING)
        if idle:
            run[self.control] = self.idle(run)
        return run

    def _refute(self, run: Simulation, condition: Number, failure: str) -> None:
        assert isinstance(run.logic, Circuit)
        if Solver(run.logic, self._deadline).can_hold(Word.of(run.logic, condition).nonzero):
            raise Refuted(failure)

    def _wait(self, run: Simulation, failure: str) -> None:
        run["start"] = 0
        self._refute(run, run["alarm"], "the alarm can rise without a fault")
        run.tick()
        self._refute(run, run[self.control] != self.idle(run), failure)

    def check_wipe(self) -> None:
        """From any state, and so after a longer wipe too."""
        run = Simulation(self._part, Circuit(), {"wipe": 1})
        run.tick(SHORTEST_WIPE)
        run.hold("wipe", 0)
        run.hold("rst", 0)
        self._wait(run, "it is not idle a cycle after a wipe")

    def check_waiting(self) -> None:
        run = self._run(idle=True)
        for share in range(2):
            enable = run[port_of(self.lane, product_memory(share), "$memwr_v2").inputs["EN"]]
            self._refute(run, enable, "the product changes while it is idle")
        self._wait(run, "it does not stay idle")

    def check_writes(self) -> None:
        """In any state, the operands' memories get the user's writes of the cycle before."""
        for bank in banks(self._plan):
            run, port = self._run(idle=False), port_of(self.lane, bank.memory, "$memwr_v2").inputs
            address, number = divmod(run[f"{bank.port}.addr"], bank.banks)
            enable = run[f"{bank.port}.en"] & (number == bank.number)
            word = run[f"{bank.port}.data"][bank.share]
            run.tick()
            is_other = (run[port["ADDR"]] != address) | (run[port["DATA"]] != word)
            is_wrong = (run[port["EN"]] != enable) | enable & is_other
            self._refute(run, is_wrong, f"{bank.memory} gets another write than the user's")

    def check_reads(self) -> None:
        plan, run = self._plan, self._run(idle=True)
        address, is_product, shares = run["read.addr"], run["read.product"], []
        for share in range(2):
            ours = [bank for bank in banks(plan) if (bank.port, bank.share) == ("secret", share)]
            lines = range(plan.secret_depth // len(ours))
            secrets = (run.stored(bank.memory, line) for line in lines for bank in ours)
            products = (product_word(run, plan, share, word) for word in range(plan.words))
            shares.append(choose(is_product, select(address, products), select(address, secrets)))
        expected = choose(run["read.en"], join(shares), 0)
        is_beyond = run["read.en"] & is_product & (address >= plan.words)
        run.tick(2)
        self._refute(run, (run["read.data"] != expected) & ~is_beyond, "a read gives another word")

    def check_alarm(self) -> None:
        """Each control register has a twin or carries the alarm, but for the voted sweeps."""
        alarms, twins = self._matching(*_ALARMS), self._twins
        covered = {*alarms, *twins, *twins.values(), *self._matching(*_OUTVOTED)}
        if alone := [bit for bit in self.control if bit not in covered]:
            raise Refuted(f"the control register {self.lane.name_of(alone[0])} has no twin")
        run = self._run(idle=False)
        agreeing = run[list(twins)] ^ run[list(twins.values())] ^ (1 << len(twins)) - 1
        is_faulty, raised = (agreeing != 0) | (run[alarms] != 0), [run["alarm"]]
        for _ in range(ALARM_CYCLES):
            run.tick()
            raised.append(run["alarm"])
        self._refute(run, is_faulty & ~some(raised), "a control register can flip without an alarm")
