// Records on their way to other ranks.

#include "base/mail.h"

#include <stdlib.h>
#include <string.h>

static hmp_mailbox *box_of(hmp_mail *mail, int rank) {
    size_t low = 0, count = mail->boxes.count;
    HMP_BISECT(low, count, i, mail->boxes.items[i].rank < rank);
    if (low < count && mail->boxes.items[low].rank == rank) return &mail->boxes.items[low];
    HMP_PUSH(mail->boxes, (hmp_mailbox){0});
    hmp_mailbox *box = &mail->boxes.items[low];
    memmove(box + 1, box, (count - low) * sizeof *box);
    *box = (hmp_mailbox){rank};
    return box;
}

void *hmp_mail_room(hmp_mail *mail, int rank, size_t bytes) {
    hmp_mailbox *box = box_of(mail, rank);
    HMP_RESERVE(box->bytes, HMP_MAX(box->bytes.count + bytes, 1));
    box->bytes.count += bytes;
    return box->bytes.items + box->bytes.count - bytes;
}

static hmp_parcels empty_boxes(hmp_mail *mail, bool sends_all, hmp_arena *arena) {
    hmp_parcels parcels = {HMP_NEW(arena, hmp_parcel, mail->boxes.count), 0};
    for (size_t i = 0; i < mail->boxes.count; i++) {
        hmp_mailbox *box = &mail->boxes.items[i];
        if (sends_all || box->bytes.count)
            parcels.items[parcels.count++] = (hmp_parcel){box->rank, box->bytes.items, box->bytes.count};
        box->bytes.count = 0;
    }
    return parcels;
}

hmp_parcels hmp_mail_deliver(hmp_mail *mail, const hmp_team *team, hmp_arena *arena) {
    return team->swap(team, empty_boxes(mail, false, arena), arena);
}

hmp_parcels hmp_mail_trade(hmp_mail *mail, const hmp_team *team, hmp_ranks senders, hmp_arena *arena) {
    return team->trade(team, empty_boxes(mail, true, arena), senders, arena);
}

void *hmp_mail_collect(hmp_mail *mail, const hmp_team *team, size_t size, hmp_arena *arena, size_t *count) {
    hmp_arena scratch = {0};
    hmp_parcels parcels = hmp_mail_deliver(mail, team, &scratch);
    size_t bytes = 0;
    for (size_t i = 0; i < parcels.count; i++) bytes += parcels.items[i].bytes;
    char *records = HMP_NEW(arena, char, bytes), *end = records;
    for (size_t i = 0; i < parcels.count; i++) end = mempcpy(end, parcels.items[i].data, parcels.items[i].bytes);
    hmp_arena_free(&scratch);
    hmp_mail_free(mail);
    *count = bytes / size;
    return records;
}

hmp_ranks hmp_mail_addressees(const hmp_mail *mail, hmp_arena *arena) {
    int *ranks = HMP_NEW(arena, int, mail->boxes.count);
    for (size_t i = 0; i < mail->boxes.count; i++) ranks[i] = mail->boxes.items[i].rank;
    return (hmp_ranks){ranks, mail->boxes.count};
}

void hmp_mail_free(hmp_mail *mail) {
    for (size_t i = 0; i < mail->boxes.count; i++) free(mail->boxes.items[i].bytes.items);
    free(mail->boxes.items);
    *mail = (hmp_mail){0};
}
