"""The input benchmarks: python -m clusterbench.datasets.benchmarks input-only | gpu-load | drain"""

import argparse
import os
import sys
import time
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from typing import NamedTuple

from clusterbench.datasets.channel import Channel, input_folder, read_config
from clusterbench.datasets.hyperparameters import Hyperparameters, parse
from clusterbench.errors import ClusterbenchError, UsageError

DEFAULT_BATCH_SIZES = {"input-only": 50, "gpu-load": 5, "drain": 1}
NEEDS_TENSORFLOW = 'this benchmark needs TensorFlow; run pip install ".[tensorflow]" in the clusterbench folder'


class Throughput(NamedTuple):
    records: int
    bytes: int
    seconds: float

    def __str__(self) -> str:
        return (
            f"records={self.records} bytes={self.bytes} seconds={self.seconds:.6f} "
            f"records_per_second={self.records / self.seconds:.3f} bytes_per_second={self.bytes / self.seconds:.0f}"
        )


def drain(settings: Hyperparameters) -> Iterator[Throughput]:
    """Read and discard, to show the limit for any reader. It parses no records, so it checks the count of bytes."""
    channel, buffer = Channel(settings.channel), bytearray(1 << 18)
    for epoch in range(settings.epochs):
        started, total = time.perf_counter(), 0
        for stream in channel.next_epoch():
            while count := os.readv(stream.fileno(), [buffer]):
                total += count
        seconds = time.perf_counter() - started
        if total != settings.bytes_per_epoch:
            raise ClusterbenchError(
                f"epoch {epoch}: read {total} bytes, but bytes_per_epoch is {settings.bytes_per_epoch}; "
                "run `clusterbench dataset verify`"
            )
        yield Throughput(settings.records_per_epoch, total, seconds)


def through_tensorflow(benchmark: str, settings: Hyperparameters) -> Iterator[Throughput]:
    if not find_spec("tensorflow"):
        raise UsageError(f"{sys.executable}: {NEEDS_TENSORFLOW}")
    Channel(settings.channel)  # This reports a bad channel, on which the reader under test might hang.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    from clusterbench.datasets.pipelines import measure

    return map(Throughput._make, measure(settings, to_devices=benchmark == "gpu-load"))


def report(epochs: Iterable[Throughput], records_per_epoch: int) -> None:
    readings = []
    for epoch, reading in enumerate(epochs):
        if reading.records != records_per_epoch:
            count = reading.records if reading.records < records_per_epoch else f"at least {reading.records}"
            raise ClusterbenchError(
                f"epoch {epoch}: read {count} records, but the dataset has {records_per_epoch}; "
                "the reader loses or repeats records, or the feed was cut short"
            )
        print(f"epoch {epoch}: {reading}", flush=True)
        readings.append(reading)
    print(f"total: {Throughput._make(map(sum, zip(*readings, strict=True)))}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description="Time the reading of a channel under $SM_INPUT_DIR or /opt/ml/input.")
    parser.add_argument("benchmark", choices=DEFAULT_BATCH_SIZES)
    benchmark = parser.parse_args().benchmark
    try:
        settings = parse(read_config(input_folder() / "config/hyperparameters.json"), DEFAULT_BATCH_SIZES[benchmark])
        epochs = drain(settings) if benchmark == "drain" else through_tensorflow(benchmark, settings)
        report(epochs, settings.records_per_epoch)
    except ClusterbenchError as error:
        print(error, file=sys.stderr, flush=True)
        return error.exit_status
    return 0


if __name__ == "__main__":
    if status := main():
        sys.stdout.flush()
        os._exit(status)  # An orderly exit would wait for TensorFlow's threads, which may be stuck in the reader.
