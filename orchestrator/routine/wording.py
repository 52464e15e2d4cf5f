"""Which part of a text was an input, which was the task's own, and which Claude made up. No I/O."""

import re
from collections.abc import Iterator, Mapping

from orchestrator.job.node import quote
from orchestrator.job.template import RUN_DATE, Template
from orchestrator.routine.trail import CannotLearn

_FILLERS = frozenset(
    {"the", "and", "for", "with", "this", "that", "from", "each", "every", "all", "not", "has"}
)
_STEM = 5


def stems(text: str) -> set[str]:
    """Its words, cut short so that "invoices" meets "invoice"."""
    words = re.findall(r"[^\W\d_]{2,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())
    return {word.removesuffix("s")[:_STEM] for word in words if word not in _FILLERS}


def is_distinctive(text: str) -> bool:
    """Whether it is too unusual to turn up twice by chance."""
    shortest = 3 if re.search(r"[^\W\d]", text) else 4
    return len(re.sub(r"[\W_]", "", text)) >= shortest and text not in {"true", "false"}


def whole_words(part: str) -> str:
    """A pattern for `part` as whole words: 42 is not in X-42, 420 or 4.42."""
    return rf"(?<!\w)(?<!\w-)(?<!\d[.,]){re.escape(part)}(?!\w|-\w|[.,]\d)"


def occurrences(part: str, text: str) -> list[re.Match[str]]:
    return list(re.finditer(whole_words(part), text, re.IGNORECASE)) if part else []


def placeholder(name: str) -> str:
    return "{{ " + name + " }}"


class Wording:
    def __init__(self, task: str, values: Mapping[str, str]) -> None:
        """`task` has its placeholders. `values` are those of the inputs, and `run.date`."""
        self.values = dict(values)
        self._template, self._task = task, ""
        self._spans: list[tuple[int, int, str]] = []
        for index, part in enumerate(re.split(r"\{\{([^{}]*)\}\}", task)):
            value = values.get(part.strip(), "") if index % 2 else part
            if index % 2:
                self._spans.append((len(self._task), len(self._task) + len(value), part.strip()))
            self._task += value
        self._task_stems = stems(re.sub(r"\{\{.*?\}\}", " ", task))
        self._labels: dict[str, set[str]] = {}

    def has_in_task(self, text: str) -> bool:
        return bool(occurrences(text, self._task))

    def knows(self, text: str, label: str = "") -> bool:
        """Whether the task or an input says `text`. A small number must also be under a fitting label."""
        return any(is_distinctive(text) or stems(cue) & stems(label) for _, cue in self._readings(text))

    def beside(self, values: Mapping[str, str]) -> "Wording":
        """This wording, with more values to choose from."""
        return Wording(self._template, self.values | dict(values)) if values else self

    def switch(self, state: str, label: str) -> str:
        """A checkbox's state. It is an input only if they share a word."""
        inputs = [
            name for name, value in self.values.items() if value == state and stems(name) & stems(label)
        ]
        return Template(placeholder(inputs[0])) if len(inputs) == 1 else state

    def touches_task(self, text: str) -> bool:
        return bool(stems(text) & self._task_stems)

    def is_about_task(self, label: str) -> bool:
        return bool(stems(label)) and stems(label) <= self._task_stems

    def named(self, text: str, label: str = "") -> Template:
        """A text of the page's, such as a link's name or an option, with the inputs in it as placeholders."""
        if "{{" in text:
            raise CannotLearn(f"{quote(text)} holds {{{{, which a step would take for a placeholder")
        readings = dict(self._readings(text))
        if len(readings) > 1:
            readings = {reading: cue for reading, cue in readings.items() if stems(cue) & stems(label)}
            if len(readings) != 1:
                raise CannotLearn(
                    f"{quote(text)} could be more than one of the task's values. "
                    "Learn with inputs that differ from each other and from the task's own words"
                )
        if not readings:
            return with_placeholders(text, self.values)
        template = Template(next(iter(readings)))
        if template.is_one_placeholder and not is_distinctive(text):
            self._note_use(template.names[0], label or text)
        return template

    def typed(self, text: str, label: str) -> Template:
        """A text that Claude typed, all of which must come from the task or the inputs."""
        template = self.named(text, label)
        own_words = re.findall(r"\w+(?:[-.,]\w+)*", re.sub(r"\{\{.*?\}\}", " ", template))
        if not self.has_in_task(text) and not all(map(self.has_in_task, own_words)):
            raise CannotLearn(
                f"Claude entered {quote(text)} in {quote(label)}, which is not in the task, an input or "
                "a value that a page showed under a label"
            )
        return template

    def _readings(self, text: str) -> Iterator[tuple[str, str]]:
        """Each way in which the task or an input says `text`, and the words that say what it is there."""
        for found in occurrences(text, self._task):
            start, end = found.span()
            spans = [span for span in self._spans if span[0] < end and span[1] > start]
            if all(start <= first and last <= end for first, last, _ in spans):
                reading = text
                for first, last, name in reversed(spans):
                    reading = reading[: first - start] + placeholder(name) + reading[last - start :]
                before = self._task[:start].split()[-1:]
                yield reading, " ".join([*(name for _, _, name in spans), *before])
        in_task = {name for _, _, name in self._spans}
        for name, value in self.values.items():
            if name not in in_task and value.casefold() == text.casefold():
                yield placeholder(name), name

    def _note_use(self, name: str, label: str) -> None:
        labels = self._labels.setdefault(name, set())
        labels.add(label)
        if len(labels) > 1 and not all(stems(name) & stems(other) for other in labels):
            raise CannotLearn(
                f"{quote(self.values[name])} went to {' and '.join(map(quote, sorted(labels)))}, and one "
                f"may not be the input `{name}`. Learn with a less common value for it"
            )


def with_placeholders(text: str, values: Mapping[str, str]) -> Template:
    """`text` with each distinctive value in it as its placeholder."""
    found = [
        (*match.span(), name)
        for name, value in values.items()
        if is_distinctive(value) and (name != RUN_DATE or value == text)
        for match in occurrences(value, text)
    ]
    parts, done = [], 0
    for start, end, name in sorted(found, key=lambda span: (span[0], -span[1])):
        if sum(other[:2] == (start, end) for other in found) > 1:
            raise CannotLearn(
                f"more than one input is {quote(text[start:end])}. Learn with inputs that differ"
            )
        if start >= done:
            parts += [text[done:start], placeholder(name)]
            done = end
    return Template("".join([*parts, text[done:]]))
