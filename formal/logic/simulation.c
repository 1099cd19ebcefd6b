/* Runs a circuit cycle by cycle. Only the nodes whose operands have changed are computed anew. */

#include <stdint.h>

enum { VARIABLE, AND, XOR, MUX, LATCH };

typedef struct {
    int32_t kind, a, b, c; /* a latch copies the bit a into the variable b at the clock's edge */
} Node;

typedef struct {
    int32_t writes, address_bits, width;
    int32_t bits;   /* where its address, data and enable bits begin in `bits` */
    int32_t memory; /* where its memory begins in `memory`, which has a byte for each bit */
    int32_t first;  /* for a read, its first node */
} Access;

typedef struct {
    const Node *nodes;
    const int32_t *fanout_starts, *fanouts, *bits;
    const Access *accesses;
    uint8_t *values, *memory;
    uint64_t *stale;
    int32_t *latched;
    int32_t node_count, access_count, done;
} Machine;

static inline int value(const Machine *m, int32_t bit) { return m->values[bit >> 1] ^ (bit & 1); }

static inline void mark(Machine *m, int32_t node) { m->stale[node >> 6] |= 1ull << (node & 63); }

static inline void set(Machine *m, int32_t node, int level) {
    if (m->values[node] == level) return;
    m->values[node] = level;
    for (int32_t i = m->fanout_starts[node]; i < m->fanout_starts[node + 1]; i++)
        mark(m, m->fanouts[i]);
}

static uint8_t *word_at(const Machine *m, const Access *access) {
    int32_t address = 0;
    for (int i = 0; i < access->address_bits; i++) address |= value(m, m->bits[access->bits + i]) << i;
    return m->memory + access->memory + address * access->width;
}

/* Returns how many latches have a new input. A read's first node has its access in `a`. */
static int32_t settle(Machine *m) {
    int32_t latches = 0;
    for (int32_t block = 0; block <= m->node_count >> 6; block++)
        while (m->stale[block]) {
            int32_t index = block << 6 | __builtin_ctzll(m->stale[block]);
            const Node *node = &m->nodes[index];
            m->stale[block] &= m->stale[block] - 1;
            if (node->kind == AND) set(m, index, value(m, node->a) & value(m, node->b));
            else if (node->kind == XOR) set(m, index, value(m, node->a) ^ value(m, node->b));
            else if (node->kind == MUX) set(m, index, value(m, value(m, node->a) ? node->b : node->c));
            else if (node->kind == LATCH) {
                m->values[index] = value(m, node->a);
                m->latched[latches++] = index;
            } else if (node->a >= 0) {
                const Access *read = &m->accesses[node->a];
                const uint8_t *word = word_at(m, read);
                for (int i = 0; i < read->width; i++) set(m, index + i, word[i]);
            }
        }
    return latches;
}

/* Returns whether the bit `done` has risen within so many cycles. */
int run(Machine *m, int32_t cycles) {
    while (cycles--) {
        int32_t latches = settle(m);
        if (value(m, m->done)) return 1;
        for (const Access *access = m->accesses; access < m->accesses + m->access_count; access++) {
            if (!access->writes) {
                mark(m, access->first);
                continue;
            }
            const int32_t *data = m->bits + access->bits + access->address_bits;
            uint8_t *word = word_at(m, access);
            for (int i = 0; i < access->width; i++)
                if (value(m, data[access->width + i])) word[i] = value(m, data[i]);
        }
        for (int32_t i = 0; i < latches; i++)
            set(m, m->nodes[m->latched[i]].b, m->values[m->latched[i]]);
    }
    return 0;
}
