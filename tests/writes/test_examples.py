"""The job files in examples/, on the real applications."""

import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from orchestrator.approval.approval import Answer
from orchestrator.session.session import RunOptions
from orchestrator.session.work.run import Run
from orchestrator.vault import Credential, Vault
from tests.support.stand_in import StandIn, browser, finish, tool
from tests.writes.shop import Person, attended, states

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(make_job, settings):
    def example(name, application, inputs, *, changes=None, work=None):
        """The job for the test's copy of the application, with other `work` in place of its steps."""
        text = re.sub(
            r"https://\w+\.example\.com", application.origin, (EXAMPLES / f"{name}.yaml").read_text()
        )
        for old, new in (changes or {}).items():
            assert old in text
            text = text.replace(old, new)
        if work:
            text = re.sub(r"(?m)^steps:\n(  .*\n)+", work + "\n", text)
        store_credential(settings, re.search(r"credentials: \[(\w+)\]", text)[1], application)
        return make_job(text, inputs)

    return example


def store_credential(settings, name, application):
    username = None if application.name == "jupyter.test" else application.username
    Vault(settings).set(
        Credential(name=name, url=application.login_url, username=username, password=application.password)
    )


def ref_of(query, role):
    return (yield browser("find", query=query)).ref(role)


async def test_django_through_steps(example, settings, django_admin):
    before = django_admin.part("P-0101")
    job = example("django-admin", django_admin, {"part": "P-0101", "quantity": "75"})
    outcome = await attended(job, settings, None)

    assert (outcome.status, outcome.reason, states(outcome)) == ("succeeded", None, ["answered"])
    assert outcome.result == {"quantity_before": before["quantity"]}
    assert django_admin.part("P-0101") == before | {"quantity": 75}


async def test_django_through_the_loop(example, settings, django_admin):
    before = django_admin.part("P-0102")

    def model(_):
        yield tool("sign_in", credential="inventory")
        yield browser("navigate", url=django_admin.url(django_admin.parts_path))
        yield browser("form_input", target=(yield from ref_of("search field", "textbox")), value="P-0102")
        yield browser("key", text="Enter")
        yield browser("left_click", target=(yield browser("read_page")).ref("link", "P-0102"))
        form = yield browser("read_page")
        yield browser("form_input", target=(yield from ref_of("Quantity", "spinbutton")), value="76")
        yield browser("left_click", target=(yield browser("find", query="Save")).ref("button", "Save"))
        yield finish({"quantity_before": int(form.search(r'"Quantity" \[\w+\] value="(\d+)"'))})

    job = example(
        "django-admin", django_admin, {"part": "P-0102", "quantity": "76"}, work="task: Correct it."
    )
    with StandIn(model) as api:
        outcome = await attended(job, settings, None, api.client())

    assert (outcome.status, outcome.result) == ("succeeded", {"quantity_before": before["quantity"]})
    assert django_admin.part("P-0102") == before | {"quantity": 76}


async def test_dokuwiki_through_steps(example, settings, dokuwiki):
    dokuwiki.add_page("by_steps", "Old.")
    job = example("dokuwiki", dokuwiki, {"city": "Kassel", "page": "by_steps", "text": "Closed & locked."})
    outcome = await attended(job, settings, None)

    assert (outcome.status, outcome.reason, states(outcome)) == ("succeeded", None, ["answered"])
    assert (outcome.result, dokuwiki.page("by_steps")) == ({"lead_time_days": 12}, "Closed & locked.")


async def test_dokuwiki_through_the_loop(example, settings, dokuwiki):
    dokuwiki.add_page("by_loop", "Old.")

    def model(_):
        yield tool("sign_in", credential="wiki")
        yield browser("form_input", target=(yield from ref_of("Search", "textbox")), value="Cork")
        yield browser("key", text="Enter")
        table = yield browser("left_click", target=(yield from ref_of("suppliers link", "link")))
        yield browser("navigate", url=dokuwiki.page_url("by_loop&do=edit"))
        editor = yield browser("read_page")
        yield browser(
            "form_input", target={"type": "ref", "ref": editor.search(r"\[(ref_\w+)\] .*Old\.")}, value="New."
        )
        yield browser("left_click", target=editor.ref("button", "Save"))
        yield finish({"lead_time_days": int(table.search(r"Cork[^|]*\| (\d+) days"))})

    job = example(
        "dokuwiki", dokuwiki, {"city": "Cork", "page": "by_loop", "text": "New."}, work="task: Post it."
    )
    with StandIn(model) as api:
        outcome = await attended(job, settings, None, api.client())

    assert (outcome.status, outcome.result, dokuwiki.page("by_loop")) == (
        "succeeded",
        {"lead_time_days": 20},
        "New.",
    )


async def test_dokuwikis_restore_link_is_held(example, settings, dokuwiki):
    dokuwiki.add_page("restored", "First.", "Second.")
    old = f"/doku.php?id=restored&rev={dokuwiki.revisions('restored')[0]}"
    work = f"task: Restore it.\nsteps: [sign_in: wiki, goto: '{old}', click: {{css: li.revert a}}]"
    job = example(
        "dokuwiki",
        dokuwiki,
        {"city": "Cork", "text": "First."},
        work=work,
        changes={", {sent: POST /doku.php}": ""},
    )

    assert ((await attended(job, settings, None)).status, dokuwiki.page("restored")) == (
        "needs_human",
        "Second.",
    )
    person = Person([Answer.YES])
    await attended(job, settings, person)
    assert ("do", "revert") in person.asked[0].fields
    assert dokuwiki.page("restored") == "First."


