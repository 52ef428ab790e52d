import hashlib
import json
import random

import pytest
import yaml

from clusterbench.workloads.tensile.merge import merge

NAME = "vega20_Cijk_Ailk_Bljk_SB.yaml"
SGEMM = {"OperationType": "GEMM", "DataType": 0, "TransposeA": False, "TransposeB": False, "Batched": True}
A, B, C = ({"SolutionNameMin": f"DU{depth}", "DepthU": depth} for depth in (8, 16, 32))
SMALL, LARGE = [64, 64, 1, 64], [512, 512, 1, 512]


def read(text):
    return yaml.load(text, yaml.CSafeLoader)


def logic(*rows, problem=SGEMM, arch="gfx906", rest=(None,), solutions=()):
    """A file in the list layout, from rows of (size, solution, efficiency)."""
    solutions = list(solutions)
    solutions += [solution for _, solution, _ in rows if solution not in solutions]
    table = [[size, [solutions.index(solution), efficiency]] for size, solution, efficiency in rows]
    header = [{"MinimumRequiredVersion": "4.44.0"}, "vega20", arch, ["Device 66a0"], problem]
    return [*header, solutions, [2, 3, 0, 1], table, *rest]


def tensile_mapping(data):
    library = {"indexOrder": data[6], "table": data[7], "distance": "Euclidean"}
    return mapping_header(data) | {"LibraryType": "Matching", "Library": library}


def lite_mapping(data, **more):
    fields = {"IndexOrder": data[6], "ExactLogic": data[7], "RangeLogic": None, "TileSelectionIndices": None}
    return mapping_header(data) | fields | {"DefaultSolution": {}, "LibraryType": "GridBased"} | more


def mapping_header(data):
    names = ["ScheduleName", "ArchitectureName", "DeviceNames", "ProblemType", "Solutions"]
    return data[0] | dict(zip(names, data[1:6], strict=True)) | {"PerfMetric": "DeviceEfficiency"}


@pytest.fixture
def merged(tmp_path):
    def run(*files, force=False, trim=True, names=()):
        paths = []
        for number, data in enumerate(files):
            paths.append(tmp_path / str(number) / (names[number] if names else NAME))
            paths[-1].parent.mkdir(exist_ok=True)
            paths[-1].write_bytes(
                data if isinstance(data, bytes) else yaml.dump(data, Dumper=yaml.CSafeDumper).encode()
            )
        return merge(paths, force=force, trim=trim)

    return run


def only(result):
    assert not result.damaged
    [text] = result.outputs.values()
    return read(text)


def winners(solutions, table):
    assert len({tuple(size) for size, _ in table}) == len(table)
    return {tuple(size): (solutions[position]["DepthU"], efficiency) for size, (position, efficiency) in table}


def best(result):
    data = only(result)
    return winners(data[5], data[7])


def canonical(value):
    if isinstance(value, dict):
        return {str(key): canonical(item) for key, item in value.items()}
    if isinstance(value, list):
        return [canonical(item) for item in value]
    return int(value) if isinstance(value, bool | float) and value == int(value) else value


