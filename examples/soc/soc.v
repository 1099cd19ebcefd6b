// A VexRiscv with RAM, a serial output, a cycle counter and an exported core, all on Wishbone.
//
//   0x00000000  RAM, which starts with the firmware
//   0x80000000  the core
//   0x80001000  write: a byte to send; read: that the line is busy
//   0x80001004  write: the LEDs; read: the cycles since reset
module soc #(
    parameter RAM_BITS = 15,  // of a byte's address
    parameter BIT_CYCLES = 868
) (
    input wire clk,
    input wire rst,
    output wire tx,
    output reg [3:0] leds
);
  wire i_cyc, i_stb, d_cyc, d_stb, d_we, kem_ack, kem_err, kem_irq;
  wire [29:0] i_adr, d_adr;
  wire [31:0] d_written, kem_word;
  wire [3:0] d_sel;
  wire [2:0] i_cti;
  reg i_ack, ram_ack, io_ack;
  reg [31:0] ram_word, io_word;

  wire d_request = d_cyc && d_stb;
  wire to_ram = !d_adr[29], to_io = d_adr[29] && d_adr[10], to_kem = d_adr[29] && !d_adr[10];

  VexRiscv cpu (
      .clk(clk), .reset(rst), .externalResetVector(32'h0),
      .timerInterrupt(1'b0), .softwareInterrupt(1'b0), .externalInterruptArray({31'h0, kem_irq}),
      .iBusWishbone_CYC(i_cyc), .iBusWishbone_STB(i_stb), .iBusWishbone_ADR(i_adr),
      .iBusWishbone_ACK(i_ack), .iBusWishbone_ERR(1'b0), .iBusWishbone_DAT_MISO(ram_word),
      .iBusWishbone_WE(), .iBusWishbone_SEL(), .iBusWishbone_DAT_MOSI(),
      .iBusWishbone_CTI(i_cti), .iBusWishbone_BTE(),
      .dBusWishbone_CYC(d_cyc), .dBusWishbone_STB(d_stb), .dBusWishbone_ADR(d_adr),
      .dBusWishbone_WE(d_we), .dBusWishbone_SEL(d_sel), .dBusWishbone_DAT_MOSI(d_written),
      // The core tells of a refused access in its STATUS too.
      .dBusWishbone_ACK(ram_ack || io_ack || kem_ack || kem_err), .dBusWishbone_ERR(1'b0),
      .dBusWishbone_DAT_MISO(ram_ack ? ram_word : io_word | kem_word),
      .dBusWishbone_CTI(), .dBusWishbone_BTE()
  );

  kem kem (
      .clk(clk), .rst(rst), .irq(kem_irq),
      .wb_cyc_i(d_cyc), .wb_stb_i(d_stb && to_kem), .wb_we_i(d_we), .wb_sel_i(d_sel),
      .wb_adr_i(d_adr[9:0]), .wb_dat_i(d_written), .wb_dat_o(kem_word),
      .wb_ack_o(kem_ack), .wb_err_o(kem_err)
  );

  // The RAM has one port. Data go first, since the instructions have a cache.
  reg [31:0] ram [0:(1 << RAM_BITS - 2) - 1];
  initial $readmemh("firmware.hex", ram);
  wire serves_data = d_request && to_ram && !ram_ack;
  // A line of that cache is a burst of eight words, in which the RAM keeps a word ahead.
  wire serves_code = !serves_data && i_cyc && i_stb && !(i_ack && i_cti == 3'b111);
  wire [2:0] in_line = i_adr[2:0] + {2'b0, i_ack};
  wire [RAM_BITS-3:0] address = serves_data ? d_adr[RAM_BITS-3:0] : {i_adr[RAM_BITS-3:3], in_line};
  integer lane;
  always @(posedge clk) begin
    for (lane = 0; lane < 4; lane = lane + 1)
      if (serves_data && d_we && d_sel[lane]) ram[address][8*lane +: 8] <= d_written[8*lane +: 8];
    ram_word <= ram[address];
    ram_ack <= !rst && serves_data;
    i_ack <= !rst && serves_code;
  end

  reg [31:0] cycles;
  reg [10:0] inverted_line;  // a start bit, a byte, a stop bit, and a marker of the end
  reg [15:0] bit_age;
  wire serves_io = d_request && to_io && !io_ack, sending = inverted_line[10:1] != 0;
  assign tx = !inverted_line[0];
  always @(posedge clk) begin
    cycles <= cycles + 1;
    io_ack <= serves_io;
    io_word <= !serves_io ? 0 : d_adr[0] ? cycles : {31'h0, sending};
    bit_age <= bit_age + 1;
    if (bit_age == BIT_CYCLES[15:0] - 1) begin
      inverted_line <= inverted_line[10:2] == 0 ? 0 : inverted_line >> 1;
      bit_age <= 0;
    end
    if (serves_io && d_we) begin
      if (d_adr[0]) leds <= d_written[3:0];
      else {inverted_line, bit_age} <= {2'b10, ~d_written[7:0], 1'b1, 16'h0};
    end
    if (rst) {cycles, io_ack, inverted_line, bit_age, leds} <= 0;
  end
endmodule
