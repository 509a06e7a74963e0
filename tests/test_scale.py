"""Many real agents at once. `python -m scripts.bench faults` does the same with 200."""

from tests.mixed_faults import staged_and_found


def test_five_faults_among_thirty_nodes_are_found_where_they_are(lab):
    staged, found, report = staged_and_found(lab, size=30, each=2)

    assert found == staged, report
    faulty = set().union(*staged.values())
    assert {name for name, state in report.states.items() if state != "ok"} == faulty
    assert len(report.states) == 30
