"""Runs on a real Ray cluster, of a head and two nodes on loopback."""

import json
import subprocess
import time
from pathlib import Path

import pytest

from benchmarks.loopback import HOST, LoopbackCluster, kill_node
from tests.support.command import COMMAND, ROOT, environment, layoutfuzz

pytestmark = pytest.mark.slow
pytest.importorskip("ray", reason="Ray is not installed")


def what_was_found(report):
    return (
        report["counts"],
        report["operations"],
        sorted((each["kind"], each["op"], each["cases"]) for each in report["findings"]),
    )


def test_a_lost_node_costs_no_case_and_no_finding(tmp_path, planted):
    run = "run", "--target", "sm90", "--seed", "1", "--ops", "reduce", "--cases", "6", "--triton", planted
    local = layoutfuzz(tmp_path, *run, "--corpus", "local", "--jobs", "2", PLANTED="assertion")
    assert local.status == 1
    with LoopbackCluster({"PYTHONPATH": str(ROOT), "PLANTED": "assertion"}) as cluster:
        cluster.start_head()
        doomed, _ = cluster.add_node(cores=1), cluster.add_node(cores=1)
        command = [*COMMAND, *map(str, run), "--ray", cluster.address, "--json", "ray.json"]
        with subprocess.Popen(
            command, cwd=tmp_path, env=environment(**cluster.environment), stdout=subprocess.PIPE
        ) as driver:
            while not any((tmp_path / "corpus").glob("crash*")):
                assert driver.poll() is None
                time.sleep(0.1)
            kill_node(doomed)
            said = driver.communicate(timeout=600)[0].decode()
    report = json.loads((tmp_path / "ray.json").read_text())
    assert (driver.returncode, report["jobs"]) == (1, 2), said
    assert report["lost_workers"] >= 1
    assert what_was_found(report) == what_was_found(local.report)
    assert all((tmp_path / each["path"] / "repro.py").is_file() for each in report["findings"])


def test_launches_go_to_the_node_with_a_gpu(tmp_path):
    """Its torch is a stand-in that refuses to make a context, and that refusal must come back to the driver."""
    with LoopbackCluster({"PYTHONPATH": f"{Path(__file__).parent / 'pretend_gpu'}:{ROOT}"}) as cluster:
        cluster.start_head()
        cluster.add_node(cores=1, gpus=1)
        run = "run", "--target", "sm90", "--ops", "convert", "--cases", "2", "--seed", "1", "--ray", cluster.address
        done = layoutfuzz(tmp_path, *run, **cluster.environment)
    assert (done.status, done.report["engines"]) == (3, ["gpu", "emulator"])
    assert "a pretended GPU" in done.err


def test_an_address_where_nothing_answers_is_one_line(tmp_path):
    with LoopbackCluster({}) as cluster:
        layoutfuzz(tmp_path, "run", "--target", "sm90", "--ray", cluster.address).assert_one_line(3, "no Ray cluster")
    layoutfuzz(tmp_path, "run", "--target", "sm90", "--ray", HOST).assert_one_line(2, "HOST:PORT")
