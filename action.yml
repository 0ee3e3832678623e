name: Rollcall
description: Test whether a workload controller's rollouts recover without a human, and stay safe meanwhile.
inputs:
  target:
    description: Built-in targets or target files, one to a line. Empty runs the default targets.
  scenario:
    description: Scenario names, globs or files, one to a line. Empty runs them all.
  cluster:
    description: auto, kind, local or existing.
    default: local
  shard:
    description: The part of the selection to run, as I/N.
  args:
    description: More arguments for `rollcall run`, one to a line.
  out:
    description: The folder for the report.
    default: _artifacts
  artifact-name:
    description: The name of the uploaded report. Each job of a matrix needs its own.
    default: rollcall
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - id: key
      shell: bash
      env:
        INPUTS: ${{ inputs.target }} ${{ inputs.cluster }} ${{ inputs.args }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        hash=$({ echo "$INPUTS"; cat go.sum fixtures/targets/* clusters/programs/*.go; } | shasum -a 256 | cut -c1-16)
        echo "hash=$hash" >>"$GITHUB_OUTPUT"
        echo "build=$(go env GOCACHE)" >>"$GITHUB_OUTPUT"
    - uses: actions/cache@v4
      with:
        path: |
          ${{ runner.temp }}/rollcall-cache
          ${{ steps.key.outputs.build }}
        key: rollcall-${{ runner.os }}-${{ runner.arch }}-${{ steps.key.outputs.hash }}
        restore-keys: rollcall-${{ runner.os }}-${{ runner.arch }}-
    - shell: bash
      env:
        ROLLCALL_CACHE: ${{ runner.temp }}/rollcall-cache
        TARGET: ${{ inputs.target }}
        SCENARIO: ${{ inputs.scenario }}
        CLUSTER: ${{ inputs.cluster }}
        SHARD: ${{ inputs.shard }}
        MORE: ${{ inputs.args }}
        OUT: ${{ inputs.out }}
      run: |
        CGO_ENABLED=0 go -C "$GITHUB_ACTION_PATH" build -o "$RUNNER_TEMP/rollcall" ./cmd/rollcall
        args=(--cluster "$CLUSTER" --out "$OUT")
        add() { while IFS= read -r line; do if [[ -n $line ]]; then args+=("$1$line"); fi; done <<<"$2"; }
        add --target= "$TARGET"
        add --scenario= "$SCENARIO"
        add --shard= "$SHARD"
        add "" "$MORE"
        "$RUNNER_TEMP/rollcall" run "${args[@]}"
    - if: always()
      shell: bash
      env:
        OUT: ${{ inputs.out }}
      run: if [[ -f $OUT/report.md ]]; then cat "$OUT/report.md" >>"$GITHUB_STEP_SUMMARY"; fi
    - if: always()
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ inputs.out }}
        if-no-files-found: ignore
