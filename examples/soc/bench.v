// Prints what the SoC sends on its serial line, until the firmware lights the first LED.
module bench #(parameter RAM_BITS = 15);
  localparam BIT_CYCLES = 4, MOST_CYCLES = 200_000_000;
  reg clk = 0, rst = 1;
  wire tx;
  wire [3:0] leds;
  soc #(.RAM_BITS(RAM_BITS), .BIT_CYCLES(BIT_CYCLES)) soc (clk, rst, tx, leds);
  always #1 clk = !clk;

  integer cycle = 0, age = 0;
  reg [7:0] received;
  always @(posedge clk) begin
    cycle <= cycle + 1;
    rst <= cycle < 8;
    if (!rst && (age > 0 || !tx)) age <= age + 1;
    if (age % BIT_CYCLES == BIT_CYCLES / 2) received <= {tx, received[7:1]};
    if (age == 9 * BIT_CYCLES) begin
      $write("%c", received);
      age <= 0;
    end
    if (!rst && leds[0] || cycle == MOST_CYCLES) $finish;
  end
endmodule
