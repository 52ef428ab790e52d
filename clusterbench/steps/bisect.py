"""Find the commit that made a change."""

from clusterbench.config.load import Config
from clusterbench.config.sweep.points import Parameters
from clusterbench.progress import SILENT, Progress
from clusterbench.questions.bisect.commits import over_commits
from clusterbench.rundir.address import Address, Ssh, open_run
from clusterbench.steps.deploy import deploy
from clusterbench.steps.results import Results, results
from clusterbench.supervision.measuring import measure
from clusterbench.workloads.points import Shipped, ship


def bisect(
    config: Config,
    run: Address,
    commits: str,
    *,
    metric: str | None = None,
    backend: str | None = None,
    fresh: bool = False,
    retry_failed: bool = False,
    output: Address | None = None,
    ssh: Ssh | None = None,
    progress: Progress = SILENT,
) -> Results:
    """`commits` is `GOOD..BAD` in the config's git source. The same call resumes it. See `findings.bisection`."""
    config = over_commits(config, commits, metric, progress)
    (benchmark,) = config.benchmarks
    with open_run(run, ssh, progress) as directory:
        shipper = deploy(config, directory, backend=backend, fresh=fresh, progress=progress).shipper

        def ship_commit(point: Parameters) -> Shipped:
            return ship(benchmark, next(benchmark.points(among=[point]))[1], shipper)

        measure(directory, False, retry_failed, True, progress, lambda: None, ship_commit)
        return results(directory, output=output, just_ran=True, progress=progress)
