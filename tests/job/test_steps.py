import pytest

from orchestrator.errors import ActionError
from orchestrator.job import Target, steps
from orchestrator.job.url_pattern import UrlPattern

REST = "\ninputs: {part: a/b}\ncredentials: [supplier]\ndownloads: {}\nuploads: {from: out}\n"
BOX = Target("textbox", "Part")


@pytest.mark.parametrize(
    ("text", "kind", "arguments"),
    [
        ("goto: '/parts/{{ part }}'", steps.Goto, ["/parts/a%2Fb"]),
        ("click: {link: '{{ part }}'}", steps.Click, [Target("link", "a/b")]),
        ("click: {css: '#{{ part }}'}", steps.Click, [Target("css", "#a\\2f b")]),
        ("with: 0042, fill: {textbox: Part}", steps.Fill, [BOX, "0042"]),
        ("fill: {textbox: Part}, with: ''", steps.Fill, [BOX, ""]),
        ("select: {label: To}, with: no", steps.Select, [Target("label", "To"), "no"]),
        ("press: Enter", steps.Press, ["Enter"]),
        ("press: Enter, on: {textbox: Part}", steps.Press, ["Enter", BOX]),
        ("upload: {textbox: Part}, with: a.pdf", steps.Upload, [BOX, ("a.pdf",)]),
        ("upload: {textbox: Part}, with: [a, b]", steps.Upload, [BOX, ("a", "b")]),
        ("download: {textbox: Part}, name: '{{ part }}.pdf'", steps.Download, [BOX, "a_b.pdf"]),
        ("read: {textbox: Part}, match: '(.)', as: n", steps.Read, [BOX, "n", "(.)"]),
        ("expect: {text: Done}", steps.Expect, [Target("text", "Done")]),
        ("expect: {url: /done}", steps.ExpectUrl, [UrlPattern("/done")]),
        ("sign_in: supplier", steps.SignIn, ["supplier"]),
    ],
)
def test_each_verb(plan_of, text, kind, arguments):
    plan = plan_of(f"steps:\n- {{{text}}}\n- {{{text}, optional: true}}{REST}")
    assert [step.filled(plan.values) for step in plan.steps] == [
        kind(*arguments, where="job.yaml:2"),
        kind(*arguments, where="job.yaml:3", optional=True),
    ]


@pytest.mark.parametrize(
    ("option", "checked"), [("", True), ("with: false", False), ("with: '{{ x }}'", False)]
)
def test_check(plan_of, option, checked):
    plan = plan_of(f"steps: [{{check: {{checkbox: Rush}}, {option}}}]\ninputs: {{x: no}}")
    assert plan.steps[0].filled(plan.values).checked is checked


def test_a_later_step_uses_what_was_read(plan_of):
    plan = plan_of("steps: [{read: {beside: Order}, as: id, optional: yes}, {goto: '/orders/{{ id }}'}]")
    assert plan.steps[1].filled({**plan.values, "id": "{{ id }}"}).url == "/orders/%7B%7B%20id%20%7D%7D"
    with pytest.raises(ActionError, match="was skipped"):
        plan.steps[1].filled(plan.values)


@pytest.mark.parametrize(
    ("step", "rest", "words"),
    [
        ("clik: {button: Go}", "", "unknown step 'clik'. Did you mean 'click'?"),
        ("click: {buton: Go}", "", "Did you mean 'button'?"),
        ("click: {zzz: Go}", "", "Use an ARIA role"),
        ("click: Go", "", "such as {button: Save}"),
        ("click: {button: Save, close}", "", "holds a comma"),
        ("fill: {label: Name, with: Ada}", "", "on a line of its own, lined up with `fill`"),
        ("{click: {button: Go}, goto: /}", "", "both `click` and `goto`"),
        ("{click: {button: Go}, with: a}", "", "unknown key 'with'"),
        ("{click: {button: Go}, optional: maybe}", "", "neither true nor false"),
        ("fill: {textbox: A}", "", "`with` is missing"),
        ("{check: {checkbox: A}, with: maybe}", "", "neither true nor false"),
        ("{check: {checkbox: A}, with: '{{ x }}'}", "inputs: {x: maybe}", "neither true nor false"),
        ("press: '{{ x }}'", "inputs: {x: a}", "use `fill`"),
        ("goto: '/{{ n }}'\n- {read: {text: a}, as: n}", "", "nor read by an earlier step"),
        ("goto: '/a/{{ x }}'", "inputs: {x: ..}", "part of the path"),
        ("goto: /a", "sites: {a.test: read, b.test: read}", "give the job a `start`"),
        ("{read: {text: '{{ n }}'}, as: n}", "", "nor read by an earlier step"),
        ("{read: {text: a}, as: n, match: '('}", "", "not a regular expression"),
        ("{read: {text: a}, as: n, match: '(a)(b)'}", "", "2 groups"),
        ("{read: {text: a}, as: day}", "result: {days: integer}", "Did you mean 'days'?"),
        ("{read: {text: a}, as: days}", "result: {days: [integer]}", "gives one value"),
        ("{read: {text: a}, as: x}", "inputs: {x: a}", "name of an input"),
        ("{read: {column: A}, as: a}", "", "needs a row"),
        ("{click: {link: a}, row: b, in: {form: c}}", "", "only one of"),
        ("{click: {link: a}, sends: orders}", "", "a method and a path"),
        ("click: {link: '{{ row.A }}'}", "", "is not an input"),
        ("{table: {table: T}, as: n}", "result: {n: integer}", "must be a list"),
        ("{table: {table: T}, as: n}", "result: {n: [integer]}", "Add `columns: HEADER`"),
        ("{table: {table: T}, as: n, columns: {totl: A}}", "result: {n: [{total: number}]}", "'total'?"),
        ("{each: {table: T}, do: [{read: {text: a}, as: n}]}", "result: {n: integer}", "adds to a list"),
        ("pages: {link: Next}", "", "`do` is missing"),
        ("download: {link: PDF}", "", "no `downloads`"),
        ("{download: {link: PDF}, name: ../a}", "downloads: {}", "must be a file name"),
        ("{upload: {label: File}, with: a}", "", "no `uploads`"),
        ("sign_in: suplier", "credentials: [supplier]", "Did you mean 'supplier'?"),
    ],
)
def test_a_bad_step_names_its_line(problem_of, step, rest, words):
    problem = problem_of(f"steps:\n- {step}\n{rest}")
    assert problem.startswith("job.yaml:2: ")
    assert words in problem


def test_an_unquoted_id_selector_is_explained(problem_of):
    assert "'#save' is a comment" in problem_of("steps:\n- click:\n    css: #save")


def test_a_faulty_read_is_not_blamed_on_later_steps(problem_of):
    assert "\n" not in problem_of("steps: [{read: {buton: a}, as: n}, {goto: '/{{ n }}'}]")


def test_without_a_task_the_steps_must_read_the_whole_result(plan_of, problem_of):
    job = "steps: [{read: {text: a}, as: a}]\nresult: {a: string, b: string}"
    assert "no step reads 'b'" in problem_of(job)
    assert len(plan_of(job + "\ntask: Find b.").steps) == 1
