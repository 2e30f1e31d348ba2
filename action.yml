name: saltern
description: Check a Salt tree, and show what a pull request changes on which minions.
inputs:
  inventory:
    description: A file or folder of what grains.items prints. Without one, the configuration's is used.
  baseline:
    description: An earlier report, whose diagnostics are left out.
  strict:
    description: Also fail for warnings, and if anything is unverified.
    default: "false"
  working-directory:
    description: Where the tree or saltern.yaml is.
    default: .
  diff-against:
    description: The commit to compare with, which the checkout must have. By default, the one that the change is made on. Empty for no diff.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - name: Build saltern
      shell: bash
      run: go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -pgo=off -o "$RUNNER_TEMP/saltern" ./cmd/saltern
    - name: Check the tree
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs go through the environment, so that none can become a command.
      env:
        INVENTORY: ${{ inputs.inventory }}
        BASELINE: ${{ inputs.baseline }}
        STRICT: ${{ inputs.strict }}
        AGAINST: ${{ inputs.diff-against }}
        PULL_BASE: ${{ github.event.pull_request.base.sha }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
      run: |
        worst=0
        "$RUNNER_TEMP/saltern" check --format=github --inventory="$INVENTORY" --baseline="$BASELINE" --strict="$STRICT" || worst=$?
        # The event's base can be older than the tip that GitHub has merged with, or newer than where the branch left it.
        if [ -n "$PULL_BASE" ] && [ "$AGAINST" = "$PULL_BASE" ]; then
          if [ "$(git rev-parse --quiet --verify 'HEAD^2')" = "$PULL_HEAD" ]; then
            AGAINST='HEAD^1'
          elif fork=$(git merge-base "$PULL_BASE" HEAD); then
            AGAINST=$fork
          fi
        fi
        if [ -n "$AGAINST" ]; then
          "$RUNNER_TEMP/saltern" diff --format=markdown --inventory="$INVENTORY" -- "$AGAINST" >>"$GITHUB_STEP_SUMMARY" || worst=$(($? > worst ? $? : worst))
        fi
        exit $worst
