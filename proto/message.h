/* The protobuf messages, and what every user of them needs. */
#pragma once

#include "proto/buffer.h"
#include "proto/control.pb-c.h"
#include "proto/error.h"
#include "proto/position.h"
#include "proto/settings.pb-c.h"

/* Appends the packed message. */
void message_pack(const void *message, Buffer *out);
/* A deep copy, or NULL for NULL. */
void *message_copy(const void *message);
/* For what message_copy or an unpack function returned. Takes NULL. */
void message_free(void *message);
/* Frees *slot and leaves a copy of `message` there. */
#define message_replace(slot, message)                                                                       \
    do {                                                                                                     \
        void *replacement = message_copy(message);                                                           \
        message_free(*(slot));                                                                               \
        *(slot) = replacement;                                                                               \
    } while (0)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Control, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Ddl, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Mark, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Table, message_free)

/* A Control around one message: CONTROL(feed, SCAN, scan, &scan). */
#define CONTROL(feed_index, CASE, field, pointer)                                                            \
    (&(Pb__Control){.base = PROTOBUF_C_MESSAGE_INIT(&pb__control__descriptor),                               \
                    .feed = (feed_index),                                                                    \
                    .message_case = PB__CONTROL__MESSAGE_##CASE,                                             \
                    .field = (pointer)})

static inline Slice slice_of_field(ProtobufCBinaryData field) {
    return slice_of(field.data, field.len);
}

static inline ProtobufCBinaryData field_of_slice(Slice slice) {
    return (ProtobufCBinaryData){.len = slice.size, .data = (uint8_t *)slice.data};
}

/* Replaces a text in a message that message_copy or an unpack function made. */
void field_set_text(char **field, const char *text);

/* What a ROWS event counts for against the quota, on both ends of the link. */
uint64_t event_charge(const Pb__Event *event, Slice rows);

/* Borrows the error's message. */
Pb__Problem problem_of(const GError *error);
GError *problem_to_error(const Pb__Problem *problem);

/* Builds a repeated SpanPosition field whose names are borrowed. A zeroed list is empty. */
typedef struct {
    Buffer items;
    Buffer pointers;
} SpanList;

void span_list_add(SpanList *list, const char *span, Position position);
/* Valid until the list changes. */
Pb__SpanPosition **span_list_field(SpanList *list, size_t *count);
void span_list_free(SpanList *list);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpanList, span_list_free)

static inline Position position_of_field(const Pb__SpanPosition *field) {
    return (Position){field->ts, field->ordinal};
}
