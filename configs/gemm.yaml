# How fast does numpy multiply matrices, by size and precision?
name: gemm
command: $CLUSTERBENCH_PYTHON gemm.py --size {{ n }} --dtype {{ dtype }}  # {{ name }} is a parameter
files: [gemm.py]     # copied with the run, and found in the command's working folder
params:              # crossed: six points
  n: [256, 512, 1024]
  dtype: [float32, float64]
repeats: 6           # the fewest that give a 95% interval
timeout: 2m
metrics:
  gflops: {regex: 'GFLOP/s: (\S+)', unit: GFLOP/s, better: higher}
