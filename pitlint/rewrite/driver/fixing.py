"""Rewriting a text until no leak is left that can be fixed.

    SELECT s.sample_id, COUNT(o.dt) AS orders
    FROM samples s LEFT JOIN orders o ON o.user_id = s.user_id
    GROUP BY s.sample_id

becomes

    SELECT s.sample_id, COUNT(o.dt) AS orders
    FROM samples s LEFT JOIN orders o ON o.user_id = s.user_id AND o.dt <= s.event_time
    GROUP BY s.sample_id

A repair is a few steps of text edits, each drafted on the linted result of the one before. It is kept only if
lint then finds less of the future in the columns concerned, and nothing else has changed.
"""

from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from pitlint.checks.leak import Leak
from pitlint.findings import Finding
from pitlint.linting.linter import Linted
from pitlint.rewrite.driver.linted_text import LintedText, key_of
from pitlint.rewrite.driver.taint import Taint
from pitlint.rewrite.editing.editable import obstacle, refuse_rearranged
from pitlint.rewrite.editing.edits import Edit, NoFixError, applied, collide, difference
from pitlint.rewrite.repairs.entities import for_every_sample

Goal = frozenset[Taint]
_MOST_STEPS = 12
_NO_EFFECT = "No rewrite that pitlint tried took the leak away."


class Unfixed(Struct, frozen=True):
    """A finding in the rewritten text, and why it is still there."""

    finding: Finding
    reason: str = ""
    suggestion: str = ""
    """The lines of a diff that would fix it, where fix may not edit the text."""


class Rewrite(Struct, frozen=True):
    text: str
    linted: Linted
    fixed: list[Finding]
    """The findings in the original text that are gone."""
    left: list[Unfixed]


def rewrite(text: str, lint: Callable[[str], Linted]) -> Rewrite:
    linted = lint(text)
    if linted.analysis is None:
        return Rewrite(text, linted, [], [Unfixed(finding) for finding in linted.findings])
    first = LintedText(text, linted)
    fixer = _for_every_sample(first, lint) or _Fixer(first, lint)
    last = fixer.version
    refusals = {key_of(finding): fixer.refusal(leak) for leak, finding in last.leaks.items()}
    left = [
        Unfixed(finding, str(why), why.suggestion)
        if (why := refusals.get(key_of(finding)))
        else Unfixed(finding)
        for finding in last.linted.findings
        if finding.severity != "note"
    ]
    remaining = {one for leak in last.leaks for one in last.taints_of[leak]}
    gone = {
        key_of(finding)
        for leak, finding in first.leaks.items()
        if last is not first and remaining.isdisjoint(first.taints_of[leak])
    }
    return Rewrite(last.text, last.linted, [f for f in linted.findings if key_of(f) in gone], left)


def _for_every_sample(version: LintedText, lint: Callable[[str], Linted]) -> "_Fixer | None":
    """A leaky query for one entity becomes a join with the samples, if that lets all of it be fixed."""
    with suppress(NoFixError):
        if version.leaks and (text := for_every_sample(version.draft())):
            fixer = _Fixer(LintedText(text, lint(text)), lint)
            return fixer if fixer.version.linted.file.status == "clean" else None
    return None


class _Fixer:
    """Holds the best version that repairs lead to, and the reasons for what they leave."""

    def __init__(self, version: LintedText, lint: Callable[[str], Linted]) -> None:
        self.version, self._lint = version, lint
        self._refusals: dict[tuple[Goal, str], NoFixError] = {}
        while self._improve():
            pass

    def refusal(self, leak: Leak) -> NoFixError | None:
        return self._refusals.get(self._key(leak))

    def _key(self, leak: Leak) -> tuple[Goal, str]:
        return self.version.taints_of[leak], leak.rule.code

    def _improve(self) -> bool:
        """One pass over the leaks. Returns whether the text changed."""
        start, self._refusals = self.version, {}
        goals = []
        for leak in start.leaks:
            try:
                start.next_step(leak)
                goals.append(self._key(leak))
            except NoFixError as refusal:
                self._refusals.setdefault(self._key(leak), refusal)
        self._pursue(list(dict.fromkeys(goals)))
        return self.version is not start

    def _pursue(self, goals: list[tuple[Goal, str]]) -> None:
        """Repair the leaks together, which saves linting; if that fails, each half on its own."""
        try:
            self.version = self._repaired([goal for goal, _ in goals])
        except NoFixError as refusal:
            if len(goals) == 1:
                self._refusals[goals[0]] = refusal
            else:
                self._pursue(goals[: len(goals) // 2])
                self._pursue(goals[len(goals) // 2 :])

    def _repaired(self, goals: list[Goal]) -> LintedText:
        start = version = self.version
        pending = [goal for goal in goals if _leaks_for(start, goal)]
        begun: list[Goal] = []
        objection = None
        for _ in range(_MOST_STEPS if pending else 0):
            edits, taken = _steps(version, begun or pending)
            refuse_rearranged(version.analysis.script, edits)
            objection = objection or obstacle(version.analysis.script, edits)
            text = applied(version.text, edits)
            version = LintedText(text, self._lint(text))
            version.check_read_back(start)
            begun = [goal for goal in begun or taken if not _is_reduced(start, version, goal)]
            if not begun:
                version.check_follows(start)
                break
        if begun:
            raise NoFixError(_NO_EFFECT)
        if objection:
            changes = difference(start.text, version.text, "", context=0)[2:]
            raise NoFixError(objection, "".join(line for line in changes if line[0] in "+-"))
        return version


def _steps(version: LintedText, goals: list[Goal]) -> tuple[list[Edit], list[Goal]]:
    """The next step toward each goal that doesn't get in the way of an earlier one, and those goals."""
    edits: list[Edit] = []
    taken: list[Goal] = []
    for goal in goals:
        if all(map(goal.isdisjoint, taken)) and not collide(step := _step(version, goal), edits):
            edits += step
            taken.append(goal)
    return edits, taken


def _leaks_for(version: LintedText, goal: Goal) -> list[Leak]:
    return [leak for leak, taints in version.taints_of.items() if not goal.isdisjoint(taints)]


def _step(version: LintedText, goal: Goal) -> list[Edit]:
    refusals = []
    for leak in sorted(_leaks_for(version, goal), key=_is_aggregated_later):
        try:
            return version.next_step(leak)
        except NoFixError as refusal:
            refusals.append(refusal)
    raise refusals[0] if refusals else NoFixError(_NO_EFFECT)


def _is_reduced(old: LintedText, new: LintedText, goal: Goal) -> bool:
    return sum(new.taints[one] for one in goal) < sum(old.taints[one] for one in goal)


def _is_aggregated_later(leak: Leak) -> bool:
    """A table that is aggregated where it is read goes first: bounding `MAX(time)` bounds its row too."""
    step, read = leak.timings[0].dep.step if leak.timings else None, leak.read
    return read is not None and not (step and step.site.node.parent_select is read.site.node.parent_select)
