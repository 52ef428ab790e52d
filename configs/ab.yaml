# Did it change? Two variants, measured in pairs on one node, with a verdict for each size.
name: ab
command: $CLUSTERBENCH_PYTHON gemm.py --size {{ n }} --order {{ order }}
files: [gemm.py]
params:
  n: [128, 512]
  order: [C, F]        # the variants. They could as well be compilers, libraries or images
compare: {order: C}    # the parameter to compare, and its baseline
min_effect: 2%         # a smaller change counts as none
repeats: 10            # pairs
metrics:
  gflops: {regex: 'GFLOP/s: (\S+)', unit: GFLOP/s, better: higher}  # `worse` gives exit status 3
