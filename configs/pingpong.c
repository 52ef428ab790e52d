/* One-way latency between two MPI ranks, by message size. Usage: pingpong ROUND_TRIPS */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST = 1 << 18, UNTIMED = 10 };
static unsigned char sent[LARGEST], received[LARGEST];

int main(int argc, char **argv) {
    int rank, ranks, wrong = 0, trips = argc > 1 ? atoi(argv[1]) : 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks != 2 || trips < 1) {
        fprintf(stderr, "usage: pingpong ROUND_TRIPS, on exactly two ranks (there are %d)\n", ranks);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }

    if (rank == 0) printf("# bytes  microseconds\n");
    for (int size = 1; size <= LARGEST; size *= 4) {
        double start = 0;
        for (int i = 0; i < size; i++) sent[i] = 1 + (i + size) % 251;
        for (int trip = -UNTIMED; trip < trips; trip++) {
            if (trip == 0) start = MPI_Wtime();
            if (rank == 0) MPI_Send(sent, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
            MPI_Recv(received, size, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            if (rank == 1) MPI_Send(received, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        }
        if (rank == 0) printf("%-8d %.3f\n", size, 1e6 * (MPI_Wtime() - start) / (2 * trips));
        wrong |= memcmp(sent, received, size) != 0;
    }
    if (rank == 0) printf("Check: %s\n", wrong ? "FAILED" : "passed");
    MPI_Finalize();
    return wrong;
}
