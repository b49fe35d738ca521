- name: alive for ever, yet died
  claims: ['Aldren died_in "Year 1032"', Aldren is_alive]
  breaks: ended
- name: alive to the end of that year
  claims: [Aldren died_in 1032, Aldren is_alive until=1033]
- name: alive a day longer
  claims: [Aldren died_in 1032, Aldren is_alive until=1033-01-02]
  breaks: ended
- name: no readable date, and no end
  claims: ['Aldren died_in "the Long Night"', Aldren is_alive]
  breaks: ended
- name: no readable date, but an end
  claims: ['Aldren died_in "the Long Night"', Aldren is_alive until=9000]
- name: a death that may be at any later time
  claims: ['Aldren died_in "after 1032"', Aldren is_alive until=9000]
- name: the king returns
  claims:
    - Aldren died_in 1032 until=1040
    - Aldren is_alive from=1040 until=1060
    - Aldren died_in 1060 from=1040
