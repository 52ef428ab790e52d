"""The soak's benchmark command, and its own account of each execution, which clusterbench never sees."""

from dataclasses import dataclass
from typing import NamedTuple

# The random decimals make each value unique, so it names the execution that printed it. The noise grows with `n`, so
# automatic repeats stop at different looks. One execution in 30 fails after it has printed its value.
COMMAND = """\
printf -v value %d.%010d $((100 + 10 * {{ variant }} + RANDOM % {{ n }})) $SRANDOM
worker=$CLUSTERBENCH_NODE/${SLURM_JOB_ID-}/${SLURM_RESTART_COUNT-0}/$CLUSTERBENCH_SLOT
echo began $value {{ n }} {{ variant }} $CLUSTERBENCH_REPEAT $worker $EPOCHREALTIME >>$LEDGER
sleep $PAUSE
echo took $value
if ((RANDOM % 30 < FLAKY)); then echo failed $value >>$LEDGER; exit 1; fi
echo passed $value >>$LEDGER
"""


class Measurement(NamedTuple):
    n: int
    variant: int
    repeat: int


@dataclass
class Execution:
    value: float
    measurement: Measurement
    worker: str  # node, job, the job's restarts and slot
    began: float
    outcome: str = "cut off"  # or passed, or failed

    @property
    def job(self):
        return self.worker.split("/")[1]


def read_ledger(path):
    """The executions by their values, in the order in which they began."""
    executions = {}
    for line in path.read_text().splitlines() if path.exists() else []:
        event, value, *details = line.split()
        if event == "began":
            *measurement, worker, began = details
            execution = Execution(float(value), Measurement(*map(int, measurement)), worker, float(began))
            executions[execution.value] = execution
        else:
            executions[float(value)].outcome = event
    return executions
