/* The keys of a cluster, below /ringfeed/CLUSTER-ID/. Every appliance watches those below KEYS_WATCHED. */
#pragma once

#define KEYS_WATCHED "cluster/"
/* The cluster's random identity, and a value by which to check the secret. */
#define KEY_FORMAT KEYS_WATCHED "format"
/* With an appliance's id: its Member, under its lease. */
#define KEYS_MEMBERS KEYS_WATCHED "members/"
/* The id of the elected coordinator, under its lease. */
#define KEY_ELECTED KEYS_WATCHED "elected"
/* With a changefeed's id: its Record, sealed. */
#define KEYS_RECORDS KEYS_WATCHED "changefeeds/"
/* With a changefeed's id: its Assignment. */
#define KEYS_ASSIGNMENTS KEYS_WATCHED "assignments/"
/* The Tenure with the highest term so far. */
#define KEY_TERM KEYS_WATCHED "term"
/* With a place in the ledger: the id of the changefeed that took it last. */
#define KEYS_PLACES KEYS_WATCHED "places/"
/* With an appliance's id, under its lease, while it is drained. */
#define KEYS_DRAINS KEYS_WATCHED "drains/"
/* Written with every order, so that one read tells how far a view must have come. */
#define KEY_LAST_ORDER KEYS_WATCHED "last-order"

/* The secret of a cluster that has no --cluster-key-file. */
#define KEY_SECRET "secret"
/* With an appliance's id: which copy of its data folder is in use, under its lease. */
#define KEYS_FOLDERS "folders/"
/* With a changefeed's id, a slash and a leg's id: what its sink has in the data folder. See kept_files.h. */
#define KEYS_SINK_FILES "files/"