def identity(solution):
    if solution.get("StaggerU") == 0:
        solution = solution | {"StaggerUMapping": 0, "StaggerUStride": 0, "_staggerStrideShift": 0}
    solution = {key: value for key, value in solution.items() if key not in ("SolutionIndex", "SolutionNameMin")}
    return hashlib.sha256(json.dumps(canonical(solution), sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def table_of(data):
    identities = [identity(solution) for solution in data[5]]
    return {",".join(map(str, size)): [speed, identities[position]] for size, (position, speed) in data[7] or []}


@pytest.mark.parametrize("trim", [0, 1])
@pytest.mark.parametrize("force", [0, 1])
@pytest.mark.parametrize("case", ["bert-ties", "dlrm-mfma", "mixed-width", "resnet50-hb"])
def test_real_partials_merge_as_in_tensile(test_data, case, force, trim):
    folder = test_data / "tensile/merge" / case
    partials = sorted(folder.glob("Results/*/3_LibraryLogic/*"))
    result = merge(partials, force=bool(force), trim=bool(trim))
    data, first = only(result), read(partials[0].read_bytes())
    assert list(result.outputs) == [partials[0].name]
    assert table_of(data) == json.loads((folder / "expected.json").read_text())[f"force{force}_trim{trim}"]
    assert data[:5] + data[6:7] + data[8:] == first[:5] + first[6:7] + first[8:]
    assert [s["SolutionIndex"] for s in data[5]] == sorted({position for _, (position, _) in data[7]})


@pytest.mark.parametrize(
    "sample",
    [
        "lite_freesize",
        "lite_gridbased_cucount",
        "rocblas_aliases",
        "rocblas_equality",
        "rocblas_range_tree",
        "tile_aware",
    ],
)
def test_a_real_file_merged_with_itself_keeps_its_meaning(test_data, sample):
    [path] = (test_data / "tensile/logic-samples" / sample).iterdir()
    result = merge([path, path], force=False, trim=False)
    before, after = read(path.read_bytes()), only(result)
    if before[7]:  # one of them lists every size twice
        before[7] = list({tuple(row[0]): row for row in sorted(before[7], key=lambda row: row[1][1])}.values())
    used = sorted({position for _, (position, _) in before[7] or []}) or range(len(before[5]))
    assert list(map(identity, after[5])) == [identity(before[5][position]) for position in used]
    assert (table_of(after), type(after[7])) == (table_of(before), type(before[7]))
    assert after[:5] + after[6:7] + after[8:] == before[:5] + before[6:7] + before[8:]
    assert not result.warnings


@pytest.mark.parametrize("seed", range(25))
def test_merging_the_pieces_of_a_file_gives_its_table(merged, seed):
    rng = random.Random(seed)
    solutions = [{"DepthU": depth, "StaggerU": rng.choice([0, 32])} for depth in range(rng.randint(1, 9))]
    rows = [
        ([m, 8, 1, 8], rng.choice(solutions), rng.uniform(1, 9)) for m in rng.sample(range(999), rng.randint(1, 40))
    ]
    pieces = [[] for _ in range(rng.randint(1, 6))]
    for size, solution, efficiency in rows:
        rng.choice(pieces).append((size + [7] * rng.choice([0, 4]), solution, efficiency))
        if rng.random() < 0.3:
            rng.choice(pieces).append((size + [9] * rng.choice([0, 4]), rng.choice(solutions), efficiency / 2))
    files = [logic(*rng.sample(piece, len(piece)), solutions=rng.sample(solutions, 1)) for piece in pieces]
    data = only(merged(*files))
    assert table_of(data) == table_of(logic(*rows))
    assert len(data[7]) == len(rows)
    assert len(data[5]) == len({solution["DepthU"] for _, solution, _ in rows})


@pytest.mark.parametrize(
    ("later", "force", "winner"), [(6, False, (16, 6)), (5, False, (8, 5)), (4, False, (8, 5)), (4, True, (16, 4))]
)
def test_a_later_file_wins_only_if_faster_or_forced(merged, later, force, winner):
    assert best(merged(logic((SMALL, A, 5)), logic((SMALL, B, later)), force=force)) == {tuple(SMALL): winner}


@pytest.mark.parametrize("force", [False, True])
def test_the_fastest_row_of_a_file_wins_a_collision(merged, force):
    later = logic((SMALL, B, 9), (SMALL, C, 6), (LARGE, A, 1645), ([*LARGE, 1, 1, 1, 1], B, 1733), (LARGE, C, 2))
    expected = {tuple(SMALL): (16, 9), tuple(LARGE): (16, 1733)}
    assert best(merged(logic((SMALL, A, 5)), later, force=force)) == expected
    assert best(merged(later, force=force)) == expected


def test_trimming_spares_the_true_indices_of_a_contraction(merged):
    sizes = [[2] * 7 + [last] for last in (3, 4)]
    file = logic(*[(size, A, 1) for size in sizes], problem={"OperationType": "TensorContraction", "TotalIndices": 8})
    assert list(best(merged(file))) == list(map(tuple, sizes))


def test_solutions_that_differ_only_in_labels_or_idle_stagger_are_one_kernel(merged):
    one = {"DepthU": 8, "StaggerU": 0, "StaggerUStride": 256, "BufferLoad": True, "SolutionNameMin": "x"}
    two = {"DepthU": 8, "StaggerU": 0, "BufferLoad": 1, "KernelNameMin": "y", "SolutionIndex": 7}
    assert len(only(merged(logic((SMALL, one, 1)), logic((LARGE, two, 1))))[5]) == 1


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"arch": "gfx908"}, "architecture (gfx908, not gfx906)"),
        ({"arch": {"Architecture": "gfx906", "CUCount": 60}}, "cu count"),
        ({"problem": SGEMM | {"DataType": 4, "TransposeA": True}}, "DataType"),
        ({"problem": SGEMM | {"StridedBatched": False}}, "StridedBatched"),
        ({"problem": SGEMM | {"UseBias": 1}}, "UseBias"),
        ({"rest": [None, None, "CUEfficiency"]}, "metric"),
        ({"rest": [None, None, None, None, "Equality"]}, "library type"),
        ({"rest": [None, None, None, "Fp16AltImpl"]}, "fp16 alt impl"),
    ],
)
def test_files_of_one_name_for_different_things_are_never_mixed(merged, other, cause):
    result = merged(logic((SMALL, A, 1)), logic((SMALL, B, 2), **other), logic((LARGE, C, 3), **other))
    assert list(result.outputs) == [NAME, NAME.replace(".yaml", "_2.yaml")]
    assert [len(read(text)[7]) for text in result.outputs.values()] == [1, 2]
    [warning] = result.warnings
    assert cause in warning


