/* Makes one list of changefeeds out of the answers of several appliances. Pure. */
#pragma once

#include <jansson.h>

/* The id of the appliance that has the changefeed, or NULL. */
typedef const char *(*HolderOf)(void *context, const char *changefeed_id);

/* `answers` has each other appliance's answer under its id. In `own`, their items take the place of those of
 * the changefeeds that they have. Those in trouble come first, by their lag, and the rest by id. */
void list_merge(json_t *own, json_t *answers, HolderOf holder_of, void *context);
