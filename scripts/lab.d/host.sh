# shellcheck shell=bash
# Part of scripts/lab: boots one host. All of this runs inside that host's namespaces.

private_mounts() {
    local disk=$LAB_DIR/hosts/$1 path
    mount -t tmpfs -o mode=755 tmpfs /run
    mount -t tmpfs tmpfs /dev/shm
    mkdir /run/old /run/etc /run/etc-scratch /run/sshd
    # The new /tmp would hide LAB_DIR and LAB_EXPOSE, so carry them over.
    mount --rbind / /run/old
    mount --bind "/run/old$disk/tmp" /tmp
    mount --bind "/run/old$disk/tmp" /var/tmp
    for path in "$LAB_DIR" $LAB_EXPOSE; do
        mkdir -p "$path"
        mount --bind "/run/old$path" "$path"
    done
    umount --lazy /run/old
    [[ $1 == login ]] || mount -t tmpfs -o mode=755 tmpfs "$SOCKETS"
    mount -t overlay -o lowerdir=/etc,upperdir=/run/etc,workdir=/run/etc-scratch overlay /etc
    # As udev would set it; unprivileged Apptainer and Podman need it.
    mknod -m 666 /run/fuse c 10 229
    [[ ! -e /dev/fuse ]] || mount --bind /run/fuse /dev/fuse
    [[ -e /sys/class/net/eth0 ]] || show_own_interfaces
    if ((LAB_CGROUPS)); then mount_own_cgroups; else hide_limited_cgroups; fi
    mount --make-rshared / # among this host's own mounts only; Docker expects it
}

# /sys lists the machine's interfaces, and UCX uses none that it cannot find there.
show_own_interfaces() {
    mkdir /run/sys
    mount -t sysfs sysfs /run/sys
    mount --bind /run/sys/class/net /sys/class/net
    mount --bind /run/sys/devices/virtual/net /sys/devices/virtual/net
}

# No driver has these device numbers. So opening a GPU fails with ENXIO if the job may use it, and with EPERM if not.
fake_gpus() { # NODE
    local n
    for ((n = 0; n < $(gpu_count "$1"); n++)); do mknod -m 666 "/run/gpu$n" c 1 $((200 + n)); done
}

# Makes /sys say that CPUs 0 and 1 are the threads of one core, 2 and 3 of the next, and so on.
fake_smt() {
    local cpu first fake real
    for ((cpu = 0; cpu < $(nproc --all) / 2 * 2; cpu++)); do
        first=$((cpu / 2 * 2)) fake=/run/topology/$cpu real=/sys/devices/system/cpu/cpu$cpu/topology
        mkdir -p "$fake"
        cp "$real"/* "$fake"
        echo $((cpu / 2)) >"$fake/core_id"
        echo "$first-$((first + 1))" | tee "$fake/core_cpus_list" >"$fake/thread_siblings_list"
        pair_mask "$first" | tee "$fake/core_cpus" >"$fake/thread_siblings"
        mount --bind "$fake" "$real"
    done
}

pair_mask() { # CPU; prints the mask of this CPU and the next as the kernel does, in words of 32 bits
    local word
    printf %x $((3 << $1 % 32))
    for ((word = 0; word < $1 / 32; word++)); do printf ,00000000; done
    echo
}

offer_modules() {
    mkdir -p /etc/lmod
    echo "$SHARED/modulefiles" >/etc/lmod/.modulespath
    ln -sf "$LAB_LMOD/lmod/lmod/init/profile" /etc/profile.d/lmod.sh
}

private_etc() {
    local host
    hostname "$1"
    {
        echo "127.0.0.1 localhost"
        for host in $(hosts); do echo "$(address "$host") $host"; done
    } >/etc/hosts
    echo "$LAB_USER:*:$LAB_UID:$LAB_UID::$USER_HOME:/bin/bash" >>/etc/passwd
    echo "$LAB_USER:x:$LAB_UID:" >>/etc/group
    sed -i "/^docker:/s/[^:]*\$/$LAB_USER/" /etc/group
    echo "$LAB_USER:200000:65536" | tee /etc/subuid >/etc/subgid
    rm -rf /etc/slurm /etc/resolv.conf /etc/docker /etc/containers/containers.conf
    echo "nameserver 127.0.0.1" >/etc/resolv.conf
    ln -s "$CONF" /etc/slurm
    mkdir -p /etc/containers
    cat >/etc/containers/storage.conf <<END
[storage]
driver = "overlay"
runroot = "/run/containers"
graphroot = "$LAB_DIR/hosts/$1/podman"
rootless_storage_path = "/tmp/podman-\$USER"
END
    cat >/etc/containers/containers.conf <<END
[containers]
netns = "host"
default_ulimits = []
[engine]
runtime = "runc" # crun does not support hybrid (v1 and v2) cgroups
cgroup_manager = "cgroupfs"
events_logger = "file"
END
}

daemon() { # CMD...; notes its end, for await_host
    local host program=${1##*/} status=0
    host=$(hostname)
    {
        "$@" >>"$LAB_DIR/log/$host-$program.log" 2>&1 || status=$?
        echo "$program $status" >>"$LAB_DIR/hosts/$host/ended"
    } &
}

