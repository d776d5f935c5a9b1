# Which specialty looks at which signs: HPO terms, each with all the terms below it.
# This map is model-made, and no clinician has checked it. Copy it, edit it, and pass it as specialties=FILE.
neurology:
  - HP:0000707 # nervous system
  - {under: HP:0003011, unless: HP:0000924} # muscle, but not where it is also skeleton
rheumatology and orthopaedics:
  - {under: HP:0033127, unless: HP:0003011} # musculoskeletal, but not muscle
  - HP:0000924 # skeleton
  - {under: HP:0040064, unless: HP:0003011} # limbs, but not their muscles
ENT and maxillofacial:
  - HP:0000152 # head and neck
  - HP:0000598 # ear
  - HP:0001608 # voice
ophthalmology: [HP:0000478]
dermatology: [HP:0001574]
cardiology: [HP:0001626]
gastroenterology: [HP:0025031]
nephrology with urology and gynaecology:
  - HP:0000119 # genitourinary system
  - HP:0000769 # breast
endocrinology and metabolism:
  - HP:0000818 # endocrine system
  - HP:0001939 # metabolism
  - HP:0001507 # growth
pulmonology:
  - HP:0002086 # respiratory system
  - HP:0045027 # thoracic cavity
haematology: [HP:0001871]
immunology and internal medicine: [HP:0002715]
oncology: [HP:0002664]
