"""Transfer."""

from agent.findings.finding import Cause

TRANSFER_INPUT_MISSING = Cause(
    "transfer.input-missing",
    "An input file is missing on the submit side",
    "Correct the path, which is relative to the job's initial folder, or create the file before submitting.",
)
TRANSFER_OUTPUT_MISSING = Cause(
    "transfer.output-missing",
    "The job succeeded but never wrote an expected output file",
    "Make the job write the file in its working folder, or remove it from the list of outputs.",
)
TRANSFER_STAGEOUT_FAILED = Cause(
    "transfer.stageout-failed",
    "The job's output was not copied back from the node",
    "Write output to a folder that the nodes share, or ask the site to fix copying from the node.",
)
TRANSFER_LIMIT = Cause(
    "transfer.limit",
    "A size limit stopped the transfer",
    "Raise the limit, or move large files through a shared filesystem or a storage service.",
)
TRANSFER_TRUNCATED = Cause(
    "transfer.truncated",
    "A transfer reported success, but the size or checksum differs",
    "Check sizes after every transfer, and split large files or move them another way.",
)
TRANSFER_OUT_OF_MEMORY = Cause(
    "transfer.out-of-memory",
    "The transfer helper runs out of memory",
    "Remove the job, then split the file or move it by a protocol that streams.",
)
