// Runs a circuit in all lanes at once. circuit.py and bench.py have the same structures.

#include <stdint.h>
#include <string.h>

#ifdef _WIN32
#define API __declspec(dllexport)
#else
#define API
#endif
#ifdef __clang__
// Or it splits the planes on processors whose widest vectors it deems slow.
#define WIDE __attribute__((min_vector_width(512)))
#else
#define WIDE
#endif
#define INLINE static inline __attribute__((always_inline))

typedef uint32_t u32;
typedef uint64_t u64;
enum { WORDS = 8, GROUP_BITS = 64, COUNT_BITS = 7, MOST_POWERS = 6 };
static const u32 NONE = ~0u;
// One bit of each lane. The compiler makes it of the widest vectors that the processor has.
typedef u64 Plane __attribute__((vector_size(8 * WORDS)));

enum { END, OR, AND_OR, MUX, FIRST, READ, SUM, MOST_TERMS = 6 };

typedef struct {
  u32 code, needs, enabler, enable, gate, target, width, values, segments, group, last_reader;
} Job;
typedef struct {
  u32 memory, address, address_bits, data, enables, enable_count, enable_of_bit, group;
} Write;
typedef struct {
  u32 first, width, depth, readers;
} Memory;
typedef struct {
  u32 room, job, last_reader;  // `room` is the first slot of a latch's changes
} Waiting;

typedef struct {
  Plane *state;
  const u32 *code;
  const Job *jobs;
  const Write *writes;
  const Memory *memories;
  const u64 *wakes;
  // Sets of jobs: the latches that may change a bit, and those whose gates are out of date.
  // What has been `woken` joins both when the next cycle begins.
  u64 *due, *stale, *woken;
  Waiting *waiting;        // one for each job
  const u32 *handshakes;   // the slots of each stream's valid and ready
  const u32 *random;       // the first slot, the width and the readers of each random input
  Plane *generator;        // four planes
  const Plane *counted;    // the lanes whose toggles count
  char *sums;              // of this cycle, by group, half of the lanes, and power
  u64 job_count, first_output, first_latch, write_count, stream_count, random_count;
  u64 group_count, powers, cycle;
  u64 lockstep, astray;  // 1 plus a memory at whose address the lanes have disagreed
} Machine;

INLINE int any(const Plane *plane) {
  u64 bits = 0;
  for (int i = 0; i < WORDS; i++) bits |= (*plane)[i];
  return bits != 0;
}

INLINE u64 set_words(const Machine *m) { return m->job_count / 64 + 1; }

INLINE void wake(Machine *m, u32 readers) {
  u64 words = set_words(m), *restrict woken = m->woken;
  for (u64 i = 0; i < words; i++) woken[i] |= m->wakes[readers * words + i];
}

// Toggles -----------------------------------------------------------------------------------------

// The bytes of one group's sums.
INLINE u64 sums_size(const Machine *m) {
  return 2 * m->powers * (m->powers == 2 ? sizeof(u32) : sizeof(u64));
}

// Adds two planes to a bit of the lanes' counts, and leaves the carry in `carry`.
#define ADD(carry, bit, a, b) \
  Plane carry = ((bit) & (a)) | (((bit) | (a)) & (b)); \
  bit ^= (a) ^ (b)

// Within a word of a plane, the number of its set bits.
INLINE void add_ones(Plane *total, const Plane *plane, int shift) {
  Plane ones;
  for (int i = 0; i < WORDS; i++) ones[i] = __builtin_popcountll((*plane)[i]);
  *total += ones << shift;
}

// The square of a count is the sum of the products of its bits.
INLINE void add_two_powers(u32 *sums, const Plane *count) {
  Plane total = {0};  // with the squares in each word's upper half
#pragma GCC unroll 8
  for (int i = 0; i < COUNT_BITS; i++) {
    add_ones(&total, count + i, i);
    add_ones(&total, count + i, 32 + 2 * i);
#pragma GCC unroll 8
    for (int j = 0; j < i; j++) {
      Plane both = count[i] & count[j];
      if (i < COUNT_BITS - 1) add_ones(&total, &both, 33 + i + j);  // 64 has no other bit
    }
  }
  for (int half = 0; half < 2; half++) {
    u64 sum = 0;
    for (int i = 0; i < WORDS / 2; i++) sum += total[half * WORDS / 2 + i];
    sums[2 * half] += (u32)sum, sums[2 * half + 1] += sum >> 32;
  }
}

