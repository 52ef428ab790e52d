# How many clients can an inference server take, with p99 under 200 ms? It needs `pip install onnxruntime`.
name: inference
files:
  - server.py
  - load.py
  # all-MiniLM-L6-v2, a sentence encoder of 23 MB. Deploy fetches it, so the nodes need no network.
  - url: https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main/onnx/model_quantized.onnx
    sha256: afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1
  - url: https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main/tokenizer.json
    sha256: da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0
service:                 # loads the model outside the timing
  command: $CLUSTERBENCH_PYTHON server.py $CLUSTERBENCH_PORT {{ max_batch }}
  timeout: 2m
command: $CLUSTERBENCH_PYTHON load.py $CLUSTERBENCH_PORT {{ clients }} {{ requests }}
params:
  max_batch: [1, 16]     # how many waiting requests the server encodes at once
  clients: {from: 1, to: 128}
capacity: clients        # the most that meet the `max` below, for each max_batch
vars: {requests: 300}
timeout: 5m
metrics:
  throughput: {regex: 'Throughput: (\S+)', unit: requests/s, better: higher}
  latency_p99: {regex: 'Latency: (.+)', reduce: p99, unit: ms, better: lower, max: 200ms}
  service_peak_memory: {}
tradeoff: [throughput, latency_p99]
