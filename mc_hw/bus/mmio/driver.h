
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
  PREFIX_OK = 0,
  PREFIX_ERROR_ARGUMENT = -1,     // a pointer or a function that is needed is null
  PREFIX_ERROR_NO_DEVICE = -2,    // the registers are not those of an mc-hw core
  PREFIX_ERROR_WRONG_CORE = -3,   // the core is not the one that this driver was written for
  PREFIX_ERROR_UNSUPPORTED = -4,  // the core was built without what this call needs
  PREFIX_ERROR_BUSY = -5,         // an earlier command is unfinished: abort it, or zeroize
  PREFIX_ERROR_TIMEOUT = -6,      // nothing moved in `max_polls` reads of STATUS
  PREFIX_ERROR_RANDOM = -7,       // `random` failed, or gives bytes that are never usable
  PREFIX_ERROR_CALLBACK = -8,     // a source, a sink or a DMA function failed
  PREFIX_ERROR_NO_KEY = -9,       // no key is loaded, or for `enc_peer` stored
  PREFIX_ERROR_BAD_LENGTH = -10,  // DMA sent a frame of the wrong length
  PREFIX_ERROR_BAD_PADDING = -11, // the input's padding bits are not zero
  PREFIX_ERROR_CANCELLED = -12,   // something else aborted the command or wiped the core
  PREFIX_ERROR_DEVICE = -13       // an access failed, or the core did not keep to the map
};

#define PREFIX_DEFAULT_POLLS 100000000u

// One core. Set what you need and leave the rest zero. Your functions return 0 for success.
typedef struct {
  // The registers are at `base`, unless `read` and `write` are given.
  volatile uint32_t *base;
  uint32_t (*read)(void *user, uint32_t offset);
  void (*write)(void *user, uint32_t offset, uint32_t value);

  // NIST's randombytes. A core whose `random` is a port does not need it.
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
} prefix_context;

// NIST's calls. `keypair` and `dec` leave their key loaded, in a core that can decapsulate.
// A core that does not export keys needs a null `sk` in `keypair`. With any other core, that makes
// the driver read the key and discard it.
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
