#include "appliance/etcd/entry.h"
#include "appliance/etcd/watch.h"

typedef enum {
    PART_CONDITION,
    PART_PUT,
    PART_DELETE,
    PART_DELETE_PREFIX,
} PartKind;

typedef struct {
    PartKind kind;
    char *key;
    Buffer value;   /* As it is stored. */
    int64_t number; /* A condition's revision, or a put's lease. */
} Part;

struct EtcdTxn {
    GPtrArray *conditions; /* Part */
    GPtrArray *changes;
    size_t bytes;
};

static void part_free(void *data) {
    Part *part = data;
    g_free(part->key);
    buffer_free(&part->value);
    g_free(part);
}

EtcdTxn *etcd_txn_new(void) {
    EtcdTxn *txn = g_new0(EtcdTxn, 1);
    txn->conditions = g_ptr_array_new_with_free_func(part_free);
    txn->changes = g_ptr_array_new_with_free_func(part_free);
    return txn;
}

void etcd_txn_free(EtcdTxn *txn) {
    g_ptr_array_unref(txn->conditions);
    g_ptr_array_unref(txn->changes);
    g_free(txn);
}

static Part *add_part(EtcdTxn *txn, PartKind kind, const char *key, int64_t number) {
    Part *part = g_new(Part, 1);
    *part = (Part){.kind = kind, .key = g_strdup(key), .number = number};
    g_ptr_array_add(kind == PART_CONDITION ? txn->conditions : txn->changes, part);
    return part;
}

void etcd_txn_if_revision(EtcdTxn *txn, const char *key, int64_t revision) {
    add_part(txn, PART_CONDITION, key, revision);
}

void etcd_txn_put(EtcdTxn *txn, const char *key, Slice value, int64_t lease) {
    Part *part = add_part(txn, PART_PUT, key, lease);
    buffer_add_byte(&part->value, ETCD_VALUE_FORMAT);
    buffer_add_slice(&part->value, value);
    txn->bytes += value.size;
}

void etcd_txn_put_message(EtcdTxn *txn, const char *key, const void *message, int64_t lease) {
    g_auto(Buffer) packed = {0};
    message_pack(message, &packed);
    etcd_txn_put(txn, key, buffer_slice(&packed), lease);
}

void etcd_txn_delete(EtcdTxn *txn, const char *key) {
    add_part(txn, PART_DELETE, key, 0);
}

void etcd_txn_delete_prefix(EtcdTxn *txn, const char *prefix) {
    add_part(txn, PART_DELETE_PREFIX, prefix, 0);
}

static Etcdpb__Condition *new_condition(const Etcd *etcd, const Part *part) {
    g_auto(KeySpan) span = key_span_of(etcd, part->key, false);
    Etcdpb__Condition condition = ETCDPB__CONDITION__INIT;
    condition.target = ETCDPB__CONDITION__TARGET__CHANGED_REVISION;
    condition.key = field_of_text(span.start);
    condition.operand_case = ETCDPB__CONDITION__OPERAND_CHANGED_REVISION;
    condition.changed_revision = part->number;
    return message_copy(&condition);
}

static Etcdpb__Step *new_change(const Etcd *etcd, const Part *part) {
    g_auto(KeySpan) span = key_span_of(etcd, part->key, part->kind == PART_DELETE_PREFIX);
    Etcdpb__Step step = ETCDPB__STEP__INIT;
    if (part->kind == PART_PUT) {
        Etcdpb__Put put = ETCDPB__PUT__INIT;
        put.key = field_of_text(span.start);
        put.value = field_of_slice(buffer_slice(&part->value));
        put.lease = part->number;
        step.kind_case = ETCDPB__STEP__KIND_PUT;
        step.put = &put;
        return message_copy(&step);
    }
    Etcdpb__Delete removal = ETCDPB__DELETE__INIT;
    removal.key = field_of_text(span.start);
    removal.end = field_of_text(span.end);
    step.kind_case = ETCDPB__STEP__KIND_REMOVAL;
    step.removal = &removal;
    return message_copy(&step);
}

/* Reads what the change is about, to tell whether an earlier try has made it. */
static Etcdpb__Step *new_look(const Etcd *etcd, const Part *part) {
    g_auto(KeySpan) span = key_span_of(etcd, part->key, part->kind == PART_DELETE_PREFIX);
    Etcdpb__Range range = ETCDPB__RANGE__INIT;
    range.key = field_of_text(span.start);
    range.end = field_of_text(span.end);
    range.limit = 1;
    Etcdpb__Step step = ETCDPB__STEP__INIT;
    step.kind_case = ETCDPB__STEP__KIND_RANGE;
    step.range = &range;
    return message_copy(&step);
}

