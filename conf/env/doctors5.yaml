# Section 2.3.1 of P. Clavier, "Optimisation of medical trajectory to avoid diagnostic wandering in rare diseases".
specialists: [neurologist, cardiologist, dermatologist, oncologist, radiologist]
diseases:
  - name: disease 1
    prevalence: 1
    rules:
      - {seen: [neurologist, cardiologist, dermatologist], chance: 0.8}
  - name: disease 2
    prevalence: 1
    rules:
      - {seen: [oncologist], chance: 0.6}
      - {seen: [oncologist, radiologist], chance: 0.9}
  - name: disease 3
    prevalence: 1
    rules:
      - {seen: [cardiologist], chance: 0.2}
