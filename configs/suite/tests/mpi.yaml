benchmarks:
  split-sum:
    tags: mpi
    # The ranks share a fixed amount of work. Yours would be a real MPI program.
    command: head -c {{ mebibytes // nodes }}M /dev/zero | sha256sum
    params: {nodes: [1, 2]}
    mpi: {nodes: '{{ nodes }}', ranks_per_node: 1}
    slurm: {time: '{{ 10 // nodes }}'}
    scaling: strong
