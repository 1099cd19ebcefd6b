// The per-cycle loop of the compiled simulator: it feeds and drains the streams of the model in
// model.c, stalls them at random, and watches the outputs. bench.py is the other half.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#define API __declspec(dllexport)
#else
#define API __attribute__((visibility("default")))
#endif
#define PART static __attribute__((noinline))

typedef unsigned long long u64;

static inline u64 shift_left(u64 value, u64 amount) { return amount < 64 ? value << amount : 0; }

static inline u64 window(const u64 *limbs, u64 count, u64 start) {
  u64 limb = start / 64, bit = start % 64;
  return (limb < count ? limbs[limb] >> bit : 0) |
         (limb + 1 < count ? shift_left(limbs[limb + 1], 64 - bit) : 0);
}

static inline u64 fetch(const u64 *memory, u64 stride, u64 depth, u64 address) {
  return address < depth ? memory[stride * address] : 0;
}

// `job` is the address, the data and the mask. Returns whether the memory changed.
static inline u64 store(u64 *memory, u64 stride, u64 depth, const u64 *job) {
  u64 changed = 0;
  for (u64 i = 0; i < stride; i++) {
    if (!job[1 + stride + i] || job[0] >= depth) continue;
    u64 *limb = memory + stride * job[0] + i, change = (*limb ^ job[1 + i]) & job[1 + stride + i];
    *limb ^= change;
    changed |= change;
  }
  return changed;
}

#include "model.c"

enum { UNSTABLE = 1, NOISY_WHILE_IDLE = 2 };

typedef struct {
  u64 *items, count, room;
} List;

typedef struct {
  int is_input;
  int on_demand;  // stop the clock when the design wants a word and none is queued
  int waiting;  // a word was offered in the cycle before, and not taken
  u64 *valid, *ready, *payload, *offered;
  u64 limbs, top_mask, stall_odds, stall_left, faults, next;
  List queue, log;  // the log has a cycle before each payload
  List glimpses;  // what an output has shown while it was not valid
} Stream;

typedef struct {
  u64 v[LIMBS], cycle, seed, stream_count;
  u64 now[WAKE_LIMBS], next[WAKE_LIMBS];  // the parts to run in this cycle and in the next
  Stream *streams;
  FILE *waveform;
  List probes;  // pairs of first limb and width
  u64 *shown;
  List groups, toggles;  // the group of each register limb; a count for each group and cycle
  u64 group_count;
  int watching;  // whether the streams keep their glimpses
} Bench;

static void append(List *list, const u64 *items, u64 count) {
  if (list->count + count > list->room) {
    list->room = 2 * (list->count + count);
    if (!(list->items = realloc(list->items, 8 * list->room))) abort();
  }
  if (count) memcpy(list->items + list->count, items, 8 * count);
  list->count += count;
}

