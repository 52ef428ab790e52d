import copy
import random
import re
from collections import Counter

import pytest
import yaml

from clusterbench.errors import UsageError
from clusterbench.workloads.tensile.config import read_configs
from clusterbench.workloads.tensile.split import split

FINAL = "BenchmarkFinalParameters"
GEMM = {"OperationType": "GEMM", "DataType": "s", "Batched": True}
STRIDE = {"MinStride": [9, 9, 9, 9]}

# At 10 entries a task. Where Tensile's own driver can split a file, these are its counts.
SHARDS = {
    "arcturus_sgemm_nn_bert": 12,
    "arcturus_sgemm_nt_last-dlrm-terabyte-tt-2": 16,
    "bigskinny_nt": 1,
    "build_client": 1,
    "f8gemm-hybrid-ss": 6,
    "fractional_plus_pbc": 1,
    "lite_icache_flush": 1,
    "lite_libray_logic": 1,
    "lite_sk_hgemm_race": 1,
    "resnet-inception-nn": 4,
    "rocblas_cgemm": 4,
    "rocblas_dgemm_nn_asm_full": 7,
    "rocblas_dgemm_nt_inc2_asm_full": 498,
    "rocblas_hgemm_asm_lite": 8,
    "rocblas_hgemm_bufferload_limit": 1,
    "rocblas_sgemm_example": 1,
    "rocblas_sgemm_gb_tn_asm_full": 526,
    "sgemm_asm_all_transposes": 4,
    "sk_2tile_sgemm": 2,
    "spec2-nn-gfx900": 1,
    "test_hgemm_tn_tt": 5,
    "test_sgemm_defaults": 4,
}
REFUSALS = {
    "nosourcetmp": r"\d+: invalid YAML",
    "rocblas_sgemm_asm_lite": r"\d+: invalid YAML",
    "sgemm_xdlops_nt_terabyte": "436: .* under BenchmarkForkParameters",
    "sizeList-example": "1: .* bare list",
    "test_persistent": "53: a problem type stands where a group belongs",
    "vega20-example": "6: .* alternate format",
}


def exact(*ms):
    return [{"Exact": [m, 1, 1, 1]} for m in ms]


def group(entries, depth=8, more=()):
    return {"ForkParameters": [{"DepthU": [depth]}], FINAL: [{"ProblemSizes": entries}, *more]}


def config(*groups):
    return {"GlobalParameters": {"Device": 0}, "BenchmarkProblems": [[GEMM, *groups]], "LibraryLogic": None}


def read(text):
    return yaml.load(text, yaml.CSafeLoader)


def entries_of(shard):
    return read(shard.text)["BenchmarkProblems"][0][1][FINAL][0]["ProblemSizes"]


def jobs(data):
    """Each size with everything else that Tensile would see beside it, as text so that 1 is not True."""
    rest = {key: value for key, value in data.items() if key != "BenchmarkProblems"}
    for problem_type, *groups in data["BenchmarkProblems"]:
        for parameters in copy.deepcopy(groups) or [{}]:
            first = (parameters.get(FINAL) or [{}])[0]
            entries = first.get("ProblemSizes") or []
            setting = [rest, problem_type, parameters | {FINAL: (parameters.get(FINAL) or [])[1:]}]
            text = repr([setting, [entry for entry in entries if "MinStride" in entry]])
            for size in [entry for entry in entries if "MinStride" not in entry] or [None]:
                yield text, repr(size)


def jobs_of(shards):
    return [job for shard in shards for job in jobs(read(shard.text))]


@pytest.fixture
def write(tmp_path):
    def write(data, name="t.yaml"):
        text = data if isinstance(data, str) else yaml.dump(data, Dumper=yaml.CSafeDumper, sort_keys=False)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.fixture
def deploy(write):
    def deploy(data, task_size=2, earlier=(), taken=()):
        return split(read_configs(write(data)), task_size, {shard.name: shard.text for shard in earlier}, taken)

    return deploy


@pytest.mark.long
@pytest.mark.parametrize("stem", SHARDS)
def test_a_real_config_splits_with_nothing_lost(test_data, stem):
    path = test_data / f"tensile/configs/{stem}.yaml"
    configs = read_configs(path)
    shards = split(configs, 10, {}, ())
    assert [shard.name for shard in shards] == [f"{stem}_{number:04}" for number in range(SHARDS[stem])]
    assert jobs_of(shards) == list(jobs(read(path.read_bytes())))
    assert split(configs, 7, {shard.name: shard.text for shard in shards}, ()) == shards


