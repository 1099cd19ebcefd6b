
#ifndef PREFIX_MC_HW_DRIVER_H
#define PREFIX_MC_HW_DRIVER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// This core. If bit n of LEVELS is set it has level n, and the plain sizes are the highest level's.
@core@

// The registers' byte offsets, their flags and fields, and the codes in COMMAND and STATUS.
@registers@

// What every function returns.
enum {
  PREFIX_PENDING = 1,             // only of a job: it has not ended yet
  PREFIX_OK = 0,
  PREFIX_ERROR_ARGUMENT = -1,     // a pointer or a function that is needed is null
  PREFIX_ERROR_NO_DEVICE = -2,    // the registers are not those of an mc-hw core
  PREFIX_ERROR_WRONG_CORE = -3,   // the core is not the one that this driver was written for
  PREFIX_ERROR_UNSUPPORTED = -4,  // the core was built without what this call needs
  PREFIX_ERROR_BUSY = -5,         // an earlier command is unfinished: abort it, or zeroize
  PREFIX_ERROR_TIMEOUT = -6,      // nothing moved in `max_polls` reads of STATUS
  PREFIX_ERROR_RANDOM = -7,       // `random` failed or is stuck, or the generator has an alarm
  PREFIX_ERROR_CALLBACK = -8,     // a source, a sink or a DMA function failed
  PREFIX_ERROR_NO_KEY = -9,       // no key is loaded, or for `enc_peer` stored
  PREFIX_ERROR_BAD_LENGTH = -10,  // DMA sent a frame of the wrong length
  PREFIX_ERROR_BAD_PADDING = -11, // the input's padding bits are not zero
  PREFIX_ERROR_CANCELLED = -12,   // something else aborted the command or wiped the core
  PREFIX_ERROR_DEVICE = -13,      // an access failed, or the core did not keep to the map
  PREFIX_ERROR_SELF_TEST = -14,   // a known answer or a pairwise check came out wrong
  PREFIX_ERROR_FAULT = -15        // a masked core found a fault or repeated masks, and wiped itself
};

#define PREFIX_DEFAULT_POLLS 100000000u

// One core. Set what you need and leave the rest zero. Your functions return 0 for success.
typedef struct {
  // The registers are at `base`, unless `read` and `write` are given.
  volatile uint32_t *base;
  uint32_t (*read)(void *user, uint32_t offset);
  void (*write)(void *user, uint32_t offset, uint32_t value);

  // NIST's randombytes. A core with a `random` port or a generator does not need it. Bytes that
  // repeat every four, such as zeros, are refused.
  int (*random)(void *user, uint8_t *bytes, size_t size);

  // Only for a core with DMA. `dma_start` starts a frame to public_in and one from public_out, of
  // which either may have size 0. If it succeeds, `dma_finish` follows: it waits until both are
  // complete, or with `cancel` stops them.
  int (*dma_start)(void *user, const uint8_t *in, size_t in_size, uint8_t *out, size_t out_size);
  int (*dma_finish)(void *user, int cancel);

  void *user;
  uint32_t max_polls; // 0 stands for PREFIX_DEFAULT_POLLS

  // One of PREFIX_LEVELS, or 0 for PREFIX_SET. It alone sets the sizes of your keys and ciphertexts.
  // A call that finds the core at another level changes that, which drops the loaded key.
  uint32_t level;

#if PREFIX_KEY_SLOTS
  // Where the calls put a key, and find the loaded one.
  uint32_t slot;
#endif
} prefix_context;

// NIST's calls. `keypair` and `dec` leave their key loaded, in a core that can decapsulate.
// A core that does not export keys needs a null `sk` in `keypair`. With any other core, that makes
// the driver read the key and discard it.
// With secret ports, every `sk` and `ss` must be null: they pass by those ports.
// A call that fails zeroes the `sk` or `ss` that it was to give.
int prefix_keypair(const prefix_context *context, uint8_t *pk, uint8_t *sk);
int prefix_enc(const prefix_context *context, uint8_t *ct, uint8_t *ss, const uint8_t *pk);
int prefix_dec(const prefix_context *context, uint8_t *ss, const uint8_t *ct, const uint8_t *sk);

// Load a key once, and decapsulate many times.
int prefix_load_key(const prefix_context *context, const uint8_t *sk);
int prefix_dec_loaded(const prefix_context *context, uint8_t *ss, const uint8_t *ct);

// Keys that do not fit in memory. Their pieces come in order, and have at most PREFIX_PIECE_BYTES.
// With DMA, public keys cannot be streamed this way.
#define PREFIX_PIECE_BYTES 128u
typedef int (*prefix_source)(void *argument, uint32_t offset, uint8_t *bytes, size_t size);
typedef int (*prefix_sink)(void *argument, uint32_t offset, const uint8_t *bytes, size_t size);

int prefix_keypair_stream(const prefix_context *context, prefix_sink pk, prefix_sink sk,
                          void *argument);
