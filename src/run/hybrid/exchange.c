// This is belief propagation on the tree of pieces. A message out of a port is the piece's belief there when it hears
// only its other ports, so nothing is divided, and a mode that the Gaussian stage missed can still get through.
// Each port has one neighbour, so neither the ranks nor the order in which letters arrive change any bit.

#include "run/hybrid/exchange.h"

#include "run/hybrid/surroundings.h"
#include "run/hybrid/utterances.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_TERMS = 32 };
// In nats. A message is sent if it has changed by the first. One with a single peak is passed on only beyond the
// second.
static const double worth_sending = 2e-4, worth_passing_on = 1;

typedef struct {
    int32_t part;
    hmp_index port;
} address;

typedef struct {
    hmp_key key;
    address from, to;
    int32_t claims;
    bool is_whole; // the sender's piece was promoted whole
    double packed[];
} letter;

// A port, as its own part sees it.
typedef struct {
    address neighbour;
    hmp_density gaussian, said; // in the Gaussian stage, and last; as the neighbour holds them
    bool is_due;                // what it would say may have changed
    bool keeps_score;           // of the two ends, this one corrects the evidence
    bool has_spoken;
    bool is_whole, is_final; // as it was last found
} line;

typedef struct {
    hmp_untangler *untangler;
    hmp_stage *stage;
    const hmp_team *team;
    int32_t first_part;
    line **links; // [own part][port]
    HMP_LIST(hmp_parcel) outgoing;
    int64_t sketches; // made in this round, which must be followed up
    hmp_arena arena;
} exchanger;

static int owner_of(const exchanger *at, int32_t part) {
    return hmp_share_owner(at->stage->part_count, part, at->team->size);
}

static hmp_index port_count(const exchanger *at, int32_t own) {
    return at->stage->parts[own] ? at->stage->parts[own]->ports.count : 0;
}

static void post(exchanger *at, int rank, const letter *head, const hmp_density *message) {
    const size_t bytes = sizeof(letter) + hmp_packed_length(message) * sizeof(double);
    letter *whole = hmp_allocate_zeroed(&at->arena, bytes, 1);
    *whole = *head;
    hmp_pack(message, whole->packed);
    HMP_PUSH(at->outgoing, (hmp_parcel){rank, whole, bytes});
    at->stage->work.bytes_sent += (int64_t)bytes;
}

static hmp_parcels deliver(exchanger *at) {
    const size_t count = at->outgoing.count;
    at->outgoing.count = 0;
    const hmp_parcels parcels = {hmp_copy(&at->arena, at->outgoing.items, count, sizeof(hmp_parcel)), count};
    return at->team->swap(at->team, parcels, &at->arena);
}

// Each port writes to a rank that its key names, with the Gaussian that it hears. That is what its neighbour has said.
static void announce_ports(exchanger *at, int32_t own) {
    const hmp_staged *staged = at->stage->parts[own];
    at->links[own] = HMP_ZEROED(&at->arena, line, staged->ports.count);
    hmp_index *place = HMP_NEW(&at->arena, hmp_index, staged->part.graph.variable_count);
    for (hmp_index i = 0; i < staged->part.shared_count; i++) place[staged->part.shared[i].variable] = i;
    for (hmp_index i = 0; i < staged->ports.count; i++) {
        const hmp_port *port = &staged->ports.items[i];
        const hmp_shared *shared = &staged->part.shared[place[port->variable]];
        const uint64_t hash = hmp_scramble(hmp_scramble((uint64_t)shared->key.major) + (uint64_t)shared->key.minor);
        post(at, (int)(hash % (uint64_t)at->team->size),
             &(letter){shared->key, {staged->number, i}, .claims = shared->claims}, &port->gaussian);
    }
}

// By key, and then with the part that counts the others first.
static int compare_letters(const void *left, const void *right) {
    const letter *a = ((const hmp_parcel *)left)->data, *b = ((const hmp_parcel *)right)->data;
    if (a->key.major != b->key.major) return HMP_COMPARE(a->key.major, b->key.major);
    return a->key.minor != b->key.minor ? HMP_COMPARE(a->key.minor, b->key.minor) : HMP_COMPARE(b->claims, a->claims);
}

static void forward(exchanger *at, const letter *original, address to) {
    letter head = *original;
    head.to = to;
    const hmp_density message = hmp_unpack(original->packed);
    post(at, owner_of(at, to.part), &head, &message);
}

static void link_ports(exchanger *at) {
    hmp_parcels letters = deliver(at);
    if (letters.count) qsort(letters.items, letters.count, sizeof *letters.items, compare_letters);
    for (size_t i = 1; i < letters.count; i++) {
        const letter *a = letters.items[i - 1].data, *b = letters.items[i].data;
        if (a->claims != 1 || a->key.major != b->key.major || a->key.minor != b->key.minor) continue;
        forward(at, a, b->from);
        forward(at, b, a->from);
    }
    letters = deliver(at);
    for (size_t i = 0; i < letters.count; i++) {
        const letter *news = letters.items[i].data;
        const int32_t own = news->to.part - at->first_part;
        const hmp_density gaussian = hmp_unpack(news->packed);
        at->links[own][news->to.port] = (line){news->from, gaussian, gaussian, true, news->claims < 0};
        at->stage->parts[own]->ports.items[news->to.port].is_linked = true;
    }
}

