# Annex 7.1 of P. Clavier, "Optimisation of medical trajectory to avoid diagnostic wandering in rare diseases".
specialists:
  - cardiologist
  - dermatologist
  - neurologist
  - oncologist
  - radiologist
  - generalist
  - urologist
  - gastroenterologist
  - gynecologist
  - venereologist
diseases:
  - name: disease 1
    prevalence: 1
    rules:
      - {seen: [cardiologist, dermatologist], chance: 0.8}
  - name: disease 2
    prevalence: 1
    rules:
      - {seen: [dermatologist, neurologist], chance: 0.8}
  - name: disease 3
    prevalence: 1
    rules:
      - {seen: [radiologist, generalist], chance: 0.8}
  - name: disease 4
    prevalence: 1
    rules:
      - {seen: [generalist, urologist, gastroenterologist], chance: 0.8}
  - name: disease 5
    prevalence: 1
    rules:
      - {seen: [gynecologist, venereologist], chance: 0.8}