int prefix_enc_stream(const prefix_context *context, uint8_t *ct, uint8_t *ss, prefix_source pk,
                      void *argument);
int prefix_load_key_stream(const prefix_context *context, prefix_source sk, void *argument);

// McEliece with `peer_key`: store a public key once, and encapsulate to it many times.
int prefix_load_peer(const prefix_context *context, const uint8_t *pk);
int prefix_load_peer_stream(const prefix_context *context, prefix_source pk, void *argument);
int prefix_enc_peer(const prefix_context *context, uint8_t *ct, uint8_t *ss);

// McEliece with `batch`: the keys of `keypair`, sooner. A call draws the seed of the next one, and
// the first of a batch its own before that. Any other command drops the seed that is left over.
int prefix_keypair_ahead(const prefix_context *context, uint8_t *pk, uint8_t *sk);
int prefix_keypair_ahead_stream(const prefix_context *context, prefix_sink pk, prefix_sink sk,
                                void *argument);

// Known answers for each command of the core, at the context's level. It ends with a wipe.
// If the core's randomness comes by a port, only LOAD_KEY and DECAP have any: follow it with
// `keypair_checked`. With secret ports none has. With DMA, take `self_test_dma`, whose `work` has
// PREFIX_SELF_TEST_BYTES. Define PREFIX_NO_SELF_TEST to leave both out, with their tables.
#define PREFIX_SELF_TEST_BYTES (PREFIX_PUBLIC_KEY_BYTES + PREFIX_CIPHERTEXT_BYTES)
int prefix_self_test(const prefix_context *context);
int prefix_self_test_dma(const prefix_context *context, uint8_t *work);

// `keypair`, and then a check that `sk`, or else the loaded key, opens a ciphertext to `pk`.
// `work` has PREFIX_CIPHERTEXT_BYTES. If the check fails, `sk` is zeroed and the core wiped.
int prefix_keypair_checked(const prefix_context *context, uint8_t *pk, uint8_t *sk, uint8_t *work);

// A command under way. The members of these two are the driver's own.
typedef struct {
  uint32_t flag, count, window; // in the register map; no flag if the command has no such frame
  uint32_t size, moved;         // a key may be larger than a small processor's size_t
  const uint8_t *from;
  uint8_t *to;
  prefix_source source;
  prefix_sink sink;
} prefix_frame;

typedef struct {
  const prefix_context *context;
  uint32_t op, requests, most_bytes, drawn_words, given_words;
  int phase, result, uses_dma;
  prefix_frame input, public_output, secret_output;
  void *argument;
  const uint8_t *chosen; // the randomness of a self-test
  uint32_t chosen_size;
  uint32_t drawn[(PREFIX_LARGEST_REQUEST + 7u) / 8u * 2u];
} prefix_job;

// These start a command and return PREFIX_PENDING, or an error; none waits for the core. The
// context, the job and the buffers must stay until `poll` has given the result, and so long no
// other call may use the core.
int prefix_start_keypair(const prefix_context *context, prefix_job *job, uint8_t *pk, uint8_t *sk);
int prefix_start_enc(const prefix_context *context, prefix_job *job, uint8_t *ct, uint8_t *ss,
                     const uint8_t *pk);
int prefix_start_load_key(const prefix_context *context, prefix_job *job, const uint8_t *sk);
int prefix_start_dec_loaded(const prefix_context *context, prefix_job *job, uint8_t *ss,
                            const uint8_t *ct);
int prefix_start_load_peer(const prefix_context *context, prefix_job *job, const uint8_t *pk);
int prefix_start_enc_peer(const prefix_context *context, prefix_job *job, uint8_t *ct, uint8_t *ss);
int prefix_start_keypair_ahead(const prefix_context *context, prefix_job *job, uint8_t *pk,
                               uint8_t *sk);

// Moves at most 1 KiB, and returns PREFIX_PENDING or the command's result. While a job is pending,
// `irq` is high whenever this has something to do.
int prefix_poll(prefix_job *job);
// Lowers `irq` until the next `poll`, for a handler that only wakes a task.
void prefix_mute(const prefix_context *context);
// Gives a job up; poll it to its end. A job has no time limit, so call this when yours has run
// out. Each further call takes a stronger measure: a wipe, and then to wait no more.
int prefix_cancel(prefix_job *job);

// Compare the core's identity with this header. All other calls do that first. A core may have
// another width, more operations, or a later minor version of the map.
int prefix_check(const prefix_context *context);
// The level that the core is at, whatever the context's; 0 if it has no levels.
int prefix_current_level(const prefix_context *context, uint32_t *level);
// Give up any command. A loaded key survives unless that command was replacing one.
int prefix_abort(const prefix_context *context);
// Erase all secrets in the core, whatever it is doing.
int prefix_zeroize(const prefix_context *context);

#ifdef __cplusplus
}
#endif

#endif
