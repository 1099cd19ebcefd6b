/* Puts units on sites, and improves that by simulated annealing. See anneal.py. */

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

enum { LOGIC, FLOP, HALF_RAM, CARRY, MEMORY, RAM, PAD };  /* kinds of unit */
enum { LOGIC_SITE, MEMORY_SITE, RAM_SITE };
enum { QUARTERS = 4, SLOTS = 8, MAX_CHAIN = 64, NONE = -1 };

typedef struct { float x, y; } Point;
typedef struct { int32_t unit; float pull, push; } Edge;

/* Up to this distance an edge pushes: a wire so long meets the hold time of block RAM. */
#define CLEARANCE 7.0f

/* A site's first four slots hold its LUTs, or one unit that takes all; the others, flip-flops. */
typedef struct {
    const int32_t *kind, *controls, *above, *below;
    const int32_t *site_kind, *site_column, *site_row, *site_above, *site_at;
    const Point *site_position;
    Point *position;
    int32_t *slot_of, *occupant;
    int64_t units, sites, columns, rows;
    uint64_t seed;
} Layout;

static uint32_t draw(Layout *l, uint32_t limit) {
    l->seed = l->seed * 6364136223846793005u + 1442695040888963407u;
    return (l->seed >> 32) * limit >> 32;
}

static float distance(Point a, Point b) { return fabsf(a.x - b.x) + fabsf(a.y - b.y); }

static int suits(const Layout *l, int unit, int site) {
    int kind = l->kind[unit], offered = l->site_kind[site];
    if (kind == MEMORY) return offered == MEMORY_SITE;
    return (kind == RAM || kind == HALF_RAM) == (offered == RAM_SITE);
}

/* Whether a site's units can all be there at once. */
static int is_legal(const Layout *l, int site) {
    int controls = NONE, units = 0, whole = 0;
    for (int slot = 0; slot < SLOTS; slot++) {
        int unit = l->occupant[SLOTS * site + slot];
        if (unit == NONE) continue;
        if (l->controls[unit] != NONE) {
            if (controls != NONE && controls != l->controls[unit]) return 0;
            controls = l->controls[unit];
        }
        whole |= l->kind[unit] >= CARRY;
        units++;
    }
    return !whole || units == 1;
}

static int first_slot(const Layout *l, int unit) { return l->kind[unit] == FLOP ? QUARTERS : 0; }

static int slot_count(const Layout *l, int unit) {
    return l->kind[unit] >= CARRY ? 1 : l->kind[unit] == HALF_RAM ? 2 : QUARTERS;
}

/* A slot of the site that can take the unit, and the rest of its chain above it. */
static int free_slot(Layout *l, int unit, int site) {
    if (site == NONE || !suits(l, unit, site)) return NONE;
    int slot = SLOTS * site + first_slot(l, unit), end = slot + slot_count(l, unit);
    while (slot < end && l->occupant[slot] != NONE) slot++;
    if (slot == end) return NONE;
    l->occupant[slot] = unit;
    int legal = is_legal(l, site);
    l->occupant[slot] = NONE;
    if (legal && l->above[unit] != NONE)
        legal = free_slot(l, l->above[unit], l->site_above[site]) != NONE;
    return legal ? slot : NONE;
}

/* What it costs others that the unit goes there: it may claim a slice for its controls. */
static float waste(const Layout *l, int unit, int site) {
    if (l->kind[unit] == CARRY) return l->site_kind[site] == MEMORY_SITE;
    if (l->controls[unit] == NONE) return 0;
    for (int slot = SLOTS * site; slot < SLOTS * (site + 1); slot++)
        if (l->occupant[slot] != NONE && l->controls[l->occupant[slot]] != NONE) return 0;
    return 3;
}

static void put(Layout *l, int unit, int slot) {
    l->occupant[slot] = unit;
    if (unit == NONE) return;
    l->slot_of[unit] = slot;
    l->position[unit] = l->site_position[slot / SLOTS];
}

