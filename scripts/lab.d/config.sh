# shellcheck shell=bash
# Part of scripts/lab: writes the configuration files that all hosts share.

comma_separated() {
    local IFS=,
    echo "$*"
}

task_plugins() {
    local plugins=()
    if ((LAB_CGROUPS)); then plugins+=(task/cgroup); fi # it enforces the memory and device limits too
    if [[ $LAB_BINDING == task ]]; then plugins+=(task/affinity); fi
    comma_separated "${plugins[@]:-task/none}"
}

gres_types() {
    # shellcheck disable=SC2086 # one word for each resource
    printf '%s\n' gpu ${LAB_GRES//,/ } | grep -vx 0 | cut -d: -f1 | sort -u | paste -sd,
}

node_line() { # NODE
    local cpus threads other gres=()
    cpus=$(value_for "$1" "$LAB_CPUS") threads=$(value_for "$1" "$LAB_THREADS") other=$(value_for "$1" "$LAB_GRES")
    [[ $(gpu_count "$1") == 0 ]] || gres+=("gpu:$(value_for "$1" "$LAB_GPUS")")
    [[ $other == 0 ]] || gres+=("$other")
    echo "NodeName=$1 NodeAddr=$(address "$1") Sockets=1 CoresPerSocket=$((cpus / threads)) ThreadsPerCore=$threads" \
        "RealMemory=$(value_for "$1" "$LAB_MEMORY")${gres:+ Gres=$(comma_separated "${gres[@]}")}"
}

partition_lines() {
    local name limits default=YES
    while read -r name limits; do
        echo "PartitionName=$name Nodes=ALL Default=$default State=UP $limits"
        default=NO
    done <<<"${LAB_PARTITIONS//;/$'\n'}"
}

write_slurm_conf() {
    local node tracker=linuxproc
    if ((LAB_CGROUPS)); then tracker=cgroup; fi
    cat <<END
ClusterName=lab
SlurmctldHost=login($(address login))
SlurmUser=root
AuthInfo=socket=$SOCKETS/munge.sock,cred_expire=$LAB_REQUEUE_DELAY
StateSaveLocation=$LAB_DIR/hosts/login/spool
SlurmdSpoolDir=$LAB_DIR/hosts/%n/spool
SlurmdParameters=config_overrides
MailProg=/bin/true
ProctrackType=proctrack/$tracker
TaskPlugin=$(task_plugins)
SelectType=select/cons_tres
SelectTypeParameters=CR_Core${LAB_MEMORY_PER_CPU:+_Memory}
GresTypes=$(gres_types)
MaxArraySize=$LAB_MAX_ARRAY_SIZE
ReturnToService=2
# Shorter than the defaults (300 and 30), so that failure tests end soon.
SlurmdTimeout=20
KillWait=5
END
    if ((LAB_ACCOUNTING)); then
        cat <<END
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=$(address login)
AccountingStoragePass=$SOCKETS/munge.sock
AccountingStorageEnforce=associations,limits
AccountingStorageTRES=gres/gpu
JobAcctGatherType=jobacct_gather/linux
END
    fi
    [[ -z $LAB_MEMORY_PER_CPU ]] || echo "DefMemPerCPU=$LAB_MEMORY_PER_CPU"
    if ((LAB_LEAF_SIZE)); then echo TopologyPlugin=topology/tree; fi
    for node in $(nodes); do node_line "$node"; done
    partition_lines
    echo "$LAB_SLURM_CONF"
}

write_topology_conf() {
    local first last leaf=0
    for ((first = 1; first <= LAB_NODES; first += LAB_LEAF_SIZE)); do
        last=$((first + LAB_LEAF_SIZE - 1))
        echo "SwitchName=leaf$((++leaf)) Nodes=node[$first-$((last < LAB_NODES ? last : LAB_NODES))]"
    done
    echo "SwitchName=spine Switches=leaf[1-$leaf]"
}

write_gres_conf() {
    local node gpus type n
    for node in $(nodes); do
        gpus=$(value_for "$node" "$LAB_GPUS") type=
        [[ $gpus != *:* ]] || type=" Type=${gpus%:*}"
        for ((n = 0; n < $(gpu_count "$node"); n++)); do echo "NodeName=$node Name=gpu$type File=/run/gpu$n"; done
    done
}

write_cgroup_conf() {
    printf 'Constrain%s=yes\n' RAMSpace SwapSpace Devices
    if [[ $LAB_BINDING != none ]] && has_cpusets; then echo ConstrainCores=yes; fi
    if has_cgroup_v2; then
        printf '%s\n' CgroupPlugin=cgroup/v2 IgnoreSystemd=yes
    else
        echo CgroupPlugin=cgroup/v1
    fi
}

write_config() {
    write_slurm_conf >"$CONF/slurm.conf"
    write_gres_conf >"$CONF/gres.conf"
    if ((LAB_LEAF_SIZE)); then write_topology_conf >"$CONF/topology.conf"; fi
    if ((LAB_CGROUPS)); then
        write_cgroup_conf >"$CONF/cgroup.conf"
    elif has_cgroup_v2; then
        # slurmd loads a cgroup plugin even if nothing uses it. Version 2's then wants systemd; version 1's stays idle.
        echo CgroupPlugin=cgroup/v1 >"$CONF/cgroup.conf"
    fi
    install -m 600 /dev/stdin "$CONF/slurmdbd.conf" <<END
AuthInfo=socket=$SOCKETS/munge.sock
DbdHost=login
SlurmUser=root
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
END
    head -c 128 /dev/urandom | install -m 600 /dev/stdin "$CONF/munge.key"

    ssh-keygen -q -t ed25519 -N '' -C lab -f "$CONF/host_key"
    ssh-keygen -q -t ed25519 -N '' -C lab -f "$CONF/user_key"
    echo "* $(<"$CONF/host_key.pub")" >"$CONF/known_hosts"
    cat >"$CONF/sshd_config" <<END
HostKey $CONF/host_key
AuthorizedKeysFile $CONF/user_key.pub
AllowUsers $LAB_USER
PasswordAuthentication no
KbdInteractiveAuthentication no
StrictModes no
SetEnv PATH=$LAB_PATH
Subsystem sftp internal-sftp
END
    cat >"$CONF/ssh_config" <<END
Host login
    HostName $(address login)
    User $LAB_USER
    IdentityFile $CONF/user_key
    IdentitiesOnly yes
    UserKnownHostsFile $CONF/known_hosts
    BatchMode yes
END
    mkdir -p "$USER_HOME/.ssh"
    cp "$CONF/user_key" "$USER_HOME/.ssh/id_ed25519"
    cp "$CONF/known_hosts" "$USER_HOME/.ssh/"
    if ((LAB_MODULES)); then mkdir "$SHARED/modulefiles"; fi
    chown -R "$LAB_UID:$LAB_UID" "$SHARED"
}
