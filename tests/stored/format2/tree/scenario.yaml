format: 2
notes:
  - "These figures are invented."
specialists: ["generalist", "neurologist", "cardiologist", "geneticist"]
costs: {"generalist": 7.0, "neurologist": 40.0, "cardiologist": 30.0, "geneticist": [60.0, 60.0, 300.0]}
draw: per_visit
signs: {"ataxia": ["generalist", "neurologist"], "murmur": ["generalist", "cardiologist"]}
background: 0.05
adherence: 0.8
last_rule: false
diseases:
  - {"name": "Friedreich ataxia", "prevalence": 1.0, "signs": {"ataxia": 0.9, "murmur": 0.4}, "rules": [{"seen": ["neurologist", "geneticist"], "chance": 0.9}]}
  - {"name": "cardiac amyloidosis", "prevalence": 2.0, "signs": {"murmur": 0.7}, "rules": [{"seen": ["cardiologist"], "chance": 0.8}]}
