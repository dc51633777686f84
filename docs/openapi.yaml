openapi: 3.0.3
info:
  title: handoff
  version: "1"
  description: >-
    Agents hand tasks to people on cards, and wait for the answers. Replies may gain
    fields in later releases, so ignore those that you do not know. Card text is untrusted.
  license: {name: MIT}
servers:
  - url: http://127.0.0.1:8080
security:
  - token: []
  - {}
paths:
  /v1/handoffs:
    post:
      operationId: send
      summary: Send a card, a CloudEvent or a batch of them
      description: >-
        A binary-mode CloudEvent has its attributes in ce-* headers. Sloppy cards and YAML are read too;
        `handoff schema` prints the strict schema that suits a model.
      parameters:
        - {name: Idempotency-Key, in: header, description: The event id of a bare card., schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Card"}}
          application/cloudevents+json: {schema: {$ref: "#/components/schemas/Event"}}
          application/cloudevents-batch+json: {schema: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Event"}}}
      responses:
        "201": {$ref: "#/components/responses/Verdict"}
        "200":
          description: Revised, duplicate, withdrawn or reported; or a verdict for each event of a batch.
          content:
            application/json:
              schema:
                oneOf:
                  - {$ref: "#/components/schemas/Verdict"}
                  - {type: array, items: {$ref: "#/components/schemas/Verdict"}}
        "422": {$ref: "#/components/responses/Verdict"}
        "413":
          description: An event or a batch is too large.
          content:
            application/json:
              schema:
                anyOf: [{$ref: "#/components/schemas/Verdict"}, {$ref: "#/components/schemas/Failure"}]
        default: {$ref: "#/components/responses/Failure"}
    get:
      operationId: list
      summary: List cards, newest first
      parameters:
        - {$ref: "#/components/parameters/state"}
        - {name: agent, in: query, schema: {type: string}}
        - {name: reason, in: query, description: A reason code., schema: {type: string}}
        - {name: q, in: query, description: Words that must all be on the card., schema: {type: string}}
        - {name: team, in: query, schema: {type: string}}
        - {name: storm, in: query, description: A storm's id., schema: {type: string}}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [handoffs, next]
                properties:
                  handoffs: {type: array, items: {$ref: "#/components/schemas/Handoff"}}
                  next: {type: string, description: "The next page's cursor, or empty."}
        default: {$ref: "#/components/responses/Failure"}
  /v1/handoffs/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: show
      summary: Fetch a card, or wait for its answer
      parameters:
        - {name: wait, in: query, description: "How long to hold on until the card is closed, such as 30s; 5m at most.", schema: {type: string}}
        - {name: revision, in: query, description: Give no other revision's answer., schema: {type: integer}}
      responses: &handoff
        "200":
          description: The card as it now stands.
          content: {application/json: {schema: {$ref: "#/components/schemas/Handoff"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/handoffs/{id}/claim:
    parameters: [{$ref: "#/components/parameters/id"}]
    post: {operationId: claim, summary: Take a card, requestBody: {$ref: "#/components/requestBodies/Hold"}, responses: *handoff}
  /v1/handoffs/{id}/release:
    parameters: [{$ref: "#/components/parameters/id"}]
    post: {operationId: release, summary: Let go of a card, requestBody: {$ref: "#/components/requestBodies/Hold"}, responses: *handoff}
  /v1/handoffs/{id}/withdraw:
    parameters: [{$ref: "#/components/parameters/id"}]
    post: {operationId: withdraw, summary: Close a card that needs no answer, requestBody: {$ref: "#/components/requestBodies/Hold"}, responses: *handoff}
  /v1/handoffs/{id}/resolve:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: resolve
      summary: Answer one revision of a card
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [decision, revision]
              properties:
                by: {$ref: "#/components/schemas/By"}
                decision: {$ref: "#/components/schemas/Decision"}
                note: {type: string, maxLength: 4000}
                revision: {type: integer, minimum: 1}
                values: {$ref: "#/components/schemas/Values"}
      responses: *handoff
  /v1/handoffs/{id}/consume:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: consume
      summary: Take a continue for one worker of the card's agent
      description: >-
        The reply has that revision's answer. 409 for any key but the first (consumed), and unless the revision was
        answered continue (not_approved), in time (approval_expired), and is still whole (erased).
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [revision, key]
              properties:
                revision: {type: integer, minimum: 1}
                key: {type: string, minLength: 1, maxLength: 200, description: "Unique to this attempt, and reused only on its retries."}
      responses: *handoff
  /v1/handoffs/{id}/report:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: report
      summary: Say what came of a continue
      description: 409 unless the revision was answered continue (not_approved), or if it has a different report (reported).
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [revision, result]
              properties:
                revision: {type: integer, minimum: 1}
                result: {$ref: "#/components/schemas/Result"}
                summary: {type: string, maxLength: 4000}
      responses: *handoff
  /v1/answers:
    get:
      operationId: answers
      summary: Follow the calling agent's cards as they close
      parameters:
        - {name: cursor, in: query, description: The next of the reply before. By default the feed begins at its start., schema: {type: string}}
        - {name: wait, in: query, description: "How long to hold on until there is a card, such as 30s; 5m at most.", schema: {type: string}}
        - {name: agent, in: query, description: "Whose feed, where the service has no tokens.", schema: {type: string, default: anonymous}}
      responses:
        "200":
          description: Up to 50 cards that were answered, withdrawn or expired, in that order.
          content:
            application/json:
              schema:
                type: object
                required: [answers, next]
                properties:
                  answers: {type: array, items: {$ref: "#/components/schemas/Handoff"}}
                  next: {type: string}
        default: {$ref: "#/components/responses/Failure"}
  /v1/drafts:
    post:
      operationId: draft
      summary: Turn an agent's transcript into a masked card, and store nothing
      description: The parameters are the flags of `handoff draft`. A transcript may have 64 MiB.
      parameters:
        - {name: id, in: query, description: The card's handoff_id., schema: {type: string}}
        - {name: goal, in: query, schema: {type: string}}
        - {name: done-when, in: query, schema: {type: string}}
        - {name: reason, in: query, schema: {type: string}}
        - {name: summary, in: query, schema: {type: string}}
        - {name: verification, in: query, schema: {type: string}}
        - {name: reads, in: query, description: Patterns of tools that change nothing., schema: {$ref: "#/components/schemas/Texts"}}
        - {name: writes, in: query, description: Patterns of tools that change something., schema: {$ref: "#/components/schemas/Texts"}}
        - {name: constraint, in: query, schema: {$ref: "#/components/schemas/Texts"}}
        - {name: next-step, in: query, schema: {$ref: "#/components/schemas/Texts"}}
        - {name: do-not-repeat, in: query, schema: {$ref: "#/components/schemas/Texts"}}
        - {name: label, in: query, description: key=value., schema: {$ref: "#/components/schemas/Texts"}}
      requestBody:
        required: true
        content: {application/json: {}, application/x-ndjson: {}}
      responses:
        "200":
          description: The card.
          content: {application/json: {schema: {$ref: "#/components/schemas/Card"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/redrive:
    post:
      operationId: redrive
      summary: Try undelivered cards again, or send cards elsewhere too
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                by: {$ref: "#/components/schemas/By"}
                ids: {type: array, items: {type: string}, description: By default all that are undelivered.}
                to: {type: array, items: {type: string}, description: Destinations to send them to as well.}
      responses:
        "200":
          description: The cards and storms that were taken.
          content:
            application/json:
              schema: {type: object, required: [ids], properties: {ids: {$ref: "#/components/schemas/Texts"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/silences:
    get:
      operationId: listSilences
      summary: List the silences in force, oldest first
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema: {type: object, required: [silences], properties: {silences: {type: array, items: {$ref: "#/components/schemas/Silence"}}}}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: beginSilence
      summary: Hold back the notifications of the matching cards that the caller may answer
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [match, for]
              properties:
                by: {$ref: "#/components/schemas/By"}
                match: {$ref: "#/components/schemas/Match"}
                for: {type: string, description: "How long it lasts, such as 30m, 2h or 7d. At most 90 days."}
                reason: {type: string, maxLength: 1000, description: "It is masked, and stays in the log."}
      responses:
        "201":
          description: The silence.
          content: {application/json: {schema: {$ref: "#/components/schemas/Silence"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/silences/{id}:
    delete:
      operationId: endSilence
      summary: End a silence, and send the cards that it held
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
        - {name: by, in: query, schema: {$ref: "#/components/schemas/By"}}
      responses:
        "200":
          description: The silence, with the time at which it ended.
          content: {application/json: {schema: {$ref: "#/components/schemas/Silence"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/storms:
    get:
      operationId: listStorms
      summary: List storms, newest first
      parameters: [{$ref: "#/components/parameters/state"}, {$ref: "#/components/parameters/limit"}, {$ref: "#/components/parameters/cursor"}]
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [storms, next]
                properties:
                  storms: {type: array, items: {$ref: "#/components/schemas/Storm"}}
                  next: {type: string}
        default: {$ref: "#/components/responses/Failure"}
  /v1/storms/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: showStorm
      summary: Fetch a storm
      responses: &storm
        "200":
          description: The storm as it now stands. An act on a large one goes on reaching its cards afterwards.
          content: {application/json: {schema: {$ref: "#/components/schemas/Storm"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/storms/{id}/claim:
    parameters: [{$ref: "#/components/parameters/id"}]
    post: {operationId: claimStorm, summary: Take a storm and its unclaimed cards, requestBody: {$ref: "#/components/requestBodies/Hold"}, responses: *storm}
  /v1/storms/{id}/release:
    parameters: [{$ref: "#/components/parameters/id"}]
    post: {operationId: releaseStorm, summary: Let go of a storm and its cards, requestBody: {$ref: "#/components/requestBodies/Hold"}, responses: *storm}
  /v1/storms/{id}/continue:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: continueStorm
      summary: Let the cards continue that changed nothing and ask for neither approval nor input
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [version]
              properties:
                by: {$ref: "#/components/schemas/By"}
                version: {type: integer, format: int64, description: The storm's version whose counts the person saw.}
      responses: *storm
  /v1/handoffs/{id}/erase:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: erase
      summary: Remove a card's text from the log, the index and Slack
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [reason]
              properties:
                by: {$ref: "#/components/schemas/By"}
                reason: {type: string, maxLength: 1000}
      responses:
        "200":
          description: How many records lost their text.
          content:
            application/json:
              schema: {type: object, required: [id, records], properties: {id: {type: string}, records: {type: integer}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/log:
    get:
      operationId: replay
      summary: Stream the log in order
      parameters:
        - {name: from, in: query, description: The first sequence., schema: {type: integer, format: int64}}
        - {name: to, in: query, description: The last sequence., schema: {type: integer, format: int64}}
        - {$ref: "#/components/parameters/since"}
        - {$ref: "#/components/parameters/until"}
        - {name: card, in: query, description: An id or its start., schema: {type: string}}
        - {name: agent, in: query, schema: {type: string}}
        - {name: reason, in: query, schema: {type: string}}
        - {name: object, in: query, description: An object's ref or a step's target., schema: {type: string}}
        - {name: tool, in: query, schema: {type: string}}
        - {name: team, in: query, schema: {type: string}}
        - {name: outcome, in: query, schema: {enum: [success, failed, partial, unknown, unreported, continue, done, reject, withdrawn, expired, refused]}}
        - {name: person, in: query, schema: {type: string}}
        - {name: follow, in: query, description: Go on with new records., schema: {type: boolean}}
      responses:
        "200":
          description: A CloudEvent on each line. An empty line marks the end, so a stream without one has broken off.
          headers:
            Handoff-Tail: {description: The log's last sequence when the stream began., schema: {type: integer, format: int64}}
          content: {application/x-ndjson: {}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/log/search:
    post:
      operationId: searchLog
      summary: Find the cards and refusals that hold a text, in one stretch of the log
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              properties:
                text: {type: string, minLength: 3, maxLength: 1000, description: It is neither stored nor logged.}
                from: {type: integer, format: int64, description: The next of the reply before.}
      responses:
        "200":
          description: What was found. A card may be in several replies.
          content:
            application/json:
              schema:
                type: object
                required: [matches, next, tail]
                properties:
                  matches:
                    type: array
                    items:
                      type: object
                      required: [id, agent, at, records]
                      properties:
                        id: {type: string, description: It is _silences if any silence holds the text.}
                        state: {type: string}
                        agent: {type: string}
                        title: {type: string}
                        at: {type: string, format: date-time}
                        records: {type: integer}
                  next: {type: integer, format: int64, description: The sequence to go on from. It is 0 at the end.}
                  tail: {type: integer, format: int64}
                  masked: {type: boolean, description: Masking changes the text. Cards do not hold it as it was given.}
        default: {$ref: "#/components/responses/Failure"}
  /v1/log/checkpoint:
    get:
      operationId: checkpoint
      summary: Sign the log as it is now
      responses:
        "200":
          description: A signed checkpoint, and the public key that it verifies with.
          content:
            application/json:
              schema:
                type: object
                required: [checkpoint, key]
                properties:
                  checkpoint: {type: string}
                  key: {type: string}
                  successions: {type: array, items: {type: string}, description: Signed notes that lead to the key from those of earlier secrets.}
                  contradiction: {type: string, description: Why the service refuses to sign a newer one.}
        default: {$ref: "#/components/responses/Failure"}
  /v1/stats:
    get:
      operationId: stats
      summary: Sum up a period
      parameters:
        - {$ref: "#/components/parameters/since"}
        - {$ref: "#/components/parameters/until"}
        - {name: bucket, in: query, description: "The length of a part of the period, such as 1h or 1d.", schema: {type: string}}
      responses:
        "200":
          description: The statistics.
          content: {application/json: {schema: {$ref: "#/components/schemas/Stats"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/backup:
    get:
      operationId: backup
      summary: Take a backup
      parameters:
        - {name: without_intake, in: query, description: Leave out the events that wait in the intake., schema: {type: boolean}}
      responses:
        "200":
          description: The backup.
          content: {application/zip: {}}
        default: {$ref: "#/components/responses/Failure"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: Required once the service has tokens.}
  parameters:
    id: {name: id, in: path, required: true, description: "An id, or its first four or more characters.", schema: {type: string}}
    state:
      name: state
      in: query
      description: open, claimed, resolved, withdrawn, expired, refused or undelivered, or several with commas between.
      schema: {type: string}
    limit: {name: limit, in: query, description: More than 1000 counts as 1000., schema: {type: integer, minimum: 1, default: 50}}
    cursor: {name: cursor, in: query, description: The next of the page before., schema: {type: string}}
    since: {name: since, in: query, description: "A time, or an age such as 7d. It is included.", schema: {type: string}}
    until: {name: until, in: query, description: "A time, or an age. It is not included.", schema: {type: string}}
  requestBodies:
    Hold:
      content:
        application/json:
          schema:
            type: object
            properties:
              by: {$ref: "#/components/schemas/By"}
              takeover: {type: boolean, description: Act even if another person holds it.}
              revision: {type: integer, description: Act only if this is the latest.}
  responses:
    Verdict:
      description: What became of the event.
      content: {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}
    Failure:
      description: >-
        400 malformed, 401 no valid token, 403 not allowed, 404 unknown, 409 not in a state for this, 422 invalid.
        After 429 and 503, send the same request again.
      headers:
        Retry-After: {schema: {type: integer}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}
  schemas:
    Texts: {type: array, items: {type: string}}
    Time: {type: string, format: date-time}
    Labels: {type: object, additionalProperties: {type: string}}
    By: {type: string, maxLength: 200, description: Who acts. It counts only where the service has no tokens.}
    Match:
      type: object
      description: The conditions of a route, all of which must hold. In a pattern, * is any text and ? one character.
      minProperties: 1
      additionalProperties: false
      properties:
        reason: {$ref: "#/components/schemas/Texts"}
        agent: {$ref: "#/components/schemas/Texts"}
        labels: {$ref: "#/components/schemas/Labels"}
        changed: {type: string, enum: ["true", "false", unknown]}
    Silence:
      type: object
      required: [id, match, by, since, until]
      properties:
        id: {type: string}
        match: {$ref: "#/components/schemas/Match"}
        reason: {type: string}
        by: {type: string}
        teams: {type: array, items: {type: string}, description: The author's when it began.}
        since: {$ref: "#/components/schemas/Time"}
        until: {$ref: "#/components/schemas/Time"}
    Decision: {type: string, enum: [continue, done, reject], description: Only continue lets the agent go on.}
    Result: {type: string, enum: [success, failed, partial, unknown]}
    Values:
      type: object
      additionalProperties: true
      description: What the person changed or filled in, by field name. The agent lays it over its own arguments.
    Problems:
      type: array
      items:
        type: object
        required: [rule, path, message]
        properties: {rule: {type: string}, path: {type: string}, message: {type: string}}
    Failure:
      type: object
      required: [errors]
      properties: {errors: {$ref: "#/components/schemas/Problems"}}
    Verdict:
      type: object
      required: [id, outcome, revision, errors, warnings, repairs]
      properties:
        id: {type: string}
        outcome: {type: string, enum: [opened, revised, duplicate, withdrawn, reported, refused]}
        revision: {type: integer}
        errors: {$ref: "#/components/schemas/Problems"}
        warnings: {$ref: "#/components/schemas/Problems"}
        repairs: {$ref: "#/components/schemas/Problems"}
    Event:
      type: object
      description: >-
        A CloudEvent whose data is a card. For handoff.withdrawn.v1 it is a handoff_id or an event_id, and for
        handoff.reported.v1 a result and a summary, with an event_id or with a handoff_id and a revision.
      required: [specversion, id, source, type, data]
      additionalProperties: true
      properties:
        specversion: {type: string, enum: ["1.0"]}
        id: {type: string}
        source: {type: string}
        type: {type: string, example: handoff.requested.v1}
        data: {type: object, additionalProperties: true}
    Card:
      type: object
      description: A card without an ask also needs current_state, reason, actions and next_steps.
      required: [goal]
      properties:
        handoff_id: {type: string, description: Another card with the same one is a revision.}
        created_at: {$ref: "#/components/schemas/Time"}
        status: {type: string, default: needs_human}
        goal: {type: string}
        done_when: {type: string}
        constraints: {$ref: "#/components/schemas/Texts"}
        current_state: {type: string}
        reason:
          type: object
          properties:
            code: {type: string}
            summary: {type: string}
            evidence: {type: string}
            hypothesis: {type: string}
            confidence: {type: string, enum: [low, medium, high]}
        actions:
          type: array
          nullable: true
          maxItems: 5000
          items:
            type: object
            properties:
              step: {type: integer}
              action: {type: string}
              operation: {type: string}
              target: {type: string}
              actor: {type: string}
              result: {$ref: "#/components/schemas/Result"}
              changed_state: {type: boolean, nullable: true, description: Null is unknown.}
              error: {type: string}
              error_class: {type: string}
              summarized: {type: boolean, description: Messages count the step and do not list it.}
        artifacts: {type: array, items: {type: object, properties: {type: {type: string}, location: {type: string}}}}
        assumptions: {$ref: "#/components/schemas/Texts"}
        next_steps: {type: array, nullable: true, items: {type: string}}
        verification: {type: string}
        do_not_repeat: {$ref: "#/components/schemas/Texts"}
        ask: {$ref: "#/components/schemas/Ask"}
        objects: {$ref: "#/components/schemas/Objects"}
        labels: {$ref: "#/components/schemas/Labels"}
        extra: {type: object, additionalProperties: true, description: The fields that a card had besides these.}
    Ask:
      type: object
      description: Approval of a call, input, or both. It needs a tool or a title, and may have 64 KiB.
      properties:
        title: {type: string}
        tool: {type: string}
        arguments: {type: object, additionalProperties: true}
        fields:
          type: object
          maxProperties: 20
          description: A flat JSON Schema for each value that the person may give, as in MCP's form elicitation.
          additionalProperties: {type: object, additionalProperties: true}
        required: {$ref: "#/components/schemas/Texts"}
        requested_by: {type: string}
        expires_after: {type: string, example: 1h}
        group: {type: string}
    Objects:
      type: array
      items:
        type: object
        required: [ref]
        properties: {ref: {type: string}, version: {type: string}, observed_at: {$ref: "#/components/schemas/Time"}}
    Snapshot:
      type: object
      description: What the pipeline established, as opposed to what the agent claims.
      required: [taken_at, time_source, received_at, agent, changed_steps, unknown_steps, fingerprint]
      properties:
        taken_at: {$ref: "#/components/schemas/Time"}
        time_source: {type: string, enum: [observed_at, created_at, event_time, received_at]}
        received_at: {$ref: "#/components/schemas/Time"}
        agent: {type: string}
        source: {type: string}
        traceparent: {type: string}
        tracestate: {type: string}
        objects: {$ref: "#/components/schemas/Objects"}
        changed_steps: {type: array, items: {type: integer}}
        unknown_steps: {type: array, items: {type: integer}}
        cause: {type: string}
        fingerprint: {type: string}
        labels: {$ref: "#/components/schemas/Labels"}
        runbook: {type: string}
        config_version: {type: string}
    Answer:
      type: object
      description: The card's agent gets note and values as they were typed, and anyone else gets them masked.
      required: [decision, note, by, at, revision]
      properties:
        decision: {$ref: "#/components/schemas/Decision"}
        note: {type: string}
        by: {type: string}
        at: {$ref: "#/components/schemas/Time"}
        revision: {type: integer}
        values: {$ref: "#/components/schemas/Values"}
        approvers: {$ref: "#/components/schemas/Texts"}
        secret_masked: {type: boolean, description: "A secret was masked, for the agent too."}
    Report:
      type: object
      required: [result, summary, at, revision]
      properties:
        result: {$ref: "#/components/schemas/Result"}
        summary: {type: string}
        at: {$ref: "#/components/schemas/Time"}
        revision: {type: integer}
    Handoff:
      type: object
      required: [id, state, revision, agent, opened_at, updated_at, card, snapshot, owner, answer]
      properties:
        id: {type: string}
        state: {type: string, enum: [open, claimed, resolved, withdrawn, expired, refused]}
        revision: {type: integer}
        agent: {type: string}
        team: {type: string}
        opened_at: {$ref: "#/components/schemas/Time"}
        updated_at: {$ref: "#/components/schemas/Time"}
        card: {nullable: true, allOf: [{$ref: "#/components/schemas/Card"}], description: Null if refused or erased.}
        snapshot: {nullable: true, allOf: [{$ref: "#/components/schemas/Snapshot"}]}
        warnings: {$ref: "#/components/schemas/Problems"}
        repairs: {$ref: "#/components/schemas/Problems"}
        masked:
          type: array
          items: {type: object, properties: {path: {type: string}, kind: {type: string}, count: {type: integer}}}
        erased: {type: boolean, description: "The card was erased, or the answer to the revision that was asked for."}
        previous: {allOf: [{$ref: "#/components/schemas/Card"}], description: "The revision before, while a revised card waits."}
        errors: {$ref: "#/components/schemas/Problems"}
        excerpt: {type: string}
        owner: {type: string}
        answer: {nullable: true, allOf: [{$ref: "#/components/schemas/Answer"}]}
        earlier_answers: {type: array, items: {$ref: "#/components/schemas/Answer"}}
        approvals_needed: {type: integer, description: How many people must approve in all.}
        approvals:
          type: array
          description: Those given so far, while the card waits.
          items: {type: object, properties: {by: {type: string}, at: {$ref: "#/components/schemas/Time"}, values: {$ref: "#/components/schemas/Values"}}}
        awaited:
          type: array
          description: How many more must approve, by team.
          items: {type: object, properties: {team: {type: string}, count: {type: integer}}}
        consumed_at: {$ref: "#/components/schemas/Time"}
        report: {$ref: "#/components/schemas/Report"}
        report_overdue: {type: boolean}
        restored_at: {type: string, format: date-time, description: The service was restored from a backup. An answer to this revision may have been lost.}
        earlier_reports: {type: array, items: {$ref: "#/components/schemas/Report"}}
        earlier_unreported:
          type: array
          description: The earlier revisions whose answers were consumed and have no report.
          items: {type: integer}
        group:
          type: array
          description: The agent's other cards whose ask has the same group, while this one waits.
          items: {type: object, properties: {id: {type: string}, title: {type: string}}}
        destinations: {$ref: "#/components/schemas/Texts"}
        undelivered: {$ref: "#/components/schemas/Texts"}
        storms: {$ref: "#/components/schemas/Texts"}
        overlaps:
          type: array
          description: Other cards that name one of this card's objects. Agents are not shown them.
          items: {type: object, properties: {ref: {type: string}, id: {type: string}, open: {type: boolean}, later_version: {type: string}}}
    Storm:
      type: object
      required: [id, destination, since, version, code, cause, owner, tally]
      properties:
        id: {type: string}
        destination: {type: string}
        since: {$ref: "#/components/schemas/Time"}
        version: {type: integer, format: int64}
        refusals: {type: boolean}
        code: {type: string}
        cause: {type: string}
        owner: {type: string}
        tally:
          type: object
          properties:
            total: {type: integer}
            unchanged: {type: integer}
            changed: {type: integer}
            unknown: {type: integer}
            waiting: {type: integer}
            unclaimed: {type: integer}
            continuable: {type: integer}
        sample: {$ref: "#/components/schemas/Handoff"}
    Counts: {type: object, additionalProperties: {type: integer}}
    Events:
      type: object
      description: Received is the sum of the rest.
      properties:
        received: {type: integer}
        opened: {type: integer}
        revised: {type: integer}
        duplicate: {type: integer}
        withdrawn: {type: integer}
        refused: {type: integer}
        reported: {type: integer}
    Waits:
      type: object
      properties: {count: {type: integer}, median_seconds: {type: number}, p90_seconds: {type: number}}
    Stats:
      type: object
      properties:
        since: {$ref: "#/components/schemas/Time"}
        until: {$ref: "#/components/schemas/Time"}
        bucket_seconds: {type: integer}
        events: {$ref: "#/components/schemas/Events"}
        reasons: {$ref: "#/components/schemas/Counts"}
        buckets:
          type: array
          items:
            type: object
            properties:
              start: {$ref: "#/components/schemas/Time"}
              events: {$ref: "#/components/schemas/Events"}
              reasons: {$ref: "#/components/schemas/Counts"}
              agents: {$ref: "#/components/schemas/Counts"}
        withdrawn_by_command: {type: integer, description: "Withdrawals that came as a call of the API, and so are not among the events."}
        time_to_claim: {$ref: "#/components/schemas/Waits"}
        time_to_answer: {$ref: "#/components/schemas/Waits"}
        agents:
          type: array
          description: Those that write the worst cards come first.
          items:
            type: object
            properties:
              agent: {type: string}
              events: {$ref: "#/components/schemas/Events"}
              repairs: {type: integer}
              warnings: {type: integer}
              faults_per_card: {type: number}
        people:
          type: array
          description: Those who answered most come first.
          items: {type: object, properties: {name: {type: string}, claims: {type: integer}, answers: {type: integer}}}
        outcomes:
          type: object
          description: What came of the approvals that were consumed in the period.
          properties:
            success: {type: integer}
            failed: {type: integer}
            partial: {type: integer}
            unknown: {type: integer}
            unreported: {type: integer}
            oldest_unreported:
              type: array
              maxItems: 100
              items:
                type: object
                properties: {id: {type: string}, revision: {type: integer}, agent: {type: string}, consumed_at: {$ref: "#/components/schemas/Time"}}
