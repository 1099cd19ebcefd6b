"""The claims about the shell's streams of frames, each between the user and the engine."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mc_hw.kem import Op
from mc_hw.kem.shell.ports import INPUT_OF

from ...logic.word import Word, choose, every, join, some
from ..design import Rows
from ..monitor import Monitor
from ..premises import FORM
from ..watch import Wires
from .shapes import Skid
from .shell_ports import ShellPorts

_TAKES = "A command takes one frame, and the engine gets one of the right size: that one, if good"
_HIDES = "An output is zero while it is not valid"
_GIVES = "A command that ends OK gives the engine's frames in turn, and any other gives none"


@dataclass(frozen=True)
class Command:
    """``op`` is ``accepted``, is in its ``first`` cycle after that, and ``runs`` a program."""

    op: Word
    accepted: Word
    first: Word
    working: Word
    runs: Word

    def is_one_of(self, ops: Iterable[Op]) -> Word:
        return some(self.op == op.value for op in ops) | self.op[:0]


class _Stream:
    """In a command that ``runs``, a frame of ``length`` words passes it.

    It is ``quiet`` if nothing moves, and nothing waits for the user. ``owed`` is the shell's debt.
    """

    over: Word
    quiet: Word
    owed: Word

    def __init__(self, p: Monitor, shell: ShellPorts, name: str, command: Command) -> None:
        self._p, self._name, self._command = p, name, command
        self._user, self._job = Wires(p, shell.port(name)), {"op": command.op}
        self._engine = Wires(p, shell.ports[name]) if name in shell.ports else None
        self._length = p.word(self._user.port.length(self._job))
        self._runs = command.runs & (self._length != 0)

    def _count(self, name: str, step: Word) -> Word:
        count = self._p.ghost(f"{self._name}.{name}", self._user.port.longest.bit_length())
        count.set(count + 1, step)
        count.set(0, self._command.accepted)
        self._p.invariant(count <= choose(self._runs, self._length, 0), when=self._command.working)
        return count

    def _flag(self, name: str, raised: Word) -> Word:
        flag = self._p.ghost(f"{self._name}.{name}", 1)
        flag.set(1, raised)
        flag.set(0, self._command.accepted)
        self._p.invariant(~flag | self._runs, when=self._command.working)
        return flag

    def _fits(self, index: Word, word: dict[str, Word]) -> Word:
        all_kept = (1 << len(word["keep"].bits)) - 1
        return self._user.port.well_formed(index, word, self._job, all_kept)


class Input(_Stream):
    """It is ``over`` when both frames have moved, and ``settled`` when the verdicts stand too."""

    def __init__(self, p: Monitor, shell: ShellPorts, name: str, command: Command) -> None:
        super().__init__(p, shell, name, command)
        user, engine, hw = self._user, self._engine, p.scope(name)
        is_open = p.ghost(f"{name}.open", 1)
        is_open.set(0, user.moves & user["last"])
        takes = some(p.signal("cmd.payload") == op.value for op in shell.sizes[name])
        is_open.set(takes, command.accepted)
        p.invariant(hw.taking == is_open & ~command.first)
        p.invariant(command.working & command.is_one_of(shell.sizes[name]), when=is_open)
        p.invariant(is_open == command.is_one_of(shell.sizes[name]), when=command.first)
        p.require(_TAKES, is_open | ~user.ready)
        self.bad_length = self.bad_padding = p.word(0)
        self.over = self.settled = ~is_open
        self.quiet = ~user.moves & (user.valid | ~is_open)
        self.owed = is_open
        if engine is None:
            return

        self._got = got = p.ghost(f"{name}.got", user.port.longest.bit_length())
        counted = user.moves & self._runs & (got < self._length)
        got.set(got + 1, counted)
        got.set(0, command.accepted)
        fed = self._count("fed", engine.moves)
        self.bad_length = self._flag("bad_length", counted & ~self._fits(got, user.fields))
        newest = p.ghost(f"{name}.newest", len(user.data.bits))
        newest.set(user.data, counted)
        engine.hold(ours=True)
        p.promise(
            _TAKES,
            self._runs & ~command.first & self._fits(fed, engine.fields),
            self.bad_length | (got == fed + 1) & (engine.data == newest),
            when=engine.valid,
        )
        all_fed = ~self._runs | (fed == self._length)
        self.over = ~is_open & all_fed
        self.settled = self.over & ~self._padding(shell, counted)
        self.quiet &= engine.still
        asked = every(p.past(engine.ready, cycles) for cycles in (1, 2))
        self.owed = is_open & all_fed | ~all_fed & ~engine.valid & asked

        made, working = fed + engine.valid, command.working
        p.invariant(hw.feeding == self._runs & ~command.first & (made < self._length))
        ops = [op for op in shell.design.commands if op in shell.sizes[name] and op in INPUT_OF]
        # It has a frame for each level, unless they are all alike.
        count = len(hw.chosen.bits) // len(ops)
        chosen = join(list(map(self._has_frame_of, ops)), count) << shell.design.level % count
        p.invariant(
            hw.remaining == self._length - made,
            hw.final == (hw.remaining == 1),
            hw.chosen == chosen,
            when=hw.feeding,
        )
        p.invariant(hw.bad_length == self.bad_length, when=working)
        p.invariant(got == made, when=self._runs & (is_open | ~self.bad_length))
        p.invariant(is_open == (made < self._length), when=self._runs & ~self.bad_length)
        p.invariant(fed == 0, ~self.bad_length, ~self.bad_padding, when=command.first)

    def _has_frame_of(self, op: Op) -> Word:
        """LOAD_PEER has ENCAP's."""
        return self._command.is_one_of([op, *[Op.LOAD_PEER] * (op is Op.ENCAP)])

    def _padding(self, shell: ShellPorts, counted: Word) -> Word:
        """The check of the padding. Returns that its finding is still on its way."""
        p, command, hw = self._p, self._command, self._p.scope(self._name)
        if self._name != "public_in" or not shell.design.padded:
            p.invariant(~hw.bad_padding)
            return p.word(0)
        found = some(
            counted & self._has_frame_of(op) & self._has_padding_set(op, rows, counted)
            for op, rows in shell.design.padded.items()
        )
        self.bad_padding = self._flag("bad_padding", found)
        p.declassified("public_in had non-zero padding", p.past(found))
        p.invariant(hw.bad_padding | hw.padded == self.bad_padding, when=command.working)
        p.invariant(self._engine is not None and self._engine.valid, when=hw.padded)
        return hw.padded

    def _has_padding_set(self, op: Op, rows: Rows, counted: Word) -> Word:
        """In the user's word. Several rows make up a whole frame, and are longer than a word."""
        p, command, hw = self._p, self._command, self._p.scope(self._name)
        data, size = self._user.data, len(self._user["keep"].bits)
        if rows.count == 1:
            word, lane = divmod(rows.start + rows.size - 1, size)
            return (self._got == word) & (data.pick(lane, 8) >> rows.bits % 8 != 0)
        column = p.ghost("column", (rows.size - 1).bit_length())  # of the word's first byte
        column.set((column + size) % rows.size, counted)
        column.set(0, command.accepted)
        to_end = rows.size - 1 - column
        p.invariant(column < rows.size, ~command.first | (column == 0))
        p.invariant(hw.ahead == to_end, when=hw.feeding & self._has_frame_of(op))
        return (to_end < size) & (data.pick(to_end % size, 8) >> rows.bits % 8 != 0)