def test_a_made_up_name_never_displaces_a_real_one(merged):
    files = [logic((SMALL, A, 1), arch=arch) for arch in ("gfx1", "gfx2", "gfx3")]
    outputs = merged(*files, names=["a.yaml", "a.yaml", "a_2.yaml"]).outputs
    assert {name: read(text)[2] for name, text in outputs.items()} == {
        "a.yaml": "gfx1",
        "a_3.yaml": "gfx2",
        "a_2.yaml": "gfx3",
    }


def test_versions_devices_and_key_sets_may_drift(merged):
    newer = logic((LARGE, B, 2), problem=SGEMM | {"StridedBatched": True, "UseScaleAB": "", "NumIndicesLD": 4})
    newer[0], newer[3] = {"MinimumRequiredVersion": "4.45.0"}, ["Device 66a1"]
    assert len(best(merged(logic((SMALL, A, 1)), [*newer, None, "DeviceEfficiency"]))) == 2


def test_a_file_that_lacks_a_key_does_not_join_two_that_disagree_on_it(merged):
    problems = [SGEMM, SGEMM | {"ComputeDataType": 0}, SGEMM | {"ComputeDataType": 4}]
    assert len(merged(*[logic((SMALL, A, 1), problem=problem) for problem in problems]).outputs) == 2


def test_an_unknown_feature_that_changes_the_name_keeps_files_apart(merged):
    files = logic((SMALL, A, 1)), logic((SMALL, B, 2), problem=SGEMM | {"Novel": True})
    assert list(merged(*files, names=["v_SB.yaml", "v_SB_Novel.yaml"]).outputs) == ["v_SB.yaml", "v_SB_Novel.yaml"]


def test_one_problem_type_under_two_names_is_one_output(merged):
    result = merged(logic((SMALL, A, 1)), logic((LARGE, B, 2)), names=["a.yaml", "b.yaml"])
    assert len(best(result)) == 2
    assert "b.yaml" in result.warnings[0]


def test_the_range_tree_and_tile_selection_follow_their_solutions(merged):
    unused, tiled = {"DepthU": 1}, {"DepthU": 2}
    first = logic((SMALL, A, 1), solutions=[unused, B, C], rest=[[[-1, [[64, 2], [-1, 1]]]]])
    later = logic(solutions=[unused, tiled], rest=[[[-1, 0]], {"TileSelectionIndices": [1]}])
    result = merged(first, later)
    data = only(result)
    assert [solution["DepthU"] for solution in data[5]] == [16, 32, 8, 2]
    assert data[7:] == [[[SMALL, [2, 1]]], [[-1, [[64, 1], [-1, 0]]]], {"TileSelectionIndices": [3]}]
    assert "range trees" in result.warnings[0]


def test_files_without_a_table_pool_their_solutions(merged):
    files = [logic(solutions=both, rest=[None, None, "DeviceEfficiency", "FreeSize"]) for both in ([A, B], [B, C])]
    for file in files:
        file[6] = file[7] = None
    data = only(merged(*files))
    assert ([solution["DepthU"] for solution in data[5]], data[7]) == ([8, 16, 32], None)


def test_tensiles_mapping_layout_merges_with_itself_and_with_lists(merged):
    first = tensile_mapping(logic((SMALL, A, 1)))
    data = only(merged(first, tensile_mapping(logic((SMALL, B, 2))), logic((LARGE, C, 3))))
    assert winners(data["Solutions"], data["Library"]["table"]) == {tuple(SMALL): (16, 2), tuple(LARGE): (32, 3)}
    assert data.keys() == first.keys()
    assert data["Library"] | {"table": None} == first["Library"] | {"table": None}


