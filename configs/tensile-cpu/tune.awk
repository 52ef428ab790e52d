# Time every kernel on every size, and write the winners as a Tensile logic file.

END {
    say("CPU stand-in for Tensile: GEMMs in awk, always in double precision")
    read_problem()
    read_kernels()
    read_sizes(batched ? 4 : 3)
    if (!size_count) fail("the shard lists no sizes; add Exact or Range entries")
    for (s = 1; s <= size_count; s++) tune(s)
    if (shard ~ /[ {]LibraryLogic:/) write_logic()
}

function say(line) {
    print line
    print line >>ENVIRON["LOG_FILE"]
    fflush()
}

function fail(problem) {
    say("CPU stand-in: " problem)
    exit 1
}

function read_problem(    parts) {
    if (split(shard, parts, /OperationType:/) != 2) fail("this is not a shard of one problem; deploy it with clusterbench")
    data_type = toupper(setting("DataType", "s"))
    if (setting("OperationType") != "GEMM" || data_type !~ /^[SD]$/) fail("unknown problem; use GEMM, with DataType s or d")
    transpose_a = flag("TransposeA", "false")
    transpose_b = flag("TransposeB", "true")
    batched = flag("Batched", "false")
}

function read_kernels(    depths, count, i) {
    count = numbers(setting("DepthU", "[16]"), depths)
    if (!count) fail("DepthU is empty; list at least one depth")
    for (kernel_count = 0; kernel_count < 2 * count; kernel_count++) {
        i = kernel_count
        kernel_order[i] = i % 2 ? "Axpy" : "Dot"
        kernel_depth[i] = depths[int(i / 2) + 1]
        kernel_name[i] = "CPU_" kernel_order[i] "_DU" kernel_depth[i]
        if (kernel_depth[i] < 1) fail("DepthU " kernel_depth[i] " is no depth; use 1 or more")
    }
}

# The finest clock that every awk can read. It ticks 100 times a second.
function now(    line) {
    if ((getline line <"/proc/uptime") < 1) fail("cannot read /proc/uptime; run this on Linux")
    close("/proc/uptime")
    sub(/ .*/, "", line)
    return line + 0
}

function gflops(kernel,    before, start, runs, seconds) {
    before = now()
    do start = now(); while (start == before)  # start on a tick
    do {
        gemm(kernel_order[kernel], kernel_depth[kernel])
        runs++
        seconds = now() - start
    } while (seconds < 0.095)
    if (!correct()) fail(kernel_name[kernel] " gave a wrong product; correct it in kernels.awk")
    return 2 * M * N * BATCH * K * runs / seconds / 1e9
}

function tune(s,    kernel, speed) {
    set_up(sizes[s])
    leading[s] = M ", " M ", " (transpose_a ? K : M) ", " (transpose_b ? N : K)
    for (kernel = 0; kernel < kernel_count; kernel++) {
        speed = gflops(kernel)
        say(sprintf("[%s] %s %.8f GFLOP/s", sizes[s], kernel_name[kernel], speed))
        if (speed > best[s] + 0) {
            best[s] = speed
            winner[s] = kernel
        }
    }
}

function truth(value) {
    return value ? "true" : "false"
}

# The architecture is always `cpu`, so that these timings can never be merged with a GPU's.
function write_logic(    schedule, sum, rest, name, file, problem, i) {
    schedule = setting("ScheduleName", "Tensile")
    sum = batched ? "l" : "k"
    rest = batched ? "k" : ""
    name = "Cij" rest "_A" (transpose_a ? sum "i" : "i" sum) rest "_B" (transpose_b ? "j" sum : sum "j") rest
    file = ENVIRON["LOGIC_DIR"] "/" schedule "_" name "_" data_type "B.yaml"
    problem = sprintf("{OperationType: GEMM, DataType: %d, TransposeA: %s, TransposeB: %s, Batched: %s}", \
        data_type == "D", truth(transpose_a), truth(transpose_b), truth(batched))
    printf "- {MinimumRequiredVersion: 4.44.0}\n- '%s'\n- cpu\n- [CPU stand-in]\n- %s\n-\n", schedule, problem >file
    for (i = 0; i < kernel_count; i++) {
        printf "  - {SolutionIndex: %d, SolutionNameMin: %s, LoopOrder: %s, DepthU: %d, ProblemType: %s}\n", \
            i, kernel_name[i], kernel_order[i], kernel_depth[i], problem >file
    }
    printf "- %s\n-\n", (batched ? "[2, 3, 0, 1]" : "[2, 0, 1]") >file
    for (i = 1; i <= size_count; i++) printf "  - [[%s, %s], [%d, %.8f]]\n", sizes[i], leading[i], winner[i], best[i] >file
    printf "- null\n- null\n- DeviceEfficiency\n" >file
    if (close(file)) fail("cannot write " file "; check the disk")
    say("wrote " file)
}
