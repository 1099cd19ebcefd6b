// Runs a decoded circuit by events: a node that flips toggles a bit in the state of each element
// that reads it. A gate then flips its own node. A trigger only says whether a clock edge has work.

#include <stdint.h>

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT
#endif

typedef struct {
  int64_t gates, gate_words, domains;
  uint8_t *values;  // by node
  int32_t *first_reader;
  uint32_t *readers;  // an element's number times 64, plus the bit of its state
  // By element. The gates come first, each after those that it reads.
  uint64_t *states, *tables, *flags;  // a gate's flag says "evaluate", a trigger's "act"
  int32_t *kinds, *subjects;      // the node that it flips, the gate that it writes, or its port
  int32_t *clocks, *first_words;  // by domain: its literal, and its words of `flags`
  uint8_t *levels;
  int32_t *fired;
  uint64_t *seen;

  int64_t *ports;  // port A and B of the lower half of each tile, then of the upper
  uint64_t *rows;  // 512 for each half: 32 bits, and above them 4 of parity
  int32_t *port_outputs;

  int64_t *line;
  uint8_t *to_board, *to_host;
} Shared;

enum { GATE, FLOP, LUT_WRITE, PORT };
enum { WRITE_FIRST, READ_FIRST, NO_CHANGE };
enum { ALWAYS = -1 };  // the clock of asynchronous resets
enum { ROWS = 512, PINS = 18, MOST_WAVES = 1000 };

typedef struct {
  int64_t read_width, write_width, paired_read, paired_write, mode, reset_value, latch;
  int64_t last_state, is_stale, before;
} Port;

// The bits of a port's state. Address 0 chooses the half, and 15 must be high for it to act.
#define RESET(state) ((state) >> 2 & 1)
#define HALF(state) ((state) >> 3 & 1)
#define ADDRESS(state) ((state) >> 4 & 0x3fff)
#define LANES(state) ((state) >> 18 & 0xff)
#define DATA(state) ((state) >> 26)

static inline void flip(const Shared *s, int node) {
  s->values[node] ^= 1;
  for (int n = s->first_reader[node], end = s->first_reader[node + 1]; n < end; n++) {
    uint32_t element = s->readers[n] >> 6;
    uint64_t state = s->states[element] ^= 1ull << (s->readers[n] & 63);
    uint64_t flag = element < s->gates ? 1 : s->tables[element] >> (state & 63) & 1;
    uint64_t *word = &s->flags[element / 64];
    *word = (*word & ~(1ull << element % 64)) | flag << element % 64;
  }
}

static void evaluate(const Shared *s) {
  for (int word = 0; word < s->gate_words; word++)
    for (uint64_t flags; (flags = s->flags[word]);) {
      int gate = 64 * word + __builtin_ctzll(flags);
      s->flags[word] = flags & (flags - 1);
      if ((s->tables[gate] >> s->states[gate] & 1) != s->values[s->subjects[gate]])
        flip(s, s->subjects[gate]);
    }
}

static int level(const Shared *s, int literal) { return s->values[literal >> 1] ^ (literal & 1); }

static int data_bits(int width) { return width - width / 9; }
static uint64_t ones(int count) { return (1ull << count) - 1; }

// A word as its pins have it: 16 bits, two of parity, and for 36 bits the same again.
static uint64_t on_pins(uint64_t data, uint64_t parity) {
  return (data & 0xffff) | (parity & 3) << 16 | (data >> 16) << PINS | (parity >> 2) << (PINS + 16);
}

static uint64_t read_word(const Shared *s, int number, uint64_t state) {
  const Port *port = (Port *)s->ports + number;
  int bits = data_bits(port->read_width), place = ADDRESS(state) % 32 & -bits;
  const uint64_t *own = s->rows + number / 2 * ROWS + ADDRESS(state) / 32;
  uint64_t data = *own >> place & ones(bits);
  uint64_t parity = *own >> (32 + place / 8) & ones(port->read_width / 9);
  if (port->paired_read && number % 4 < 2) {
    if (bits == 1) data = own[ROWS * HALF(state)] >> place & 1;
    if (bits == 4) parity = own[ROWS * (place / 4 % 2)] >> (32 + place / 8) & 1;
  }
  return on_pins(data, parity);
}

