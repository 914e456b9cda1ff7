openapi: 3.0.3
info:
  title: ringfeed
  version: "2"
  description: >-
    The API of `ringfeed serve`, in the shapes of TiCDC's API v2. Under `ringfeed run` only the GET routes and
    unlock work. A ts may be above 2^53, so read it as a 64-bit integer. Without a token, a changefeed that uses the
    service's secrets or folders cannot be created, updated or have its DDL replaced over the port. In a cluster any appliance
    answers for all, and shows every order that has been answered. Only /status, /health, /pipeline and /metrics are
    its own. A reading for which a changefeed's appliance did not answer has `warnings`, and /synced is then a 503.
servers:
  - url: http://127.0.0.1:8300
security:
  - {}
  - token: []

paths:
  /status:
    get:
      summary: The same as /api/v2/status
      responses:
        "200": {$ref: "#/components/responses/ServerStatus"}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/status:
    get:
      summary: The version and the supervisor's pid
      responses:
        "200": {$ref: "#/components/responses/ServerStatus"}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/health:
    get:
      summary: >-
        200 while every role runs and, in a cluster, the appliance has its lease and one is elected; else 500.
        Changefeeds are not examined
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/captures:
    get:
      summary: The appliances of the cluster, or this one alone
      responses:
        "200":
          description: The list
          content: {application/json: {schema: {$ref: "#/components/schemas/Captures"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/captures/{id}:
    parameters: &capture
      - {name: id, in: path, required: true, description: An appliance's id or address, schema: {type: string}}
    get:
      tags: [cluster]
      summary: One appliance, as it sees itself
      responses:
        "200":
          description: The appliance
          content: {application/json: {schema: {$ref: "#/components/schemas/Capture"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/captures/{id}/drain:
    parameters: *capture
    post:
      tags: [cluster]
      summary: Begin to move its work to the others, until it is restarted. Refused if no other could take it
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      tags: [cluster]
      summary: Let it take work again
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/appliance:
    get:
      summary: What `ringfeed status --json` prints
      responses:
        "200":
          description: The processes and the changefeeds
          content: {application/json: {schema: {$ref: "#/components/schemas/Appliance"}}}
        default: {$ref: "#/components/responses/Error"}

  /api/v2/changefeeds:
    parameters: [{$ref: "#/components/parameters/keyspace"}]
    get:
      summary: List the changefeeds
      parameters:
        - name: state
          in: query
          description: Without it, all but the finished ones
          schema: {type: string, enum: [all, normal, warning, stopped, failed, finished, pending, removed]}
      responses:
        "200":
          description: In the order of their ids
          content: {application/json: {schema: {$ref: "#/components/schemas/Changefeeds"}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Check the servers, fix the start position, and start a changefeed
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Create"}}}
      responses:
        "200": {$ref: "#/components/responses/Info"}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/changefeeds/{id}:
    parameters: &changefeed
      - {$ref: "#/components/parameters/id"}
      - {$ref: "#/components/parameters/keyspace"}
    get:
      summary: Show a changefeed
      responses:
        "200": {$ref: "#/components/responses/Info"}
        default: {$ref: "#/components/responses/Error"}
    put:
      summary: Change one that is stopped, failed or finished
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Update"}}}
      responses:
        "200": {$ref: "#/components/responses/Info"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Delete it and its checkpoint
      responses:
        "200":
          description: null if there was no such changefeed
          content:
            application/json:
              schema:
                type: object
                nullable: true
                properties:
                  warnings: {$ref: "#/components/schemas/Texts"}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/changefeeds/{id}/status:
    parameters: *changefeed
    get:
      summary: Its state and progress
      responses:
        "200":
          description: The status
          content: {application/json: {schema: {$ref: "#/components/schemas/ChangefeedStatus"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/changefeeds/{id}/synced:
    parameters: *changefeed
    get:
      summary: Whether the sink has everything, and nothing has come for a while
      responses:
        "200":
          description: The verdict and its times
          content: {application/json: {schema: {$ref: "#/components/schemas/Synced"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/changefeeds/{id}/pause:
    parameters: *changefeed
    post:
      summary: Stop it. Answers once it writes no more, or with 503 after 30 s
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                source_id: &source_id {type: string, description: Only this one of its sources}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/changefeeds/{id}/resume:
    parameters: *changefeed
    post:
      summary: Let one go on that is stopped, failed or finished
      requestBody:
        content:
          application/json:
            schema:
              type: object
              description: Either position replaces the checkpoint
              properties:
                source_id: *source_id
                overwrite_checkpoint_ts: {$ref: "#/components/schemas/Ts"}
                start_at: {type: string, description: "FILE:OFFSET, a GTID set, or now"}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/changefeeds/{id}/skip:
    parameters: *changefeed
    post:
      summary: Go on without the DDL that failed
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                ddl_ts: &ddl_ts {type: integer, format: int64, description: Refuse unless failed_ddl has this ts}
                source_id: *source_id
      responses:
        "200": {$ref: "#/components/responses/Info"}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/changefeeds/{id}/replace:
    parameters: *changefeed
    post:
      summary: Go on with other statements, in the target's names, in place of the DDL that failed
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [statements]
              properties:
                statements: {type: array, minItems: 1, items: {type: string}}
                ddl_ts: *ddl_ts
                source_id: *source_id
      responses:
        "200": {$ref: "#/components/responses/Info"}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/changefeeds/{id}/tables:
    parameters: *changefeed
    get:
      tags: [cluster]
      summary: Which appliance applies each table. Only with enable-table-across-nodes
      parameters:
        - &source {name: source_id, in: query, description: Needed if it has several sources, schema: {type: string}}
      responses:
        "200":
          description: By name
          content: {application/json: {schema: {$ref: "#/components/schemas/TablePlaces"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/changefeeds/{id}/move_table:
    parameters: *changefeed
    post:
      tags: [cluster]
      summary: Move a table, with its group, to an appliance. Answers once it replicates there
      parameters:
        - name: table
          in: query
          required: true
          description: DATABASE.TABLE on the source, or a name as the list of tables gives it
          schema: {type: string}
        - name: targetNodeID
          in: query
          required: true
          description: An id from /api/v2/captures, or `any` to leave the table to balancing again
          schema: {type: string}
        - *source
      responses:
        "200":
          description: The tables that have moved
          content: {application/json: {schema: {$ref: "#/components/schemas/TablePlaces"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/changefeeds/{id}/shard_locks:
    parameters: *changefeed
    get:
      summary: Its open shard locks
      responses:
        "200":
          description: The oldest first
          content:
            application/json:
              schema:
                type: object
                required: [total, items]
                properties:
                  total: {type: integer}
                  items: {type: array, items: {$ref: "#/components/schemas/ShardLock"}}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/changefeeds/{id}/shard_locks/unlock:
    parameters: *changefeed
    post:
      summary: Force a shard lock. Answers once the decision is stored. Under `ringfeed run` the port needs a token
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [lock_id, action]
              properties:
                lock_id: {type: string}
                action: {type: string, enum: [exec, skip], description: Whether the target runs the lock's statement}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}

  /api/v2/diagnosis:
    get:
      summary: What `ringfeed diagnose` shows
      parameters:
        - {name: changefeed, in: query, description: Only this one, schema: {type: string}}
      responses:
        "200":
          description: A verdict for each changefeed, those in trouble first
          content:
            application/json:
              schema:
                type: object
                required: [total, items]
                properties:
                  total: {type: integer}
                  items: {type: array, items: {$ref: "#/components/schemas/Diagnosis"}}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/pipeline:
    get:
      summary: What `ringfeed top` and the page show
      parameters:
        - {name: history, in: query, description: The changefeed whose lag history is wanted, schema: {type: string}}
      responses:
        "200":
          description: Each stage's rate and fill, and each changefeed
          content: {application/json: {schema: {$ref: "#/components/schemas/Pipeline"}}}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      summary: Metrics for Prometheus
      responses:
        "200":
          description: The text format, version 0.0.4
          content: {text/plain: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /:
    get:
      summary: The page. It holds no data, and asks for the token itself
      security: []
      responses:
        "200":
          description: One HTML file
          content: {text/html: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: Needed if the server has --token-file}

  parameters:
    id: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/Id"}}
    keyspace: {name: keyspace, in: query, schema: {type: string, enum: [default]}}

  responses:
    Error:
      description: A refusal. reference.md lists the codes
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Done:
      description: An empty object, unless there are warnings
      content:
        application/json:
          schema:
            type: object
            properties:
              warnings: {$ref: "#/components/schemas/Texts"}
    Info:
      description: The changefeed, with its passwords masked
      content: {application/json: {schema: {$ref: "#/components/schemas/Info"}}}
    ServerStatus:
      description: The status
      content: {application/json: {schema: {$ref: "#/components/schemas/ServerStatus"}}}

  schemas:
    Id: {type: string, pattern: "^[A-Za-z0-9]+(-[A-Za-z0-9]+)*$", maxLength: 128}
    SourceId: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.:-]*$", maxLength: 32}
    Ts: {type: integer, format: int64, minimum: 0}
    Count: {type: integer, format: int64, minimum: 0}
    Texts: {type: array, items: {type: string}}
    Time: {type: string, format: date-time}
    DisplayTime:
      type: string
      description: In the appliance's time zone
      pattern: '^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3}$'
    State: {type: string, enum: [normal, warning, stopped, failed, finished]}
    Mode: {type: string, enum: [all, full, incremental]}
    ReplicaConfig:
      type: object
      nullable: true
      description: The keys of configuration.md, with _ for -

    Error:
      type: object
      required: [error_msg, error_code]
      properties:
        error_msg: {type: string, description: 'Its last line starts with "hint: "'}
        error_code: {type: string, pattern: "^CDC:Err[A-Za-z]+$"}

    ServerStatus:
      type: object
      required: [version, git_hash, id, cluster_id, pid, is_owner, liveness]
      properties:
        version: {type: string}
        git_hash: {type: string, description: Empty}
        id: {type: string}
        cluster_id: {type: string}
        pid: {type: integer}
        is_owner: {type: boolean}
        liveness: {type: integer, enum: [0, 1, 2], description: "Alive, draining or stopping"}

    Captures:
      type: object
      required: [total, items]
      properties:
        total: {type: integer}
        items: {type: array, items: {$ref: "#/components/schemas/Capture"}}
    Capture:
      type: object
      required: [id, is_owner, address, cluster_id]
      properties:
        id: {type: string}
        is_owner: {type: boolean, description: Whether it is the elected coordinator}
        address: {type: string}
        cluster_id: {type: string}
        version: {type: string, description: This field and those below are only in a cluster}
        is_draining: {type: boolean}
        changefeed_count: {type: integer, description: "Paused ones too. One that is being handed over counts twice"}
        deputy_table_count:
          type: integer
          description: Tables that it applies for other appliances. Missing in the list, and if it does not answer
        guest_count:
          type: integer
          description: Changefeeds of other appliances that read its store. Missing in the same cases
    MaintainerAddress: {type: string, description: "Only in a cluster, and only while an appliance has the changefeed"}

    Sources:
      type: array
      description: In place of source_uri. In an update it is the whole list, and what is missing from an item stays
      minItems: 1
      items:
        type: object
        required: [id]
        properties:
          id: {$ref: "#/components/schemas/SourceId"}
          source_uri: {type: string}
          start_at: {type: string, description: "FILE:OFFSET or a GTID set. Counts only for a new source"}
          replica_config: {$ref: "#/components/schemas/ReplicaConfig"}

    Create:
      type: object
      description: It needs either source_uri or sources
      required: [sink_uri]
      properties:
        changefeed_id: {type: string, description: Made up if it is missing or empty}
        source_uri: {type: string}
        sources: {$ref: "#/components/schemas/Sources"}
        sink_uri: {type: string}
        mode: {$ref: "#/components/schemas/Mode"}
        start_at: {type: string, description: "FILE:OFFSET or a GTID set. The mode is then incremental"}
        start_ts: {$ref: "#/components/schemas/Ts"}
        target_ts: {$ref: "#/components/schemas/Ts"}
        target_at: {type: string, description: "FILE:OFFSET, in place of target_ts"}
        replica_config: {$ref: "#/components/schemas/ReplicaConfig"}

    Update:
      type: object
      description: What is missing stays. A URI whose password is still xxxxx keeps the stored password
      properties:
        source_uri: {type: string}
        sources: {$ref: "#/components/schemas/Sources"}
        sink_uri: {type: string}
        target_ts: {$ref: "#/components/schemas/Ts"}
        target_at: {type: string, description: "FILE:OFFSET, in place of target_ts"}
        replica_config: {$ref: "#/components/schemas/ReplicaConfig"}

    RunningError:
      type: object
      nullable: true
      required: [time, addr, code, message]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        addr: {type: string}
        code:
          type: string
          enum: ["CDC:ErrChangefeedRetryable", "CDC:ErrChangefeedUnretryable", "CDC:ErrExecDDLFailed"]
        message: {type: string}

    Checkpoint:
      type: object
      nullable: true
      required: [file, offset, gtids]
      properties:
        file: {type: string}
        offset: {$ref: "#/components/schemas/Count"}
        gtids: {type: string}
        tso: {type: string, description: "Only for a TiDB source, whose other fields are empty."}

    Info:
      type: object
      required: [upstream_id, id, keyspace, state, source_uri, sink_uri, mode, start_at, create_time, start_ts,
                 target_ts, config, creator_version, resolved_ts, checkpoint_ts, checkpoint_time, checkpoint,
                 ddl_overrides]
      properties:
        upstream_id: {type: integer}
        id: {$ref: "#/components/schemas/Id"}
        keyspace: {type: string}
        state: {$ref: "#/components/schemas/State"}
        source_uri: {type: string}
        sink_uri: {type: string}
        mode: {$ref: "#/components/schemas/Mode"}
        start_at: {type: string}
        create_time: {$ref: "#/components/schemas/Time"}
        start_ts: {$ref: "#/components/schemas/Ts"}
        target_ts: {$ref: "#/components/schemas/Ts"}
        config: {$ref: "#/components/schemas/ReplicaConfig"}
        creator_version: {type: string}
        maintainer_addr: {$ref: "#/components/schemas/MaintainerAddress"}
        resolved_ts: {$ref: "#/components/schemas/Ts"}
        checkpoint_ts: {$ref: "#/components/schemas/Ts"}
        checkpoint_time: {$ref: "#/components/schemas/DisplayTime"}
        checkpoint: {$ref: "#/components/schemas/Checkpoint"}
        error: {$ref: "#/components/schemas/RunningError"}
        failed_ddl: {$ref: "#/components/schemas/FailedDdl"}
        ddl_overrides: {$ref: "#/components/schemas/DdlOverrides"}
        sources:
          type: array
          description: >-
            Only with named sources, whose ts cannot be compared. The changefeed's source_uri is then empty, and with
            several its own ts are 0 and its checkpoint null
          items: {$ref: "#/components/schemas/SourceInfo"}
        table_count:
          type: integer
          description: Only from a create. The tables and views that the filter takes and the account can see
        warnings: {$ref: "#/components/schemas/Texts"}

    SourceInfo:
      type: object
      required: [id, state, source_uri, mode, start_at, start_ts, resolved_ts, checkpoint_ts, checkpoint_time,
                 checkpoint, ddl_overrides]
      properties:
        id: {$ref: "#/components/schemas/SourceId"}
        state: {$ref: "#/components/schemas/State"}
        source_uri: {type: string}
        mode: {$ref: "#/components/schemas/Mode"}
        start_at: {type: string}
        start_ts: {$ref: "#/components/schemas/Ts"}
        config: {$ref: "#/components/schemas/ReplicaConfig"}
        resolved_ts: {$ref: "#/components/schemas/Ts"}
        checkpoint_ts: {$ref: "#/components/schemas/Ts"}
        checkpoint_time: {$ref: "#/components/schemas/DisplayTime"}
        checkpoint: {$ref: "#/components/schemas/Checkpoint"}
        error: {$ref: "#/components/schemas/RunningError"}
        failed_ddl: {$ref: "#/components/schemas/FailedDdl"}
        ddl_overrides: {$ref: "#/components/schemas/DdlOverrides"}

    FailedDdl:
      type: object
      required: [ts, position, statement]
      properties:
        ts: {$ref: "#/components/schemas/Ts"}
        position: {type: string}
        statement: {type: string}

    DdlOverrides:
      type: array
      description: Each skip and replace, oldest first
      items:
        type: object
        required: [ts, position, statement, action, replacements, time]
        properties:
          ts: {$ref: "#/components/schemas/Ts"}
          position: {type: string}
          statement: {type: string}
          action: {type: string, enum: [skip, replace]}
          replacements: {$ref: "#/components/schemas/Texts"}
          time: {$ref: "#/components/schemas/Time"}

    Shards:
      type: array
      items:
        type: object
        required: [source, table]
        properties:
          source: {type: string, description: Empty if the changefeed's source has no id}
          table: {type: string, description: Empty for a source that has not been read up to the DDL's time}

    TablePlaces:
      type: object
      required: [total, items]
      properties:
        total: {type: integer}
        items:
          type: array
          items:
            type: object
            required: [table, node_id, state, group, target_node_id, is_pinned, stay_reason, applied_ts]
            properties:
              table: {type: string, description: "Quoted as in SQL. A key range's name goes on from there with #"}
              node_id: {type: string, description: The appliance that applies its rows now}
              state: {type: string, enum: [absent, prepare, commit, replicating, removing]}
              group: {type: string, description: The first of the tables that move together}
              target_node_id: {type: string, nullable: true, description: The appliance that it is on its way to}
              is_pinned: {type: boolean, description: Whether move_table has put it there}
              stay_reason: {type: string, nullable: true, description: Why it is with the maintainer for now}
              applied_ts: {$ref: "#/components/schemas/Ts"}

    ShardLock:
      type: object
      required: [id, changefeed_id, target, statement, open_time, holds_rows, arrived, awaited, forced]
      properties:
        id: {type: string}
        changefeed_id: {$ref: "#/components/schemas/Id"}
        target: {type: string, description: The merged table}
        statement: {type: string}
        open_time: {$ref: "#/components/schemas/Time"}
        holds_rows: {type: boolean, description: Whether later rows of the shards that have arrived wait}
        arrived: {$ref: "#/components/schemas/Shards"}
        awaited: {$ref: "#/components/schemas/Shards"}
        forced: {type: string, nullable: true, description: The action of an unlock that is yet to take effect}

    Changefeeds:
      type: object
      required: [total, items]
      properties:
        total: {type: integer}
        warnings: {$ref: "#/components/schemas/Texts"}
        items:
          type: array
          items:
            type: object
            required: [upstream_id, id, keyspace, state, checkpoint_tso, checkpoint_time, error]
            properties:
              upstream_id: {type: integer}
              id: {$ref: "#/components/schemas/Id"}
              keyspace: {type: string}
              state: {$ref: "#/components/schemas/State"}
              maintainer_addr: {$ref: "#/components/schemas/MaintainerAddress"}
              checkpoint_tso: {$ref: "#/components/schemas/Ts"}
              checkpoint_time: {$ref: "#/components/schemas/DisplayTime"}
              error: {$ref: "#/components/schemas/RunningError"}

    ChangefeedStatus:
      type: object
      required: [state, resolved_ts, checkpoint_ts]
      properties:
        state: {$ref: "#/components/schemas/State"}
        resolved_ts: {$ref: "#/components/schemas/Ts"}
        checkpoint_ts: {$ref: "#/components/schemas/Ts"}
        last_error: {$ref: "#/components/schemas/RunningError"}
        last_warning: {$ref: "#/components/schemas/RunningError"}
        warnings: {$ref: "#/components/schemas/Texts"}

    Synced:
      type: object
      required: [synced, sink_checkpoint_ts, puller_resolved_ts, last_synced_ts, now_ts, info]
      properties:
        synced: {type: boolean}
        sink_checkpoint_ts: {$ref: "#/components/schemas/DisplayTime"}
        puller_resolved_ts: {$ref: "#/components/schemas/DisplayTime"}
        last_synced_ts: {$ref: "#/components/schemas/DisplayTime"}
        now_ts: {$ref: "#/components/schemas/DisplayTime"}
        info: {type: string}

    Diagnosis:
      type: object
      required: [id, state, checkpoint_lag_ms, resolved_lag_ms, verdict, severity, stage, summary, evidence, next_step]
      properties:
        id: {$ref: "#/components/schemas/Id"}
        state: {type: string, enum: [normal, warning, stopped, failed, finished]}
        checkpoint_lag_ms: {$ref: "#/components/schemas/Count"}
        resolved_lag_ms: {$ref: "#/components/schemas/Count"}
        verdict:
          type: string
          description: Explained in monitoring.md. Later versions may add more
          enum: [healthy, finished, starting, paused, failed, process, source, puller, copy, scan, store_disk, barrier,
                 locked_table, slow_table, sink, redo, volume, shard_lock, sync_point, moving, not_placed, unreachable,
                 no_lease]
        severity: {type: string, enum: [ok, notice, problem]}
        stage: {type: string, nullable: true, description: The stage of the pipeline that is the bottleneck}
        summary: {type: string}
        evidence: {type: array, items: {type: string}}
        next_step: {type: string}
        sources:
          type: array
          description: Only with named sources. Each has the fields above, with its own id; the first gives the verdict
          items: {type: object}
        rows_per_second: {type: number, description: This field and those below are only in a Pipeline}
        quota_fill: {type: number, minimum: 0, maximum: 1}
        worker_busy_ratio: {type: number, minimum: 0, maximum: 1}
        tables: {type: object, nullable: true, description: Counts by state, additionalProperties: {type: integer}}
        slowest_table: {type: string, nullable: true}
    Pipeline:
      type: object
      required: [version, time_ms, streams, restarts, stages, changefeeds, history]
      properties:
        version: {type: string}
        time_ms: {type: integer, description: Unix time}
        streams: {$ref: "#/components/schemas/Count"}
        restarts: {$ref: "#/components/schemas/Count"}
        stages:
          type: array
          items:
            type: object
            required: [name, per_second, unit, fill, fill_of]
            properties:
              name: {type: string, enum: [source, puller, store, broker, collector, sink]}
              per_second: {type: number, minimum: 0}
              unit: {type: string, enum: [bytes, writes, rows]}
              fill: {type: number, nullable: true, minimum: 0, maximum: 1}
              fill_of: {type: string, nullable: true}
        changefeeds: {type: array, items: {$ref: "#/components/schemas/Diagnosis"}}
        history:
          type: object
          nullable: true
          description: Up to ten minutes, a point a second, of the changefeed asked for or else the first
          required: [id, time_ms, checkpoint_lag_ms, resolved_lag_ms]
          properties:
            id: {$ref: "#/components/schemas/Id"}
            time_ms: {type: array, items: {type: integer}}
            checkpoint_lag_ms: {type: array, items: {type: integer}}
            resolved_lag_ms: {type: array, items: {type: integer}}
    Appliance:
      type: object
      required: [version, pages, processes, changefeeds]
      properties:
        version: {type: string}
        pages: {type: string, enum: [huge, normal]}
        cluster_error: {type: string, description: Why it is out of touch with its cluster. Missing while it is not}
        warnings: {$ref: "#/components/schemas/Texts"}
        processes:
          type: array
          items:
            type: object
            required: [role, pid, restarts]
            properties:
              role: {type: string}
              pid: {type: integer}
              restarts: {$ref: "#/components/schemas/Count"}
        changefeeds: {type: array, items: {$ref: "#/components/schemas/Progress"}}
    Progress:
      type: object
      required: [id, state, checkpoint_ts, resolved_ts, checkpoint, lag_ms, error, rows, ddls, copy, memory]
      properties:
        id: {type: string, description: The changefeed's or the source's}
        state: {type: string, enum: [starting, normal, warning, stopped, failed, finished]}
        checkpoint_ts: {$ref: "#/components/schemas/Ts"}
        resolved_ts: {$ref: "#/components/schemas/Ts"}
        checkpoint: {$ref: "#/components/schemas/Checkpoint"}
        lag_ms: {$ref: "#/components/schemas/Count"}
        error: {type: string, nullable: true}
        rows: {$ref: "#/components/schemas/Count"}
        ddls: {$ref: "#/components/schemas/Count"}
        maintainer_addr: {$ref: "#/components/schemas/MaintainerAddress"}
        copy:
          type: object
          nullable: true
          properties:
            tables_left: {$ref: "#/components/schemas/Count"}
            rows_copied: {$ref: "#/components/schemas/Count"}
            rows_expected: {$ref: "#/components/schemas/Count"}
        memory:
          type: object
          required: [quota, pending, releases, resets]
          properties:
            quota: {$ref: "#/components/schemas/Count"}
            pending: {$ref: "#/components/schemas/Count"}
            releases: {$ref: "#/components/schemas/Count"}
            resets: {$ref: "#/components/schemas/Count"}
        sources:
          type: array
          description: Only with named sources. Each has the fields above, of which the changefeed's are the sum
          items: {type: object}