/* Gives each unit of `order` the best free slot. Returns how many found one. */
EXPORT int64_t settle(Layout *l, const int32_t *order, int64_t count, float pitch) {
    for (int64_t done = 0; done < count; done++) {
        int unit = order[done], best = NONE;
        Point wanted = l->position[unit];
        int column = lroundf(wanted.x / pitch), row = lroundf(wanted.y);
        float least = INFINITY;
        for (int ring = 0; ring < l->columns + l->rows && ring < least + 2; ring++)
            for (int x = column - ring; x <= column + ring; x++)
                for (int corner = 0; corner < 4 && x >= 0 && x < l->columns; corner++) {
                    int y = row + (corner & 2 ? 1 : -1) * (ring - abs(x - column));
                    if (y < 0 || y >= l->rows) continue;
                    int site = l->site_at[2 * (x * l->rows + y) + (corner & 1)];
                    int slot = free_slot(l, unit, site);
                    if (slot == NONE) continue;
                    float cost = distance(wanted, l->site_position[site]) + waste(l, unit, site);
                    if (cost < least) least = cost, best = slot;
                }
        if (best == NONE) return done;
        for (; unit != NONE; unit = l->above[unit]) {
            put(l, unit, best);
            best = SLOTS * l->site_above[best / SLOTS];
        }
    }
    return count;
}

/* For each pin but a net's first, its neighbour in the net's shortest tree, by Prim's method. */
EXPORT void span(const Layout *l, const int32_t *starts, int64_t nets, int32_t *pins,
                 int32_t *neighbours, float *gaps) {
    for (int64_t net = 0; net < nets; net++) {
        int first = starts[net], end = starts[net + 1];
        for (int pin = first; pin < end; pin++) gaps[pin] = INFINITY, neighbours[pin] = pins[first];
        for (int joined = first; joined + 1 < end; joined++) {
            Point latest = l->position[pins[joined]];
            int next = joined + 1, nearest = next;
            for (int pin = next; pin < end; pin++) {
                float gap = distance(latest, l->position[pins[pin]]);
                if (gap < gaps[pin]) gaps[pin] = gap, neighbours[pin] = pins[joined];
                if (gaps[pin] < gaps[nearest]) nearest = pin;
            }
            int32_t pin = pins[nearest], neighbour = neighbours[nearest];
            float gap = gaps[nearest];
            pins[nearest] = pins[next], neighbours[nearest] = neighbours[next];
            gaps[nearest] = gaps[next];
            pins[next] = pin, neighbours[next] = neighbour, gaps[next] = gap;
        }
        gaps[first] = 0;
    }
}

typedef struct {
    const int32_t *starts;
    const Edge *edges;
    int count, slots[2 * SLOTS * MAX_CHAIN];  /* pairs of slots whose units change places */
} Move;

static void exchange(Layout *l, int a, int b) {
    int unit = l->occupant[a];
    put(l, l->occupant[b], a);
    put(l, unit, b);
}

/* Moves a slot's unit to the site of another slot, and returns how much more its edges cost. */
static float shift(Layout *l, const Move *move, int from, int to) {
    int unit = l->occupant[from];
    if (unit == NONE) return 0;
    Point old = l->position[unit], new = l->site_position[to / SLOTS];
    float change = 0;
    for (int index = move->starts[unit]; index < move->starts[unit + 1]; index++) {
        Edge edge = move->edges[index];
        float before = distance(old, l->position[edge.unit]);
        float after = distance(new, l->position[edge.unit]);
        change += edge.pull * (after - before);
        if (edge.push) change += edge.push * (fminf(before, CLEARANCE) - fminf(after, CLEARANCE));
    }
    l->position[unit] = new;
    return change;
}

