"""Find the commit that made a change."""

from clusterbench.config.load import Config
from clusterbench.progress import SILENT, Progress
from clusterbench.questions.bisect.commits import over_commits
from clusterbench.rundir.address import Address, Ssh, open_run
from clusterbench.steps.deploy import deploy
from clusterbench.steps.results import Results, results
from clusterbench.steps.run import measure_and_profile


def bisect(
    config: Config,
    run: Address,
    commits: str,
    *,
    metric: str | None = None,
    profile: bool = False,
    backend: str | None = None,
    fresh: bool = False,
    retry_failed: bool = False,
    output: Address | None = None,
    ssh: Ssh | None = None,
    progress: Progress = SILENT,
) -> Results:
    """`commits` is `GOOD..BAD` in the config's git source. The same call resumes it, and so does `run`."""
    config = over_commits(config, commits, metric, progress)
    with open_run(run, ssh, progress) as directory:
        deploy(config, directory, profile=profile, backend=backend, fresh=fresh, progress=progress)
        measure_and_profile(directory, progress, retry_failed=retry_failed, cancel_on_interrupt=True)
        return results(directory, output=output, just_ran=True, progress=progress)
