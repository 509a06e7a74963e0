#!/bin/sh
#PBS -S /bin/sh
#PBS -N pilot
#PBS -l walltime=01:00:00
#
# A pilot that gives its worker an address that works. Edit the settings, then:  qsub pilot.sh
# They are here and not in `qsub -v`, which splits a value at its commas.

agent=./agent.pyz # from: coordinator agent -o agent.pyz
addresses=''      # your service's: host:port,host:port,...
worker=./worker   # is given the address as its argument
run=''            # optional: a run's private/pilot.json

# Without `export` the worker would never see this. `--env` below checks that it does.
export WORKER_LOGGING_ENABLED=true

cd "${PBS_O_WORKDIR:-.}" || exit

# Nothing may follow the worker, not even `echo $?`: with `exec` its status is the job's, and it gets
# the signal from qdel itself.
if python3 -I "$agent" --help >/dev/null; then
    exec python3 -I "$agent" exec "$addresses" --run "$run" --env WORKER_LOGGING_ENABLED -- "$worker" '{address}'
fi
echo "dialback: the agent cannot start here, so the worker gets the first address untested" >&2
exec "$worker" "${addresses%%[, ]*}"
