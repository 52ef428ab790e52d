# Is this partition fit for use? Memory bandwidth, HPL and disk on each node, then the fabric, with one verdict.
name: acceptance
# slurm: {partition: new}
each_node: true
node_wait: 10m             # what stays busy for longer is `untested`; a later `run` measures just that
repeats: 3
timeout: 10m
benchmarks:                # nodes are compared with each other; a `min` on a metric would set a pass limit too
  memory:
    files: [stream.c]
    prepare: cc -O2 -fopenmp -o stream stream.c
    command: ./stream {{ elements }}
    vars: {elements: 20000000}   # in each of three arrays; keep them well above the caches' size
    expect: 'Check: passed'
    metrics:
      triad: {regex: '^triad +(\S+)', unit: GB/s, better: higher}
  hpl:
    command: hpcc          # Debian's hpcc holds HPL
    templates: [hpccinf.txt]
    vars: {n: 1024, p: 1, q: 1}  # a real run fills most of the memory, with a rank for each core
    mpi: {ranks_per_node: '{{ p * q }}'}
    reader: hpl
    expect: {regex: '^Success=1$', file: hpccoutf.txt}
  disk:
    command: fio --name=write --rw=write --bs=1m --size={{ size }} --end_fsync=1 --output-format=json
    vars: {size: 256m}     # in the node's temporary folder, unless `workdir` names another
    reader: fio
  fabric:
    each_pair: quick       # `all` also finds a fault of a single pair
    repeats: 1
    timeout: 2m
    vars: {duration: 5}
    command: |             # both ranks run this; the client waits until the server listens
      if [ "$CLUSTERBENCH_RANK" = 0 ]; then exec iperf3 --server --one-off >/dev/null; fi
      until iperf3 --client "$CLUSTERBENCH_PEER" --bidir --time {{ duration }} >client.txt 2>&1; do
        grep -q 'Connection refused' client.txt || { cat client.txt; exit 1; }
        sleep 0.1
      done
      cat client.txt
    reader: iperf3
