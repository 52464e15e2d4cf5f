"""Reads the top level of a job file, and checks that its sections agree with each other."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from orchestrator.job import sections
from orchestrator.job.actions import read_actions
from orchestrator.job.checks import read_verify
from orchestrator.job.contract import Contract
from orchestrator.job.contract_reader import read_contract
from orchestrator.job.inputs import read_inputs
from orchestrator.job.node import JobError, Node, Reader, quote
from orchestrator.job.notify import read_notify
from orchestrator.job.output import read_output
from orchestrator.job.schedule import read_schedule
from orchestrator.job.sites import read_sites
from orchestrator.job.step_reader import StepReader
from orchestrator.job.steps import captured_names
from orchestrator.job.template import RUN_ID, Scope, Template, UrlTemplate
from proxy_addons.policy import Policy

# The sections that others refer to, which are read first.
_DECLARATIONS: dict[str, Reader[Any]] = {
    "inputs": read_inputs,
    "result": read_contract,
    "credentials": lambda node: tuple(dict.fromkeys(node.items(sections.read_word))),
}


def read_job(root: Node) -> dict[str, Any]:
    """Each section that the file has, by its key."""
    present = root.mapping()
    declarations = replace(root, content={key: present[key] for key in present if key in _DECLARATIONS})
    declared = declarations.fields(**_DECLARATIONS)
    scope = Scope.of_inputs(declared.get("inputs", ()))
    step_reader = StepReader(
        scope, declared.get("result", Contract()), declared.get("credentials", ()), present
    )
    found = root.fields(
        "sites",
        name=_read_name,
        task=scope.text,
        start=lambda node: scope.template(node, UrlTemplate),
        key=lambda node: _read_key(node, scope),
        sites=lambda node: read_sites(node, scope),
        downloads=lambda node: sections.read_downloads(node, scope),
        uploads=lambda node: sections.read_uploads(node, scope),
        actions=read_actions,
        approval=sections.read_approval,
        limits=sections.read_limits,
        model=sections.read_word,
        browser=sections.read_browser,
        verify=lambda node: read_verify(node, scope, has_downloads="downloads" in present),
        steps=step_reader.read,
        output=lambda node: read_output(node, scope),
        schedule=read_schedule,
        notify=read_notify,
        **dict.fromkeys(_DECLARATIONS, lambda node: declared[node.key]),
    )
    if problems := list(_disagreements(root, found)):
        raise JobError(*problems)
    return found


def _read_name(node: Node) -> str:
    name = node.whole_text().strip()
    if "{{" in name or "\n" in name:
        raise node.problem(f"name: {quote(name)} must be one line with no placeholder. Put those in `key`.")
    return name


def _read_key(node: Node, scope: Scope) -> Template:
    key = scope.text(node)
    if RUN_ID in key.names:
        raise node.problem("a `key` with run.id is new in every run, so it stops no repeat. Use an input.")
    return key


def _disagreements(root: Node, found: dict[str, Any]) -> Iterator[str]:
    nodes = root.mapping()
    if "task" not in found and "steps" not in found:
        yield f"{root.where}: the job has nothing to do. Add `task` or `steps`."
    if "key" in found and "name" not in found:
        yield f"{nodes['key'].where}: `key` needs a `name`, so that the job keeps its keys if its file moves."
    start = found.get("start")
    # Whether the operator lets the job go there is known only when it runs.
    if start and not start.names:
        policy = Policy(tuple(site.bare for site in found["sites"]))
        if policy.site_for(start) is None:
            reason = policy.decide_navigation(start).reason
            yield f"{nodes['start'].where}: can't start at {quote(start)}: {reason}."
    if "task" not in found and "steps" in found and "result" in found:
        captured = captured_names(found["steps"])
        for field in found["result"].required_fields:
            if field not in captured:
                yield (
                    f"{nodes['result'].where}: no step reads {quote(field)}, which `result` requires. "
                    f"Add a `read` step with `as: {field}`."
                )
