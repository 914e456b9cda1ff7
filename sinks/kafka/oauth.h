/* Tokens for SASL/OAUTHBEARER, from an OAuth 2 server. librdkafka's own client cannot ask for an audience. */
#pragma once

#include "sinks/parameters.h"

typedef struct OAuth OAuth;

OAuth *oauth_read(Parameters *parameters, GError **error);
void oauth_free(OAuth *oauth);

/* A new token, which the caller frees. It blocks, and its errors are RF_ERROR_PASSING. */
char *oauth_fetch_token(const OAuth *oauth, uint64_t timeout_ms, int64_t *lifetime_s, GError **error);