WIDE static void add_more_powers(u64 *sums, const Plane *count, u64 powers) {
  Plane totals[MOST_POWERS] = {{0}};
  for (u64 value = 1; value <= GROUP_BITS; value++) {
    Plane equal = ~(Plane){0}, lanes = {0};
    for (int i = 0; i < COUNT_BITS; i++) equal &= count[i] ^ ((value >> i & 1) - 1);
    add_ones(&lanes, &equal, 0);
    for (u64 power = 0; power < powers; power++) totals[power] += lanes *= value;
  }
  for (u64 power = 0; power < powers; power++)
    for (int i = 0; i < WORDS; i++) sums[i / (WORDS / 2) * powers + power] += totals[power][i];
}

// Counts each lane's `changes` by carry-save adders. There must be room for a multiple of 8.
WIDE static void count_toggles(Machine *m, u32 group, Plane *changes, u32 width) {
  Plane count[COUNT_BITS] = {{0}};
  for (u32 i = width; i % 8; i++) changes[i] = (Plane){0};
  for (const Plane *x = changes; x < changes + width; x += 8) {
    ADD(a, count[0], x[0], x[1]);
    ADD(b, count[0], x[2], x[3]);
    ADD(c, count[0], x[4], x[5]);
    ADD(d, count[0], x[6], x[7]);
    ADD(e, count[1], a, b);
    ADD(f, count[1], c, d);
    ADD(carry, count[2], e, f);
#pragma GCC unroll 8
    for (int i = 3; i < COUNT_BITS; i++) count[i] ^= carry, carry &= ~count[i];
  }
#pragma GCC unroll 8
  for (int i = 0; i < COUNT_BITS; i++) count[i] &= *m->counted;
  u64 size = sums_size(m);
  char *sums = m->sums + group * size;
  __builtin_prefetch(sums + m->group_count * size, 1, 2);  // it will likely toggle again
  if (m->powers == 2) add_two_powers((u32 *)sums, count);
  else add_more_powers((u64 *)sums, count, m->powers);
}

// Memories ----------------------------------------------------------------------------------------

// Moves the first lane of `left` to `lanes`, with all that have its address. Returns that word.
INLINE Plane *next_word(Machine *m, u32 index, const Plane *address, u32 bits, Plane *left,
                        Plane *lanes) {
  int word = 0;
  while (!(*left)[word]) word++;
  int lane = __builtin_ctzll((*left)[word]);
  u64 number = 0;
  *lanes = *left;
  for (u32 i = 0; i < bits; i++) {
    u64 bit = address[i][word] >> lane & 1;
    number |= bit << i, *lanes &= address[i] ^ (bit - 1);
  }
  *left ^= *lanes;
  if (m->lockstep && any(left)) m->astray = 1 + index;
  const Memory *memory = m->memories + index;
  return number < memory->depth ? m->state + memory->first + number * memory->width : 0;
}

#define AT(offset) (*(Plane *)(state + (offset)))

WIDE static void read_word(Machine *m, u32 memory, const u32 *offsets, u32 bits, Plane *data) {
  char *state = (char *)m->state;
  Plane address[64], left = ~(Plane){0}, lanes;
  u32 width = m->memories[memory].width;
  for (u32 i = 0; i < bits; i++) address[i] = AT(offsets[i]);
  do {
    const Plane *word = next_word(m, memory, address, bits, &left, &lanes);
    if (word) for (u32 i = 0; i < width; i++) data[i] ^= (data[i] ^ word[i]) & lanes;
    else for (u32 i = 0; i < width; i++) data[i] &= ~lanes;
  } while (any(&left));
}

