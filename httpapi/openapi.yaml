openapi: 3.1.0
info:
  title: saltern
  version: '1'
  description: >-
    x-roles lists the roles that may use each operation; own is a minion's token, for that minion alone.
    An operator may change only the saltenvs that its token names.
    Later versions may add routes and fields, and take none away.
security: [{token: []}]
paths:
  /v1/envs:
    get:
      operationId: listEnvs
      summary: Lists the saltenvs, head against served.
      x-roles: [admin, operator, read-only, fileserver, master]
      parameters:
        - {name: master, in: query, description: The id of the Salt master whose backend asks., schema: {type: string}}
        - {name: pillar, in: query, description: Whether that master takes pillar too., schema: {type: boolean}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Status'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sync:
    post:
      operationId: sync
      summary: Fetches now, and answers when the resulting releases are served or held.
      x-roles: [admin]
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Status'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/report:
    get:
      operationId: getReport
      summary: Returns the head's report, as `saltern check --format json` prints it.
      x-roles: [admin, operator, read-only]
      parameters:
        - $ref: '#/components/parameters/saltenv'
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Report'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/diff:
    get:
      operationId: getDiff
      summary: Compares two releases of a saltenv, compiled with secrets hidden.
      x-roles: [admin, operator, read-only]
      parameters:
        - $ref: '#/components/parameters/saltenv'
        - {name: from, in: query, schema: {type: string}, description: A release or its commit. Defaults to the served one.}
        - {name: to, in: query, schema: {type: string}, description: "Defaults to the head. It may be of another saltenv, or name one."}
        - {name: format, in: query, schema: {enum: [json, text, markdown], default: json}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Diff'}}, text/plain: {}, text/markdown: {}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/hooks/{name}:
    post:
      operationId: deliverHook
      summary: Takes a forge's signed webhook, or under the name generic one that is signed as GitHub's are.
      x-roles: []
      security: []
      parameters:
        - $ref: '#/components/parameters/name'
      responses:
        '202': {description: The server will look at git and the forges}
        default: {$ref: '#/components/responses/Problem'}
  /v1/reviews/{id}:
    get:
      operationId: getReview
      summary: Returns the report that a commit status links to. The id cannot be guessed.
      x-roles: []
      security: []
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        '200': {description: OK, content: {text/plain: {}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/history:
    get:
      operationId: getHistory
      summary: Lists what a saltenv has served, newest first.
      x-roles: [admin, operator, read-only]
      parameters:
        - $ref: '#/components/parameters/saltenv'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/History'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/commits:
    get:
      operationId: getCommits
      summary: Lists the commits of a saltenv's served release, or of its head or an earlier release, in every repository.
      x-roles: [admin, operator, read-only]
      parameters:
        - $ref: '#/components/parameters/saltenv'
        - $ref: '#/components/parameters/release'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Commits'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/audit:
    get:
      operationId: getAudit
      summary: Lists the audit trail, newest first.
      x-roles: [admin, operator, read-only]
      parameters:
        - $ref: '#/components/parameters/limit'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {type: object, properties: {events: {type: array, items: {$ref: '#/components/schemas/Event'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/promote:
    post:
      operationId: promote
      summary: Serves the head. Without force, the gate must have no objection.
      x-roles: [admin, operator]
      parameters:
        - $ref: '#/components/parameters/saltenv'
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Action'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Env'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/rollback:
    post:
      operationId: rollback
      summary: Serves an earlier release, and pins it.
      x-roles: [admin, operator]
      parameters:
        - $ref: '#/components/parameters/saltenv'
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Action'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Env'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/freeze:
    post:
      operationId: freeze
      summary: Stops promotion.
      x-roles: [admin, operator]
      parameters:
        - $ref: '#/components/parameters/saltenv'
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Action'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Env'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/unfreeze:
    post:
      operationId: unfreeze
      summary: Ends a freeze or a pin.
      x-roles: [admin, operator]
      parameters:
        - $ref: '#/components/parameters/saltenv'
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Action'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Env'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/manifest:
    get:
      operationId: getManifest
      summary: Lists a saltenv's files. Its ETag is the release, so it can be polled for a new one.
      x-roles: [admin, operator, read-only, fileserver, master, minion]
      parameters:
        - $ref: '#/components/parameters/saltenv'
        - $ref: '#/components/parameters/release'
        - $ref: '#/components/parameters/wait'
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Manifest'}}}}
        '304': {description: It still has the ETag in If-None-Match}
        default: {$ref: '#/components/responses/Problem'}
  /v1/files/{path}:
    get:
      operationId: getFile
      summary: Returns a file. It takes Range, and its ETag is its SHA-256.
      x-roles: [admin, operator, read-only, fileserver, master, minion]
      parameters:
        - $ref: '#/components/parameters/path'
        - $ref: '#/components/parameters/saltenv'
        - $ref: '#/components/parameters/release'
      responses:
        '200': {description: OK, content: {application/octet-stream: {}}}
        '206': {description: The range that was asked for}
        '304': {description: It still has the ETag in If-None-Match}
        default: {$ref: '#/components/responses/Problem'}
  /v1/blobs/{sha256}:
    get:
      operationId: getBlob
      summary: Returns a state file by its hash, also from a release that was replaced lately.
      x-roles: [admin, operator, read-only, fileserver, master, minion]
      parameters:
        - $ref: '#/components/parameters/sha256'
        - $ref: '#/components/parameters/saltenv'
        - $ref: '#/components/parameters/release'
      responses:
        '200': {description: OK, content: {application/octet-stream: {}}}
        '206': {description: The range that was asked for}
        '304': {description: It still has the ETag in If-None-Match}
        default: {$ref: '#/components/responses/Problem'}
  /v1/archive:
    get:
      operationId: getArchive
      summary: Returns a release as a gzipped tar, with a folder for each saltenv that its highstate reads.
      x-roles: [admin, operator, read-only, fileserver, master, minion]
      parameters:
        - $ref: '#/components/parameters/saltenv'
        - $ref: '#/components/parameters/release'
      responses:
        '200': {description: OK, content: {application/gzip: {}}}
        '304': {description: It still has the ETag in If-None-Match}
        default: {$ref: '#/components/responses/Problem'}
  /v1/plans/{minion}:
    get:
      operationId: getPlan
      summary: Returns the served plan. The header Saltern-Release names the release of its files.
      x-roles: [admin, own]
      parameters:
        - $ref: '#/components/parameters/minion'
        - $ref: '#/components/parameters/saltenv'
        - $ref: '#/components/parameters/release'
        - $ref: '#/components/parameters/wait'
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Plan'}}}}
        '304': {description: It still has the ETag in If-None-Match}
        default: {$ref: '#/components/responses/Problem'}
    post:
      operationId: compilePlan
      summary: Compiles a plan for one run.
      x-roles: [admin, own]
      parameters:
        - $ref: '#/components/parameters/minion'
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/PlanRequest'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Plan'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/minions:
    get:
      operationId: listMinions
      summary: Lists the inventory, without grains.
      x-roles: [admin, operator, read-only]
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {type: object, properties: {minions: {type: array, items: {$ref: '#/components/schemas/Minion'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/minions/{minion}:
    get:
      operationId: getMinion
      summary: Returns a record.
      x-roles: [admin, operator, read-only, own]
      parameters:
        - $ref: '#/components/parameters/minion'
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Minion'}}}}
        default: {$ref: '#/components/responses/Problem'}
    patch:
      operationId: patchMinion
      summary: Changes a record, or makes it.
      x-roles: [admin, own]
      parameters:
        - $ref: '#/components/parameters/minion'
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/MinionPatch'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Minion'}}}}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: removeMinion
      summary: Deletes a record and its tokens.
      x-roles: [admin]
      parameters:
        - $ref: '#/components/parameters/minion'
      responses:
        '204': {description: Done}
        default: {$ref: '#/components/responses/Problem'}
  /v1/rollout:
    get:
      operationId: getRollout
      summary: Describes a saltenv's present or last rollout.
      x-roles: [admin, operator, read-only]
      parameters:
        - $ref: '#/components/parameters/saltenv'
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Rollout'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/rollout/pause:
    post:
      operationId: pauseRollout
      summary: Keeps a rollout at its stage.
      x-roles: [admin, operator]
      parameters:
        - $ref: '#/components/parameters/saltenv'
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Action'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Rollout'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/rollout/resume:
    post:
      operationId: resumeRollout
      summary: Ends a pause, or tries a rollout again that has stopped.
      x-roles: [admin, operator]
      parameters:
        - $ref: '#/components/parameters/saltenv'
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Action'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Rollout'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/rollout/advance:
    post:
      operationId: advanceRollout
      summary: Approves or skips the present stage.
      x-roles: [admin, operator]
      parameters:
        - $ref: '#/components/parameters/saltenv'
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Action'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Rollout'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/rollout/abort:
    post:
      operationId: abortRollout
      summary: Ends a rollout, and gives its minions the served release again.
      x-roles: [admin, operator]
      parameters:
        - $ref: '#/components/parameters/saltenv'
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Action'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Rollout'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/assign:
    post:
      operationId: assign
      summary: Gives a saltenv to the minions that a compound target matches.
      x-roles: [admin]
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Assignment'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Assigned'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/runs:
    post:
      operationId: noteMasterRuns
      summary: Keeps up to 200 runs of a master's minions, oldest first. One that is refused does not keep out the others.
      x-roles: [admin, master]
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/MasterRuns'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/RunsNoted'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/failures:
    get:
      operationId: listFailures
      summary: Groups what failed in the minions' last highstates, with its causes. Without saltenv or minion, it covers all.
      x-roles: [admin, operator, read-only]
      parameters:
        - $ref: '#/components/parameters/saltenv'
        - {name: minion, in: query, schema: {type: string}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Failures'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/drift:
    get:
      operationId: getDrift
      summary: Groups the states that tests would change, and those that change in every run. Without saltenv, it covers all.
      x-roles: [admin, operator, read-only]
      parameters:
        - $ref: '#/components/parameters/saltenv'
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Drift'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/minions/{minion}/runs:
    get:
      operationId: listRuns
      summary: Lists a minion's latest runs, newest first.
      x-roles: [admin, operator, read-only, own]
      parameters:
        - $ref: '#/components/parameters/minion'
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Runs'}}}}
        default: {$ref: '#/components/responses/Problem'}
    post:
      operationId: noteRun
      summary: Adds a run to a minion's history.
      x-roles: [admin, own]
      parameters:
        - $ref: '#/components/parameters/minion'
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Run'}}}}
      responses:
        '204': {description: Done}
        default: {$ref: '#/components/responses/Problem'}
  /v1/minions/{minion}/mine:
    post:
      operationId: queryMine
      summary: Answers a minion's mine.get.
      x-roles: [admin, own]
      parameters:
        - $ref: '#/components/parameters/minion'
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/MineQuery'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/MineData'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/minions/{minion}/explain:
    get:
      operationId: explain
      summary: Says why a minion gets a state, with secrets hidden.
      x-roles: [admin, operator, read-only]
      parameters:
        - $ref: '#/components/parameters/minion'
        - $ref: '#/components/parameters/saltenv'
        - $ref: '#/components/parameters/release'
        - {name: state, in: query, required: true, schema: {type: string}, description: An ID or a name.}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Explanations'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/minions/{minion}/graph:
    get:
      operationId: getGraph
      summary: Returns a minion's requisite graph.
      x-roles: [admin, operator, read-only]
      parameters:
        - $ref: '#/components/parameters/minion'
        - $ref: '#/components/parameters/saltenv'
        - $ref: '#/components/parameters/release'
        - {name: format, in: query, schema: {enum: [json, dot, mermaid], default: json}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Graph'}}, text/plain: {}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/who:
    get:
      operationId: who
      summary: Lists the minions that something reaches, or the files that reach none.
      x-roles: [admin, operator, read-only]
      parameters:
        - $ref: '#/components/parameters/saltenv'
        - {name: kind, in: query, required: true, schema: {enum: [sls, state, file, pillar, target, unreached]}}
        - {name: subject, in: query, schema: {type: string}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Reach'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/enrol:
    post:
      operationId: enrol
      summary: Trades a join token for a minion's own. A master's token with the grant enrols admits any name, and is not spent.
      x-roles: [join, enrols]
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Enrolment'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Token'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/pillar:
    get:
      operationId: getPillar
      summary: Lists the sources of a release's pillar. It needs a token with the grant reads_pillar, which no role has by itself.
      x-roles: [reads_pillar]
      parameters:
        - $ref: '#/components/parameters/saltenv'
        - $ref: '#/components/parameters/release'
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Pillar'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/pillar/{snapshot}:
    get:
      operationId: listPillarFiles
      summary: Lists the files of one of those sources.
      x-roles: [reads_pillar]
      parameters:
        - {name: snapshot, in: path, required: true, schema: {type: string}}
        - $ref: '#/components/parameters/saltenv'
        - $ref: '#/components/parameters/release'
      responses:
        '200': {description: OK, content: {application/json: {schema: {properties: {files: {$ref: '#/components/schemas/Manifest/properties/files'}}}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/pillar/{snapshot}/{sha256}:
    get:
      operationId: getPillarFile
      summary: Gives one of those files, as it is in git.
      x-roles: [reads_pillar]
      parameters:
        - {name: snapshot, in: path, required: true, schema: {type: string}}
        - {name: sha256, in: path, required: true, schema: {type: string}}
        - $ref: '#/components/parameters/saltenv'
        - $ref: '#/components/parameters/release'
      responses:
        '200': {description: OK, content: {application/octet-stream: {}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/export:
    post:
      operationId: export
      summary: Takes a Salt master's grains, pillar and mine data.
      x-roles: [admin, master]
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Export'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Imported'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/import:
    post:
      operationId: importMinions
      summary: Takes what Salt prints for grains.items or pillar.items, as JSON or YAML.
      x-roles: [admin]
      parameters:
        - $ref: '#/components/parameters/kind'
      requestBody: {required: true, content: {application/json: {}, application/yaml: {}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Imported'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/tokens:
    get:
      operationId: listTokens
      summary: Lists the tokens, without their secrets.
      x-roles: [admin]
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {type: object, properties: {tokens: {type: array, items: {$ref: '#/components/schemas/Token'}}}}
        default: {$ref: '#/components/responses/Problem'}
    post:
      operationId: createToken
      summary: Makes a token, and shows its secret once.
      x-roles: [admin]
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Token'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Token'}}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/tokens/{name}:
    delete:
      operationId: revokeToken
      summary: Revokes a token.
      x-roles: [admin]
      parameters:
        - $ref: '#/components/parameters/name'
      responses:
        '204': {description: Done}
        default: {$ref: '#/components/responses/Problem'}
  /v1/backup:
    get:
      operationId: getBackup
      summary: Returns the durable store, encrypted with the secret key.
      x-roles: [admin]
      responses:
        '200': {description: OK, content: {application/octet-stream: {}}}
        default: {$ref: '#/components/responses/Problem'}
  /metrics:
    get:
      operationId: getMetrics
      summary: Returns Prometheus metrics.
      x-roles: [admin, operator, read-only]
      responses:
        '200': {description: OK, content: {text/plain: {}}}
        default: {$ref: '#/components/responses/Problem'}
  /healthz:
    get:
      operationId: getHealth
      summary: Answers while the process does.
      x-roles: []
      security: []
      responses:
        '200': {description: OK, content: {text/plain: {}}}
        default: {$ref: '#/components/responses/Problem'}
  /readyz:
    get:
      operationId: getReadiness
      summary: Answers 200 once there is a release to serve.
      x-roles: []
      security: []
      responses:
        '200': {description: OK, content: {text/plain: {}}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/openapi.yaml:
    get:
      operationId: getOpenAPI
      summary: Returns this document.
      x-roles: []
      security: []
      responses:
        '200': {description: OK, content: {application/yaml: {}}}
        default: {$ref: '#/components/responses/Problem'}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  responses:
    Problem:
      description: An error, as RFC 9457 has it
      content: {application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}}
  parameters:
    saltenv: {name: saltenv, in: query, schema: {type: string}, description: "Defaults to the minion's own, else base."}
    release: {name: release, in: query, schema: {type: string}, description: Reads from this release instead of the served one.}
    wait: {name: wait, in: query, schema: {type: string}, description: "Holds a request with If-None-Match until there is a change, for up to 10m."}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 100}}
    kind: {name: kind, in: query, schema: {enum: [grains, pillar], default: grains}}
    path: {name: path, in: path, required: true, schema: {type: string}, description: It may hold slashes.}
    sha256: {name: sha256, in: path, required: true, schema: {type: string}}
    minion: {name: minion, in: path, required: true, schema: {type: string}}
    name: {name: name, in: path, required: true, schema: {type: string}}
  schemas:
    Problem:
      type: object
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        detail: {type: string}
    Status:
      type: object
      properties:
        envs: {type: array, items: {$ref: '#/components/schemas/Env'}}
        last_fetch: {type: string, format: date-time}
        fetch_error: {type: string}
        warnings: {type: array, items: {type: string}}
        errors: {type: array, items: {type: string}}
        building: {type: array, items: {properties: {saltenv: {type: string}, preview: {type: boolean}, done: {type: integer}, total: {type: integer}, started: {type: string}}}}
        cluster: {properties: {replica: {type: string}, holder: {type: string}, holds_lease: {type: boolean}, connected: {type: boolean}, problem: {type: string}}}
        export: {type: object, properties: {minions: {type: integer}, last: {type: string, format: date-time}, oldest: {type: string, format: date-time}}}
        stranded: {description: The number of minions of each saltenv that has some assigned but does not exist., additionalProperties: {type: integer}}
    Env:
      type: object
      properties:
        name: {type: string}
        head: {type: string}
        served: {type: string}
        head_release: {type: string}
        served_release: {type: string}
        state: {enum: [current, checking, held, rolling-out]}
        hold: {$ref: '#/components/schemas/Hold'}
        freeze: {$ref: '#/components/schemas/Freeze'}
        minions: {type: integer}
        group: {type: array, items: {type: string}}
        rollout: {type: string, description: "Where its rollout stands, while there is one."}
        failing: {type: integer, description: Its minions whose last highstate did not succeed.}
        plans:
          description: How the served release compiles for the saltenv's minions.
          properties: {ok: {type: integer}, assumed: {type: integer}, incomplete: {type: integer}, failed: {type: integer}}
    Hold:
      type: object
      properties:
        reason: {enum: [errors, emptied, deleted, group, manual, frozen, queued, rollout]}
        detail: {type: string}
        errors: {type: array, items: {$ref: '#/components/schemas/Diagnostic'}}
    Freeze:
      type: object
      properties:
        pinned: {type: boolean}
        by: {type: string}
        why: {type: string}
        at: {type: string, format: date-time}
    Promotion:
      type: object
      properties:
        release: {type: string}
        commit: {type: string}
        action: {type: string}
        by: {type: string}
        why: {type: string}
        at: {type: string, format: date-time}
    Commits:
      type: object
      properties:
        release: {type: string}
        commits: {type: array, items: {$ref: '#/components/schemas/Commit'}}
    Commit:
      type: object
      properties:
        repository: {type: string}
        id: {type: string}
        subject: {type: string}
        author: {type: string}
        at: {type: string, format: date-time}
        saltenvs: {type: array, items: {type: string}}
        pillarenvs: {type: array, items: {type: string}}
    Action:
      type: object
      properties:
        saltenv: {type: string}
        release: {type: string}
        force: {type: boolean}
        stage: {type: integer, description: The one that an advance expects to pass.}
        why: {type: string}
    Event:
      type: object
      properties:
        at: {type: string, format: date-time}
        by: {type: string}
        action: {type: string}
        subject: {type: string}
        detail: {type: string}
        why: {type: string}
    Manifest:
      type: object
      properties:
        options: {type: object, description: "The settings that a master would hand to a minion, such as jinja_env."}
        release: {type: string}
        saltenv: {type: string}
        commit: {type: string}
        files: {type: array, items: {$ref: '#/components/schemas/File'}}
        empty_dirs: {type: array, items: {type: string}}
    File:
      type: object
      properties:
        path: {type: string}
        mode: {type: string}
        size: {type: integer}
        sha256: {type: string}
        link: {type: string}
    Plan:
      type: object
      properties:
        status: {enum: [ok, failed, incomplete, assumed]}
        digest: {type: string}
        states: {type: array, items: {type: object}}
        run_order: {type: array, items: {type: string}}
        partial_states: {type: array, items: {type: object}, description: What is known of an incomplete plan's states. They are never to be applied.}
        partial_run_order: {type: array, items: {type: string}}
        pillar: {type: object}
        files: {type: array, items: {$ref: '#/components/schemas/PlanFile'}}
        facts: {type: array, items: {$ref: '#/components/schemas/Call'}}
        pending: {type: array, items: {$ref: '#/components/schemas/Call'}}
        diagnostics: {type: array, items: {$ref: '#/components/schemas/Diagnostic'}}
    PlanFile:
      type: object
      properties:
        saltenv: {type: string}
        path: {type: string}
        sha256: {type: string}
    Call:
      type: object
      properties:
        site: {type: string}
        function: {type: string}
        args: {type: array, items: {}}
        kwargs: {type: object}
        value: {}
    PlanRequest:
      type: object
      properties:
        test: {type: boolean, description: What templates see as opts.test.}
        exact:
          type: boolean
          description: >-
            Gives each call a site and a fact of its own, writes what JSON lacks as {"__saltern__": KIND, "value": DATA},
            and names the saltenvs that the top file matched in Saltern-Saltenv headers.
        saltenv: {type: string}
        release: {type: string}
        sls: {type: array, items: {type: string}}
        pillar: {type: object}
        facts: {type: array, items: {$ref: '#/components/schemas/Call'}}
    Report:
      type: object
      properties:
        verdict: {enum: [passed, failed, unverified, assumed]}
        summary: {$ref: '#/components/schemas/Summary'}
        diagnostics: {type: array, items: {$ref: '#/components/schemas/Diagnostic'}}
        unchecked: {$ref: '#/components/schemas/Unchecked'}
        emptied: {type: array, items: {type: string}, description: The minions that the head would leave without states or pillar.}
        change:
          description: What the release keeps from being checked, against the one that was served before it.
          properties:
            unchecked: {$ref: '#/components/schemas/Unchecked'}
            incomplete: {type: array, items: {type: string}}
    Summary:
      type: object
      properties:
        minions: {type: integer}
        ok: {type: integer}
        failed: {type: integer}
        incomplete: {type: integer}
        assumed: {type: integer}
        errors: {type: integer}
        warnings: {type: integer}
        notes: {type: integer}
        possible: {type: integer, description: The warnings that are possible errors.}
        known: {type: integer}
    Unchecked:
      type: array
      items: {properties: {file: {type: string}, reason: {type: string}}}
    Diagnostic:
      type: object
      properties:
        severity: {enum: [error, warning, note]}
        code: {type: string}
        possible: {type: boolean, description: An error that is not certain. It is a warning that holds a push.}
        file: {type: string}
        line: {type: integer}
        column: {type: integer}
        label: {type: string}
        repository: {type: string, description: Absent for a folder and for the first of gitfs_remotes.}
        saltenv: {type: string, description: Present where the compile has read several files of this name.}
        pillarenv: {type: string}
        message: {type: string}
        hint: {type: string}
        source: {type: string}
        state: {type: string}
        variants: {type: array, items: {type: string}}
        related: {type: array, items: {$ref: '#/components/schemas/Place'}}
        chain: {type: array, items: {$ref: '#/components/schemas/Place'}}
        minions: {type: array, items: {type: string}}
    Place:
      type: object
      properties:
        file: {type: string}
        line: {type: integer}
        column: {type: integer}
        label: {type: string}
        repository: {type: string, description: Absent for a folder and for the first of gitfs_remotes.}
        saltenv: {type: string, description: Present where the compile has read several files of this name.}
        pillarenv: {type: string}
    Minion:
      type: object
      properties:
        id: {type: string}
        saltenv: {type: string}
        grains: {type: object}
        operator_grains: {type: object}
        has_pillar: {type: boolean}
        has_facts: {type: boolean}
        updated: {type: string, format: date-time}
        enrolled: {type: boolean}
        last_run: {$ref: '#/components/schemas/Run'}
        last_highstate: {$ref: '#/components/schemas/Run'}
        applied: {type: string, description: The release of its last highstate that succeeded.}
        cached: {type: string, format: date-time, description: When the master that last sent its data had got it.}
        pinned: {type: boolean, description: Its highstate reads only the top file of its saltenv.}
        pillarenv: {type: string}
    Run:
      type: object
      properties:
        at: {type: string, format: date-time}
        outcome: {enum: [succeeded, failed, refused]}
        reason: {type: string}
        release: {type: string}
        test: {type: boolean}
        partial: {type: boolean}
        succeeded: {type: integer}
        changed: {type: integer}
        failed: {type: integer}
        seconds: {type: number}
        failures: {type: array, items: {type: string}}
        plan_failed: {type: boolean, description: It was refused for a fault of its plan.}
        from_master: {type: boolean, readOnly: true}
        states: {type: array, maxItems: 500, items: {$ref: '#/components/schemas/StateResult'}, description: Those that failed or changed.}
    StateResult:
      properties:
        id: {type: string}
        function: {type: string}
        name: {type: string}
        sls: {type: string}
        comment: {type: string}
        failed: {type: boolean}
        blocked: {type: boolean, description: It failed because a state that it requires did.}
        changed: {type: boolean}
        file: {type: string, readOnly: true}
        line: {type: integer, readOnly: true}
        failed_before: {type: boolean, readOnly: true}
    Runs:
      type: object
      properties:
        runs: {type: array, items: {$ref: '#/components/schemas/Run'}}
    MasterRuns:
      type: object
      properties:
        runs: {type: array, items: {description: A Run with its minion., properties: {minion: {type: string}}}}
    RunsNoted:
      type: object
      properties:
        noted: {type: integer}
        refused: {type: array, items: {type: string}}
    Failures:
      type: object
      properties:
        failures: {type: array, items: {$ref: '#/components/schemas/Failure'}}
    Failure:
      $ref: '#/components/schemas/StateResult'
      properties:
        release: {type: string}
        minions: {type: array, items: {type: string}}
        causes: {type: array, items: {$ref: '#/components/schemas/Cause'}}
    Cause:
      type: object
      properties:
        kind: {enum: [added, changed, file, requisite, unchanged, failed-before, unknown]}
        detail: {type: string}
        minions: {type: array, items: {type: string}}
        file: {type: string}
        line: {type: integer}
        commit: {type: string}
        author: {type: string}
        subject: {type: string}
    Rollout:
      type: object
      properties:
        saltenv: {type: string}
        release: {type: string}
        commit: {type: string}
        from: {type: string, description: The release that the other minions have.}
        state: {enum: [preparing, running, passed, halted, completed, rolled-back, aborted, replaced]}
        paused: {type: boolean}
        summary: {type: string}
        started: {type: string, format: date-time}
        ended: {type: string, format: date-time}
        changed: {type: integer, description: The minions whose plans differ.}
        untried: {type: array, items: {type: string}}
        stages: {type: array, items: {$ref: '#/components/schemas/Stage'}}
        failures: {type: array, items: {$ref: '#/components/schemas/Failure'}}
    Stage:
      type: object
      properties:
        label: {type: string}
        state: {enum: [pending, waiting, soaking, approval, passed, stopped]}
        until: {type: string, format: date-time}
        minions: {type: array, items: {type: string}}
        tolerance: {type: integer, description: How many may stay silent.}
        good: {type: array, items: {type: string}}
        failed: {type: array, items: {type: string}}
        waiting: {type: array, items: {type: string}}
    Assignment:
      type: object
      properties:
        target: {type: string}
        saltenv: {type: string}
    Assigned:
      type: object
      properties:
        minions: {type: array, items: {$ref: '#/components/schemas/Minion'}}
    Drift:
      type: object
      properties:
        minions: {type: integer}
        tested: {type: integer}
        would_change: {type: array, items: {$ref: '#/components/schemas/DriftedState'}}
        always_change: {type: array, items: {$ref: '#/components/schemas/DriftedState'}}
    DriftedState:
      $ref: '#/components/schemas/StateResult'
      properties:
        minions: {type: array, items: {type: string}}
    History:
      type: object
      properties:
        history: {type: array, items: {$ref: '#/components/schemas/Promotion'}}
        builds:
          type: array
          items: {properties: {release: {type: string}, commit: {type: string}, at: {type: string}, held: {type: boolean}, errors: {type: integer}, seconds: {type: number}, emptied: {type: integer}}}
    State:
      properties:
        id: {type: string}
        possible: {type: boolean, description: Only some answers give the minion this state.}
        function: {type: string}
        name: {type: string}
        sls: {type: string}
        saltenv: {type: string}
        file: {type: string}
        line: {type: integer}
        column: {type: integer}
        repository: {type: string}
    Explanations:
      type: object
      properties:
        states:
          type: array
          items:
            $ref: '#/components/schemas/State'
            properties:
              runs: {type: integer}
              arguments: {type: array, items: {properties: {key: {type: string}, value: {type: string}}}}
              chain: {type: array, items: {$ref: '#/components/schemas/Place'}}
              changes: {type: array, items: {$ref: '#/components/schemas/Place'}}
              reads:
                type: array
                items:
                  properties:
                    from: {enum: [grains, pillar]}
                    key: {type: string}
                    value: {type: string}
                    by: {type: string}
                    set_by: {type: array, items: {$ref: '#/components/schemas/Place'}}
    Graph:
      type: object
      properties:
        minion: {type: string}
        status: {enum: [ok, failed, incomplete, assumed]}
        states: {type: array, items: {$ref: '#/components/schemas/State'}}
        edges: {type: array, items: {properties: {from: {type: integer}, to: {type: integer}, requisite: {type: string}}}}
        truncated: {type: boolean}
    Reach:
      type: object
      properties:
        minions: {type: array, items: {type: string}}
        total: {type: integer}
        unverified: {type: array, items: {type: string}}
        files: {type: array, items: {type: string}}
        unreached: {type: array, items: {properties: {name: {type: string}, repository: {type: string}, is_pillar: {type: boolean}}}}
        elsewhere: {type: integer, description: "The minions that were left out, since they are assigned to other saltenvs."}
        meant: {type: string, description: A likely spelling of a subject that reaches nobody.}
    Enrolment:
      type: object
      properties:
        minion: {type: string}
        secret_sha256: {type: string, description: The hash of the secret that the agent has made for itself.}
    MineQuery:
      type: object
      properties:
        target: {type: [string, array]}
        matcher: {type: string, default: glob}
        functions: {type: array, items: {type: string}}
    MineData: {type: object, description: Each function's data by minion., additionalProperties: {type: object}}
    Pillar:
      type: object
      properties:
        release: {type: string}
        layers: {$ref: '#/components/schemas/PillarLayers'}
        pillarenvs: {description: Other layers for the minions that set one of these pillarenvs., additionalProperties: {$ref: '#/components/schemas/PillarLayers'}}
    PillarLayers:
      description: The environments of pillar_roots, and then that of each git remote.
      type: array
      items: {type: array, items: {properties: {name: {type: string}, snapshot: {type: string}}}}
    Export:
      type: object
      properties:
        master: {type: string, description: The master's id.}
        accepted: {type: array, items: {type: string}, description: All the minions whose keys it has. The others that it had exported are removed.}
        minions:
          additionalProperties:
            properties:
              grains: {type: object}
              pillar: {type: [object, 'null']}
              mine: {type: object}
              cached: {type: string, format: date-time}
              environments: {properties: {saltenv: {type: string}, pillarenv: {type: string}}}
    MinionPatch:
      type: object
      properties:
        mine: {type: object}
        grains: {type: object}
        facts: {type: array, items: {$ref: '#/components/schemas/Call'}}
        operator_grains: {type: [object, 'null']}
        pillar: {type: [object, 'null']}
        saltenv: {type: string}
        pinned: {type: boolean, description: For a minion of the usual saltenv. Setting saltenv clears it.}
        pillarenv: {type: string, description: An empty one removes the option.}
    Imported:
      type: object
      properties:
        added: {type: integer}
        changed: {type: integer}
        removed: {type: integer}
        warnings: {type: array, items: {type: string}}
    Token:
      type: object
      properties:
        name: {type: string}
        role: {enum: [admin, operator, read-only, fileserver, master, minion, join]}
        expires: {type: string, format: date-time}
        minion: {type: string}
        created: {type: string, format: date-time}
        secret: {type: string}
        reads_pillar: {type: boolean, description: A grant for the roles master and fileserver.}
        enrols: {type: boolean, description: A grant for the role master.}
        saltenvs: {type: string, description: "An operator's, as names or globs with commas between them."}
    Diff:
      type: object
      properties:
        minions: {type: integer}
        groups: {type: array, items: {$ref: '#/components/schemas/Group'}}
        unverified: {type: array, items: {type: string}}
        emptied: {type: array, items: {type: string}}
        unchecked: {$ref: '#/components/schemas/Unchecked'}
        assumed: {type: array, items: {type: string}, description: The minions whose plans rest on an assumed answer.}
        incomplete: {type: array, items: {type: string}, description: The minions whose plans were complete and no longer are.}
        new_errors: {type: array, items: {$ref: '#/components/schemas/Diagnostic'}}
        old_errors: {type: array, items: {$ref: '#/components/schemas/Diagnostic'}}
        fixed_errors: {type: array, items: {$ref: '#/components/schemas/Diagnostic'}}
        new_warnings: {type: array, items: {$ref: '#/components/schemas/Diagnostic'}}
        notes: {type: array, items: {type: string}}
    Group:
      type: object
      properties:
        minions: {type: array, items: {type: string}}
        before: {type: string}
        after: {type: string}
        added: {type: array, items: {$ref: '#/components/schemas/StateChange'}}
        removed: {type: array, items: {$ref: '#/components/schemas/StateChange'}}
        changed: {type: array, items: {$ref: '#/components/schemas/StateChange'}}
        moved: {type: array, items: {$ref: '#/components/schemas/Move'}}
        files: {type: array, items: {$ref: '#/components/schemas/FileChange'}}
    StateChange:
      type: object
      properties:
        id: {type: string}
        function: {type: string}
        name: {type: string}
        arguments: {type: array, items: {$ref: '#/components/schemas/Argument'}}
    Argument:
      type: object
      properties:
        path: {type: string}
        before: {type: string}
        after: {type: string}
    Move:
      type: object
      properties:
        id: {type: string}
        after: {type: string}
    FileChange:
      type: object
      properties:
        path: {type: string}
        diff: {type: string}
