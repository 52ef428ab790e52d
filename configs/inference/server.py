"""server.py PORT MAX_BATCH: answers each POST of a sentence with its embedding."""

import json
import queue
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import onnxruntime

port, max_batch = map(int, sys.argv[1:])
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
model = onnxruntime.InferenceSession("model_quantized.onnx", options)
vocabulary = json.loads(Path("tokenizer.json").read_bytes())["model"]["vocab"]
waiting = queue.SimpleQueue()  # of a sentence, and the queue for its answer


def tokens(sentence):
    """Whole words only, which is enough to make load."""
    words = ["[CLS]", *re.findall(r"\w+|\S", sentence.lower()), "[SEP]"]
    return [vocabulary.get(word, vocabulary["[UNK]"]) for word in words]


def encode_batches():
    while True:
        batch = [waiting.get()]
        while len(batch) < max_batch and not waiting.empty():
            batch.append(waiting.get())
        rows = [tokens(sentence) for sentence, _ in batch]
        ids = np.array([row + [0] * (max(map(len, rows)) - len(row)) for row in rows])
        mask = np.sign(ids)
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
