
#include "@header@"

// SETS has a Set for each level, the highest first, or the one of a core without levels.
@driver@

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define HAS(feature) ((PREFIX_BUILT_FEATURES & PREFIX_FEATURES_##feature) != 0)

// A round of McEliece's ENCAP fails less than 3 times in 4, so good randomness never needs more.
#define MAX_REQUESTS 512u
// The core takes each request in whole words of 8 bytes.
#define PADDED(size) (((size) + 7u) / 8u * 8u)
// What a step may move: in a poll, and in a call that waits.
#define POLL_BYTES 1024u
#define CALL_BYTES 16384u
// Reads of RANDOM_COUNT in which the core usually asks for its next word.
#define RANDOM_POLLS 8
// Far more reads of STATUS than the choice of a key slot takes.
#define SLOT_POLLS 64

typedef struct {
  uint32_t level, op; // `op` chooses the level
  uint16_t keygen[PREFIX_KEYGEN_REQUESTS], encap[PREFIX_ENCAP_REQUESTS]; // sizes for `random`
  uint32_t identity[PREFIX_IDENTITY_WORDS];                              // the first registers
} Set;

static const Set SETS[] = {PREFIX_SETS};

// A frame is on its way from `from` or `source`, or to `to` or `sink`, or else to nowhere.
typedef prefix_frame Frame;
typedef prefix_job Job;

enum { ENDED, CHOOSING_LEVEL, RUNNING, ABORTING, WIPING };
// What a step returns, beside PREFIX_PENDING and a result: that it had nothing to do.
enum { WAITING = PREFIX_PENDING + 1 };

// Where a word of the user's bytes is a word of the window as it stands.
#if defined __GNUC__ && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
typedef uint32_t __attribute__((may_alias)) Word;
#define IS_WORDS(c, bytes) (!(c)->read && !(c)->write && (uintptr_t)(bytes) % 4 == 0)
#else
typedef uint32_t Word;
#define IS_WORDS(c, bytes) 0
#endif

static uint32_t get(const prefix_context *c, uint32_t offset) {
  return c->read ? c->read(c->user, offset) : c->base[offset / 4];
}

static void put(const prefix_context *c, uint32_t offset, uint32_t value) {
  if (c->write) c->write(c->user, offset, value);
  else c->base[offset / 4] = value;
}

// Volatile, or the compiler would drop stores that nothing reads.
static void erase(volatile uint8_t *bytes, size_t size) {
  while (size--) *bytes++ = 0;
}

static void copy(uint8_t *to, const uint8_t *from, size_t size) {
  for (const uint8_t *end = from + size; from < end;) *to++ = *from++;
}

// Between a window's word and memory. Compilers make it nothing on a little-endian processor.
static uint32_t little_endian(uint32_t word) {
  const uint8_t *p = (const uint8_t *)&word;
  return p[0] | (uint32_t)p[1] << 8 | (uint32_t)p[2] << 16 | (uint32_t)p[3] << 24;
}

static void erase_words(volatile uint32_t *words, size_t count) {
  while (count--) *words++ = 0;
}

static uint32_t poll_limit(const prefix_context *c) {
  return c->max_polls ? c->max_polls : PREFIX_DEFAULT_POLLS;
}

static int await_idle(const prefix_context *c) {
  for (uint32_t polls = poll_limit(c); polls; polls--)
    if (!(get(c, PREFIX_REG_STATUS) & PREFIX_STATUS_BUSY)) return PREFIX_OK;
  return PREFIX_ERROR_TIMEOUT;
}

static int control(const prefix_context *c, uint32_t action) {
  put(c, PREFIX_REG_CONTROL, action);
  return await_idle(c);
}

// Null for a level that this driver does not have.
static const Set *set_of(const prefix_context *c) {
  for (size_t i = 0; c && i < COUNT_OF(SETS); i++)
    if (!c->level || c->level == SETS[i].level) return &SETS[i];
  return NULL;
}

// By the context, never by the core, whose level may not be the one that the buffers are for.
static uint32_t size_of(const prefix_context *c, uint32_t size_register) {
  return (PREFIX_LEVELS && set_of(c) ? set_of(c) : SETS)->identity[size_register / 4];
}

static uint32_t core_level(const prefix_context *c) {
  return (get(c, PREFIX_REG_FEATURES) & PREFIX_FEATURES_LEVEL_MASK) >> PREFIX_FEATURES_LEVEL_SHIFT;
}

static int is_at_level(const prefix_context *c) {
  return !PREFIX_LEVELS || core_level(c) == set_of(c)->level;
}

static int matches(const prefix_context *c, const Set *set, uint32_t offset, uint32_t bits) {
  return !((get(c, offset) ^ set->identity[offset / 4]) & bits);
}

int prefix_check(const prefix_context *c) {
  const Set *set = set_of(c);
  uint32_t offset, differences = 0;
  if (!c || !(c->base || (c->read && c->write))) return PREFIX_ERROR_ARGUMENT;
  if (!set) return PREFIX_ERROR_UNSUPPORTED;
  if (!matches(c, set, PREFIX_REG_MAGIC, UINT32_MAX)) return PREFIX_ERROR_NO_DEVICE;
  if (!matches(c, set, PREFIX_REG_VERSION, PREFIX_VERSION_MAJOR_MASK) ||
      !matches(c, set, PREFIX_REG_OPS, PREFIX_BUILT_OPS) ||
      !matches(c, set, PREFIX_REG_FEATURES, PREFIX_FEATURE_FLAGS))
    return PREFIX_ERROR_WRONG_CORE;
  // The sizes and the name are those of the level that the core is at.
  offset = is_at_level(c) ? PREFIX_REG_PUBLIC_KEY_BYTES : PREFIX_REG_REVISION;
  if (c->read) {
    for (; offset < sizeof set->identity; offset += 4)
      differences |= get(c, offset) ^ set->identity[offset / 4];
  } else {
    const volatile uint32_t *found = c->base + offset / 4;
    const uint32_t *expected = set->identity + offset / 4;
    while (expected < set->identity + COUNT_OF(set->identity))
      differences |= *found++ ^ *expected++;
  }
  return differences ? PREFIX_ERROR_WRONG_CORE : PREFIX_OK;
}

int prefix_current_level(const prefix_context *c, uint32_t *level) {
  int error = level ? prefix_check(c) : PREFIX_ERROR_ARGUMENT;
  if (!error) *level = core_level(c);
  return error;
}

int prefix_abort(const prefix_context *c) {
  int error = prefix_check(c);
  return error ? error : control(c, PREFIX_CONTROL_ABORT);
}

int prefix_zeroize(const prefix_context *c) {
  int error = prefix_check(c);
  return error ? error : control(c, PREFIX_CONTROL_WIPE);
}

// These two move words between `p` and `end` while the window allows, and return where they stop.
// They are the driver's speed: a turn of the inner loop has little but the accesses.
static Word *send_words(volatile uint32_t *count, volatile uint32_t *window, Word *p, Word *end) {
  for (uint32_t words; p < end && (words = *count) != 0;) {
    Word *stop = words < (uint32_t)(end - p) ? p + words : end;
    for (; stop - p >= 8; p += 8) {
      uint32_t a = p[0], b = p[1], c = p[2], d = p[3], e = p[4], f = p[5], g = p[6], h = p[7];
      *window = a, *window = b, *window = c, *window = d;
      *window = e, *window = f, *window = g, *window = h;
    }
    while (p < stop) *window = *p++;
  }
  return p;
}

static Word *take_words(volatile uint32_t *count, volatile uint32_t *window, Word *p, Word *end) {
  for (uint32_t words; p < end && (words = *count) != 0;) {
    Word *stop = words < (uint32_t)(end - p) ? p + words : end;
    for (; stop - p >= 8; p += 8) {
      uint32_t a = *window, b = *window, c = *window, d = *window;
      uint32_t e = *window, f = *window, g = *window, h = *window;
      p[0] = a, p[1] = b, p[2] = c, p[3] = d, p[4] = e, p[5] = f, p[6] = g, p[7] = h;
    }
    while (p < stop) *p++ = *window;
  }
  return p;
}

// For all else: a callback, `read` and `write`, and bytes that are not aligned.
static int move_piece(const Job *job, Frame *frame) {
  const prefix_context *c = job->context;
  uint32_t piece[PREFIX_PIECE_BYTES / 4], count = get(c, frame->count), offset = frame->moved;
  uint8_t *bytes = (uint8_t *)piece;
  size_t size = count < COUNT_OF(piece) ? 4 * (size_t)count : sizeof piece, words;
  int failed = 0;
  if (size > frame->size - offset) size = (size_t)(frame->size - offset);
  if (!size) return PREFIX_ERROR_DEVICE;
  words = (size + 3) / 4;
  piece[words - 1] = 0;
  if (frame->from || frame->source) {
    if (frame->source) failed = frame->source(job->argument, offset, bytes, size);
    else copy(bytes, frame->from + offset, size);
    for (size_t i = 0; i < words && !failed; i++) put(c, frame->window, little_endian(piece[i]));
  } else {
    for (size_t i = 0; i < words; i++) piece[i] = little_endian(get(c, frame->window));
    if (frame->sink) failed = frame->sink(job->argument, offset, bytes, size);
    if (frame->to) copy(frame->to + offset, bytes, size);
  }
  erase_words(piece, words);
  frame->moved += (uint32_t)size;
  return failed ? PREFIX_ERROR_CALLBACK : PREFIX_OK;
}

// Moves some of a frame whose window is open.
static int move(const Job *job, Frame *frame) {
  const prefix_context *c = job->context;
  const uint8_t *bytes = frame->from ? frame->from : frame->to;
  uint32_t left = frame->size - frame->moved;
  size_t words = (size_t)((left < job->most_bytes ? left : job->most_bytes) / 4);
  volatile uint32_t *count, *window;
  Word *start, *stop;
  if (!bytes || !IS_WORDS(c, bytes)) return move_piece(job, frame);
  count = c->base + frame->count / 4, window = c->base + frame->window / 4;
  start = (Word *)(uintptr_t)(bytes + frame->moved);
  if (frame->from) stop = send_words(count, window, start, start + words);
  else stop = take_words(count, window, start, start + words);
  left -= 4 * (uint32_t)(stop - start);
  if (left && left < 4 && *count) {
    uint32_t last = frame->from ? 0 : *window;
    if (frame->from) copy((uint8_t *)&last, (uint8_t *)stop, (size_t)left), *window = last;
    else copy((uint8_t *)stop, (uint8_t *)&last, (size_t)left);
    erase_words(&last, 1);
    left = 0;
  } else if (stop == start) {
    return PREFIX_ERROR_DEVICE;
  }
  frame->moved = frame->size - left;
  return PREFIX_OK;
}

static int makes_key(const Job *job) {
  return job->op == PREFIX_OP_KEYGEN || job->op == PREFIX_OP_KEYGEN_AHEAD;
}

static int draws(const Job *job) {
  return makes_key(job) || job->op == PREFIX_OP_ENCAP || job->op == PREFIX_OP_ENCAP_PEER;
}

// As a generator's register gives when it has stopped. Its time depends on no byte.
static int is_stuck(const uint32_t *words, size_t count) {
  uint32_t changes = 0;
  for (size_t i = 1; i < count; i++) changes |= words[i] ^ words[0];
  return PREFIX_SMALLEST_REQUEST >= 8 && !changes;
}

static int draw(Job *job, size_t size) {
  const prefix_context *c = job->context;
  uint8_t *bytes = (uint8_t *)job->drawn;
  job->drawn_words = (uint32_t)PADDED(size) / 4, job->given_words = 0;
  erase_words(job->drawn, (size_t)job->drawn_words);
  if (!job->chosen)
    return !c->random || c->random(c->user, bytes, size) || is_stuck(job->drawn, size / 4);
  if (size > job->chosen_size) return 1;
  copy(bytes, job->chosen, size);
  job->chosen += size, job->chosen_size -= (uint32_t)size;
  return 0;
}

// Draws only when the core asks, and a whole request at a time, as the reference software does.
static int give_random(Job *job) {
  const prefix_context *c = job->context;
  uint32_t *start, *word, *end;
  if (job->given_words == job->drawn_words) {
    const Set *set = set_of(c);
    uint32_t index = job->requests++;
    uint16_t size = makes_key(job) ? set->keygen[index % COUNT_OF(set->keygen)]
                                   : set->encap[index % COUNT_OF(set->encap)];
    if (index == MAX_REQUESTS || draw(job, size)) return PREFIX_ERROR_RANDOM;
  }
  word = start = job->drawn + job->given_words, end = job->drawn + job->drawn_words;
  for (int polls = RANDOM_POLLS; word < end && polls--;) {
    if (!get(c, PREFIX_REG_RANDOM_COUNT)) continue;
    // It opens for two words at a time.
    put(c, PREFIX_REG_RANDOM, little_endian(word[0]));
    put(c, PREFIX_REG_RANDOM, little_endian(word[1]));
    word += 2, polls = RANDOM_POLLS;
  }
  erase_words(start, (size_t)(word - start));
  job->given_words = (uint32_t)(word - job->drawn);
  return word == start ? PREFIX_ERROR_DEVICE : PREFIX_OK;
}

static int error_of(uint32_t status) {
  switch ((status & PREFIX_STATUS_RESULT_MASK) >> PREFIX_STATUS_RESULT_SHIFT) {
  case PREFIX_RESULT_OK: return PREFIX_OK;
  case PREFIX_RESULT_BAD_LENGTH: return PREFIX_ERROR_BAD_LENGTH;
  case PREFIX_RESULT_BAD_PADDING: return PREFIX_ERROR_BAD_PADDING;
  case PREFIX_RESULT_NO_KEY: return PREFIX_ERROR_NO_KEY;
  case PREFIX_RESULT_UNSUPPORTED: return PREFIX_ERROR_UNSUPPORTED;
  case PREFIX_RESULT_FAULT: return PREFIX_ERROR_FAULT;
  case PREFIX_RESULT_ABORTED:
  case PREFIX_RESULT_WIPED: return PREFIX_ERROR_CANCELLED;
  default: return PREFIX_ERROR_DEVICE;
  }
}

// A fault closes the windows at once, so it can be the cause of any other error.
static int fault_or(const prefix_context *c, int error) {
  int is_fault = HAS(MASKS_PORT) && error_of(get(c, PREFIX_REG_STATUS)) == PREFIX_ERROR_FAULT;
  return is_fault ? PREFIX_ERROR_FAULT : error;
}

static int by_dma(const Frame *frame) {
  return HAS(DMA) && frame->flag & (PREFIX_STATUS_PUBLIC_IN | PREFIX_STATUS_PUBLIC_OUT);
}

static int is_due(const Frame *frame) { return frame->moved < frame->size && !by_dma(frame); }

static int has_alarm(const Job *job, uint32_t status) {
  return HAS(ENTROPY_PORT) && status & PREFIX_STATUS_ALARM && draws(job);
}

static int end(Job *job, int result) {
  const Frame *secret = &job->secret_output;
  if (result && secret->to) erase(secret->to, (size_t)secret->size);
  job->phase = ENDED;
  return job->result = result;
}

static int await(Job *job, int phase, uint32_t offset, uint32_t value) {
  job->phase = phase;
  put(job->context, offset, value);
  return PREFIX_PENDING;
}

// The command is over, or given up. After an error the core is brought to rest.
static int conclude(Job *job, int error) {
  const prefix_context *c = job->context;
  int sets_key = makes_key(job) || job->op == PREFIX_OP_LOAD_KEY;
  if (job->given_words < job->drawn_words) erase_words(job->drawn, COUNT_OF(job->drawn));
  if (error) error = fault_or(c, error);
  if (job->uses_dma && c->dma_finish(c->user, error != PREFIX_OK) && !error)
    error = PREFIX_ERROR_CALLBACK;
  if (!error) return end(job, PREFIX_OK);
  job->result = error;
  // The core itself has dropped a public key that it refused.
  if (error != PREFIX_ERROR_BAD_PADDING && job->op == PREFIX_OP_LOAD_PEER) sets_key = 1;
  // An abort would leave a new key loaded once its command has ended.
  if (sets_key) return await(job, WIPING, PREFIX_REG_CONTROL, PREFIX_CONTROL_WIPE);
  return await(job, ABORTING, PREFIX_REG_CONTROL, PREFIX_CONTROL_ABORT);
}

// An abort waits for the core, which may wait for its `random` port. A wipe waits for nothing.
static int give_up(Job *job, int error) {
  switch (job->phase) {
  case RUNNING: return conclude(job, error);
  case ABORTING: return await(job, WIPING, PREFIX_REG_CONTROL, PREFIX_CONTROL_WIPE);
  case CHOOSING_LEVEL: return end(job, error);
  default: return end(job, job->result);
  }
}

static int issue(Job *job) {
  const prefix_context *c = job->context;
  const Frame *in = &job->input, *out = &job->public_output;
  job->uses_dma = by_dma(in) || by_dma(out);
  if (job->uses_dma &&
      c->dma_start(c->user, in->from, (size_t)in->size, out->to, (size_t)out->size))
    return end(job, PREFIX_ERROR_CALLBACK);
  put(c, PREFIX_REG_STATUS, PREFIX_STATUS_ERROR);
  return await(job, RUNNING, PREFIX_REG_COMMAND, job->op);
}

// In one go with the command, so that nothing can choose another in between.
static int enter_slot(Job *job) {
#if PREFIX_KEY_SLOTS
  uint32_t status = PREFIX_STATUS_BUSY;
  put(job->context, PREFIX_REG_COMMAND, PREFIX_OP_SLOT_0 + job->context->slot);
  for (int polls = SLOT_POLLS; polls && status & PREFIX_STATUS_BUSY; polls--)
    status = get(job->context, PREFIX_REG_STATUS);
  if (status & PREFIX_STATUS_BUSY) return end(job, PREFIX_ERROR_BUSY);
  if (error_of(status)) return end(job, error_of(status));
#endif
  return issue(job);
}

// With a core that is not busy.
static int begin(Job *job, uint32_t status) {
  const prefix_context *c = job->context;
  if (has_alarm(job, status)) return end(job, PREFIX_ERROR_RANDOM);
  if (is_at_level(c)) return enter_slot(job);
  // A change would bring no key for this level, and lose that of the other.
  if (job->op == PREFIX_OP_DECAP) return end(job, PREFIX_ERROR_NO_KEY);
  return await(job, CHOOSING_LEVEL, PREFIX_REG_COMMAND, set_of(c)->op);
}

// Serves a window that is open, or finds that the command has ended.
static int serve(Job *job, uint32_t status) {
  Frame *in = &job->input, *out = &job->public_output, *secret = &job->secret_output;
  Frame *ready = status & in->flag ? in : status & out->flag ? out : secret;
  int error;
  if (!(status & PREFIX_STATUS_BUSY)) {
    int is_broken = status & PREFIX_STATUS_ERROR || is_due(in) || is_due(out) || is_due(secret);
    error = error_of(status);
    return conclude(job, !error && is_broken ? PREFIX_ERROR_DEVICE : error);
  }
  if (status & PREFIX_STATUS_ERROR) error = PREFIX_ERROR_DEVICE;
  else if (has_alarm(job, status)) error = PREFIX_ERROR_RANDOM;
  else if (status & PREFIX_STATUS_RANDOM) error = give_random(job);
  else if (status & ready->flag && is_due(ready)) error = move(job, ready);
  else return WAITING;
  return error ? conclude(job, error) : PREFIX_PENDING;
}

static int step(Job *job) {
  const prefix_context *c = job->context;
  uint32_t status = get(c, PREFIX_REG_STATUS);
  int error;
  if (job->phase == RUNNING) return serve(job, status);
  if (status & PREFIX_STATUS_BUSY) return WAITING;
  if (job->phase != CHOOSING_LEVEL) return end(job, fault_or(c, job->result));
  error = is_at_level(c) ? prefix_check(c) : PREFIX_ERROR_CANCELLED;
  return error ? end(job, error) : enter_slot(job);
}

// The flags of STATUS at which a step has something to do.
static uint32_t events(const Job *job) {
  uint32_t alarm = HAS(ENTROPY_PORT) && draws(job) ? PREFIX_STATUS_ALARM : 0;
  uint32_t windows = job->input.flag | job->public_output.flag | job->secret_output.flag;
  return PREFIX_STATUS_DONE | (job->phase == RUNNING ? PREFIX_STATUS_RANDOM | windows | alarm : 0);
}
