"""What an estimator is, going by its class, its steps and its options."""

from collections.abc import Iterator

from pitlint.training import vocabulary as words
from pitlint.training.values import (
    Data,
    Instance,
    Items,
    Kind,
    PythonCall,
    PythonConstant,
    Tool,
    Value,
    as_data,
    literal,
)


def transform_kind(tool: Tool, given_labels: bool) -> Kind | None:
    """What the tool's `transform` depends on once it is fitted; None if on nothing."""
    if tool.name in words.SEARCHES:
        return Kind.TUNING
    if tool.name in words.SUPERVISED_TRANSFORMERS:
        return Kind.SUPERVISED
    if tool.name in words.STATELESS or literal(tool.options.get("categories"), "auto") != "auto":
        return None
    if literal(tool.options.get("strategy")) == "constant" or "vocabulary" in tool.options:
        return None
    if tool.name in words.TRANSFORMERS:
        return Kind.TRANSFORM
    if tool.name in words.COMPOSITES and (steps := _steps(tool)):
        kinds = {transform_kind(step, given_labels) for step in steps}
        return next(
            (kind for kind in (Kind.SUPERVISED, Kind.TRANSFORM, Kind.UNKNOWN_TRANSFORM) if kind in kinds),
            None,
        )
    return (
        Kind.SUPERVISED
        if given_labels and tool.name == "LinearDiscriminantAnalysis"
        else Kind.UNKNOWN_TRANSFORM
    )


def can_predict(tool: Tool) -> bool:
    if tool.name in words.COMPOSITES:
        steps = _steps(tool)
        return "ipeline" in tool.name and (not steps or can_predict(steps[-1]) or _ends_unknown(tool))
    return tool.name not in words.TRANSFORMERS | words.SUPERVISED_TRANSFORMERS | words.STATELESS


def stops_early(tool: Tool, call: PythonCall) -> bool:
    if tool.name.startswith("CatBoost"):  # keeps its best round unless told not to
        return literal((tool.options | call.options).get("use_best_model"), True) is not False
    for part in _nested(Tool(tool.name, [tool, *call.arguments], call.options)):
        settings = part.options.items() if isinstance(part, Tool) else _entries(part)
        if any(
            key.rpartition("__")[2] in words.STOPPING_OPTIONS and literal(value) for key, value in settings
        ):
            return True
        if isinstance(part, Tool) and part.name in words.STOPPING_CALLBACKS:
            return True
    return False


def deciding_set(call: PythonCall) -> Data:
    """The rows that a fit watches. Of several sets, the last decides when to stop."""
    watched = next((value for key, value in call.options.items() if key.endswith(words.WATCHED_SETS)), None)
    while isinstance(watched, Items) and watched.values:
        is_pair = len(watched.values) == 2 and not isinstance(watched.values[0], Items)
        watched = watched.values[0 if is_pair and "valid_sets" not in call.options else -1]
    return as_data(watched)


def _ends_unknown(pipeline: Tool) -> bool:
    """Whether the last step came from somewhere that cannot be seen, and so may be a model."""
    last: Value = Items(
        [*pipeline.parts, *pipeline.options.values()][:1] if pipeline.name == "Pipeline" else pipeline.parts
    )
    while isinstance(last, Items) and last.values:
        last = last.values[-1]
    return isinstance(last, Data | Instance)


def _steps(composite: Tool) -> list[Tool]:
    inside = _nested(Items([*composite.parts, *composite.options.values()]), into_tools=False)
    return [part for part in inside if isinstance(part, Tool)]


def _nested(value: Value, *, into_tools: bool = True) -> Iterator[Value]:
    yield value
    if isinstance(value, Items):
        for item in value.values:
            yield from _nested(item, into_tools=into_tools)
    elif isinstance(value, Tool) and into_tools:
        for item in [*value.parts, *value.options.values()]:
            yield from _nested(item)


def _entries(value: Value) -> list[tuple[str, Value]]:
    if not isinstance(value, Items) or not value.keys:
        return []
    return [
        (str(key.value), item)
        for key, item in zip(value.keys, value.values, strict=True)
        if isinstance(key, PythonConstant)
    ]
