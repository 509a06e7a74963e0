from tests.coordinator.render.command import command
from tests.synthetic import build, nodes


def test_no_glidein_is_promised_a_procd_where_scratch_is_noexec(tmp_path):
    def noexec_on_n2(name, result):
        result["observations"]["folders"]["folders"][0]["noexec"] = name == "n2"

    run = build(tmp_path, nodes(healthy=2), probes=("addresses", "folders", "procd"), edit=noexec_on_n2)

    assert "would have what it needs on n1." in command("report", run, "--format", "json").text
