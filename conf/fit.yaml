log: null # a CSV, Excel or Parquet file with a row for each visit, or the thesis's table with a row for each patient
columns:
  patient: patient # or several that make up the id: [a,b]
  date: date # a date, a time or a visit number
  specialist: specialist
  diagnosed: diagnosed # 1 or yes at the visit that gave the diagnosis
  disease: null # optional; by default the column named disease, if there is one
  visit: null # optional; the id by which a second file's diagnoses name their visits
diagnoses: null # a second file with a row for each diagnosis, in place of columns.diagnosed
diagnosis_columns: # its columns; by default the names under columns
  patient: null
  date: null
  disease: null
  visit: null
dates: null # dayfirst, monthfirst, yearfirst, number or a pattern such as %d%m%Y, where the dates do not tell
undated: null # for diagnoses with no date or a placeholder: ignore those rows, or drop their patients
accept: [] # doubts at which fit should not stop: incomplete, similar_ids, unmatched, off_visit
groups: null # count several specialists as one: '{imaging: [radiology, ultrasound]}', or a YAML file of that form
exclude: [] # specialists who are no referral; a diagnosis that they record still counts
top: null # keep only this many of the commonest specialists
estimator: shrink # or the thesis's: mle, dirichlet
pseudocount: 1.0 # for dirichlet
prior: null # a scenario file as the expert's prior, in place of an estimator's own
prior_patients: 10.0 # what the prior counts for at each step
seed: 0 # decides which patients are held out
out: null # a new folder under outputs/, which is an env= for the other commands
