import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.audit import log
from orchestrator.audit.periods import parse_month, parse_period
from orchestrator.audit.query import Host
from tests.support.records import FakeRun, archive_in, command

NOW = datetime(2027, 1, 15, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    archive = archive_in(tmp_path_factory.mktemp("home"))

    class Clock:
        now = staticmethod(lambda _: moment)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(log, "datetime", Clock)
        moment = datetime(2026, 11, 30, 23, 59, 59, tzinfo=UTC)
        run = FakeRun(archive, "/jobs/invoices.yaml", "20261130-235959-00000001")
        run.read("https://portal.example.com/november")
        moment = datetime(2026, 12, 1, tzinfo=UTC)
        run.read("https://portal.example.com/midnight")
        run.request("https://ads.example.net/ad?from=portal.example.com", "blocked")
        run.seal()
        moment = datetime(2026, 12, 31, 23, tzinfo=UTC)
        run = FakeRun(archive, "reorder", "20261231-230000-00000002")
        run.write("https://portal.example.com/orders", approver="Ada (console)")
        run.write("https://shop.xn--bcher-kva.example:8443/denied", approver="bob", ruling="denied")
        moment = datetime(2027, 1, 1, tzinfo=UTC)
        run.request("https://portal.example.com/unanswered")
        run.log.close()
    return archive.home


@pytest.mark.parametrize(
    ("arguments", "paths"),
    [
        ("--host portal.example.com --month 2026-12", "midnight orders"),
        ("--host HTTPS://Portal.Example.com./login --until 2026-11-30", "november"),
        ("--host example.com", ""),
        ("--host *.bücher.example --host ads.example.net", "ad denied"),
        ("--host *.bücher.example:443", ""),
        ("--job invoices --since 2026-12", "midnight ad"),
        ("--job invoices.yaml --decision blocked", "ad"),
        ("--job reorder --decision held", "orders denied"),
        ("--decision sent --decision denied", "orders denied"),
        ("--approver ada", "orders"),
        ("--since 2027-01-01T01:00+01:00", "unanswered"),
        ("20261130", "november midnight ad"),
    ],
)
def test_filters(home, arguments, paths):
    done = command(home, "audit", "show", "--json", *arguments.split())
    urls = [json.loads(line)["url"] for line in done.stdout.splitlines()]
    assert [url.partition("?")[0].rpartition("/")[2] for url in urls] == paths.split()


def test_the_table_says_what_left_and_who_approved_it(home):
    output = command(home, "audit", "show", "--host", "portal.example.com", "--month", "2026-12").output
    assert "12-31 23:00:00 sent       303 POST https://portal.example.com/orders" in output
    assert "approved by Ada (console)" in output
    assert "part = X-42" in output
    assert "2 requests in 2 runs: 1 allowed, 1 sent." in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--since 01/02/2027", "is not a time"),
        ("--month 2026-13", "is not a month"),
        ("--host a*b", "is not a host"),
        ("--since 2027-01 --until 2026-01", "Check the dates"),
        ("2026", "several runs"),
        ("1999", "There is no run"),
    ],
)
def test_a_bad_filter_is_explained(home, arguments, message):
    done = command(home, "audit", "show", *arguments.split())
    assert (done.exit_code, message in done.output) == (2, True)


def test_last_month_and_ages():
    assert parse_month("last", NOW) == (datetime(2026, 12, 1, tzinfo=UTC), datetime(2027, 1, 1, tzinfo=UTC))
    assert parse_period("2w", NOW)[0] == datetime(2027, 1, 1, 12, tzinfo=UTC)


@given(st.text("0123456789-:+TZdw .*/[]é", max_size=22) | st.dates().map(str))
def test_the_parsers_answer_or_refuse(text):
    for parse in (parse_period, parse_month):
        try:
            start, end = parse(text, NOW)
        except ValueError as error:
            assert "Write it like" in str(error)
        else:
            assert start <= end
    try:
        host = Host.parse(text)
    except ValueError as error:
        assert "Write it like" in str(error)
    else:
        assert host.name == host.name.lower()
