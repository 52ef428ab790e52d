"""The programs that the manual makes up, and those that no test machine has. Each prints what its example reads."""

SH = "#!/bin/sh\n"

# In the user's folder.
FILES = {
    "bench": SH
    + """echo 'rate: 100 GB/s'
        echo '{"benchmarks": [{"name": "copy", "real_time": 12.5}]}' >out.json""",
    "train": SH + "echo Latency 1.5ms; for ms in 9 8 7 5 5; do echo step_ms $ms; done",
    "collectives": SH + "printf '# procs = 2\\n8 1.5\\n64 2.5\\n'",
    "latency": SH + '[ "$1" = 8 ] && echo latency: 1.1 || echo latency: 3',
    "client": SH + "cost=$(($2 == 1 ? 5 : 2)); echo requests/s $((1000 / cost)) p99 $(($4 * cost))",
    **dict.fromkeys(["solve", "solver", "stream", "gemm"], SH),
    "solve.c": "int main(void) { return 0; }",
    "solver.c": "#include <mpi.h>\nint main(void) { MPI_Init(0, 0); return MPI_Finalize(); }",
    "kernel.c": '#include <stdio.h>\nint main(void) { printf("took %d\\n", TILE_M + TILE_N); }',
    "kernel.cu": SH,
}

# On the PATH.
PROGRAMS = {
    "clang": SH + 'exec gcc "$@"',
    "nvcc": SH + '[ "$1" = -DTILE=256 ] && echo uses too much shared data && exit 1; cp kernel.cu kernel',
    "perf": SH + 'shift; "$@" >perf.data',
    "osu_bw": SH
    + """[ "$CLUSTERBENCH_RANK" = 0 ] || exit 0
        printf '# OSU MPI Bandwidth Test v7.4\\n# Size      Bandwidth (MB/s)\\n1048576   12000.00\\n'""",
    "ib_write_bw": SH
    + """echo ' #bytes #iterations BW peak[MB/sec] BW average[MB/sec] MsgRate[Mpps]'
        echo ' 65536 5000 11500.00 11400.00 0.18'""",
}

# A function, as Lmod's is. Bash takes it from the environment.
MODULE = {"BASH_FUNC_module%%": "() { export CC=cc; }"}
