- name: his own parent
  claims: [Aldren has_parent Aldren]
  breaks: cycle
- name: each other's parent
  claims: [Aldren has_father Mira, Mira has_parent Aldren]
  breaks: cycle
- name: his own ancestor, by mixed predicates
  claims: [Aldren has_mother Isolde, Mira parent_of Isolde, Mira has_father Morvane, Aldren father_of Morvane]
  breaks: cycle
- name: cousins who marry close no loop
  claims: [Mira has_parent Aldren, Mira has_parent Isolde, Aldren has_parent Morvane, Isolde has_parent Morvane]
- name: a place inside itself
  claims: [Ravenmoor located_in Vale, Vale located_in Thornwick, Ravenmoor contains Thornwick]
  breaks: cycle
- name: a loop that is never whole at once
  claims: [Ravenmoor located_in Vale until=1000, Vale located_in Thornwick, Thornwick located_in Ravenmoor from=1000]
- name: a loop across contexts
  claims: [Ravenmoor located_in Vale in=map, Vale located_in Thornwick, Thornwick located_in Ravenmoor in=dream]
- name: a loop through a lie
  claims: [Ravenmoor located_in Vale, Vale located_in Ravenmoor is=CANON_FALSE]
- name: irreflexive
  ontology: lore:tutors a owl:ObjectProperty, owl:IrreflexiveProperty .
  claims: [Mira tutors Mira]
  breaks: cycle
- name: asymmetric
  ontology: &asymmetric lore:outranks a owl:ObjectProperty, owl:AsymmetricProperty .
  claims: [Mira outranks Isolde, Isolde outranks Mira]
  breaks: cycle
- name: asymmetric allows a longer loop
  ontology: *asymmetric
  claims: [Mira outranks Isolde, Isolde outranks Aldren, Aldren outranks Mira]