start_accounting() {
    local data=$LAB_DIR/hosts/login/mariadb
    mariadb-install-db --no-defaults --user=root --datadir="$data" --skip-test-db \
        --auth-root-authentication-method=normal
    daemon mariadbd --no-defaults --user=root --datadir="$data" --socket=/run/mariadb.sock \
        --bind-address=127.0.0.1 --innodb-flush-log-at-trx-commit=0
    wait_for MariaDB mariadb-admin --no-defaults --socket=/run/mariadb.sock ping
    daemon slurmdbd -D
    wait_for slurmdbd sacctmgr show cluster
    sacctmgr -i add cluster lab
    sacctmgr -i add account lab
    sacctmgr -i add user "$LAB_USER" account=lab "MaxSubmitJobs=${LAB_MAX_SUBMIT_JOBS:--1}"
}

# Everything is written as labuser, like an NFS export with all_squash.
mount_stale_fs() {
    local t=$LAB_STALE_FS
    wait_for "sshd on the login host" ssh -F "$CONF/ssh_config" login true
    sshfs -F "$CONF/ssh_config" "login:$SHARED" "$SHARED" \
        -o "allow_other,attr_timeout=$t,entry_timeout=$t,negative_timeout=$t,dcache_timeout=$t"
}

start_slurm_host() { # HOST
    local host=$1 disk=$LAB_DIR/hosts/$1
    [[ -z $LAB_NFS ]] || mount_nfs
    if ((LAB_MODULES)); then offer_modules; fi
    if [[ $host != login ]]; then
        fake_gpus "$host"
        [[ $(value_for "$host" "$LAB_THREADS") == 1 ]] || fake_smt
    fi
    daemon munged --foreground --force --key-file="$CONF/munge.key" \
        --socket="$SOCKETS/munge.sock" --pid-file=/run/munged.pid --seed-file=/run/munged.seed
    daemon /usr/sbin/sshd -D -e -f "$CONF/sshd_config"
    if [[ $host != login ]] && ((LAB_STALE_FS)); then mount_stale_fs; fi
    if ((LAB_DOCKER)); then
        ln -s "$SOCKETS/docker.sock" /run/docker.sock
        daemon dockerd --host="unix://$SOCKETS/docker.sock" --data-root="$disk/docker" \
            --iptables=false --ip6tables=false --bridge=none --insecure-registry="$LAB_NET.0/24" \
            --exec-opt native.cgroupdriver=cgroupfs --cgroup-parent="/$NAME/$host"
    fi
    wait_for munged munge --no-input --socket="$SOCKETS/munge.sock"
    if [[ $host == login ]]; then
        if ((LAB_ACCOUNTING)); then start_accounting; fi
        daemon slurmctld -D
    fi
    wait_for slurmctld controller_is_up
    if ((LAB_DOCKER)); then wait_for dockerd docker version; fi
    [[ $host == login ]] || daemon slurmd -D -b # -b: report a reboot, so lost jobs are noticed
}

boot() { # HOST; runs under tini, which is PID 1 of the host's new namespaces
    private_mounts "$1"
    private_etc "$1"
    if [[ $1 == server ]]; then serve_nfs; else start_slurm_host "$1"; fi
    touch "$LAB_DIR/hosts/$1/ready"
    exec sleep infinity
}

controller_is_up() { (: <>"/dev/tcp/$(address login)/6817"); }
