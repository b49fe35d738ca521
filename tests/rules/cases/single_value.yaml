- name: two birthplaces
  claims: [Aldren birthplace Ravenmoor, Aldren birthplace Thornwick]
  breaks: single_value
- name: two titles
  claims: [Aldren has_title King, Aldren has_title Warden]
- name: two values of an undeclared predicate
  claims: [Aldren eye_colour grey, Aldren eye_colour green]
- name: the same value twice
  claims: [Aldren birthplace Ravenmoor, Aldren birthplace Ravenmoor]
- name: an entity and its name
  claims: [Aldren birthplace Ravenmoor, Aldren birthplace ~ravenmoor]
- name: an entity and another name
  claims: [Aldren birthplace Ravenmoor, Aldren birthplace ~Thornwick]
  breaks: single_value
- name: two years
  claims: [Aldren died_in 1032, Aldren died_in 1033]
  breaks: single_value
- name: a year and a day in it
  claims: [Aldren died_in 1032, 'Aldren died_in "15 March 1032"']
- name: a date and a place
  claims: [Aldren died_in 1032, Aldren died_in Ravenmoor, Aldren died_in ~battle]
- name: a vague date is ten years wide
  claims: ['Aldren died_in "about 1032"', Aldren died_in 1042]
- name: and no wider
  claims: ['Aldren died_in "about 1032"', Aldren died_in 1043]
  breaks: single_value
- name: one after the other
  claims: [Mira works_at Ravenmoor until=1020, Mira works_at Thornwick from=1020]
- name: two fathers, one given from his side
  claims: [Mira has_father Aldren, Morvane father_of Mira]
  breaks: single_value
- name: several parents
  claims: [Mira has_parent Aldren, Mira has_parent Isolde, Mira has_parent Morvane]
- name: one holder
  ontology: lore:wields a owl:ObjectProperty, owl:InverseFunctionalProperty .
  claims: [Aldren wields Wisp, Mira wields Wisp]
  breaks: single_value
- name: holders in turn
  ontology: lore:wields a owl:ObjectProperty, owl:InverseFunctionalProperty .
  claims: [Aldren wields Wisp until=1032, Mira wields Wisp from=1032]
- name: one more than the maximum
  ontology: &two lore:Character rdfs:subClassOf [ a owl:Restriction ; owl:onProperty lore:owns ; owl:maxCardinality 2 ] .
  claims: [Aldren owns sword, Aldren owns shield, Aldren owns crown]
  breaks: single_value
- name: three, but never at once
  ontology: *two
  claims: [Aldren owns sword, Aldren owns shield until=1020, Aldren owns crown from=1020]
- name: three, but in no one context
  ontology: *two
  claims: [Aldren owns sword, Aldren owns shield in=war, Aldren owns crown in=peace]
- name: three, of which two are the same
  ontology: *two
  claims: [Aldren owns sword, Aldren owns Ravenmoor, 'Aldren owns "Rook Town"']
- name: the maximum is for its class alone
  ontology: *two
  claims: [Vale owns sword, Vale owns shield, Vale owns crown]
