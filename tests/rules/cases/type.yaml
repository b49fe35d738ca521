- name: a town cannot marry
  claims: [Ravenmoor married_to Isolde]
  breaks: type
- name: a person is no capital
  claims: [Vale has_capital Aldren]
  breaks: type
- name: nor from the other side
  claims: [Aldren capital_of Vale]
  breaks: type
- name: a subclass will do
  claims: [Vale has_capital Ravenmoor]
- name: an unknown type passes
  claims: [Wisp married_to Isolde]
- name: a text has no type
  claims: [Vale has_capital ~Aldren]
- name: a lie may be absurd
  claims: [Ravenmoor married_to Isolde is=CANON_FALSE]
