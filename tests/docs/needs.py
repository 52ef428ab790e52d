"""What the manual's sections need beyond the stand-ins. A section that is not named here runs on the local backend.

A function makes the files that its section takes for granted. Its `edits` put hosts of our own in place of made-up
ones, and shrink what would take long. Its `statuses` are those allowed for each command in turn; the last holds
for the rest.
"""

import shutil
import sys

from clusterbench.cli.examples import copy_example
from tests.docs.sections import SECTIONS
from tests.docs.stand_ins import SH
from tests.lab import wait_until
from tests.project import TOO_FEW_PAIRS
from tests.sources.origins import Repo, entry, tar_of

COMPLETE = {0, 3}  # noise alone can make a variant or a node look slow

# Commands that are not typed, by their beginning, and why. Keep them few.
LEFT_OUT = {
    "scripts/test": "it would start these tests again",
    "scripts/guest": "scripts/test runs the tests on NFS in it",
    "scripts/benchmarks/run": "it takes over an hour",
    "scripts/soak": "tests/soak/test_soak.py runs a short one",
    "scripts/demo": "tests/test_install.py runs it",
    "pip install": "it would change the venv under test; tests/test_install.py installs the package",
}

NEEDS = {}


def section(*names, needs="python"):
    """`needs` is `python`, the `programs` that `scripts/test --cluster` installs, or `slurm` with Docker."""

    def register(prepare):
        NEEDS.update(dict.fromkeys(names, (needs, prepare)))
        return prepare

    return register


def nothing(user):
    pass


def repository(user, rates):
    """The user's folder, with a commit for each rate of `bench`. The first is v2.0."""
    repo = Repo(user.folder)
    for number, rate in enumerate(rates):
        repo.commit(f"Change {number}", {"bench": f"{SH}echo rate: {rate}"})
    repo.git("tag", "v2.0", f"HEAD~{len(rates) - 1}")
    return repo


def nightly_config(user):
    user.write("nightly.yaml", SECTIONS["nightly"][0].text)


# ---------------------------------------------------------------- with Python alone


@section("long-runs")
def a_sweep(user):
    user.write("sweep.yaml", "command: echo {{ n }}\nparams: {n: [1, 2]}")


@section("python")
def the_gemm_example(user):
    copy_example("gemm", user.folder)


@section("reuse#outside-programs")
def a_solver_with_its_files(user):
    user.write("lib/config.json", "{}")
    user.edits = {"/opt/solver": str(user.folder), "~/models": f"{user.folder}/lib", "solver ": "cat "}


@section("compare#two-runs")
def two_runs(user):
    metrics = r"metrics: {rate: {regex: 'rate: (\d+)', unit: GB/s, better: higher}}"
    user.write("a.yaml", f"command: cat {user.folder}/rate\nrepeats: 6\n{metrics}")
    for run, rate in {"old-run": 100, "new-run": 90}.items():
        (user.folder / "rate").write_text(f"rate: {rate}")
        user.type(f"clusterbench deploy a.yaml {run}")
    user.statuses = [{3}]


@section("nightly")
def a_checkout_in_ci(user):
    repository(user, [100])
    user.monkeypatch.setenv("RUN", user.nfs)
    user.monkeypatch.setenv("CI_PIPELINE_ID", "1")


@section("clean")
def two_nights(user):
    user.write("nightly.yaml", "files: [bench]\ncommand: ./bench")
    for night in range(2):
        user.write("bench", f"{SH}seq 5000 # night {night}\n#{'x' * 100_000}")
        user.type("clusterbench deploy nightly.yaml nightly --fresh")
    user.edits = {"MB": "kB"}


@section("against")
def an_edit(user):
    repo = repository(user, [100])
    user.write("bench", f"{SH}echo rate: 90")
    user.edits, user.statuses = {"3226f74f3776": repo.git("rev-parse", "HEAD")[:12]}, [{3}]


@section("references")
def a_slow_machine(user):
    user.write("bench", f"{SH}echo rate: 90")
    user.statuses = [{3}]


@section("history")
def a_step_in_the_fourth_night(user):
    nightly_config(user)
    repo, commits = repository(user, [100]), []
    user.statuses = [COMPLETE]
    for night, rate in enumerate([100, 100, 100, 90, 90, 90], 1):
        commits.append(repo.commit(f"Change {night}", {".gitignore": "/nightly", "bench": f"{SH}echo rate: {rate}"}))
        user.type("clusterbench deploy nightly.yaml nightly --against v2.0 --fresh --set repeats=6")
    user.edits, user.statuses = {"4decb889f8bb": commits[3][:12]}, [{3}]


@section("history#choosing-runs-and-series")
def an_earlier_night(user):
    repository(user, [100])
    nightly_config(user)
    user.type("clusterbench deploy nightly.yaml /nfs/ci/nightly --label branch=main --output downloaded/monday")
    user.edits = {"p9*": "r*"}


@section("export")
def a_finished_run(user):
    user.write("a.yaml", "command: 'true'")
    user.type("clusterbench deploy a.yaml run1")


