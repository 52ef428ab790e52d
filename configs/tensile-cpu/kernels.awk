# C += A x B on column-major matrices, in two loop orders. Both take the summation `depth` steps at a time.

function set_up(size,    given, count, i) {
    count = numbers(size, given)
    M = given[1]; N = given[2]; BATCH = count == 4 ? given[3] : 1; K = given[count]
    # Strides: A(i, l) is A[i * AI + l * AL], and B(l, j) is B[l * BL + j * BJ].
    AI = transpose_a ? K : 1; AL = transpose_a ? 1 : M
    BL = transpose_b ? N : 1; BJ = transpose_b ? 1 : K
    for (i = 0; i < BATCH * M * K; i++) A[i] = i % 7 - 2
    for (i = 0; i < BATCH * K * N; i++) B[i] = i % 5 - 1
}

function gemm(order, depth,    batch, from, to, i) {
    for (i = 0; i < BATCH * M * N; i++) C[i] = 0
    for (batch = 0; batch < BATCH; batch++) {
        for (from = 0; from < K; from = to) {
            to = from + depth < K ? from + depth : K
            if (order == "Dot") dot(batch * M * K, batch * K * N, batch * M * N, from, to)
            else axpy(batch * M * K, batch * K * N, batch * M * N, from, to)
        }
    }
}

# The summation is innermost: good for a large k.
function dot(a, b, c, from, to,    i, j, l, sum) {
    for (j = 0; j < N; j++) {
        for (i = 0; i < M; i++) {
            sum = 0
            for (l = from; l < to; l++) sum += A[a + i * AI + l * AL] * B[b + l * BL + j * BJ]
            C[c + i + j * M] += sum
        }
    }
}

# A column of C is innermost: good for a large m.
function axpy(a, b, c, from, to,    i, j, l, factor) {
    for (j = 0; j < N; j++) {
        for (l = from; l < to; l++) {
            factor = B[b + l * BL + j * BJ]
            for (i = 0; i < M; i++) C[c + i + j * M] += A[a + i * AI + l * AL] * factor
        }
    }
}

# Whether C x v equals A x (B x v), for v = 1, 2, ... The numbers are whole, so the test is exact.
function correct(    batch, i, j, l, bv, difference) {
    for (batch = 0; batch < BATCH; batch++) {
        for (l = 0; l < K; l++) {
            bv[l] = 0
            for (j = 0; j < N; j++) bv[l] += B[batch * K * N + l * BL + j * BJ] * (j + 1)
        }
        for (i = 0; i < M; i++) {
            difference = 0
            for (j = 0; j < N; j++) difference += C[batch * M * N + i + j * M] * (j + 1)
            for (l = 0; l < K; l++) difference -= A[batch * M * K + i * AI + l * AL] * bv[l]
            if (difference != 0) return 0
        }
    }
    return 1
}
