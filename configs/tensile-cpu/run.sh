#!/bin/sh
# The CPU stand-in for Tensile: tune the one shard in /TaskDir into /ResultDir, and log to /LogDir.
set -eu
here=$(dirname "$0")
tasks=${CLUSTERBENCH_TASK_DIR:-/TaskDir}
export LOGIC_DIR="${CLUSTERBENCH_RESULT_DIR:-/ResultDir}/3_LibraryLogic"
export LOG_FILE="${CLUSTERBENCH_LOG_DIR:-/LogDir}/runlog.log"
export LC_ALL=C # for decimal points

set -- "$tasks"/*.yaml
if [ $# -ne 1 ] || [ ! -f "$1" ]; then
    echo "$tasks: no single shard is here; put exactly one *.yaml file there" | tee -a "$LOG_FILE" >&2
    exit 2
fi
mkdir -p "$LOGIC_DIR"
exec awk -f "$here/shard.awk" -f "$here/kernels.awk" -f "$here/tune.awk" <"$1"
