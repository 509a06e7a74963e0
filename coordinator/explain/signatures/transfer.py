"""File transfer and staging."""

from agent.findings.causes.addresses import NET_DROPPED
from agent.findings.causes.jobs import JOB_EXITED_EARLY, JOB_KILLED, SCHED_AUTH
from agent.findings.causes.node import FS_FULL, FS_NOT_SHARED, FS_NOT_WRITABLE
from agent.findings.causes.transfer import (
    TRANSFER_INPUT_MISSING,
    TRANSFER_LIMIT,
    TRANSFER_OUT_OF_MEMORY,
    TRANSFER_OUTPUT_MISSING,
    TRANSFER_STAGEOUT_FAILED,
    TRANSFER_TRUNCATED,
)
from agent.findings.finding import CONFIRMED, LIKELY, POSSIBLE
from coordinator.explain.clues import sign

_ABSENT = "{no such file or directory|errno 2|cannot find the file}"
_HELPER = (
    "{gahp_server|gahp|condor_shadow|globus-url-copy|globus-gass|curl_plugin|stash_plugin"
    "|xrdcp|gfal-copy|scp|rsync|pbs_rcp}"
)

SIGNATURES = (
    sign(
        TRANSFER_LIMIT,
        CONFIRMED,
        "a file is larger than the transfer limit[ ({size} MB against {limit} MB)]",
        "max total {download|upload} bytes exceeded max={#limit} MB this file={#size}",
        "{max total|maximum} {download|upload} bytes {was|} exceeded",
        "MAX_TRANSFER_{INPUT|OUTPUT}_MB ... exceeded",
        "{exceeds|greater than|exceeded} MaxTransfer{Input|Output}MB",
        "{exceeds|greater than|exceeded} MAX_TRANSFER_{INPUT|OUTPUT}_MB",
        "code {32|33} subcode",
        fix=(
            "Raise max_transfer_output_mb or max_transfer_input_mb, or move the file another way. "
            "A cut file may lie under the real name: do not use it."
        ),
    ),
    sign(
        TRANSFER_LIMIT,
        LIKELY,
        "a file passed a size limit",
        "file size limit exceeded",
        "{errno 27|error|write|failed} ... file too large",
        "413 {request entity|payload} too large",
        "EntityTooLarge",
        "{transfer|sandbox} ~ size {exceeds|exceeded} ~ {limit|maximum}",
        fix="Check `ulimit -f` in the job and the limits of the filesystem or server, or split the file.",
    ),
    sign(
        FS_FULL,
        CONFIRMED,
        "the output cannot be stored: the disk or quota on the submit side is full",
        (
            "{SHADOW at|at access point} ... {failed to write|writing to} ... "
            "{no space left on device|disk quota exceeded}"
        ),
        fix="Free space in the job's folder on the submit host, then release the job.",
    ),
    sign(
        FS_NOT_WRITABLE,
        LIKELY,
        "the output cannot be stored on the submit side[ at {it}]",
        (
            "{SHADOW at|at access point} ... {failed to write|writing} to file {it} ... "
            "{permission denied|read-only file system|no such file or directory|is a directory}"
        ),
        fix="Create the folder on the submit host and make it writable, then release the job.",
    ),
    sign(
        TRANSFER_INPUT_MISSING,
        CONFIRMED,
        "the input {it} cannot be read on the submit side",
        "{transfer input files failure|SHADOW at|TOOL at} ... reading from file {it} ... errno {2|13}",
        "{transfer input files failure|SHADOW at|TOOL at} ... error reading from {it} ... errno {2|13}",
        "can't open {it} with flags 00",
    ),
    sign(
        FS_NOT_SHARED,
        POSSIBLE,
        "the job's input {it} is not on the node: its folder is not shared, or it is missing everywhere",
        "failed to open {it} as standard input: no such file",
        rivals=(TRANSFER_INPUT_MISSING,),
    ),
    sign(
        TRANSFER_INPUT_MISSING,
        LIKELY,
        "a URL among the job's inputs does not exist",
        "404 not found",
        near=r"FILETRANSFER:1|curl_plugin",
        unless=r"output|upload",
    ),
    sign(
        TRANSFER_INPUT_MISSING,
        LIKELY,
        "an input could not be staged in[ from {it}]",
        "stagein failed for {_} from {it}",
        "unable to copy file {_} from {it}",
        "{file|files} stage in failed",
        "{stage in|stagein} {failed|failure|error}",
        "unable to stage in",
        "stage in of files failed",
        "cannot stage in {it} file not found",
        "failed to expand {it} in transfer input file list",
        "exception in stagein",
        "{missing|no such} input {file|files}: {_}",
        "transfer input files failure ... {404|not found|no such file}",
    ),
    sign(
        TRANSFER_OUTPUT_MISSING,
        POSSIBLE,
        (
            "the declared output {it} was never written; "
            "this message does not show whether the program failed first"
        ),
        f"{{transfer output files failure|STARTER at}} ... reading from file {{it}} ... {_ABSENT}",
        f"{{transfer output files failure|STARTER at}} ... error reading from {{it}} ... {_ABSENT}",
        f"put_file_with_permissions: failed to stat file {{it}} ... {_ABSENT}",
        rivals=(JOB_EXITED_EARLY,),
        fix=(
            "Read the job's standard error and `condor_q JOB -af ExitCode`. If that is 0, "
            "make the job write the file in its working folder, or take it out of transfer_output_files."
        ),
    ),
    sign(
        TRANSFER_OUTPUT_MISSING,
        LIKELY,
        "the program ended without writing a declared output",
        "output {file|files} {was|were} not created by the application",
    ),
    sign(
        TRANSFER_STAGEOUT_FAILED,
        CONFIRMED,
        "the output was not delivered, and is kept on the node in {where}",
        "output retained on that host in: {where}",
    ),
    sign(
        TRANSFER_STAGEOUT_FAILED,
        LIKELY,
        "the job's output could not be copied back[ to {target}]",
        "unable to copy file {_} to {target}",
        "post job file processing error",
        "unable to copy files back",
        "sys_copy command ... failed with status",
        "stageout failed",
        "Stageout_status = 0",
        "slurm_bb_data_out failed",
        "sys_copy ... command: ... {OU|ER} ... status=1 try=4",
        fix=(
            "Look for the files in the `undelivered` folder of PBS's spool on the node (often /var/spool/pbs "
            "or /var/spool/torque). Check that the output folder exists, "
            "and that the node can write it ($usecp) or scp to it without a password."
        ),
    ),
    sign(
        TRANSFER_OUT_OF_MEMORY,
        LIKELY,
        "the kernel killed the transfer helper for lack of memory; it seems to hold the whole file in memory",
        f"{{out of memory|oom-kill|oom_reaper}} ... {_HELPER}",
        f"killed process ... {_HELPER} ... total-vm",
        f"{_HELPER} invoked oom-killer",
        fix=(
            "Remove the job, or the helper is restarted and killed again. Split the file, "
            "or move it by a protocol that streams."
        ),
    ),
    sign(
        TRANSFER_OUT_OF_MEMORY,
        POSSIBLE,
        "a process that moves files ran out of memory; it may hold the whole file",
        "{std::bad_alloc|MemoryError|OutOfMemoryError}",
        near=r"gahp|file ?transfer|_plugin|\bstag(?:ing|e-?in|e-?out)|Do(?:Up|Down)load|globus-url",
        rivals=(JOB_KILLED,),
    ),
    sign(
        TRANSFER_TRUNCATED,
        LIKELY,
        "a file arrived with another size or checksum than it left with",
        (
            "{checksum|checksums|md5|md5sum|sha256|adler32} "
            "{mismatch|do not match|does not match|did not match|verification failed}"
        ),
        "computed {checksum|checksums} did not match",
        "{file|transfer|destination} size {mismatch|does not match}",
        "size mismatch ... {bytes|file|transfer}",
        "transfer closed with {#_} bytes remaining",
        "the standard output error size is different",
        "globus error 129",
        "retrieval incomplete: got only",
        "get_file ... received {#_} bytes expected",
        "truncated file: eof",
        "IncompleteRead ... more expected",
        "ContentTooShortError",
    ),
    sign(
        TRANSFER_TRUNCATED,
        POSSIBLE,
        "a file ends early: it was cut in transfer, or was never whole",
        "{gzip|xz|bzip2}: ... unexpected end of {file|input}",
        "tar: unexpected EOF in archive",
        "compressed file ended before the end-of-stream marker",
        "pickle data was truncated",
        "failed finding central directory",
        "file {_} is truncated at {#_} bytes",
        "end-of-central-directory signature not found",
        fix="Compare the file's size and checksum at both ends.",
    ),
    sign(
        TRANSFER_OUTPUT_MISSING,
        POSSIBLE,
        "the declared output {it} was never written",
        "put_file: failed to open file {it} errno = 2",
        near=r"dir_\d",
        rivals=(JOB_EXITED_EARLY,),
    ),
    sign(
        TRANSFER_STAGEOUT_FAILED,
        POSSIBLE,
        "sending the job's output failed",
        "transfer output files failure",
        unless=r"errno\W{1,3}(?:2|13|28|122)\b|exceeded",
        fix="The rest of the hold reason, and ShadowLog, say why. Release the job once that is mended.",
    ),
    sign(
        TRANSFER_INPUT_MISSING,
        POSSIBLE,
        "fetching the job's input failed",
        "transfer input files failure",
        "code 13 subcode {#_}",
        unless=r"errno\W{1,3}(?:2|13|28|122)\b|exceeded|STARTER at \S+ failed to send|output files",
        rivals=(NET_DROPPED, SCHED_AUTH),
        fix="The rest of the hold reason says why. Release the job once that is mended.",
    ),
)
