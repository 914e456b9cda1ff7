#include "proto/message.h"

void message_pack(const void *message, Buffer *out) {
    uint8_t *room = buffer_reserve(out, protobuf_c_message_get_packed_size(message));
    out->size += protobuf_c_message_pack(message, room);
}

void *message_copy(const void *message) {
    if (message == NULL)
        return NULL;
    g_auto(Buffer) packed = {0};
    message_pack(message, &packed);
    const ProtobufCMessage *base = message;
    return protobuf_c_message_unpack(base->descriptor, NULL, packed.size, packed.data);
}

void message_free(void *message) {
    if (message != NULL)
        protobuf_c_message_free_unpacked(message, NULL);
}

uint64_t event_charge(const Pb__Event *event, Slice rows) {
    uint64_t bytes = rows.size;
    for (size_t i = 0; i < event->n_tables; i++)
        bytes += event->tables[i]->definition.len;
    return bytes;
}

Pb__Problem problem_of(const GError *error) {
    Pb__Problem problem = PB__PROBLEM__INIT;
    problem.message = error->message;
    problem.code = error->domain == RF_ERROR ? (uint32_t)error->code : RF_ERROR_FATAL;
    return problem;
}

GError *problem_to_error(const Pb__Problem *problem) {
    return g_error_new_literal(RF_ERROR, (int)problem->code, problem->message);
}

void span_list_add(SpanList *list, const char *span, Position position) {
    Pb__SpanPosition item = PB__SPAN_POSITION__INIT;
    item.span = (char *)span;
    item.ts = position.ts;
    item.ordinal = position.ordinal;
    buffer_add(&list->items, &item, sizeof item);
}

Pb__SpanPosition **span_list_field(SpanList *list, size_t *count) {
    Pb__SpanPosition *items = (void *)list->items.data;
    *count = list->items.size / sizeof *items;
    Pb__SpanPosition **pointers = (void *)buffer_reserve(&list->pointers, *count * sizeof *pointers);
    for (size_t i = 0; i < *count; i++)
        pointers[i] = &items[i];
    return pointers;
}

void span_list_free(SpanList *list) {
    buffer_free(&list->items);
    buffer_free(&list->pointers);
}

void field_set_text(char **field, const char *text) {
    char *copy = g_strdup(text);
    if (*field != protobuf_c_empty_string)
        g_free(*field);
    *field = copy;
}
