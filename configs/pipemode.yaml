# How fast does a reader feed TensorFlow, by file size and batch size? `drain` only empties the FIFO: it is the limit.
# It needs `pip install ".[tensorflow]"`, and 2.1 GB in the run directory. See docs/input-pipelines.md.
name: pipemode
repeats: 3
timeout: 10m
metrics:
  bytes_per_second: {regex: '^total: .* bytes_per_second=(\S+)', unit: B/s, better: higher}
  records_per_second: {regex: '^total: .* records_per_second=(\S+)', unit: records/s, better: higher}
  read_seconds: {regex: '^total: .* seconds=(\S+)', unit: s, better: lower}  # `seconds` includes the imports
  epoch_bytes_per_second: {regex: '^epoch (?P<epoch>\d+): .* bytes_per_second=(?P<value>\S+)', unit: B/s, better: higher}

benchmarks:
  input-only:
    command: $CLUSTERBENCH_PYTHON -m clusterbench.datasets.benchmarks input-only
    params:
      data: [1GB.100MBFiles, 1GB.1MBFiles]
      batch_size: [5, 50, 200]
    dataset:
      name: '{{ data }}'
      epochs: 2
      hyperparameters: {batch_size: '{{ batch_size }}'}

  drain:
    command: $CLUSTERBENCH_PYTHON -m clusterbench.datasets.benchmarks drain
    params:
      data: [1GB.100MBFiles, 1GB.1MBFiles]
    dataset:
      name: '{{ data }}'
      epochs: 2
