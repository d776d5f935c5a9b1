# doctors10, where each specialist can also find one sign. The chances of the signs are invented.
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
draw: once
signs:
  cardiologist sign: [cardiologist]
  dermatologist sign: [dermatologist]
  neurologist sign: [neurologist]
  oncologist sign: [oncologist]
  radiologist sign: [radiologist]
  generalist sign: [generalist]
  urologist sign: [urologist]
  gastroenterologist sign: [gastroenterologist]
  gynecologist sign: [gynecologist]
  venereologist sign: [venereologist]
background: 0.05
diseases:
  - name: disease 1
    prevalence: 1
    signs: {cardiologist sign: 0.8, dermatologist sign: 0.8, generalist sign: 0.7}
    rules:
      - {seen: [cardiologist, dermatologist], chance: 0.8}
  - name: disease 2
    prevalence: 1
    signs: {dermatologist sign: 0.8, neurologist sign: 0.8, oncologist sign: 0.5}
    rules:
      - {seen: [dermatologist, neurologist], chance: 0.8}
  - name: disease 3
    prevalence: 1
    signs: {radiologist sign: 0.8, generalist sign: 0.8, neurologist sign: 0.5}
    rules:
      - {seen: [radiologist, generalist], chance: 0.8}
  - name: disease 4
    prevalence: 1
    signs: {generalist sign: 0.3, urologist sign: 0.8, gastroenterologist sign: 0.8, dermatologist sign: 0.4}
    rules:
      - {seen: [generalist, urologist, gastroenterologist], chance: 0.8}
  - name: disease 5
    prevalence: 1
    signs: {gynecologist sign: 0.8, venereologist sign: 0.8, urologist sign: 0.6}
    rules:
      - {seen: [gynecologist, venereologist], chance: 0.8}
