- name: ally and enemy
  claims: [Aldren ally_of Morvane, Aldren enemy_of Morvane]
  breaks: incompatible
- name: said from opposite sides
  claims: [Aldren ally_of Morvane, Morvane enemy_of Aldren]
  breaks: incompatible
- name: of different people
  claims: [Aldren ally_of Mira, Aldren enemy_of Morvane]
- name: allies, then enemies
  claims: [Aldren ally_of Morvane until=1020, Aldren enemy_of Morvane from=1020]
- name: only rumoured to be enemies
  claims: [Aldren ally_of Morvane, Aldren enemy_of Morvane is=IN_WORLD_TRUE]
- name: mortal and immortal
  claims: [Aldren is_mortal, Aldren is_immortal]
  breaks: incompatible
- name: alive and dead
  claims: [Aldren is_alive, Aldren is_dead]
  breaks: incompatible
