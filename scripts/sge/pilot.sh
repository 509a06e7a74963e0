#!/bin/sh
#$ -S /bin/sh
#$ -N pilot
#$ -l h_rt=01:00:00
#$ -cwd
#
# A pilot that gives its worker an address that works. Edit the settings, then:  qsub pilot.sh
# They are here and not in `qsub -v`, which splits a value at its commas.
# Keep the -S line: Grid Engine ignores `#!`, and by default gives a script to csh.

agent=./agent.pyz # from: coordinator agent -o agent.pyz
addresses=''      # your service's: host:port,host:port,...
worker=./worker   # is given the address as its argument
run=''            # optional: a run's private/pilot.json

# Without `export` the worker would never see this. `--env` below checks that it does.
export WORKER_LOGGING_ENABLED=true

# Nothing may follow the worker: with `exec` its status is the job's. Grid Engine queues the job again
# after status 99, and leaves it in Eqw after 100.
if python3 -I "$agent" --help >/dev/null; then
    exec python3 -I "$agent" exec "$addresses" --run "$run" --env WORKER_LOGGING_ENABLED -- "$worker" '{address}'
fi
echo "dialback: the agent cannot start here, so the worker gets the first address untested" >&2
exec "$worker" "${addresses%%[, ]*}"
