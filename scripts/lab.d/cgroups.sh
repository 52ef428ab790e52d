# shellcheck shell=bash
# Part of scripts/lab: cgroups. With LAB_CGROUPS, each host runs in new groups, which its cgroup namespace shows as
# the root. So its Slurm and its Docker can change nothing else.

CGROUP_LIST=$LAB_DIR/cgroups # the lab's top groups, one per line; each host has a child in each
V1_CONTROLLERS=(freezer cpuset devices memory)
# Slurm 22.05 overlooks the last controller that the kernel lists. Without pids, that would be memory.
V2_CONTROLLERS=(cpu memory pids)

has_cgroup_v2() { [[ -f /sys/fs/cgroup/cgroup.controllers ]]; }

has_cpusets() { ! has_cgroup_v2 || [[ $(</sys/fs/cgroup/cgroup.controllers) == *cpuset* ]]; }

if has_cpusets; then V2_CONTROLLERS+=(cpuset); fi # User-Mode Linux has none

check_cgroups() {
    local controller
    if has_cgroup_v2; then
        for controller in "${V2_CONTROLLERS[@]}"; do
            grep -qw "$controller" /sys/fs/cgroup/cgroup.subtree_control ||
                die "LAB_CGROUPS needs a controller: echo +$controller >/sys/fs/cgroup/cgroup.subtree_control"
        done
    else
        for controller in "${V1_CONTROLLERS[@]}"; do
            [[ -f /sys/fs/cgroup/$controller/cgroup.procs ]] || die "LAB_CGROUPS needs /sys/fs/cgroup/$controller"
        done
    fi
}

# In version 1, the lab's groups are children of the caller's, whose limits therefore still hold. Version 2 allows no
# limits on the children of a group that has processes, so there the lab's group is a child of the root.
choose_cgroups() {
    local controller place
    if has_cgroup_v2; then
        echo "/sys/fs/cgroup/$NAME"
    else
        for controller in "${V1_CONTROLLERS[@]}"; do
            place=$(sed -n "s/^[0-9]*:$controller://p" /proc/self/cgroup)
            echo "/sys/fs/cgroup/$controller${place%/}/$NAME"
        done
    fi >"$CGROUP_LIST"
}

delegate_v2_controllers() { # GROUP
    echo "${V2_CONTROLLERS[*]/#/+}" >"$1/cgroup.subtree_control"
}

make_cgroup() { # GROUP
    local file
    [[ ! -d $1 ]] || return 0
    mkdir "$1"
    if [[ $1 == /sys/fs/cgroup/cpuset/* ]]; then # in version 1, a new cpuset is empty and accepts no process
        for file in cpuset.cpus cpuset.mems; do cat "$1/../$file" >"$1/$file"; done
    fi
}

remove_cgroup() { # GROUP
    [[ ! -d $1 ]] || wait_for "the last process to leave $1" find "$1" -depth -type d -delete
}

make_cgroups() { # HOST
    local top
    while read -r top; do
        make_cgroup "$top"
        if has_cgroup_v2; then delegate_v2_controllers "$top"; fi
        remove_cgroup "$top/$1" # a reboot forgets the groups of the jobs that it killed
        make_cgroup "$top/$1"
    done <"$CGROUP_LIST"
}

join_cgroups() { # HOST; moves the calling shell and nothing else
    local top
    while read -r top; do echo $$ >"$top/$1/cgroup.procs"; done <"$CGROUP_LIST"
}

# Slurm freezes a suspended job, and in version 1 a frozen process outlives even SIGKILL.
thaw_cgroups() { # HOST
    local top file
    top=$(grep ^/sys/fs/cgroup/freezer/ "$CGROUP_LIST") || return 0
    while read -r file; do echo THAWED >"$file"; done < <(find "$top/$1" -name freezer.state)
}

remove_lab_cgroups() {
    local top
    if [[ -f $CGROUP_LIST ]]; then
        while read -r top; do remove_cgroup "$top"; done <"$CGROUP_LIST"
    fi
    for top in "/sys/fs/cgroup/$NAME" /sys/fs/cgroup/*/"$NAME"; do remove_cgroup "$top"; done # Docker makes these
}

# ---------------------------------------------------------------- inside a host

# Hides any cgroup v1 hierarchy in which we were given a place (a memory limit,
# say). Containers then stay in that place, and Docker never writes there.
hide_limited_cgroups() {
    local controller path
    while IFS=: read -r _ controller path; do
        if [[ -n $controller && $path != / ]]; then umount "/sys/fs/cgroup/${controller#name=}"; fi
    done </proc/self/cgroup
}

# A mount that is made inside the cgroup namespace shows only this host's own groups.
mount_own_cgroups() {
    if has_cgroup_v2; then mount_own_v2_cgroups; else mount_own_v1_cgroups; fi
}

mount_own_v1_cgroups() {
    local controller
    umount --recursive /sys/fs/cgroup
    mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
    for controller in "${V1_CONTROLLERS[@]}"; do
        mkdir "/sys/fs/cgroup/$controller"
        mount -t cgroup -o "$controller" cgroup "/sys/fs/cgroup/$controller"
    done
}

# Slurm expects the layout that systemd makes.
mount_own_v2_cgroups() {
    umount /sys/fs/cgroup
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mkdir /sys/fs/cgroup/{init.scope,system.slice}
    echo 1 >/sys/fs/cgroup/init.scope/cgroup.procs
    echo $$ >/sys/fs/cgroup/init.scope/cgroup.procs
    delegate_v2_controllers /sys/fs/cgroup
    delegate_v2_controllers /sys/fs/cgroup/system.slice
}
