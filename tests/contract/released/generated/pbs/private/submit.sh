#!/bin/sh
# What `coordinator submit` does for run 233f14, a line a job. Start `coordinator serve` first.
qsub -f -N db233f14-1 -o /home/alice/run/output/db233f14-1.out -e /home/alice/run/output/db233f14-1.err -l select=1:ncpus=1:host=n1 /home/alice/run/private/job.sh
