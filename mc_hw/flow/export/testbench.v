// A self-checking testbench: it runs each command of the core, and prints PASS or FAIL.
// Its answers are the reference model's, as the size and the CRC-32 of each frame.
module @name@_tb;
  parameter PATIENCE = @patience@;  // cycles in which nothing moves, before it gives up
  localparam NONE = 0, PUBLIC_IN = 1, SECRET_IN = 2, PUBLIC_OUT = 3, SECRET_OUT = 4, SHARED_OUT = 5;

  // One process drives them, and only while the clock is low. So no simulator has a race.
@signals@

  @top@ dut(
@connections@
  );

  // The current command: what it takes, what it must give, and how far it has come.
  reg [7:0] op, due_result;
  reg [8*12-1:0] title;
  reg [7:0] frame [0:@frame_bytes@];
  reg [31:0] draws [0:@draw_words@];
  integer input_stream, frame_size, sent, draw_count, drawn, idle, command, n;
  integer due [PUBLIC_OUT:SHARED_OUT];
  reg [31:0] expected [PUBLIC_OUT:SHARED_OUT];
  reg [31:0] crc [PUBLIC_OUT:SHARED_OUT];
  reg [31:0] noise = @seed@;
  reg [7:0] result;
  reg [31:0] word = 0, status, sample;
  reg running = 0, waiting;

  task check(input holds, input [8*32-1:0] fault);
    if (holds !== 1'b1) begin
      $display("FAIL: %0s: %0s", title, fault);
      $fatal(1);
    end
  endtask

  function [31:0] xorshift(input [31:0] state);
    begin
      xorshift = state ^ (state << 13);
      xorshift = xorshift ^ (xorshift >> 17);
      xorshift = xorshift ^ (xorshift << 5);
    end
  endfunction

  task add_bytes(input integer count, input [255:0] bytes);
    integer i;
    for (i = 0; i < count; i = i + 1) begin
      frame[frame_size] = bytes[255 - 8*i -: 8];
      frame_size = frame_size + 1;
    end
  endtask

  // Any bytes are a public key, if the padding at the end of each row is zero.
  task add_pattern(input integer count, input integer row, input [7:0] mask);
    reg [31:0] state;
    begin
      state = @seed@;
      for (frame_size = 0; frame_size < count; frame_size = frame_size + 1) begin
        state = xorshift(state);
        frame[frame_size] = state[7:0] & ((frame_size + 1) % row == 0 ? mask : 8'hff);
      end
    end
  endtask

  task add_draw(input [63:0] bits);
    begin
      {draws[draw_count + 1], draws[draw_count]} = bits;
      draw_count = draw_count + 2;
    end
  endtask

  task expect_frame(input integer stream, input integer count, input [31:0] sum);
    begin
      due[stream] = count;
      expected[stream] = sum;
    end
  endtask

  function [7:0] next_byte(input integer lane);
    next_byte = sent + lane < frame_size ? frame[sent + lane] : 8'h0;
  endfunction

  task take_byte(input integer stream, input [7:0] value);
    reg [31:0] sum;
    begin
      sum = crc[stream] ^ {24'h0, value};
      repeat (8) sum = (sum >> 1) ^ ({32{sum[0]}} & 32'hedb88320);
      crc[stream] = sum;
      due[stream] = due[stream] - 1;
      idle = 0;
    end
  endtask

  // A cycle is `settle`, after which the outputs can be read, and then `tick`.
  task settle;
    integer lane;
    reg [8*@lanes@-1:0] beat;
    reg [@lanes@-1:0] kept;
    begin
@drive@
      #4;
    end
  endtask

  task tick;
    integer lane;
    begin
@observe@
      idle = idle + 1;
      check(idle < PATIENCE, "the core hangs");
      #1 clock = 1;
      #5 clock = 0;
    end
  endtask

@bus@

  task load_command;
    case (command)
@commands@
      default: ;
    endcase
  endtask

  initial begin
    title = "reset";
    idle = 0;
    #5 clock = 1;
    #5 clock = 0;
    in_reset = 0;
    for (command = 0; command < @count@; command = command + 1) begin
      {input_stream, frame_size, sent, draw_count, drawn, idle} = 0;
      for (n = PUBLIC_OUT; n <= SHARED_OUT; n = n + 1) begin
        expect_frame(n, 0, 0);
        crc[n] = ~32'h0;
      end
      load_command;
      running = 1;
      run_command;
      running = 0;
      check(result == due_result, "the status is wrong");
      check(sent >= frame_size && drawn == draw_count, "input is left over");
      for (n = PUBLIC_OUT; n <= SHARED_OUT; n = n + 1)
        check(due[n] == 0 && ~crc[n] == expected[n], "a frame is wrong");
    end
    $display("PASS");
    $finish;
  end
endmodule
