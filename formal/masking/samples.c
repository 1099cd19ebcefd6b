/* Counts what each probe sees. A plane holds one bit of each of 512 runs, in two halves. */

#include <stdint.h>

enum { WORDS = 8, MOST_DIGITS = 32 };

/* Adds each of the `runs` to the count of its value, whose lowest bits are still in `digits`. */
static void tally(int64_t *counts, const uint64_t *digits, int size, uint64_t runs) {
    while (runs && size--) {
        tally(counts + ((int64_t)1 << size), digits, size, runs & digits[size]);
        runs &= ~digits[size];
    }
    *counts += __builtin_popcountll(runs);
}

/* The binary digits of the number of ones in a view. Returns how many there are. */
static int add_up(uint64_t *digits, const uint64_t *planes, const int64_t *view, int64_t bits) {
    int size = 0;
    for (int64_t i = 0; i < bits; i++) {
        uint64_t carry = planes[view[i] * WORDS];
        if ((i + 1) >> size) digits[size++] = 0;
        for (int digit = 0; digit < size; digit++) {
            digits[digit] ^= carry;
            carry &= ~digits[digit];
        }
    }
    return size;
}

/* Probe p sees the planes from views[firsts[p]] on, and has the counts from starts[p] on. */
void count(int64_t *counts, const uint64_t *planes, const int64_t *views, const int64_t *firsts,
           const int64_t *starts, int probes, int most_bits) {
    for (int probe = 0; probe < probes; probe++)
        for (int word = 0; word < WORDS; word++) {
            const int64_t *view = views + firsts[probe];
            int64_t bits = firsts[probe + 1] - firsts[probe];
            int64_t *half = counts + (word >= WORDS / 2) * starts[probes];
            uint64_t digits[MOST_DIGITS];
            int size = 0;
            if (bits > most_bits) size = add_up(digits, planes + word, view, bits);
            else for (; size < bits; size++) digits[size] = planes[view[size] * WORDS + word];
            tally(half + starts[probe], digits, size, ~(uint64_t)0);
        }
}