static int writes(const Port *port, uint64_t state) {
  return port->write_width && LANES(state) & (port->write_width == 36 ? 0xff : 0xf);
}

static void write_word(const Shared *s, int number, uint64_t state) {
  Port *port = (Port *)s->ports + number;
  int bits = data_bits(port->write_width), place = ADDRESS(state) % 32 & -bits,
      half = number / 2 % 2;
  uint64_t pins = DATA(state), lanes = bits == 32 ? LANES(state) : (LANES(state) & 15) * 17;
  uint64_t data = (pins & 0xffff) | (pins >> PINS & 0xffff) << 16;
  uint64_t parity = (pins >> 16 & 3) | (pins >> (PINS + 16) & 3) << 2;
  int parity_bits = port->write_width / 9;
  if (port->paired_write && bits == 1 && HALF(state) != (uint64_t)half) return;
  if (port->paired_write && bits == 4) parity_bits = place / 4 % 2 == half;

  uint64_t enabled = 0;
  for (int lane = 0; lane < 8; lane++)
    if (lanes >> lane & 1)
      enabled |= 15ull << 4 * lane | (uint64_t)(lane % 2 == half) << (32 + lane / 2);
  enabled &= ones(bits) << place | ones(parity_bits) << (32 + place / 8);
  uint64_t word = (data & ones(bits)) << place | parity << (32 + place / 8);
  uint64_t *row = s->rows + number / 2 * ROWS + ADDRESS(state) / 32;
  if (!((*row ^ word) & enabled)) return;
  *row ^= (*row ^ word) & enabled;
  for (int other = 0; other < 4; other++) (port - number % 4)[other].is_stale = 1;
}

static void latch(const Shared *s, int number, uint64_t state) {
  Port *port = (Port *)s->ports + number;
  int writing = writes(port, state);
  if (!port->read_width || (writing && port->mode == NO_CHANGE && !RESET(state))) return;
  uint64_t word = port->reset_value;
  if (!RESET(state)) {
    uint64_t after = read_word(s, number, state);
    word = writing && port->mode == WRITE_FIRST ? after : (uint64_t)port->before;
    // What the other port overwrites just now is undefined, unless that port reads first.
    if (!writing && ((Port *)s->ports)[number ^ 1].mode != READ_FIRST)
      word ^= (word ^ after) & (state * 0x9e3779b97f4a7c15ull >> 20);
  }
  for (uint64_t changed = word ^ port->latch; changed; changed &= changed - 1)
    flip(s, s->port_outputs[2 * PINS * number + __builtin_ctzll(changed)]);
  port->latch = word;
}

// Whether an enabled port has anything to do. All of them read before any writes.
static int prepare(const Shared *s, int number, uint64_t state) {
  Port *port = (Port *)s->ports + number;
  if (!port->is_stale && (uint64_t)port->last_state == state) return 0;
  port->is_stale = 0, port->last_state = state;
  if (port->read_width) port->before = read_word(s, number, state);
  return 1;
}

// Lists the triggers that act now, each with the state that it has before any has acted.
static int collect(const Shared *s) {
  int count = 0;
  for (int domain = 0; domain < s->domains; domain++) {
    if (s->clocks[domain] != ALWAYS) {
      int before = s->levels[domain];
      if (!(s->levels[domain] = level(s, s->clocks[domain])) || before) continue;
    }
    for (int word = s->first_words[domain]; word < s->first_words[domain + 1]; word++)
      for (uint64_t flags = s->flags[word]; flags; flags &= flags - 1) {
        int trigger = 64 * word + __builtin_ctzll(flags);
        if (s->kinds[trigger] == PORT && !prepare(s, s->subjects[trigger], s->states[trigger]))
          continue;
        s->seen[count] = s->states[trigger], s->fired[count++] = trigger;
      }
    if (count && s->clocks[domain] == ALWAYS) break;
  }
  return count;
}

