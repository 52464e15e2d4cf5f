import pytest


@pytest.mark.parametrize(
    ("job", "site", "category", "rule"),
    [
        ("", "", "click", "allow"),
        ("default: confirm", "", "click", "confirm"),
        ("default: deny, allow: [read]", "", "read", "allow"),
        ("default: deny", "allow: [click]", "click", "allow"),
        ("confirm: [click]", "allow: [click]", "click", "allow"),
        ("confirm: [click]", "default: allow", "click", "confirm"),
        ("allow: [click]", "default: deny", "click", "deny"),
        ("deny: [click]", "allow: [click]", "click", "deny"),
        ("default: allow", "default: allow", "script", "deny"),
        ("allow: [script]", "", "script", "allow"),
        ("", "confirm: [script]", "script", "confirm"),
        ("allow: [download]", "allow: [download]", "download", "deny"),
        ("allow: [upload]", "", "upload", "deny"),
    ],
)
def test_the_rule_for_an_action(plan_of, job, site, category, rule):
    plan = plan_of(
        f"actions: {{{job}}}\nsites: {{a.test: {{access: read, actions: {{{site}}}}}, b.test: assets}}"
    )
    assert plan.action_rule(category, "https://a.test/page") == rule
    assert plan.allows_anywhere(category) == (rule != "deny")


def test_a_sites_actions_hold_only_there(plan_of):
    plan = plan_of("sites: {a.test: {access: read, actions: {default: deny}}, b.test: read}\ndownloads: {}")
    urls = ("https://a.test/", "https://b.test/", "about:blank")
    assert [plan.action_rule("download", url) for url in urls] == ["deny", "allow", "allow"]


def test_bad_actions(problem_of):
    assert "Did you mean 'click'?" in problem_of("actions: {deny: [clik]}")
    assert "both `allow` and `deny`" in problem_of("actions: {allow: [drag], deny: [drag]}")
