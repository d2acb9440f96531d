// Records on their way to other ranks. Only the ranks that are written to take any room.
#pragma once

#include "base/team.h"

typedef struct {
    int rank;
    HMP_LIST(char) bytes;
} hmp_mailbox;

// A zeroed struct is empty.
typedef struct {
    HMP_LIST(hmp_mailbox) boxes; // by rank
} hmp_mail;

// Room for `bytes` more to `rank`, valid until the next call.
void *hmp_mail_room(hmp_mail *mail, int rank, size_t bytes) __attribute__((returns_nonnull));
#define HMP_POST(mail, rank, type, ...) ((void)(*(type *)hmp_mail_room(mail, rank, sizeof(type)) = (type){__VA_ARGS__}))

// Collective. Empties the mail, and returns the parcels for this rank, by sender. They last until more is posted.
hmp_parcels hmp_mail_deliver(hmp_mail *mail, const hmp_team *team, hmp_arena *arena);
// The same, as a trade. Every rank that was ever written to gets a parcel, even an empty one.
hmp_parcels hmp_mail_trade(hmp_mail *mail, const hmp_team *team, hmp_ranks senders, hmp_arena *arena);
// Collective. Frees the mail, and returns the records for this rank, all of one size, as one array.
void *hmp_mail_collect(hmp_mail *mail, const hmp_team *team, size_t size, hmp_arena *arena, size_t *count);

// The ranks that have been written to.
hmp_ranks hmp_mail_addressees(const hmp_mail *mail, hmp_arena *arena);

void hmp_mail_free(hmp_mail *mail);
