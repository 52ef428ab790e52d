"""`logs` reads only some of a run's tasks, and must still find what it is asked for."""

CONFIG = """
    command: echo seen {{ n }}; test {{ n }} != $BAD
    env: {BAD: '%d'}
    params: {n: [1, 2, 3, 4, 5, 6]}
    retries: 0
"""


def seen(project, *flags):
    return [line[5:] for line in project.clusterbench("logs", project.run, *flags).splitlines() if line[:5] == "seen "]


def test_where_all_has_passed_it_shows_the_latest_or_the_chosen(project):
    project.deploy(CONFIG % 0)
    rows = {row["measurement_id"].partition(".")[0]: row["n"] for row in project.table()}
    assert seen(project) == [rows[max(project.records("ok"), key=lambda record: record["started"])["point"]]]
    assert seen(project, "--where", "n=4") == ["4"]
    assert seen(project, "--all") == seen(project, "--all", "--where", "status=ok") == [*"123456"]
    assert "no measurement matches" in project.clusterbench("logs", project.run, "--where", "n=7", status=2)


def test_a_failure_is_found_among_tasks_that_passed(project):
    project.deploy(CONFIG % 3, status=1)
    assert seen(project) == seen(project, "--where", "status=failed") == ["3"]
