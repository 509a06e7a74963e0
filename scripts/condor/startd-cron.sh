#!/bin/sh
# A STARTD_CRON job that puts the Dialback* attributes in the node's slot ads; see dialback.config.
# Its arguments are those of `probe-agent check`.

agent=/usr/local/libexec/dialback/agent.pyz

PATH=/usr/bin:/bin:/usr/local/bin

[ -n "${1-none}" ] || shift # an empty DIALBACK_ADDRESSES

# Whatever its status: the agent answers a bad setting with an ad that names it.
ad=$(timeout -s KILL 60 python3 -I "$agent" check "$@" --format classad </dev/null)
case $ad in
DialbackHealthy*)
    printf '%s\n' "$ad"
    exit 0
    ;;
esac

# Attributes stay until they are replaced, and an agent that cannot run must not keep jobs away.
cat <<AD
DialbackHealthy = undefined
DialbackVerdict = "incomplete"
DialbackCodes = "probe.failed"
DialbackSummary = "the agent did not run; see StartLog"
DialbackCheckedAt = $(date +%s)
- update:true
AD