WIDE static void write_word(Machine *m, const Write *port) {
  const Memory *memory = m->memories + port->memory;
  const Plane *data = m->state + port->data, *enables = m->state + port->enables;
  const u32 *enable_of_bit = m->code + port->enable_of_bit;
  Plane left = {0}, lanes, changes[GROUP_BITS], changed = {0};
  for (u32 i = 0; i < port->enable_count; i++) left |= enables[i];
  while (any(&left)) {
    const Plane *address = m->state + port->address;
    Plane *word = next_word(m, port->memory, address, port->address_bits, &left, &lanes);
    for (u32 start = 0; word && start < memory->width; start += GROUP_BITS) {
      u32 width = memory->width - start < GROUP_BITS ? memory->width - start : GROUP_BITS;
      for (u32 i = 0, bit = start; i < width; i++, bit++) {
        Plane change = (word[bit] ^ data[bit]) & lanes & enables[enable_of_bit[bit]];
        word[bit] ^= change, changes[i] = change, changed |= change;
      }
      if (m->sums && port->group != NONE)
        count_toggles(m, port->group + start / GROUP_BITS, changes, width);
    }
  }
  if (any(&changed)) wake(m, memory->readers);
}

// Jobs --------------------------------------------------------------------------------------------

// A run of `count` gates, as the offsets of their operands. Its results lie side by side, so the
// processor knows the address of each store early, and no load has to wait for it.
#define RUN(kind, operands, value) \
  case kind: \
    do *result++ = (value), pc += operands; \
    while (--count); \
    break
#define X(n) AT(pc[n - 1])

// The XOR of `p` products and `t` plain terms. The compiler drops the parts that are absent.
#define PRODUCT(p, n) (p < n ? (Plane){0} : X(2 * n - 1) & X(2 * n))
#define TERM(p, t, n) (t < n ? (Plane){0} : X(2 * p + n))
#define RUN_SUM(p, t) \
  RUN(SUM + p * (MOST_TERMS + 1) + t, 2 * p + t, \
      PRODUCT(p, 1) ^ PRODUCT(p, 2) ^ PRODUCT(p, 3) ^ PRODUCT(p, 4) ^ TERM(p, t, 1) ^ \
      TERM(p, t, 2) ^ TERM(p, t, 3) ^ TERM(p, t, 4) ^ TERM(p, t, 5) ^ TERM(p, t, 6))
#define SUMS(p) \
  RUN_SUM(p, 0); RUN_SUM(p, 1); RUN_SUM(p, 2); RUN_SUM(p, 3); RUN_SUM(p, 4); RUN_SUM(p, 5); \
  RUN_SUM(p, 6)

WIDE static void run_gates(Machine *m, const u32 *pc) {
  char *state = (char *)m->state;
  for (u32 kind; (kind = pc[0]) != END;) {
    u32 count = pc[1];
    Plane *result = &AT(pc[2]);
    pc += 3;
    switch (kind) {
      SUMS(0); SUMS(1); SUMS(2); SUMS(3); SUMS(4);
      RUN(OR, 2, X(1) | X(2));
      RUN(AND_OR, 3, (X(1) & X(2)) | X(3));
      RUN(MUX, 3, (X(2) & ~X(1)) | (X(3) & X(1)));
      RUN(FIRST, 1, (Plane){0} - (X(1)[0] & 1));
      case READ: read_word(m, pc[0], pc + 1, count, result), pc += 1 + count;
    }
  }
}

INLINE int is_stale(const Machine *m, u32 job) { return m->stale[job / 64] >> job % 64 & 1; }

static void compute(Machine *m, u32 job) {
  const u32 *needs = m->code + m->jobs[job].needs;
  for (u32 i = 1; i <= needs[0]; i++)
    if (is_stale(m, needs[i])) compute(m, needs[i]);
  run_gates(m, m->code + m->jobs[job].code);
  m->stale[job / 64] &= ~(1ull << job % 64);
}

