#!/bin/sh
# A plugin for Nagios, Icinga and NRPE. Its arguments are those of `probe-agent check`:
#     command[check_dialback]=/usr/local/libexec/dialback/check_dialback.sh host:port --dial-timeout 5
#
# One line, and status 0 for OK, 1 for WARNING, 2 for CRITICAL, 3 for UNKNOWN.

agent=/usr/local/libexec/dialback/agent.pyz

PATH=/usr/bin:/bin:/usr/local/bin

line=$(timeout -s KILL 50 python3 -I "$agent" check "$@" --format nagios </dev/null)
status=$?

# Python exits 2 for a file that it cannot find, which would read as CRITICAL.
printf '%s\n' "${line:-DIALBACK UNKNOWN - the agent did not run}"
[ -n "$line" ] || status=3
exit "$status"
