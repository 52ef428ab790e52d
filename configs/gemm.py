"""Time numpy's matrix product, check it, and print GFLOP/s."""

import argparse
import sys
import time

import numpy as np

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--size", type=int, required=True)
parser.add_argument("--dtype", default="float64")
parser.add_argument("--order", default="C", choices="CF", help="memory order of the second matrix")
parser.add_argument("--seconds", type=float, default=0.1, help="how long to go on multiplying")
arguments = parser.parse_args()

n, random = arguments.size, np.random.default_rng(0)
a = random.standard_normal((n, n)).astype(arguments.dtype)
b = random.standard_normal((n, n)).astype(arguments.dtype, order=arguments.order)
c = a @ b  # untimed: it starts the threads and touches the memory

products, start = 0, time.perf_counter()
while (elapsed := time.perf_counter() - start) < arguments.seconds or not products:
    np.matmul(a, b, out=c)
    products += 1

vector = random.standard_normal(n)
if not np.allclose(c @ vector, a @ (b @ vector), atol=1e-3 * n):
    sys.exit("the product is wrong")
print(f"GFLOP/s: {2 * n**3 * products / elapsed / 1e9:.2f}")
