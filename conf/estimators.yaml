env:
  name: doctors5 # the truth to recover: at most 12 specialists and 100 diseases
  draw: null # per_visit or once, in place of the file's
sizes: [100, 300, 1000, 3000, 10000, 30000, 100000] # patients
repeats: 5 # logs of each size
dropout: 0.0 # the chance of losing a patient, and with them the name of their disease, after each visit
seed: 0
out: null # a new folder under outputs/
