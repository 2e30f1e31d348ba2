# Checks a Salt tree in merge requests and on the default branch, and shows a merge request's plan diff.
variables:
  SALTERN_VERSION: latest
  SALTERN_INVENTORY: inventory.json

.saltern:
  image: golang:1.26
  before_script:
    - go install -pgo=off "github.com/saltern/saltern/cmd/saltern@$SALTERN_VERSION"

saltern check:
  extends: .saltern
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - saltern check --inventory="$SALTERN_INVENTORY" --format=gitlab >saltern-quality.json || true
    - saltern check --inventory="$SALTERN_INVENTORY"
  artifacts:
    when: always
    reports:
      codequality: saltern-quality.json

saltern diff:
  extends: .saltern
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    - saltern diff --inventory="$SALTERN_INVENTORY" "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
