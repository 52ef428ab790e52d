# One site file serves many suites, so it may speak of benchmarks that this one lacks.
slurm: {time: 15}            # add your partition and account
benchmarks:
  checksum: {slurm: {time: 5}}
  gpu-gemm: {slurm: {partition: gpu, gpus: 4}}
