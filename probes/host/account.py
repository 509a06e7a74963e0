"""Who the job runs as."""

import os
from typing import NamedTuple

from probes.host.files import condor_scratch

FIRST_USER_UID = 1000


class Account(NamedTuple):
    uid: int
    name: str = ""  # empty when the user database has no entry
    home: str = ""
    borrowed: bool = False  # HTCondor and pilots lend accounts, which need no entry and no home
    service: bool = False  # it looks like a daemon's, which often has no home


def current() -> Account:
    import pwd  # Windows lacks it, and needs the record

    uid = os.geteuid()
    in_condor_job = condor_scratch() != ""
    try:
        entry = pwd.getpwuid(uid)
    except KeyError:
        return Account(uid, borrowed=in_condor_job)
    no_login = os.path.basename(entry.pw_shell) in ("nologin", "false")
    service = uid < FIRST_USER_UID or no_login or entry.pw_dir == "/nonexistent"
    return Account(uid, entry.pw_name, entry.pw_dir, in_condor_job or entry.pw_name == "nobody", service)
