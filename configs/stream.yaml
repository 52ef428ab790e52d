# Memory bandwidth in C with OpenMP, over compiler flags and thread counts.
name: stream
files: [stream.c]
prepare: cc {{ flags | raw }} -fopenmp -o stream stream.c  # untimed, on the node; raw: several words
command: ./stream {{ elements }}
params:
  flags: [-O1, -O3 -march=native]
  threads: [1, 2]
  elements: [20000000]   # in each of three arrays; keep them well above the caches' size
env: {OMP_NUM_THREADS: '{{ threads }}', OMP_PROC_BIND: spread}
repeats: 6
expect: 'Check: passed'  # a wrong answer is not a result
metrics:
  bandwidth: {regex: '^(?P<kernel>\w+) +(?P<value>\S+) GB/s', unit: GB/s, better: higher}  # a row for each kernel