class Output(_Stream):
    """It is ``emptied`` when the engine's frame has moved, and ``over`` when the user's has too."""

    def __init__(
        self,
        p: Monitor,
        shell: ShellPorts,
        name: str,
        command: Command,
        inputs: Sequence[Input],
        earlier: Sequence["Output"],
    ) -> None:
        super().__init__(p, shell, name, command)
        user, engine, top = self._user, self._engine, p.scope("")
        self.over = self.emptied = self.quiet = p.word(1)
        self.owed = p.word(0)
        if engine is None:
            p.promise(_GIVES, ~user.valid)
            p.promise(_HIDES, user.payload == 0)
            return

        bad = some(each.bad_length | each.bad_padding for each in inputs)
        got, sent = self._count("got", engine.moves), self._count("sent", user.moves)
        engine.hold(ours=False)
        user.hold(ours=True)
        expected = self._runs & ~command.first & self._fits(got, engine.fields)
        p.assume(FORM, expected, when=engine.valid)
        self.emptied = ~self._runs | (got == self._length)
        self.over = self.emptied & (~self._runs | bad | (sent == self._length))
        its_turn = every(each.over for each in (*inputs, *earlier))
        self.quiet = engine.still & ~user.valid
        before = every(each.over for each in inputs) & every(each.emptied for each in earlier)
        self.owed = engine.valid & before | self.emptied & ~self.over

        tracked = p.index(f"{name}.tracked_word", user.port.longest)
        word = p.ghost(f"{name}.word", len(user.data.bits))
        word.set(engine.kept_bytes(), engine.moves & (got == tracked))
        buffer = Skid(p, top / name)

        def is_right(ahead: Word, payload: Word) -> Word:
            fields, index = user.split(payload), sent + ahead
            return self._fits(index, fields) & ((index != tracked) | (fields["data"] == word))

        buffer.each(is_right)
        p.promise(_HIDES, user.valid | (user.payload == 0))
        p.promise(
            _GIVES,
            self._runs & its_turn & ~bad & (sent < got),
            is_right(p.word(0), user.payload),
            when=user.valid,
        )

        due, passing, dropping = (top[f"{name}_{flag}"] for flag in ("due", "passing", "dropping"))
        under_way = self._runs & ~command.first
        p.invariant(due + passing + dropping == under_way & (got < self._length))
        p.invariant(got == 0, when=due | command.first)
        p.invariant(sent + buffer.count == choose(bad, 0, got), when=self._runs)
        p.invariant(~top[f"{name}_checked"], when=command.first | p.past(command.first))
        p.invariant(
            its_turn,
            every(each.settled for each in inputs),
            ~p.past(command.first),
            ~(passing & bad),
            ~(dropping & ~bad),
            when=under_way & ~due,
        )
