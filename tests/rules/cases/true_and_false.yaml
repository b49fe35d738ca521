- name: true and false
  claims: [Aldren is_alive, Aldren is_alive is=CANON_FALSE]
  breaks: true_and_false
- name: true and merely believed
  claims: [Aldren hoards gold, Aldren hoards gold is=IN_WORLD_TRUE]
  breaks: true_and_false
- name: false and believed agree
  claims: [Aldren is_alive is=CANON_FALSE, Aldren is_alive is=IN_WORLD_TRUE]
- name: disputed and unassessed claims take no part
  claims: [Aldren is_alive, Aldren is_alive is=DISPUTED, Aldren is_alive is=UNKNOWN]
- name: predicates and texts match by their normal forms
  claims: ['Aldren "Has Title" " STRAẞE  King"', 'Aldren hasTitle "strasse king" is=CANON_FALSE']
  breaks: true_and_false
- name: an alias is the same predicate
  claims: [Aldren died_on 1032, Aldren died_in 1032 is=CANON_FALSE by=Mira]
  breaks: true_and_false
- name: a text that is an entity's alias is that entity
  claims: [Aldren lives_in Ravenmoor, 'Aldren lives_in "rook town" is=CANON_FALSE']
  breaks: true_and_false
- name: dates with the same range are one statement
  claims: ['Aldren died_in "Year 1032"', 'Aldren died_in "1032 AD" is=IN_WORLD_TRUE']
  breaks: true_and_false
- name: a day within the year is another statement
  claims: [Aldren died_in 1032, 'Aldren died_in "15 March 1032" is=IN_WORLD_TRUE']
- name: the inverse is the same statement
  claims: [Aldren parent_of Mira, Mira has_parent Aldren is=CANON_FALSE]
  breaks: true_and_false
- name: so is the mirror
  claims: [Aldren ally_of Mira, Mira ally_of Aldren is=CANON_FALSE]
  breaks: true_and_false
- name: a true claim counts as its super-property
  claims: [Mira has_father Aldren, Mira has_parent Aldren is=CANON_FALSE]
  breaks: true_and_false
- name: a false claim does not
  claims: [Mira has_parent Isolde, Mira has_father Isolde is=CANON_FALSE]
- name: intervals are half open
  claims: [Aldren is_alive until=1032, Aldren is_alive from=1032 is=CANON_FALSE]
- name: intervals that overlap by a day
  claims: [Aldren is_alive until=1032-01-02, Aldren is_alive from=1032 is=CANON_FALSE]
  breaks: true_and_false
- name: different contexts
  claims: [Aldren is_alive in=dream, Aldren is_alive in=waking is=CANON_FALSE]
- name: a context meets a claim with none
  claims: [Aldren is_alive in=dream, Aldren is_alive is=CANON_FALSE]
  breaks: true_and_false
