"""`service_peak_memory` and `service_cpu_seconds`, of real servers."""

import pytest

# It holds 100 MB, which four idle workers share. A request says what more to do before the answer.
SERVER = """
    import os, signal, socket, sys, time
    held = b"x" * 100_000_000
    for _ in range(4):
        if not os.fork():
            time.sleep(600)
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))

    def work(megabytes):
        more, began = b"y" * megabytes * 1_000_000, time.process_time()
        while time.process_time() < began + 0.5:
            pass

    while True:
        with listener.accept()[0] as client:
            asked = client.recv(20).decode().strip()
            if asked == "spike":
                b"y" * 200_000_000
            if asked in ("child", "ignored"):
                signal.signal(signal.SIGCHLD, signal.SIG_IGN if asked == "ignored" else signal.SIG_DFL)
                if not (child := os.fork()):
                    work(200)
                    os._exit(0)
                try:
                    os.waitpid(child, 0)
                except ChildProcessError:
                    pass
"""
CONFIG = """
    files: [server.py]
    service: $CLUSTERBENCH_PYTHON server.py $CLUSTERBENCH_PORT
    command: exec 3<>/dev/tcp/127.0.0.1/$CLUSTERBENCH_PORT; echo {{ ask }} >&3; cat <&3
"""


@pytest.fixture
def served(project):
    project.write("server.py", SERVER)
    return project


def test_all_of_its_processes_count_and_shared_pages_count_once(served):
    more = "    params: {ask: [nothing, spike, child, ignored]}\n    repeats: 2\n"
    served.deploy(CONFIG + more + "    metrics: {service_peak_memory: {unit: MB}, service_cpu_seconds: {}}")
    assert served.statuses() == {"ok": 8}
    for row in served.table():
        memory, seconds = float(row["service_peak_memory"]), float(row["service_cpu_seconds"])
        assert (100 < memory < 130) if row["ask"] == "nothing" else (290 < memory < 340), (row["ask"], memory)
        assert seconds < 0.05 if row["ask"] == "nothing" else row["ask"] == "spike" or 0.3 < seconds < 3, row


def test_a_limit_on_the_client_gets_a_hint_and_one_on_the_server_measures_anew(served):
    config = CONFIG + "    params: {ask: [nothing]}\n"
    assert "the server's is service_peak_memory" in served.deploy(config + "    metrics: {peak_memory: {max: 50MB}}")
    config += "    metrics: {service_peak_memory: {max: 50MB}}"
    assert "did not name it when this was measured" in " ".join(
        served.deploy(config, "--results-only", status=1).split()
    )
    assert "since service_peak_memory was not recorded" in served.deploy(config, status=3)


def test_a_formula_can_use_them_and_they_need_a_service(served):
    config = CONFIG + "    params: {ask: [nothing]}\n    metrics: {gigabytes: {formula: service_peak_memory / 1e9}}"
    served.deploy(config)
    assert 0.1 < float(served.column("gigabytes")[0]) < 0.13
    assert "needs a `service`" in served.deploy(config, "--set=service=none", status=2)