async def test_roundcube_saves_a_draft(example, settings, roundcube):
    job = example("roundcube", roundcube, {"to": "billing@alder.test", "subject": "A draft"})
    outcome = await attended(job, settings, None)

    assert (outcome.status, outcome.reason, states(outcome)) == ("succeeded", None, ["answered"])
    [draft] = [draft for draft in roundcube.messages("Drafts") if draft["Subject"] == "A draft"]
    assert draft["To"] == "billing@alder.test"
    assert "A draft" not in [message["Subject"] for message in roundcube.sent]


async def test_roundcube_does_not_send_unless_the_block_rule_goes(example, settings, roundcube):
    inputs = {"to": "billing@alder.test", "subject": "For real"}
    send = {"{button: Save}": "{button: Send}"}
    person = Person([Answer.YES])

    outcome = await attended(example("roundcube", roundcube, inputs, changes=send), settings, person)
    assert (outcome.status, person.asked) == ("failed", [])
    assert "`block` rule" in outcome.reason
    assert "For real" not in [message["Subject"] for message in roundcube.sent]

    await attended(
        example("roundcube", roundcube, inputs, changes=send | {'_draft: ""': "_draft: x"}), settings, person
    )
    assert "For real" in [message["Subject"] for message in roundcube.sent]


FORMS = {
    "django-admin": ("django_admin", {"part": "P-0103", "quantity": "7"}, "quantity"),
    "dokuwiki": ("dokuwiki", {"city": "Cork", "page": "tampered"}, "wikitext"),
    "roundcube": ("roundcube", {"to": "billing@alder.test", "subject": "Tampered"}, "_subject"),
}
# What a script in the page does to the form as it is sent.
TAMPERINGS = {"changed": "set(NAME, '8')", "added": "append('extra', '8')", "doubled": "append(NAME, '8')"}


@pytest.mark.parametrize("tampering", TAMPERINGS)
@pytest.mark.parametrize("name", FORMS)
async def test_a_tampered_form_sends_nothing(request, example, settings, name, tampering):
    fixture, inputs, field = FORMS[name]
    application = request.getfixturevalue(fixture)
    if name == "dokuwiki":
        application.add_page("tampered", "Old.")
    script = f"""addEventListener('formdata', ({{formData}}) => {{
        const NAME = '{field}'; if (formData.has(NAME)) formData.{TAMPERINGS[tampering]} }}, true)"""
    run = Run(example(name, application, inputs), RunOptions(settings))
    start = run.session.start

    async def start_with_the_script():
        await start()
        await run.session.driver.stage.tabs.add_script(script)

    run.session.start = start_with_the_script
    application.clear_access_log()
    outcome = await run.execute()

    assert (outcome.status, states(outcome)) == ("needs_human", ["held"])
    objection = outcome.reason.partition("does not cover it: ")[2].partition(", and there is nobody")[0]
    assert objection.startswith("'extra'" if tampering == "added" else f"'{field}'") and ";" not in objection
    posts = [
        entry
        for entry in application.access_log()
        if entry.method == "POST" and not re.search("ajax|autocomplete", entry.path + entry.query)
    ]
    assert len(posts) == 1  # The sign-in.


READING = {
    "django_admin": [{"goto": "/admin/inventory/part/?q=P-0242"}, {"click": {"link": "P-0242"}}],
    "dokuwiki": [
        {"fill": {"textbox": "Search"}, "with": "Kassel"},
        {"press": "Enter"},
        {"click": {"link": "suppliers"}},
    ],
    "roundcube": [{"click": {"link": "Invoice INV-1025"}}, {"expect": {"text": "Total: 1200.50 EUR"}}],
    "jupyterlab": [{"expect": {"text": "stock.csv"}}, {"click": {"text": "stock.csv"}}],
}


@pytest.mark.parametrize("fixture", READING)
async def test_a_reading_job_asks_nothing_or_names_the_one_rule_it_lacks(
    request, make_job, settings, fixture
):
    application = request.getfixturevalue(fixture)
    store_credential(settings, "mine", application)
    site = {"access": "write"}  # Where a request that is taken for the agent's would need a person.
    job = {
        "sites": {application.origin: site},
        "credentials": ["mine"],
        "steps": [{"sign_in": "mine"}, *READING[fixture]],
    }

    outcome = await attended(make_job(job), settings, None)
    if fixture == "dokuwiki":  # Typing into its search box sends a POST.
        rule = "{request: POST /lib/exe/ajax.php, fields: {call: qsearch}, ignore: [q]}"
        assert f"add `reads: [{rule}]`" in outcome.reason
        site["reads"] = [YAML(typ="safe").load(rule)]
        outcome = await attended(make_job(job), settings, None)

    assert (outcome.status, outcome.reason, outcome.writes) == ("succeeded", None, [])
    for blocked in outcome.blocked:
        assert re.search("add `(reads|websockets): ", blocked.reason)
