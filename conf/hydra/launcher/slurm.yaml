# One core a job. Add hydra.launcher.partition=… and hydra.launcher.account=… as your cluster needs.
defaults:
  - submitit_slurm

name: rarediag
cpus_per_task: 1
mem_gb: 3
timeout_min: 240
max_num_timeout: 10 # a job that runs out of time is queued again, and goes on from its checkpoint
