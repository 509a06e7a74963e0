"""Logs and submit files to findings. Nothing that is read is ever dialled or executed."""

from collections.abc import Iterable, Sequence

from agent.findings.report import Report
from coordinator.errors import BadInput
from coordinator.explain.case import Case
from coordinator.explain.conclusions import conclude
from coordinator.explain.matching import lines_that_may_match
from coordinator.explain.pages import paginate, safe
from coordinator.explain.repeats import MAX_REPEATS, Repeats
from coordinator.explain.sources import Damaged, Source, Unreadable, chunks


def explain_sources(
    sources: Iterable[Source], job: str = "", notes: Sequence[str] = (), baseline: Sequence[Source] = ()
) -> Report:
    """`baseline` has the logs of jobs that worked."""
    case = Case(job, notes=list(notes), baseline_given=bool(baseline))
    every = [*baseline, *sources]
    record_marks = [mark for reader in case.readers for mark in reader.record_marks]
    skipped = []
    for position, source in enumerate(every):
        good = position < len(baseline)
        if source.shared:
            case.shared_files.add(source.name)
        repeats = Repeats(lines_that_may_match, record_marks, every_job=bool(job) or len(every) > 1)
        try:
            for page in paginate(source.name, chunks(source), repeats):
                if not good:
                    case.read(page)
                if len(every) > 1:
                    case.baseline.read(page)
        except Damaged as error:
            case.note(f"{safe(source.name)} {error}.")
        except Unreadable as error:
            if source.named:
                raise BadInput(f"{source.name} {error}") from None
            skipped.append(f"{safe(source.name)} {error}")
        if repeats.skips_messages:
            case.note(f"Messages repeated over {MAX_REPEATS} times were read only at the start and the end.")
        case.baseline.end_file(source.name, good or source.name in case.succeeded_files)
    if skipped:
        more = f"; and {len(skipped) - 3} more" if len(skipped) > 3 else ""
        case.note(f"Skipped: {'; '.join(skipped[:3])}{more}.")
    return conclude(case)
