"""server.py PORT MAX_BATCH: answers each POST of a sentence with its embedding."""

import json
import queue
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

port, max_batch = map(int, sys.argv[1:])
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
model = onnxruntime.InferenceSession("model_quantized.onnx", options)
tokenizer = Tokenizer.from_file("tokenizer.json")
tokenizer.enable_padding()
waiting = queue.SimpleQueue()  # of a sentence, and the queue for its answer


def encode_batches():
    while True:
        batch = [waiting.get()]
        while len(batch) < max_batch and not waiting.empty():
            batch.append(waiting.get())
        tokens = tokenizer.encode_batch([sentence for sentence, _ in batch])
        ids, mask = np.array([each.ids for each in tokens]), np.array([each.attention_mask for each in tokens])
        (states,) = model.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})
        embeddings = (states * mask[..., None]).sum(axis=1) / mask.sum(axis=1, keepdims=True)
        for (_, answer), embedding in zip(batch, embeddings, strict=True):
            answer.put(embedding.tolist())


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        answer = queue.SimpleQueue()
        waiting.put((self.rfile.read(int(self.headers["Content-Length"])).decode(), answer))
        body = json.dumps(answer.get()).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # with the default of 5, many clients would wait a second to connect


threading.Thread(target=encode_batches, daemon=True).start()
Server(("127.0.0.1", port), Handler).serve_forever()
