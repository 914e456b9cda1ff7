/* One of the URLs of --etcd: http://HOST:PORT or https://HOST:PORT. */
#pragma once

#include "proto/error.h"

typedef struct {
    char *host;     /* Without the brackets of an IPv6 address. */
    char *endpoint; /* HOST:PORT */
    bool uses_tls;
} EtcdUrl;

/* The port is 2379 unless it names one. */
bool etcd_url_parse(const char *text, EtcdUrl *url, GError **error);
void etcd_url_clear(EtcdUrl *url);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EtcdUrl, etcd_url_clear)
