"""What the testbench does on each kind of port, as Verilog."""

from string import Template

# Each has what it drives before a clock edge, and what it notes at the edge. A port is assigned
# whole: Verilator 5.006 sees a write to a part of it only after the next edge.
INPUT = (
    Template("""\
${s}_tvalid = running && input_stream == $S && sent < frame_size;
${s}_tlast = sent + $lanes >= frame_size;
if (${s}_tvalid) begin
  for (lane = 0; lane < $lanes; lane = lane + 1) begin
    beat[8*lane +: 8] = next_byte(lane);
    kept[lane] = sent + lane < frame_size;
  end
  ${s}_tdata = $beat;
  ${s}_tkeep = kept[0 +: $lanes];
end"""),
    Template("""\
if (${s}_tvalid && ${s}_tready) begin
  sent = sent + $lanes;
  idle = 0;
end"""),
)
OUTPUT = (
    Template("${s}_tready = 1;"),
    Template("""\
check(${s}_tvalid || ${s}_tdata == 0, "an idle output is not zero");
if (${s}_tvalid) begin
  for (lane = 0; lane < $lanes; lane = lane + 1)
    if (${s}_tkeep[lane]) take_byte($S, ${s}_tdata[8*lane +: 8]$join);
  check(${s}_tlast == (due[$S] == 0), "a frame has the wrong length");
end"""),
)
RANDOM = (
    Template("""\
random_tvalid = running && drawn < draw_count;
beat[63:0] = random_tvalid ? {draws[drawn + 1], draws[drawn]} : 64'h0;
random_tdata = $beat;"""),
    Template("""\
if (random_tvalid && random_tready) drawn = drawn + 2;"""),
)
MASKS = (
    Template("""\
masks_tvalid = 1;
masks_tdata = {xorshift(mask), mask};"""),
    Template("""\
if (masks_tready) mask = xorshift(xorshift(mask));"""),
)
# `beat` and `join`, for a port with two shares. A word keeps its shares until it moves.
SPLIT = Template("{2{xorshift($place + 1), xorshift(~$place)}} ^ {64'h0, beat[63:0]}")
JOIN = Template(" ^ ${s}_tdata[64 + 8*lane +: 8]")
ENTROPY = (
    Template("""\
entropy_tvalid = 1;
sample = xorshift(noise);
entropy_tdata = sample[7:0];"""),
    Template("""\
if (entropy_tready) noise = sample;"""),
)

STREAM_COMMAND = """\
task run_command;
  begin
    {cmd_tvalid, cmd_tdata, status_tready, waiting} = {1'b1, op, 2'b11};
    while (waiting) begin
      settle;
      {word[0], waiting, result} = {cmd_tready, status_tvalid !== 1'b1, status_tdata};
      tick;
      if (word[0]) cmd_tvalid = 0;
    end
  end
endtask"""

BUS_COMMAND = Template("""\
// One word for each read of STATUS. A driver would move as many as the window's count.
task run_command;
  reg [11:0] address;
  reg started;
  integer stream;
  begin
    access(0, $MAGIC);
    check(word == $magic, "MAGIC is wrong");
    word = $done;
    access(1, $IRQ_ENABLE);
    {started, status} = 33'h1;
    while (!started || status[0]) begin
      access(0, $STATUS);
      status = word;
      stream = -1;
      for (n = 0; n <= SHARED_OUT; n = n + 1) if (status[$first_flag + n]) stream = n;
      check(!status[$error_flag], "an access has failed");
      if (!started && !status[0]) begin
        {started, status[0], word} = {2'b11, 24'h0, op};
        access(1, $COMMAND);
      end else if (stream >= 0) begin
        access(0, $first_count + 12'd4 * stream[11:0]);
        check(word != 0, "an open window's count is 0");
        if (stream >= PUBLIC_OUT) check(due[stream] > 0, "a frame is too long");
        address = $first_window + $window_bytes * stream[11:0];
        word = {next_byte(3), next_byte(2), next_byte(1), next_byte(0)};
        if (stream == 0) word = draws[drawn];
        access(stream < PUBLIC_OUT, address);
        if (stream == 0) drawn = drawn + 1;
        else if (stream < PUBLIC_OUT) sent = sent + 4;
        else for (n = 0; n < 4; n = n + 1) if (due[stream] > 0) take_byte(stream, word[8*n +: 8]);
        if (stream > 0 && stream < PUBLIC_OUT && sent < frame_size) idle = 0;
      end
    end
    check(irq, "irq stays low");
    result = status[$result_low +: 8];
  end
endtask""")

# `word` is what is written, and then what was read.
ACCESS = {
    "axi-lite": """\
task access(input writes, input [11:0] address);
  reg [2:0] taken;
  begin
    {s_axi_awvalid, s_axi_wvalid, s_axi_arvalid} = {writes, writes, !writes};
    {s_axi_awaddr, s_axi_araddr, s_axi_wdata, s_axi_wstrb} = {address, address, word, 4'hf};
    {s_axi_bready, s_axi_rready, waiting} = 3'b111;
    while (waiting) begin
      settle;
      taken = {s_axi_awready, s_axi_wready, s_axi_arready};
      {waiting, word} = {(s_axi_bvalid || s_axi_rvalid) !== 1'b1, s_axi_rdata};
      tick;
      {s_axi_awvalid, s_axi_wvalid, s_axi_arvalid} =
          {s_axi_awvalid, s_axi_wvalid, s_axi_arvalid} & ~taken;
    end
  end
endtask""",
    "wishbone": """\
task access(input writes, input [11:0] address);
  begin
    {wb_we_i, wb_adr_i, wb_dat_i, wb_sel_i} = {writes, address[11:2], word, 4'hf};
    {wb_cyc_i, wb_stb_i, waiting} = 3'b111;
    while (waiting) begin
      settle;
      {waiting, word} = {wb_ack_o !== 1'b1, wb_dat_o};
      tick;
    end
    {wb_cyc_i, wb_stb_i} = 2'b00;
  end
endtask""",
    "apb": """\
task access(input writes, input [11:0] address);
  begin
    {s_apb_pwrite, s_apb_paddr, s_apb_pwdata, s_apb_pstrb} = {writes, address, word, {4{writes}}};
    {s_apb_psel, waiting} = 2'b11;
    while (waiting) begin
      settle;
      {waiting, word} = {(s_apb_penable && s_apb_pready) !== 1'b1, s_apb_prdata};
      tick;
      s_apb_penable = waiting;
    end
    s_apb_psel = 0;
  end
endtask""",
}
