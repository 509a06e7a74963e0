"""The errors at the end of a file that the catalogue does not know. Each gives a guess, which quotes it."""

import re
from collections.abc import Iterator

from agent.findings.causes import BY_CODE
from agent.findings.causes.jobs import SCHED_REJECTED
from agent.findings.causes.logs import LOG_UNEXPLAINED
from agent.findings.finding import LIKELY, POSSIBLE, WARNING
from coordinator.explain import facts
from coordinator.explain.blocks import Kind, typed
from coordinator.explain.clues import Clue
from coordinator.explain.context import Context
from coordinator.explain.endpoints import with_endpoint
from coordinator.explain.going_on import is_outlived
from coordinator.explain.pages import Page, safe
from coordinator.explain.records import Record, Voice, is_prose, records, voice
from coordinator.explain.scan import clues_in

# In written lines from the end: an error that a program outlived for longer did not end it.
_PASTE = 40  # a text this short was chosen for its errors, and counts whole
_REACH = 12
_LABELLED_REACH = 60
_FATAL_REACH = 400
_LABELLED = re.compile(r"\bERROR\b|\b[Ee]rror(?::| in )")
_FATAL = re.compile(r"\b(?:fatal|FATAL|Fatal|ERROR ~)|^[\w.]{0,100}(?:Error|Exception)\b")
_COMPLAINT = re.compile(
    r"(?<![\w/='-])(?:fail(?:ed|ure)|(?:[a-z]{0,40}(?:error|exception)|fatal)(?= ?[:\]]| --? |$)"
    r"|(?-i:ERROR|FATAL|Error \w+|Missing[A-Z]\w+|OOMKilled)|syntax error"
    r"|exit\w* with (?:status|code) [1-9]\d*|(?:connection|socket) closed (?:by remote|when)"
    r"|unable to|can(?:no|')t|could(?: no|n')t|denied|refused|rejected|invalid|exceeded|expired|errno"
    r"|unauthorized|unreachable|unsatisfiable|insufficient|out of memory|illegal \w+|core dumped"
    r"|timed out|timeout (?:from|after|while)|no such file|reset by peer|lost (?:connection|contact)"
    r"|missing output file\(s|version mismatch(?:ed)?|no such \w+|too many|exceeds|(?:job|was) killed"
    r"|not (?:found|valid|allowed|permitted|submitted|authorized)"
    r"|not (?:responding|implemented|compatible|available)|does(?: no|n')t (?:exist|match)"
    r"|(?-i:Cuda failure|CRASH|ABORT|job\.exception|err(?=\[\d)|\w+Exception|what(?=\(\):))"
    r")(?![\w/='-])",
    re.IGNORECASE,
)
_IN_PASSING = re.compile(
    r"\b(?:INFO|DEBUG|\w*[Ww]arning|WARN(?:ING)?|PASSED|e?grep)\b|^\s*(?:\[[IW]\d* |W |-- |[Cc]hecking )"
    r"|\b(?:[Ii]gnor(?:ed|ing)|[Cc]ontinuing|fall(?:ing)? back|will retry|above exception|notice)\b"
    r"|\b(?:used instead|proceed without|disregarding)\b"
    r"|\b(?:debug\d?|Subject|Re):|\b(?:[Ff]ix(?:e[sd])?|bug) "
    r"|\b(?i:failed|failure|error|rejected|invalid)"
    r"[\w ]{0,20}[:=]\s*(?:0|[Ff]alse|None|[-\d]*\.\d\S*)(?!\S*\w)"
    r"|(?<!task )(?<!rank )\b(?:0|[Nn]o) (?:\w+ )?(?:fail|error)|(?i:std\.?|standard) (?i:error)"
    r"|% failed|\bfailed: \d{1,9}, retries|^(?i:failed|errors)(?: \w{1,20})?[ :=]{1,30}\d{1,9}$"  # tallies
    r"|= -1 E[A-Z]{2}"  # strace shows every place where a program looks
)
_SUPPOSED = re.compile(r"\b(?:would|might|[Ii]f you|[Ww]hen(?:ever)?(?! trying))\b")
_RECOVERED = re.compile(r"\b(?:now responding|recovered|reconnected|Pulling from)\b")
_CALLED_AN_ERROR = re.compile(r"(?i:error|fatal|exception|fail|exit|\S: )")
_NEW_MESSAGE = re.compile(r"[A-Z\[({*]|\d{4}|\S{1,80}: ")
_EXITS = re.compile(r"(?i:exit\w* with)")  # the reason is then in the line before
_SHELL_LINE = re.compile(r"\S{1,200}: (?:eval: )?line \d{1,9}: ")
_SUBMIT = re.compile(r"(?:sbatch|salloc|qsub|bsub|condor_submit|flux (?:submit|batch|run))\b")
_ACCEPTED = re.compile(r"(?i:submitted (?:batch|to)|granted job|has been submitted)|^\s*\d+\.\w\S*\s*$", re.M)
_REFUSAL = re.compile(
    r"(?i:\b(?:must|needs?|requires?|required|missing|sorry|only|not)\b)"
)  # in a site's own words
_NOT_SUBMITTED = re.compile(r"(?i:job not submitted|request aborted by esub|job (?:was )?rejected)")
_OTHER_SOFTWARE = re.compile(
    r"\b(?:jenkins|gitlab|git\s|nginx|gunicorn|celery|sidekiq|npm|cron|mysql|psql|helm|kubectl|terraform)",
    re.IGNORECASE,
)