@pytest.mark.parametrize("stem", REFUSALS)
def test_a_real_config_that_cannot_be_split_is_refused_with_its_line(test_data, stem):
    with pytest.raises(UsageError, match=f"{stem}.yaml:{REFUSALS[stem]}"):
        read_configs(test_data / f"tensile/configs/{stem}.yaml")


def test_real_ranges_are_counted_as_tensile_counts_them(test_data):
    shards = split(read_configs(test_data / "tensile/configs/rocblas_dgemm_nn_asm_full.yaml"), 10, {}, ())
    assert (min(shard.sizes for shard in shards), max(shard.sizes for shard in shards)) == (1, 1730)


@pytest.mark.parametrize("seed", range(25))
def test_no_series_of_deploys_loses_or_repeats_a_size(deploy, seed):
    rng = random.Random(seed)
    groups = [group([STRIDE] * rng.randint(0, 1), depth=rng.choice([8, 16])) for _ in range(rng.randint(1, 3))]
    history = {}
    for _ in range(4):
        for entries in (each[FINAL][0]["ProblemSizes"] for each in groups):
            if entries and rng.random() < 0.5:
                entries.remove(rng.choice(entries))
            for _ in range(rng.randint(0, 6)):
                m = rng.randint(1, 20)
                entries.insert(rng.randint(0, len(entries)), rng.choice([*exact(m), {"Range": [[m, 40], 0, [1], 0]}]))
        task_size = rng.randint(1, 5)
        shards = deploy(config(*groups), task_size, history.values())
        assert Counter(jobs_of(shards)) == Counter(jobs(config(*groups)))
        for shard in shards:
            if shard.name not in history:
                assert shard.name > max(history, default="")
                assert len([entry for entry in entries_of(shard) if entry != STRIDE]) <= task_size
            assert history.setdefault(shard.name, shard) == shard
        assert deploy(config(*groups), 1, history.values()) == shards


def test_a_later_deploy_shards_only_what_is_not_covered(deploy):
    first = deploy(config(group(exact(1, 2, 3, 4))))
    later = deploy(config(group(exact(9, 2, 1, 3, 8))), 10, first, taken=["t_0007", "t_0007_0099", "other_0042"])
    assert later[0] == first[0]
    assert [(shard.name, entries_of(shard)) for shard in later[1:]] == [("t_0008", exact(9, 3, 8))]


@pytest.mark.parametrize(
    "changed",
    [
        config(group(exact(1), depth=16)),
        config(group([STRIDE, *exact(1)])),
        config(group(exact(1), more=[{"ICacheFlush": [True]}])),
        config(group(exact(1))) | {"GlobalParameters": {"Device": 1}},
    ],
)
def test_a_change_beside_the_sizes_tunes_them_again(deploy, changed):
    assert [shard.name for shard in deploy(changed, earlier=deploy(config(group(exact(1)))))] == ["t_0001"]


def test_a_change_of_layout_alone_keeps_every_shard(deploy):
    data = config(group(exact(1, 2, 3)), {"ForkParameters": None})
    first = deploy(data)
    assert deploy("# tidied\n" + yaml.safe_dump(data, default_flow_style=True, sort_keys=True), 5, first) == first


@pytest.mark.parametrize("text", [b"", b"[", b"- 1", b"BenchmarkProblems: [[1, 2]]"])
def test_a_damaged_shard_is_replaced(write, text):
    assert [s.name for s in split(read_configs(write(config(group(exact(1))))), 1, {"t_0000": text}, ())] == ["t_0001"]


def test_min_stride_reaches_every_shard_and_the_numbers_stay_tensiles(deploy):
    data = config(group([*exact(1), STRIDE, *exact(2, 3)]))
    assert [entries_of(shard) for shard in deploy(data)] == [[STRIDE, *exact(1)], [STRIDE, *exact(2, 3)]]
    assert [shard.name for shard in deploy(data, 1)] == ["t_0000", "t_0002", "t_0003"]


def test_a_problem_without_groups_does_not_move_the_other_numbers(deploy):
    shards = deploy(config() | {"BenchmarkProblems": [[GEMM], [GEMM, group(exact(5))]]})
    assert [(shard.name, shard.sizes) for shard in shards] == [("t_0000", 1), ("t_0001", 4)]


def test_shards_stay_in_order_past_four_digits(deploy):
    assert [s.name for s in deploy(config(group(exact(1, 2))), 1, taken=["t_9998"])] == ["t_9999", "t_10000"]


