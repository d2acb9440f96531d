// Each rank asks once for its ghosts, and from then on is sent their values in that order.

#include "run/crowd/halo.h"

#include <stdlib.h>
#include <string.h>

static hmp_address address_of(const hmp_halo *halo, hmp_index ghost) {
    hmp_address address;
    memcpy(&address, hmp_name(&halo->ghosts, ghost), sizeof address);
    return address;
}

static int compare_ghosts(const void *first, const void *second, void *halo) {
    hmp_address a = address_of(halo, *(const hmp_index *)first), b = address_of(halo, *(const hmp_index *)second);
    return a.part != b.part ? HMP_COMPARE(a.part, b.part) : HMP_COMPARE(a.variable, b.variable);
}

void hmp_connect_halo(hmp_halo *halo) {
    hmp_index count = halo->ghosts.count;
    hmp_mail_free(&halo->mail);
    halo->arrivals = HMP_NEW(&halo->arena, hmp_index, count);
    for (hmp_index ghost = 0; ghost < count; ghost++) halo->arrivals[ghost] = ghost;
    qsort_r(halo->arrivals, (size_t)count, sizeof(hmp_index), compare_ghosts, halo);
    for (hmp_index i = 0; i < count; i++) {
        hmp_address address = address_of(halo, halo->arrivals[i]);
        HMP_POST(&halo->mail, hmp_rank_of_part(halo->places, address.part), hmp_address, address.part,
                 address.variable);
    }
    halo->owners = hmp_mail_addressees(&halo->mail, &halo->arena);
    halo->requests = hmp_mail_deliver(&halo->mail, halo->places->team, &halo->arena);
    hmp_mail_free(&halo->mail);
}

void hmp_fetch_field(hmp_halo *halo, const void *own, void *ghosts, size_t size, size_t stride) {
    for (const hmp_parcel *request = halo->requests.items; request < halo->requests.items + halo->requests.count;
         request++) {
        const hmp_address *wanted = request->data;
        size_t count = request->bytes / sizeof *wanted;
        char *reply = hmp_mail_room(&halo->mail, request->rank, count * size);
        for (size_t i = 0; i < count; i++)
            reply = mempcpy(reply, (const char *)own + (size_t)hmp_place_of(halo, wanted[i]) * stride, size);
    }
    hmp_arena_reset(&halo->scratch);
    hmp_parcels replies = hmp_mail_trade(&halo->mail, halo->places->team, halo->owners, &halo->scratch);
    const hmp_index *ghost = halo->arrivals;
    for (const hmp_parcel *reply = replies.items; reply < replies.items + replies.count; reply++)
        for (size_t at = 0; at < reply->bytes; at += size)
            memcpy((char *)ghosts + (size_t)*ghost++ * stride, (const char *)reply->data + at, size);
}

void hmp_halo_free(hmp_halo *halo) {
    hmp_names_free(&halo->ghosts);
    hmp_mail_free(&halo->mail);
    hmp_arena_free(&halo->arena);
    hmp_arena_free(&halo->scratch);
}
