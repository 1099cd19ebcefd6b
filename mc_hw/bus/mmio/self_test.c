
// The self-tests.

int prefix_keypair_checked(const prefix_context *c, uint8_t *pk, uint8_t *sk, uint8_t *work) {
  const uint32_t needs = 1u << PREFIX_OP_ENCAP | 1u << PREFIX_OP_DECAP;
  uint8_t sent[PREFIX_SHARED_SECRET_BYTES], received[sizeof sent], differences = 0;
  int error = work ? PREFIX_OK : PREFIX_ERROR_ARGUMENT;
  if (HAS(SECRET_PORTS) || (PREFIX_BUILT_OPS & needs) != needs) error = PREFIX_ERROR_UNSUPPORTED;
  if (!error) error = prefix_keypair(c, pk, sk);
  if (!error) {
    error = prefix_enc(c, work, sent, pk);
    if (!error)
      error = sk ? prefix_dec(c, received, work, sk) : prefix_dec_loaded(c, received, work);
    for (size_t i = 0; i < sizeof sent && !error; i++) differences |= sent[i] ^ received[i];
    if (differences || error == PREFIX_ERROR_BAD_PADDING) error = PREFIX_ERROR_SELF_TEST;
    if (error) prefix_zeroize(c);
    erase(sent, sizeof sent), erase(received, sizeof received);
  }
  if (error && sk) erase(sk, PREFIX_SECRET_KEY_BYTES);
  return error;
}

#ifndef PREFIX_NO_SELF_TEST

// A command, with the CRC-32 of each frame that it must give. Without `frame`, its input is a
// pattern with the last byte of each `row` cut to `mask`: any such bytes are a public key.
typedef struct {
  uint32_t level, op;
  const uint8_t *random;
  uint32_t random_size;
  const uint8_t *frame;
  uint32_t row;
  uint8_t mask, forgery; // `forgery` inverts bits of the first byte
  uint32_t public_sum, secret_sum;
} Known;

@known@

typedef struct {
  const Known *known;
  uint32_t pattern, column, public_sum, secret_sum;
} Trial;

static uint8_t next_of_pattern(Trial *t) {
  t->pattern ^= t->pattern << 13, t->pattern ^= t->pattern >> 17, t->pattern ^= t->pattern << 5;
  if (++t->column < t->known->row) return (uint8_t)t->pattern;
  t->column = 0;
  return (uint8_t)(t->pattern & t->known->mask);
}

static int give_known(void *argument, uint32_t offset, uint8_t *bytes, size_t size) {
  Trial *t = argument;
  for (; size--; offset++) {
    uint8_t byte = t->known->frame ? t->known->frame[offset] : next_of_pattern(t);
    *bytes++ = offset ? byte : (uint8_t)(byte ^ t->known->forgery);
  }
  return 0;
}

static uint32_t add_to_crc(uint32_t sum, const uint8_t *bytes, size_t size) {
  for (sum = ~sum; size--;) {
    sum ^= *bytes++;
    for (int bit = 0; bit < 8; bit++) sum = sum >> 1 ^ (sum & 1 ? 0xEDB88320u : 0);
  }
  return ~sum;
}

static int sum_public(void *argument, uint32_t offset, const uint8_t *bytes, size_t size) {
  Trial *t = argument;
  t->public_sum = add_to_crc(offset ? t->public_sum : 0, bytes, size);
  return 0;
}

static int sum_secret(void *argument, uint32_t offset, const uint8_t *bytes, size_t size) {
  Trial *t = argument;
  t->secret_sum = add_to_crc(offset ? t->secret_sum : 0, bytes, size);
  return 0;
}

static int try_known(const prefix_context *c, const Known *known, uint8_t *work) {
  Trial trial = {known, PREFIX_PATTERN_SEED, 0, 0, 0};
  Job job;
  Frame *in = &job.input, *out = &job.public_output;
  int error;
  describe(c, &job, known->op, NULL, NULL, NULL);
  streamed(&job, in->flag ? give_known : NULL, out->flag ? sum_public : NULL,
           job.secret_output.flag ? sum_secret : NULL, &trial);
  job.chosen = known->random, job.chosen_size = known->random_size;
  if (by_dma(out)) out->sink = NULL, out->to = work + in->size;
  if (by_dma(in)) in->source = NULL, in->from = work, give_known(&trial, 0, work, (size_t)in->size);
  error = run(&job);
  if (!error && by_dma(out)) sum_public(&trial, 0, out->to, (size_t)out->size);
  if (!error && (trial.public_sum != known->public_sum || trial.secret_sum != known->secret_sum))
    return PREFIX_ERROR_SELF_TEST;
  // Its inputs are good, so to refuse them or to ask for more is a wrong answer too.
  if (error == PREFIX_ERROR_RANDOM || error == PREFIX_ERROR_NO_KEY ||
      error == PREFIX_ERROR_BAD_PADDING)
    return PREFIX_ERROR_SELF_TEST;
  return error;
}

int prefix_self_test_dma(const prefix_context *c, uint8_t *work) {
  int error = HAS(DMA) && !work ? PREFIX_ERROR_ARGUMENT : prefix_check(c), wipe_error;
  if (error || !KNOWN[0].op) return error ? error : PREFIX_ERROR_UNSUPPORTED;
  if (await_idle(c)) return PREFIX_ERROR_BUSY;
  // The final wipe would hide it.
  if (get(c, PREFIX_REG_STATUS) & PREFIX_STATUS_ALARM) return PREFIX_ERROR_RANDOM;
  for (const Known *known = KNOWN; known->op && !error; known++)
    if (known->level == set_of(c)->level) error = try_known(c, known, work);
  wipe_error = control(c, PREFIX_CONTROL_WIPE);
  return error ? error : wipe_error;
}

int prefix_self_test(const prefix_context *c) { return prefix_self_test_dma(c, NULL); }

#endif
