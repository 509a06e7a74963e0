#!/bin/sh
#SBATCH --job-name=pilot
#SBATCH --ntasks-per-node=1
#SBATCH --time=01:00:00
#
# A pilot with a worker on each node, each with an address that works from there.
# Edit the settings, then:  sbatch --nodes=N pilot.sh

agent=./agent.pyz # from: coordinator agent -o agent.pyz
addresses=''      # your service's: host:port,host:port,...
worker=./worker   # is given the address as its argument
run=''            # optional: a run's private/pilot.json

# Without `export` the workers would never see this. `--env` below checks that they do.
export WORKER_LOGGING_ENABLED=true

export PATH # after `sbatch --export=NONE` only the shell has one, and srun would not find Python

# --export=ALL: or srun would inherit that NONE, and pass nothing on.
# --kill-on-bad-exit=0 and --wait=0: a node with no working address (status 125) costs only its own worker.
set -- srun --export=ALL --kill-on-bad-exit=0 --wait=0

if python3 -I "$agent" --help >/dev/null; then
    exec "$@" python3 -I "$agent" exec "$addresses" --run "$run" --env WORKER_LOGGING_ENABLED -- "$worker" '{address}'
fi
echo "dialback: the agent cannot start here, so the workers get the first address untested" >&2
exec "$@" "$worker" "${addresses%%[, ]*}"
