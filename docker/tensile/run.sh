#!/bin/bash
# Tune the one config in /TaskDir into /ResultDir, log both streams, and return Tensile's exit status.
set -u
shopt -s nullglob
tasks=${CLUSTERBENCH_TASK_DIR:-/TaskDir}
results=${CLUSTERBENCH_RESULT_DIR:-/ResultDir}
logs=${CLUSTERBENCH_LOG_DIR:-/LogDir}
bin=$(dirname "$(realpath "$0")")

# Python looks the user up by number unless USER is set, and the image may not know that number.
export USER=${USER:-tensile} PYTHONUNBUFFERED=1

tune() {
    local configs=("$tasks"/*.yaml "$tasks"/*.yml)
    if ((${#configs[@]} != 1)); then
        echo "$tasks: found ${#configs[@]} configs; put exactly one *.yaml file there"
        return 2
    fi
    # Tensile writes into its working folder, and the image's own folders belong to root.
    cd "$results" || return
    "$bin/Tensile" "${configs[0]}" "$results" --prebuilt-client="$bin/tensile_client" "$@"
}

tune "$@" 2>&1 | tee -a "$logs/runlog.log"
exit "${PIPESTATUS[0]}"
