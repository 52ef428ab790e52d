/* C = A B for square matrices, in blocks of ROWS x COLUMNS x DEPTH. Each must divide the size. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void multiply(int n, const float *restrict a, const float *restrict b, float *restrict c) {
    memset(c, 0, sizeof *c * n * n);
    for (int row = 0; row < n; row += ROWS)
        for (int depth = 0; depth < n; depth += DEPTH)
            for (int column = 0; column < n; column += COLUMNS)
                for (int i = row; i < row + ROWS; i++)
                    for (int k = depth; k < depth + DEPTH; k++)
                        for (int j = column; j < column + COLUMNS; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 0;
    if (n <= 0 || n % ROWS || n % COLUMNS || n % DEPTH) {
        fprintf(stderr, "give a size that %d, %d and %d divide\n", ROWS, COLUMNS, DEPTH);
        return 2;
    }
    float *a = malloc(sizeof *a * n * n), *b = malloc(sizeof *b * n * n), *c = malloc(sizeof *c * n * n);
    for (int i = 0; i < n * n; i++) a[i] = i % 7, b[i] = i % 5; /* small whole numbers, so the sums are exact */

    multiply(n, a, b, c); /* untimed, to touch every page */
    double start = now();
    multiply(n, a, b, c);
    printf("Rate: %.4f GFLOP/s\n", 2e-9 * n * n * n / (now() - start));

    for (int i = 0; i < n; i++) {
        float expected = 0;
        for (int k = 0; k < n; k++) expected += a[i * n + k] * b[k * n + n - 1 - i];
        if (c[i * n + n - 1 - i] != expected) return puts("Check: FAILED"), 1;
    }
    puts("Check: passed");
    return 0;
}
