# How many clients can vLLM take on one GPU node? UNTRIED: this has never run on a GPU, nor against vLLM itself.
# Change the partition, the venv and the model, and check it with `clusterbench doctor` first.
name: vllm
slurm: {partition: gpu, gpus: 1, cpus: 16, memory: 64G, time: 2h}
activate: source ~/venvs/vllm/bin/activate
vars: {model: Qwen/Qwen2.5-7B-Instruct}   # download it first, unless the nodes reach the hub
service:
  command: vllm serve {{ model }} --port $CLUSTERBENCH_PORT --max-num-seqs {{ max_seqs }} --no-enable-prefix-caching
  ready: curl -sf localhost:$CLUSTERBENCH_PORT/health   # the port opens before the model is loaded
  timeout: 15m
command: >-
  vllm bench serve --model {{ model }} --port $CLUSTERBENCH_PORT
  --dataset-name random --random-input-len 1024 --random-output-len 128 --ignore-eos
  --max-concurrency {{ clients }} --num-prompts {{ max(200, 10 * clients) }}
params:
  max_seqs: [64, 256]
  clients: {from: 4, to: 512}
capacity: clients
timeout: 20m
reader: vllm             # a failed request fails the measurement
metrics:
  p99_ttft: {max: 2s}
  p99_tpot: {max: 50ms}
tradeoff: [output_throughput, p99_tpot]
