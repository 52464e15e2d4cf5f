import socket

from orchestrator.setup import health, proof
from tests.support.commands import cordon


def test_it_proves_containment_whatever_the_ceiling(settings, tmp_path):
    (tmp_path / "ceiling.yaml").write_text("sites: {portal.example.com: read}\naddresses: []\n")
    done = cordon(settings, "doctor", CORDON_CEILING=tmp_path / "ceiling.yaml")
    assert done.returncode == 0
    assert "holds: 10 ways out were tried" in done.stdout
    assert not (settings.home / "runs").exists()


def test_it_reports_a_leak_and_an_old_chromium(settings, monkeypatch):
    look_inside = proof._from_inside

    def as_if_the_container_had_this_network(run_id, tcp, udp):
        with socket.create_connection(("127.0.0.1", tcp)) as connection:
            connection.recv(1)
        return look_inside(run_id, tcp, udp)

    monkeypatch.setattr(proof, "_from_inside", as_if_the_container_had_this_network)
    monkeypatch.setattr(health, "OLD_CHROMIUM_DAYS", -1)
    findings = {finding.subject: finding for finding in health.examine(settings)}
    assert (findings["Cordon"].grade, "a TCP connection reached" in findings["Cordon"].text) == (
        "problem",
        True,
    )
    assert (findings["Browser"].grade, "--fresh" in findings["Browser"].text) == ("note", True)
