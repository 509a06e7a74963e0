"""One cause on many nodes is one finding."""

from collections.abc import Iterable

from agent.findings.finding import Evidence, Finding
from coordinator import nodesets
from probes.text import clip

MOST_EVIDENCE = 8
MOST_FIXES = 4


class Folds:
    def __init__(self) -> None:
        self._folds: dict[tuple[object, ...], _Fold] = {}

    def add(self, finding: Finding, nodes: Iterable[str]) -> None:
        key = (
            finding.cause.code,
            finding.severity,
            finding.summary,
            finding.subject,
            finding.certainty,
            finding.prelude,
        )
        if key not in self._folds:
            self._folds[key] = _Fold(finding)
        self._folds[key].add(finding, dict.fromkeys(nodes))

    def findings(self) -> list[Finding]:
        return [fold.finding() for fold in self._folds.values()]


class _Fold:
    def __init__(self, first: Finding) -> None:
        self._first = first
        self._nodes: dict[str, None] = {}
        self._evidence: dict[Evidence, dict[str, None]] = {}
        self._fixes: dict[str, dict[str, None]] = {}
        self._children = Folds()

    def add(self, finding: Finding, nodes: dict[str, None]) -> None:
        self._nodes.update(nodes)
        self._fixes.setdefault(finding.advice, {}).update(nodes)
        for item in finding.evidence:
            self._evidence.setdefault(item, {}).update(nodes)
        for child in finding.children:
            self._children.add(child, child.nodes or nodes)

    def finding(self) -> Finding:
        return self._first._replace(
            nodes=tuple(self._nodes),
            evidence=self._merged_evidence(),
            fix=self._merged_fix(),
            children=tuple(self._children.findings()),
        )

    def _merged_evidence(self) -> tuple[Evidence, ...]:
        """The most common lines. One that holds for only some of the nodes names them."""
        most_common = sorted(self._evidence.items(), key=lambda pair: -len(pair[1]))
        shown = [
            item
            if len(nodes) == len(self._nodes)
            else item._replace(text=f"{clip(nodesets.fold(nodes), 60)}: {item.text}")
            for item, nodes in most_common[:MOST_EVIDENCE]
        ]
        if len(most_common) > MOST_EVIDENCE:
            shown.append(Evidence(f"and {len(most_common) - MOST_EVIDENCE:,} more like these"))
        return tuple(shown)

    def _merged_fix(self) -> str:
        if len(self._fixes) == 1:
            return self._first.fix
        most_common = sorted(self._fixes.items(), key=lambda pair: -len(pair[1]))[:MOST_FIXES]
        return "\n".join(f"For {clip(nodesets.fold(nodes), 60)}: {fix}" for fix, nodes in most_common)