static Etcdpb__TxnAnswer *send_txn(Etcd *etcd, const EtcdTxn *txn, bool *was_repeated, GError **error) {
    g_autoptr(GPtrArray) conditions = g_ptr_array_new_with_free_func(message_free);
    g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(message_free);
    g_autoptr(GPtrArray) looks = g_ptr_array_new_with_free_func(message_free);
    for (guint i = 0; i < txn->conditions->len; i++)
        g_ptr_array_add(conditions, new_condition(etcd, txn->conditions->pdata[i]));
    for (guint i = 0; i < txn->changes->len; i++) {
        g_ptr_array_add(changes, new_change(etcd, txn->changes->pdata[i]));
        g_ptr_array_add(looks, new_look(etcd, txn->changes->pdata[i]));
    }
    Etcdpb__Txn request = ETCDPB__TXN__INIT;
    request.conditions = (Etcdpb__Condition **)conditions->pdata;
    request.n_conditions = conditions->len;
    request.on_success = (Etcdpb__Step **)changes->pdata;
    request.n_on_success = changes->len;
    request.on_failure = (Etcdpb__Step **)looks->pdata;
    request.n_on_failure = looks->len;
    EtcdCall call = {.method = "/etcdserverpb.KV/Txn",
                     .request = &request.base,
                     .answer_type = &etcdpb__txn_answer__descriptor};
    Etcdpb__TxnAnswer *answer = etcd_call(etcd, &call, error);
    *was_repeated = call.was_repeated;
    return answer;
}

static bool is_made(const Part *change, const Etcdpb__RangeAnswer *found) {
    if (found == NULL)
        return false;
    if (change->kind != PART_PUT)
        return found->n_pairs == 0;
    return found->n_pairs == 1 && found->pairs[0]->lease == change->number &&
           slice_equal(slice_of_field(found->pairs[0]->value), buffer_slice(&change->value));
}

/* The revision at which all changes were made together, as far as the keys show; else 0. */
static int64_t revision_of_earlier_try(const EtcdTxn *txn, const Etcdpb__TxnAnswer *answer) {
    int64_t revision = 0;
    for (guint i = 0; i < txn->changes->len; i++) {
        const Etcdpb__RangeAnswer *found = answer->steps[i]->range;
        if (!is_made(txn->changes->pdata[i], found))
            return 0;
        if (found->n_pairs == 0)
            continue;
        if (revision != 0 && revision != found->pairs[0]->changed_revision)
            return 0;
        revision = found->pairs[0]->changed_revision;
    }
    return revision == 0 && txn->changes->len > 0 ? answer->header->revision : revision;
}

static bool has_changed_below(const EtcdTxn *txn, const Etcdpb__TxnAnswer *answer, const char *prefix) {
    for (guint i = 0; i < txn->changes->len; i++) {
        const Part *change = txn->changes->pdata[i];
        const Etcdpb__DeleteAnswer *removal = answer->steps[i]->removal;
        if (g_str_has_prefix(change->key, prefix) && (removal == NULL || removal->count > 0))
            return true;
    }
    return false;
}

static bool check_size(const EtcdTxn *txn, GError **error) {
    guint steps = MAX(txn->conditions->len, txn->changes->len);
    return (txn->bytes <= ETCD_TXN_BYTES_MAX && steps <= ETCD_TXN_STEPS_MAX) ||
           fail(error,
                "a write of %zu bytes to %u keys is more than etcd takes, which is %d bytes and %d "
                "keys\nhint: "
                "Shorten the changefeed's configuration, or split it into several changefeeds.",
                txn->bytes, steps, ETCD_TXN_BYTES_MAX, ETCD_TXN_STEPS_MAX);
}

bool etcd_commit_watched(Etcd *etcd, const EtcdTxn *txn, const char *prefix, int64_t *revision,
                         bool *is_watched, GError **error) {
    *revision = 0;
    *is_watched = false;
    bool was_repeated = false;
    g_autoptr(Etcdpb__TxnAnswer) answer =
        check_size(txn, error) ? send_txn(etcd, txn, &was_repeated, error) : NULL;
    if (answer == NULL)
        return false;
    if (!answer->has_succeeded && !was_repeated)
        return true;
    if (answer->n_steps == txn->changes->len)
        *revision = answer->has_succeeded ? answer->header->revision : revision_of_earlier_try(txn, answer);
    if (*revision == 0)
        return fail_as(
            error, RF_ERROR_PASSING,
            "etcd's answer to a write was lost, and its keys have changed since\nhint: See whether "
            "it has had its effect, and else try again.");
    *is_watched = has_changed_below(txn, answer, prefix);
    return true;
}

bool etcd_commit(Etcd *etcd, const EtcdTxn *txn, int64_t *revision, GError **error) {
    bool is_watched = false;
    return etcd_commit_watched(etcd, txn, "", revision, &is_watched, error);
}
