// The per-cycle loop of the compiled simulator: it feeds and drains the streams of the model in
// model.cc, stalls them at random, and watches the outputs. _bench.py is the other half.

#include <cstdio>
#include <cstring>

#include "model.cc"
#ifdef WAVEFORMS
#include <cxxrtl/cxxrtl_vcd.h>
#endif

#ifdef _WIN32
#define API extern "C" __declspec(dllexport)
#else
#define API extern "C" __attribute__((visibility("default")))
#endif

namespace {

using Chunks = std::vector<uint32_t>;

enum Fault : uint32_t { UNSTABLE = 1, NOISY_WHILE_IDLE = 2 };

struct Stream {
  bool is_input;
  uint32_t *valid, *ready, *payload;
  size_t chunks;
  uint32_t top_mask;
  uint32_t stall_odds = 0, stall_left = 0, faults = 0;
  bool waiting = false;  // a word was offered in the cycle before, and not taken
  Chunks queue, log, offered;
  size_t next = 0;
  std::vector<uint64_t> cycles;
};

struct Bench {
  cxxrtl_design::p_top top;
  cxxrtl::debug_items items;
  std::vector<std::pair<const char *, const cxxrtl::debug_item *>> state;
  std::vector<Stream> streams;
  uint64_t cycle = 0, seed = 0;
  bool settles_at_once = false;
#ifdef WAVEFORMS
  cxxrtl::vcd_writer vcd;
#endif
  FILE *waveform = nullptr;

  uint64_t random() {  // SplitMix64
    uint64_t z = seed += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }

  // Mostly single cycles. The rare long stall is what fills a buffer or lets a pipeline run dry.
  bool stalled(Stream &s) {
    if (s.stall_left) return s.stall_left--;
    if (!s.stall_odds) return false;
    uint64_t draw = random();
    if (uint32_t(draw) >= s.stall_odds) return false;
    if (draw >> 57 == 0) s.stall_left = draw >> 32 & 127;
    return true;
  }

  void drive(Stream &s) {
    if (!s.is_input) {
      *s.ready = !stalled(s);
    } else if (!s.waiting) {
      *s.valid = s.next < s.queue.size() && !stalled(s);
      for (size_t i = 0; i < s.chunks; i++)
        s.payload[i] = *s.valid ? s.queue[s.next + i] : s.stall_odds ? random() : 0;
      s.payload[s.chunks - 1] &= s.top_mask;
    }
  }

  void observe(Stream &s) {
    uint32_t *end = s.payload + s.chunks;
    if (!s.is_input) {
      if (s.waiting && !(*s.valid && std::equal(s.payload, end, s.offered.begin())))
        s.faults |= UNSTABLE;
      if (!*s.valid && std::any_of(s.payload, end, [](uint32_t chunk) { return chunk; }))
        s.faults |= NOISY_WHILE_IDLE;
    }
    s.waiting = *s.valid && !*s.ready;
    if (s.waiting) s.offered.assign(s.payload, end);
    if (*s.valid && *s.ready) {
      s.log.insert(s.log.end(), s.payload, end);
      s.cycles.push_back(cycle);
      if (s.is_input) s.next += s.chunks;
    }
  }

  void settle(bool clock) {
    top.p_clk.set(clock);
    do top.eval();
    while (top.commit());
#ifdef WAVEFORMS
    if (waveform) {
      vcd.sample(10 * cycle + 5 * clock);
      fwrite(vcd.buffer.data(), 1, vcd.buffer.size(), waveform);
      vcd.buffer.clear();
    }
#endif
  }

  void tick() {
    for (Stream &s : streams) drive(s);
    if (settles_at_once && !waveform) {
      // One evaluation gives both the outputs before the edge and the state after it.
      top.prev_p_clk.set(false);
      top.p_clk.set(true);
      top.eval();
      for (Stream &s : streams) observe(s);
      top.commit();
    } else {
      settle(false);
      for (Stream &s : streams) observe(s);
      settle(true);
    }
    cycle++;
  }
};

}  // namespace

API Bench *bench_open(uint64_t seed) {
  Bench *b = new Bench;
  b->seed = seed;
  b->top.p_observe.set(true);
  b->top.debug_info(&b->items, nullptr, "");
  for (auto &[name, parts] : b->items.table)
    for (auto &part : parts)
      if (part.type == part.MEMORY || (part.type == part.WIRE && part.flags & part.DRIVEN_SYNC))
        b->state.emplace_back(name.c_str(), &part);
  b->settles_at_once = b->top.eval();
  b->settle(false);
  return b;
}

API void bench_close(Bench *b) {
  if (b->waveform) fclose(b->waveform);
  delete b;
}

API int bench_record(Bench *b, int descriptor) {
#ifdef WAVEFORMS
  b->vcd.timescale(1, "ns");
  b->vcd.add_without_memories(b->items);
  b->waveform = fdopen(descriptor, "w");
#endif
  return b->waveform != nullptr;
}

API uint32_t *bench_port(Bench *b, const char *name) { return b->items[name].curr; }

API void bench_add_stream(Bench *b, int is_input, uint32_t *valid, uint32_t *ready,
                          uint32_t *payload, size_t bits) {
  b->streams.push_back({bool(is_input), valid, ready, payload, (bits + 31) / 32, ~0u >> -bits % 32});
}

API void bench_stall(Bench *b, size_t id, uint32_t odds) {
  b->streams[id].stall_odds = odds;
  b->streams[id].stall_left = 0;
}

API void bench_send(Bench *b, size_t id, const uint32_t *chunks, size_t count) {
  Stream &s = b->streams[id];
  s.queue.erase(s.queue.begin(), s.queue.begin() + s.next);
  s.next = 0;
  s.queue.insert(s.queue.end(), chunks, chunks + count);
}

// Withdraws what has not been sent and returns how many words that was.
API size_t bench_cancel(Bench *b, size_t id) {
  Stream &s = b->streams[id];
  size_t unsent = (s.queue.size() - s.next) / s.chunks;
  s.queue.clear();
  s.next = s.waiting = 0;
  return unsent;
}

// Runs for at most `limit` cycles: until stream `id` has logged `count` transfers, if `count`.
API void bench_run(Bench *b, uint64_t limit, size_t id, size_t count) {
  while (limit-- && !(count && b->streams[id].cycles.size() >= count)) b->tick();
}

API void bench_settle(Bench *b) {
  b->top.p_clk.set(false);
  do b->top.eval();
  while (b->top.commit());
}

API uint64_t bench_cycle(Bench *b) { return b->cycle; }
API size_t bench_logged(Bench *b, size_t id) { return b->streams[id].cycles.size(); }
API uint32_t bench_faults(Bench *b, size_t id) { return b->streams[id].faults; }

API void bench_collect(Bench *b, size_t id, uint32_t *chunks, uint64_t *cycles) {
  Stream &s = b->streams[id];
  std::copy(s.log.begin(), s.log.end(), chunks);
  std::copy(s.cycles.begin(), s.cycles.end(), cycles);
  s.log.clear();
  s.cycles.clear();
}

// The name of register or memory number `index`, or null beyond the last.
API const char *bench_state(Bench *b, size_t index, const uint32_t **chunks, size_t *count) {
  if (index >= b->state.size()) return nullptr;
  auto [name, item] = b->state[index];
  *chunks = item->curr;
  *count = (item->width + 31) / 32 * item->depth;
  return name;
}
