"""Plain Verilog identifiers, as near to the source's names as they can be."""

import re
from collections.abc import Iterator
from itertools import count

# Those of SystemVerilog too, as which most tools read any file.
_KEYWORDS = """
accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before
begin bind bins binsof bit bool break buf bufif0 bufif1 byte case casex casez cell chandle checker
class clocking cmos config const constraint context continue cover covergroup coverpoint cross
deassign default defparam design disable dist do edge else end endcase endchecker endclass
endclocking endconfig endfunction endgenerate endgroup endinterface endmodule endpackage
endprimitive endprogram endproperty endsequence endspecify endtable endtask enum event eventually
expect export extends extern final first_match for force foreach forever fork forkjoin function
generate genvar global highz0 highz1 if iff ifnone ignore_bins illegal_bins implements implies
import incdir include initial inout input inside instance int integer interconnect interface
intersect join join_any join_none large let liblist library local localparam logic longint
macromodule mailbox matches medium modport module nand negedge nettype new nexttime nmos nor
noshowcancelled not notif0 notif1 null or output package packed parameter pmos posedge primitive
priority process program property protected pull0 pull1 pulldown pullup pulsestyle_ondetect
pulsestyle_onevent pure rand randc randcase randsequence rcmos real realtime ref reg reject_on
release repeat restrict return rnmos rpmos rtran rtranif0 rtranif1 s_always s_eventually s_nexttime
s_until s_until_with scalared semaphore sequence shortint shortreal showcancelled signed small soft
solve specify specparam static string strong strong0 strong1 struct super supply0 supply1
sync_accept_on sync_reject_on table tagged task this throughout time timeprecision timeunit tran
tranif0 tranif1 tri tri0 tri1 triand trior trireg type typedef union unique unique0 unsigned until
until_with untyped use uwire var vectored virtual void wait wait_order wand weak weak0 weak1 while
wildcard wire with within wone wor wreal xnor xor
"""
KEYWORDS = frozenset(_KEYWORDS.split())


def escaped(name: str) -> str:
    """For a name that the user has chosen, and which therefore has to stay."""
    return f"\\{name} " if name in KEYWORDS else name


class Namespace:
    def __init__(self) -> None:
        self._taken, self._numbers = set(KEYWORDS), dict[str, Iterator[int]]()

    def claim(self, wanted: str) -> str:
        """``wanted``, less the number by which Amaranth tells twins apart, or else with ours."""
        stem = re.sub(r"\W", "_", re.sub(r"\$\d+", "", wanted), flags=re.ASCII)
        name = stem = f"n{stem}" if not stem or stem[0].isdecimal() else stem
        name += "_" * (name in KEYWORDS)
        while name in self._taken:
            name = f"{stem}_{next(self._numbers.setdefault(stem, count(2)))}"
        self._taken.add(name)
        return name
