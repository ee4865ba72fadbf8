name: retake
description: Installs retake, turns user namespaces on, runs the scenarios or one shard of them, and uploads the reports
branding: {icon: terminal, color: gray-dark}

inputs:
  args:
    description: Paths and flags for `retake test`, quoted as for a shell
    default: ""
  shard:
    description: The part to run, as I/N
    default: ""
  timings:
    description: A JSON report of an earlier run, to balance the shards by. It is passed over where it does not exist.
    default: ""
  working-directory:
    description: The folder to run in
    default: "."
  package:
    description: A tarball from `./dev package` to install. Without it, retake is built from this action's source, and cached.
    default: ""
  artifact:
    description: The name of the uploaded reports, to which the shard's number is added. Empty uploads nothing.
    default: retake-report
  test:
    description: "`false` only installs retake"
    default: "true"

outputs:
  report:
    description: The path of the JSON report
    value: ${{ steps.test.outputs.report }}

runs:
  using: composite
  steps:
    - id: source
      if: inputs.package == ''
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/packaging/action/cache-key.sh"
    - id: cache
      if: inputs.package == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/retake
        key: ${{ steps.source.outputs.key }}
    - shell: bash
      env:
        PACKAGE: ${{ inputs.package }}
      run: bash "$GITHUB_ACTION_PATH/packaging/action/install.sh"
    # Saved here, because a job whose tests fail saves no cache at its end.
    - if: inputs.package == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/retake
        key: ${{ steps.source.outputs.key }}
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/packaging/action/namespaces.sh"
    - id: test
      if: inputs.test == 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGS: ${{ inputs.args }}
        SHARD: ${{ inputs.shard }}
        TIMINGS: ${{ inputs.timings }}
      run: bash "$GITHUB_ACTION_PATH/packaging/action/test.sh"
    - if: always() && inputs.artifact != '' && steps.test.outputs.folder != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}${{ steps.test.outputs.suffix }}
        path: ${{ steps.test.outputs.folder }}
        overwrite: true
