#include "appliance/coordinator/operation.h"

/* What the thread waits for the loop to do. */
typedef enum {
    WISH_NONE,
    WISH_PUT,
    WISH_STOP,
    WISH_PLACE,
    WISH_DROP,
    WISH_END,
} Wish;

typedef struct {
    Operation operation; /* First, so that a pointer to it leads back here. */
    const Operations *operations;
    ApiRequest *request;
    OperationRun run;
    OperationAnswer answer;
    ChoreDone done;
    GThread *thread; /* NULL while it waits for its turn. */
    _Atomic Wish wish;
    GAsyncQueue *granted; /* Gets an item for each wish. */
    int64_t gives_up_ms;
    bool has_stopped;
    int place; /* The one that it has asked for last. */
    GError *error;
} Task;

struct Operations {
    Process *process;
    Changefeeds *changefeeds;
    Records *records;
    const OperationHooks *hooks; /* NULL outside a cluster. */
    void *owner;
    GQueue tasks; /* In the order of their coming. */
    const Task *place_takers[LEDGER_FEEDS_MAX];
};

Operations *operations_new(Process *process, Changefeeds *changefeeds, Records *records) {
    Operations *operations = g_new(Operations, 1);
    *operations = (Operations){.process = process, .changefeeds = changefeeds, .records = records};
    return operations;
}

void operations_set_hooks(Operations *operations, const OperationHooks *hooks, void *owner) {
    operations->hooks = hooks;
    operations->owner = owner;
}

static void ask_loop(Operation *operation, Wish wish) {
    Task *task = (Task *)operation;
    atomic_store(&task->wish, wish);
    process_wake(task->operations->process);
    g_async_queue_pop(task->granted);
}

bool operation_save(Operation *operation, GError **error) {
    const Operations *operations = ((Task *)operation)->operations;
    if (operations->hooks != NULL ? !operations->hooks->put(operations->owner, operation, error)
                                  : !operation->records->put(operation->records, operation->record, error))
        return false;
    ask_loop(operation, WISH_PUT);
    return true;
}

bool operation_is_for(const Operation *operation, const Pb__Record *part) {
    return operation->source_id == NULL ||
           g_strcmp0(operation->source_id, leg_source_id(part->definition)) == 0;
}

bool operation_order(Operation *operation, GError **error) {
    for (size_t i = 0; i < record_part_count(operation->record); i++) {
        if (operation_is_for(operation, record_part(operation->record, i)))
            record_renew(record_part(operation->record, i));
    }
    return operation_save(operation, error);
}

bool operation_await_stop(Operation *operation, int64_t deadline_us) {
    Task *task = (Task *)operation;
    task->gives_up_ms = deadline_us / 1000;
    ask_loop(operation, WISH_STOP);
    return task->has_stopped;
}

int operation_take_place(Operation *operation) {
    ask_loop(operation, WISH_PLACE);
    return ((Task *)operation)->place;
}

void operation_drop(Operation *operation) {
    ask_loop(operation, WISH_DROP);
}

bool operation_delete(Operation *operation, GError **error) {
    const Operations *operations = ((Task *)operation)->operations;
    return (operations->hooks == NULL || operations->hooks->settle(operations->owner, operation, error)) &&
           operation->records->remove(operation->records, operation->id, error);
}

static void *run_task(void *data) {
    Task *task = data;
    const Operations *operations = task->operations;
    if (operations->hooks != NULL && task->request != NULL)
        operations->hooks->run_order(operations->owner, &task->operation, task->run, &task->error);
    else
        task->run(&task->operation, &task->error);
    ask_loop(&task->operation, WISH_END);
    return NULL;
}

static Task *first_task_for(const Operations *operations, const char *id) {
    for (const GList *next = operations->tasks.head; next != NULL; next = next->next) {
        Task *task = next->data;
        if (g_str_equal(task->operation.id, id))
            return task;
    }
    return NULL;
}

bool operations_has(const Operations *operations, const char *id) {
    return first_task_for(operations, id) != NULL;
}

bool operations_are_idle(const Operations *operations) {
    return operations->tasks.length == 0;
}

static int take_free_place(Operations *operations, const Task *task) {
    for (uint32_t place = 0; place < LEDGER_FEEDS_MAX; place++) {
        PlaceClaim claim = {.place = place};
        if (operations->place_takers[place] == NULL &&
            changefeeds_in_place(operations->changefeeds, place) == NULL &&
            (operations->hooks == NULL || operations->hooks->claim_place(operations->owner, &claim))) {
            g_array_append_val(task->operation.claims, claim);
            operations->place_takers[place] = task;
            return (int)place;
        }
    }
    return -1;
}

static void start_first_task(Operations *operations, const char *id) {
    Task *task = first_task_for(operations, id);
    if (task == NULL || task->thread != NULL)
        return;
    const Changefeed *changefeed = changefeeds_find(operations->changefeeds, id);
    if (changefeed != NULL)
        task->operation.record = changefeed_current_record(changefeed);
    task->thread = g_thread_new("operation", run_task, task);
}

