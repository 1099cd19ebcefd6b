// Routing by negotiation, after McMurchie and Ebeling's PathFinder: nets may share a wire at first,
// at a price that rises until none do. The later a connection's path, the less it minds the price.

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT
#endif

typedef struct {
  int64_t nodes, stride, reach_x, reach_y;
  int32_t *node_of, *box_kind, *box_place;  // by spot; by box
  int32_t *first_exit, *exits;              // by node: the spots from which pips lead on
  int32_t *first_pip, *pip_sink;
  float *pip_costs, *pip_delay, *pip_resistance, *pip_load;
  float *node_resistance, *node_capacitance, *ahead;

  int64_t nets, connections;
  int32_t *owner;  // by node: the only net that may use it, or FREE, or no net's number
  int32_t *net_of, *first_of_net, *by_net, *source_spot;
  int32_t *first_target, *target_spot;
  float *source_delay, *target_delay, *least;

  int64_t signals, arcs, ends;
  float *start;
  int32_t *arc_tail, *arc_head, *arc_through, *end_signal, *end_through;
  float *arc_delay, *end_due, *end_period;

  // The best routing so far: each pip's net, box and number, and each connection's target.
  int64_t room;
  int32_t *chosen_pips, *chosen_target;
} Shared;

enum { FREE = -1, MOST_ROUNDS = 400, MOST_PASSES = 16, IDLE_PASSES = 5 };

#define NS_PER_OHM_FF 1e-6f
#define SOURCE_OHMS 1400.0f
#define NS_PER_COLUMN 0.045f  // beyond the table of distances
#define NS_PER_ROW 0.028f
#define GREED 0.3f
#define FIRST_PRESSURE 0.03f
#define PRESSURE_GROWTH 1.3f
#define MOST_PRESSURE 4.0f
#define HISTORY_STEP 0.02f
#define HISTORY_KEPT 0.3f   // from pass to pass
#define URGENCY_KEPT 0.99f  // from round to round

// A node of a net's tree. Its parent comes before it, and the source has no pip.
typedef struct {
  int32_t spot, parent, pip;
  float delay;
} Twig;

typedef struct {
  Twig *twigs;
  int count, room;
} Tree;

typedef struct {
  float history, cost, delay;
  int32_t users, owner, search, from, spot, pip, twig;
} Node;

typedef struct {
  float key;
  int32_t node;
} Entry;

typedef struct {
  int32_t leaf, target;
  float delay, ideal, urgency, slack;
} Connection;

typedef struct {
  const Shared *s;
  Node *nodes;
  Tree *trees;
  Connection *connections;
  Entry *heap, *queue;
  int32_t *moved;
  float *arrival, *due, *scratch;
  int waiting, heap_room, search;
  float pressure, period;
} Router;

static void push(Router *r, float key, int node) {
  if (r->waiting + 1 >= r->heap_room)
    r->heap = realloc(r->heap, (r->heap_room *= 2) * sizeof(Entry));
  int at = ++r->waiting;
  for (; at > 1 && r->heap[at / 2].key > key; at /= 2) r->heap[at] = r->heap[at / 2];
  r->heap[at] = (Entry){key, node};
}

static int pop(Router *r) {
  Entry first = r->heap[1], last = r->heap[r->waiting--];
  int at = 1;
  for (int child; (child = 2 * at) <= r->waiting; at = child) {
    child += child < r->waiting && r->heap[child + 1].key < r->heap[child].key;
    if (r->heap[child].key >= last.key) break;
    r->heap[at] = r->heap[child];
  }
  r->heap[at] = last;
  return first.node;
}

