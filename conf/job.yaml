# All that a launcher hands to a worker: the name of a job, whose folder holds its settings.
defaults:
  - _self_
  - override hydra/job_logging: none

job: null

hydra:
  job: {chdir: false}
  output_subdir: null
  sweep: {dir: ., subdir: .}
