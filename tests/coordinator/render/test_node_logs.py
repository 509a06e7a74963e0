from coordinator.diagnosis.survey import Survey
from coordinator.render.node_logs import NodeLogs
from coordinator.runs.contents import read_contents
from coordinator.runs.events import OutputRead
from coordinator.runs.folder import RunFolder
from tests.synthetic import build, nodes


def logs_with(tmp_path, files, one_job=False):
    """Of two silent nodes, where the first job left these files, each with its lines."""
    survey = Survey(read_contents(RunFolder(build(tmp_path / "run", nodes(no_python=2)))))
    job = survey.nodes["n1"].job
    job.outputs.clear()
    job.outputs.update({name: OutputRead(0, name, len(lines), 0, [], lines) for name, lines in files.items()})
    if one_job:
        job.job = job.job._replace(nodes=["n1", "n2"], size=2)
        survey.nodes["n2"].job = job
    logs = NodeLogs(survey)
    return ["\n".join(logs.lines(name)) for name in ("n1", "n2")]


def test_a_silent_node_says_whether_its_output_is_empty_or_missing(tmp_path):
    empty, control = logs_with(tmp_path / "empty", {"j.out": []})
    missing, _ = logs_with(tmp_path / "missing", {})

    assert ("output/j.out is empty" in empty, "missing" in empty) == (True, False)
    assert ("is empty" in missing, "output is missing" in missing) == (False, True)
    assert "missing" not in control


def test_only_a_cut_log_says_so(tmp_path):
    log, _ = logs_with(tmp_path, {"j.out": ["line"] * 20, "j.err": ["line"] * 3})

    assert "all are in output/j.out" in log
    assert "all are in output/j.err" not in log


def test_in_one_job_a_node_has_its_own_output_and_the_shared_one(tmp_path):
    first, second = logs_with(tmp_path, {"j.out": ["shared"], "j.n1.example.err": ["own"]}, one_job=True)

    assert ("shared" in first, "own" in first) == (True, True)
    assert ("shared" in second, "own" in second) == (True, False)