// The distances from the wires of `box` to the box `goal`, and the ns by which they fall short.
static const float *distances(const Shared *s, int box, int goal, float *beyond) {
  int x = s->box_place[2 * box] - s->box_place[2 * goal];
  int y = s->box_place[2 * box + 1] - s->box_place[2 * goal + 1];
  // In pairs of columns, so that the box stays of its kind.
  int over_x = abs(x) > s->reach_x ? (abs(x) - s->reach_x + 1) & ~1 : 0;
  int over_y = abs(y) > s->reach_y ? abs(y) - s->reach_y : 0;
  x += s->reach_x + (x < 0 ? over_x : -over_x);
  y += s->reach_y + (y < 0 ? over_y : -over_y);
  *beyond = NS_PER_COLUMN * over_x + NS_PER_ROW * over_y;
  int64_t column = s->box_kind[goal] * (2 * s->reach_x + 1) + x;
  return s->ahead + (column * (2 * s->reach_y + 1) + y) * s->stride * 2;
}

static float blend(const float *costs, float urgency) {
  return urgency * costs[0] + (1 - urgency) * costs[1];
}

// How far a search trusts its estimate beyond the truth: more is quicker, and finds worse routes.
static float greed(float urgency) { return 1 + GREED * (1 - urgency); }

static float estimate(const Shared *s, int spot, int goal, float urgency) {
  float beyond;
  const float *table = distances(s, spot / (int)s->stride, goal, &beyond);
  return blend(table + 2 * (spot % (int)s->stride), urgency) + beyond;
}

static float toll(const Router *r, const Node *node, float urgency) {
  return (1 - urgency) * (node->history + r->pressure * node->users * (1 + 4 * node->history));
}

static int add_twig(Router *r, Tree *tree, Twig twig) {
  if (tree->count == tree->room)
    tree->twigs = realloc(tree->twigs, (tree->room = 2 * tree->room + 8) * sizeof(Twig));
  Node *node = &r->nodes[r->s->node_of[twig.spot]];
  node->users++;
  tree->twigs[tree->count] = twig;
  return node->twig = tree->count++;
}

static int graft(Router *r, Tree *tree, int at) {
  const Node *node = &r->nodes[at];
  if (node->twig >= 0) return node->twig;
  int parent = graft(r, tree, node->from);
  return add_twig(r, tree, (Twig){node->spot, parent, node->pip, node->delay});
}

// Starts a search from the twigs that promise most, or with `wide` from all.
static int seed(Router *r, const Tree *tree, int goal, float urgency, int wide) {
  const Shared *s = r->s;
  float best = INFINITY;
  int nearest = 0;
  for (int n = 0; n < tree->count; n++) {
    const Twig *twig = &tree->twigs[n];
    r->scratch[n] = urgency * twig->delay + greed(urgency) * estimate(s, twig->spot, goal, urgency);
    if (r->scratch[n] < best) best = r->scratch[nearest = n];
  }
  r->waiting = 0, r->search += 2;
  for (int n = 0; n < tree->count; n++) {
    if (!wide && r->scratch[n] > best + 0.6f) continue;
    int at = s->node_of[tree->twigs[n].spot];
    Node *node = &r->nodes[at];
    node->search = r->search, node->delay = tree->twigs[n].delay;
    node->cost = urgency * node->delay;
    push(r, r->scratch[n], at);
  }
  return tree->twigs[nearest].spot / (int)s->stride;
}

