// A key exchange between two parties that share one core.

#include "board.h"

static const kem_context kem = {.base = KEM_BASE, .random = insecure_random};
static uint8_t ALIGNED pk[KEM_PUBLIC_KEY_BYTES], ALIGNED sk[KEM_SECRET_KEY_BYTES];
static uint8_t ALIGNED ct[KEM_CIPHERTEXT_BYTES];
static uint8_t sent[KEM_SHARED_SECRET_BYTES], received[KEM_SHARED_SECRET_BYTES];

static int fails(const char *step, int error) {
  print(step);
  print(error ? ": error -" : ": OK");
  if (error) print_number((uint32_t)-error);
  print("\r\n");
  return error;
}

// As a task of an RTOS would: the processor is free while the core works.
static int decapsulate(void) {
  kem_job job;
  int result = kem_start_dec_loaded(&kem, &job, received, ct);
  for (; result == KEM_PENDING; result = kem_poll(&job)) await_interrupt();
  return result;
}

int main(void) {
  int differs = 0;
  print(KEM_SET "\r\n");
  if (fails("self-test", kem_self_test(&kem)) ||
      fails("Alice makes a key", kem_keypair_checked(&kem, pk, sk, ct)) ||
      fails("Bob encapsulates", kem_enc(&kem, ct, sent, pk)) ||
      fails("Alice decapsulates", decapsulate()) || fails("wipe", kem_zeroize(&kem)))
    return 1;
  for (size_t i = 0; i < sizeof sent; i++) differs |= sent[i] ^ received[i];
  print(differs ? "The secrets differ\r\n" : "Both have the same secret\r\n");
  return differs;
}
