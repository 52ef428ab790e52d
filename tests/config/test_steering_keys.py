import pytest

from clusterbench import UsageError, load_config

BASE = {"command": "x", "params": {"n": [1, 2], "a": [1, 2, 3], "b": [1, 2]}}
TUNE = {"per": "n", "budget": 5}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"repeats": "auto", "each_node": True}, "each_node needs the same measurements on every node"),
        ({"repeats": {"max": 5}}, "repeats.max: 5 is out of range; give 7 to 1,000"),
        ({"repeats": {"precison": "1%"}}, "unknown key 'precison'; did you mean 'precision'"),
        ({"repeats": {"precision": 5}}, "repeats.precision: '5' is not between 0% and 100%"),
        ({"repeats": "Auto"}, "repeats: 'Auto' is not a whole number; write one such as 3, or auto"),
        ({"repeats": {"max": "{{ 10 * n }}"}}, "is the same for every point"),
        ({"tune": TUNE, "each_node": True}, "but tune chooses them"),
        ({"tune": TUNE, "repeats": "auto"}, "tune repeats only the points"),
        ({"tune": TUNE, "repeats": 3}, "tune repeats only the points"),
        ({"tune": TUNE, "compare": {"a": 1}}, "use tune.default"),
        ({"tune": {"per": "n"}}, "tune.budget is missing"),
        ({"tune": {"budget": 10**6}}, "give 1 to 100,000"),
        ({"tune": {**TUNE, "per": "m"}}, "tune.per names the unknown parameter 'm'"),
        ({"tune": {**TUNE, "per": ["n", "a", "b"]}}, "tune has nothing to search"),
        ({"tune": {**TUNE, "default": {"a": 1}}}, "tune.default lacks b"),
        ({"tune": {**TUNE, "default": {"a": 9, "b": 1}}}, "the default '9' is not a value of a"),
        ({"tune": {**TUNE, "default": {"a": 1, "b": 1, "n": 1}}}, "names 'n', which is not searched"),
        ({"tune": {**TUNE, "metric": "t"}}, "unknown metric 't'"),
        ({"tune": TUNE, "metrics": {"t": "(.)"}}, "add `metric: t`"),
        ({"tune": {**TUNE, "metric": "t"}, "metrics": {"t": "(.)"}}, "which way t is better"),
        (
            {"tune": {**TUNE, "metric": "t"}, "metrics": {"t": {"regex": "(?P<k>.)(?P<value>.)", "better": "lower"}}},
            "t has a value for each k",
        ),
        ({"tune": TUNE, "image": "tool:{{ a }}"}, "deploy fixes `image`, so tune cannot vary it; take a out of it"),
        ({"tune": TUNE, "slurm": {"cpus": "{{ b }}"}}, "deploy fixes `slurm`"),
        ({"tune": TUNE, "constraints": ["a > 9"]}, "no point satisfies the constraints"),
        ({"tune": TUNE, "constraints": ["1 / (a - 3) < 0"]}, "division by zero"),
    ],
)
def test_what_makes_no_sense_is_refused_with_the_reason(keys, message):
    with pytest.raises(UsageError) as error:
        load_config(BASE | keys)
    assert message in str(error.value)


def test_a_problem_may_have_its_own_image_and_request():
    config = load_config(BASE | {"tune": TUNE, "image": "tool:{{ n }}", "slurm": {"cpus": "{{ n }}"}})
    assert len(config.demands) == 2