// A*, within a frame round the goal unless `wide`. A node's `search` is one more once it is done.
static int search(Router *r, int number, int wide) {
  const Shared *s = r->s;
  Connection *c = &r->connections[number];
  int net = s->net_of[number], stride = s->stride;
  Tree *tree = &r->trees[net];
  int first = s->first_target[number], count = s->first_target[number + 1] - first;
  int goal = s->target_spot[first] / stride, ends[6];
  float urgency = c->urgency, extra[6], unavoidable = INFINITY;
  for (int n = 0; n < count; n++) {
    const Node *end = &r->nodes[ends[n] = s->node_of[s->target_spot[first + n]]];
    if (end->twig >= 0) return c->leaf = end->twig, c->target = first + n, 1;
    extra[n] = urgency * s->target_delay[first + n];
    unavoidable = fminf(unavoidable, extra[n] + toll(r, end, urgency));
  }
  const int32_t *centre = s->box_place + 2 * goal;
  const int32_t *near = s->box_place + 2 * seed(r, tree, goal, urgency, wide);
  int frame_x = abs(near[0] - centre[0]) + 5, frame_y = abs(near[1] - centre[1]) + 8;

  while (r->waiting) {
    int at = pop(r);
    Node *here = &r->nodes[at];
    if (here->search != r->search) continue;
    here->search++;
    for (int n = 0; n < count; n++)
      if (at == ends[n]) return c->leaf = graft(r, tree, at), c->target = first + n, 1;
    for (int e = s->first_exit[at]; e < s->first_exit[at + 1]; e++) {
      int box = s->exits[e] / stride, wire = s->exits[e] % stride + s->box_kind[box] * stride;
      const int32_t *place = s->box_place + 2 * box;
      if (!wide && (abs(place[0] - centre[0]) > frame_x || abs(place[1] - centre[1]) > frame_y))
        continue;
      float beyond;
      const float *table = distances(s, box, goal, &beyond);
      for (int pip = s->first_pip[wire]; pip < s->first_pip[wire + 1]; pip++) {
        int spot = box * stride + s->pip_sink[pip], next = s->node_of[spot], target = -1;
        for (int n = 0; box == goal && n < count; n++) target = next == ends[n] ? n : target;
        if (target < 0 && s->first_exit[next] == s->first_exit[next + 1]) continue;
        Node *node = &r->nodes[next];
        if (node->twig >= 0 || node->search > r->search) continue;
        if (node->owner != FREE && node->owner != net) continue;
        float delay = here->delay + s->pip_costs[2 * pip];
        float cost = here->cost + blend(s->pip_costs + 2 * pip, urgency) + toll(r, node, urgency);
        float rest = 0;
        if (target < 0)
          rest = greed(urgency) * (blend(table + 2 * s->pip_sink[pip], urgency) + beyond);
        else  // a route that is too quick for a hold time costs more than any detour
          cost += extra[target] - unavoidable + (delay < s->least[number] ? 3 + r->pressure : 0);
        if (node->search == r->search && node->cost <= cost) continue;
        node->search = r->search, node->cost = cost, node->delay = delay;
        node->from = at, node->spot = spot, node->pip = pip;
        push(r, cost + rest, next);
      }
    }
  }
  return 0;
}

// Drops the twigs that lead to no connection's leaf.
static void prune(Router *r, int net) {
  const Shared *s = r->s;
  Tree *tree = &r->trees[net];
  int32_t *moved = r->moved, count = 0;
  memset(moved, 0, tree->count * sizeof *moved);
  for (int k = s->first_of_net[net]; k < s->first_of_net[net + 1]; k++)
    for (int n = r->connections[s->by_net[k]].leaf; n > 0 && !moved[n]; n = tree->twigs[n].parent)
      moved[n] = 1;
  for (int n = 0; n < tree->count; n++) {
    Twig twig = tree->twigs[n];
    Node *node = &r->nodes[s->node_of[twig.spot]];
    if (n && !moved[n]) {
      node->users--;
      continue;
    }
    twig.parent = n ? moved[twig.parent] : -1;
    tree->twigs[moved[n] = node->twig = count++] = twig;
  }
  tree->count = count;
  for (int k = s->first_of_net[net]; k < s->first_of_net[net + 1]; k++) {
    Connection *c = &r->connections[s->by_net[k]];
    if (c->leaf >= 0) c->leaf = moved[c->leaf];
  }
}

