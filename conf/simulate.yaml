env:
  name: null # by default the run's own scenario, or doctors10
  draw: null # per_visit or once, in place of the file's
patients: 10000
seed: 0
dropout: 0.0 # the chance of losing a patient after each visit that gives no diagnosis
wandering: own # the scenario's referrals (uniform unless it was fitted), or random: a transition table from the seed
order: [] # or follow every specialist in this order
run: null # or follow this training run's policy
stochastic: false # true follows a stochastic policy as it samples, not by its likeliest order
diseases: diagnosed # whose disease the log names: diagnosed, all or none
layout: long # a row for each visit; table is the thesis's Figure 2, with a row for each patient
out: null # a new folder under outputs/
