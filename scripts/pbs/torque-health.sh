#!/bin/sh
# A health check for Torque. Edit the settings, then add to mom_priv/config on each node:
#     $node_check_script /usr/local/libexec/dialback/torque-health.sh
#     $node_check_interval 10
#     $down_on_error true
#
# Output that starts with ERROR marks the node down, in any letter case; the status is ignored.
# It runs as root, so it takes no setting from the environment, and only root may be able to write the agent.
# A shared cause gives every node the same code at once: read "Choosing codes" in docs/pilots.md first.

agent=/usr/local/libexec/dialback/agent.pyz
addresses='' # host:port,host:port,...
fail_on=''   # the finding codes that mark the node down; with none it only reports
run=''       # optional: a run's private/pilot.json

PATH=/usr/bin:/bin:/usr/local/bin

# The mom does nothing else meanwhile, and sets no time limit of its own.
line=$(timeout -s KILL 25 python3 -I "$agent" check ${addresses:+"$addresses"} \
    --dial-timeout 5 --fail-on "$fail_on" --run "$run" --format health </dev/null)

case $line in
OK*) ;; # whatever is printed becomes the node's message
*) printf '%s\n' "${line:-UNKNOWN dialback: the agent did not run}" ;;
esac
exit 0
