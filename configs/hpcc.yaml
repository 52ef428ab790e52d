# HPL from the HPC Challenge suite (Debian's hpcc), on one node and on two.
name: hpcc
command: hpcc
mpi: {nodes: '{{ nodes }}', ranks_per_node: 1}
templates: [hpccinf.txt]   # filled for each point
cases:                     # the process grid p x q must match the number of ranks
  - {nodes: 1, p: 1, q: 1}
  - {nodes: 2, p: 1, q: 2}
params: {n: [512]}         # a real run fills most of the memory: n = sqrt(0.8 x bytes / 8)
repeats: 3
timeout: 10m
reader: hpl                # gflops, and the residual check
expect:                    # hpcc exits 0 and prints a rate even if one of its other answers is wrong
  - {regex: '^Success=1$', file: hpccoutf.txt}
  - {regex: '^HPL_N={{ n }}$', file: hpccoutf.txt}   # it quietly picks another size if the grid is too large
