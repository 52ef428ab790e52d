# shellcheck shell=bash
# Part of scripts/lab: writes the configuration files that all hosts share.

write_slurm_conf() {
    local n gres task_plugin=task/affinity
    ((LAB_CPUS <= $(nproc))) || task_plugin=task/none # cannot pin to CPUs that do not exist
    cat <<END
ClusterName=lab
SlurmctldHost=login($(address login))
SlurmUser=root
AuthInfo=socket=$SOCKETS/munge.sock
StateSaveLocation=$LAB_DIR/hosts/login/spool
SlurmdSpoolDir=$LAB_DIR/hosts/%n/spool
SlurmdParameters=config_overrides
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=$task_plugin
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
GresTypes=gpu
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
    for ((n = 1; n <= LAB_NODES; n++)); do
        gres=
        ((n > 2)) || gres=" Gres=gpu:2"
        echo "NodeName=node$n NodeAddr=$(address "node$n") Sockets=1 CoresPerSocket=$LAB_CPUS ThreadsPerCore=1 RealMemory=4000$gres"
    done
    echo "PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP"
    echo "$LAB_SLURM_CONF"
}

write_config() {
    write_slurm_conf >"$CONF/slurm.conf"
    echo "NodeName=node[1-2] Name=gpu File=/run/gpu[0-1]" >"$CONF/gres.conf"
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
    chown -R "$LAB_UID:$LAB_UID" "$SHARED"
}