// Leaves the bits that are to change in `changes`. Returns whether there are any.
WIDE static int latch(Machine *m, u32 index, Plane *changes) {
  const Job *job = m->jobs + index;
  if (job->enabler != NONE && is_stale(m, job->enabler)) compute(m, job->enabler);
  Plane enable = m->state[job->enable], gate = m->state[job->gate];
  if (job->enabler != NONE && !any(&enable)) return 0;
  const Plane *bits = m->state + job->target;
  const u32 *values = m->code + job->values, *segment = m->code + job->segments, width = job->width;
  if (any(&gate)) compute(m, index);  // even if it is not stale, as its results have passed

  char *state = (char *)m->state;
  int changed = 0;
  for (u32 i = 0; i < width; segment += 2) {
    Plane some = {0};
    for (u32 end = segment[0]; i < end; i++)
      some |= changes[i] = ((AT(values[i]) & gate) ^ bits[i]) & enable;
    if (any(&some)) wake(m, segment[1]), changed = 1;
  }
  if (changed && m->sums && job->group != NONE) count_toggles(m, job->group, changes, width);
  return changed;
}

// Runs the latches before `end` that are due. Their changes wait until their last reader has run.
WIDE static void run_latches(Machine *m, u32 end) {
  for (u64 i = 0; i < set_words(m); i++)
    m->due[i] |= m->woken[i], m->stale[i] |= m->woken[i], m->woken[i] = 0;
  // They wait below `top`, the most urgent last. Then come the free rooms, the last used first.
  Waiting *top = m->waiting;
  for (u32 index = m->first_output;; index++) {
    while (index < end && !(m->due[index / 64] >> index % 64)) index = (index | 63) + 1;
    if (index < end) index += __builtin_ctzll(m->due[index / 64] >> index % 64);
    while (top > m->waiting && (index >= end || top[-1].last_reader < index)) {
      const Job *job = m->jobs + (--top)->job;
      Plane *bits = m->state + job->target, *changes = m->state + top->room;
      for (u32 i = 0, width = job->width; i < width; i++) bits[i] ^= changes[i];
    }
    if (index >= end) return;
    m->due[index / 64] ^= 1ull << index % 64;
    if (!latch(m, index, m->state + top->room)) continue;
    Waiting changed = {top->room, index, m->jobs[index].last_reader}, *place = top++;
    for (; place > m->waiting && place[-1].last_reader < changed.last_reader; place--)
      *place = place[-1];
    *place = changed;
  }
}

// By xoshiro256++, of which each word of a plane has its own.
WIDE static void randomize(Machine *m) {
  Plane *s = m->generator;
  for (const u32 *port = m->random; port < m->random + 3 * m->random_count; port += 3) {
    for (u32 slot = port[0]; slot < port[0] + port[1]; slot++) {
      Plane sum = s[0] + s[3], shifted = s[1] << 17;
      m->state[slot] = (sum << 23 | sum >> 41) + s[0];
      s[2] ^= s[0], s[3] ^= s[1], s[1] ^= s[2], s[0] ^= s[3], s[2] ^= shifted;
      s[3] = s[3] << 45 | s[3] >> 19;
    }
    wake(m, port[2]);
  }
}

// Brings the outputs up to date, without a clock's edge.
API void settle(Machine *m) { run_latches(m, m->first_latch); }

// Stops after `cycles`, or after a cycle with a transfer or with lanes astray. The outputs then
// hold what they were before that cycle's edge.
WIDE API void run(Machine *m, u64 cycles) {
  Plane moved = {0};
  while (cycles-- && !any(&moved) && !m->astray) {
    randomize(m);
    run_latches(m, m->job_count);
    for (u64 i = 0; i < m->write_count; i++) write_word(m, m->writes + i);
    for (u64 i = 0; i < m->stream_count; i++)
      moved |= m->state[m->handshakes[2 * i]] & m->state[m->handshakes[2 * i + 1]];
    if (m->sums) m->sums += m->group_count * sums_size(m);
    m->cycle++;
  }
}
