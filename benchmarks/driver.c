// Each operation through the driver, and through the least loop that does it.

#include "board.h"

static uint8_t ALIGNED pk[KEM_PUBLIC_KEY_BYTES + 4], ALIGNED sk[KEM_SECRET_KEY_BYTES + 4];
static uint8_t ALIGNED ct[KEM_CIPHERTEXT_BYTES + 4], ALIGNED ss[KEM_SHARED_SECRET_BYTES + 4];
// Made beforehand and the same for both, so that neither the generator nor a retry counts.
static uint32_t pool[4096], *next;

#define REGISTER(name) KEM_BASE[KEM_REG_##name / 4]
#define WORDS(bytes) (((bytes) + 3) / 4)

static int from_pool(void *user, uint8_t *bytes, size_t size) {
  (void)user;
  for (size_t i = 0; i < size / 4; i++) ((uint32_t *)bytes)[i] = *next++;
  return 0;
}

static const kem_context kem = {.base = KEM_BASE, .random = from_pool};

// Through a local pointer: GCC 12 repeats a loop's last volatile store if it updates a global.
static void serve_random(void) {
  uint32_t count = REGISTER(RANDOM_COUNT), *p = next;
  next += count;
  while (count--) REGISTER(RANDOM) = *p++;
}

#define MOVE(window, bytes, size, statement)                            \
  for (uint32_t *p = (uint32_t *)bytes, *end = p + WORDS(size); p < end;) { \
    uint32_t count = REGISTER(window##_COUNT);                          \
    if (!count) serve_random();                                         \
    while (count--) statement;                                          \
  }
#define SEND(window, bytes, size) MOVE(window, bytes, size, REGISTER(window) = *p++)
#define TAKE(window, bytes, size) MOVE(window, bytes, size, *p++ = REGISTER(window))

static int result(void) {
  while (REGISTER(STATUS) & KEM_STATUS_BUSY) continue;
  return (int)(REGISTER(STATUS) >> KEM_STATUS_RESULT_SHIFT);
}

static int plain_keygen(void) {
  REGISTER(COMMAND) = KEM_OP_KEYGEN;
  TAKE(PUBLIC_OUT, pk, KEM_PUBLIC_KEY_BYTES)
  TAKE(SECRET_OUT, sk, KEM_SECRET_KEY_BYTES)
  return result();
}

static int plain_encap(void) {
  REGISTER(COMMAND) = KEM_OP_ENCAP;
  SEND(PUBLIC_IN, pk, KEM_PUBLIC_KEY_BYTES)
  TAKE(PUBLIC_OUT, ct, KEM_CIPHERTEXT_BYTES)
  TAKE(SHARED_OUT, ss, KEM_SHARED_SECRET_BYTES)
  return result();
}

static int plain_decap(void) {
  REGISTER(COMMAND) = KEM_OP_DECAP;
  SEND(PUBLIC_IN, ct, KEM_CIPHERTEXT_BYTES)
  TAKE(SHARED_OUT, ss, KEM_SHARED_SECRET_BYTES)
  return result();
}

static uint32_t sum(const uint8_t *bytes) {
  uint32_t total = 0;
  for (size_t i = 0; i < KEM_SHARED_SECRET_BYTES; i++) total = 31 * total + bytes[i];
  return total;
}

// A line of: who, which operation, its cycles, its error, and a sum of the shared secret.
#define TIME(name, call, secret)                        \
  do {                                                  \
    uint32_t start = (next = pool, cycles());           \
    int error = call;                                   \
    uint32_t taken = cycles() - start;                  \
    print(name " "), print_number(taken), print(" ");   \
    print_number((uint32_t)-error), print(" ");         \
    print_number(secret), print("\n");                  \
  } while (0)

int main(void) {
  insecure_random(NULL, (uint8_t *)pool, sizeof pool);
  kem_zeroize(&kem);
  TIME("plain keygen", plain_keygen(), 0);
  TIME("plain encap", plain_encap(), sum(ss));
  TIME("plain decap", plain_decap(), sum(ss));
  TIME("aligned keygen", kem_keypair(&kem, pk, sk), 0);
  TIME("aligned encap", kem_enc(&kem, ct, ss, pk), sum(ss));
  TIME("aligned decap", kem_dec_loaded(&kem, ss, ct), sum(ss));
  TIME("unaligned keygen", kem_keypair(&kem, pk + 1, sk + 2), 0);
  TIME("unaligned encap", kem_enc(&kem, ct + 3, ss + 1, pk + 1), sum(ss + 1));
  TIME("unaligned decap", kem_dec_loaded(&kem, ss + 2, ct + 3), sum(ss + 2));
  TIME("self test", kem_self_test(&kem), 0);
  return 0;
}
