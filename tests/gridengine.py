"""Debian's Grid Engine in a lab: the master on the login host, and a queue over some of the nodes."""

from tests.lab import MPICH, wait_until

PACKAGES = MPICH.parent / "gridengine"  # unpacked there by `use_cluster_tools`

# The programs expect to lie in /usr, so each host lays them over its own view of that.
MOUNT = """
    mount -t overlay -o "lowerdir=$1/usr:/usr" overlay /usr
    mkdir /run/execd
    printf 'sge_qmaster 6444/tcp\\nsge_execd 6445/tcp\\n' >>/etc/services
    echo "SGE_ROOT=$2" >/etc/default/gridengine
"""
MASTER = r"""
    export SGE_ROOT=$1 SGE_CELL=default
    cd "$1"
    share=/usr/share/gridengine
    mkdir -p default/common spooldb qmaster/job_scripts bin utilbin
    ln -s $share/util .
    for folder in bin utilbin; do ln -s /usr/lib/gridengine "$folder/$(util/arch)"; done
    sed "s|sgeadmin|none|; s|/var/spool/gridengine|$1|" $share/default-bootstrap >default/common/bootstrap
    echo login >default/common/act_qmaster
    $share/scripts/init_cluster "$1" default "$1/spooldb" root
    sge_qmaster
    timeout 60 sh -c 'until qconf -sconf >/dev/null; do sleep 0.2; done' # it detaches before it listens
    set_to() { sed -E "$(printf 's|^(%s) .*|\\1 %s|;' "$@")"; } # KEY VALUE...
    qconf -sconf | set_to execd_spool_dir /run/execd load_report_time 0:0:2 mailer /bin/true >global
    qconf -ssconf | set_to schedule_interval 0:0:1 job_load_adjustments NONE >scheduler
    set_to pe_name spread allocation_rule 1 control_slaves TRUE job_is_first_task FALSE <util/resources/pe/mpi >spread
    qconf -sq | set_to qname main hostlist "${*:2}" pe_list spread load_thresholds NONE shell /bin/sh >queue
    qconf -Mconf global
    qconf -Msconf scheduler
    qconf -Ap spread
    qconf -Aq queue
    for host in login "${@:2}"; do qconf -as "$host"; done
    for host in "${@:2}"; do qconf -ah "$host"; done
"""


class GridEngine:
    """It ends with the lab. Its parallel environment is tightly integrated, and gives one slot on each node."""

    def __init__(self, lab, nodes):
        assert PACKAGES.exists(), "Grid Engine is missing; scripts/test --cluster unpacks it"
        self.lab, root = lab, lab.shared / "gridengine"
        root.mkdir()
        for host in ("login", *nodes):
            lab.run("bash", "-ec", MOUNT, "bash", PACKAGES, root, host=host, root=True)
        lab.run("bash", "-ec", MASTER, "bash", root, *nodes, root=True)
        for host in nodes:
            lab.run("sge_execd", host=host, root=True)

    def submit(self, project, nodes, *argv):
        """Gives the job's number. It prints to `job.<number>` in the project's folder."""
        options = "-terse", "-V", "-cwd", "-b", "y", "-j", "y", "-o", "job.$JOB_ID", "-pe", "spread", nodes
        return self.lab.run("qsub", *options, *argv, cwd=project.folder).strip()

    def await_end(self):
        wait_until(lambda: not self.lab.run("qstat"))
