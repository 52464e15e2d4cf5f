"""A folder of jobs over time, with the clock in the test's hands."""

import contextlib
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from orchestrator.cli import main
from orchestrator.fleet.folder import Folder
from orchestrator.fleet.scheduler import Scheduler
from orchestrator.settings import load_settings
from orchestrator.store import Store

JOB = "sites: {portal.test: read}\nsteps: [{goto: /}]\nschedule: {cron: '0 * * * *', timezone: UTC}\n"
START = datetime(2020, 1, 6, 8, 30, tzinfo=UTC)


@pytest.fixture
def served(tmp_path):
    settings, queued = load_settings(home=tmp_path / "home"), []
    queues = SimpleNamespace(add=queued.extend)
    with contextlib.closing(Store.open(settings)) as store:
        scheduler = Scheduler(Folder(tmp_path, settings), store, queues)

        def at(hours):
            """Each job that is queued by then, with its time and what it missed."""
            queued.clear()
            scheduler.look(START + timedelta(hours=hours))
            return [(lane.rpartition("/")[2], work.due[11:16], work.missed) for work, lane, _ in queued]

        yield at


def test_a_broken_file_stops_only_itself_and_catches_up_when_mended(served, tmp_path, caplog):
    for name in ("a.yaml", "b.yml"):
        (tmp_path / name).write_text(JOB)
    (tmp_path / "a.steps.yaml").write_text("steps: []")
    assert served(0) == []
    assert served(1) == [("a.yaml", "09:00", None), ("b.yml", "09:00", None)]
    assert served(1.1) == []

    (tmp_path / "a.yaml").write_text(JOB + "limts: {}")
    assert served(2) == [("b.yml", "10:00", None)]
    assert served(2.1) == []
    assert caplog.text.count("a.yaml:4: unknown key 'limts'") == 1

    (tmp_path / "a.yaml").write_text(JOB)
    (tmp_path / "b.yml").unlink()
    assert served(3) == [("a.yaml", "11:00", "The run of Mon 2020-01-06 10:00 UTC was missed")]


def test_an_edited_schedule_counts_from_the_edit(served, tmp_path):
    (tmp_path / "a.yaml").write_text(JOB)
    served(0)
    (tmp_path / "a.yaml").write_text(JOB.replace("0 *", "45 *"))
    assert served(0.4) == []
    assert served(1.4) == [("a.yaml", "09:45", None)]


def test_the_command_shows_the_next_times_and_what_is_wrong(served, tmp_path):
    def schedules(*arguments):
        return CliRunner().invoke(
            main, ["schedules", *arguments], env={"CORDON_HOME": str(tmp_path / "home")}
        )

    (tmp_path / "a.yaml").write_text(JOB + "name: twin")
    good = schedules(str(tmp_path))
    assert good.exit_code == 0
    assert f"{datetime.now(UTC) + timedelta(hours=2):%Y-%m-%d %H}:00 UTC" in good.output

    (tmp_path / "b.yaml").write_text(JOB + "name: twin")
    (tmp_path / "c.yaml").write_text(JOB + "inputs: {part: {type: string}}")
    (tmp_path / "d.yaml").write_text(JOB + "credentials: [shop]")
    (tmp_path / "e.yaml").write_text(JOB + "notify: {to: ops}")
    served(0)
    bad = schedules()
    assert bad.exit_code == 1
    for cause in (
        "Overdue since",
        "the same `name`",
        "needs a default",
        "no credential",
        "CORDON_NOTIFY_OPS",
    ):
        assert cause in bad.output
