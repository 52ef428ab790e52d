# shellcheck shell=bash
# Sourced by the other scripts, from the checkout's root.

unset PYTHONDONTWRITEBYTECODE # or every start of the command would compile it anew

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

find_python() {
    local name
    for name in "$@" python3 python3.{14,13,12,11}; do
        if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$name"
            return
        fi
    done
    die "Python 3.11 or newer is needed"
}

# use_venv FOLDER PYTHON REQUIREMENT...: creates it, installs unless nothing has changed, and puts it on PATH.
use_venv() {
    local folder=$1 python=$2 stamp
    shift 2
    stamp=$({ cat pyproject.toml && echo "$PWD $*"; } | cksum)
    if [[ ! -x $folder/bin/pip ]]; then
        "$python" -m venv "$folder" || die "cannot create $folder; on Debian or Ubuntu, install python3-venv"
    fi
    if [[ $(cat "$folder/.installed" 2>/dev/null) != "$stamp" ]]; then
        echo "Installing into $folder" >&2
        "$folder/bin/pip" install --quiet "$@"
        echo "$stamp" >"$folder/.installed"
    fi
    PATH=$(cd "$folder" && pwd)/bin:$PATH
}

# conda_prefix FOLDER FILES PACKAGE...: installs the packages there, unless it has all of the space-separated FILES.
conda_prefix() {
    local folder=$1 files=$2 file
    shift 2
    for file in $files; do
        if [[ ! -e $folder/$file ]]; then
            command -v micromamba >/dev/null || die "install micromamba, to get these from conda-forge: $*"
            rm -rf "$folder"
            micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "$@"
            return
        fi
    done
}

# debian_prefix FOLDER PACKAGE...: unpacks the packages there, with those that they need and this machine lacks.
debian_prefix() {
    local folder=$1 file needed
    shift
    [[ $(cat "$folder/.unpacked" 2>/dev/null) != "$*" ]] || return 0
    echo "Unpacking into $folder" >&2
    apt-get update -qq
    needed=$(apt-get install --simulate --no-install-recommends "$@" | awk '$1 == "Inst" { print $2 }')
    rm -rf "$folder"
    mkdir -p "$folder"/{debs,usr/{bin,sbin,lib}}
    ln -s usr/{bin,sbin,lib} "$folder" # as in /
    # shellcheck disable=SC2086 # one word for each package
    (cd "$folder/debs" && apt-get download -qq -o APT::Sandbox::User=root "$@" $needed)
    for file in "$folder"/debs/*.deb; do
        dpkg-deb --fsys-tarfile "$file" | tar --extract --keep-directory-symlink --directory "$folder"
    done
    rm -r "$folder/debs"
    echo "$*" >"$folder/.unpacked"
}

# Installs what the test cluster needs, and a venv that its unprivileged user can read. More Debian packages may follow.
use_cluster_tools() {
    local home=${CLUSTERBENCH_TEST_HOME:-/opt/clusterbench-test} package missing=()
    ((EUID == 0)) || die "the test cluster needs root, on a Debian 12 machine that you can spare"
    umask 022
    for package in slurm-wlm slurmdbd mariadb-server munge openssh-server sshfs tcsh iproute2 nftables procps tini e2fsprogs \
        docker.io podman runc uidmap docker-registry apache2-utils busybox-static \
        gcc libc6-dev openmpi-bin libopenmpi-dev hpcc fio iperf3 hyperfine chromium firefox-esr git openssl ca-certificates \
        linux-perf g++ git-lfs make autoconf automake python3-venv python3-pip-whl python3-setuptools-whl "$@"; do
        [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed" ]] || missing+=("$package")
    done
    if ((${#missing[@]})); then
        apt-get update -qq
        echo 'iperf3 iperf3/start_daemon boolean false' | debconf-set-selections
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
    fi
    conda_prefix "$home/tools" "bin/apptainer bin/minio bin/python3.9" apptainer minio-server python=3.9
    # Debian's MPICH would compete with Open MPI for mpicc, and its Lmod would change every login shell of this machine.
    conda_prefix "$home/mpich" bin/mpichversion mpich
    conda_prefix "$home/lmod" lmod/lmod/init/profile lmod
    conda_prefix "$home/actionlint" bin/actionlint actionlint
    # Installed, these would start Grid Engine and a mail server on this machine.
    debian_prefix "$home/gridengine" gridengine-{master,exec,client,common}
    use_venv "$home/venv" "$(find_python /usr/bin/python3)" --editable '.[dev]' tensorflow-cpu \
        torch==2.13.0 onnxruntime
    export CLUSTERBENCH_TEST_TOOLS=$home/tools/bin
    PATH=$PATH:/usr/sbin:/sbin:$CLUSTERBENCH_TEST_TOOLS
}
