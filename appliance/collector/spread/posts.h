/* The groups that a deputy holds, and what it has to tell of them. */
#pragma once

#include "appliance/collector/spread/deputy.h"

typedef struct {
    GHashTable *by_group; /* Post, by the maintainer's id for it. */
    GHashTable *by_table; /* A GPtrArray of dispatchers each: one, or several key ranges. */
    /* For the next report */
    GPtrArray *applied;
    GPtrArray *waits;
    GPtrArray *returns;
    GPtrArray *written_spans;
} Posts;

void posts_init(Posts *posts);
void posts_clear(Posts *posts);
Posts *deputy_posts(const Feed *feed);

/* False if they make no sense. */
bool posts_take_orders(Feed *feed, const Pb__SpreadOrders *orders);

/* Ends the run if a group that is called back cannot finish its transaction. */
void posts_on_tick(Feed *feed);

/* Each adds to the next report. */
void posts_note_all_applied(Feed *feed);
void posts_note_waits(Feed *feed);

bool posts_have_news(const Posts *posts);
/* Until they are forgotten. */
void posts_lend_news(const Posts *posts, Pb__SpreadReport *report);
void posts_forget_news(Posts *posts);
