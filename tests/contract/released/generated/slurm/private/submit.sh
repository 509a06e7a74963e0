#!/bin/sh
# What `coordinator submit` does for run 359c73, a line a job. Start `coordinator serve` first.
sbatch --parsable --job-name=db359c73-1 --nodelist=n1 /home/alice/run/private/job.sh
sbatch --parsable --job-name=db359c73-2 --nodelist=n2 /home/alice/run/private/job.sh
