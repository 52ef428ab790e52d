"""A C++ program in which `n` plants a slowdown, and a config that compares two values of it."""

import csv

# `steady` takes the most time in both variants. The metric is printed, so that noise cannot change the verdict.
PROGRAM = """
    #include <stdio.h>
    #include <stdlib.h>
    #define SPIN(n) for (volatile long i = 0; i < (n) * 1000000L; i++)
    extern "C" __attribute__((noinline)) void steady() { SPIN(60); }
    namespace grid {
    template <class T> struct Cell { __attribute__((noinline)) static void relax(T n) { SPIN(n); } };
    }
    int main(int, char **words) {
        steady();
        grid::Cell<int>::relax(atoi(words[1]));
        printf("work %s\\n", words[1]);
    }
"""
PLANTED = "grid::Cell<int>::relax"
CONFIG = """
    files: [program.cc]
    build: g++ -O1 -o program program.cc
    command: ./program {{ n }}
    params: {n: [1, 50]}
    compare: {n: 1}
    artifacts: [program.cc]
    repeats: 6
    workers: 1
    metrics: {work: {regex: 'work (\\d+)', better: lower}}
"""


def functions(report):
    with (report / "profile.csv").open() as file:
        return list(csv.DictReader(file))
