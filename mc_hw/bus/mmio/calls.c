
// The calls: each describes a job, and then runs it to its end or only starts it.

// Where speed counts more than size, the three main calls have their `op` worked in.
#if defined __GNUC__ && !defined __OPTIMIZE_SIZE__
#define INLINE inline __attribute__((always_inline))
#define NOT_INLINE __attribute__((noinline))
#else
#define INLINE
#define NOT_INLINE
#endif

#define PLACE(frame, name, bytes) \
  place(frame, PREFIX_STATUS_##name, PREFIX_REG_##name##_COUNT, PREFIX_REG_##name, bytes)

static void place(Frame *frame, uint32_t flag, uint32_t count, uint32_t window, uint32_t size) {
  frame->flag = flag, frame->count = count, frame->window = window, frame->size = size;
}

static void clear(Frame *frame) {
  frame->flag = frame->size = frame->moved = 0;
  frame->from = frame->to = NULL;
  frame->source = NULL, frame->sink = NULL;
}

// Gives each frame of `op` its window and size, and the user's memory.
static INLINE Job *lay_out(const prefix_context *c, Job *job, uint32_t op, const uint8_t *from,
                           uint8_t *public_to, uint8_t *secret_to) {
  Frame *in = &job->input, *out = &job->public_output, *secret = &job->secret_output;
  uint32_t pk = size_of(c, PREFIX_REG_PUBLIC_KEY_BYTES);
  uint32_t ct = size_of(c, PREFIX_REG_CIPHERTEXT_BYTES);
  int generates = op == PREFIX_OP_KEYGEN || op == PREFIX_OP_KEYGEN_AHEAD;
  int encapsulates = op == PREFIX_OP_ENCAP || op == PREFIX_OP_ENCAP_PEER;
  if (!job) return NULL;
  job->context = c, job->op = op, job->chosen = NULL;
  job->requests = job->drawn_words = job->given_words = 0;
  clear(in), clear(out), clear(secret);
  in->from = from, out->to = public_to, secret->to = secret_to;
  if (op == PREFIX_OP_ENCAP || op == PREFIX_OP_LOAD_PEER) PLACE(in, PUBLIC_IN, pk);
  if (op == PREFIX_OP_DECAP) PLACE(in, PUBLIC_IN, ct);
  if (op == PREFIX_OP_LOAD_KEY && !HAS(SECRET_PORTS)) PLACE(in, SECRET_IN, PREFIX_SECRET_KEY_BYTES);
  if (generates || encapsulates) PLACE(out, PUBLIC_OUT, encapsulates ? ct : pk);
  if (generates && (secret_to || (HAS(EXPORT_KEY) && !HAS(SECRET_PORTS))))
    PLACE(secret, SECRET_OUT, PREFIX_SECRET_KEY_BYTES);
  if ((encapsulates || op == PREFIX_OP_DECAP) && (secret_to || !HAS(SECRET_PORTS)))
    PLACE(secret, SHARED_OUT, PREFIX_SHARED_SECRET_BYTES);
  return job;
}

static NOT_INLINE Job *describe(const prefix_context *c, Job *job, uint32_t op, const uint8_t *from,
                                uint8_t *public_to, uint8_t *secret_to) {
  return lay_out(c, job, op, from, public_to, secret_to);
}

static Job *streamed(Job *job, prefix_source in, prefix_sink out, prefix_sink secret,
                     void *argument) {
  job->input.source = in, job->public_output.sink = out, job->secret_output.sink = secret;
  job->argument = argument;
  return job;
}

static int has_origin(const Frame *frame) { return frame->from || frame->source; }
static int has_target(const Frame *frame) { return frame->to || frame->sink; }

static int prepare(const Job *job) {
  const prefix_context *c = job->context;
  const Frame *in = &job->input, *out = &job->public_output, *secret = &job->secret_output;
  int hides = HAS(SECRET_PORTS) || (makes_key(job) && !HAS(EXPORT_KEY)), error;
  // Only a secret key may go nowhere.
  if ((in->flag && !has_origin(in)) || (out->flag && !has_target(out)) ||
      (secret->flag == PREFIX_STATUS_SHARED_OUT && !has_target(secret)))
    return PREFIX_ERROR_ARGUMENT;
  if ((error = prefix_check(c)) != 0) return error;
  if (!(PREFIX_BUILT_OPS >> job->op & 1)) return PREFIX_ERROR_UNSUPPORTED;
  if (hides && has_target(secret)) return PREFIX_ERROR_UNSUPPORTED;
  if (HAS(SECRET_PORTS) && !in->flag && has_origin(in)) return PREFIX_ERROR_UNSUPPORTED;
  if (HAS(DMA) && (out->sink || (by_dma(in) && in->source))) return PREFIX_ERROR_UNSUPPORTED;
#if PREFIX_KEY_SLOTS
  if (c->slot >= PREFIX_KEY_SLOTS) return PREFIX_ERROR_UNSUPPORTED;
#endif
  if (draws(job) && !HAS(RANDOM_PORT) && !c->random && !job->chosen) return PREFIX_ERROR_ARGUMENT;
  return HAS(DMA) && !(c->dma_start && c->dma_finish) ? PREFIX_ERROR_ARGUMENT : PREFIX_OK;
}

static int run(Job *job) {
  const prefix_context *c = job->context;
  int result = prepare(job);
  if (!result && await_idle(c)) result = PREFIX_ERROR_BUSY;
  if (result) return end(job, result);
  job->most_bytes = CALL_BYTES;
  result = begin(job, HAS(ENTROPY_PORT) ? get(c, PREFIX_REG_STATUS) : 0);
  for (uint32_t idle = 0, limit = poll_limit(c); result > 0;) {
    result = step(job);
    if (result != WAITING) idle = 0;
    else if (++idle == limit) result = give_up(job, PREFIX_ERROR_TIMEOUT), idle = 0;
  }
  return result;
}

// Last of all it lets `irq` rise, as its handler may poll the job.
static int signal_events(const Job *job, int result) {
  put(job->context, PREFIX_REG_IRQ_ENABLE, result > 0 ? events(job) : 0);
  return result > 0 ? PREFIX_PENDING : result;
}

static int start(Job *job) {
  uint32_t status;
  int error = job ? prepare(job) : PREFIX_ERROR_ARGUMENT;
  if (error) return job ? end(job, error) : error;
  status = get(job->context, PREFIX_REG_STATUS);
  if (status & PREFIX_STATUS_BUSY) return end(job, PREFIX_ERROR_BUSY);
  job->most_bytes = POLL_BYTES;
  return signal_events(job, begin(job, status));
}

void prefix_mute(const prefix_context *c) { put(c, PREFIX_REG_IRQ_ENABLE, 0); }

int prefix_poll(prefix_job *job) {
  if (!job || job->phase == ENDED) return job ? job->result : PREFIX_ERROR_ARGUMENT;
  prefix_mute(job->context); // so that more work is a new edge
  return signal_events(job, step(job));
}

int prefix_cancel(prefix_job *job) {
  if (!job || job->phase == ENDED) return prefix_poll(job);
  prefix_mute(job->context);
  return signal_events(job, give_up(job, PREFIX_ERROR_CANCELLED));
}

int prefix_keypair(const prefix_context *c, uint8_t *pk, uint8_t *sk) {
  Job job;
  return run(lay_out(c, &job, PREFIX_OP_KEYGEN, NULL, pk, sk));
}

int prefix_keypair_stream(const prefix_context *c, prefix_sink pk, prefix_sink sk, void *argument) {
  Job job;
  describe(c, &job, PREFIX_OP_KEYGEN, NULL, NULL, NULL);
  return run(streamed(&job, NULL, pk, sk, argument));
}

int prefix_start_keypair(const prefix_context *c, prefix_job *job, uint8_t *pk, uint8_t *sk) {
  return start(describe(c, job, PREFIX_OP_KEYGEN, NULL, pk, sk));
}

int prefix_keypair_ahead(const prefix_context *c, uint8_t *pk, uint8_t *sk) {
  Job job;
  return run(describe(c, &job, PREFIX_OP_KEYGEN_AHEAD, NULL, pk, sk));
}

int prefix_keypair_ahead_stream(const prefix_context *c, prefix_sink pk, prefix_sink sk,
                                void *argument) {
  Job job;
  describe(c, &job, PREFIX_OP_KEYGEN_AHEAD, NULL, NULL, NULL);
  return run(streamed(&job, NULL, pk, sk, argument));
}

int prefix_start_keypair_ahead(const prefix_context *c, prefix_job *job, uint8_t *pk, uint8_t *sk) {
  return start(describe(c, job, PREFIX_OP_KEYGEN_AHEAD, NULL, pk, sk));
}

int prefix_enc(const prefix_context *c, uint8_t *ct, uint8_t *ss, const uint8_t *pk) {
  Job job;
  return run(lay_out(c, &job, PREFIX_OP_ENCAP, pk, ct, ss));
}

int prefix_enc_stream(const prefix_context *c, uint8_t *ct, uint8_t *ss, prefix_source pk,
                      void *argument) {
  Job job;
  return run(streamed(describe(c, &job, PREFIX_OP_ENCAP, NULL, ct, ss), pk, NULL, NULL, argument));
}

int prefix_start_enc(const prefix_context *c, prefix_job *job, uint8_t *ct, uint8_t *ss,
                     const uint8_t *pk) {
  return start(describe(c, job, PREFIX_OP_ENCAP, pk, ct, ss));
}

int prefix_load_peer(const prefix_context *c, const uint8_t *pk) {
  Job job;
  return run(describe(c, &job, PREFIX_OP_LOAD_PEER, pk, NULL, NULL));
}

int prefix_load_peer_stream(const prefix_context *c, prefix_source pk, void *argument) {
  Job job;
  describe(c, &job, PREFIX_OP_LOAD_PEER, NULL, NULL, NULL);
  return run(streamed(&job, pk, NULL, NULL, argument));
}

int prefix_start_load_peer(const prefix_context *c, prefix_job *job, const uint8_t *pk) {
  return start(describe(c, job, PREFIX_OP_LOAD_PEER, pk, NULL, NULL));
}

int prefix_enc_peer(const prefix_context *c, uint8_t *ct, uint8_t *ss) {
  Job job;
  return run(describe(c, &job, PREFIX_OP_ENCAP_PEER, NULL, ct, ss));
}

int prefix_start_enc_peer(const prefix_context *c, prefix_job *job, uint8_t *ct, uint8_t *ss) {
  return start(describe(c, job, PREFIX_OP_ENCAP_PEER, NULL, ct, ss));
}

int prefix_load_key(const prefix_context *c, const uint8_t *sk) {
  Job job;
  return run(describe(c, &job, PREFIX_OP_LOAD_KEY, sk, NULL, NULL));
}

int prefix_load_key_stream(const prefix_context *c, prefix_source sk, void *argument) {
  Job job;
  describe(c, &job, PREFIX_OP_LOAD_KEY, NULL, NULL, NULL);
  return run(streamed(&job, sk, NULL, NULL, argument));
}

int prefix_start_load_key(const prefix_context *c, prefix_job *job, const uint8_t *sk) {
  return start(describe(c, job, PREFIX_OP_LOAD_KEY, sk, NULL, NULL));
}

int prefix_dec_loaded(const prefix_context *c, uint8_t *ss, const uint8_t *ct) {
  Job job;
  return run(lay_out(c, &job, PREFIX_OP_DECAP, ct, NULL, ss));
}

int prefix_start_dec_loaded(const prefix_context *c, prefix_job *job, uint8_t *ss,
                            const uint8_t *ct) {
  return start(describe(c, job, PREFIX_OP_DECAP, ct, NULL, ss));
}

int prefix_dec(const prefix_context *c, uint8_t *ss, const uint8_t *ct, const uint8_t *sk) {
  int error = ct && (ss || HAS(SECRET_PORTS)) ? PREFIX_OK : PREFIX_ERROR_ARGUMENT;
  if (!error) error = ss && HAS(SECRET_PORTS) ? PREFIX_ERROR_UNSUPPORTED : prefix_load_key(c, sk);
  if (error && ss) erase(ss, PREFIX_SHARED_SECRET_BYTES);
  return error ? error : prefix_dec_loaded(c, ss, ct);
}