@section("bisect")
def a_commit_that_slowed_it(user):
    user.edits = {"4decb889f8bb": repository(user, [100, 100, 90]).git("rev-parse", "HEAD")[:12]}


@section("recovery#a-shell-at-one-point")
def a_deployed_run(user):
    user.write("a.yaml", "command: echo {{ n }}\nparams: {n: [128, 256]}")
    user.type("clusterbench deploy a.yaml run1 --deploy-only")


@section("profile#a-launcher-of-your-own")
def no_gnu_time(user):
    user.edits, user.statuses = {"/usr/bin/time -v -o": "env >"}, [COMPLETE]


@section("suites#one-benchmark-after-another")
def a_shared_file(user):
    user.edits = {"/nfs/probe": f"{user.folder}/probe"}


@section("sweep#automatic-repeats")
def few_repeats(user):
    user.write("sweep.yaml", SECTIONS["sweep"][0].text)
    user.edits = {"precision=10%": "precision=10% --set repeats.max=7"}


@section("tune")
def a_kernel(user):
    user.write("kernel", SH + "echo took $((200 + ($1 - 128) * ($1 - 128) / 50 + ($2 - 48) * ($2 - 48) / 20)) us")


@section("scaling")
def a_serial_part(user):
    user.write("train", SH + '[ "$RANK" != 0 ] || echo took $((4 + 96 / WORLD_SIZE)) s')


@section("input-pipelines")
def small_datasets(user):
    small = "".join(f" --set benchmarks.drain.dataset.{key}" for key in ("dimension=16", "copies=1"))
    user.edits = {"pipemode.yaml run1": f"pipemode.yaml run1 --where benchmark=drain --set repeats=1{small}"}


@section("input-pipelines#the-dataset-key")
def no_tensorflow(user):
    user.edits = {"input-only": "drain", "65536": "16"}


# ---------------------------------------------------------------- with compilers, MPI, fio, TensorFlow or MinIO


@section("profile", needs="programs")
def an_edit_that_slowed_it(user):
    (user.folder.parent / "bin/perf").unlink()  # the stand-in
    program = "void relax(void) { for (volatile long i = 0; i < %d; i++); }\nint main(void) { relax(); }"
    Repo(user.folder).commit("First", {"solve.c": program % 1e6, ".gitignore": "/run1"})
    user.write("solve.c", program % 5e7)
    user.statuses = [{3}]


@section("config#which-points", needs="programs")
def few_pairs(user):
    user.edits = {"repeats: 10": "repeats: 2", "repeats: 5": "repeats: 1"}
    user.statuses = [{0}, {TOO_FEW_PAIRS}]


@section("tune#a-winner-for-each-size", needs="programs")
def a_small_budget(user):
    user.edits = {"budget: 60": "budget: 2", "[1024, 4096]": "[1024]"}


@section("wrapping#compile-it-on-the-node", "reframe-and-jube", needs="programs")
def a_small_stream(user):
    user.copy("stream.c")
    user.edits, user.statuses = {"20000000": "20000", "[1, 8]": "[8]"}, [COMPLETE]


@section("readers", needs="programs")
def a_small_file(user):
    user.edits = {"--size=1g": "--size=1m"}


@section("wrapping#read-json", needs="programs")
def a_scratch_folder(user):
    user.edits = {"--size=1g": "--size=1m", "/scratch": "scratch"}


@section("services", needs="programs")
def a_server_and_its_client(user):
    user.write("Makefile", "%: %.sh\n\tinstall $< $@\n")
    user.write("server.sh", f"{SH}touch health; exec {sys.executable} -m http.server --bind 127.0.0.1 $2")
    user.write("client.sh", f"{SH}curl -sf $1/health")
    repository(user, [100])
    user.monkeypatch.setenv("HF_TOKEN", "not-a-token")
    user.edits, user.statuses = {"repeats: 10": "repeats: 1"}, [{TOO_FEW_PAIRS}]


@section("sources", needs="programs")
def a_web_server(user):
    server = user.fixture("web_server")
    repo = Repo(server.folder / "solver.git")
    repo.commit("Release", {"Makefile": "solve:\n\tinstall solve.sh solve\n", "solve.sh": f"{SH}cat $1"})
    repo.git("tag", "v2.0")
    repo.commit("Go on")
    meshes = server.offer("meshes-1.2.tar.gz", tar_of(entry("meshes-1.2/wing.msh")))
    shown = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
    user.edits, user.statuses = {"https://example.org": server.url, shown: meshes["sha256"]}, [COMPLETE]


@section("input-pipelines#our-reader", needs="programs")
def a_channel(user):
    user.write("input/config/inputdataconfig.json", '{"train": {"TrainingInputMode": "Pipe"}}')
    user.monkeypatch.setenv("SM_INPUT_DIR", str(user.folder / "input"))


@section("input-pipelines#datasets", needs="programs")
def a_bucket(user):
    small = {"1GB.1MBFiles": "1GB.1MBFiles --dimension 16 --copies 1", "--records 10000": "--records 10"}
    user.edits = {"s3://bucket": user.fixture("bucket"), **small}