// Elmore's delays, now that each wire's load is known. This also leaves the net's nodes.
static void finish(Router *r, int net) {
  const Shared *s = r->s;
  Tree *tree = &r->trees[net];
  float *load = memset(r->scratch, 0, tree->count * sizeof *load);
  for (int n = 1; n < tree->count; n++)
    load[tree->twigs[n].parent] += s->pip_load[tree->twigs[n].pip];
  for (int n = 0; n < tree->count; n++) {
    Twig *twig = &tree->twigs[n];
    int node = s->node_of[twig->spot];
    float own = s->node_capacitance[node], ohms = n ? s->pip_resistance[twig->pip] : SOURCE_OHMS;
    twig->delay =
        n ? tree->twigs[twig->parent].delay + s->pip_delay[twig->pip] : s->source_delay[net];
    twig->delay +=
        NS_PER_OHM_FF * (ohms * (own + load[n]) + s->node_resistance[node] * (own / 2 + load[n]));
    r->nodes[node].twig = -1;
  }
  for (int k = s->first_of_net[net]; k < s->first_of_net[net + 1]; k++) {
    Connection *c = &r->connections[s->by_net[k]];
    c->delay = tree->twigs[c->leaf].delay + s->target_delay[c->target];
  }
}

static int by_key(const void *a, const void *b) {
  const Entry *x = a, *y = b;
  return x->key != y->key ? (x->key < y->key ? -1 : 1) : x->node - y->node;
}

static int is_slow(const Connection *c, float tight) {
  return c->slack <= tight && c->delay > c->ideal + 0.03f;
}

// Routes again each connection that shares a wire, or is slow and has less slack than `tight`.
static int route_net(Router *r, int net, float tight) {
  const Shared *s = r->s;
  Tree *tree = &r->trees[net];
  int32_t *shares = r->moved, count = 0;
  for (int n = 0; n < tree->count; n++)
    shares[n] =
        n && (shares[tree->twigs[n].parent] || r->nodes[s->node_of[tree->twigs[n].spot]].users > 1);
  int first = s->first_of_net[net], end = s->first_of_net[net + 1];
  for (int k = first; k < end; k++) {
    Connection *c = &r->connections[s->by_net[k]];
    if (c->leaf >= 0 && !shares[c->leaf] && !is_slow(c, tight)) continue;
    r->queue[count++] = (Entry){c->slack, s->by_net[k]};
    c->leaf = -1;
  }
  if (!count) return 1;
  prune(r, net);
  qsort(r->queue, count, sizeof(Entry), by_key);
  for (int n = 0; n < count; n++)
    if (!search(r, r->queue[n].node, 0) && !search(r, r->queue[n].node, 1)) return 0;
  finish(r, net);
  return 1;
}

static float delay_of(const Router *r, int connection) {
  return connection < 0 ? 0 : r->connections[connection].delay;
}

// Returns the least slack. A connection's own is counted from that, and sets its urgency.
static float time_paths(Router *r, float memory) {
  const Shared *s = r->s;
  memcpy(r->arrival, s->start, s->signals * sizeof(float));
  for (int n = 0; n < s->signals; n++) r->due[n] = 1e6f;
  for (int n = 0; n < s->connections; n++) r->connections[n].slack = 1e6f;
  for (int a = 0; a < s->arcs; a++) {
    float arrival = r->arrival[s->arc_tail[a]] + s->arc_delay[a] + delay_of(r, s->arc_through[a]);
    r->arrival[s->arc_head[a]] = fmaxf(r->arrival[s->arc_head[a]], arrival);
  }
  float worst = 1e3f;
  for (int n = s->ends + s->arcs - 1; n >= 0; n--) {
    int e = n - s->arcs, signal = e >= 0 ? s->end_signal[e] : s->arc_tail[n];
    int through = e >= 0 ? s->end_through[e] : s->arc_through[n];
    float due =
        (e >= 0 ? s->end_due[e] : r->due[s->arc_head[n]] - s->arc_delay[n]) - delay_of(r, through);
    float slack = due - r->arrival[signal];
    r->due[signal] = fminf(r->due[signal], due);
    if (through >= 0) r->connections[through].slack = fminf(r->connections[through].slack, slack);
    if (e >= 0 && slack < worst) worst = slack, r->period = s->end_period[e] - slack;
  }
  for (Connection *c = r->connections; c < r->connections + s->connections; c++) {
    float share = fmaxf(0, 1 - (c->slack -= worst) / r->period);
    c->urgency = fmaxf(0.02f + 0.96f * (share * share) * (share * share), memory * c->urgency);
  }
  return worst;
}

