"""Known answers in a four-state simulator."""

import re
import subprocess
from random import Random

from mc_hw.host import pack_frame, pack_words
from mc_hw.kem import Op
from mc_hw.spec import model

from support import need_program

FRAMES = ("public_in", "secret_in", "public_out", "secret_out", "shared_out")
INPUTS = ("cmd", "random", "public_in", "secret_in")
OUTPUTS = ("public_out", "secret_out", "shared_out", "status")


def bench_text(top, clocking, words, commands):
    """Plays ``words`` into the inputs, prints each output word, and stops at any unknown bit."""
    lines = ["module bench; reg clk = 0, rst = 1; integer done = 0; always #5 clk = ~clk;"]
    ports = [clocking]
    for name in (*INPUTS, *OUTPUTS):
        bits = 73 if name in FRAMES else 64 if name == "random" else 8
        lines.append(f"wire [{bits - 1}:0] {name}; wire {name}_v, {name}_r;")
        ports += [f".{name}_tvalid({name}_v)", f".{name}_tready({name}_r)"]
        ports.append(f".{name}_tdata({name}[{min(bits, 64) - 1}:0])")
        if name in FRAMES:
            ports += [f".{name}_tkeep({name}[71:64])", f".{name}_tlast({name}[72])"]
        if name in INPUTS:
            count = len(words[name])
            lines += [f"reg [{bits - 1}:0] {name}_q [0:{count}]; integer {name}_i = 0;"]
            lines += [f"initial {name}_q[{i}] = {bits}'h{w:x};" for i, w in enumerate(words[name])]
            lines += [
                f"assign {name} = {name}_q[{name}_i], {name}_v = !rst && {name}_i < {count};",
                f"always @(posedge clk) if ({name}_v && {name}_r) {name}_i <= {name}_i + 1;",
            ]
        else:
            lines += [
                f"assign {name}_r = 1;",
                f'always @(posedge clk) if ({name}_v) $display("{name} %h", {name});',
            ]
    seen = ", ".join([f"{n}_r" for n in INPUTS] + [f"{n}_v, {n}" for n in OUTPUTS])
    lines += [
        f"{top} core({', '.join(ports)});",
        f'always @(negedge clk) if (^{{{seen}}} === 1\'bx) begin $display("X 0"); $finish; end',
        "always @(posedge clk) begin rst <= 0; done <= done + status_v; end",
        f"always @(posedge clk) if (done == {commands}) $finish;",
        "initial #500000 $finish; endmodule",
    ]
    return "\n".join(lines)


def icarus(folder, *texts):
    """What the module ``bench`` prints."""
    need_program("iverilog")
    (folder / "all.v").write_text("\n".join(texts))
    subprocess.run(
        ["iverilog", "-g2012", "-s", "bench", "-o", "bench", "all.v"], cwd=folder, check=True
    )
    return subprocess.check_output(["vvp", "-n", "bench"], cwd=folder, text=True)


def check_known_answer(core, verilog, folder, *, name, resetn=False):
    """Run every operation on the module ``name`` of ``verilog``, which is made from ``core``."""
    drawn = []

    def draw(size):
        drawn.append(Random(len(drawn)).randbytes(size))
        return drawn[-1]

    pk, sk = model.keygen(core.params, draw)
    ct, ss = model.encap(core.params, pk, draw)
    words = {
        "cmd": [op.value for op in (Op.ENCAP, Op.LOAD_KEY, Op.DECAP, Op.KEYGEN)],
        "random": [word for part in (*drawn[1:], drawn[0]) for word in pack_words(part, 64)],
        "public_in": pack_frame(pk, 64) + pack_frame(ct, 64),
        "secret_in": pack_frame(sk, 64),
    }
    clocking = ".aclk(clk), .aresetn(!rst)" if resetn else ".clk(clk), .rst(rst)"
    printed = icarus(folder, bench_text(name, clocking, words, 4), verilog)
    output = {}
    for stream, word in re.findall(r"^(\w+) (\w+)$", printed, re.M):
        output.setdefault(stream, []).append(int(word, 16))
    assert output == {
        "public_out": pack_frame(ct, 64) + pack_frame(pk, 64),
        "secret_out": pack_frame(sk, 64),
        "shared_out": pack_frame(ss, 64) * 2,
        "status": [0] * 4,
    }
