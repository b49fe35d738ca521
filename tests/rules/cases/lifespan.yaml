- name: a reign that starts after death
  claims: [Aldren died_in 1032, Aldren ruler_of Vale from=1040]
  breaks: lifespan
- name: a reign that starts before birth
  claims: [Aldren born_in 990, Aldren ruler_of Vale from=980]
  breaks: lifespan
- name: a reign from the year of birth
  claims: [Aldren born_in 990-06-01, Aldren ruler_of Vale from=990]
- name: a reign from the year of death
  claims: [Aldren died_in 1032-06-01, Aldren ruler_of Vale from=1032]
- name: an undated reign
  claims: [Aldren died_in 1032, Aldren ruler_of Vale]
- name: marrying the dead
  claims: [Aldren died_in 1032, Isolde married_to Aldren from=1040]
  breaks: lifespan
- name: a reign after a return
  claims: [Aldren died_in 1032 until=1040, Aldren ruler_of Vale from=1040]
