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
    int32_t first;  /* for a read, its first node; for a write, its one enable, or else -1 */
    int32_t number; /* of its memory */
} Access;

typedef struct {
    const Node *nodes;
    const int32_t *fanout_starts, *fanouts, *bits;
    const Access *accesses;
    uint8_t *values, *memory;
    uint64_t *stale;
    int32_t *latched;
    int32_t *read_from; /* for each read, the address of the word that it shows */
    uint8_t *written;   /* for each memory, that it was at the latest edge */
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

static int32_t address_of(const Machine *m, const Access *access) {
    int32_t address = 0;
    for (int i = 0; i < access->address_bits; i++) address |= value(m, m->bits[access->bits + i]) << i;
    return address;
}

static void read_word(Machine *m, int32_t number) {
    const Access *read = &m->accesses[number];
    int32_t address = address_of(m, read);
    if (address == m->read_from[number] && !m->written[read->number]) return;
    m->read_from[number] = address;
    const uint8_t *word = m->memory + read->memory + address * read->width;
    for (int i = 0; i < read->width; i++) set(m, read->first + i, word[i]);
}

static void write_word(Machine *m, const Access *write) {
    if (write->first >= 0 && !value(m, write->first)) return;
    const int32_t *data = m->bits + write->bits + write->address_bits;
    uint8_t *word = m->memory + write->memory + address_of(m, write) * write->width;
    for (int i = 0; i < write->width; i++)
        if (value(m, data[write->width + i])) word[i] = value(m, data[i]);
    m->written[write->number] = 1;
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
            } else if (node->a >= 0) read_word(m, node->a);
        }
    return latches;
}

/* Returns whether the bit `done` has risen within so many cycles. */
int run(Machine *m, int32_t cycles) {
    while (cycles--) {
        int32_t latches = settle(m);
        if (value(m, m->done)) return 1;
        /* The reads come first. */
        for (const Access *access = m->accesses; access < m->accesses + m->access_count; access++) {
            if (access->writes) write_word(m, access);
            else {
                m->written[access->number] = 0;
                mark(m, access->first);
            }
        }
        for (int32_t i = 0; i < latches; i++)
            set(m, m->nodes[m->latched[i]].b, m->values[m->latched[i]]);
    }
    return 0;
}
