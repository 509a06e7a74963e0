#!/bin/sh
# A validation script for glideinWMS, which calls it as:  validate.sh glidein_config ID
# List agent.pyz before it among the <files>, and set these as parameter <attr>s:
#     DIALBACK_ADDRESSES   host:port,host:port,...
#     DIALBACK_FAIL_ON     the finding codes that end the glidein; with none it only reports
#     DIALBACK_RUN         optional: the name of a run's pilot.json among the <files>
# A shared cause gives every node the same code at once: read "Choosing codes" in docs/pilots.md first.
#
# A status other than 0 ends the glidein, and must agree with what error_gen is told.

config=$1
here=$(dirname "$0") # files of one list are downloaded to one folder

setting() { sed -n "s/^$1 //p" "$config" | tail -n 1; } # a later line replaces an earlier one

error_gen=$(setting ERROR_GEN_PATH)
addresses=$(setting DIALBACK_ADDRESSES)
run=$(setting DIALBACK_RUN)

# error_gen escapes nothing; this format has no character that XML minds.
line=$(timeout -s KILL 60 python3 -I "$here/agent.pyz" check ${addresses:+"$addresses"} \
    --fail-on "$(setting DIALBACK_FAIL_ON)" --run "${run:+$here/$run}" --format health </dev/null)

case $line in
'ERROR dialback: net.'* | 'ERROR dialback: dns.'*) kind=Network ;;
'ERROR dialback: env.'*) kind=Config ;;
ERROR*) kind=WN_Resource ;;
*)
    "$error_gen" -ok dialback result "${line:-UNKNOWN dialback: the agent did not run}"
    exit 0
    ;;
esac
"$error_gen" -error dialback "$kind" "$line"
exit 1