static void act(const Shared *s, int count) {
  int ports = 0;
  for (int n = 0; n < count; n++) {
    int subject = s->subjects[s->fired[n]], kind = s->kinds[s->fired[n]];
    uint64_t state = s->seen[n];
    if (kind == FLOP) {
      flip(s, subject);
    } else if (kind == LUT_WRITE) {  // its state is the enable, the data and the address
      uint64_t change = ((s->tables[subject] >> (state >> 2) ^ state >> 1) & 1) << (state >> 2);
      s->tables[subject] ^= change;
      s->flags[subject / 64] |= (uint64_t)(change != 0) << subject % 64;
    } else {
      if (writes((Port *)s->ports + subject, state)) write_word(s, subject, state);
      s->seen[ports] = state, s->fired[ports++] = subject;
    }
  }
  for (int n = 0; n < ports; n++) latch(s, s->fired[n], s->seen[n]);
}

// Gives a pad's node this value, and follows all that comes of it. Fails if that never ends.
EXPORT int64_t drive(const Shared *s, int64_t node, int64_t value) {
  if (s->values[node] != value) flip(s, node);
  for (int wave = 0; wave < MOST_WAVES; wave++) {
    evaluate(s);
    int count = collect(s);
    if (!count) return 0;
    act(s, count);
  }
  return -1;
}

// Evaluates the gates and reads the clocks, as configuration does: without an edge.
EXPORT int64_t configure(const Shared *s) {
  evaluate(s);
  for (int domain = 0; domain < s->domains; domain++)
    if (s->clocks[domain] != ALWAYS) s->levels[domain] = level(s, s->clocks[domain]);
  return drive(s, 0, 0);
}

// The USB bridge's UART. Times count in 2^-16 cycles.
typedef struct {
  int64_t clock, rx, tx, tx_off, bit_time, cycle;
  int64_t to_send, sent, send_bit, send_time;
  int64_t room, received, receive_bit, receive_time, last_heard;
} Line;

enum { ONE_CYCLE = 1 << 16, STOP_BIT = 9, IDLE = -1, QUIET_BITS = 30 };

static int send(const Shared *s, Line *line) {
  if (line->sent == line->to_send) return 1;
  int bit = (s->to_board[line->sent] << 1 | 1 << STOP_BIT) >> line->send_bit & 1;
  if ((line->send_time += ONE_CYCLE) >= line->bit_time) {
    line->send_time -= line->bit_time;
    if (line->send_bit++ == STOP_BIT) line->send_bit = 0, line->sent++;
  }
  return bit;
}

static void receive(const Shared *s, Line *line, int bit) {
  if (line->receive_bit == IDLE) {
    if (!bit) line->receive_bit = 0, line->receive_time = (line->bit_time + ONE_CYCLE) / 2;
  } else if ((line->receive_time += ONE_CYCLE) >= line->bit_time) {
    line->receive_time -= line->bit_time;
    uint8_t *byte = &s->to_host[line->received];
    if (line->receive_bit == STOP_BIT)
      line->received++, line->last_heard = line->cycle, line->receive_bit = IDLE;
    else if (line->receive_bit == 0 && bit)
      line->receive_bit = IDLE;
    else
      *byte = *byte >> 1 | bit << 7, line->receive_bit++;
  }
}

// Runs the board for so many cycles, or until it has said something and paused.
EXPORT int64_t talk(const Shared *s, int64_t cycles) {
  Line *line = (Line *)s->line;
  for (; cycles-- && line->received < line->room; line->cycle++) {
    int bit = send(s, line);
    if (bit != s->values[line->rx] && drive(s, line->rx, bit)) return -1;
    if (drive(s, line->clock, 1) || drive(s, line->clock, 0)) return -1;
    receive(s, line, level(s, line->tx) | level(s, line->tx_off));
    if (line->received &&
        (line->cycle - line->last_heard) * ONE_CYCLE > QUIET_BITS * line->bit_time)
      break;
  }
  return 0;
}