// A neighbour holds any message as a mixture, which both solvers take.
static hmp_density as_held(const hmp_density *message, hmp_arena *arena) {
    return hmp_convert(message, HMP_MIXTURE, &(hmp_allowance){MOST_TERMS, .arena = arena});
}

// A side that knows nothing of a variable has no belief there to send.
static bool speak(exchanger *at, int32_t own, hmp_index number, hmp_error *error) {
    hmp_staged *staged = at->stage->parts[own];
    line *end = &at->links[own][number];
    if (!end->is_due || end->is_final || end->said.type == HMP_CONSTANT) return true;
    hmp_arena *scratch = at->stage->scratch;
    hmp_arena_reset(scratch);
    hmp_utterance found;
    if (!hmp_find_message(at->untangler, staged, &staged->ports.items[number], !end->has_spoken, &found, scratch,
                          error))
        return false;
    end->is_due = found.is_sketch;
    at->sketches += found.is_sketch;
    if (found.message.type == HMP_CONSTANT) return true;
    end->has_spoken = true;
    end->is_whole = found.is_whole;
    end->is_final = found.is_final;
    const hmp_density held = as_held(&found.message, scratch);
    if (hmp_divergence(&held, &end->said, scratch) < worth_sending) return true;
    end->said = hmp_copy_density(&held, &at->arena);
    post(at, owner_of(at, end->neighbour.part), &(letter){.to = end->neighbour, .is_whole = found.is_whole},
         &found.message);
    at->stage->work.messages++;
    return true;
}

static void hear(exchanger *at, const letter *news) {
    const int32_t own = news->to.part - at->first_part;
    const hmp_staged *staged = at->stage->parts[own];
    hmp_port *ports = staged->ports.items, *port = &ports[news->to.port];
    hmp_arena *scratch = at->stage->scratch;
    hmp_arena_reset(scratch);
    const hmp_density message = hmp_unpack(news->packed), held = as_held(&message, scratch);
    const bool has_modes = hmp_find_modes(&held, 2, scratch).count > 1;
    const bool promotes = has_modes && news->is_whole && !port->is_far_reaching;
    port->is_far_reaching |= promotes;
    const bool matters =
        has_modes || port->is_far_reaching || hmp_divergence(&held, &port->heard, scratch) > worth_passing_on;
    port->heard = hmp_copy_density(&held, at->stage->arena);
    for (hmp_index i = 0; i < staged->ports.count; i++)
        if (ports[i].is_linked && staged->pieces.of[ports[i].variable] == staged->pieces.of[port->variable])
            at->links[own][i].is_due |= i == news->to.port ? promotes && !at->links[own][i].is_whole : matters;
}

// News crosses a part in each round. Round a loop of parts it might go on for ever.
static bool talk(exchanger *at, hmp_error *error) {
    for (int32_t round = 0; round <= at->stage->part_count + 1; round++) {
        at->sketches = 0;
        for (int32_t own = 0; own < at->stage->own_count; own++)
            for (hmp_index i = 0; i < port_count(at, own) && error->status == HMP_OK; i++) speak(at, own, i, error);
        if (!hmp_agree(at->team, error)) return false;
        if (hmp_sum(at->team, (int64_t)at->outgoing.count + at->sketches) == 0) break;
        const hmp_parcels letters = deliver(at);
        for (size_t i = 0; i < letters.count; i++) hear(at, letters.items[i].data);
    }
    return true;
}

// Both ends' tangles count the overlap of a line's two messages in their evidence, so it is taken off once (Bethe).
// The Gaussian stage had taken off that of the two Gaussians.
static void count_overlaps(const exchanger *at, int32_t own) {
    hmp_staged *staged = at->stage->parts[own];
    for (hmp_index i = 0; i < port_count(at, own); i++) {
        const hmp_port *port = &staged->ports.items[i];
        const line *end = &at->links[own][i];
        if (!end->keeps_score) continue;
        staged->log_evidence += hmp_log_overlap(&port->gaussian, &end->gaussian, at->stage->scratch) -
                                hmp_log_overlap(&port->heard, &end->said, at->stage->scratch);
    }
}

static bool exchange(exchanger *at, hmp_error *error) {
    const hmp_stage *stage = at->stage;
    for (int32_t own = 0; own < stage->own_count && error->status == HMP_OK; own++)
        if (stage->parts[own] &&
            hmp_find_ports(stage->parts[own], hmp_memory_limit(&stage->context.settings), stage->arena, error))
            announce_ports(at, own);
    if (!hmp_agree(at->team, error)) return false;
    link_ports(at);
    if (!talk(at, error)) return false;
    for (int32_t own = 0; own < stage->own_count; own++) count_overlaps(at, own);
    return true;
}

bool hmp_exchange_messages(hmp_untangler *untangler, hmp_stage *stage, hmp_error *error) {
    if (!untangler->promotes || untangler->decodes || stage->course.has_exchanged) return true;
    const hmp_team *team = stage->context.team;
    exchanger at = {untangler, stage, team, (int32_t)hmp_own_start(team, stage->part_count)};
    at.links = HMP_ZEROED(&at.arena, line *, stage->own_count);
    stage->course.has_exchanged = exchange(&at, error);
    free(at.outgoing.items);
    hmp_arena_free(&at.arena);
    return stage->course.has_exchanged;
}
