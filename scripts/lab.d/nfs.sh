# shellcheck shell=bash
# Part of scripts/lab: NFS. With LAB_NFS, one more host, "server", exports the shared folder with the kernel's nfsd,
# and all others mount it. Each has its own network namespace, and so its own caches.

check_nfs() {
    ((!LAB_STALE_FS)) || die "LAB_STALE_FS imitates NFS; set only one of it and LAB_NFS"
    [[ ,$LAB_NFS == *,vers=[34]* ]] || die "LAB_NFS must name a version, such as vers=4.2 or vers=3, not '$LAB_NFS'"
    if ! command -v rpc.nfsd >/dev/null || ! modprobe --all nfsd nfsv3 nfsv4; then
        die "LAB_NFS needs NFS in the kernel, and nfs-kernel-server; scripts/guest has both"
    fi
}

# The clients get no answer, and keep trying.
cut_server() { ip -n "$NAME-switch" link set server nomaster; }

connect_server() { ip -n "$NAME-switch" link set server master bridge0; }

# The shortest grace period that the kernel allows. A client must renew its lease within it to keep its open files.
NFSD=(rpc.nfsd --grace-time 10 --lease-time 10 8)

# nfsd forgets its connections, and what the clients had opened and locked.
restart_nfsd() {
    inside server rpc.nfsd 0
    inside server "${NFSD[@]}"
}

# ---------------------------------------------------------------- inside a host

start_rpc() {
    mount -t tmpfs -o mode=755 tmpfs /var/lib/nfs
    mkdir /var/lib/nfs/{sm,sm.bak,nfsdcld} /run/rpcbind
    printf '%s:*:65533:65534::/:/bin/false\n' _rpc statd >>/etc/passwd
    daemon rpcbind -f
    wait_for rpcbind rpcinfo -p 127.0.0.1
    daemon rpc.statd --foreground --no-notify # version 3 has no locks without it
    wait_for rpc.statd rpcinfo -t 127.0.0.1 status
}

serve_nfs() {
    start_rpc
    printf '[general]\npipefs-directory=/run/rpc_pipefs\n' >/etc/nfs.conf
    mount --mkdir -t rpc_pipefs rpc_pipefs /run/rpc_pipefs
    mount -t nfsd nfsd /proc/fs/nfsd
    touch /var/lib/nfs/{etab,rmtab}
    exportfs -i -o rw,sync,root_squash,no_subtree_check,fsid=0 "$LAB_NET.0/24:$SHARED"
    daemon nfsdcld --foreground # remembers the clients, which may then reclaim their files after a restart
    daemon rpc.mountd --foreground
    wait_for rpc.mountd rpcinfo -t 127.0.0.1 mountd 3
    "${NFSD[@]}"
}

mount_nfs() {
    local path=/ # version 4 counts from the export with fsid=0
    if [[ $LAB_NFS == *vers=3* ]]; then
        path=$SHARED
        start_rpc
    fi
    mount -t nfs -o "$LAB_NFS" "server:$path" "$SHARED"
}
