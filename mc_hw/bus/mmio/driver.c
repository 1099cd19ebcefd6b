
#include "@header@"

// SETS has a Set for each level, the highest first, or the one of a core without levels.
@driver@

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define HAS(feature) ((PREFIX_BUILT_FEATURES & PREFIX_FEATURES_##feature) != 0)
#define WINDOW(name) PREFIX_STATUS_##name, PREFIX_REG_##name##_COUNT, PREFIX_REG_##name

// A round of McEliece's ENCAP fails less than 3 times in 4, so good randomness never needs more.
#define MAX_REQUESTS 512u
// The core takes each request in whole words of 8 bytes.
#define PADDED(size) (((size) + 7u) / 8u * 8u)

typedef struct {
  uint32_t level, op; // `op` chooses the level
  uint16_t keygen[PREFIX_KEYGEN_REQUESTS], encap[PREFIX_ENCAP_REQUESTS]; // sizes for `random`
  uint32_t identity[PREFIX_IDENTITY_WORDS];                              // the first registers
} Set;

static const Set SETS[] = {PREFIX_SETS};

typedef struct {
  uint32_t flag, count, data;
} Window;

static const Window RANDOM = {WINDOW(RANDOM)}, PUBLIC_IN = {WINDOW(PUBLIC_IN)},
                    SECRET_IN = {WINDOW(SECRET_IN)}, PUBLIC_OUT = {WINDOW(PUBLIC_OUT)},
                    SECRET_OUT = {WINDOW(SECRET_OUT)}, SHARED_OUT = {WINDOW(SHARED_OUT)};

// A frame on its way: from `from` or `source`, or to `to` or `sink`, or else to nowhere.
typedef struct {
  const Window *window;
  uint32_t size, moved; // a key may be larger than a small processor's size_t
  const uint8_t *from;
  uint8_t *to;
  prefix_source source;
  prefix_sink sink;
} Frame;

typedef struct {
  uint32_t op;
  Frame input, public_output, secret_output;
  void *argument;
  Frame random;
  uint32_t requests;
  uint8_t drawn[PADDED(PREFIX_LARGEST_REQUEST)];
} Job;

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
  return set_of(c) ? set_of(c)->identity[size_register / 4] : 0;
}

static uint32_t core_level(const prefix_context *c) {
  return (get(c, PREFIX_REG_FEATURES) & PREFIX_FEATURES_LEVEL_MASK) >> PREFIX_FEATURES_LEVEL_SHIFT;
}

static int is_at_level(const prefix_context *c) {
  return !set_of(c)->level || core_level(c) == set_of(c)->level;
}

// The bits of an identity register that this driver relies on.
static uint32_t relied_on(uint32_t offset) {
  switch (offset) {
  case PREFIX_REG_VERSION: return PREFIX_VERSION_MAJOR_MASK;
  case PREFIX_REG_OPS: return PREFIX_BUILT_OPS;
  case PREFIX_REG_FEATURES: return PREFIX_FEATURE_FLAGS;
  default: return UINT32_MAX;
  }
}

int prefix_check(const prefix_context *c) {
  const Set *set = set_of(c);
  if (!c || !(c->base || (c->read && c->write))) return PREFIX_ERROR_ARGUMENT;
  if (!set) return PREFIX_ERROR_UNSUPPORTED;
  for (uint32_t offset = 0; offset < sizeof set->identity; offset += 4) {
    // The sizes and the name are those of the level that the core is at.
    if (offset == PREFIX_REG_PUBLIC_KEY_BYTES && !is_at_level(c)) offset = PREFIX_REG_REVISION;
    if ((get(c, offset) ^ set->identity[offset / 4]) & relied_on(offset))
      return offset == PREFIX_REG_MAGIC ? PREFIX_ERROR_NO_DEVICE : PREFIX_ERROR_WRONG_CORE;
  }
  return PREFIX_OK;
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

// Moves as much of a frame as its window's count allows.
static int move(const prefix_context *c, Frame *frame, void *argument) {
  uint8_t piece[PREFIX_PIECE_BYTES] = {0};
  uint32_t words = get(c, frame->window->count), offset = frame->moved;
  size_t size = words < sizeof piece / 4 ? 4 * (size_t)words : sizeof piece;
  int failed = 0;
  if (size > frame->size - offset) size = (size_t)(frame->size - offset);
  if (!size) return PREFIX_ERROR_DEVICE;
  if (frame->from || frame->source) {
    if (frame->source) failed = frame->source(argument, offset, piece, size);
    else for (size_t i = 0; i < size; i++) piece[i] = frame->from[offset + i];
    for (const uint8_t *p = piece; p < piece + size && !failed; p += 4)
      put(c, frame->window->data,
          p[0] | (uint32_t)p[1] << 8 | (uint32_t)p[2] << 16 | (uint32_t)p[3] << 24);
  } else {
    for (size_t i = 0; i < size; i += 4) {
      uint32_t word = get(c, frame->window->data);
      for (size_t byte = 0; byte < 4; byte++) piece[i + byte] = (uint8_t)(word >> 8 * byte);
    }
    if (frame->sink) failed = frame->sink(argument, offset, piece, size);
    for (size_t i = 0; i < size && frame->to; i++) frame->to[offset + i] = piece[i];
  }
  erase(piece, (size + 3) / 4 * 4);
  frame->moved += (uint32_t)size;
  return failed ? PREFIX_ERROR_CALLBACK : PREFIX_OK;
}

static int makes_key(const Job *job) {
  return job->op == PREFIX_OP_KEYGEN || job->op == PREFIX_OP_KEYGEN_AHEAD;
}

// Draws only when the core asks, and a whole request at a time, as the reference software does.
static int give_random(const prefix_context *c, Job *job) {
  const Set *set = set_of(c);
  if (job->random.moved == job->random.size) {
    uint32_t index = job->requests++;
    uint16_t size = makes_key(job) ? set->keygen[index % COUNT_OF(set->keygen)]
                                   : set->encap[index % COUNT_OF(set->encap)];
    if (index == MAX_REQUESTS || !c->random || c->random(c->user, job->drawn, size))
      return PREFIX_ERROR_RANDOM;
    job->random = (Frame){.window = &RANDOM, .size = PADDED(size), .from = job->drawn};
  }
  return move(c, &job->random, NULL);
}

static int error_of(uint32_t status) {
  switch ((status & PREFIX_STATUS_RESULT_MASK) >> PREFIX_STATUS_RESULT_SHIFT) {
  case PREFIX_RESULT_OK: return PREFIX_OK;
  case PREFIX_RESULT_BAD_LENGTH: return PREFIX_ERROR_BAD_LENGTH;
  case PREFIX_RESULT_BAD_PADDING: return PREFIX_ERROR_BAD_PADDING;
  case PREFIX_RESULT_NO_KEY: return PREFIX_ERROR_NO_KEY;
  case PREFIX_RESULT_UNSUPPORTED: return PREFIX_ERROR_UNSUPPORTED;
  case PREFIX_RESULT_ABORTED:
  case PREFIX_RESULT_WIPED: return PREFIX_ERROR_CANCELLED;
  default: return PREFIX_ERROR_DEVICE;
  }
}

static int by_dma(const Frame *frame) {
  return HAS(DMA) && (frame->window == &PUBLIC_IN || frame->window == &PUBLIC_OUT);
}

// Serves whichever window is open, until the command has ended.
static int serve(const prefix_context *c, Job *job) {
  Frame *frames[] = {&job->input, &job->public_output, &job->secret_output};
  for (uint32_t idle = 0; idle < poll_limit(c);) {
    uint32_t status = get(c, PREFIX_REG_STATUS);
    Frame *ready = NULL;
    int error = PREFIX_OK, incomplete = 0;
    for (size_t i = 0; i < COUNT_OF(frames); i++) {
      if (frames[i]->moved == frames[i]->size || by_dma(frames[i])) continue;
      incomplete = 1;
      if (status & frames[i]->window->flag) ready = frames[i];
    }
    if (!(status & PREFIX_STATUS_BUSY) && error_of(status)) return error_of(status);
    if (status & PREFIX_STATUS_ERROR) return PREFIX_ERROR_DEVICE;
    if (!(status & PREFIX_STATUS_BUSY)) return incomplete ? PREFIX_ERROR_DEVICE : PREFIX_OK;
    if (status & RANDOM.flag) error = give_random(c, job);
    else if (ready) error = move(c, ready, job->argument);
    if (error) return error;
    idle = ready || status & RANDOM.flag ? 0 : idle + 1;
  }
  return PREFIX_ERROR_TIMEOUT;
}

static int enter_level(const prefix_context *c, const Job *job) {
  if (is_at_level(c)) return PREFIX_OK;
  // A change would bring no key for this level, and lose that of the other.
  if (job->op == PREFIX_OP_DECAP) return PREFIX_ERROR_NO_KEY;
  put(c, PREFIX_REG_COMMAND, set_of(c)->op);
  if (await_idle(c)) return PREFIX_ERROR_TIMEOUT;
  return is_at_level(c) ? prefix_check(c) : PREFIX_ERROR_CANCELLED;
}

static int prepare(const prefix_context *c, const Job *job) {
  int draws = makes_key(job) || job->op == PREFIX_OP_ENCAP || job->op == PREFIX_OP_ENCAP_PEER;
  int error = prefix_check(c);
  if (error) return error;
  if (!(PREFIX_BUILT_OPS >> job->op & 1)) return PREFIX_ERROR_UNSUPPORTED;
  if (!HAS(EXPORT_KEY) && job->secret_output.window == &SECRET_OUT) return PREFIX_ERROR_UNSUPPORTED;
  if (HAS(DMA) && (job->public_output.sink || (by_dma(&job->input) && job->input.source)))
    return PREFIX_ERROR_UNSUPPORTED;
  if (draws && !HAS(RANDOM_PORT) && !c->random) return PREFIX_ERROR_ARGUMENT;
  if (HAS(DMA) && !(c->dma_start && c->dma_finish)) return PREFIX_ERROR_ARGUMENT;
  return await_idle(c) ? PREFIX_ERROR_BUSY : enter_level(c, job);
}

static int execute(const prefix_context *c, Job *job) {
  const Frame *in = &job->input, *out = &job->public_output;
  int sets_key = makes_key(job) || job->op == PREFIX_OP_LOAD_KEY;
  int dma = by_dma(in) || by_dma(out), error;
  if (dma && c->dma_start(c->user, in->from, (size_t)in->size, out->to, (size_t)out->size))
    return PREFIX_ERROR_CALLBACK;
  put(c, PREFIX_REG_STATUS, PREFIX_STATUS_ERROR);
  put(c, PREFIX_REG_COMMAND, job->op);
  error = serve(c, job);
  erase(job->drawn, sizeof job->drawn);
  if (dma && c->dma_finish(c->user, error != PREFIX_OK) && !error) error = PREFIX_ERROR_CALLBACK;
  // The core itself has dropped a public key that it refused.
  if (error != PREFIX_ERROR_BAD_PADDING && job->op == PREFIX_OP_LOAD_PEER) sets_key = 1;
  // An abort would leave a new key loaded once its command has ended. It also waits for the core,
  // which may wait for its `random` port. A wipe waits for nothing.
  if (error && (sets_key || control(c, PREFIX_CONTROL_ABORT))) control(c, PREFIX_CONTROL_WIPE);
  return error;
}

static int run(const prefix_context *c, Job *job, int has_arguments) {
  const Frame *secret = &job->secret_output;
  int error = has_arguments ? prepare(c, job) : PREFIX_ERROR_ARGUMENT;
  if (!error) error = execute(c, job);
  if (error && secret->to) erase(secret->to, (size_t)secret->size);
  return error;
}

static int keypair(const prefix_context *c, uint32_t op, Frame pk, Frame sk, void *argument) {
  Job job = {.op = op, .public_output = pk, .secret_output = sk};
  job.argument = argument;
  job.public_output.window = &PUBLIC_OUT;
  job.public_output.size = size_of(c, PREFIX_REG_PUBLIC_KEY_BYTES);
  if (HAS(EXPORT_KEY) || sk.to || sk.sink) {
    job.secret_output.window = &SECRET_OUT;
    job.secret_output.size = PREFIX_SECRET_KEY_BYTES;
  }
  return run(c, &job, pk.to || pk.sink);
}

static int enc(const prefix_context *c, uint8_t *ct, uint8_t *ss, Frame pk, void *argument) {
  Job job = {
      .op = PREFIX_OP_ENCAP,
      .input = pk,
      .public_output = {.window = &PUBLIC_OUT, .to = ct},
      .secret_output = {.window = &SHARED_OUT, .size = PREFIX_SHARED_SECRET_BYTES, .to = ss},
      .argument = argument,
  };
  job.input.window = &PUBLIC_IN;
  job.input.size = size_of(c, PREFIX_REG_PUBLIC_KEY_BYTES);
  job.public_output.size = size_of(c, PREFIX_REG_CIPHERTEXT_BYTES);
  return run(c, &job, ct && ss && (pk.from || pk.source));
}

static int load_peer(const prefix_context *c, Frame pk, void *argument) {
  Job job = {.op = PREFIX_OP_LOAD_PEER, .input = pk, .argument = argument};
  job.input.window = &PUBLIC_IN;
  job.input.size = PREFIX_PUBLIC_KEY_BYTES;
  return run(c, &job, pk.from || pk.source);
}

static int load_key(const prefix_context *c, Frame sk, void *argument) {
  Job job = {.op = PREFIX_OP_LOAD_KEY, .input = sk, .argument = argument};
  job.input.window = &SECRET_IN;
  job.input.size = PREFIX_SECRET_KEY_BYTES;
  return run(c, &job, sk.from || sk.source);
}

int prefix_keypair(const prefix_context *c, uint8_t *pk, uint8_t *sk) {
  return keypair(c, PREFIX_OP_KEYGEN, (Frame){.to = pk}, (Frame){.to = sk}, NULL);
}

int prefix_keypair_stream(const prefix_context *c, prefix_sink pk, prefix_sink sk, void *argument) {
  return keypair(c, PREFIX_OP_KEYGEN, (Frame){.sink = pk}, (Frame){.sink = sk}, argument);
}

int prefix_keypair_ahead(const prefix_context *c, uint8_t *pk, uint8_t *sk) {
  return keypair(c, PREFIX_OP_KEYGEN_AHEAD, (Frame){.to = pk}, (Frame){.to = sk}, NULL);
}

int prefix_keypair_ahead_stream(const prefix_context *c, prefix_sink pk, prefix_sink sk,
                                void *argument) {
  return keypair(c, PREFIX_OP_KEYGEN_AHEAD, (Frame){.sink = pk}, (Frame){.sink = sk}, argument);
}

int prefix_enc(const prefix_context *c, uint8_t *ct, uint8_t *ss, const uint8_t *pk) {
  return enc(c, ct, ss, (Frame){.from = pk}, NULL);
}

int prefix_enc_stream(const prefix_context *c, uint8_t *ct, uint8_t *ss, prefix_source pk,
                      void *argument) {
  return enc(c, ct, ss, (Frame){.source = pk}, argument);
}

int prefix_load_peer(const prefix_context *c, const uint8_t *pk) {
  return load_peer(c, (Frame){.from = pk}, NULL);
}

int prefix_load_peer_stream(const prefix_context *c, prefix_source pk, void *argument) {
  return load_peer(c, (Frame){.source = pk}, argument);
}

int prefix_enc_peer(const prefix_context *c, uint8_t *ct, uint8_t *ss) {
  Job job = {
      .op = PREFIX_OP_ENCAP_PEER,
      .public_output = {.window = &PUBLIC_OUT, .size = PREFIX_CIPHERTEXT_BYTES, .to = ct},
      .secret_output = {.window = &SHARED_OUT, .size = PREFIX_SHARED_SECRET_BYTES, .to = ss},
  };
  return run(c, &job, ct && ss);
}

int prefix_load_key(const prefix_context *c, const uint8_t *sk) {
  return load_key(c, (Frame){.from = sk}, NULL);
}

int prefix_load_key_stream(const prefix_context *c, prefix_source sk, void *argument) {
  return load_key(c, (Frame){.source = sk}, argument);
}

int prefix_dec_loaded(const prefix_context *c, uint8_t *ss, const uint8_t *ct) {
  Job job = {
      .op = PREFIX_OP_DECAP,
      .input = {.window = &PUBLIC_IN, .from = ct},
      .secret_output = {.window = &SHARED_OUT, .size = PREFIX_SHARED_SECRET_BYTES, .to = ss},
  };
  job.input.size = size_of(c, PREFIX_REG_CIPHERTEXT_BYTES);
  return run(c, &job, ss && ct);
}

int prefix_dec(const prefix_context *c, uint8_t *ss, const uint8_t *ct, const uint8_t *sk) {
  int error = ss && ct ? prefix_load_key(c, sk) : PREFIX_ERROR_ARGUMENT;
  if (error && ss) erase(ss, PREFIX_SHARED_SECRET_BYTES);
  return error ? error : prefix_dec_loaded(c, ss, ct);
}