static Task *add_task(Operations *operations, const char *id, ApiRequest *request, OperationRun run) {
    Task *task = g_new0(Task, 1);
    task->operation = (Operation){
        .settings = process_settings(operations->process),
        .records = operations->records,
        .id = g_strdup(id),
        .body = request == NULL ? NULL : api_body(request),
        .is_trusted = request != NULL && api_caller_is_trusted(request),
        .claims = g_array_new(false, false, sizeof(PlaceClaim)),
        .warnings = g_ptr_array_new_with_free_func(g_free),
    };
    task->operations = operations;
    task->request = request;
    task->run = run;
    task->granted = g_async_queue_new();
    g_queue_push_tail(&operations->tasks, task);
    return task;
}

void operations_start(Operations *operations, const char *id, ApiRequest *request, OperationRun run,
                      OperationAnswer answer) {
    add_task(operations, id, request, run)->answer = answer;
    start_first_task(operations, id);
}

void operations_start_chore(Operations *operations, const char *id, OperationRun run, ChoreDone done,
                            void *chore) {
    Task *task = add_task(operations, id, NULL, run);
    task->done = done;
    task->operation.chore = chore;
    start_first_task(operations, id);
}

static void grant(Task *task) {
    atomic_store(&task->wish, WISH_NONE);
    g_async_queue_push(task->granted, task);
}

static void tell_outcome(const Operations *operations, const Task *task) {
    const Operation *operation = &task->operation;
    for (guint i = 0; i < operation->warnings->len; i++)
        g_warning("changefeed %s: %s", operation->id, (const char *)operation->warnings->pdata[i]);
    if (task->done != NULL)
        task->done(operation->chore, task->error);
    else if (task->request == NULL && task->error != NULL)
        g_warning("changefeed %s: %s", operation->id, task->error->message);
    else if (task->error != NULL)
        api_fail(task->request, task->error);
    else if (task->request != NULL)
        api_answer(task->request, HTTP_OK,
                   task->answer(operation, changefeeds_find(operations->changefeeds, operation->id),
                                operations->process));
}

static void end_task(Operations *operations, Task *task) {
    grant(task);
    g_thread_join(task->thread);
    tell_outcome(operations, task);
    g_queue_remove(&operations->tasks, task);
    for (size_t place = 0; place < LEDGER_FEEDS_MAX; place++) {
        if (operations->place_takers[place] == task)
            operations->place_takers[place] = NULL;
    }
    start_first_task(operations, task->operation.id);
    g_clear_error(&task->error);
    g_async_queue_unref(task->granted);
    g_ptr_array_unref(task->operation.warnings);
    g_array_unref(task->operation.claims);
    message_free(task->operation.record);
    g_free(task->operation.id);
    g_free(task);
}

static bool has_stopped_everywhere(const Operations *operations, const Changefeed *part) {
    bool has_stopped_elsewhere =
        operations->hooks == NULL || operations->hooks->has_stopped_elsewhere(operations->owner, part);
    return part->has_stopped && has_stopped_elsewhere;
}

static void grant_if_stopped(const Operations *operations, Task *task) {
    uint32_t place = record_part(task->operation.record, 0)->place;
    const Changefeed *changefeed = changefeeds_in_place(operations->changefeeds, place)->whole;
    task->has_stopped = true;
    for (size_t i = 0; i < changefeed_part_count(changefeed); i++) {
        const Changefeed *part = changefeed_part(changefeed, i);
        if (operation_is_for(&task->operation, part->record) && !has_stopped_everywhere(operations, part))
            task->has_stopped = false;
    }
    if (!task->has_stopped && process_now_ms(operations->process) < task->gives_up_ms)
        return;
    message_free(task->operation.record);
    task->operation.record = changefeed_current_record(changefeed);
    grant(task);
}

static void serve_wish(Operations *operations, Task *task, Wish wish) {
    if (wish == WISH_END) {
        end_task(operations, task);
    } else if (wish == WISH_STOP) {
        grant_if_stopped(operations, task);
    } else if (wish == WISH_PLACE) {
        task->place = take_free_place(operations, task);
        grant(task);
    } else if (wish != WISH_NONE) {
        const Pb__Record *record = task->operation.record;
        if (wish == WISH_PUT)
            changefeeds_put(operations->changefeeds, record);
        else
            changefeeds_drop(operations->changefeeds, record);
        changefeeds_announce(operations->changefeeds, record);
        grant(task);
    }
}

bool operations_on_turn(Operations *operations) {
    bool has_news = false;
    for (GList *link = operations->tasks.head, *next = NULL; link != NULL; link = next) {
        next = link->next;
        Task *task = link->data;
        Wish wish = atomic_load(&task->wish);
        has_news |= wish == WISH_PUT || wish == WISH_DROP || wish == WISH_END;
        serve_wish(operations, task, wish);
    }
    return has_news;
}