# ---------------------------------------------------------------- on Slurm

section("clusters#gpus", "fabric", needs="slurm")(nothing)


@section("first-verdict", needs="slurm")
def a_site_with_one_worker(user):
    user.edits = {"4 workers with 1 slot each": "1 worker with 1 slot"}


@section("recovery", needs="slurm")
def a_failure_at_first(user):
    user.statuses = [{1}, {0}]


@section("time#on-the-cluster", needs="slurm")
def a_short_input(user):
    user.edits = {"seq 400000": "seq 100000"}


@section("clusters#mpi", needs="slurm")
def few_ranks(user):
    user.edits = {"ranks_per_node: 8": "ranks_per_node: 2", "[1, 2, 4]": "[2]"}


@section("suites#computed-values", needs="slurm")
def few_nodes(user):
    user.edits = {"to: 8,": "to: 2,", "to: 128": "to: 32"}


@section("suites#a-request-for-each-benchmark", needs="slurm")
def noisy_nodes(user):
    user.statuses = [COMPLETE]


@section("fabric#client-and-server-programs", needs="slurm")
def a_short_transfer(user):
    user.edits = {"--time 5": "--time 1 --bitrate 80M"}


@section("wrapping#read-a-table", needs="slurm")
def few_round_trips(user):
    user.copy("pingpong.c")
    user.edits = {"pingpong 200": "pingpong 2"}


@section("wrapping#fill-an-input-file-and-check-the-answer", needs="slurm")
def a_small_matrix(user):
    user.copy("hpccinf.txt")
    user.edits = {"[10000, 20000]": "[128]"}


@section("images", needs="slurm")
def a_dockerfile(user):
    user.write("Dockerfile", 'FROM busybox:1.37\nCMD ["true"]')


@section("compare#two-images", needs="slurm")
def a_dockerfile_with_an_argument(user):
    user.write("Dockerfile", "FROM busybox:1.37\nARG COMMIT\nENV COMMIT=$COMMIT\nCOPY bench /app/\nWORKDIR /tmp")
    user.write("bench", f"{SH}echo rate: 100")
    user.edits = {"repeats: 12": "repeats: 6"}


@section("images#identity-and-export", needs="slurm")
def an_exported_image(user):
    a_dockerfile(user)
    user.write("gemm.yaml", "image: {build: ., name: 'gemm:1'}")
    user.type("clusterbench deploy gemm.yaml /nfs/run1 --deploy-only")
    shutil.copy(*user.folder.glob("run1/Image/gemm*.tar.gz"), "gemm-1a2b3c4d5e6f.tar.gz")


@section("images#registries", needs="slurm")
def a_registry(user):
    a_dockerfile(user)
    address = f"{user.lab.network}.10:5000"
    storage = f"storage: {{filesystem: {{rootdirectory: {user.lab.folder()}}}}}"
    user.write("registry.yml", f"version: 0.1\n{storage}\nhttp: {{addr: '{address}'}}")
    user.type("docker-registry serve registry.yml >registry.log 2>&1 &")  # it ends with the cluster
    wait_until(lambda: "listening on" in user.type("cat registry.log"))
    user.edits = {"registry.example.org": address}


def python_base(user, name):
    """Its Python is a stand-in, since a real one takes long to export. tests/images/build really installs packages."""
    user.write("base/python3", f"{SH}echo total: records=1 bytes_per_second=100")
    user.write("base/Dockerfile", "FROM busybox:1.37\nCOPY python3 /bin/")
    user.type(f"docker build --tag={name} base")


@section("images#the-code-under-test", needs="slurm")
def a_base_and_a_package(user):
    python_base(user, "team/base:1")
    user.write("dist/solver-1.0.tar.gz", "")
    user.edits = {"image:": "command: python3 -m solver\nimage:"}


@section("input-pipelines#comparing-two-builds-of-a-reader", needs="slurm")
def the_source_and_two_packages(user):
    python_base(user, "python:3.12-slim")
    (user.folder / "clusterbench").symlink_to(user.lab.shared / "source")
    for build in ("old", "new"):
        user.write(f"dist/{build}/myreader-1.0.tar.gz", build)
    user.edits = {"100MBFiles,": "100MBFiles, dimension: 16,", "repeats: 10": "repeats: 1"}
    user.statuses = [{TOO_FEW_PAIRS}]


def tensile_example(user):
    shutil.copy(copy_example("tensile-cpu", user.folder / "stand-in"), "gemm.yaml")


@section("tensile", needs="slurm")
def the_stand_in_as_the_image(user):
    tensile_example(user)
    user.edits = {" --set slurm.gpus=8": " --set slurm.gpus=1 --site stand-in/site.yaml", " run1 ": " /nfs/run2 "}


@section("tensile#the-image")
def the_stand_in_as_a_program(user):
    tensile_example(user)
    user.write("../bin/Tensile", f"{SH}sh {user.folder}/stand-in/run.sh")
