/* Memory bandwidth of two loops over arrays of doubles. Usage: stream ELEMENTS */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { PASSES = 5 };

int main(int argc, char **argv) {
    long n = argc > 1 ? atol(argv[1]) : 0, wrong = 0;
    double *a = malloc(n * sizeof *a), *b = malloc(n * sizeof *b), *c = malloc(n * sizeof *c);
    double scale_seconds = 0, triad_seconds = 0;
    if (n < 1 || !a || !b || !c) {
        fprintf(stderr, "usage: stream ELEMENTS (three arrays of that many doubles must fit in memory)\n");
        return 2;
    }

    /* Each thread touches its own pages first, which puts them in its own NUMA domain. */
#pragma omp parallel for schedule(static)
    for (long i = 0; i < n; i++) a[i] = 1, b[i] = 0, c[i] = i % 7;

    for (int pass = 0; pass < PASSES; pass++) {
        double start = omp_get_wtime();
#pragma omp parallel for schedule(static)
        for (long i = 0; i < n; i++) b[i] = 2 * a[i];
        double middle = omp_get_wtime();
#pragma omp parallel for schedule(static)
        for (long i = 0; i < n; i++) a[i] = b[i] + 3 * c[i];
        scale_seconds += middle - start;
        triad_seconds += omp_get_wtime() - middle;
    }

    /* Small whole numbers are exact, so the answer is too. */
    for (long i = 0; i < n; i++) wrong += a[i] != (1 << PASSES) + 3 * (i % 7) * ((1 << PASSES) - 1);

    double gigabytes = 1e-9 * PASSES * n * sizeof(double); /* for each array that a loop reads or writes */
    printf("scale %.3f GB/s\n", 2 * gigabytes / scale_seconds);
    printf("triad %.3f GB/s\n", 3 * gigabytes / triad_seconds);
    printf("Check: %s\n", wrong ? "FAILED" : "passed");
    return wrong != 0;
}
