"""What a scheduler's complaint means, and which option would mend it."""

import re
from typing import NamedTuple

DOWN = "down"  # ask again later
AUTH = "auth"
LIMIT = "limit"  # ask again when some of our jobs have ended
NODE = "node"  # this node will not do; another might
PLACEMENT = "placement"  # perhaps because the job names its node
ROUTE = "route"  # because of how the job passes variables
OTHER = "other"


class Meaning(NamedTuple):
    kind: str
    fix: str = ""


_MEANINGS = [
    (
        r"munge|authenticat|kerberos|pbs_iff|no permission|invalid credential|expired credential",
        Meaning(AUTH),
    ),
    (
        r"cannot connect to|can't connect to|failed to connect|unable to contact|connection refused"
        r"|socket timed out|can't find address|communication error|failed to fetch ads|no answer in"
        r"|end of file|"
        r"unexpected message|unable to communicate|zero bytes were transmitted|backup in standby",
        Meaning(DOWN),
    ),
    (
        r"would exceed|maximum number of jobs|max_?submit\w*|max_jobs_\w+|too many jobs|temporarily unable"
        r"|grpsubmit|submit limit reached",
        Meaning(LIMIT, "Wait for some of your jobs to end, or try another --queue, or --one-job."),
    ),
    (
        r"wall_?time|time limit is|time_?limit|maxwall",
        Meaning(OTHER, "Ask for a time that the queue allows, with --walltime."),
    ),
    (
        r"minnode|mincpu|node count|at least \d+ nodes|minimum (number of )?nodes",
        Meaning(
            OTHER, "The queue wants a job of another size: use --one-job with --count, or another --queue."
        ),
    ),
    (
        r"invalid qos|qos specification",
        Meaning(OTHER, "Name a QOS that you may use: --directive=--qos=NAME."),
    ),
    (
        r"invalid account|(no|valid|specify an?|missing|unknown) (account|project)|allocation (is|has)"
        r"|(account|project).{0,60}(required|invalid|not found|expired|must)"
        r"|grp\w*minutes|insufficient balance",
        Meaning(OTHER, "Name an account with time left, with --account (or --directive '-P PROJECT')."),
    ),
    (
        r"cannot locate feasible nodes",
        Meaning(NODE, "Ask for no more than the node has, with --directive, or name its queue with --queue."),
    ),
    (
        r"violates queue|exceeds queue|rejected by all possible|violates accounting",
        Meaning(
            OTHER, "The job is outside the queue's limits: change --walltime or --queue, or use --one-job."
        ),
    ),
    (
        r"unknown queue|queue is not|access to queue|no default queue|invalid partition|no partition"
        r"|partition (not available|is not|is down)|not permitted to use this partition|unauthorized request",
        Meaning(OTHER, "Name a queue that you may use, with --queue."),
    ),
    (
        r"getenv|environment|\s-[vV]\b|--export|variable.list",
        Meaning(
            ROUTE,
            "The site limits how variables are passed: name those that you need, or export "
            "them in the job script.",
        ),
    ),
    (
        r"invalid node name|nodes not in this partition|node configuration is not available",
        Meaning(NODE, "Name the node's partition with --queue, or ask for less with --directive."),
    ),
    (
        r"\bhosts?\b|\bvnodes?\b|nodelist|specific nodes?|node names?",
        Meaning(PLACEMENT, "Give the resources as the site wants them, with --directive or --like."),
    ),
    (
        r"unknown resource|illegal attribute|select|generic resource|feature specification|memory spec"
        r"|unrecognized option|invalid option|parse error",
        Meaning(OTHER, "Give the resources as the site wants them, with --directive or --like."),
    ),
]
# A site's own hook can say anything, and naming a node is the least usual thing about our jobs.
UNKNOWN = Meaning(PLACEMENT, "Copy the options of a job that the site accepts, with --like FILE.")


def meaning_of(words: str) -> Meaning:
    complaint = words.partition("usage:")[0]
    found = (meaning for pattern, meaning in _MEANINGS if re.search(pattern, complaint, re.IGNORECASE))
    return next(found, UNKNOWN)
