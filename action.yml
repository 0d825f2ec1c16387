name: layoutfuzz
description: Fuzz a Triton build on the CPU, and fail on what a baseline does not have.
branding:
  icon: grid
  color: blue

inputs:
  target:
    description: The GPU to compile for, such as sm90 or gfx942. The runner needs none.
    default: sm90
  triton:
    description: The build to test, as a release or a folder. The default is the Triton that layoutfuzz installs.
    default: ""
  baseline:
    description: A release or a folder. Only failures that it does not have count. Without it, the corpus decides.
    default: ""
  time:
    description: The budget, such as 90s or 10m. With neither this nor cases it is 60s.
    default: ""
  cases:
    description: The budget as a number of cases.
    default: ""
  seed:
    description: Picks the cases. The default is at random.
    default: ""
  language:
    description: gluon, triton or both. The default is both.
    default: ""
  ops:
    description: The operations to try, with commas between them. The default is all.
    default: ""
  corpus:
    description: A folder of your own accepted entries. It is copied, and never changed.
    default: ""
  python:
    description: The Python to use, 3.11 or later. It must be the one that a Triton folder was built for.
    default: python3
  artifact:
    description: The name to upload the findings and reports under. Each job of a matrix needs its own.
    default: ""

outputs:
  status:
    description: The exit status of the run, 0 when all is well and 1 for a new failure.
    value: ${{ steps.fuzz.outputs.status }}
  folder:
    description: Holds findings/, report.html, result.json and junit.xml.
    value: ${{ steps.fuzz.outputs.folder }}

runs:
  using: composite
  steps:
    # In an environment of its own, so that pip cannot replace the Triton under test.
    - id: install
      name: Install layoutfuzz
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        home=$(mktemp -d "$RUNNER_TEMP/layoutfuzz.XXXXXX")
        "$PYTHON" -m venv "$home/venv"
        "$home/venv/bin/python" -m pip install --quiet --disable-pip-version-check \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
        echo "command=$home/venv/bin/layoutfuzz" >> "$GITHUB_OUTPUT"

    - id: fuzz
      name: Fuzz
      shell: bash
      env:
        COMMAND: ${{ steps.install.outputs.command }}
        TARGET: ${{ inputs.target }}
        TRITON: ${{ inputs.triton }}
        BASELINE: ${{ inputs.baseline }}
        BUDGET: ${{ inputs.time }}
        CASES: ${{ inputs.cases }}
        SEED: ${{ inputs.seed }}
        KERNEL_LANGUAGE: ${{ inputs.language }}
        OPS: ${{ inputs.ops }}
        CORPUS: ${{ inputs.corpus }}
      run: |
        folder=$(mktemp -d "$RUNNER_TEMP/layoutfuzz-result.XXXXXX")
        echo "folder=$folder" >> "$GITHUB_OUTPUT"
        if [ -n "$CORPUS" ]; then cp -R -- "$CORPUS/." "$folder/findings"; fi
        options=()
        for option in "target=$TARGET" "triton=$TRITON" "baseline=$BASELINE" "time=$BUDGET" "cases=$CASES" \
            "seed=$SEED" "language=$KERNEL_LANGUAGE" "ops=$OPS"; do
          if [ -n "${option#*=}" ]; then options+=("--$option"); fi
        done
        # What a compiler prints must not be taken for a workflow command.
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$token"
        status=0
        "$COMMAND" --no-config run "${options[@]}" --corpus "$folder/findings" --json "$folder/result.json" \
          --junit "$folder/junit.xml" --html "$folder/report.html" 2>&1 || status=$?
        echo "::$token::"
        echo "status=$status" >> "$GITHUB_OUTPUT"

    - name: Write the job summary
      shell: bash
      env:
        COMMAND: ${{ steps.install.outputs.command }}
        FOLDER: ${{ steps.fuzz.outputs.folder }}
      run: |
        if [ -f "$FOLDER/result.json" ]; then
          "$COMMAND" --no-config report --result "$FOLDER/result.json" --markdown "$FOLDER/summary.md"
          cat "$FOLDER/summary.md" >> "$GITHUB_STEP_SUMMARY"
        else
          echo "## layoutfuzz: the run did not finish, and the log says why" >> "$GITHUB_STEP_SUMMARY"
        fi

    - name: Upload the findings
      if: ${{ !cancelled() && steps.fuzz.outputs.folder }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact || format('layoutfuzz-{0}', inputs.target) }}
        path: ${{ steps.fuzz.outputs.folder }}
        if-no-files-found: ignore

    - name: Give the verdict
      shell: bash
      env:
        STATUS: ${{ steps.fuzz.outputs.status }}
      run: exit "$STATUS"
