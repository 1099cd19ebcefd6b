// Yosys's cell library has the ports of RAMB18E1 and RAMB36E1, but not their behaviour.
// This covers what synthesis makes of memories that have one clock and start empty.
module block_ram #(
    parameter BYTES = 4,  // in a word of one port
    parameter RAM_MODE = "TDP", WRITE_MODE_A = "", WRITE_MODE_B = "",
    parameter READ_WIDTH_A = 0, READ_WIDTH_B = 0, WRITE_WIDTH_A = 0, WRITE_WIDTH_B = 0,
    parameter [35:0] INIT_A = 0, INIT_B = 0, SRVAL_A = 0, SRVAL_B = 0,
    parameter DOA_REG = 0, DOB_REG = 0, RAM_EXTENSION_A = "NONE", RAM_EXTENSION_B = "NONE"
) (
    input CLKARDCLK, CLKBWRCLK, ENARDEN, ENBWREN, RSTRAMARSTRAM, RSTRAMB,
    input REGCEAREGCE, REGCEB, RSTREGARSTREG, RSTREGB,
    input [12+BYTES/2:0] ADDRARDADDR, ADDRBWRADDR,
    input [8*BYTES-1:0] DIADI, DIBDI,
    input [BYTES-1:0] DIPADIP, DIPBDIP, WEA,
    input [2*BYTES-1:0] WEBWE,
    output reg [8*BYTES-1:0] DOADO, DOBDO,
    output reg [BYTES-1:0] DOPADOP, DOPBDOP
);
  // The widest simple dual port mode joins the pins of both ports.
  localparam JOINED_READ = READ_WIDTH_A == 18 * BYTES, JOINED_WRITE = WRITE_WIDTH_B == 18 * BYTES;

  reg [8:0] bytes[0:1024*BYTES-1];  // each with its parity bit on top
  integer n;
  initial begin
    if (DOA_REG || DOB_REG || RAM_EXTENSION_A != "NONE" || RAM_EXTENSION_B != "NONE")
      $fatal(1, "%m: output registers and cascades are not modelled");
    for (n = 0; n < 1024 * BYTES; n = n + 1) bytes[n] = 0;
    {DOPADOP, DOADO} = first_value(INIT_A, READ_WIDTH_A);
    {DOPBDOP, DOBDO} = first_value(INIT_B, JOINED_READ ? READ_WIDTH_A : READ_WIDTH_B);
  end

  // A parameter has the parity bits right above the data bits that are in use.
  function [9*BYTES-1:0] first_value(input [35:0] value, input integer width);
    if (width < 9 || width >= 9 * BYTES) first_value = value;
    else first_value = value % (1 << width / 9 * 8) | value >> width / 9 * 8 << 8 * BYTES;
  endfunction

  // An address counts data bits, and a port ignores those within its word.
  function integer first_bit(input integer address, width);
    first_bit = address & -(width < 9 ? width : width / 9 * 8);
  endfunction

  function overlap(input integer a, a_width, b, b_width);
    overlap = first_bit(first_bit(a, a_width), b_width) == first_bit(first_bit(b, b_width), a_width);
  endfunction

  // Words are {8 parity bits, 64 data bits}.
  function [71:0] read(input integer address, width);
    integer at, i;
    begin
      at = first_bit(address, width);
      read = width < 9 ? bytes[at/8][7:0] >> at % 8 & (1 << width) - 1 : 0;
      for (i = 0; i < width / 9; i = i + 1) {read[64+i], read[8*i+:8]} = bytes[at/8+i];
    end
  endfunction

  task write(input integer address, width, input [7:0] enable, parity, input [63:0] data);
    integer at, i;
    begin
      at = first_bit(address, width);
      if (^{at, enable} === 1'bx) $fatal(1, "%m: a write with an unknown address or enable");
      for (i = 0; i < width && width < 9; i = i + 1) if (enable[0]) bytes[at/8][at%8+i] = data[i];
      for (i = 0; i < width / 9; i = i + 1) if (enable[i]) bytes[at/8+i] = {parity[i], data[8*i+:8]};
    end
  endtask

  wire writes_a = ENARDEN && WRITE_WIDTH_A && |WEA, writes_b = ENBWREN && WRITE_WIDTH_B && |WEBWE;
  reg [71:0] a, b;
  time last_edge = 0;  // the ports share a clock, and an unused one has none
  always @(posedge CLKARDCLK or posedge CLKBWRCLK) if ($time != last_edge) begin
    last_edge = $time;
    if (ENARDEN && READ_WIDTH_A) a = read(ADDRARDADDR, READ_WIDTH_A);
    if (ENBWREN && READ_WIDTH_B) b = read(ADDRBWRADDR, READ_WIDTH_B);
    if (writes_a !== 0) write(ADDRARDADDR, WRITE_WIDTH_A, WEA, DIPADIP, DIADI);
    if (writes_b !== 0 && JOINED_WRITE)
      write(ADDRBWRADDR, WRITE_WIDTH_B, WEBWE, {DIPBDIP, DIPADIP}, {DIBDI, DIADI});
    else if (writes_b !== 0) write(ADDRBWRADDR, WRITE_WIDTH_B, WEBWE, DIPBDIP, DIBDI);

    // Only READ_FIRST keeps the old word readable, for the other port too.
    if (writes_a && WRITE_MODE_A != "READ_FIRST") begin
      a = read(ADDRARDADDR, READ_WIDTH_A);
      if (overlap(ADDRARDADDR, WRITE_WIDTH_A, ADDRBWRADDR, READ_WIDTH_B)) b = 'bx;
    end
    if (writes_b && WRITE_MODE_B != "READ_FIRST") begin
      b = read(ADDRBWRADDR, READ_WIDTH_B);
      if (overlap(ADDRBWRADDR, WRITE_WIDTH_B, ADDRARDADDR, READ_WIDTH_A)) a = 'bx;
    end

    if (ENARDEN && RSTRAMARSTRAM) begin
      {DOPADOP, DOADO} <= first_value(SRVAL_A, READ_WIDTH_A);
      if (JOINED_READ) {DOPBDOP, DOBDO} <= SRVAL_B;
    end else if (ENARDEN && JOINED_READ)
      {DOPBDOP, DOPADOP, DOBDO, DOADO} <= {a[64+:2*BYTES], a[0+:16*BYTES]};
    else if (ENARDEN && !(writes_a && WRITE_MODE_A == "NO_CHANGE"))
      {DOPADOP, DOADO} <= {a[64+:BYTES], a[0+:8*BYTES]};

    if (ENBWREN && READ_WIDTH_B && RSTRAMB) {DOPBDOP, DOBDO} <= first_value(SRVAL_B, READ_WIDTH_B);
    else if (ENBWREN && READ_WIDTH_B && !(writes_b && WRITE_MODE_B == "NO_CHANGE"))
      {DOPBDOP, DOBDO} <= {b[64+:BYTES], b[0+:8*BYTES]};
  end
endmodule