def test_values_mean_what_they_meant(deploy):
    text = """
Shared: &shared {ForkParameters: [{DepthU: [010, 0x10]}], Lost: 1}
Sizes: &sizes [{Exact: &size [010, 1_000, 1, 1]}, {Exact: *size}, {<<: {Exact: [1, 1, 1, 1]}}]
GlobalParameters: {A: 1e-4, B: 1.0e-4, C: 'no', D: no, E: 1:30, F: , G: !!str 1, H: 4.20, I: 1, I: 2, J: "é\\n"}
<<: {LibraryLogic: {ScheduleName: "010"}}
BenchmarkProblems:
- - <<: {OperationType: GEMM}
  - <<: [*shared, {BenchmarkFinalParameters: [{ProblemSizes: *sizes}], Lost: 2}]
"""
    shards = deploy(text, 1)
    assert len(shards) == 3
    assert jobs_of(shards) == list(jobs(yaml.safe_load(text)))
    assert all(word in shards[0].text for word in [b"[010, 0x10]", b"1e-4", b"4.20", b"'no'"])
    assert deploy(text, 2, shards) == shards


@pytest.mark.parametrize(
    ("data", "expected", "warning"),
    [
        (config(group(exact(1))), True, None),
        ({"BenchmarkProblems": [[GEMM, group(exact(1))]]}, False, "no LibraryLogic"),
        (config(), True, "no groups"),
        (config({}), True, "default sizes"),
        (config({FINAL: None}), True, "is empty"),
        (config(group(None)), False, "measure nothing"),
        (config(group([STRIDE])), False, "measure nothing"),
        (config(group(exact(1)) | {"JoinParameters": ["MacroTile"]}), True, "rejects JoinParameters"),
        ("LibraryLogic:\nBenchmarkProblems: [1]\n" + yaml.dump(config(group(exact(1)))), True, ":2: .* given again"),
    ],
)
def test_the_user_is_warned_of_tasks_that_may_not_do_what_they_expect(write, data, expected, warning):
    [read_config] = read_configs(write(data))
    assert [shard.expects_partial for shard in split([read_config], 10, {}, ())] == [expected]
    assert [bool(re.search(warning, text)) for text in read_config.warnings] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "empty"),
        ("text", "no BenchmarkProblems"),
        ("BenchmarkProblems:", "lists no problem"),
        ("BenchmarkProblems: [{OperationType: GEMM}]", "starts with its type"),
        ("A: !!python/name:os.system x", "could not determine a constructor"),
        ("A: 2020-13-45", "not a valid timestamp"),
        ("? [1]\n: 2", "unhashable"),
        (config(None), "must be a mapping"),
        (config({FINAL: []}), "does not start with"),
        (config({FINAL: {"ProblemSizes": exact(1)}}), "does not start with"),
        (config({"ProblemSizes": exact(1)}), "does not tune"),
        (config(group(exact(1), more=[{"ProblemSizes": exact(2)}])), "only the first"),
        (config(group([STRIDE, STRIDE | {}])), "one MinStride"),
        (config(group([STRIDE | exact(1)[0]])), "shares its entry"),
        (config(group([[1, 1, 1, 1]])), "not a size"),
        (config(group([{"Exakt": [1]}])), "did you mean 'Exact'"),
        (config(group(exact("1e3"))), "whole numbers"),
        (config(group([{"Conv": [1]}])), "Conv needs"),
        (config(group([{"Range": [[0, 64]]}])), "does not rise"),
        (config(group([{"Range": [[1, 2, 3, 4, 5]]}])), "has the item"),
        (config(group([{"Range": [[64], 64]}])), "write .64. for a size"),
    ],
)
def test_a_bad_config_is_refused_with_its_line_and_a_remedy(write, data, cause):
    with pytest.raises(UsageError, match=cause) as refusal:
        read_configs(write(data))
    assert all(re.search(r"t\.yaml:\d+: .+; .+", problem) for problem in refusal.value.problems)


def test_configs_of_one_stem_in_a_folder_get_distinct_names(write, tmp_path):
    write(config(group(exact(1))), "a.yaml")
    write(config(group(exact(2))), "a.yml")
    write("image: {build: .}", "site.yaml")
    write("[", "notes.txt")
    configs = read_configs(tmp_path)
    assert {s.name: entries_of(s) for s in split(configs, 9, {}, ())} == {"a_0000": exact(1), "a_0001": exact(2)}
    assert "site.yaml" in configs[0].warnings[0]


def test_every_problem_in_a_folder_is_reported_at_once(write, tmp_path):
    with pytest.raises(UsageError, match=r"no \*.yaml"):
        read_configs(tmp_path)
    write(config(group(exact("x", 1, "y"))), "a.yaml")
    write("[", "b.yaml")
    with pytest.raises(UsageError) as refusal:
        read_configs(tmp_path)
    assert len(refusal.value.problems) == 3
