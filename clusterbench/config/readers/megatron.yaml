# Megatron-LM and Megatron-DeepSpeed: the median time and rate of the training log's lines after the warm-up.
# Lines with skipped iterations, which make no optimizer step, are left out.
# A pattern's first branch drops iteration 1, and `skip` the next line, whose average may include it.
metrics:
  iteration_time:
    regex: '^.*\biteration +1/.*|^(?=.*time per iteration)(?!.*skipped iterations: +[1-9]).*time per iteration ?\((?P<unit>m?s)\): +(?P<value>[^\s|/]+)'
    skip: 1
    reduce: median
    reason: the output has no time per iteration, but for the first or for skipped ones; train longer, or lower --log-interval
    unit: ms
    better: lower
  tflops_per_gpu: &rate
    regex: '^.*\biteration +1/.*|^(?=.*time per iteration)(?!.*skipped iterations: +[1-9]).*(?:\(TFLOP/s/GPU\)|\| TFLOPs): +([^\s|/]+)'
    skip: 1
    reduce: median
    reason: Megatron-LM prints it only with --log-throughput
    unit: TFLOP/s
    better: higher
    optional: true
  samples_per_second:
    <<: *rate
    regex: '^.*\biteration +1/.*|^(?=.*time per iteration)(?!.*skipped iterations: +[1-9]).*\| samples per second: +([^\s|/]+)'
    reason: only Megatron-DeepSpeed and its like print it
    unit: samples/s
  tokens_per_second_per_gpu:
    <<: *rate
    regex: '^.*\biteration +1/.*|^(?=.*time per iteration)(?!.*skipped iterations: +[1-9]).*\((?:tgs|tokens/s/GPU|Tok/s/GPU)\): +([^\s|/]+)'
    reason: only Megatron-DeepSpeed and its like print it
    unit: tokens/s
  loss: {regex: 'time per iteration.*\| lm[ _]loss: +([^\s|]+)', reduce: last, optional: true}
  skipped_iterations:  # with fp16 a few are normal, so this is a limit, which a config may raise
    # Under DeepSpeed the iteration's line says 0 even so. DeepSpeed prints a running total, of which the last counts.
    regex: '\bstep=\d+, skipped=([1-9]\d*), lr=(?![\s\S]*?, skipped=[1-9]\d*, lr=)'
    otherwise: {regex: 'time per iteration.*skipped iterations: +(\d+)'}
    reduce: sum
    max: 0
    optional: true
reject:
  - regex: '(?i)nan iterations: +[1-9]|\| [\w -]*loss(?: value)?: +-?(?:nan|inf)\b'
    reason: the loss is not finite
  - regex: '(?i)grad norm: +-?(?:nan|inf)\b(?!.*skipped iterations: +[1-9])'
    reason: a step was made with gradients that are not finite
  - regex: 'global batch size: +\d+ \| (?:loss scale|grad norm): .*skipped iterations: +0\b'
    reason: an iteration has no loss, which is how Megatron prints a NaN