static u64 split_mix(Bench *b) {
  u64 z = b->seed += 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

// Mostly single cycles. The rare long stall is what fills a buffer or lets a pipeline run dry.
static int stalled(Bench *b, Stream *s) {
  if (s->stall_left) return s->stall_left--, 1;
  if (!s->stall_odds) return 0;
  u64 draw = split_mix(b);
  if ((uint32_t)draw >= s->stall_odds) return 0;
  if (draw >> 57 == 0) s->stall_left = draw >> 32 & 127;
  return 1;
}

static void drive(Bench *b, Stream *s) {
  if (!s->is_input) {
    *s->ready = !stalled(b, s);
  } else if (!s->waiting) {
    *s->valid = s->next < s->queue.count && !stalled(b, s);
    for (u64 i = 0; i < s->limbs; i++)
      s->payload[i] = *s->valid ? s->queue.items[s->next + i] : s->stall_odds ? split_mix(b) : 0;
    s->payload[s->limbs - 1] &= s->top_mask;
  }
}

static void observe(Bench *b, Stream *s) {
  if (b->watching && !s->is_input && !*s->valid && memcmp(s->payload, s->offered, 8 * s->limbs))
    append(&s->glimpses, s->payload, s->limbs);
  for (u64 i = 0; i < s->limbs && !s->is_input; i++) {
    if (s->waiting && (!*s->valid || s->payload[i] != s->offered[i])) s->faults |= UNSTABLE;
    if (!*s->valid && s->payload[i]) s->faults |= NOISY_WHILE_IDLE;
    s->offered[i] = s->payload[i];
  }
  s->waiting = *s->valid && !*s->ready;
  if (*s->valid && *s->ready) {
    append(&s->log, &b->cycle, 1);
    append(&s->log, s->payload, s->limbs);
    if (s->is_input) s->next += s->limbs;
  }
}

// The clock is the variable `c`; the others are called by their first limb.
static void record(Bench *b) {
  fprintf(b->waveform, "#%llu\n1c\n", 10 * b->cycle);
  for (u64 *probe = b->probes.items; probe < b->probes.items + b->probes.count; probe += 2) {
    u64 *value = b->v + probe[0], *shown = b->shown + probe[0], bytes = (probe[1] + 63) / 64 * 8;
    if (b->cycle && !memcmp(value, shown, bytes)) continue;
    memcpy(shown, value, bytes);
    putc('b', b->waveform);
    for (u64 bit = probe[1]; bit--;) putc('0' + (value[bit / 64] >> bit % 64 & 1), b->waveform);
    fprintf(b->waveform, " %llu\n", probe[0]);
  }
  fprintf(b->waveform, "#%llu\n0c\n", 10 * b->cycle + 5);
}

static void count_toggles(Bench *b) {
  u64 zero = 0;
  for (u64 i = 0; i < b->group_count; i++) append(&b->toggles, &zero, 1);
  u64 *counts = b->toggles.items + b->toggles.count - b->group_count;
  for (u64 i = 0; i < REGISTER_LIMBS; i++)
    counts[b->groups.items[i]] += __builtin_popcountll(b->v[i] ^ b->v[REGISTER_LIMBS + i]);
}

// Returns 0, or 1 plus the index of a stream that needs words first.
static u64 tick(Bench *b) {
  for (u64 i = 0; i < b->stream_count; i++) drive(b, b->streams + i);
  evaluate(b->v, b->now, b->next);
  for (Stream *s = b->streams; s < b->streams + b->stream_count; s++)
    if (s->on_demand && *s->ready && s->next == s->queue.count) return 1 + (s - b->streams);
  for (u64 i = 0; i < b->stream_count; i++) observe(b, b->streams + i);
  if (b->waveform) record(b);
  if (b->group_count) count_toggles(b);
  write_memories(b->v, b->next);
  memcpy(b->now, b->next, sizeof b->now);
  memset(b->next, 0, sizeof b->next);
  memcpy(b->v, b->v + REGISTER_LIMBS, 8 * REGISTER_LIMBS);
  b->cycle++;
  return 0;
}

API const char *bench_layout(void) { return LAYOUT; }

// After a change to the state from outside, every part has to run.
API void bench_wake(Bench *b) {
  memset(b->now, ~0, sizeof b->now), memset(b->next, ~0, sizeof b->next);
}

// The limbs come first, so the handle is their address too.
API Bench *bench_open(u64 seed) {
  Bench *b = calloc(1, sizeof *b);
  if (!b) abort();
  b->seed = seed;
  bench_wake(b);
  return b;
}

API void bench_close(Bench *b) {
  if (b->waveform) fclose(b->waveform);
  for (Stream *s = b->streams; s < b->streams + b->stream_count; s++)
    free(s->offered), free(s->queue.items), free(s->log.items), free(s->glimpses.items);
  free(b->groups.items), free(b->toggles.items);
  free(b->streams), free(b->probes.items), free(b->shown), free(b);
}

API int bench_record(Bench *b, const char *path, const u64 *probes, u64 count) {
  append(&b->probes, probes, count);
  return (b->shown = calloc(LIMBS, 8)) && (b->waveform = fopen(path, "a"));
}

API void bench_count_toggles(Bench *b, const u64 *groups, u64 group_count) {
  b->groups.count = b->toggles.count = 0;
  append(&b->groups, groups, REGISTER_LIMBS);
  b->group_count = group_count;
}

// Empties the counts. They stay readable until the next cycle.
API const u64 *bench_collect_toggles(Bench *b, u64 *count) {
  *count = b->toggles.count;
  b->toggles.count = 0;
  return b->toggles.items;
}

API void bench_add_stream(Bench *b, int is_input, u64 *valid, u64 *ready, u64 *payload, u64 bits) {
  u64 limbs = (bits + 63) / 64, *offered = calloc(limbs, 8);
  if (!offered || !(b->streams = realloc(b->streams, ++b->stream_count * sizeof(Stream)))) abort();
  b->streams[b->stream_count - 1] =
      (Stream){is_input, 0, 0, valid, ready, payload, offered, limbs, ~0ull >> -bits % 64};
}

API void bench_stall(Bench *b, u64 id, u64 odds) {
  b->streams[id].stall_odds = odds;
  b->streams[id].stall_left = 0;
}

API void bench_send(Bench *b, u64 id, const u64 *limbs, u64 count) {
  Stream *s = b->streams + id;
  if (s->next == s->queue.count) s->next = s->queue.count = 0;
  append(&s->queue, limbs, count);
}

// Withdraws what has not been sent and returns how many words that was.
API u64 bench_cancel(Bench *b, u64 id) {
  Stream *s = b->streams + id;
  u64 unsent = (s->queue.count - s->next) / s->limbs;
  s->next = s->queue.count = s->waiting = 0;
  return unsent;
}

API u64 bench_logged(Bench *b, u64 id) { return b->streams[id].log.count / (1 + b->streams[id].limbs); }
API u64 bench_faults(Bench *b, u64 id) { return b->streams[id].faults; }
API void bench_on_demand(Bench *b, u64 id, int on) { b->streams[id].on_demand = on; }
API u64 bench_cycle(Bench *b) { return b->cycle; }
API void bench_settle(Bench *b) { evaluate(b->v, b->now, b->next); }

// Runs for at most `limit` cycles: until stream `id` has logged `count` transfers, if `count`.
API u64 bench_run(Bench *b, u64 limit, u64 id, u64 count) {
  u64 starved = 0;
  while (!starved && limit-- && !(count && bench_logged(b, id) >= count)) starved = tick(b);
  return starved;
}

// Empties the log. What it held stays readable until the next cycle.
API const u64 *bench_collect(Bench *b, u64 id) {
  b->streams[id].log.count = 0;
  return b->streams[id].log.items;
}

// From now on, keep glimpses. What the outputs showed before is forgotten.
API void bench_watch(Bench *b) {
  b->watching = 1;
  for (Stream *s = b->streams; s < b->streams + b->stream_count; s++)
    s->glimpses.count = 0, memset(s->offered, 0, 8 * s->limbs);
}

// Empties them, as above. `count` is in limbs.
API const u64 *bench_glimpses(Bench *b, u64 id, u64 *count) {
  *count = b->streams[id].glimpses.count;
  b->streams[id].glimpses.count = 0;
  return b->streams[id].glimpses.items;
}