static int count_shared(Router *r) {
  int shared = 0;
  for (Node *node = r->nodes; node < r->nodes + r->s->nodes; node++)
    if (node->users > 1) shared++, node->history += HISTORY_STEP * (node->users - 1);
  return shared;
}

static int64_t save(const Router *r) {
  const Shared *s = r->s;
  int64_t count = 0;
  for (int net = 0; net < s->nets; net++) count += r->trees[net].count - 1;
  if (count > s->room) return -1;
  int32_t *row = s->chosen_pips;
  for (int net = 0; net < s->nets; net++)
    for (Twig *twig = r->trees[net].twigs + 1; twig < r->trees[net].twigs + r->trees[net].count;
         twig++)
      *row++ = net, *row++ = twig->spot / s->stride, *row++ = twig->pip;
  for (int n = 0; n < s->connections; n++)
    s->chosen_target[n] = r->connections[n].target - s->first_target[n];
  return count;
}

// Negotiates until no wire is shared. The first rounds also try to shorten the longest paths.
static int settle(Router *r, float *slack) {
  r->pressure = FIRST_PRESSURE;
  for (int round = 0; round < MOST_ROUNDS; round++) {
    float tight = r->period * (round < 8 ? 0.1f : round < 30 && round % 2 ? 0.02f : -1);
    for (int net = 0; net < r->s->nets; net++)
      if (!route_net(r, net, tight)) return 0;
    *slack = time_paths(r, URGENCY_KEPT);
    if (!count_shared(r)) return 1;
    r->pressure = fminf(r->pressure * PRESSURE_GROWTH, MOST_PRESSURE);
  }
  return 0;
}

// Returns the number of chosen pips, or -1 if no routing was found.
EXPORT int64_t negotiate(const Shared *s) {
  Router r = {.s = s, .heap_room = 1024, .period = 1};
  void *blocks[] = {
      r.nodes = calloc(s->nodes, sizeof(Node)),
      r.trees = calloc(s->nets, sizeof(Tree)),
      r.connections = calloc(s->connections, sizeof(Connection)),
      r.queue = calloc(s->connections, sizeof(Entry)),
      r.moved = calloc(s->nodes, sizeof(int32_t)),
      r.scratch = calloc(s->nodes, sizeof(float)),
      r.arrival = calloc(s->signals, sizeof(float)),
      r.due = calloc(s->signals, sizeof(float)),
  };
  r.heap = malloc(r.heap_room * sizeof(Entry));
  for (int net = 0; net < s->nets; net++)
    add_twig(&r, &r.trees[net], (Twig){s->source_spot[net], -1, -1, s->source_delay[net]});
  for (int n = 0; n < s->nodes; n++) r.nodes[n].owner = s->owner[n], r.nodes[n].twig = -1;
  for (int n = 0; n < s->connections; n++) {
    int net = s->net_of[n], goal = s->target_spot[s->first_target[n]] / s->stride;
    float ideal = s->source_delay[net] + estimate(s, s->source_spot[net], goal, 1);
    r.connections[n] = (Connection){.leaf = -1, .ideal = ideal, .delay = ideal + 0.15f};
  }
  time_paths(&r, 0);

  int64_t chosen = -1;
  float best = -INFINITY, slack;
  // Each pass starts from the last one's routes and a low pressure, which lets late paths push in.
  for (int pass = 0, idle = 0; pass < MOST_PASSES && idle < IDLE_PASSES && settle(&r, &slack);
       pass++) {
    idle = slack > best + 0.01f ? 0 : idle + 1;
    if (slack > best) best = slack, chosen = save(&r);
    for (int n = 0; n < s->nodes; n++) r.nodes[n].history *= HISTORY_KEPT;
  }
  for (int net = 0; net < s->nets; net++) free(r.trees[net].twigs);
  for (size_t n = 0; n < sizeof blocks / sizeof *blocks; n++) free(blocks[n]);
  free(r.heap);
  return chosen;
}
