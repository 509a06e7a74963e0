#!/bin/sh
# A prologue for OpenPBS, PBS Pro and Torque. Edit the settings, then on each node:
#     install -o root -m 500 prologue.sh PBS_HOME/mom_priv/prologue
#
# Status 0 runs the job, 1 ABORTS it, and any other requeues it. This script never exits 1.
# It runs as root, so it takes no setting from the environment, and only root may be able to write the agent.
# A shared cause gives every node the same code at once: read "Choosing codes" in docs/pilots.md first.

agent=/usr/local/libexec/dialback/agent.pyz
addresses='' # host:port,host:port,...
fail_on=''   # the finding codes that requeue the job; with none it only reports
run=''       # optional: a run's private/pilot.json

PATH=/usr/bin:/bin:/usr/local/bin

# PBS allows 30 s, and requeues the job after that. The line decides, as a Python that cannot start exits 1.
line=$(timeout -s KILL 25 python3 -I "$agent" check ${addresses:+"$addresses"} \
    --dial-timeout 5 --fail-on "$fail_on" --run "$run" --format health </dev/null)

case $line in
OK*) exit 0 ;;
'') line='UNKNOWN dialback: the agent did not run' ;;
esac
printf '%s\n' "$line" >&2 # the job's standard error
logger -t dialback -- "job ${1:-}: $line" 2>/dev/null
case $line in
ERROR*) exit 2 ;;
esac
exit 0
