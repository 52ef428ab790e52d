# Which node is bad? Memory bandwidth and GEMM on every node of the partition.
name: nodes
each_node: true
node_wait: 10m         # a node that stays busy for longer is `untested`; a later `run` tries it again
repeats: 5
timeout: 5m
benchmarks:
  memory:
    files: [stream.c]
    prepare: cc -O2 -fopenmp -o stream stream.c
    command: ./stream 20000000   # elements in each of three arrays; keep them well above the caches' size
    expect: 'Check: passed'
    metrics:
      triad: {regex: '^triad +(\S+)', unit: GB/s, better: higher}  # `min: 200` would set a pass limit
  gemm:
    files: [gemm.py]
    command: $CLUSTERBENCH_PYTHON gemm.py --size 1024 --seconds 0.5
    metrics:
      gflops: {regex: 'GFLOP/s: (\S+)', unit: GFLOP/s, better: higher}
