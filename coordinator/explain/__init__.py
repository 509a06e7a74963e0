"""Logs and submit files to findings. Nothing that is read is ever dialled or executed."""

from collections.abc import Iterable, Sequence

from agent.findings.report import Report
from coordinator.errors import BadInput
from coordinator.explain.case import Case
from coordinator.explain.conclusions import conclude
from coordinator.explain.pages import paginate, safe
from coordinator.explain.sources import Damaged, Source, Unreadable, chunks


def explain_sources(sources: Iterable[Source], job: str = "", notes: Sequence[str] = ()) -> Report:
    case = Case(job, notes=list(notes))
    skipped = []
    for source in sources:
        if source.shared:
            case.shared_files.add(source.name)
        try:
            for page in paginate(source.name, chunks(source)):
                case.read(page)
        except Damaged as error:
            case.note(f"{safe(source.name)} {error}.")
        except Unreadable as error:
            if source.named:
                raise BadInput(f"{source.name} {error}") from None
            skipped.append(f"{safe(source.name)} {error}")
    if skipped:
        more = f"; and {len(skipped) - 3} more" if len(skipped) > 3 else ""
        case.note(f"Skipped: {'; '.join(skipped[:3])}{more}.")
    return conclude(case)