def test_tensilelites_mapping_layout_merges(merged):
    first = lite_mapping(logic(solutions=[A]), ExactLogic=None)
    later = lite_mapping(logic((SMALL, B, 2), solutions=[C]), TileSelectionIndices={"TileSelectionIndices": [0]})
    data = only(merged(first, later))
    assert winners(data["Solutions"], data["ExactLogic"]) == {tuple(SMALL): (16, 2)}
    assert [data["Solutions"][i]["DepthU"] for i in data["TileSelectionIndices"]["TileSelectionIndices"]] == [32]
    assert data.keys() == first.keys()


@pytest.mark.parametrize("layout", ["list", "mapping"])
def test_a_solution_keeps_the_defaults_of_its_own_file(merged, layout):
    def file(size, defaults):
        data = logic((size, A, 1), rest=[None, None, "DeviceEfficiency", "GridBased", defaults])
        return data if layout == "list" else lite_mapping(data, DefaultSolution=defaults)

    old, new = {"Same": 1, "Changed": 1, "Gone": 1}, {"Same": 1, "Changed": 2, "Added": 1}
    data = only(merged(file(SMALL, old), file(LARGE, new)))
    solutions, defaults = (data[5], data[12]) if layout == "list" else (data["Solutions"], data["DefaultSolution"])
    assert [defaults | s for s in solutions] == [old | A | {"SolutionIndex": 0}, new | A | {"SolutionIndex": 1}]


def with_row(row):
    data = logic((SMALL, B, 99))
    data[7].append(row)
    return data


BOMB = "".join(f"- &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"", "empty"),
        (b"\0" * 64, "not valid YAML"),
        (b"- [1, 2\n", "line 2"),
        (b"Segmentation fault\n", "not a logic file"),
        pytest.param(b"[" * 100_000, "nest", id="deep"),
        pytest.param(f"- &a0 x\n{BOMB}".encode(), "expand too far", id="aliases"),
        (b"- &a [*a]", "alias"),
        (b"- !!python/tuple [1]", "unknown tag"),
        (b"? [1]\n: 2", "not valid YAML"),
        (logic((SMALL, B, 99))[:8], "ends after 8"),
        (with_row([LARGE, [1, 5]]), "names solution 1"),
        (with_row([LARGE, [-1, 5]]), "names solution -1"),
        (with_row([LARGE, [0, float("nan")]]), "is nan"),
        (with_row([LARGE, [0, "fast"]]), "is not [size"),
        (with_row([LARGE]), "is not [size"),
        (logic((SMALL, B, 99), rest=[[[-1, 5]]]), "names solution 5"),
        (logic((SMALL, B, 99), rest=[None, {"TileSelectionIndices": [3]}]), "names solution 3"),
        (logic((SMALL, B, 99), problem=None), "no problem type"),
        ({"GlobalParameters": {}}, "no ScheduleName"),
    ],
)
def test_a_damaged_partial_is_named_and_contributes_nothing(merged, tmp_path, content, why):
    result = merged(content, logic((SMALL, A, 1)))
    assert list(result.damaged) == [tmp_path / "0" / NAME]
    assert why in result.damaged[tmp_path / "0" / NAME]
    assert result.outputs == merged(logic((SMALL, A, 1))).outputs


def test_a_partial_cut_short_anywhere_is_damaged(merged):
    text = yaml.safe_dump(logic((SMALL, A, 1.25), (LARGE, B, 2.5)), default_flow_style=None).encode()
    for length in range(text.rindex(b"- null")):
        assert merged(text[:length]).damaged, text[:length]


def test_an_unreadable_partial_is_named_and_no_partials_give_no_output(tmp_path):
    assert "cannot be read" in merge([tmp_path], force=False, trim=True).damaged[tmp_path]
    assert merge([], force=False, trim=True).outputs == {}


def test_the_summary_tells_apart_kernels_that_share_a_name(merged):
    twin = B | {"SolutionNameMin": "DU8"}
    [summary] = merged(logic((LARGE, A, 1)), logic((SMALL, twin, 2), ([1, 1, 1, 1], C, 3))).summaries
    assert (summary.file, summary.kernels) == (NAME, 3)
    assert summary.best == [((1, 1, 1, 1), 3, "DU32"), (tuple(SMALL), 2, "DU8 #1"), (tuple(LARGE), 1, "DU8 #0")]
