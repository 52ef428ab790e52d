# MPI latency between two nodes, by message size.
name: pingpong
files: [pingpong.c]
prepare: mpicc -O2 -o pingpong pingpong.c
command: ./pingpong 200   # round trips at each size. The launcher wraps this line alone
mpi: {nodes: 2, ranks_per_node: 1}
repeats: 6
timeout: 5m
expect: 'Check: passed'
metrics:                  # a table: each match is a row, and `size` acts as a parameter
  latency: {regex: '^(?P<size>\d+) +(?P<value>\S+)$', unit: us, better: lower}
