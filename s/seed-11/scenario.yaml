format: 1
specialists: ["neurologist", "cardiologist", "dermatologist", "oncologist", "radiologist"]
costs: {"neurologist": 1.0, "cardiologist": 1.0, "dermatologist": 1.0, "oncologist": 1.0, "radiologist": 1.0}
draw: per_visit
diseases:
  - {"name": "disease 1", "prevalence": 1.0, "rules": [{"seen": ["neurologist", "cardiologist", "dermatologist"], "chance": 0.8}]}
  - {"name": "disease 2", "prevalence": 1.0, "rules": [{"seen": ["oncologist"], "chance": 0.6}, {"seen": ["oncologist", "radiologist"], "chance": 0.9}]}
  - {"name": "disease 3", "prevalence": 1.0, "rules": [{"seen": ["cardiologist"], "chance": 0.2}]}
