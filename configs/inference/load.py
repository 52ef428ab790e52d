"""load.py PORT CLIENTS REQUESTS: each client sends its next request as soon as it has its answer."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

port, clients, requests = map(int, sys.argv[1:])


def latency(number):
    began, connection = time.perf_counter(), HTTPConnection("127.0.0.1", port)
    connection.request("POST", "/", f"Node {number} has been slow since the last change of its driver.")
    embedding = json.load(connection.getresponse())
    if len(embedding) != 384:
        raise ValueError(f"an embedding of {len(embedding)} numbers is wrong")
    return time.perf_counter() - began


start = time.perf_counter()
with ThreadPoolExecutor(clients) as pool:
    latencies = list(pool.map(latency, range(requests)))
print(f"Throughput: {requests / (time.perf_counter() - start):.2f}")
for seconds in latencies:
    print(f"Latency: {seconds * 1000:.3f} ms")
