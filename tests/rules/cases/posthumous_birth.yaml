- name: born years after his death
  claims: [Mira has_father Aldren, Aldren died_in 1032, Mira born_in 1040]
  warns: posthumous_birth
- name: born 366 days after
  claims: [Mira has_father Aldren, Aldren died_in 1033-01-01, Mira born_in 1034-01-02]
- name: born 367 days after
  claims: [Mira has_father Aldren, Aldren died_in 1033-01-01, Mira born_in 1034-01-03]
  warns: posthumous_birth
