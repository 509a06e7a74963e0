#!/bin/sh
#BSUB -J pilot
#BSUB -W 1:00
#BSUB -o pilot.%J.out
#
# A pilot that gives its worker an address that works. Edit the settings, then:  bsub < pilot.sh
# Without the `<`, LSF ignores the lines above.

agent=./agent.pyz # from: coordinator agent -o agent.pyz
addresses=''      # your service's: host:port,host:port,...
worker=./worker   # is given the address as its argument
run=''            # optional: a run's private/pilot.json

# Without `export` the worker would never see this. `--env` below checks that it does.
export WORKER_LOGGING_ENABLED=true

# On a node that lacks the folder from which it was submitted, LSF starts a job in /tmp.
cd "${LS_SUBCWD:-.}" || exit

# Nothing may follow the worker, not even `echo $?`: with `exec` its status is the job's.
if python3 -I "$agent" --help >/dev/null; then
    exec python3 -I "$agent" exec "$addresses" --run "$run" --env WORKER_LOGGING_ENABLED -- "$worker" '{address}'
fi
echo "dialback: the agent cannot start here, so the worker gets the first address untested" >&2
exec "$worker" "${addresses%%[, ]*}"
