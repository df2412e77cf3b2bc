"""Write the API reference from the signatures and docstrings: python docs/api.py"""

import inspect
from functools import cached_property
from pathlib import Path

import topicplate as tp

SECTIONS = {
    "corpus": "Corpora",
    "models": "Models and their inputs",
    "inference": "Methods",
    "results": "Fitting and results",
    "diagnostics": "Diagnostics",
    "validation": "Validation",
    "report": "Pictures and the report",
    "errors": "Errors",
}
INTERNAL = {"attach", "remember", "describe", "describe_run", "fold_in"}
INTERNAL |= {"require_words", "require_whole_counts", "is_at", "batches"}


def call(name, thing):
    try:
        given = inspect.signature(thing).parameters.values()
    except TypeError, ValueError:
        return name
    bare = [p.replace(annotation=p.empty) for p in given if p.name != "self"]
    is_made_for_you = inspect.isclass(thing) and (
        name == "Structure" or (all(p.kind == p.KEYWORD_ONLY for p in bare) and bare)
    )
    if inspect.isclass(thing):  # `init` is the name under which a method takes its `start`
        bare = [p.replace(name="init") if p.name == "start" else p for p in bare]
    return name if is_made_for_you else f"{name}{inspect.Signature(bare)}"


def members(kind):
    if kind.__module__.split(".")[1] not in ("corpus", "results") or issubclass(
        kind, BaseException
    ):
        return
    for name, member in inspect.getmembers(kind):
        is_property = isinstance(member, property | cached_property)
        if name[0] != "_" and name not in INTERNAL and (is_property or inspect.isroutine(member)):
            summary = " ".join((inspect.getdoc(member) or "").split("\n\n")[0].split())
            yield f"- `{name if is_property else call(name, member)}`{summary and ': '}{summary}"


def page():
    lines = [
        "# API reference",
        "",
        "Every name is in `topicplate`; `docs/api.py` writes this page.",
    ]
    for package, title in SECTIONS.items():
        lines += ["", f"## {title}"]
        for name in tp.__all__:
            if (thing := getattr(tp, name)).__module__.split(".")[1] == package:
                text = inspect.cleandoc(thing.__doc__ or "")
                lines += ["", f"### {name}", "", f"`{call(name, thing)}`"]
                lines += ["", text] * (bool(text) and not text.startswith(f"{name}("))
                if listed := list(members(thing)) if inspect.isclass(thing) else []:
                    lines += ["", *listed]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page())
