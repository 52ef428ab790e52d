"""A worker as the only rank of the site's `mpirun`.

Nothing lists such workers from another host, and a signal to `mpirun` kills them outright. So each has a *pulse*: a
file in the run directory that it touches while it lives. Whoever writes into that file asks the worker to end.
"""

from clusterbench.schedulers.allocation.held import MPI_HOST_FILES, SCHEDULERS_HOST_FILES

PULSE = ".pulse"  # follows the worker's mark, in the folder of logs
QUIET_SECONDS = 30  # after which other hosts take a worker for dead; this allows for clocks that differ a little
LOST_SECONDS = 120  # after which its mpirun is ended, since that would go on waiting for a host that has lost power

# $1 is the folder. Opening a file makes NFS fetch its time anew.
LIST_PULSES = f"""\
for file in "$1"/*{PULSE}; do
    {{ touched=$(date -r "$file" +%s <"$file"); }} 2>/dev/null || continue
    [ $(($(date +%s) - touched)) -gt {QUIET_SECONDS} ] || echo "${{file##*/}}"
done"""
ASK_TO_END = 'for file; do [ ! -e "$file" ] || read -r _ <"$file" || echo end >>"$file"; done'

# Makes the pulse $1. In the background: waits until no other worker from this host has the node $3, logging to $2,
# and then runs the launcher. That is ended if the worker is silent for long, or for a little while after a request.
START = f"""\
pulse=$1 node=$3 of_the_job='' last='' quiet=0
cd "${{pulse%/*}}" && : >"$pulse" && exec </dev/null >>"$2" 2>&1 || exit
# A scheduler may overlook these processes as its job ends, but it removes the job's host file.
for name in {" ".join(SCHEDULERS_HOST_FILES)}; do
    [[ ! -e ${{!name}} ]] || of_the_job=${{!name}}
done
is_asked_to_end() {{ read -r <"$pulse" || {{ [[ $of_the_job && ! -e $of_the_job ]] && echo end >>"$pulse"; }}; }}
end_if_silent() {{
    while sleep 2 && kill -0 "$1"; do
        touched=$(date -r "$pulse" +%s <"$pulse")
        [[ $touched == "$last" ]] && ((quiet += 2)) || last=$touched quiet=0
        if ((quiet > {LOST_SECONDS})) || {{ is_asked_to_end && ((quiet > 8)); }}; then
            echo "clusterbench: no sign of life from the worker on $node"
            kill "$1" && sleep 5 && kill -KILL "$1"
        fi
    done 2>/dev/null
}}
{{
    trap 'rm -f "$pulse"' EXIT
    exec {{lock}}>>"/tmp/clusterbench-$UID-$node.lock" || exit
    until flock --wait 2 "$lock"; do
        (($? == 1)) && touch -c "$pulse" && ! is_asked_to_end || exit
    done
    ! is_asked_to_end || exit
    CLUSTERBENCH_PULSE=$pulse "${{@:4}}" {{lock}}>&- &
    launcher=$!
    end_if_silent "$launcher" {{lock}}>&- &
    wait "$launcher" || echo "clusterbench: mpirun ended with status $? for the worker on $node"
    kill $! 2>/dev/null
}} &"""

# On the node. The worker's commands are no ranks, and an mpirun among them must not spread to the other nodes.
RANK = f"""\
unset "${{!OMPI_@}}" "${{!PMIX_@}}" "${{!PMI_@}}" "${{!MPI_LOCAL@}}" {" ".join(SCHEDULERS_HOST_FILES)}
for name in "${{!CLUSTERBENCH_KEPT_@}}"; do
    export "${{name#CLUSTERBENCH_KEPT_}}=${{!name}}"
    unset "$name"
done
eval "unset CLUSTERBENCH_FUNCTIONS; $CLUSTERBENCH_FUNCTIONS"
exec "$@"
"""

# One rank on the host $1, with this environment, as a job would have it. Only the names enter a command line.
# The user's own settings of Open MPI travel under other names, to tell them from those that mpirun adds.
LAUNCH = f"""\
unset {" ".join(MPI_HOST_FILES)}
for name in "${{!OMPI_@}}" "${{!PMIX_MCA_@}}"; do
    export "CLUSTERBENCH_KEPT_$name=${{!name}}"
done
CLUSTERBENCH_FUNCTIONS=$(declare -fx) # such as `module`; Hydra does not pass them on by their variables' names
export CLUSTERBENCH_FUNCTIONS
of_each_host='HOSTNAME|HOST|PWD|OLDPWD|SHLVL|_|(OMPI|PMIX|SGE|PBS|LSB|FLUX)_.*|SSH_.*'
if [[ {"".join(f"${name}" for name in SCHEDULERS_HOST_FILES)}$FLUX_URI$SLURM_JOB_ID ]]; then
    of_each_host+='|TMPDIR|TMP|.*_VISIBLE_DEVICES'
else
    export OMPI_MCA_orte_keep_fqdn_hostnames=1 PRTE_MCA_prte_keep_fqdn_hostnames=1
fi
names=()
for name in $(compgen -e); do
    [[ $name =~ ^($of_each_host)$ ]] || names+=("$name")
done
options=(-n 1 -host "$1" --bind-to none)
if [[ $(mpirun --version 2>&1) =~ Open\\ ?(MPI|RTE) ]]; then
    ((EUID)) || options+=(--allow-run-as-root)
    for name in "${{names[@]}}"; do options+=(-x "$name"); done
else
    options=(-genvlist "$(IFS=, && echo "${{names[*]}}")" "${{options[@]}}")
fi
exec mpirun "${{options[@]}}" "${{@:2}}"
"""


def launcher(node: str) -> list[str]:
    """The arguments that run a program there."""
    return ["bash", "-c", LAUNCH, "mpirun", node, "bash", "-c", RANK, "bash"]