static int plan_slots(Layout *l, Move *move, int unit, int site) {
    int from = l->slot_of[unit];
    int to = SLOTS * site + first_slot(l, unit) + draw(l, slot_count(l, unit));
    int other = l->occupant[to];
    if (!suits(l, unit, site) || (other != NONE && l->kind[other] >= CARRY)) return 0;
    l->occupant[to] = unit, l->occupant[from] = other;
    int legal = is_legal(l, site) && is_legal(l, from / SLOTS);
    l->occupant[to] = other, l->occupant[from] = unit;
    move->slots[0] = from, move->slots[1] = to, move->count = 2;
    return legal;
}

/* Exchanges two sites' slots from `first` on, and so on up the unit's chain. */
static int plan_sites(Layout *l, Move *move, int unit, int site, int first) {
    while (l->below[unit] != NONE) unit = l->below[unit];
    move->count = 0;
    for (; unit != NONE; unit = l->above[unit], site = l->site_above[site]) {
        if (site == NONE || !suits(l, unit, site) || move->count > 2 * SLOTS * (MAX_CHAIN - 1))
            return 0;
        int home = l->slot_of[unit] / SLOTS, other = l->occupant[SLOTS * site];
        if (other != NONE && (l->above[other] != NONE || l->below[other] != NONE)) return 0;
        if (other != NONE && !suits(l, other, home)) return 0;
        for (int slot = first; slot < SLOTS; slot++) {
            move->slots[move->count++] = SLOTS * home + slot;
            move->slots[move->count++] = SLOTS * site + slot;
        }
    }
    return 1;
}

/* A site close to the unit, or close to a unit that it is joined to. */
static int propose(Layout *l, const Move *move, int unit) {
    int edges = move->starts[unit + 1] - move->starts[unit], centre = unit, reach = 2;
    if (l->kind[unit] == RAM || l->kind[unit] == HALF_RAM) {
        for (int site;;)
            if (l->site_kind[site = draw(l, l->sites)] == RAM_SITE) return site;
    }
    if (edges && !draw(l, 4))
        centre = move->edges[move->starts[unit] + draw(l, edges)].unit, reach = 1;
    int site = l->slot_of[centre] / SLOTS;
    int x = l->site_column[site] + draw(l, 2 * reach + 1) - reach;
    int y = l->site_row[site] + draw(l, 2 * reach + 3) - reach - 1;
    if (x < 0 || x >= l->columns || y < 0 || y >= l->rows) return NONE;
    return l->site_at[2 * (x * l->rows + y) + draw(l, 2)];
}

/* Tries `attempts` moves for each unit, site by site so that the cache holds its surroundings. */
EXPORT void anneal(Layout *l, const int32_t *starts, const Edge *edges, int64_t attempts,
                   float temperature) {
    Move move = {starts, edges};
    for (int64_t slot = 0; slot < SLOTS * l->sites; slot++)
        for (int64_t attempt = 0; attempt < attempts; attempt++) {
            int unit = l->occupant[slot];
            if (unit == NONE) break;
            int site = propose(l, &move, unit), home = slot / SLOTS;
            if (site == NONE || site == home) continue;
            int whole = l->kind[unit] >= CARRY || !draw(l, 24);
            int flops = !whole && l->kind[unit] == FLOP && !draw(l, 6);
            if (whole || flops ? !plan_sites(l, &move, unit, site, flops ? QUARTERS : 0)
                               : !plan_slots(l, &move, unit, site))
                continue;
            float change = 0;
            for (int i = 0; i < move.count; i += 2) {
                int a = move.slots[i], b = move.slots[i + 1];
                change += shift(l, &move, a, b) + shift(l, &move, b, a);
                exchange(l, a, b);
            }
            int taken = change <= 0 || (change < 12 * temperature &&
                                        draw(l, 1 << 24) < expf(-change / temperature) * (1 << 24));
            if (!taken || (flops && !(is_legal(l, site) && is_legal(l, home))))
                for (int i = 0; i < move.count; i += 2)
                    exchange(l, move.slots[i], move.slots[i + 1]);
        }
}
