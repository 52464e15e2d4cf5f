from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from orchestrator import Job
from orchestrator.job import Target, steps
from orchestrator.routine.files import parse_routine, routine_text

JOB = Job.parse("task: Look.\nsites: {a.test: read}\ndownloads: {}\nuploads: {from: .}\ninputs: {n: a}")
AWKWARD = st.sampled_from([*"#:,'\"\\{}[]&*!|>%@`-?=<~ \n\t\x85\u2028é😀", "no", "0042", "<<", ": ", " #"])
TEXTS = (
    st.lists(AWKWARD | st.characters(codec="utf-8"))
    .map("".join)
    .filter(lambda t: t.strip() and "{{" not in t)
)


def written_and_read(written):
    return parse_routine(routine_text(JOB, written), "steps", JOB)


@given(TEXTS, TEXTS)
def test_any_text_from_a_page_stays_that_text(name, text):
    step = steps.Fill(Target("label", name), text, row=((f"{name}.", text),), unit=text, where="steps:5")
    assert written_and_read([step]) == (step,)


def test_every_verb_and_option_can_be_written():
    source = r"""
    - {goto: "/a/{{ n }}", sends: [GET /a/*, POST /b]}
    - {hover: {text: Menu}, exact: true, optional: true}
    - {check: {checkbox: A}, with: false, in: {form: B}}
    - {press: Enter, on: {label: A}}
    - {upload: {label: A}, with: [a, b]}
    - expect: {url: /done/*}
    - pages: {link: "{{ page.next }}"}
      max: 3
      until: disabled
      do:
        - {table: {table: T}, as: t, columns: {a: A, b: {column: B, match: '\d''s'}}, where: {C: ""}}
        - {each: {table: T}, as: e, whole: true, do: [{download: {column: F}, name: "{{ row.A }}.pdf"}]}
    """
    written = Job.parse(f"{JOB.source}\nsteps:{source}").steps
    again = written_and_read(written)

    def unplaced(some):
        return [replace(s, where="", **({"do": unplaced(s.do)} if hasattr(s, "do") else {})) for s in some]

    assert unplaced(again) == unplaced(written)
