- name: opposite traits
  claims: [Mira has_trait dependent, Mira has_trait Independent]
  breaks: opposite
- name: unrelated traits
  claims: [Mira has_trait dependent, Mira has_trait brave]
- name: in different people
  claims: [Mira has_trait dependent, Isolde has_trait independent]
- name: she grows
  claims: [Mira has_trait dependent until=1020, Mira has_trait independent from=1020]
