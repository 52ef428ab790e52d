# Tune a C matrix product's blocking for two sizes, by trying 30 of about 400 points for each.
name: blocking
files: [blocking.c]
prepare: cc -O3 -march=native -DROWS={{ rows }} -DCOLUMNS={{ columns }} -DDEPTH={{ depth }} -o blocking blocking.c
command: ./blocking {{ size }}
params:
  size: [256, 512]
  rows: {from: 1, to: 128, times: 2}
  columns: {from: 4, to: 512, times: 2}
  depth: {from: 2, to: 256, times: 2}
constraints: ['max(rows, columns, depth) <= size', 'columns * depth <= 32768']
expect: 'Check: passed'  # a wrong answer cannot win
metrics:
  rate: {regex: 'Rate: (\S+)', unit: GFLOP/s, better: higher}
tune:
  metric: rate
  per: [size]            # each size gets a search and a winner of its own
  budget: 30
  default: {rows: 8, columns: 8, depth: 8}