def guesses(page: Page, context: Context, known: set[int | None]) -> Iterator[Clue]:
    """`known` has the numbers of the lines that are accounted for."""
    written = [index for index, line in enumerate(page.lines) if line.strip()]
    if not written:
        return
    first, labelled = written[-_FATAL_REACH:][0], written[-_LABELLED_REACH:][0]
    near = written[-_REACH] if len(written) > _PASTE else 0
    kinds = dict(enumerate(typed(page.lines[first:]), first))
    for message in (each for record in records(page, first) for each in _messages(record)):
        index, text = message.line, message.text[:600]
        kind, command = kinds[index]
        ended_it = index >= near or (index >= labelled and _LABELLED.search(text)) or _FATAL.search(text)
        if kind in (Kind.CODE, Kind.COMMAND) or not ended_it:
            continue
        complaint = _COMPLAINT.search(text) or facts.ERRNO_WORDS.search(text)
        if not complaint and _SUBMIT.match(command) and kinds[index - 1].kind is Kind.COMMAND:
            complaint = _REFUSAL.search(text)
        if not complaint or _IN_PASSING.search(text):
            continue
        if _SUPPOSED.search(text, 0, complaint.start()) or _RECOVERED.search(
            " ".join(page.lines[index + 1 : index + 3])[:600]
        ):
            continue
        # What follows a known message closely is the rest of it.
        start = index if _FATAL.search(text) else index - 2
        if not known.isdisjoint(range(page.first + start, page.first + index + len(message.parts))):
            continue
        if kind is Kind.OUTPUT or _NOT_SUBMITTED.search(text) or _is_said_by_a_program(message, complaint):
            outlived = is_outlived(page, message, _sequel(page, message, written))
            for clue in _guess(page, context, message, command):
                slight = outlived or (clue.cause is LOG_UNEXPLAINED and not _CALLED_AN_ERROR.search(text))
                yield clue._replace(severity=WARNING) if slight and clue.certainty == POSSIBLE else clue


def _sequel(page: Page, message: Record, written: list[int]) -> list[str]:
    """What the program wrote after this message, if it did not end in another complaint."""
    later = [page.lines[index][:600] for index in written[-_LABELLED_REACH:] if index > message.line]
    last = next((line for line in reversed(later) if not is_prose(line) and not facts.own_advice([line])), "")
    return [] if _FATAL.search(message.text) or _COMPLAINT.search(last) else later


def _messages(record: Record) -> Iterator[Record]:
    """A record joins any lines that may have been wrapped. Here, one that opens like a message begins one."""
    starts = [at for at, part in enumerate(record.parts) if not at or _NEW_MESSAGE.match(part)]
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        yield Record(record.line + start, record.parts[start:end])


def _is_said_by_a_program(message: Record, complaint: re.Match[str]) -> bool:
    speaker = voice(message, *complaint.span())
    if speaker is Voice.MENTIONED:
        return message.text[complaint.end() :].startswith(":")
    return speaker is Voice.REPORTED or (
        speaker is Voice.PROGRAM and (":" in message.text or not is_prose(message.text[: complaint.end()]))
    )


def _guess(page: Page, context: Context, message: Record, command: str) -> Iterator[Clue]:
    index, text = message.line, message.text[:600]
    following = page.lines[index + len(message.parts) :][:3]
    if text.endswith(":"):
        text = f"{text} {next(filter(str.strip, following), '')[:300]}"
    elif (place := _SHELL_LINE.match(text)) and following and following[0].strip().startswith(f"{place[0]}`"):
        text = f"{text}, in {following[0].strip()[place.end() : 400]}"  # the shell quotes the line
    before = (
        (page.quote(index - 1),) if index and _EXITS.search(text) and page.lines[index - 1].strip() else ()
    )
    advice = facts.own_advice([*message.parts, *following])
    quoted = safe(facts.innermost(text))
    clue = Clue(
        LOG_UNEXPLAINED,
        POSSIBLE,
        f'the cause is not known; the error is "{quoted}"',
        (page.quote(index, text), *before),
        fix=advice,
        printed_on=page.host(index),
        job=context.job(index),
        time=context.time(index),
        guess=True,
    )
    refused = _SUBMIT.match(command) and not _ACCEPTED.search(page.around(index))
    if words := facts.errno_words(text):
        text = f"{text}: {words}"
        for found in clues_in(Record(index, (text,)), page, context)[:1]:
            certainty = POSSIBLE if found.certainty == POSSIBLE else LIKELY
            yield facts.with_facts(
                found._replace(certainty=certainty, evidence=clue.evidence, guess=True), text
            )
            return
    named = [
        match[0] for line in following if (match := _SUBMIT.match(line.strip()))
    ]  # the command that failed
    if refused or _NOT_SUBMITTED.search(text):
        fix = f"{advice} Change the request as the message says, and submit again.".strip()
        summary = f'the job was refused: "{quoted}"'
        yield clue._replace(cause=SCHED_REJECTED, certainty=LIKELY, summary=summary, fix=fix)
    elif (topic := facts.topic_of(" ".join([text, *named]))) and not _OTHER_SOFTWARE.search(
        page.around(index, 2)
    ):
        cause, *rivals = (BY_CODE[code] for code in topic.causes.split())
        clue = clue._replace(
            cause=cause,
            summary=f'an unrecognised error is about {topic.name}: "{quoted}"',
            rivals=tuple(rivals),
            about=topic.about,
            fix=f"{advice} {topic.fix or cause.advice}".strip(),
        )
        yield from with_endpoint(facts.with_facts(clue, text), text, page)
    else:
        yield clue
